//! Puts entries in cell order through a temporary file, in memory that does not grow with their number.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::{Axis, Buffer, PerThread, Source, Visit};
use crate::{Error, Result};

/// A matrix in consecutive parts that can be made independently, for writers.
pub trait CellOrdered: Sync {
    fn parts(&self) -> usize;

    /// Replaces the buffer's contents with the entries of some whole cells, by cell and then by gene.
    fn read_part(&self, part: usize, buffer: &mut Buffer) -> Result<()>;
}

/// Entries held in memory at once by a thread.
const BATCH: usize = 1 << 18;
/// A stretch notes the cell of every so many entries, to find a range of cells without reading it all.
const MARK_EVERY: usize = 512;

/// `[cell, gene, count]`.
type Entry = [u32; 3];

/// Entries in cell order, at one place in the file.
struct Stretch {
    offset: u64,
    len: usize,
    marks: Vec<u32>,
    last_cell: u32,
}

struct Spill {
    file: File,
    stretches: Vec<Stretch>,
    entries_per_cell: Vec<u64>,
}

/// Non-zero entries sorted by cell. Its parts depend only on the matrix, not on how it was scanned.
pub struct SortedByCell {
    file: Mutex<File>,
    stretches: Vec<Stretch>,
    parts: Vec<Range<u32>>,
    entries_per_cell: Vec<u64>,
}

impl SortedByCell {
    pub fn of(source: &dyn Source) -> Result<Self> {
        let cells = source.barcodes().len();
        loop {
            match Self::new(cells, |keep| source.scan(0..cells, keep)) {
                Err(Error::ScanAgain) => {}
                outcome => return outcome,
            }
        }
    }

    /// Sorts whatever `produce` hands to its argument. Counts are carried as they are, and repeats stay.
    pub fn new(cells: usize, produce: impl FnOnce(&Visit) -> Result<()>) -> Result<Self> {
        let file = tempfile::tempfile().map_err(scratch_error)?;
        let spill = Mutex::new(Spill { file, stretches: Vec::new(), entries_per_cell: vec![0; cells] });
        let write = |entries: &mut Vec<Entry>| {
            let mut sorted = Buffer::default();
            sort_by_cell(entries, &mut sorted);
            entries.clear();
            entries.extend(sorted.block().entries().map(|(gene, cell, count)| [cell, gene, count]));
            let outcome = spill.lock().unwrap_or_else(PoisonError::into_inner).write(entries, &mut sorted);
            entries.clear();
            outcome.map_err(scratch_error)
        };
        let gathered = PerThread::default();
        produce(&|block| {
            gathered.with(Vec::new, |entries| {
                entries.extend(block.without_zeros().entries().map(|(gene, cell, count)| [cell, gene, count]));
                if entries.len() >= BATCH { write(entries) } else { Ok(()) }
            })
        })?;
        gathered.into_values().iter_mut().try_for_each(write)?;
        let Spill { file, stretches, entries_per_cell } = spill.into_inner().unwrap_or_else(PoisonError::into_inner);
        Ok(Self { file: Mutex::new(file), stretches, parts: cut_into_parts(&entries_per_cell), entries_per_cell })
    }

    pub fn entries_per_cell(&self) -> &[u64] {
        &self.entries_per_cell
    }

    /// The entries of some whole cells, by cell, with genes in no fixed order.
    pub(super) fn read_cells(&self, part: usize, buffer: &mut Buffer) -> Result<()> {
        let cells = &self.parts[part];
        let (mut entries, mut piece) = (Vec::new(), Vec::<Entry>::new());
        for stretch in self.stretches.iter().filter(|stretch| stretch.last_cell >= cells.start) {
            let start = stretch.marks.partition_point(|&cell| cell < cells.start).saturating_sub(1) * MARK_EVERY;
            let end = (stretch.marks.partition_point(|&cell| cell < cells.end) * MARK_EVERY).min(stretch.len);
            if start < end {
                piece.resize(end - start, Entry::default());
                let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
                file.seek(SeekFrom::Start(stretch.offset + (start * size_of::<Entry>()) as u64))
                    .and_then(|_| file.read_exact(bytemuck::cast_slice_mut(&mut piece)))
                    .map_err(scratch_error)?;
                drop(file);
                let bound = |cell| piece.partition_point(|entry| entry[0] < cell);
                entries.extend_from_slice(&piece[bound(cells.start)..bound(cells.end)]);
            }
        }
        sort_by_cell(&entries, buffer);
        Ok(())
    }
}

impl CellOrdered for SortedByCell {
    fn parts(&self) -> usize {
        self.parts.len()
    }

    fn read_part(&self, part: usize, buffer: &mut Buffer) -> Result<()> {
        self.read_cells(part, buffer)?;
        let runs: Vec<_> = buffer.block().runs(Axis::Cells).map(|(_, run)| run).collect();
        runs.into_iter().for_each(|run| sort_by_gene(&mut buffer.genes[run.clone()], &mut buffer.counts[run]));
        Ok(())
    }
}

impl Spill {
    /// `entries` and `sorted` hold the same entries in cell order.
    fn write(&mut self, entries: &[Entry], sorted: &mut Buffer) -> io::Result<()> {
        let Some(&last_cell) = sorted.cells.last() else { return Ok(()) };
        for (cell, run) in sorted.block().runs(Axis::Cells) {
            self.entries_per_cell[cell as usize] += run.len() as u64;
        }
        let marks = sorted.cells.iter().step_by(MARK_EVERY).copied().collect();
        self.stretches.push(Stretch { offset: self.file.stream_position()?, len: entries.len(), marks, last_cell });
        self.file.write_all(bytemuck::cast_slice(entries))
    }
}

/// A stable counting sort.
fn sort_by_cell(entries: &[Entry], sorted: &mut Buffer) {
    sorted.resize(entries.len());
    let cells = || entries.iter().map(|entry| entry[0] as usize);
    let (Some(first), Some(last)) = (cells().min(), cells().max()) else { return };
    let mut next = vec![0; last - first + 1];
    cells().for_each(|cell| next[cell - first] += 1);
    let mut start = 0;
    next.iter_mut().for_each(|slot| start += std::mem::replace(slot, start));
    for &[cell, gene, count] in entries {
        let at = &mut next[cell as usize - first];
        (sorted.genes[*at], sorted.cells[*at], sorted.counts[*at]) = (gene, cell, count);
        *at += 1;
    }
}

/// Sorts the entries of one cell.
pub(super) fn sort_by_gene(genes: &mut [u32], counts: &mut [u32]) {
    if !genes.is_sorted() {
        let mut pairs: Vec<u64> =
            genes.iter().zip(&*counts).map(|(&gene, &count)| u64::from(gene) << 32 | u64::from(count)).collect();
        pairs.sort_unstable();
        for ((gene, count), pair) in genes.iter_mut().zip(counts).zip(pairs) {
            (*gene, *count) = ((pair >> 32) as u32, pair as u32);
        }
    }
}

fn cut_into_parts(entries_per_cell: &[u64]) -> Vec<Range<u32>> {
    let (mut parts, mut start, mut held) = (Vec::new(), 0, 0);
    for (cell, &entries) in entries_per_cell.iter().enumerate() {
        held += entries;
        if held >= BATCH as u64 || cell + 1 == entries_per_cell.len() {
            parts.push(start..cell as u32 + 1);
            (start, held) = (cell as u32 + 1, 0);
        }
    }
    parts
}

fn scratch_error(cause: io::Error) -> Error {
    Error::Io { action: "sort entries in the scratch folder (TMPDIR)", path: std::env::temp_dir(), cause }
}
