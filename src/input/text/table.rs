//! A sheet whose header has been found.

use std::path::Path;

use super::sheet::MAX_TITLE_ROWS;
use super::{Sheet, header_word};
use crate::error::{listed, quoted};
use crate::input::value::looks_grouped;
use crate::{Error, Result};

impl Sheet {
    /// Reads the sheet as columns under a header, which may stand below titles. `is_data` knows a row that is no header.
    pub fn into_table(self, is_data: impl Fn(&Self, usize) -> bool) -> Result<Table> {
        let rows = self.len().min(MAX_TITLE_ROWS);
        let width = self.width(self.len().saturating_sub(1).min(MAX_TITLE_ROWS / 2).min(self.len() / 2));
        let names_keys = |row: usize| {
            let keys = ["barcode", "barcodes", "cellbarcode", "cellid", "cell", "id", "sample", "path"];
            row < self.len()
                && !is_data(&self, row)
                && self.row(row).any(|field| keys.contains(&header_word(field).as_str()))
        };
        let is_title = |&row: &usize| {
            let fields = self.row(row).len();
            let is_remark = self.field(row, 0).starts_with('#') && fields != width;
            (is_remark || fields + 1 < width || fields == 1 && width > 1 || !names_keys(row) && names_keys(row + 1))
                && !is_data(&self, row)
        };
        let first =
            (0..rows).find(|row| !is_title(row)).ok_or_else(|| Error::file(self.path(), "it holds no table"))?;
        let header = if is_data(&self, first) { first.checked_sub(1) } else { Some(first) };
        Ok(Table::new(self, header, header.map_or(0, |header| header + 1)))
    }
}

/// A sheet with its columns named.
#[derive(Debug)]
pub struct Table {
    sheet: Sheet,
    /// Empty for a column without a name.
    pub columns: Vec<String>,
    first_row: usize,
}

impl Table {
    pub fn new(sheet: Sheet, header: Option<usize>, first_row: usize) -> Self {
        let mut columns: Vec<String> =
            header.map(|row| sheet.row(row).map(str::to_owned).collect()).unwrap_or_default();
        let width = sheet.width(first_row);
        // R's write.table does not name the column of row names.
        let is_one_short =
            (first_row..sheet.len()).take(1000).filter(|&row| sheet.row(row).len() == columns.len() + 1).count() * 2
                > (sheet.len() - first_row).min(1000);
        let is_padded = header.is_some_and(|row| sheet.padded_rows.contains(&row));
        if is_one_short && !is_padded && columns.first().is_some_and(|first| !first.is_empty()) {
            columns.insert(0, String::new());
        }
        columns.resize(width.max(columns.len()), String::new());
        Self { sheet, columns, first_row }
    }

    pub fn path(&self) -> &Path {
        self.sheet.path()
    }

    pub fn len(&self) -> usize {
        self.sheet.len() - self.first_row
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn line(&self, row: usize) -> u64 {
        self.sheet.line(self.first_row + row)
    }

    #[inline]
    pub fn field(&self, row: usize, column: usize) -> &str {
        self.sheet.field(self.first_row + row, column)
    }

    pub fn values(&self, column: usize) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(move |row| self.field(row, column))
    }

    /// The column with the earliest of these names, which are given as by [`header_word`].
    pub fn find(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.columns.iter().position(|column| header_word(column) == *name))
    }

    pub fn require(&self, names: &[&str]) -> Result<usize> {
        self.find(names).ok_or_else(|| {
            let found = listed(self.columns.iter().filter(|name| !name.is_empty()).map(quoted), 10);
            Error::file(self.path(), format!("it needs a header with a column \"{}\". Its columns: {found}", names[0]))
        })
    }

    /// Reads a number written with a decimal point, or with a comma where that cannot separate thousands.
    pub fn number(&self, row: usize, column: usize) -> Result<f64> {
        let text = self.field(row, column);
        let shows_decimal_comma =
            |other: &str| other.contains(',') && !other.contains('.') && !looks_grouped(other.as_bytes());
        // In `1.200` or `1,200`, the sign that the column's decimals do not use may mark thousands.
        let is_ambiguous =
            looks_grouped(text.as_bytes()) && text.contains(',') != self.values(column).any(shows_decimal_comma);
        let plain = if is_ambiguous { String::new() } else { text.replace(',', ".") };
        plain.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| {
            let problem = format!(
                "{} under {} is not a plain number. Write it like 1234.5",
                quoted(text),
                quoted(&self.columns[column])
            );
            Error::line(self.path(), self.line(row), problem)
        })
    }
}
