//! Text files: unpacking them, splitting them among threads, and reading the small ones as users save them.

mod gzip;
mod pieces;
mod sheet;
mod stream;

pub use pieces::{Piece, for_each_piece};
pub use sheet::{Sheet, Table, guess_delimiter, header_word, is_header_word, to_text};
pub use stream::{Reopener, Stream};
