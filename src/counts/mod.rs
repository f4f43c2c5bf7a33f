//! The vocabulary of count matrices: genes, cells, blocks of entries, sources and tallies.
//! Nothing here knows a file format or a selection method.

mod axes;
mod block;
mod column;
mod factor;
mod filter;
mod gene_sums;
mod matrix;
mod names;
mod pool;
mod runs;
mod sorted;
mod source;
mod stored;
mod survey;
mod tally;

pub use axes::{Axis, Genes, MAX_CELLS, MAX_GENES};
pub use block::{Block, Buffer};
pub use column::{Column, Values};
pub use factor::Factor;
pub use filter::{Filtered, Renumbering};
pub use matrix::{InMemory, Matrix, collect_matrix};
pub use names::Names;
pub use pool::Pool;
pub use sorted::{CellOrdered, SortedByCell};
pub use source::{Meter, PerThread, Source, Visit, fold, scan_threads};
pub use stored::{Emit, Entries, Order, Stored, Summed};
pub use survey::{Rider, Strata, Survey, cell_depths};
pub use tally::{Census, Depths, Stratum, Tally};
