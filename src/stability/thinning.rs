//! Tallies of the counts after binomial thinning.
//!
//! Each UMI gets a random number per repeat, and is kept at every level above that number. The numbers are a hash of
//! the seed, gene, cell and UMI, so they do not depend on the order of reading. Repeats fill the lanes of a vector.

use std::array::from_fn;

use multiversion::multiversion;
use rand::RngExt;
use rand_distr::Binomial;

use super::Plan;
use super::by_gene::Entry;
use crate::counts::{Strata, Survey, Tally};
use crate::simulate::stream;

pub const LANES: usize = 16;
/// A larger count takes one binomial draw instead of a random number for each UMI.
const MOST_UMIS_ONE_BY_ONE: u32 = 256;

type Lanes = [u32; LANES];

#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct GeneSums {
    totals: [u64; LANES],
    detected: Lanes,
}

/// One thread's sums for up to [`LANES`] repeats.
struct LaneSums {
    /// By batch, gene and level.
    genes: Vec<GeneSums>,
    /// By cell and level. Empty unless depths are followed.
    depths: Vec<[u64; LANES]>,
    /// By level, what is kept of the entry at hand.
    kept: Vec<Lanes>,
}

/// One thread's sums for all repeats.
pub struct Sums(Vec<LaneSums>);

pub struct Thinning<'a> {
    plan: &'a Plan,
    genes: usize,
    strata: &'a Strata,
    follow_depths: bool,
    /// For each level, the random numbers below which a UMI is kept.
    thresholds: Vec<u32>,
}

impl<'a> Thinning<'a> {
    pub fn new(plan: &'a Plan, genes: usize, strata: &'a Strata, follow_depths: bool) -> Self {
        let thresholds = plan.umi_fractions.iter().map(|fraction| (fraction * 2f64.powi(32)) as u32).collect();
        Self { plan, genes, strata, follow_depths, thresholds }
    }

    pub fn start(&self) -> Sums {
        let levels = self.thresholds.len();
        let followed_cells = if self.follow_depths { self.strata.of_cell.len() } else { 0 };
        let empty = |_| LaneSums {
            genes: vec![GeneSums::default(); self.strata.names.len() * self.genes * levels],
            depths: vec![[0; LANES]; followed_cells * levels],
            kept: vec![[0; LANES]; levels],
        };
        Sums((0..self.plan.repeats.div_ceil(LANES)).map(empty).collect())
    }

    pub fn add(&self, sums: &mut Sums, gene: u32, entries: &[Entry]) {
        for (round, sums) in (0..).zip(&mut sums.0) {
            add_thinned(self, sums, gene, entries, scramble(scramble(self.plan.seed).wrapping_add(round)));
        }
    }

