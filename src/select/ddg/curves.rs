//! The curves of a report. They take further tests, so they are worked out only for one.

use super::{CAPTURE_PROBS, tallies};
use crate::counts::{Stratum, Tally};
use crate::select::{DetectionTest, Null, Ranking};

/// With more batches, testing again at each capture probability would hold up the selection.
const MOST_BATCHES: usize = 20;
const STEPS: u32 = 120;

#[derive(Clone, Debug)]
pub struct Curves {
    /// (mean UMIs per cell, detecting cells) under the null, across the tested genes' means.
    pub null: Vec<(f64, f64)>,
    /// (capture probability, genes that pass). Empty for the depth-aware test, and with very many batches.
    pub capture: Vec<(f64, usize)>,
}

impl Curves {
    /// `None` unless a detection test made the ranking.
    pub fn of(ranking: &Ranking, batches: &[Stratum], whole: &Tally) -> Option<Self> {
        let (detection, batches) = (ranking.detection.as_ref()?, tallies(batches));
        let ln_q = &ranking.significance.as_ref()?.ln_q;
        let tested = || (0..ln_q.len() as u32).filter(|&gene| !ln_q[gene as usize].is_nan());
        let totals = || tested().map(|gene| whole.totals[gene as usize]);
        let [least, most] =
            [totals().min(), totals().max()].map(|total| total.unwrap_or(1) as f64 / whole.cells() as f64);
        let means: Vec<f64> =
            (0..=STEPS).map(|step| least * (most / least).powf(f64::from(step) / f64::from(STEPS))).collect();

        let mut capture = Vec::new();
        if let Null::Capture(used) = detection.null
            && batches.len() <= MOST_BATCHES
        {
            let estimate = detection.spikes.as_ref().and_then(|spikes| spikes.usable().ok());
            let mut probs: Vec<f64> = CAPTURE_PROBS.into_iter().chain([used]).chain(estimate).collect();
            probs.sort_by(f64::total_cmp);
            probs.dedup();
            let ln_fdr = detection.fdr.ln();
            let at_used = tested().partition(|&gene| ln_q[gene as usize] <= ln_fdr);
            let sweep = Sweep { batches: &batches, fdr: detection.fdr, tests: ranking.tested };
            capture = sweep.around(&probs, probs.partition_point(|&prob| prob < used), at_used, 0);
        }
        Some(Self { null: detection.null.curve(&batches, &means), capture })
    }
}

/// Counts the selected genes at several capture probabilities.
///
/// Every p falls as the probability rises, so each selection holds those before it. A gene is therefore tested only
/// until bisection has found where it joins.
struct Sweep<'a> {
    batches: &'a [&'a Tally],
    fdr: f64,
    tests: usize,
}

impl Sweep<'_> {
    /// `known` genes are selected at all of `probs`, and only the `undecided` may join them.
    fn over(&self, probs: &[f64], undecided: Vec<u32>, known: usize) -> Vec<(f64, usize)> {
        if probs.is_empty() {
            return Vec::new();
        }
        let middle = (probs.len() - 1) / 2;
        let test = DetectionTest::of_genes(Null::Capture(probs[middle]), self.batches, undecided);
        self.around(probs, middle, test.split(self.fdr, self.tests, known), known)
    }

    /// The same, given which of the undecided genes pass at `probs[at]` and which fail.
    fn around(&self, probs: &[f64], at: usize, (pass, fail): (Vec<u32>, Vec<u32>), known: usize) -> Vec<(f64, usize)> {
        let size = known + pass.len();
        let (below, above) =
            rayon::join(|| self.over(&probs[..at], pass, known), || self.over(&probs[at + 1..], fail, size));
        [below, vec![(probs[at], size)], above].concat()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counts::{Census, Genes, Names};
    use crate::select::{Settings, select_from_census};

    #[test]
    fn bisection_counts_what_a_full_test_selects() {
        let batch = |cells: u64| {
            let totals: Vec<u64> = (0..600).map(|gene| gene * 3).collect();
            let poisson = |total: u64| cells as f64 * (1.0 - (-(total as f64) / cells as f64).exp());
            let detected =
                totals.iter().map(|&total| (poisson(total) * (1.0 - (total % 17) as f64 / 120.0)).ceil() as u32);
            let tally = Tally { detected: detected.collect(), totals, depths: [(900, cells)].into_iter().collect() };
            Stratum { group: String::new(), batch: String::new(), tally }
        };
        let (strata, candidates) = ([batch(800), batch(300)], [true; 600]);
        for strata in [&strata[..1], &strata] {
            let settings = Settings { capture_prob: 0.07, top: Some(5), ..Settings::default() };
            let whole = Tally::sum(600, tallies(strata));
            let ids: Names = ["gene"; 600].into_iter().collect();
            let census = Census { genes: Genes::from_ids(ids), strata: strata.to_vec() };
            let ranking =
                select_from_census(census, &candidates, &settings).unwrap().groups.remove(0).rankings.remove(0);
            let curve = Curves::of(&ranking, strata, &whole).unwrap().capture;
            assert!(curve.len() == 9 && curve.is_sorted_by(|a, b| a.1 < b.1), "{curve:?}");
            for (prob, genes) in curve {
                let test = DetectionTest::new(Null::Capture(prob), &tallies(strata), &candidates);
                assert_eq!(genes, test.selected(0.01).len(), "at {prob}");
            }
        }
    }
}
