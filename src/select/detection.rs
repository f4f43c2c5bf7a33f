//! Is a gene seen in fewer cells than its UMIs should reach? The two tests that ask this, within batches or not.

use std::borrow::Cow;

use foldhash::HashMap;
use rayon::prelude::*;
use statrs::function::erf::erfc_inv;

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
#[derive(Clone, Copy, Default)]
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
            _ if total == 0 => return Share::default(),
            Self::Capture { cells, ln_miss_per_umi } => {
                (0, [Some(Trials::new(*cells as f64, total as f64 * ln_miss_per_umi)), None])
            }
            Self::Depth(occupancy) if occupancy.most(total) < 2 => (1, [None; 2]),
            Self::Depth(occupancy) => (1, occupancy.as_trials(total).map(Some)),
        };
        Share { expected: self.expected(total as f64), sure, trials }
    }

    /// Whether ln p is plainly above a low `bar`. Far cheaper than working it out.
    fn plainly_fails(&self, total: u64, detected: u64, bar: Bar) -> bool {
        let expected = self.expected(total as f64);
        let slack = match self {
            Self::Capture { cells, .. } => bar.binomial_slack * (expected * (1.0 - expected / *cells as f64)).sqrt(),
            Self::Depth(_) => 0.0,
        };
        detected as f64 >= expected - slack
    }

    /// The ln p of each of these genes in `batch`, or perhaps 0 where it is plainly above `fdr`.
    fn screen(&self, batch: &Tally, genes: &[u32], fdr: f64) -> Vec<f64> {
        // Most genes are rare and share their two numbers with others.
        const RARE: usize = 32;
        let (mut pairs, mut of_rare, mut of_others) = (Vec::new(), [[None; RARE]; RARE], HashMap::default());
        let position = |&gene: &u32| {
            let pair = (batch.totals[gene as usize], batch.detected[gene as usize]);
            let known = match of_rare.get_mut(pair.0 as usize).and_then(|row| row.get_mut(pair.1 as usize)) {
                Some(known) => known,
                None => of_others.entry(pair).or_default(),
            };
            *known.get_or_insert_with(|| {
                pairs.push(pair);
                pairs.len() as u32 - 1
            })
        };
        let (of_gene, bar): (Vec<u32>, _) = (genes.iter().map(position).collect(), Bar::new(fdr));
        let test = |&(total, detected): &(u64, u32)| {
            if bar.is_low && self.plainly_fails(total, detected.into(), bar) {
                0.0
            } else {
                self.ln_p(total, detected.into())
            }
        };
        let ln_p: Vec<f64> = pairs.par_iter().with_min_len(256).map(test).collect();
        of_gene.into_iter().map(|position| ln_p[position as usize]).collect()
    }
}

/// What can be ruled out at a glance when p must be at most some rate.
#[derive(Clone, Copy)]
struct Bar {
    /// A sum of trials has its median within 1 of its mean, so at or above the mean p is at least 1/2.
    is_low: bool,
    /// A binomial that lies z deviations below its mean has p ≥ Φ(−z √2). That is the bound of Zubkov and Serov (2013),
    /// with chi-squared in place of the smaller divergence.
    binomial_slack: f64,
}

impl Bar {
    fn new(fdr: f64) -> Self {
        Self { is_low: fdr < 0.4, binomial_slack: erfc_inv(2.0 * fdr.min(0.5)) }
    }
}

struct Batch<'a> {
    tally: &'a Tally,
    cells: u64,
    model: Model,
    /// For the totals from 0 up that most genes have. Only a test of several batches has them.
    shares: Vec<Share>,
}

