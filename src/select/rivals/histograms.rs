//! How many cells of each class hold each count of each gene.

use foldhash::HashMap;

use super::sums::for_each_entry;
use crate::counts::Block;
use crate::select::gather::Merge;

/// Small counts go to a table of about this many bytes, and the few larger ones to a hash map.
const TABLE_BYTES: usize = 1 << 23;
const MOST_TABULATED: usize = 48;

/// The cells that a byte of the table hands on when it runs over.
const CARRY: u32 = 1 << u8::BITS;

/// The class of a cell that is not counted.
pub const NO_CLASS: u32 = u32::MAX;

#[derive(Clone, Copy, Debug)]
struct Layout {
    genes: usize,
    classes: usize,
    /// The largest count in the table.
    tabulated: usize,
}

impl Layout {
    /// By class, then count, then gene: most entries are ones and twos, which so stay in the cache.
    #[inline(always)]
    fn place(self, class: usize, gene: usize, count: usize) -> usize {
        (class * self.tabulated + count - 1) * self.genes + gene
    }

    /// Orders by class, then gene, then count.
    fn key(self, class: usize, gene: usize, count: usize) -> u64 {
        ((class * self.genes + gene) as u64) << 32 | count as u64
    }
}

/// Histograms as one thread fills them.
#[derive(Clone, Debug)]
pub struct HistogramSums {
    layout: Layout,
    table: Vec<u8>,
    /// The large counts, and the carries of the table.
    rest: HashMap<u64, u32>,
}

impl HistogramSums {
    pub fn new(genes: usize, classes: usize) -> Self {
        let tabulated = (TABLE_BYTES / (genes * classes).max(1)).clamp(4, MOST_TABULATED);
        Self {
            layout: Layout { genes, classes, tabulated },
            table: vec![0; classes * tabulated * genes],
            rest: HashMap::default(),
        }
    }

    pub fn add(&mut self, block: &Block, class_of: impl Fn(usize) -> u32) {
        let (layout, table, rest) = (self.layout, &mut self.table[..], &mut self.rest);
        let add = move |class: u32, gene: usize, count: u32| match (class as usize, count as usize) {
            _ if class == NO_CLASS => {}
            (class, count) if count <= layout.tabulated => {
                let cells = &mut table[layout.place(class, gene, count)];
                *cells = cells.wrapping_add(1);
                if *cells == 0 {
                    add_to_rest(rest, layout.key(class, gene, count), CARRY);
                }
            }
            (class, count) => add_to_rest(rest, layout.key(class, gene, count), 1),
        };
        for_each_entry(block, class_of, add);
    }

    pub fn finish(self) -> Histograms {
        let mut rest: Vec<(u64, u32)> = self.rest.into_iter().collect();
        rest.sort_unstable();
        let mut starts = vec![0; self.layout.classes * self.layout.genes + 1];
        rest.iter().for_each(|&(key, _)| starts[(key >> 32) as usize + 1] += 1);
        (1..starts.len()).for_each(|slot| starts[slot] += starts[slot - 1]);
        Histograms { layout: self.layout, table: self.table, rest, starts }
    }
}

impl Merge for HistogramSums {
    fn merge(&mut self, other: Self) {
        let Layout { genes, tabulated, .. } = self.layout;
        // Most stretches are empty, and skipping them leaves their memory untouched.
        const STRETCH: usize = 64;
        for (stretch, (sums, parts)) in self.table.chunks_mut(STRETCH).zip(other.table.chunks(STRETCH)).enumerate() {
            if parts.iter().fold(0, |any, part| any | part) == 0 {
                continue;
            }
            for (place, (sum, &part)) in (stretch * STRETCH..).zip(sums.iter_mut().zip(parts)) {
                *sum = sum.wrapping_add(part);
                if *sum < part {
                    let (row, gene) = (place / genes, place % genes);
                    add_to_rest(&mut self.rest, self.layout.key(row / tabulated, gene, row % tabulated + 1), CARRY);
                }
            }
        }
        other.rest.into_iter().for_each(|(key, cells)| add_to_rest(&mut self.rest, key, cells));
    }
}

#[cold]
fn add_to_rest(rest: &mut HashMap<u64, u32>, key: u64, cells: u32) {
    *rest.entry(key).or_default() += cells;
}

/// Finished histograms.
#[derive(Clone, Debug)]
pub struct Histograms {
    layout: Layout,
    table: Vec<u8>,
    rest: Vec<(u64, u32)>,
    /// Where each class and gene begins in `rest`.
    starts: Vec<usize>,
}

impl Histograms {
    /// `(count, cells)` for the counts above zero. A count may come twice, with part of its cells each time.
    ///
    /// `most` is a number that no count exceeds; a tight one spares looking further.
    pub fn of(&self, class: usize, gene: usize, most: u64) -> impl Iterator<Item = (u32, u32)> + Clone {
        let entry = move |count| (count as u32, self.table[self.layout.place(class, gene, count)].into());
        let small = (1..1 + most.min(self.layout.tabulated as u64) as usize).map(entry).filter(|&(_, cells)| cells > 0);
        let slot = class * self.layout.genes + gene;
        small.chain(self.rest[self.starts[slot]..self.starts[slot + 1]].iter().map(|&(key, cells)| (key as u32, cells)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counts::Buffer;

    #[test]
    fn joins_small_and_large_counts_across_threads() {
        let classes = [0, 1, 1, 1, NO_CLASS];
        let fill = |entries: &[(u32, u32, u32)]| {
            let (mut buffer, mut sums) = (Buffer::default(), HistogramSums::new(2, 2));
            entries.iter().for_each(|&(gene, cell, count)| buffer.push(gene, cell, count));
            sums.add(&buffer.block(), |cell| classes[cell]);
            sums
        };
        let mut sums = fill(&[(1, 0, 49), (0, 1, u32::MAX), (1, 1, 48), (0, 4, 1)]);
        sums.merge(fill(&[(0, 2, u32::MAX), (0, 3, 1), (1, 3, 48)]));
        let histograms = sums.finish();
        let of = |class, gene| histograms.of(class, gene, u64::MAX).collect::<Vec<_>>();
        assert_eq!([of(0, 0), of(0, 1)], [vec![], vec![(49, 1)]]);
        assert_eq!([of(1, 0), of(1, 1)], [vec![(1, 1), (u32::MAX, 2)], vec![(48, 2)]]);
    }

    #[test]
    fn carries_lose_no_cell_however_the_cells_are_shared_out() {
        let fill = |cells: u32| {
            let (mut buffer, mut sums) = (Buffer::default(), HistogramSums::new(3, 2));
            (0..cells).for_each(|cell| buffer.push(2, cell, 7));
            sums.add(&buffer.block(), |_| 1);
            sums
        };
        for first in [0, 1, 100, 255, 256, 344, 599] {
            let mut sums = fill(first);
            sums.merge(fill(600 - first));
            assert_eq!(sums.finish().of(1, 2, 7).collect::<Vec<_>>(), [(7, 88), (7, 512)]);
        }
    }
}
