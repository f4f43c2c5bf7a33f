//! The selectors that the DDG paper compares its test with, each matching its original implementation.
//!
//! [`RivalSums::gather`] reads the counts once for any number of them (twice for `pearson`), and
//! [`RivalSums::rank`] then needs only per-gene sums.

mod batch;
mod deviance;
mod dispersion;
mod gather;
mod histograms;
mod m3drop;
mod negative_binomial;
mod pearson;
mod scores;
mod shares;
mod sums;
mod vst;
mod wilcoxon;

use std::ops::Range;

use serde_json::json;

use self::batch::Batch;
pub use self::batch::Priority;
pub use self::dispersion::{LEAST_SCORE as DISPERSION_LEAST_SCORE, LEVELS as DISPERSION_LEVELS};
use self::gather::Needs;
use self::histograms::{HistogramSums, Histograms};
use self::scores::{DEFAULT_TOP, Rule, Scores};
use self::sums::GeneSums;
use self::wilcoxon::Classes;
pub use self::wilcoxon::Correction;
use super::{Design, Method, Ranking, Settings, check_counts};
use crate::counts::{Census, Source, Strata, Survey};
use crate::{Error, Result};

/// Genes times strata, and times labels for `wilcoxon`. Each such slot costs a thread up to 32 bytes for each method.
const MAX_SLOTS: usize = 50_000_000;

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

/// All that the rivals need beyond the tallies. Each part is there if one of the gathered methods uses it.
#[derive(Default)]
pub struct RivalSums {
    is_batched: bool,
    by_stratum: Option<Histograms>,
    by_label: Option<(Histograms, Vec<Vec<wilcoxon::Class>>)>,
    shares: Option<GeneSums<2>>,
    products: Option<GeneSums<2>>,
    likelihoods: Option<GeneSums<1>>,
    residuals: Option<(pearson::Model, GeneSums<2>)>,
}

impl RivalSums {
    /// Takes the census, and in the same pass the sums for the rivals among the methods of `settings`.
    pub fn gather(source: &dyn Source, design: &Design, settings: &Settings) -> Result<(Census, Self)> {
        let (methods, genes) = (&settings.methods[..], source.genes().len());
        let strata = Strata::new(source.barcodes().len(), design.group.as_ref(), design.batch.as_ref());
        let classes =
            methods.contains(&Method::Wilcoxon).then(|| Classes::new(&strata, design.label.as_ref())).transpose()?;
        check_design(methods, design, genes, classes.as_ref().map_or(0, Classes::count).max(strata.names.len()))?;

        let needs = Needs { methods, genes, strata: &strata, classes: classes.as_ref() };
        let (survey, parts) = Survey::take(source, &strata, settings.min_umis, &needs)?;
        let sums = needs.merge(parts);
        let mut residuals = None;
        if methods.contains(&Method::Pearson) {
            // Refuse before the second pass, not after it.
            check_counts(&survey.census.whole(), settings.all_barcodes)?;
            let model = pearson::Model::new(&survey.census, settings.rivals.theta, settings.rivals.clip);
            let corrections = model.corrections(source, &survey, &strata)?;
            residuals = Some((model, corrections));
        }
        let sums = Self {
            is_batched: design.batch.is_some(),
            by_stratum: sums.by_stratum.map(HistogramSums::finish),
            by_label: sums.by_label.map(HistogramSums::finish).zip(classes.map(|classes| classes.by_stratum(&survey))),
            shares: sums.shares,
            products: sums.products,
            likelihoods: sums.likelihoods.map(|likelihoods| likelihoods.sums),
            residuals,
        };
        Ok((survey.census, sums))
    }