impl Batch<'_> {
    const MOST_TABULATED: u64 = 128;

    fn share(&self, total: u64) -> Cow<'_, Share> {
        self.shares.get(total as usize).map_or_else(|| Cow::Owned(self.model.share(total)), Cow::Borrowed)
    }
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
        let is_tested =
            |&gene: &u32| candidates[gene as usize] && batches.iter().any(|batch| batch.totals[gene as usize] > 0);
        Self::of_genes(
            null,
            batches,
            (0..candidates.len() as u32).into_par_iter().with_min_len(4096).filter(is_tested).collect(),
        )
    }

    /// The same for a list of genes, each of which has a UMI.
    pub fn of_genes(null: Null, batches: &[&'a Tally], tested: Vec<u32>) -> Self {
        let filled: Vec<&Tally> = batches.iter().copied().filter(|batch| batch.cells() > 0).collect();
        let cells = filled.iter().map(|batch| batch.cells()).sum();
        let fit = |&tally: &&'a Tally| {
            let totals = tested.iter().map(|&gene| tally.totals[gene as usize]);
            let tabulated = if filled.len() > 1 { totals.max().unwrap_or(0).min(Batch::MOST_TABULATED) + 1 } else { 0 };
            let model = Model::new(null, tally, cells);
            let shares = (0..tabulated).map(|total| model.share(total)).collect();
            Batch { tally, cells: tally.cells(), model, shares }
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
        let add = |sum: &mut f64, batch: &Batch, total, _| {
            *sum += batch
                .shares
                .get(total as usize)
                .map_or_else(|| batch.model.expected(total as f64), |share| share.expected);
        };
        self.by_gene(self.fold(&self.tested, add, |sum| sum))
    }

    /// The genes selected at `fdr`, in input order. Quicker than working out every p-value.
    pub fn selected(&self, fdr: f64) -> Vec<u32> {
        self.split(fdr, self.tested.len(), 0).0
    }

    /// Divides the tested genes into those selected and the rest, where they are some of a larger number of `tests`.
    /// Of the others, `known` are known to be selected and the rest known not to be.
    pub fn split(&self, fdr: f64, tests: usize, known: usize) -> (Vec<u32>, Vec<u32>) {
        let ln_p = self.screen(fdr);
        let (cutoff, mut ln_p) = (fdr::cutoff(&ln_p, fdr, tests, known), ln_p.iter());
        self.tested.iter().partition(|_| ln_p.next().zip(cutoff).is_some_and(|(&value, cutoff)| value <= cutoff))
    }

    /// In how many batches each gene is selected when that batch is tested alone.
    pub fn batches_selecting(&self, fdr: f64) -> Vec<u32> {
        let alone = |batch: &Batch| {
            let is_seen = |&gene: &u32| batch.tally.totals[gene as usize] > 0;
            let tests = self.tested.iter().copied().filter(is_seen).count();
            // Unseen genes have a p of 1. Leaving them in is quicker than sorting them out.
            let ln_p = batch.model.screen(batch.tally, &self.tested, fdr);
            let cutoff = fdr::cutoff(&ln_p, fdr, tests, 0).unwrap_or(f64::NAN);
            self.tested
                .iter()
                .zip(ln_p)
                .filter_map(|(&gene, ln_p)| (ln_p <= cutoff && is_seen(&gene)).then_some(gene))
                .collect()
        };
        let selections: Vec<Vec<u32>> = self.batches.par_iter().map(alone).collect();
        let mut counts = vec![0; self.genes];
        selections.into_iter().flatten().for_each(|gene| counts[gene as usize] += 1);
        counts
    }

    /// The Poisson floor: those of `selected` that would still have an ln p of at most `cutoff` if they were detected in
    /// N (1 − exp(−T / N)) cells, as pure Poisson noise would be.
    pub fn poisson_floor(&self, selected: &[u32], cutoff: f64) -> Vec<u32> {
        let add = |(null, detected): &mut (_, f64), batch, total, _| {
            GeneNull::add(null, batch, total);
            let cells = batch.cells as f64;
            *detected -= cells * (-(total as f64) / cells).exp_m1();
        };
        let passes = self.fold(selected, add, |(null, detected)| null.ln_p(detected.round() as u64) <= cutoff);
        selected.iter().zip(passes).filter_map(|(&gene, passes)| passes.then_some(gene)).collect()
    }

    /// How many of `genes` are seen in at least as many cells as the depth null expects.
    pub fn no_rarer_than_depth_explains(&self, genes: &[u32]) -> usize {
        let cells = self.batches.iter().map(|batch| batch.cells).sum();
        let surplus = |batch: &Batch| -> Vec<f64> {
            let (model, tally) = (Model::new(Null::Depth, batch.tally, cells), batch.tally);
            let mut known: HashMap<u64, f64> = HashMap::from_iter([(0, 0.0)]);
            let mut expected = |total: u64| *known.entry(total).or_insert_with(|| model.expected(total as f64));
            genes
                .iter()
                .map(|&gene| f64::from(tally.detected[gene as usize]) - expected(tally.totals[gene as usize]))
                .collect()
        };
        let by_batch: Vec<Vec<f64>> = self.batches.par_iter().map(surplus).collect();
        (0..genes.len()).filter(|&gene| by_batch.iter().map(|surplus| surplus[gene]).sum::<f64>() >= 0.0).count()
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
        let add = |(null, detected): &mut (_, u64), batch, total, seen| {
            GeneNull::add(null, batch, total);
            *detected += u64::from(seen);
        };
        let bar = Bar::new(fdr);
        self.fold(&self.tested, add, |(null, detected)| {
            if bar.is_low && detected as f64 >= null.expected { 0.0 } else { null.ln_p(detected) }
        })
    }

    /// For each gene, adds up `(batch, total, detected)` over the batches that have UMIs of it, in their order.
    fn fold<'b, A: Default, T: Send>(
        &'b self,
        genes: &[u32],
        add: impl Fn(&mut A, &'b Batch<'a>, u64, u32) + Sync,
        finish: impl Fn(A) -> T + Sync,
    ) -> Vec<T> {
        // Neighbouring genes go together, since each batch's numbers lie apart from the others'.
        const TILE: usize = 128;
        let of_tile = |tile: &[u32]| {
            let mut sums: Vec<A> = tile.iter().map(|_| A::default()).collect();
            for batch in &self.batches {
                // Listing the seen genes first avoids a branch that cannot be predicted.
                let (Tally { totals, detected, .. }, mut seen, mut found) = (batch.tally, [0; TILE], 0);
                for (at, &gene) in tile.iter().enumerate() {
                    seen[found] = at;
                    found += usize::from(totals[gene as usize] > 0);
                }
                for &at in &seen[..found] {
                    add(&mut sums[at], batch, totals[tile[at] as usize], detected[tile[at] as usize]);
                }
            }
            sums.into_iter().map(&finish)
        };
        genes.par_chunks(TILE).flat_map_iter(of_tile).collect()
    }
}

