//! Tallies of random subsets of the cells.
//!
//! A repeat shuffles each batch's cells once, and its subsets are the first so many. So a cell is tallied once per
//! repeat, in the smallest subset that holds it, and larger subsets are running sums.

use rand::seq::SliceRandom;

use super::Plan;
use crate::counts::{Axis, Block, Strata, Survey, Tally};
use crate::simulate::stream;

/// One thread's (total, detecting cells) of each gene, by repeat, level and batch.
pub struct Sums(Vec<Vec<(u64, u32)>>);

pub struct Subsampling<'a> {
    plan: &'a Plan,
    genes: usize,
    strata: &'a Strata,
    /// By repeat and cell, the first level that holds the cell. A cell in none has the number of levels.
    first_level: Vec<Vec<u8>>,
}

impl<'a> Subsampling<'a> {
    pub fn new(plan: &'a Plan, genes: usize, strata: &'a Strata) -> Self {
        let mut batches = vec![Vec::new(); strata.names.len()];
        strata.of_cell.iter().enumerate().for_each(|(cell, &batch)| batches[batch as usize].push(cell));
        let draw = |repeat: usize| {
            let mut random = stream(plan.seed, repeat as u64);
            let mut levels = vec![0; strata.of_cell.len()];
            for cells in &mut batches {
                cells.shuffle(&mut random);
                for (place, &cell) in cells.iter().enumerate() {
                    let too_small = |fraction: &f64| (fraction * cells.len() as f64).round() <= place as f64;
                    levels[cell] = plan.cell_fractions.partition_point(too_small) as u8;
                }
            }
            levels
        };
        Self { plan, genes, strata, first_level: (0..plan.repeats).map(draw).collect() }
    }

    fn slot(&self, repeat: usize, level: usize, batch: usize) -> usize {
        (repeat * self.plan.cell_fractions.len() + level) * self.strata.names.len() + batch
    }

    /// The slot that a cell is tallied in.
    fn slot_of(&self, repeat: usize, cell: usize) -> Option<usize> {
        let level = usize::from(self.first_level[repeat][cell]);
        (level < self.plan.cell_fractions.len()).then(|| self.slot(repeat, level, self.strata.of_cell[cell] as usize))
    }

    pub fn start(&self) -> Sums {
        Sums(vec![vec![(0, 0); self.genes]; self.slot(self.plan.repeats, 0, 0)])
    }

    pub fn add(&self, sums: &mut Sums, block: &Block) {
        for (cell, run) in block.runs(Axis::Cells) {
            for slot in (0..self.plan.repeats).filter_map(|repeat| self.slot_of(repeat, cell as usize)) {
                let sums = &mut sums.0[slot][..];
                for (&gene, &count) in block.genes[run.clone()].iter().zip(&block.counts[run.clone()]) {
                    let (total, detected) = &mut sums[gene as usize];
                    *total += u64::from(count);
                    *detected += 1;
                }
            }
        }
    }

    /// The tallies by level, repeat and batch.
    pub fn finish(&self, sums: Vec<Sums>, survey: &Survey) -> Vec<Vec<Vec<Tally>>> {
        let mut depths = vec![Vec::new(); self.slot(self.plan.repeats, 0, 0)];
        for cell in (0..survey.depths.len()).filter(|&cell| survey.includes(cell)) {
            for slot in (0..self.plan.repeats).filter_map(|repeat| self.slot_of(repeat, cell)) {
                depths[slot].push((survey.depths[cell], 1));
            }
        }
        let mut running = vec![vec![Tally::empty(self.genes); self.strata.names.len()]; self.plan.repeats];
        let grow = |level| {
            for (repeat, batches) in running.iter_mut().enumerate() {
                for (batch, tally) in batches.iter_mut().enumerate() {
                    let slot = self.slot(repeat, level, batch);
                    for (gene, (total, detected)) in sums.iter().flat_map(|sums| sums.0[slot].iter().enumerate()) {
                        tally.totals[gene] += total;
                        tally.detected[gene] += detected;
                    }
                    tally.depths = tally.depths.pairs().iter().chain(&depths[slot]).copied().collect();
                }
            }
            running.clone()
        };
        (0..self.plan.cell_fractions.len()).map(grow).collect()
    }
}
