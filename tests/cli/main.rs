//! Tests of the real binary. Those marked `ignore` need the public data sets in `../shared`.

mod batch;
mod choosing;
mod containers;
mod matrix_market;
mod pipelines;
mod select;
mod subset;
mod support;
mod tally;
