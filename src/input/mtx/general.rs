//! The general parser of an entry line. It defines what is valid and words the errors.

use crate::input::value::Spelling;
use crate::wording::quoted;

/// What the entries of one file must meet.
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    pub rows: u32,
    pub columns: u32,
    pub spelling: Spelling,
}

/// The 0-based row and column and the count, or `None` for a blank line or a comment.
pub fn parse_line(line: &[u8], rules: Rules) -> Result<Option<[u32; 3]>, String> {
    let mut fields = line.split(u8::is_ascii_whitespace).filter(|field| !field.is_empty());
    match [fields.next(), fields.next(), fields.next(), fields.next()] {
        [None, ..] | [Some([b'%', ..]), ..] => Ok(None),
        [Some(row), Some(column), Some(value), None] => Ok(Some([
            parse_index(row, "row", rules.rows)?,
            parse_index(column, "column", rules.columns)?,
            rules.spelling.parse(value).map_err(|problem| problem.to_string())?,
        ])),
        first => {
            let found = first.iter().flatten().count() + fields.count();
            let advice = match found {
                5 => "Old STARsolo Velocyto output has three counts a line: keep one of them",
                _ => "The file is damaged or truncated, or is not MatrixMarket",
            };
            Err(format!("{} has {found} fields where 3 are expected (row, column, count). {advice}", quoted(line)))
        }
    }
}

fn parse_index(text: &[u8], axis: &str, length: u32) -> Result<u32, String> {
    // R writes 100000 as 1e+05.
    match fast_float2::parse::<f64, _>(text).ok().filter(|index| index.fract() == 0.0) {
        Some(index) if (1.0..=f64::from(length)).contains(&index) => Ok(index as u32 - 1),
        Some(0.0) => {
            Err(format!("{axis} 0 of {length} does not exist: MatrixMarket counts from 1. Export the matrix again"))
        }
        Some(index) => {
            Err(format!("{axis} {index} of {length} does not exist. The size line does not fit the entries"))
        }
        None => Err(format!("{} is not a {axis} number. The file is damaged, or is not MatrixMarket", quoted(text))),
    }
}
