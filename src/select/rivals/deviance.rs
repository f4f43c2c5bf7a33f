//! Binomial deviance (Townes et al. 2019), as in the package scry.
//!
//! With L(x, n) = x ln(x / n) + (n - x) ln(1 - x / n), the score is twice the sum of L(count, cell depth) over cells,
//! less twice L(gene total, all UMIs). Zeros add nothing to the sum. The deviances of batches are added.

use super::batch::Batch;
use super::scores::{Rule, Scores};
use super::sums::GeneSums;
use crate::Result;
use crate::counts::{Axis, Block, Survey};
use crate::select::gather::{Gather, Merge, Need, Pass};
use crate::select::{Diagnostic, Job, Method, Quantity, Scale};

pub const METHOD: Method = Method {
    name: "deviance",
    aliases: &[],
    help: "Binomial deviance (Townes); the top 2,000",
    has_batch_rule: true,
    needs: Need::of::<Likelihoods>(),
    rank: |job| job.rank_by(score),
};

const DIAGNOSTIC: Diagnostic = Diagnostic {
    title: "Deviance against mean",
    caption: "How badly one constant share of every cell's UMIs fits a gene. Deviance rises with the mean even for a \
              gene that does not vary, so the selection leans towards abundant genes.",
    x: Quantity::MEAN,
    y: Quantity::new("score", "Binomial deviance", Scale::Log),
    fit: None,
};

/// Units of the fixed-point sums in 1.
const UNITS: f64 = (1u64 << 46) as f64;

/// Terms are remembered for counts of this many bits, and then fit an `i64`.
const COUNT_BITS: u32 = 10;
const REMEMBERED: usize = 1 << 18;

/// An odd number beyond the usual range of depths and of counts.
const STRIDE: usize = 16_421;

/// The log likelihood of `x` successes in `n` trials at their own rate.
fn saturated(x: f64, n: f64) -> f64 {
    if x == 0.0 || x == n { 0.0 } else { x * (x / n).ln() + (n - x) * (-x / n).ln_1p() }
}

/// Each gene's sum of L over cells.
struct Likelihoods {
    sums: GeneSums<1>,
    /// Depth and count in one word, and their L. Few pairs occur, so few entries cost logarithms.
    recent: Vec<[i64; 2]>,
}

impl Merge for Likelihoods {
    fn merge(&mut self, other: Self) {
        self.sums.merge(other.sums);
    }
}

impl Gather for Likelihoods {
    type Part = Self;
    const NEEDS_DEPTHS: bool = true;

    fn start(pass: &Pass) -> Self {
        Self { sums: GeneSums::new(pass), recent: vec![[0; 2]; REMEMBERED] }
    }

    fn add(part: &mut Self, block: &Block, pass: &Pass, depths: &[u64]) {
        let (recent, cells) = (&mut part.recent[..REMEMBERED], (&pass.strata, depths));
        // Pairs that are met together lie together: one cell's counts, or one count at every depth.
        let (depth_step, count_step) = if block.major() == Axis::Cells { (STRIDE, 1) } else { (1, STRIDE) };
        let term = move |(depth, first): (u64, usize), count: u32| {
            if count >> COUNT_BITS != 0 {
                return [in_units(count, depth)];
            }
            let key = (depth << COUNT_BITS | u64::from(count)) as i64;
            let known = &mut recent[first.wrapping_add(count as usize * count_step) % REMEMBERED];
            if known[0] != key {
                *known = [key, in_units(count, depth) as i64];
            }
            [known[1].into()]
        };
        part.sums.add_block(block, cells, |depth| (depth, (depth as usize).wrapping_mul(depth_step)), term);
    }

    fn finish(sum: Self, _: &Pass, _: &Survey) -> Result<Self> {
        Ok(sum)
    }
}

#[cold]
fn in_units(count: u32, depth: u64) -> i128 {
    (saturated(count.into(), depth as f64) * UNITS) as i128
}

fn score(_: &Job, batches: &[Batch], likelihoods: &Likelihoods) -> Scores {
    let deviance = |batch: &Batch, gene: usize| {
        let [sum] = likelihoods.sums.of(batch.stratum)[gene];
        (2.0 * (sum as f64 / UNITS - saturated(batch.total(gene), batch.umis))).max(0.0)
    };
    let over_batches = |gene| batches.iter().map(|batch| deviance(batch, gene)).sum();
    Scores::new((0..batches[0].genes()).map(over_batches).collect(), Rule::Top).shown_as(DIAGNOSTIC)
}
