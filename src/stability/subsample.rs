//! Random subsets of the cells.
//!
//! A repeat shuffles each batch's cells once, and its subsets are the first so many. So a cell is tallied once per
//! repeat, in the smallest subset that holds it, and larger subsets are running sums.

use rand::seq::SliceRandom;

use super::Plan;
use super::by_gene::Entry;
use super::sums::{Layout, Slot};
use crate::counts::Strata;
use crate::simulate::stream;

pub struct Subsampling {
    repeats: std::ops::Range<usize>,
    /// By cell and repeat, the slot of the first level that holds the cell.
    slot_of: Vec<u32>,
}

impl Subsampling {
    pub fn new(plan: &Plan, strata: &Strata, layout: &Layout) -> Self {
        let mut batches = vec![Vec::new(); layout.batches];
        strata.of_cell.iter().enumerate().for_each(|(cell, &batch)| batches[batch as usize].push(cell));
        let repeats = layout.repeats.clone();
        let mut slot_of = vec![0; strata.of_cell.len() * repeats.len()];
        for (nth, repeat) in repeats.clone().enumerate() {
            let mut random = stream(plan.seed, repeat as u64);
            // If all batches rounded to the nearest cell, 5% of many batches of nine cells would be no cell at all.
            let mut turns: Vec<usize> = (0..layout.batches).collect();
            turns.shuffle(&mut random);
            for (batch, mut cells) in batches.iter().cloned().enumerate() {
                let rounding = (turns[batch] as f64 + 0.5) / layout.batches as f64;
                cells.shuffle(&mut random);
                for (place, &cell) in cells.iter().enumerate() {
                    let too_small = |fraction: &f64| (fraction * cells.len() as f64 + rounding) as usize <= place;
                    let level = plan.cell_fractions.partition_point(too_small);
                    slot_of[cell * repeats.len() + nth] = layout.subsampled(batch, repeat, level) as u32;
                }
            }
        }
        Self { repeats, slot_of }
    }

    /// The slot in which a repeat tallies a cell.
    pub fn slot(&self, cell: usize, repeat: usize) -> usize {
        self.slot_of[cell * self.repeats.len() + repeat - self.repeats.start] as usize
    }

    pub fn add(&self, slots: &mut [Slot], entries: &[Entry]) {
        let repeats = self.repeats.len();
        for entry in entries {
            for &slot in &self.slot_of[entry.cell as usize * repeats..][..repeats] {
                slots[slot as usize].add(entry.count.into(), 1);
            }
        }
    }
}
