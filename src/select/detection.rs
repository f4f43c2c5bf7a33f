//! Is a gene seen in fewer cells than its UMIs should reach? The two tests that ask this, within batches or not.

use foldhash::HashMap;
use rayon::prelude::*;

use crate::counts::Tally;
use crate::stats::occupancy::Occupancy;
use crate::stats::saddlepoint::{self, Trials};
use crate::stats::{binomial, fdr};

/// How a gene's T UMIs are spread over N cells if nothing sets the cells apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Null {
    /// Every cell held the same number of molecules, each captured with this probability c (Sparta et al. 2024).
    /// A cell shows nothing with probability (1 − c)^(T / (N c)), so the detecting cells are binomial.
    Capture(f64),
    /// The UMIs fall on cells independently, in proportion to the cells' depths.
    Depth,
}

impl Null {
    /// (mean, expected detecting cells) for genes of each mean that take the same share of every batch's UMIs.
    pub fn curve(self, batches: &[&Tally], means: &[f64]) -> Vec<(f64, f64)> {
        let cells: u64 = batches.iter().map(|batch| batch.cells()).sum();
        let umis: u64 = batches.iter().map(|batch| batch.depths.umis()).sum();
        let mut curve: Vec<(f64, f64)> = means.iter().map(|&mean| (mean, 0.0)).collect();
        for batch in batches.iter().filter(|batch| batch.depths.umis() > 0) {
            let model = Model::new(self, batch, cells);
            let total_per_mean = cells as f64 * batch.depths.umis() as f64 / umis as f64;
            curve.iter_mut().for_each(|(mean, expected)| *expected += model.expected(*mean * total_per_mean));
        }
        curve
    }
}

/// A null, fitted to the cells of one batch.
enum Model {
    Capture { cells: u64, ln_miss_per_umi: f64 },
    Depth(Occupancy),
}

/// What one batch adds to a gene's detecting cells: a sure number, and the successes of some trials.
#[derive(Clone, Copy)]
struct Share {
    expected: f64,
    sure: u64,
    trials: [Option<Trials>; 2],
}

impl Model {
    fn new(null: Null, batch: &Tally, cells_in_test: u64) -> Self {
        let cells = batch.cells();
        match null {
            Null::Capture(c) => Self::Capture { cells, ln_miss_per_umi: (-c).ln_1p() / c / cells as f64 },
            Null::Depth => Self::Depth(Occupancy::new(batch.depths.pairs(), cells_in_test)),
        }
    }

    fn expected(&self, total: f64) -> f64 {
        match self {
            Self::Capture { cells, ln_miss_per_umi } => -(*cells as f64) * (total * ln_miss_per_umi).exp_m1(),
            Self::Depth(occupancy) => occupancy.expected(total),
        }
    }

    fn ln_p(&self, total: u64, detected: u64) -> f64 {
        match self {
            Self::Capture { cells, ln_miss_per_umi } => {
                binomial::ln_lower_tail(*cells, detected, total as f64 * ln_miss_per_umi)
            }
            Self::Depth(occupancy) => occupancy.ln_lower_tail(total, detected),
        }
    }

    fn share(&self, total: u64) -> Share {
        let (sure, trials) = match self {
            Self::Capture { cells, ln_miss_per_umi } => {
                (0, [Some(Trials::new(*cells as f64, total as f64 * ln_miss_per_umi)), None])
            }
            Self::Depth(occupancy) if occupancy.most(total) < 2 => (1, [None; 2]),
            Self::Depth(occupancy) => (1, occupancy.as_trials(total).map(Some)),
        };
        Share { expected: self.expected(total as f64), sure, trials }
    }

    /// The ln p of each gene of a batch, NaN where it is not tested. `wanted` can spare a (T, D) pair the work: it gets 0.
    fn test_all(&self, batch: &Tally, candidates: &[bool], wanted: impl Fn(u64, u32) -> bool + Sync) -> Vec<f64> {
        // Most genes are rare and share their two numbers with others.
        let (mut pairs, mut positions) = (Vec::new(), HashMap::default());
        let position = |((&total, &detected), &is_candidate): ((&u64, &u32), &bool)| {
            (is_candidate && total > 0).then(|| {
                *positions.entry((total, detected)).or_insert_with(|| {
                    pairs.push((total, detected));
                    pairs.len() - 1
                })
            })
        };
        let of_gene: Vec<Option<usize>> =
            batch.totals.iter().zip(&batch.detected).zip(candidates).map(position).collect();
        let test = |&(total, detected): &(u64, u32)| {
            if wanted(total, detected) { self.ln_p(total, detected.into()) } else { 0.0 }
        };
        let ln_p: Vec<f64> = pairs.par_iter().with_min_len(256).map(test).collect();
        of_gene.into_iter().map(|position| position.map_or(f64::NAN, |position| ln_p[position])).collect()
    }
}

