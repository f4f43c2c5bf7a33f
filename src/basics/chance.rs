//! A second look at the calls: how many would two samples of one population give?
//!
//! The groups are fitted under independent priors, which take it for granted that most genes differ. So the EFDR is too
//! low when few do: shuffled labels get calls for up to 5% of genes, all in weakly measured genes that noise has
//! pushed apart. This module estimates that number from each estimate's sampling variance, and withholds the weakest
//! calls until chance explains no more than the target share of the rest (as in Storey 2002).

use rayon::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};
use statrs::function::gamma::digamma;

use super::{Group, Model, Parameter, Posterior};
use crate::stats::chain::Summary;
use crate::stats::sample::mean_and_variance;

/// The variance of a Student-t with 5 degrees of freedom, over its squared scale.
const T_VARIANCE: f64 = 5.0 / 3.0;

/// The counts are credited with at least this share of a posterior's precision, since less cannot be told from noise.
const LEAST_DATA_SHARE: f64 = 0.25;

/// Two variances of an estimate.
#[derive(Clone, Copy, Debug)]
pub struct Spread {
    pub posterior: f64,
    /// Over repeated samples of cells.
    pub sampling: f64,
}

/// For each gene, the variance over samples of cells of the log-likelihood's slope in `ln delta`, from the cells' own
/// slopes at the posterior medians. It is large when the over-dispersion rests on a few outlying cells.
pub(super) fn score_variances(group: &Group, posterior: &Posterior) -> Vec<f64> {
    let median =
        |parameter: Parameter, row: usize| posterior.summaries[parameter].get(row).map_or(0.0, |row| row.median);
    let scale = |cell: usize| (median(Parameter::LogNu, cell) + median(Parameter::LogPhi, cell)).exp();
    let (scales, by_gene) = ((0..group.counts.rows()).map(scale).collect::<Vec<_>>(), group.counts.to_csc());
    let of_gene = |gene: usize| {
        let (size, log_delta) = ((-median(Parameter::LogDelta, gene)).exp(), median(Parameter::LogDelta, gene));
        let rate = (median(Parameter::LogMu, gene) + log_delta).exp();
        let of_zero = |scale: &f64| size * ((scale * rate).ln_1p() - scale * rate / (1.0 + scale * rate));
        let (mut scores, digamma_size) = (scales.iter().map(of_zero).collect::<Vec<_>>(), digamma(size));
        for (cell, &count) in by_gene.outer_view(gene).iter().flat_map(|counts| counts.iter()) {
            let count = f64::from(count);
            scores[cell] += count / (1.0 + scales[cell] * rate) - size * (digamma(count + size) - digamma_size);
        }
        mean_and_variance(&scores).1 * scores.len() as f64
    };
    (0..group.counts.cols()).into_par_iter().map(of_gene).collect()
}

/// Each gene's spread for one of its parameters.
///
/// With posterior variance `v` and prior variance `V`, the counts supply the share `w = 1 - v / V` of the precision. An
/// estimate shrunk towards a fixed prior then varies by `v w` between samples. One whose prior is centred on the same
/// counts is not shrunk, and varies by `v / w`. For over-dispersion the sandwich estimate is taken if it is larger.
pub(super) fn spreads(posterior: &Posterior, model: &Model, parameter: Parameter) -> Vec<Spread> {
    let trend_variance = posterior.summaries[Parameter::Sigma2].first().map(|sigma2| T_VARIANCE * sigma2.median);
    let spread = |(gene, summary): (usize, &Summary)| {
        let variance = summary.sd * summary.sd;
        let data_share = |prior: f64| (1.0 - variance / prior).max(LEAST_DATA_SHARE);
        let sampling = match parameter {
            Parameter::LogMu if model.empirical_bayes => variance / data_share(model.mu_variance),
            Parameter::LogMu => variance,
            _ => {
                let sandwich = variance * variance * posterior.record.score_variances[gene];
                sandwich.max(variance * data_share(trend_variance.unwrap_or(model.delta_variance)))
            }
        };
        Spread { posterior: variance, sampling }
    };
    posterior.summaries[parameter].iter().enumerate().map(spread).collect()
}

/// A gene in one test. All is in natural logs.
pub(super) struct Candidate {
    pub change: f64,
    /// Of the change.
    pub spread: Spread,
    pub is_called: bool,
}

