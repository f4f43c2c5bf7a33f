//! Binomial deviance (Townes et al. 2019), as in the package scry.
//!
//! With L(x, n) = x ln(x / n) + (n - x) ln(1 - x / n), the score is twice the sum of L(count, cell depth) over cells,
//! less twice L(gene total, all UMIs). Zeros add nothing to the sum. The deviances of batches are added.

use super::batch::Batch;
use super::scores::{Rule, Scores};
use super::sums::GeneSums;
use crate::counts::{Block, Strata};

/// Units of the fixed-point sums in 1.
const UNITS: f64 = (1u64 << 60) as f64;

const REMEMBERED: usize = 1 << 16;

/// The log likelihood of `x` successes in `n` trials at their own rate.
fn saturated(x: f64, n: f64) -> f64 {
    if x == 0.0 || x == n { 0.0 } else { x * (x / n).ln() + (n - x) * (-x / n).ln_1p() }
}

/// Each gene's sum of L over cells.
#[derive(Clone, Debug)]
pub struct Likelihoods {
    pub sums: GeneSums<1>,
    /// `(depth, count, L)` as last computed. Few pairs occur, so few entries cost logarithms.
    recent: Vec<(u64, u32, i128)>,
}

impl Likelihoods {
    pub fn new(genes: usize, strata: usize) -> Self {
        Self { sums: GeneSums::new(genes, strata), recent: vec![(0, 0, 0); REMEMBERED] }
    }

    pub fn add(&mut self, block: &Block, cells: (&Strata, &[u64])) {
        let recent = &mut self.recent[..REMEMBERED];
        // The odd factor keeps the small counts of one depth together and apart from those of other depths.
        let first_place = |depth: u64| (depth, (depth as usize).wrapping_mul(40_507));
        self.sums.add_block(block, cells, first_place, |(depth, first), count| {
            let known = &mut recent[first.wrapping_add(count as usize) % REMEMBERED];
            if (known.0, known.1) != (depth, count) {
                *known = (depth, count, in_units(count, depth));
            }
            [known.2]
        });
    }
}

#[cold]
fn in_units(count: u32, depth: u64) -> i128 {
    (saturated(count.into(), depth as f64) * UNITS) as i128
}

pub fn score(batches: &[Batch], likelihoods: &GeneSums<1>) -> Scores {
    let deviance = |batch: &Batch, gene: usize| {
        let [sum] = likelihoods.of(batch.stratum)[gene];
        (2.0 * (sum as f64 / UNITS - saturated(batch.total(gene), batch.umis))).max(0.0)
    };
    let over_batches = |gene| batches.iter().map(|batch| deviance(batch, gene)).sum();
    Scores::new((0..batches[0].genes()).map(over_batches).collect(), Rule::Top)
}