struct Batch<'a> {
    tally: &'a Tally,
    model: Model,
    /// By a gene's total in this batch. Only a test of several batches has them.
    shares: HashMap<u64, Share>,
}

impl Batch<'_> {
    fn selected(&self, candidates: &[bool], fdr: f64) -> Vec<u32> {
        // A sum of trials has its median within 1 of its mean, so at or above the mean p is at least 1/2.
        let may_pass = |total, detected| fdr >= 0.4 || f64::from(detected) < self.model.expected(total as f64);
        discoveries(&self.model.test_all(self.tally, candidates, may_pass), fdr)
    }
}

/// A detection test, ready to be asked about genes.
///
/// Each batch has its own N, T and null, and the sum of D over batches is tested against the sum of those nulls. So a
/// gene that differs only between batches is not significant. With one batch this is the plain test.
pub struct DetectionTest<'a> {
    candidates: &'a [bool],
    batches: Vec<Batch<'a>>,
}

impl<'a> DetectionTest<'a> {
    /// Fits the null to each batch. Only `candidates` are tested. A capture probability must be inside (0, 1).
    pub fn new(null: Null, batches: &[&'a Tally], candidates: &'a [bool]) -> Self {
        let filled: Vec<&Tally> = batches.iter().copied().filter(|batch| batch.cells() > 0).collect();
        let cells = filled.iter().map(|batch| batch.cells()).sum();
        let fit = |&tally: &&'a Tally| {
            let (model, mut shares) = (Model::new(null, tally, cells), HashMap::default());
            if filled.len() > 1 {
                for &total in tally.totals.iter().filter(|&&total| total > 0) {
                    shares.entry(total).or_insert_with(|| model.share(total));
                }
            }
            Batch { tally, model, shares }
        };
        Self { candidates, batches: filled.par_iter().map(fit).collect() }
    }

    /// ln P(as few detecting cells as seen, or fewer) for each gene. NaN marks a gene that is not tested.
    pub fn ln_p(&self) -> Vec<f64> {
        if let [only] = &self.batches[..] {
            return only.model.test_all(only.tally, self.candidates, |_, _| true);
        }
        self.each_gene(|gene| {
            self.ln_p_of(gene, self.batches.iter().map(|batch| u64::from(batch.tally.detected[gene])).sum())
        })
    }

    /// The number of detecting cells that the null expects of each gene.
    pub fn expected(&self) -> Vec<f64> {
        let expected = |(batch, total): (&Batch, u64)| {
            batch.shares.get(&total).map_or_else(|| batch.model.expected(total as f64), |share| share.expected)
        };
        self.each_gene(|gene| self.seen_in(gene).map(expected).sum())
    }

    /// The genes selected at `fdr`, in input order. Quicker than working out every p-value.
    pub fn selected(&self, fdr: f64) -> Vec<u32> {
        if let [only] = &self.batches[..] {
            only.selected(self.candidates, fdr)
        } else {
            discoveries(&self.ln_p(), fdr)
        }
    }

    /// In how many batches each gene is selected when that batch is tested alone.
    pub fn batches_selecting(&self, fdr: f64) -> Vec<u32> {
        let mut counts = vec![0; self.candidates.len()];
        let selections: Vec<Vec<u32>> =
            self.batches.par_iter().map(|batch| batch.selected(self.candidates, fdr)).collect();
        selections.into_iter().flatten().for_each(|gene| counts[gene as usize] += 1);
        counts
    }

    /// The Poisson floor: those of `selected` that would still have an ln p of at most `cutoff` if they were detected in
    /// N (1 − exp(−T / N)) cells, as pure Poisson noise would be.
    pub fn poisson_floor(&self, selected: &[u32], cutoff: f64) -> Vec<u32> {
        let poisson = |(batch, total): (&Batch, u64)| {
            let cells = batch.tally.cells() as f64;
            -cells * (-(total as f64) / cells).exp_m1()
        };
        let passes = |&gene: &u32| {
            let detected: f64 = self.seen_in(gene as usize).map(poisson).sum();
            self.ln_p_of(gene as usize, detected.round() as u64) <= cutoff
        };
        selected.par_iter().with_min_len(256).copied().filter(passes).collect()
    }

    /// NaN for a gene that is no candidate or has no UMI.
    fn each_gene(&self, value: impl Fn(usize) -> f64 + Sync) -> Vec<f64> {
        let value = |gene: usize| {
            if self.candidates[gene] && self.seen_in(gene).next().is_some() { value(gene) } else { f64::NAN }
        };
        (0..self.candidates.len()).into_par_iter().with_min_len(256).map(value).collect()
    }

