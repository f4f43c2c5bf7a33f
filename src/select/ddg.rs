//! The published DDG test (Sparta and colleagues, 2024).

use rayon::prelude::*;

use super::{Cut, Method, Ranking, Settings};
use crate::counts::{Stratum, Tally, Values};
use crate::stats::binomial::ln_lower_tail;

const DEFAULT_FDR: f64 = 0.01;

/// If every cell held the same number of a gene's molecules, each captured with probability c, a cell would show none with
/// probability (1 - c)^(mean / c). The p-value is the binomial probability of as few detections as were seen.
pub fn rank(batches: &[Stratum], candidates: &[bool], settings: &Settings) -> Ranking {
    let tally = Tally::sum(candidates.len(), batches.iter().map(|batch| &batch.tally));
    let cells = tally.cells();
    let ln_miss = |total: u64| total as f64 / cells as f64 / settings.capture_prob * (-settings.capture_prob).ln_1p();
    let test = |(&total, &detected): (&u64, &u32)| match total {
        0 => (f64::NAN, f64::NAN),
        _ => (ln_lower_tail(cells, detected.into(), ln_miss(total)), -(cells as f64) * ln_miss(total).exp_m1()),
    };
    let (ln_p, expected): (Vec<f64>, Vec<f64>) = tally.totals.par_iter().zip(&tally.detected).map(test).unzip();
    let deficit: Vec<f64> =
        expected.iter().zip(&tally.detected).map(|(expected, &seen)| 1.0 - f64::from(seen) / expected).collect();
    let mut ranking = Ranking::by_p_value(Method::Ddg, ln_p, &deficit, candidates, Cut::new(settings, DEFAULT_FDR));
    ranking.parameters.insert("capture_prob".to_owned(), settings.capture_prob.into());
    ranking.columns = vec![
        ("expected_detected", Values::Floats(expected).into()),
        ("detection_deficit", Values::Floats(deficit).into()),
    ];
    ranking
}
