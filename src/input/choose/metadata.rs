//! A table of cell metadata, joined to the matrix by barcode.

use std::path::Path;

use super::barcodes::{BarcodeIndex, Match};
use super::list::best_column;
use crate::counts::{Column, Values};
use crate::input::text::{Sheet, Table, is_barcode_like};
use crate::wording::{count, counted, listed, quoted};
use crate::{Error, Result};

pub struct Metadata {
    table: Table,
    key: usize,
    /// For every cell of the matrix; those that were not chosen may have none.
    row_of_cell: Vec<Option<u32>>,
}

impl Metadata {
    /// Every chosen cell must have a row.
    pub fn join(path: &Path, index: &BarcodeIndex, chosen: &[u32], notes: &mut Vec<String>) -> Result<Self> {
        let (sheet, is_known) = (Sheet::read(path)?, |barcode: &str| index.find(barcode).is_some());
        let key = best_column(&sheet, is_known);
        let table =
            sheet.into_table(|sheet, row| is_known(sheet.field(row, key)) || is_barcode_like(sheet.field(row, key)))?;
        let mut row_of_cell = vec![None; index.barcodes().len()];
        let (rows, mut unused) = ((0..table.len()).collect::<Vec<_>>(), Vec::new());
        for (row, found) in index.match_rows(&table, key, &rows, notes)?.into_iter().enumerate() {
            let barcode = table.field(row, key);
            let Match::Cell(cell) = found else {
                unused.extend((found == Match::Unknown).then_some(barcode));
                continue;
            };
            let earlier = row_of_cell[cell as usize].replace(row as u32).map(|earlier| earlier as usize);
            let differs =
                |&earlier: &usize| (0..table.columns.len()).any(|at| table.field(earlier, at) != table.field(row, at));
            if let Some(earlier) = earlier.filter(differs) {
                let problem = format!(
                    "{} is on line {} too, with other values. Keep one row for each cell",
                    quoted(barcode),
                    table.line(earlier)
                );
                return Err(Error::line(path, table.line(row), problem));
            }
        }
        let lacking = || chosen.iter().filter(|&&cell| row_of_cell[cell as usize].is_none());
        if lacking().next().is_some() {
            let theirs = if unused.is_empty() {
                listed(table.values(key).map(quoted), 3)
            } else {
                listed(unused.iter().map(quoted), 3)
            };
            let advice = if lacking().count() == chosen.len() {
                "Make the barcodes match, prefixes and suffixes too".to_owned()
            } else {
                format!("Add rows for them, or analyse only the cells that it has with --cells {}", path.display())
            };
            let ours = listed(lacking().map(|&cell| quoted(&index.barcodes()[cell as usize])), 3);
            let problem = format!(
                "it has no row for {} of {}: {ours}. It has {theirs}. {advice}",
                count(lacking().count()),
                counted(chosen.len(), "cell")
            );
            return Err(Error::file(path, problem));
        }
        if !unused.is_empty() {
            notes.push(format!("No cell matches {} of {}.", counted(unused.len(), "row"), path.display()));
        }
        Ok(Self { table, key, row_of_cell })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        let named = self.table.columns.iter().enumerate().filter(|&(at, name)| at != self.key && !name.is_empty());
        named.map(|(_, name)| name.as_str())
    }

    /// The values of these cells, or `None` if there is no such column.
    pub fn column(&self, name: &str, cells: &[u32]) -> Result<Option<Column>> {
        let mut found = (0..self.table.columns.len()).filter(|&at| self.table.columns[at] == name);
        let Some(column) = found.next() else { return Ok(None) };
        if found.next().is_some() {
            return Err(Error::file(self.table.path(), format!("two columns are named {}. Rename one", quoted(name))));
        }
        let rows = || cells.iter().map(|&cell| self.row_of_cell[cell as usize].map(|row| row as usize));
        if let Some(row) =
            rows().flatten().find(|&row| self.table.field(row, column).contains(char::REPLACEMENT_CHARACTER))
        {
            let problem =
                format!("{} is not UTF-8 text. Save the file as \"CSV UTF-8\"", quoted(self.table.field(row, column)));
            return Err(Error::line(self.table.path(), self.table.line(row), problem));
        }
        Ok(Some(Values::Text(rows().map(|row| row.map_or("", |row| self.table.field(row, column))).collect()).into()))
    }
}