    /// The batches that have UMIs of a gene, with their number.
    fn seen_in(&self, gene: usize) -> impl Iterator<Item = (&Batch<'a>, u64)> {
        self.batches.iter().map(move |batch| (batch, batch.tally.totals[gene])).filter(|&(_, total)| total > 0)
    }

    fn ln_p_of(&self, gene: usize, detected: u64) -> f64 {
        if let [only] = &self.batches[..] {
            return only.model.ln_p(only.tally.totals[gene], detected);
        }
        let (mut sure, mut trials, mut uncertain) = (0, Vec::new(), Vec::new());
        for (batch, total) in self.seen_in(gene) {
            let share = &batch.shares[&total];
            sure += share.sure;
            trials.extend(share.trials.into_iter().flatten());
            if share.trials[0].is_some() && uncertain.len() < 2 {
                uncertain.push((batch, total, share.sure));
            }
        }
        let beyond_sure = detected.saturating_sub(sure);
        match uncertain[..] {
            [(batch, total, sure)] => batch.model.ln_p(total, beyond_sure + sure),
            _ => saddlepoint::ln_lower_tail(&trials, beyond_sure),
        }
    }
}

/// The genes that Benjamini and Hochberg's rule selects at `fdr`, in input order. NaN marks an untested gene.
fn discoveries(ln_p: &[f64], fdr: f64) -> Vec<u32> {
    let Some(cutoff) = fdr::cutoff(ln_p.iter().copied().filter(|value| !value.is_nan()), fdr) else {
        return Vec::new();
    };
    (0..).zip(ln_p).filter(|&(_, &value)| value <= cutoff).map(|(gene, _)| gene).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NULLS: [Null; 2] = [Null::Capture(0.05), Null::Depth];

    fn fit<'a>(null: Null, batches: &[&'a Tally]) -> DetectionTest<'a> {
        DetectionTest::new(null, batches, &[true; 3][..batches[0].totals.len()])
    }

    /// 1,000 equally deep cells and the given (T, D) of each gene.
    fn tally(genes: &[(u64, u32)]) -> Tally {
        let (totals, detected) = genes.iter().copied().unzip();
        Tally { totals, detected, depths: [(5000, 1000)].into_iter().collect() }
    }

    #[test]
    fn a_gene_that_differs_only_between_batches_is_not_significant() {
        let (low, high) = (tally(&[(100, 95), (1000, 400), (0, 0)]), tally(&[(3000, 951), (1000, 400), (0, 0)]));
        let pooled = Tally::sum(3, [&low, &high]);
        for null in NULLS {
            assert_eq!(discoveries(&fit(null, &[&pooled]).ln_p(), 0.01), [0, 1]);
            let stratified = fit(null, &[&low, &high]);
            let ln_p = stratified.ln_p();
            assert!(ln_p[0].exp() > 0.2 && ln_p[1] < -100.0 && ln_p[2].is_nan(), "{ln_p:?}");
            assert_eq!(stratified.batches_selecting(0.01), [0, 2, 0]);
        }
    }

    #[test]
    fn batches_that_lack_a_gene_change_nothing_for_it() {
        let (full, lacking) = (tally(&[(700, 450), (2, 1), (1, 1)]), tally(&[(0, 0); 3]));
        for null in NULLS {
            let plain = fit(null, &[&full]);
            for other in [&lacking, &Tally::empty(3)] {
                let stratified = fit(null, &[other, &full]);
                assert_eq!(stratified.ln_p(), plain.ln_p());
                assert_eq!(stratified.expected(), plain.expected());
            }
        }
    }

    #[test]
    fn a_lone_umi_is_no_evidence_under_the_depth_null() {
        let (full, lone) = (tally(&[(700, 450), (1, 1)]), tally(&[(1, 1), (1, 1)]));
        let plain = fit(Null::Depth, &[&full]).ln_p();
        assert_eq!(fit(Null::Depth, &[&full, &lone]).ln_p(), [plain[0], 0.0]);
    }

    #[test]
    fn poisson_noise_passes_the_published_test_only_in_many_cells() {
        for (cells, floor) in [(1000, 0), (1_000_000, 1)] {
            let batch = Tally { totals: vec![cells], detected: vec![10], depths: [(9, cells)].into_iter().collect() };
            let test = fit(Null::Capture(0.05), &[&batch]);
            assert_eq!(test.poisson_floor(&[0], 0.01f64.ln()).len(), floor);
        }
    }
}
