//! Seurat's default, `vst` (Stuart et al. 2019), which scanpy calls `seurat_v3` and the DDG paper "HVG".
//!
//! Loess of log10 variance on log10 mean gives each gene an expected variance s². The score is the sum over cells of
//! min((x - mean) / s, sqrt(cells))² / (cells - 1), and 0 for a constant gene.

use rayon::prelude::*;

use super::batch::{Batch, join_by_votes};
use super::histograms::{HistogramSums, Histograms};
use super::scores::{Rule, Scores};
use crate::Result;
use crate::counts::{Block, Survey};
use crate::select::gather::{Gather, Need, Pass};
use crate::select::{Diagnostic, Job, Method, Quantity, Scale};
use crate::stats::loess::Loess;

pub const METHOD: Method = Method {
    name: "vst",
    aliases: &["hvg", "seurat_v3", "seurat-v3"],
    help: "Seurat's default and scanpy's seurat_v3: variance over a loess trend; the top 2,000",
    has_batch_rule: true,
    needs: Need::of::<Histograms>(),
    rank: |job| job.rank_by(score),
};

const DIAGNOSTIC: Diagnostic = Diagnostic {
    title: "Standardised variance against mean",
    caption: "A gene's variance over that of genes with the same mean, after clipping outlying cells. \
              Most genes lie near 1.",
    x: Quantity::MEAN,
    y: Quantity::new("score", "Standardised variance", Scale::Log),
    fit: None,
};

const TREND: Diagnostic = Diagnostic {
    title: "Variance against mean",
    caption: "Genes are judged against this curve. Where most abundant genes vary, it rises with them and they are \
              missed.",
    x: Quantity::MEAN,
    y: Quantity::new("variance", "Variance", Scale::Log),
    fit: Some(("expected_variance", "Loess fit")),
};

const SPAN: f64 = 0.3;

const WIDENED: &str = "vst widened the window of its variance trend, because so many genes share one mean that \
                       Seurat's has no width. The cells are too few or too shallow for a firm ranking.";

impl Gather for Histograms {
    type Part = HistogramSums;
    const NEEDS_DEPTHS: bool = false;

    fn start(pass: &Pass) -> HistogramSums {
        HistogramSums::new(pass.genes(), pass.strata.names.len())
    }

    fn add(part: &mut HistogramSums, block: &Block, pass: &Pass, _: &[u64]) {
        part.add(block, |cell| pass.strata.of_cell[cell]);
    }

    fn finish(sum: HistogramSums, _: &Pass, _: &Survey) -> Result<Self> {
        Ok(sum.finish())
    }
}

fn score(job: &Job, batches: &[Batch], histograms: &Histograms) -> Scores {
    let (top, priority) = (job.top(), job.settings.rivals.batch_priority);
    let mut fits: Vec<Fit> = batches.par_iter().map(|batch| Fit::new(batch, histograms)).collect();
    let note = fits.iter().any(|fit| fit.widened).then_some(WIDENED);
    let scores = if fits.len() == 1 {
        let Fit { score, variance, expected, .. } = fits.remove(0);
        Scores::new(score, Rule::Top).with("variance", variance).with("expected_variance", expected)
    } else {
        join_by_votes(batches, &fits.into_iter().map(|fit| fit.score).collect::<Vec<_>>(), top, priority)
    };
    let scores = if job.is_batched() { scores.given("batch_priority", priority) } else { scores };
    scores.shown_as(DIAGNOSTIC).shown_as(TREND).noting(note)
}

struct Fit {
    score: Vec<f64>,
    variance: Vec<f64>,
    expected: Vec<f64>,
    widened: bool,
}

impl Fit {
    fn new(batch: &Batch, histograms: &Histograms) -> Self {
        let histogram = |gene: usize| {
            let zeros = (0, batch.cells as u32 - batch.tally.detected[gene]);
            histograms.of(batch.stratum, gene, batch.count_limit(gene)).chain([zeros])
        };
        let variance_of = |gene: usize| Moments::of(histogram(gene)).squared_deviations / (batch.cells - 1.0);
        let variance: Vec<f64> = (0..batch.genes()).into_par_iter().map(variance_of).collect();

        let varies = |gene: usize| batch.is_detected(gene) && variance[gene] > 0.0;
        let varying = (0..batch.genes()).filter(|&gene| varies(gene));
        let trend = Loess::fit(varying.map(|gene| (batch.mean(gene).log10(), variance[gene].log10())).collect(), SPAN);
        let expected_and_score = |gene: usize| {
            let Some(trend) = trend.as_ref().filter(|_| varies(gene)) else { return (0.0, 0.0) };
            let mean = batch.mean(gene);
            let expected = 10f64.powf(trend.at(mean.log10()));
            let limit = mean + (expected * batch.cells).sqrt();
            let within = Moments::of(histogram(gene).filter(|&(x, _)| f64::from(x) <= limit));
            let squares = within.squared_deviations + within.cells * (within.mean - mean).powi(2);
            (expected, (squares / expected + (batch.cells - within.cells) * batch.cells) / (batch.cells - 1.0))
        };
        let (expected, score) = (0..batch.genes()).into_par_iter().map(expected_and_score).unzip();
        Self { score, variance, expected, widened: trend.is_some_and(|trend| trend.widened) }
    }
}

/// From whole-number sums, so that genes with the same counts tie exactly however their histograms are stored.
struct Moments {
    cells: f64,
    mean: f64,
    squared_deviations: f64,
}

impl Moments {
    /// `histogram` gives `(count, cells)` for at least one cell.
    fn of(histogram: impl Iterator<Item = (u32, u32)>) -> Self {
        let (mut all, mut sum, mut squares) = (0, 0, 0);
        for (x, cells) in histogram.map(|(x, cells)| (u128::from(x), u128::from(cells))) {
            (all, sum, squares) = (all + cells, sum + cells * x, squares + cells * x * x);
        }
        let cells = all as f64;
        Self { cells, mean: sum as f64 / cells, squared_deviations: (all * squares - sum * sum) as f64 / cells }
    }
}
