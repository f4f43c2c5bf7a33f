//! How many cells of each class hold each count of each gene.

use foldhash::HashMap;

use super::sums::for_each_entry;
use crate::counts::Block;

/// Small counts go to a table of about this many slots, and the few larger ones to a hash map.
const TABLE_SLOTS: usize = 1 << 22;
const MOST_TABULATED: usize = 48;

/// The class of a cell that is not counted.
pub const NO_CLASS: u32 = u32::MAX;

/// Histograms as one thread fills them.
#[derive(Clone, Debug)]
pub struct HistogramSums {
    genes: usize,
    tabulated: usize,
    /// By class, then count, then gene: most entries are ones and twos, which so stay in the cache.
    table: Vec<u32>,
    /// By [`key`].
    large: HashMap<u64, u32>,
}

/// Orders by class, then gene, then count.
fn key(slot: usize, count: u32) -> u64 {
    (slot as u64) << 32 | u64::from(count)
}

impl HistogramSums {
    pub fn new(genes: usize, classes: usize) -> Self {
        let tabulated = (TABLE_SLOTS / (genes * classes).max(1)).clamp(2, MOST_TABULATED);
        Self { genes, tabulated, table: vec![0; classes * tabulated * genes], large: HashMap::default() }
    }

    pub fn add(&mut self, block: &Block, class_of_cell: &[u32]) {
        let (genes, tabulated, table, large) = (self.genes, self.tabulated, &mut self.table[..], &mut self.large);
        for_each_entry(
            block,
            |cell| class_of_cell[cell],
            |class, gene, count| match (class as usize, count as usize) {
                _ if class == NO_CLASS => {}
                (class, count) if count <= tabulated => table[(class * tabulated + count - 1) * genes + gene] += 1,
                (class, _) => add_large(large, key(class * genes + gene, count), 1),
            },
        );
    }

    pub fn merge(&mut self, other: Self) {
        let filled = self.table.iter_mut().zip(other.table).filter(|(_, cells)| *cells > 0);
        filled.for_each(|(sum, cells)| *sum += cells);
        other.large.into_iter().for_each(|(key, cells)| add_large(&mut self.large, key, cells));
    }

    pub fn finish(self) -> Histograms {
        let mut large: Vec<(u64, u32)> = self.large.into_iter().collect();
        large.sort_unstable();
        Histograms { genes: self.genes, tabulated: self.tabulated, table: self.table, large }
    }
}

#[inline(never)]
fn add_large(large: &mut HashMap<u64, u32>, key: u64, cells: u32) {
    *large.entry(key).or_default() += cells;
}

/// Finished histograms.
#[derive(Clone, Debug)]
pub struct Histograms {
    genes: usize,
    tabulated: usize,
    table: Vec<u32>,
    large: Vec<(u64, u32)>,
}

impl Histograms {
    /// `(count, cells)` for the counts that occur, ascending and without zero.
    ///
    /// `most` is a number that no count exceeds; a tight one spares looking further.
    pub fn of(&self, class: usize, gene: usize, most: u64) -> impl Iterator<Item = (u32, u32)> + Clone {
        let cells = move |count: usize| self.table[(class * self.tabulated + count - 1) * self.genes + gene];
        let small = (1..=most.min(self.tabulated as u64) as usize).map(move |count| (count as u32, cells(count)));
        let slot = class * self.genes + gene;
        let large = if most > self.tabulated as u64 { &self.large[..] } else { &[] };
        let large = large[large.partition_point(|entry| entry.0 < key(slot, 0))..].iter();
        let large = large.take_while(move |entry| entry.0 < key(slot + 1, 0));
        small.filter(|&(_, cells)| cells > 0).chain(large.map(|&(key, cells)| (key as u32, cells)))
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
            sums.add(&buffer.block(), &classes);
            sums
        };
        let mut sums = fill(&[(1, 0, 49), (0, 1, u32::MAX), (1, 1, 48), (0, 4, 1)]);
        sums.merge(fill(&[(0, 2, u32::MAX), (0, 3, 1), (1, 3, 48)]));
        let histograms = sums.finish();
        let of = |class, gene| histograms.of(class, gene, u64::MAX).collect::<Vec<_>>();
        assert_eq!([of(0, 0), of(0, 1)], [vec![], vec![(49, 1)]]);
        assert_eq!([of(1, 0), of(1, 1)], [vec![(1, 1), (u32::MAX, 2)], vec![(48, 2)]]);
    }
}
