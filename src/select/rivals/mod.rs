//! The selectors that the DDG paper compares its test with, each matching its original implementation.

mod batch;
pub mod deviance;
pub mod dispersion;
mod histograms;
pub mod m3drop;
pub mod negative_binomial;
pub mod pearson;
mod scores;
mod shares;
mod sums;
pub mod vst;
pub mod wilcoxon;

use self::batch::Batch;
pub use self::batch::Priority;
use self::scores::{DEFAULT_TOP, Rule, Scores};
pub use self::wilcoxon::Correction;
use super::gather::Gather;
use super::{Job, Ranking};
use crate::{Error, Result};

/// The constants of single methods. The defaults are those of the originals.
#[derive(Clone, Debug)]
pub struct RivalSettings {
    /// `vst`: how the rankings of batches are joined.
    pub batch_priority: Priority,
    /// `dispersion`: the total to which cells are scaled.
    pub target_sum: f64,
    /// `pearson`: the size of the negative binomial; infinite for a Poisson.
    pub theta: f64,
    /// `pearson`: the limit of residuals, instead of the root of the number of cells.
    pub clip: Option<f64>,
    /// `wilcoxon`: the adjustment for the number of tests.
    pub correction: Correction,
}

impl Default for RivalSettings {
    fn default() -> Self {
        let (batch_priority, correction) = Default::default();
        Self { batch_priority, target_sum: 10_000.0, theta: 100.0, clip: None, correction }
    }
}

impl Job<'_> {
    /// How many genes each batch votes for.
    fn top(&self) -> usize {
        self.settings.top.unwrap_or(DEFAULT_TOP)
    }

    /// Ranks by `score`, which gets the batches that have two cells with counts, and at least one such batch.
    fn rank_by<G: Gather>(&self, score: impl Fn(&Job, &[Batch], &G) -> Scores) -> Result<Ranking> {
        let (name, candidates) = (self.method.name, self.candidates);
        let sums = self.sums.get().ok_or_else(|| {
            Error::Mismatch(format!("{name} needs the counts themselves, which a tally does not hold. Give the matrix"))
        })?;
        let mut batches: Vec<Batch> =
            self.strata.clone().map(|at| Batch::new(at, &self.census.strata[at], candidates)).collect();
        let empty_cells: u64 = batches.iter().map(|batch| batch.tally.cells() - batch.depths.cells()).sum();
        let lone_cells = batches.iter().filter(|batch| batch.cells == 1.0).count();
        batches.retain(|batch| batch.cells > 1.0);

        let scores = if batches.is_empty() {
            Scores::new(vec![f64::NAN; candidates.len()], Rule::Top).noting(Some(format!(
                "{name} needs two cells with counts in one batch or group, so it ranked no gene."
            )))
        } else {
            score(self, &batches, sums).noting(
                (lone_cells > 0).then(|| format!("{name} left out the batches of a single cell ({lone_cells}).")),
            )
        };
        let scores = scores
            .noting((empty_cells > 0).then(|| format!("{name} left out the cells without counts ({empty_cells}).")));
        let is_detected = |gene| batches.iter().any(|batch| batch.is_detected(gene));
        let mut ranking = scores.into_ranking(self.method, candidates, is_detected, self.settings);
        if self.settings.fdr.is_some() && ranking.significance.is_none() && !batches.is_empty() {
            ranking.notes.push(format!("{name} has no p-values, so --fdr does not apply to it."));
        }
        Ok(ranking)
    }
}
