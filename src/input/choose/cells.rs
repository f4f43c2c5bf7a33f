//! Choosing cells: by a list, by a condition on their metadata, or by position.

use std::fmt::{self, Display};
use std::ops::Range;
use std::path::Path;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::barcodes::{BarcodeIndex, Match};
use super::list::List;
use crate::counts::Factor;
use crate::wording::{count, counted, listed, quoted};
use crate::{Error, Result};

/// `COLUMN=VALUE` or `COLUMN!=VALUE`; several values are separated by commas.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Condition {
    pub column: String,
    pub is_negated: bool,
    pub values: String,
}

impl FromStr for Condition {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (column, values) = text.split_once('=').ok_or("write it as COLUMN=VALUE or COLUMN!=VALUE")?;
        let (column, is_negated) = column.strip_suffix('!').map_or((column, false), |column| (column, true));
        if column.trim_end().ends_with(['<', '>', '~']) {
            return Err(
                "only = and != are known. For depth use --min-umis; else list the cells with --cells".to_owned()
            );
        }
        let values = values.strip_prefix('=').unwrap_or(values);
        Ok(Self { column: column.trim().to_owned(), is_negated, values: values.trim().to_owned() })
    }
}

impl Display for Condition {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{}{}={}", self.column, if self.is_negated { "!" } else { "" }, self.values)
    }
}

impl From<Condition> for String {
    fn from(condition: Condition) -> Self {
        condition.to_string()
    }
}

impl TryFrom<String> for Condition {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl Condition {
    /// Whether each level of the column is named. A value that no cell has adds to `notes`; keeping none is an error.
    pub(in crate::input) fn named_levels(&self, column: &Factor, notes: &mut Vec<String>) -> Result<Vec<bool>> {
        let same_number = |a: &str, b: &str| a.parse::<f64>().is_ok_and(|a| b.parse() == Ok(a));
        let levels_of = |value: &str| -> Vec<usize> {
            let all =
                |test: &dyn Fn(&str) -> bool| (0..column.levels.len()).filter(|&at| test(&column.levels[at])).collect();
            let exact: Vec<usize> = all(&|level| level == value);
            if exact.is_empty() {
                all(&|level| level.to_lowercase() == value.to_lowercase() || same_number(level, value))
            } else {
                exact
            }
        };
        // A cell type's name may hold a comma.
        let is_one_value = !levels_of(&self.values).is_empty();
        let (mut named, mut absent) = (vec![false; column.levels.len()], Vec::new());
        for value in self.values.split(|letter| letter == ',' && !is_one_value).map(str::trim) {
            let levels = levels_of(value);
            absent.extend(levels.is_empty().then(|| quoted(value)));
            levels.into_iter().for_each(|level| named[level] = true);
        }
        if !absent.is_empty() {
            let known = listed(column.levels.iter().map(quoted), 20);
            let problem =
                format!("--where {self}: no cell has the value {}. The column holds {known}", absent.join(" or "));
            if !self.is_negated && !named.contains(&true) {
                return Err(Error::Mismatch(problem));
            }
            notes.push(format!("{problem}."));
        }
        Ok(named)
    }
}

/// A range of an input's cells, by their position in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shard {
    /// The `number`-th, from 1, of `of` equal parts.
    Part { number: usize, of: usize },
    /// From 1, both ends included.
    Cells { first: usize, last: usize },
}

impl Shard {
    pub fn range(self, cells: usize) -> Range<usize> {
        let bound = |parts: usize, of: usize| (cells as u128 * parts as u128 / of.max(1) as u128) as usize;
        match self {
            Self::Part { number, of } => bound(number.saturating_sub(1), of)..bound(number, of),
            Self::Cells { first, last } => first.saturating_sub(1).min(cells)..last.min(cells),
        }
    }
}

/// The cells that a file lists, in ascending order. Every one must be in the matrix, unless it is of another sample.
pub fn listed_cells(path: &Path, index: &BarcodeIndex, notes: &mut Vec<String>) -> Result<Vec<u32>> {
    let list = List::read(path, |barcode| index.find(barcode))?;
    let rows: Vec<usize> = list.items().map(|(row, _)| row).collect();
    if rows.is_empty() {
        return Err(Error::file(path, "it lists no barcode. Give it one for each cell to keep"));
    }
    let (mut cells, mut unknown) = (Vec::new(), Vec::new());
    for (&row, found) in rows.iter().zip(index.match_rows(&list.table, list.column, &rows, notes)?) {
        match found {
            Match::Cell(cell) => cells.push(cell),
            Match::Unknown => unknown.push(list.table.field(row, list.column)),
            Match::OtherSample => {}
        }
    }
    if !unknown.is_empty() {
        let advice = if cells.len() > unknown.len() {
            "The others were found, so these cells seem to be absent: remove their rows, or give the matrix that has them"
                .to_owned()
        } else {
            let ours = listed(index.barcodes().iter().map(quoted), 3);
            format!("The matrix has {ours}. Make them match, prefixes and suffixes too")
        };
        let problem = format!(
            "the matrix lacks {} of its {}: {}. {advice}",
            count(unknown.len()),
            counted(rows.len(), "barcode"),
            listed(unknown.iter().map(quoted), 3),
        );
        return Err(Error::file(path, problem));
    }
    cells.sort_unstable();
    cells.dedup();
    Ok(cells)
}
