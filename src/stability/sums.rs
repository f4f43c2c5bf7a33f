//! Each gene's sums in every resampled data set, kept once for all threads.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use crate::counts::{Depths, Tally};

/// A gene's UMIs and detecting cells in some part of the counts. Packed, since there may be tens of millions.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(4))]
pub struct Slot {
    total: u64,
    detected: u32,
}

impl Slot {
    #[inline(always)]
    pub fn add(&mut self, total: u64, detected: u32) {
        *self = Self { total: self.total + total, detected: self.detected + detected };
    }
}

/// The order of one gene's slots: by batch, then by repeat, and there the levels of thinning before those of subsampling.
#[derive(Clone, Debug)]
pub struct Layout {
    pub batches: usize,
    pub repeats: Range<usize>,
    pub umi_levels: usize,
    pub cell_levels: usize,
}

impl Layout {
    /// The slots of one repeat in one batch. The last takes the cells that no subset holds, which beats skipping them.
    pub fn per_repeat(&self) -> usize {
        self.umi_levels + self.cell_levels + 1
    }

    #[inline(always)]
    pub fn thinned(&self, batch: usize, repeat: usize, level: usize) -> usize {
        (batch * self.repeats.len() + repeat - self.repeats.start) * self.per_repeat() + level
    }

    pub fn subsampled(&self, batch: usize, repeat: usize, level: usize) -> usize {
        self.thinned(batch, repeat, self.umi_levels + level)
    }
}

pub struct GeneSums {
    slots: usize,
    /// Empty for a gene that has not been seen.
    genes: Vec<Mutex<Vec<Slot>>>,
}

impl GeneSums {
    pub fn new(genes: usize, layout: &Layout) -> Self {
        let slots = layout.batches * layout.repeats.len() * layout.per_repeat();
        Self { slots, genes: (0..genes).map(|_| Mutex::default()).collect() }
    }

    pub fn update(&self, gene: u32, change: impl FnOnce(&mut [Slot])) {
        let mut slots = self.genes[gene as usize].lock().unwrap_or_else(PoisonError::into_inner);
        slots.resize(self.slots, Slot::default());
        change(&mut slots);
    }

    /// One data set's tally of each batch, given the depths of each and the slots that add up to it.
    pub fn tallies(&self, depths: Vec<Depths>, slots_of: impl Fn(usize) -> Range<usize>) -> Vec<Tally> {
        let empty = |depths| Tally { depths, ..Tally::empty(self.genes.len()) };
        let mut tallies: Vec<Tally> = depths.into_iter().map(empty).collect();
        for (gene, slots) in self.genes.iter().enumerate() {
            let slots = slots.lock().unwrap_or_else(PoisonError::into_inner);
            for (batch, tally) in tallies.iter_mut().enumerate() {
                let Some(parts) = slots.get(slots_of(batch)) else { break };
                tally.totals[gene] = parts.iter().map(|part| part.total).sum();
                tally.detected[gene] = parts.iter().map(|part| part.detected).sum();
            }
        }
        tallies
    }
}
