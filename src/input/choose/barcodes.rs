//! Finds the cells that the rows of a list or table stand for.

use std::borrow::Cow;

use foldhash::{HashMap, HashSet};

use super::series::match_by_sample;
use crate::counts::Names;
use crate::input::text::Table;
use crate::wording::quoted;
use crate::{Error, Result};

/// Columns that may say which sample a row is of, as by `header_word`.
const SAMPLE_COLUMNS: &str = "input sample sampleid samplename origident library libraryid gsm batch run plate";
/// Stands for a barcode that several cells have.
const SEVERAL: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Match {
    Cell(u32),
    Unknown,
    /// The table serves a whole series, and the row's sample is not among the inputs.
    OtherSample,
}

/// A pooled cell goes by `SAMPLE_BARCODE`, and by its own barcode where no other input has it.
pub struct BarcodeIndex<'a> {
    barcodes: &'a Names,
    /// The name and the barcodes of each input.
    samples: &'a [(&'a str, &'a Names)],
    cells: HashMap<Cow<'a, str>, u32>,
}

impl<'a> BarcodeIndex<'a> {
    pub fn new(barcodes: &'a Names, samples: &'a [(&'a str, &'a Names)]) -> Self {
        let mut cells = HashMap::default();
        let all = samples.iter().flat_map(|&(name, barcodes)| barcodes.iter().map(move |barcode| (name, barcode)));
        for (cell, (name, barcode)) in (0..).zip(all) {
            let pooled = (samples.len() > 1).then(|| format!("{name}_{barcode}").into());
            for spelling in pooled.into_iter().chain([Cow::Borrowed(barcode)]) {
                cells.entry(spelling).and_modify(|known| *known = SEVERAL).or_insert(cell);
            }
        }
        Self { barcodes, samples, cells }
    }

    pub fn barcodes(&self) -> &'a Names {
        self.barcodes
    }

    /// Past the last cell for a barcode that several have.
    pub fn find(&self, barcode: &str) -> Option<u32> {
        self.cells.get(barcode).copied()
    }

    /// Matches these rows by their field in `column`: as it is spelled, or sample by sample where that fits better.
    pub fn match_rows(
        &self,
        table: &Table,
        column: usize,
        rows: &[usize],
        notes: &mut Vec<String>,
    ) -> Result<Vec<Match>> {
        let fields = |column: usize| rows.iter().map(|&row| table.field(row, column)).collect::<Vec<_>>();
        let keys = fields(column);
        let exact: Vec<Match> = keys.iter().map(|key| self.find(key).map_or(Match::Unknown, Match::Cell)).collect();
        let as_spelled = Fit::of(&exact);
        if as_spelled.misfits() > 0 {
            let labels = SAMPLE_COLUMNS.split(' ').filter_map(|name| table.find(&[name])).map(|at| Some(fields(at)));
            let attempts = [None].into_iter().chain(labels);
            let best = attempts
                .filter_map(|labels| match_by_sample(self.samples, &keys, labels.as_deref()))
                .map(|(matches, pairs)| (Fit::of(&matches), matches, pairs))
                .filter(|(fit, ..)| fit.misfits() < as_spelled.misfits())
                .filter(|(fit, ..)| fit.cells >= as_spelled.cells || as_spelled.conflicts > 0)
                .min_by_key(|(fit, ..)| (fit.misfits(), std::cmp::Reverse(fit.cells)));
            if let Some((_, matches, pairs)) = best {
                notes.push(format!("Matched {} to the cells sample by sample: {pairs}.", table.path().display()));
                return Ok(matches);
            }
        }
        let Some(at) = exact.iter().position(|found| *found == Match::Cell(SEVERAL)) else { return Ok(exact) };
        let problem = format!(
            "several cells have the barcode {}. For pooled inputs, put the input's name first, as in {}, or in a column \"sample\"",
            quoted(keys[at]),
            quoted(&self.barcodes[0])
        );
        Err(Error::line(table.path(), table.line(rows[at]), problem))
    }
}

/// How well rows and cells pair off.
struct Fit {
    cells: usize,
    unknown: usize,
    /// Rows that fit several cells, or the cell of an earlier row.
    conflicts: usize,
}

impl Fit {
    fn of(matches: &[Match]) -> Self {
        let (mut cells, mut unknown, mut conflicts) = (HashSet::default(), 0, 0);
        for &found in matches {
            match found {
                Match::Cell(cell) => conflicts += usize::from(cell == SEVERAL || !cells.insert(cell)),
                Match::Unknown => unknown += 1,
                Match::OtherSample => {}
            }
        }
        Self { cells: cells.len(), unknown, conflicts }
    }

    fn misfits(&self) -> usize {
        self.unknown + self.conflicts
    }
}