/// The null of one gene's detecting cells, over the batches that were added.
#[derive(Default)]
struct GeneNull<'a> {
    expected: f64,
    sure: u64,
    trials: Vec<Trials>,
    uncertain_batches: usize,
    /// The model, total and sure detections of such a batch.
    uncertain: Option<(&'a Model, u64, u64)>,
}

impl<'a> GeneNull<'a> {
    #[inline]
    fn add(&mut self, batch: &'a Batch, total: u64) {
        // A lone batch has no shares, and needs none.
        if batch.shares.is_empty() {
            (self.uncertain_batches, self.uncertain) = (1, Some((&batch.model, total, 0)));
            return;
        }
        let share = batch.share(total);
        self.expected += share.expected;
        self.sure += share.sure;
        share.trials.iter().flatten().for_each(|&trials| self.trials.push(trials));
        if share.trials[0].is_some() {
            self.uncertain_batches += 1;
            self.uncertain = Some((&batch.model, total, share.sure));
        }
    }

    fn ln_p(&self, detected: u64) -> f64 {
        let beyond_sure = detected.saturating_sub(self.sure);
        match self.uncertain {
            Some((model, total, sure)) if self.uncertain_batches == 1 => model.ln_p(total, beyond_sure + sure),
            _ => saddlepoint::ln_lower_tail(&self.trials, beyond_sure),
        }
    }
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
    fn screening_passes_over_no_gene_that_is_significant() {
        for (cells, capture, fdr) in [(3, 0.05, 0.3), (40, 0.8, 0.05), (1000, 0.05, 0.01), (1000, 0.01, 1e-9)] {
            let batch = Tally { depths: [(5000, cells)].into_iter().collect(), ..Tally::default() };
            let (model, mut spared) = (Model::new(Null::Capture(capture), &batch, cells), 0);
            for total in (0..60).map(|step| 1.2f64.powi(step) as u64) {
                for detected in (0..=cells).filter(|&detected| model.plainly_fails(total, detected, Bar::new(fdr))) {
                    assert!(model.ln_p(total, detected) > f64::ln(fdr), "{detected} of {cells} cells, {total} UMIs");
                    spared += usize::from((detected as f64) < model.expected(total as f64));
                }
            }
            assert!(spared > 0);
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