    /// Ranks the genes of the group whose batches are these `strata` of the census.
    pub fn rank(
        &self,
        method: Method,
        census: &Census,
        strata: Range<usize>,
        candidates: &[bool],
        settings: &Settings,
    ) -> Result<Ranking> {
        let mut batches: Vec<Batch> = strata.map(|at| Batch::new(at, &census.strata[at], candidates)).collect();
        let empty_cells: u64 = batches.iter().map(|batch| batch.tally.cells() - batch.depths.cells()).sum();
        let lone_cells = batches.iter().filter(|batch| batch.cells == 1.0).count();
        batches.retain(|batch| batch.cells > 1.0);

        let name = method.name();
        let scores = if batches.is_empty() {
            Scores::new(vec![f64::NAN; candidates.len()], Rule::Top).noting(Some(format!(
                "{name} needs two cells with counts in one batch or group, so it ranked no gene."
            )))
        } else {
            let scores = self.score(method, &batches, settings).ok_or_else(|| {
                Error::Mismatch(format!(
                    "{name} needs the counts themselves, which a tally does not hold. Give the matrix"
                ))
            })?;
            scores.noting(
                (lone_cells > 0).then(|| format!("{name} left out the batches of a single cell ({lone_cells}).")),
            )
        };
        let scores = scores
            .noting((empty_cells > 0).then(|| format!("{name} left out the cells without counts ({empty_cells}).")));
        let is_detected = |gene| batches.iter().any(|batch| batch.is_detected(gene));
        let mut ranking = scores.into_ranking(method, candidates, is_detected, settings);
        if settings.fdr.is_some() && ranking.significance.is_none() && !batches.is_empty() {
            ranking.notes.push(format!("{name} has no p-values, so --fdr does not apply to it."));
        }
        ranking.parameters.extend(self.parameters(method, &settings.rivals).as_object().cloned().unwrap_or_default());
        Ok(ranking)
    }

    /// `None` if the method's sums were not gathered.
    fn score(&self, method: Method, batches: &[Batch], settings: &Settings) -> Option<Scores> {
        let (rivals, top, only) = (&settings.rivals, settings.top.unwrap_or(DEFAULT_TOP), &batches[0]);
        let negative_binomial = || self.products.as_ref().map(|sums| negative_binomial::Fit::new(only, sums));
        Some(match method {
            Method::Vst => vst::score(batches, self.by_stratum.as_ref()?, top, rivals.batch_priority),
            Method::Dispersion => {
                dispersion::score(batches, self.shares.as_ref()?, rivals.target_sum, settings.top, self.is_batched)
            }
            Method::Pearson => self.residuals.as_ref().map(|(model, sums)| model.score(batches, sums, top))?,
            Method::Deviance => deviance::score(batches, self.likelihoods.as_ref()?),
            Method::M3drop => m3drop::score(only, self.shares.as_ref()?),
            Method::Nbdrop => negative_binomial()?.nbdrop(),
            Method::Nbdisp => negative_binomial()?.nbdisp(),
            Method::Wilcoxon => {
                let (histograms, classes) = self.by_label.as_ref()?;
                wilcoxon::score(only, &classes[only.stratum], histograms, rivals.correction)
            }
            Method::Ddg | Method::DdgDepth => return None,
        })
    }

    fn parameters(&self, method: Method, rivals: &RivalSettings) -> serde_json::Value {
        match method {
            Method::Vst if self.is_batched => json!({ "batch_priority": rivals.batch_priority }),
            Method::Dispersion => json!({ "target_sum": rivals.target_sum }),
            Method::Pearson => json!({ "theta": rivals.theta }),
            Method::Wilcoxon => json!({ "correction": rivals.correction }),
            _ => json!({}),
        }
    }
}

fn check_design(methods: &[Method], design: &Design, genes: usize, divisions: usize) -> Result<()> {
    const WITHOUT_BATCH_RULE: [Method; 4] = [Method::M3drop, Method::Nbdrop, Method::Nbdisp, Method::Wilcoxon];
    const WITH_BATCH_RULE: [Method; 4] = [Method::Vst, Method::Dispersion, Method::Pearson, Method::Deviance];
    let first_of = |these: &[Method]| methods.iter().find(|method| these.contains(method)).map(|method| method.name());
    if let Some(name) = first_of(&WITHOUT_BATCH_RULE).filter(|_| design.batch.is_some()) {
        return Err(Error::Mismatch(format!(
            "{name} has no rule for batches. Drop --batch-by, or use --group-by to select in each batch alone"
        )));
    }
    match first_of(&[WITH_BATCH_RULE, WITHOUT_BATCH_RULE].concat()) {
        Some(name) if genes.saturating_mul(divisions) > MAX_SLOTS => Err(Error::Unsuitable(format!(
            "{divisions} batches, groups or labels of {genes} genes pass the limit of {MAX_SLOTS} sums for {name}. \
             Divide the cells by a column with fewer values"
        ))),
        _ => Ok(()),
    }
}
