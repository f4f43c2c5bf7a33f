//! Is a gene seen in fewer cells than its UMIs should reach? The two tests that ask this, within batches or not.

use foldhash::{HashMap, HashMapExt};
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

    /// The ln p of each of these genes in `batch`, or perhaps 0 where it is plainly above `fdr`.
    fn screen(&self, batch: &Tally, genes: &[u32], fdr: f64) -> Vec<f64> {
        // Most genes are rare and share their two numbers with others.
        let (mut pairs, mut positions) = (Vec::new(), HashMap::with_capacity(genes.len() / 2));
        let position = |&gene: &u32| {
            let pair = (batch.totals[gene as usize], batch.detected[gene as usize]);
            *positions.entry(pair).or_insert_with(|| {
                pairs.push(pair);
                pairs.len() as u32 - 1
            })
        };
        let of_gene: Vec<u32> = genes.iter().map(position).collect();
        let test = |&(total, detected): &(u64, u32)| {
            // A sum of trials has its median within 1 of its mean, so at or above the mean p is at least 1/2.
            let may_pass = fdr >= 0.4 || f64::from(detected) < self.expected(total as f64);
            if may_pass { self.ln_p(total, detected.into()) } else { 0.0 }
        };
        let ln_p: Vec<f64> = pairs.par_iter().with_min_len(256).map(test).collect();
        of_gene.into_iter().map(|position| ln_p[position as usize]).collect()
    }
}

struct Batch<'a> {
    tally: &'a Tally,
    model: Model,
    /// By a gene's total in this batch. Only a test of several batches has them.
    shares: HashMap<u64, Share>,
}

/// A detection test, ready to be asked about genes.
///
/// Each batch has its own N, T and null, and the sum of D over batches is tested against the sum of those nulls. So a
/// gene that differs only between batches is not significant. With one batch this is the plain test.
pub struct DetectionTest<'a> {
    genes: usize,
    /// The candidates that have a UMI.
    tested: Vec<u32>,
    batches: Vec<Batch<'a>>,
}

impl<'a> DetectionTest<'a> {
    /// Fits the null to each batch. Only `candidates` are tested. A capture probability must be inside (0, 1).
    pub fn new(null: Null, batches: &[&'a Tally], candidates: &[bool]) -> Self {
        let is_tested = |&gene: &usize| candidates[gene] && batches.iter().any(|batch| batch.totals[gene] > 0);
        Self::of_genes(null, batches, (0..candidates.len()).filter(is_tested).map(|gene| gene as u32).collect())
    }

    /// The same for a list of genes, each of which has a UMI.
    pub fn of_genes(null: Null, batches: &[&'a Tally], tested: Vec<u32>) -> Self {
        let filled: Vec<&Tally> = batches.iter().copied().filter(|batch| batch.cells() > 0).collect();
        let cells = filled.iter().map(|batch| batch.cells()).sum();
        let fit = |&tally: &&'a Tally| {
            let (model, mut shares) = (Model::new(null, tally, cells), HashMap::default());
            if filled.len() > 1 {
                for total in tested.iter().map(|&gene| tally.totals[gene as usize]).filter(|&total| total > 0) {
                    shares.entry(total).or_insert_with(|| model.share(total));
                }
            }
            Batch { tally, model, shares }
        };
        let fitted = filled.par_iter().map(fit).collect();
        Self { genes: batches.first().map_or(0, |batch| batch.totals.len()), tested, batches: fitted }
    }

    /// The number of genes that are tested.
    pub fn tests(&self) -> usize {
        self.tested.len()
    }

    /// ln P(as few detecting cells as seen, or fewer) for each gene. NaN marks a gene that is not tested.
    pub fn ln_p(&self) -> Vec<f64> {
        self.by_gene(self.screen(1.0))
    }

    /// The number of detecting cells that the null expects of each gene. NaN marks a gene that is not tested.
    pub fn expected(&self) -> Vec<f64> {
        let expected = |(batch, total): (&Batch, u64)| {
            batch.shares.get(&total).map_or_else(|| batch.model.expected(total as f64), |share| share.expected)
        };
        let sum = |&gene: &u32| self.seen_in(gene as usize).map(expected).sum();
        self.by_gene(self.tested.par_iter().with_min_len(256).map(sum).collect())
    }

    /// The genes selected at `fdr`, in input order. Quicker than working out every p-value.
    pub fn selected(&self, fdr: f64) -> Vec<u32> {
        self.split(fdr, self.tested.len(), 0).0
    }

    /// Divides the tested genes into those selected and the rest, where they are some of a larger number of `tests`.
    /// Of the others, `known` are known to be selected and the rest known not to be.
    pub fn split(&self, fdr: f64, tests: usize, known: usize) -> (Vec<u32>, Vec<u32>) {
        split(&self.tested, &self.screen(fdr), fdr, tests, known)
    }

    /// In how many batches each gene is selected when that batch is tested alone.
    pub fn batches_selecting(&self, fdr: f64) -> Vec<u32> {
        let alone = |batch: &Batch| {
            let genes: Vec<u32> =
                self.tested.iter().copied().filter(|&gene| batch.tally.totals[gene as usize] > 0).collect();
            split(&genes, &batch.model.screen(batch.tally, &genes, fdr), fdr, genes.len(), 0).0
        };
        let selections: Vec<Vec<u32>> = self.batches.par_iter().map(alone).collect();
        let mut counts = vec![0; self.genes];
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

    /// Spreads the values of the tested genes over all genes.
    fn by_gene(&self, values: Vec<f64>) -> Vec<f64> {
        let mut all = vec![f64::NAN; self.genes];
        self.tested.iter().zip(values).for_each(|(&gene, value)| all[gene as usize] = value);
        all
    }

    /// The ln p of each tested gene, or perhaps 0 where it is plainly above `fdr`.
    fn screen(&self, fdr: f64) -> Vec<f64> {
        if let [only] = &self.batches[..] {
            return only.model.screen(only.tally, &self.tested, fdr);
        }
        let detected = |gene: usize| self.batches.iter().map(|batch| u64::from(batch.tally.detected[gene])).sum();
        self.tested
            .par_iter()
            .with_min_len(64)
            .map(|&gene| self.ln_p_of(gene as usize, detected(gene as usize)))
            .collect()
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

/// The genes that pass [`fdr::cutoff`], and the rest.
fn split(genes: &[u32], ln_p: &[f64], fdr: f64, tests: usize, known: usize) -> (Vec<u32>, Vec<u32>) {
    let (cutoff, mut ln_p) = (fdr::cutoff(ln_p, fdr, tests, known), ln_p.iter());
    genes.iter().partition(|_| ln_p.next().zip(cutoff).is_some_and(|(&value, cutoff)| value <= cutoff))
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
            assert_eq!(fit(null, &[&pooled]).selected(0.01), [0, 1]);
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
