//! Regroups a stream of entries by gene, a bounded number at a time.
//!
//! A gene's sums over all repeats take over a kilobyte. Met in cell order they are fetched from memory for every entry.

use crate::counts::Block;

const CAPACITY: usize = 1 << 19;

#[derive(Clone, Copy, Default)]
pub struct Entry {
    pub cell: u32,
    pub count: u32,
}

pub struct ByGene {
    waiting: Vec<(u32, Entry)>,
    sorted: Vec<Entry>,
    /// For each gene, how many entries wait; during the sort, where its next one goes.
    marks: Vec<usize>,
}

impl ByGene {
    pub fn new(genes: usize) -> Self {
        Self { waiting: Vec::new(), sorted: Vec::new(), marks: vec![0; genes] }
    }

    pub fn push(&mut self, block: &Block) {
        self.waiting.extend(block.entries().map(|(gene, cell, count)| (gene, Entry { cell, count })));
        block.genes.iter().for_each(|&gene| self.marks[gene as usize] += 1);
    }

    pub fn is_full(&self) -> bool {
        self.waiting.len() >= CAPACITY
    }

    /// Hands over each gene's waiting entries, by a counting sort.
    pub fn drain(&mut self, mut visit: impl FnMut(u32, &[Entry])) {
        let mut taken = 0;
        for mark in &mut self.marks {
            taken += std::mem::replace(mark, taken);
        }
        self.sorted.resize(taken, Entry::default());
        for (gene, entry) in self.waiting.drain(..) {
            let mark = &mut self.marks[gene as usize];
            self.sorted[*mark] = entry;
            *mark += 1;
        }
        let mut start = 0;
        for (gene, mark) in (0..).zip(&mut self.marks) {
            let end = std::mem::take(mark);
            if start < end {
                visit(gene, &self.sorted[start..end]);
            }
            start = end;
        }
    }
}