    /// The tallies by level, repeat and batch. Unless depths were followed, cells keep those they had.
    pub fn finish(&self, sums: Vec<Sums>, survey: &Survey) -> Vec<Vec<Vec<Tally>>> {
        let levels = self.thresholds.len();
        let tallies = |level: usize, repeat: usize| -> Vec<Tally> {
            let (threads, lane) = (sums.iter().map(|sums| &sums.0[repeat / LANES]), repeat % LANES);
            let mut depths = vec![Vec::new(); self.strata.names.len()];
            for cell in (0..survey.depths.len()).filter(|&cell| self.follow_depths && survey.includes(cell)) {
                let depth = threads.clone().map(|sums| sums.depths[cell * levels + level][lane]).sum();
                depths[self.strata.of_cell[cell] as usize].push((depth, 1));
            }
            let tally = |(batch, depths): (usize, Vec<(u64, u64)>)| {
                let parts =
                    |gene| threads.clone().map(move |sums| &sums.genes[(batch * self.genes + gene) * levels + level]);
                let sum = |gene| {
                    parts(gene)
                        .fold((0, 0), |sum, part: &GeneSums| (sum.0 + part.totals[lane], sum.1 + part.detected[lane]))
                };
                let (totals, detected) = (0..self.genes).map(sum).unzip();
                let unthinned = || survey.census.strata[batch].tally.depths.clone();
                Tally {
                    totals,
                    detected,
                    depths: if self.follow_depths { depths.into_iter().collect() } else { unthinned() },
                }
            };
            depths.into_iter().enumerate().map(tally).collect()
        };
        (0..levels).map(|level| (0..self.plan.repeats).map(|repeat| tallies(level, repeat)).collect()).collect()
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512dq", "x86_64+avx2"))]
fn add_thinned(thinning: &Thinning, sums: &mut LaneSums, gene: u32, entries: &[Entry], key: u64) {
    let levels = thinning.thresholds.len();
    let kept = &mut sums.kept[..];
    for &Entry { cell, count } in entries {
        let key = scramble(key ^ (u64::from(gene) << 32 | u64::from(cell)));
        if count <= MOST_UMIS_ONE_BY_ONE {
            keep_one_by_one(kept, &thinning.thresholds, count, key);
        } else {
            keep_binomial(kept, &thinning.plan.umi_fractions, count, key);
        }
        let row = thinning.strata.of_cell[cell as usize] as usize * thinning.genes + gene as usize;
        for (sums, kept) in sums.genes[row * levels..].iter_mut().zip(&*kept) {
            sums.totals = from_fn(|lane| sums.totals[lane].wrapping_add(kept[lane].into()));
            sums.detected = from_fn(|lane| sums.detected[lane].wrapping_add(kept[lane].min(1)));
        }
        if thinning.follow_depths {
            for (depths, kept) in sums.depths[cell as usize * levels..].iter_mut().zip(&*kept) {
                *depths = from_fn(|lane| depths[lane].wrapping_add(kept[lane].into()));
            }
        }
    }
}

#[inline(always)]
fn keep_one_by_one(kept: &mut [Lanes], thresholds: &[u32], count: u32, key: u64) {
    let first = random_lanes(key);
    for (kept, &threshold) in kept.iter_mut().zip(thresholds) {
        *kept = from_fn(|lane| u32::from(first[lane] < threshold));
    }
    for umi in 1..count {
        let numbers = random_lanes(scramble(key.wrapping_add(umi.into())));
        for (kept, &threshold) in kept.iter_mut().zip(thresholds) {
            *kept = from_fn(|lane| kept[lane].wrapping_add(u32::from(numbers[lane] < threshold)));
        }
    }
}

#[cold]
fn keep_binomial(kept: &mut [Lanes], fractions: &[f64], count: u32, key: u64) {
    let mut random = stream(key, 0);
    for (kept, &fraction) in kept.iter_mut().zip(fractions) {
        let binomial = Binomial::new(count.into(), fraction).expect("a fraction is a probability");
        *kept = from_fn(|_| random.sample(binomial) as u32);
    }
}

/// A different 32-bit hash of `key` in each lane, by the last steps of MurmurHash3.
#[inline(always)]
fn random_lanes(key: u64) -> Lanes {
    from_fn(|lane| {
        let x = (key as u32).wrapping_add(0x9e37_79b9_u32.wrapping_mul(lane as u32)) ^ (key >> 32) as u32;
        let x = (x ^ x >> 16).wrapping_mul(0x85eb_ca6b);
        let x = (x ^ x >> 13).wrapping_mul(0xc2b2_ae35);
        x ^ x >> 16
    })
}

/// One step of SplitMix64.
#[inline(always)]
fn scramble(x: u64) -> u64 {
    let x = x.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let x = (x ^ x >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let x = (x ^ x >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    x ^ x >> 31
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kept_counts_are_binomial_and_independent_between_repeats() {
        const ENTRIES: u32 = 20_000;
        for count in [1, 7, 1000] {
            let (mean, variance) = (0.3 * f64::from(count), 0.21 * f64::from(count));
            let mut products = [[0.0; LANES]; LANES];
            let mut sum = 0.0;
            for key in (0..ENTRIES).map(|entry| scramble(entry.into())) {
                let mut kept = [[9; LANES]];
                if count <= MOST_UMIS_ONE_BY_ONE {
                    keep_one_by_one(&mut kept, &[(0.3 * 2f64.powi(32)) as u32], count, key);
                } else {
                    keep_binomial(&mut kept, &[0.3], count, key);
                }
                let scores = kept[0].map(|kept| (f64::from(kept) - mean) / variance.sqrt());
                sum += scores.iter().sum::<f64>();
                products = from_fn(|a| from_fn(|b| products[a][b] + scores[a] * scores[b] / f64::from(ENTRIES)));
            }
            assert!(sum.abs() < 4.0 * (f64::from(ENTRIES) * LANES as f64).sqrt(), "count {count}");
            for (a, row) in products.iter().enumerate() {
                assert!(row.iter().enumerate().all(|(b, product)| (product - f64::from(a == b)).abs() < 0.04));
            }
        }
    }
}
