//! Finds the cells that the rows of a list or table stand for.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::{HashMap, HashSet};

use super::roster::{Owner, Roster};
use super::series::{Pairing, match_by_sample, may_be_unfiltered};
use crate::counts::Names;
use crate::input::text::{Table, split_at_bases};
use crate::wording::{listed, quoted};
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
    pub(super) samples: &'a [(&'a str, &'a Names)],
    pub(super) roster: Roster,
    cells: HashMap<Cow<'a, str>, u32>,
}

impl<'a> BarcodeIndex<'a> {
    pub fn new(barcodes: &'a Names, samples: &'a [(&'a str, &'a Names)], roster: Roster) -> Self {
        let mut cells = HashMap::default();
        let all = samples.iter().flat_map(|&(name, barcodes)| barcodes.iter().map(move |barcode| (name, barcode)));
        for (cell, (name, barcode)) in (0..).zip(all) {
            let pooled = (samples.len() > 1).then(|| format!("{name}_{barcode}").into());
            for spelling in pooled.into_iter().chain([Cow::Borrowed(barcode)]) {
                cells.entry(spelling).and_modify(|known| *known = SEVERAL).or_insert(cell);
            }
        }
        Self { barcodes, samples, roster, cells }
    }

    pub fn barcodes(&self) -> &'a Names {
        self.barcodes
    }

    /// Past the last cell for a barcode that several have.
    pub fn find(&self, barcode: &str) -> Option<u32> {
        self.cells.get(barcode).copied()
    }

    /// Matches these rows by their field in `column`: as it is spelled, or sample by sample where that fits better or
    /// a column of samples demands it.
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
        let columns = SAMPLE_COLUMNS.split(' ').filter_map(|name| table.find(&[name])).filter(|&at| at != column);
        let columns: Vec<Vec<&str>> = columns.map(fields).collect();
        let binding = self.binding_column(&columns, &exact, &as_spelled);
        let attempts: Vec<Option<&[&str]>> = match binding {
            Some(labels) => vec![Some(labels)],
            None if as_spelled.misfits() == 0 => return Ok(exact),
            None => [None].into_iter().chain(columns.iter().map(|labels| Some(&labels[..]))).collect(),
        };

        // A barcode as the sequencer's pipeline wrote it fits by no merit of the table's.
        let is_bare = |key: &str| matches!(split_at_bases(key), ["", _, "" | "-1"]);
        let fits_bare = keys.iter().zip(&exact).any(|(key, &found)| found != Match::Unknown && is_bare(key));
        let must_pair = binding.is_some() || as_spelled.cells == 0;
        let (mut found, mut doubt) = (Vec::new(), None);
        for labels in attempts {
            match match_by_sample(self.samples, &self.roster, &keys, labels) {
                Pairing::Found(matches, pairs) => found.push((Fit::of(&matches), matches, pairs)),
                Pairing::Contested(why) if must_pair || fits_bare => doubt = doubt.or(Some(why)),
                // Without a tag to go by, a bare barcode that several inputs have is the plainer complaint.
                Pairing::Doubtful(why) if must_pair && (labels.is_some() || !fits_bare) => doubt = doubt.or(Some(why)),
                _ => {}
            }
        }
        let is_better = |fit: &Fit| {
            fit.misfits() < as_spelled.misfits() && (fit.cells >= as_spelled.cells || as_spelled.conflicts > 0)
        };
        found.retain(|(fit, ..)| must_pair || is_better(fit));
        if let Some((_, matches, pairs)) = found.into_iter().min_by_key(|(fit, ..)| (fit.misfits(), Reverse(fit.cells)))
        {
            notes.push(format!("Matched {} to the cells sample by sample: {pairs}.", table.path().display()));
            return Ok(matches);
        }
        if let Some(why) = doubt {
            let problem = format!(
                "cannot tell which of its rows belong to which input: {why}. It has {}, and the matrix {}. \
                 Give each row's sample in a column \"input\", spelled as {}",
                listed(keys.iter().map(quoted), 2),
                listed(self.barcodes.iter().map(quoted), 2),
                listed(self.samples.iter().map(|sample| quoted(sample.0)), 4)
            );
            return Err(Error::file(table.path(), problem));
        }
        let Some(at) = exact.iter().position(|found| *found == Match::Cell(SEVERAL)) else { return Ok(exact) };
        let problem = format!(
            "several cells have the barcode {}. For pooled inputs, put the input's name first, as in {}, or in a column \"sample\"",
            quoted(keys[at]),
            quoted(&self.barcodes[0])
        );
        Err(Error::line(table.path(), table.line(rows[at]), problem))
    }

    /// The column of samples that must be obeyed however well the barcodes fit. In the metadata of a matrix that is
    /// itself a pool, such a column only describes the cells.
    fn binding_column<'t>(&self, columns: &'t [Vec<&'t str>], exact: &[Match], fit: &Fit) -> Option<&'t [&'t str]> {
        let distinct = |labels: &'t [&'t str]| {
            let fitting = labels.iter().zip(exact).filter(|(_, found)| **found != Match::Unknown);
            fitting.map(|(label, _)| *label).collect::<HashSet<&str>>()
        };
        let mut marks = self.barcodes.iter().map(split_at_bases).map(|[before, _, after]| (before, after));
        let first = marks.next();
        if columns.is_empty() || fit.conflicts == 0 && (self.samples.len() > 1 || marks.any(|mark| Some(mark) != first))
        {
            return None;
        }
        let is_sparse = may_be_unfiltered(fit.cells, self.barcodes.len());
        let is_covered = fit.conflicts == 0 && !is_sparse && 10 * fit.unknown <= exact.len();
        let names_samples =
            |labels: &&'t Vec<&str>| distinct(labels).iter().any(|label| self.roster.owner(label).is_some());
        if let Some(labels) = columns.iter().find(names_samples) {
            let labels_found = distinct(labels);
            let is_ours = labels_found.iter().all(|label| self.roster.owner(label) == Some(Owner::Input(0)));
            let agrees = is_ours && self.samples.len() == 1;
            return (!(agrees || is_covered && labels_found.len() > 1)).then_some(labels);
        }
        // One unfiltered run of a series has the barcodes of all.
        let is_suspect = self.roster.has_neighbours && is_sparse && fit.misfits() == 0;
        columns.iter().find(|labels| is_suspect && distinct(labels).len() > 1).map(|labels| &labels[..])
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