/// Marks the calls to withhold, so that chance is expected to explain at most the share `target` of the others.
/// A call needed a probability above `threshold` of a change beyond `least`.
pub(super) fn withheld(candidates: &[Candidate], least: f64, threshold: f64, target: f64) -> Vec<bool> {
    let normal = Normal::standard();
    let score = |candidate: &Candidate| candidate.change.abs() / candidate.spread.sampling.sqrt();
    let beyond = |score: f64| 2.0 * normal.sf(score);
    // Half of the unchanged genes have a p-value above one half, and few of the others do.
    let quiet = candidates.iter().filter(|candidate| beyond(score(candidate)) > 0.5).count();
    let unchanged = (2.0 * (quiet + 1) as f64 / candidates.len() as f64).min(1.0);

    // The chance that each gene is called though it has not changed, falling.
    let chance = |candidate: &Candidate| {
        let sd = candidate.spread.posterior.sqrt();
        beyond(sd * least_called(least / sd, threshold) / candidate.spread.sampling.sqrt())
    };
    let mut chances: Vec<f64> = candidates.par_iter().map(chance).collect();
    chances.sort_by(|a, b| b.total_cmp(a));
    let mut scores: Vec<f64> = candidates.iter().filter(|candidate| candidate.is_called).map(score).collect();
    scores.sort_by(f64::total_cmp);

    // Asking for a score as well caps each chance at that score's p-value.
    let (mut capped, mut uncapped_sum, mut cut) = (0, chances.iter().sum::<f64>(), f64::INFINITY);
    for (dropped, &score) in scores.iter().enumerate() {
        let p_value = beyond(score);
        while let Some(chance) = chances.get(capped).filter(|&&chance| chance > p_value) {
            (capped, uncapped_sum) = (capped + 1, uncapped_sum - chance);
        }
        if unchanged * (capped as f64 * p_value + uncapped_sum) <= target * (scores.len() - dropped) as f64 {
            cut = score;
            break;
        }
    }
    candidates.iter().map(|candidate| candidate.is_called && score(candidate) < cut).collect()
}

/// The smallest estimate that is called, if its posterior is a unit Gaussian.
fn least_called(least: f64, threshold: f64) -> f64 {
    let normal = Normal::standard();
    let probability = |estimate: f64| match least > 0.0 {
        true => normal.cdf(estimate - least) + normal.cdf(-estimate - least),
        false => 2.0 * normal.cdf(estimate) - 1.0,
    };
    let halve = |(low, high): (f64, f64), _| {
        let middle = (low + high) / 2.0;
        if probability(middle) > threshold { (low, middle) } else { (middle, high) }
    };
    (0..16).fold((least, least + 6.0), halve).1
}

#[cfg(test)]
mod tests {
    use super::*;

    /// 1,000 unchanged genes at the quantiles of their noise, then `changed` genes, called as a Gaussian posterior would.
    fn kept(changed: usize, change: f64) -> (usize, usize) {
        let (normal, sd) = (Normal::standard(), 0.5);
        let noise = (0..1_000).map(|rank| sd * normal.inverse_cdf((f64::from(rank) + 0.5) / 1_000.0));
        let candidate = |change: f64| Candidate {
            change,
            spread: Spread { posterior: sd * sd, sampling: sd * sd },
            is_called: normal.cdf((change.abs() - 0.4) / sd) + normal.cdf((-change.abs() - 0.4) / sd) > 0.9,
        };
        let candidates: Vec<Candidate> = noise.chain(vec![change; changed]).map(candidate).collect();
        let withheld = withheld(&candidates, 0.4, 0.9, 0.05);
        let kept =
            |genes: std::ops::Range<usize>| genes.filter(|&gene| candidates[gene].is_called && !withheld[gene]).count();
        (kept(0..1_000), kept(1_000..candidates.len()))
    }

    #[test]
    fn false_calls_are_held_to_the_target_share_and_true_ones_are_kept() {
        assert_eq!(kept(0, 0.0), (0, 0));
        assert_eq!(kept(3, 3.0), (0, 3));
        let (wrong, right) = kept(190, 2.0);
        assert!(right == 190 && (8..=10).contains(&wrong), "{wrong}");
        // A call needs 2.07 sds, which 38 unchanged genes reach. With this many true calls, none is withheld.
        assert_eq!(kept(2_000, 2.0), (38, 2_000));
    }
}
