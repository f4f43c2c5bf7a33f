//! Seurat's default, `vst` (Stuart et al. 2019), which scanpy calls `seurat_v3` and the DDG paper "HVG".
//!
//! Loess of log10 variance on log10 mean gives each gene an expected variance s². The score is the sum over cells of
//! min((x - mean) / s, sqrt(cells))² / (cells - 1), and 0 for a constant gene.

use rayon::prelude::*;

use super::batch::{Batch, Priority, join_by_votes};
use super::histograms::Histograms;
use super::scores::{Rule, Scores};
use crate::stats::loess::Loess;

const SPAN: f64 = 0.3;

const WIDENED: &str = "vst widened the window of its variance trend, because so many genes share one mean that \
                       Seurat's has no width. The cells are too few or too shallow for a firm ranking.";

pub fn score(batches: &[Batch], histograms: &Histograms, top: usize, priority: Priority) -> Scores {
    let mut fits: Vec<Fit> = batches.par_iter().map(|batch| Fit::new(batch, histograms)).collect();
    let note = fits.iter().any(|fit| fit.widened).then_some(WIDENED);
    let scores = if fits.len() == 1 {
        let Fit { score, variance, expected, .. } = fits.remove(0);
        Scores::new(score, Rule::Top).with("variance", variance).with("expected_variance", expected)
    } else {
        join_by_votes(batches, &fits.into_iter().map(|fit| fit.score).collect::<Vec<_>>(), top, priority)
    };
    scores.noting(note)
}

struct Fit {
    score: Vec<f64>,
    variance: Vec<f64>,
    expected: Vec<f64>,
    widened: bool,
}

impl Fit {
    fn new(batch: &Batch, histograms: &Histograms) -> Self {
        let histogram = |gene| histograms.of(batch.stratum, gene, batch.count_limit(gene));
        let variance_of = |gene: usize| {
            let squares: u128 = histogram(gene).map(|(x, cells)| u128::from(x).pow(2) * u128::from(cells)).sum();
            let spread = batch.cells as u128 * squares - u128::from(batch.tally.totals[gene]).pow(2);
            if spread == 0 { 0.0 } else { spread as f64 / (batch.cells * (batch.cells - 1.0)) }
        };
        let variance: Vec<f64> = (0..batch.genes()).into_par_iter().map(variance_of).collect();

        let varies = |gene: usize| batch.is_detected(gene) && variance[gene] > 0.0;
        let varying = (0..batch.genes()).filter(|&gene| varies(gene));
        let trend = Loess::fit(varying.map(|gene| (batch.mean(gene).log10(), variance[gene].log10())).collect(), SPAN);
        let expected_and_score = |gene: usize| {
            let Some(trend) = trend.as_ref().filter(|_| varies(gene)) else { return (0.0, 0.0) };
            let mean = batch.mean(gene);
            let expected = 10f64.powf(trend.at(mean.log10()));
            let (deviation, clip) = (expected.sqrt(), batch.cells.sqrt());
            let zeros = (0, batch.cells as u32 - batch.tally.detected[gene]);
            let term = |(x, cells)| f64::from(cells) * ((f64::from(x) - mean) / deviation).min(clip).powi(2);
            (expected, histogram(gene).chain([zeros]).map(term).sum::<f64>() / (batch.cells - 1.0))
        };
        let (expected, score) = (0..batch.genes()).into_par_iter().map(expected_and_score).unzip();
        Self { score, variance, expected, widened: trend.is_some_and(|trend| trend.widened) }
    }
}
