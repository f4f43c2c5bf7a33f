//! Text files: unpacking them, splitting them among threads, and reading the small ones as users save them.

mod dialect;
mod gzip;
mod pieces;
mod sheet;
mod stream;
mod table;

pub use dialect::{guess_delimiter, header_word, is_header_word};
pub use pieces::{Piece, for_each_piece};
pub use sheet::{Sheet, to_text};
pub use stream::{Reopener, Stream};
pub use table::Table;
