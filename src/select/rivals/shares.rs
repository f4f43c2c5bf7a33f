//! The moments of a gene's share of each cell's UMIs, from which every library-size normalisation follows.

use super::sums::GeneSums;
use crate::counts::{Block, Strata};

/// A whole share in fixed point. Squares of shares, over the most cells allowed, still fit the sums.
const WHOLE: f64 = (1u64 << 49) as f64;

/// Adds each entry's share and its square.
pub fn add(sums: &mut GeneSums<2>, block: &Block, cells: (&Strata, &[u64])) {
    let share_of_one_umi = |depth: u64| (WHOLE / depth as i64 as f64 + 0.5) as i64;
    sums.add_block(block, cells, share_of_one_umi, |unit, count| {
        let share = i128::from(unit * i64::from(count));
        [share, share * share]
    });
}

/// The mean, and the variance with divisor `cells`, of counts in cells scaled to a total of `target`.
pub fn moments([sum, squares]: [i128; 2], cells: f64, target: f64) -> (f64, f64) {
    let scale = target / WHOLE;
    let (mean, mean_square) = (sum as f64 * scale / cells, squares as f64 * scale * scale / cells);
    let variance = mean_square - mean * mean;
    // What is left of a constant gene is rounding.
    (mean, if variance > 1e-14 * mean_square { variance } else { 0.0 })
}
