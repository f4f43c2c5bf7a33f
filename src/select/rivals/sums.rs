//! Per-gene sums of real numbers that come out the same in any order: each term is rounded to a whole number of
//! tiny units, and whole numbers add exactly.

use crate::counts::{Axis, Block, Strata};
use crate::select::gather::{Merge, Pass};

/// `K` sums for each gene in each stratum.
#[derive(Clone, Debug)]
pub struct GeneSums<const K: usize> {
    genes: usize,
    sums: Vec<[i128; K]>,
}

impl<const K: usize> GeneSums<K> {
    pub fn new(pass: &Pass) -> Self {
        Self { genes: pass.genes(), sums: vec![[0; K]; pass.genes() * pass.strata.names.len()] }
    }

    #[inline(always)]
    pub fn add(&mut self, slot: usize, terms: [i128; K]) {
        add_terms(&mut self.sums[slot], terms);
    }

    /// Adds `terms(of_depth(the cell's depth), count)` for every entry.
    #[inline(always)]
    pub fn add_block<C: Copy>(
        &mut self,
        block: &Block,
        (strata, depths): (&Strata, &[u64]),
        of_depth: impl Fn(u64) -> C,
        mut terms: impl FnMut(C, u32) -> [i128; K],
    ) {
        if strata.names.len() == 1 && block.major() == Axis::Genes {
            // Summing a gene's run in registers spares each addition the wait for the one before.
            for (gene, run) in block.runs(Axis::Genes) {
                let mut sums = [0; K];
                for (&cell, &count) in block.cells[run.clone()].iter().zip(&block.counts[run]) {
                    add_terms(&mut sums, terms(of_depth(depths[cell as usize]), count));
                }
                self.add(gene as usize, sums);
            }
            return;
        }
        let genes = self.genes;
        let of_cell = |cell: usize| (strata.of_cell[cell] as usize * genes, of_depth(depths[cell]));
        for_each_entry(block, of_cell, |(first, cell), gene, count| self.add(first + gene, terms(cell, count)));
    }

    /// The sums of every gene in one stratum.
    pub fn of(&self, stratum: usize) -> &[[i128; K]] {
        &self.sums[stratum * self.genes..][..self.genes]
    }
}

impl<const K: usize> Merge for GeneSums<K> {
    fn merge(&mut self, other: Self) {
        // Skipping zeros leaves the memory of absent genes untouched.
        let filled = other.sums.into_iter().enumerate().filter(|(_, terms)| *terms != [0; K]);
        filled.for_each(|(slot, terms)| self.add(slot, terms));
    }
}

#[inline(always)]
fn add_terms<const K: usize>(sums: &mut [i128; K], terms: [i128; K]) {
    sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
}

/// Calls `visit(of_cell(cell), gene, count)` for every entry, asking `of_cell` once per cell where the order allows.
#[inline(always)]
pub fn for_each_entry<C: Copy>(block: &Block, of_cell: impl Fn(usize) -> C, mut visit: impl FnMut(C, usize, u32)) {
    if block.major() == Axis::Cells {
        for (cell, run) in block.runs(Axis::Cells) {
            let cell = of_cell(cell as usize);
            for (&gene, &count) in block.genes[run.clone()].iter().zip(&block.counts[run]) {
                visit(cell, gene as usize, count);
            }
        }
    } else {
        for (gene, cell, count) in block.entries() {
            visit(of_cell(cell as usize), gene as usize, count);
        }
    }
}
