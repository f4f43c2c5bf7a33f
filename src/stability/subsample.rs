//! Tallies of random subsets of the cells.
//!
//! A repeat shuffles each batch's cells once, and its subsets are the first so many. So a cell is tallied once per
//! repeat, in the smallest subset that holds it, and larger subsets are running sums.

use rand::seq::SliceRandom;

use super::Plan;
use super::by_gene::Entry;
use crate::counts::{Strata, Survey, Tally};
use crate::simulate::stream;

/// One thread's (total, detecting cells), by gene and slot.
pub struct Sums(Vec<(u64, u32)>);

pub struct Subsampling<'a> {
    plan: &'a Plan,
    genes: usize,
    batches: usize,
    /// By cell and repeat, the slot of the first level that holds the cell.
    slot_of: Vec<u32>,
}

impl<'a> Subsampling<'a> {
    pub fn new(plan: &'a Plan, genes: usize, strata: &Strata) -> Self {
        let mut batches = vec![Vec::new(); strata.names.len()];
        strata.of_cell.iter().enumerate().for_each(|(cell, &batch)| batches[batch as usize].push(cell));
        let mut this =
            Self { plan, genes, batches: batches.len(), slot_of: vec![0; strata.of_cell.len() * plan.repeats] };
        for repeat in 0..plan.repeats {
            let mut random = stream(plan.seed, repeat as u64);
            for (batch, cells) in batches.iter_mut().enumerate() {
                cells.shuffle(&mut random);
                for (place, &cell) in cells.iter().enumerate() {
                    let too_small = |fraction: &f64| (fraction * cells.len() as f64).round() <= place as f64;
                    let level = plan.cell_fractions.partition_point(too_small);
                    this.slot_of[cell * plan.repeats + repeat] = this.slot(batch, repeat, level) as u32;
                }
            }
        }
        this
    }

    /// One level beyond the last takes the cells that no subset holds, which is quicker than skipping them.
    fn slot(&self, batch: usize, repeat: usize, level: usize) -> usize {
        (batch * self.plan.repeats + repeat) * (self.plan.cell_fractions.len() + 1) + level
    }

    fn slots(&self) -> usize {
        self.slot(self.batches, 0, 0)
    }

    fn slots_of(&self, cell: usize) -> impl Iterator<Item = usize> {
        self.slot_of[cell * self.plan.repeats..][..self.plan.repeats].iter().map(|&slot| slot as usize)
    }

    pub fn start(&self) -> Sums {
        Sums(vec![(0, 0); self.genes * self.slots()])
    }

    pub fn add(&self, sums: &mut Sums, gene: u32, entries: &[Entry]) {
        let row = &mut sums.0[gene as usize * self.slots()..];
        for entry in entries {
            for slot in self.slots_of(entry.cell as usize) {
                let (total, detected) = &mut row[slot];
                *total += u64::from(entry.count);
                *detected += 1;
            }
        }
    }

    /// The tallies by level, repeat and batch.
    pub fn finish(&self, sums: Vec<Sums>, survey: &Survey) -> Vec<Vec<Vec<Tally>>> {
        let mut depths = vec![Vec::new(); self.slots()];
        for cell in (0..survey.depths.len()).filter(|&cell| survey.includes(cell)) {
            for slot in self.slots_of(cell) {
                depths[slot].push((survey.depths[cell], 1));
            }
        }
        let mut running = vec![vec![Tally::empty(self.genes); self.batches]; self.plan.repeats];
        let grow = |level| {
            for (repeat, batches) in running.iter_mut().enumerate() {
                for (batch, tally) in batches.iter_mut().enumerate() {
                    let slot = self.slot(batch, repeat, level);
                    for (gene, (total, detected)) in
                        sums.iter().flat_map(|sums| sums.0.iter().skip(slot).step_by(self.slots()).enumerate())
                    {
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
