//! Tests of the real binary. Those marked `ignore` need the public data sets in `../shared`.

mod support;
