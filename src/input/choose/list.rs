//! A list of genes or barcodes, alone or as one column of a table.

use std::path::Path;

use crate::input::text::{Sheet, Table, is_header_word};
use crate::{Error, Result};

/// The items of a list, and the table that they stand in.
pub struct List {
    pub table: Table,
    pub column: usize,
}

impl List {
    /// Takes the column in which `is_known` knows most items, and leaves out titles and a header above it.
    pub fn read(path: &Path, is_known: impl Fn(&str) -> bool) -> Result<Self> {
        let mut sheet = Sheet::read(path)?;
        if sheet.is_empty() {
            return Err(Error::file(path, "the list is empty"));
        }
        if sheet.len() == 1 && sheet.row(0).all(|field| !field.is_empty()) {
            sheet = sheet.into_one_column();
        }
        let column = best_column(&sheet, &is_known);
        let is_above = |&row: &usize| {
            let item = sheet.field(row, column);
            let is_heading = item.is_empty()
                || item.contains([' ', '='])
                || is_header_word(item)
                || matches!(item, "x" | "V1" | "0");
            (is_heading || sheet.field(row, 0).starts_with('#')) && !is_known(item)
        };
        let first_row = (0..sheet.len()).take_while(is_above).count();
        Ok(Self { table: Table::new(sheet, first_row.checked_sub(1), first_row), column })
    }

    /// Each item with its row. Empty items and comments are passed over.
    pub fn items(&self) -> impl Iterator<Item = (usize, &str)> + Clone {
        let is_remark = |row, item: &str| item.is_empty() || self.table.field(row, 0).starts_with("# ");
        self.table.values(self.column).enumerate().filter(move |&(row, item)| !is_remark(row, item))
    }
}

/// Row numbers can pass for numeric ids, so of two columns that do equally well, the one with an id's name goes first.
pub fn best_column(sheet: &Sheet, is_known: impl Fn(&str) -> bool) -> usize {
    let sample = (0..sheet.len()).step_by(sheet.len() / 5000 + 1);
    let score = |&column: &usize| {
        let known: foldhash::HashSet<&str> =
            sample.clone().map(|row| sheet.field(row, column)).filter(|item| is_known(item)).collect();
        (known.len(), is_header_word(sheet.field(0, column)))
    };
    (0..sheet.width(0).min(200)).rev().max_by_key(score).unwrap_or(0)
}
