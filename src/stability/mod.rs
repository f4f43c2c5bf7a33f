//! How a selection moves with capture probability, depth and cell number: the robustness studies of Sparta et al. (2024).
//!
//! The tests need only tallies, so every repeat of every study is tallied in the one pass that reads the input.

mod by_gene;
mod subsample;
mod thinning;

use by_gene::ByGene;
use rayon::prelude::*;
use subsample::Subsampling;
use thinning::Thinning;

use crate::counts::{Block, Rider, Source, Strata, Survey, Tally};
use crate::select::{DetectionTest, Null};
use crate::stats::interval::MeanInterval;
use crate::{Error, Result};

/// Genes times batches times resampled data sets. Each costs 12 to 20 bytes on each thread.
const MAX_TALLY_SLOTS: usize = 100_000_000;

/// The most levels that a study may have.
pub const MAX_LEVELS: usize = 100;

/// What to vary, and how often.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The capture probabilities to assume, rising. The depth-aware test has none and skips them.
    pub capture_probs: Vec<f64>,
    /// The shares of UMIs to keep, rising.
    pub umi_fractions: Vec<f64>,
    /// The shares of cells to keep, rising.
    pub cell_fractions: Vec<f64>,
    pub repeats: usize,
    pub seed: u64,
}

/// One of the three things that are varied.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Study {
    /// The same counts under another capture probability. Nothing is random, so there are no repeats.
    Capture,
    /// Each UMI is kept with some probability, and the parameters stay as they were.
    Thinning,
    /// Some of each batch's cells, drawn without replacement.
    Subsampling,
}

impl Study {
    pub fn name(self) -> &'static str {
        match self {
            Self::Capture => "capture",
            Self::Thinning => "thinning",
            Self::Subsampling => "subsampling",
        }
    }
}

/// One level of one study, over its repeats.
#[derive(Clone, Debug)]
pub struct Condition {
    pub study: Study,
    /// The capture probability, or the share of UMIs or of cells kept.
    pub level: f64,
    pub repeats: usize,
    /// The mean number of cells.
    pub cells: f64,
    /// The mean number of genes that have a UMI.
    pub genes_tested: f64,
    /// The number of genes selected.
    pub size: MeanInterval,
    /// The share of the reference set that is selected again.
    pub recovery: MeanInterval,
    /// The share of the selected genes that are in the reference set, over the repeats that select any.
    pub precision: MeanInterval,
    /// For each gene, the share of repeats that select it.
    pub frequency: Vec<f64>,
}

/// The outcome of all three studies.
#[derive(Clone, Debug)]
pub struct Stability {
    /// The ln p of each gene on the whole data, NaN if untested.
    pub ln_p: Vec<f64>,
    /// Whether each gene is in the reference set: the selection on the whole data.
    pub reference: Vec<bool>,
    pub conditions: Vec<Condition>,
}

/// The tallies of every thinned and subsampled data set.
pub struct Resamples {
    pub survey: Survey,
    /// By level, then repeat, then batch.
    thinned: Vec<Vec<Vec<Tally>>>,
    subsampled: Vec<Vec<Vec<Tally>>>,
}

struct Resampler<'a> {
    genes: usize,
    thinning: Thinning<'a>,
    subsampling: Subsampling<'a>,
}

/// One thread's share of the work.
struct Sums {
    waiting: ByGene,
    thinned: thinning::Sums,
    subsampled: subsample::Sums,
}

impl Resampler<'_> {
    fn flush(&self, sums: &mut Sums) {
        sums.waiting.drain(|gene, entries| {
            self.thinning.add(&mut sums.thinned, gene, entries);
            self.subsampling.add(&mut sums.subsampled, gene, entries);
        });
    }
}

impl Rider for Resampler<'_> {
    type Sums = Sums;

    fn needs_depths(&self) -> bool {
        false
    }

    fn start(&self) -> Sums {
        Sums { waiting: ByGene::new(self.genes), thinned: self.thinning.start(), subsampled: self.subsampling.start() }
    }

    fn add(&self, sums: &mut Sums, block: &Block, _: &[u64]) {
        sums.waiting.push(block);
        if sums.waiting.is_full() {
            self.flush(sums);
        }
    }
}

impl Resamples {
    /// Reads `source`, whose strata are batches. `thin_depths` also follows each cell's depth through thinning, which
    /// only [`Null::Depth`] needs.
    pub fn take(source: &dyn Source, strata: &Strata, min_umis: u64, plan: &Plan, thin_depths: bool) -> Result<Self> {
        let (genes, batches) = (source.genes().len(), strata.names.len());
        let data_sets = plan.repeats.next_multiple_of(thinning::LANES) * plan.umi_fractions.len()
            + plan.repeats * plan.cell_fractions.len();
        if genes.saturating_mul(batches).saturating_mul(data_sets) > MAX_TALLY_SLOTS {
            return Err(Error::Unsuitable(format!(
                "resampling {genes} genes in {batches} batches would pass the limit of \
                 {MAX_TALLY_SLOTS} tallies. Ask for fewer repeats, fractions or batches"
            )));
        }
        let (thinning, subsampling) =
            (Thinning::new(plan, genes, strata, thin_depths), Subsampling::new(plan, genes, strata));
        let resampler = Resampler { genes, thinning, subsampling };
        let (survey, mut sums) = Survey::take(source, strata, min_umis, &resampler)?;
        sums.par_iter_mut().for_each(|sums| resampler.flush(sums));
        let (thinned, subsampled): (Vec<_>, Vec<_>) =
            sums.into_iter().map(|sums| (sums.thinned, sums.subsampled)).unzip();
        let (thinned, subsampled) = rayon::join(
            || resampler.thinning.finish(thinned, &survey),
            || resampler.subsampling.finish(subsampled, &survey),
        );
        Ok(Self { survey, thinned, subsampled })
    }

    /// Selects genes on the whole data and under every condition of `plan`, which must be the one that was tallied.
    pub fn compare(&self, plan: &Plan, null: Null, candidates: &[bool], fdr: f64) -> Stability {
        let whole: Vec<&Tally> = self.survey.census.strata.iter().map(|stratum| &stratum.tally).collect();
        let test = DetectionTest::new(null, &whole, candidates);
        let mut reference = vec![false; self.survey.census.genes.len()];
        test.selected(fdr).into_iter().for_each(|gene| reference[gene as usize] = true);

        let capture_probs = if null == Null::Depth { &[][..] } else { &plan.capture_probs };
        let under = |&c: &f64| {
            Condition::new(Study::Capture, c, &[Repeat::new(Null::Capture(c), &whole, candidates, fdr)], &reference)
        };
        let mut conditions: Vec<Condition> = capture_probs.par_iter().map(under).collect();
        for (study, levels, tallies) in [
            (Study::Thinning, &plan.umi_fractions, &self.thinned),
            (Study::Subsampling, &plan.cell_fractions, &self.subsampled),
        ] {
            for (&level, repeats) in levels.iter().zip(tallies) {
                let repeat =
                    |batches: &Vec<Tally>| Repeat::new(null, &batches.iter().collect::<Vec<_>>(), candidates, fdr);
                conditions.push(Condition::new(
                    study,
                    level,
                    &repeats.par_iter().map(repeat).collect::<Vec<_>>(),
                    &reference,
                ));
            }
        }
        Stability { ln_p: test.ln_p(), reference, conditions }
    }
}

/// One selection.
struct Repeat {
    cells: u64,
    genes_tested: usize,
    selected: Vec<u32>,
}

impl Repeat {
    fn new(null: Null, batches: &[&Tally], candidates: &[bool], fdr: f64) -> Self {
        let test = DetectionTest::new(null, batches, candidates);
        Self {
            cells: batches.iter().map(|batch| batch.cells()).sum(),
            genes_tested: test.tests(),
            selected: test.selected(fdr),
        }
    }
}

impl Condition {
    fn new(study: Study, level: f64, repeats: &[Repeat], reference: &[bool]) -> Self {
        let reference_size = reference.iter().filter(|&&selected| selected).count() as f64;
        let shared = |repeat: &Repeat| repeat.selected.iter().filter(|&&gene| reference[gene as usize]).count() as f64;
        let over_repeats = |value: &dyn Fn(&Repeat) -> f64| MeanInterval::of(repeats.iter().map(value));
        let mut times = vec![0u32; reference.len()];
        repeats.iter().flat_map(|repeat| &repeat.selected).for_each(|&gene| times[gene as usize] += 1);
        Self {
            study,
            level,
            repeats: repeats.len(),
            cells: over_repeats(&|repeat| repeat.cells as f64).mean,
            genes_tested: over_repeats(&|repeat| repeat.genes_tested as f64).mean,
            size: over_repeats(&|repeat| repeat.selected.len() as f64).within(0.0, f64::INFINITY),
            recovery: over_repeats(&|repeat| shared(repeat) / reference_size).within(0.0, 1.0),
            precision: over_repeats(&|repeat| shared(repeat) / repeat.selected.len() as f64).within(0.0, 1.0),
            frequency: times.into_iter().map(|times| f64::from(times) / repeats.len() as f64).collect(),
        }
    }
}

impl Stability {
    /// The conditions of one study, in rising order of level.
    pub fn study(&self, study: Study) -> impl Iterator<Item = &Condition> + Clone {
        self.conditions.iter().filter(move |condition| condition.study == study)
    }

    /// The share of all a study's selections that hold a gene. NaN if the study was not run.
    pub fn frequency(&self, study: Study, gene: usize) -> f64 {
        self.study(study).map(|condition| condition.frequency[gene]).sum::<f64>() / self.study(study).count() as f64
    }

    /// The genes that were tested on the whole data, in rising order of p.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.ln_p.len()).filter(|&gene| !self.ln_p[gene].is_nan()).collect();
        order.sort_by(|&a, &b| self.ln_p[a].total_cmp(&self.ln_p[b]));
        order
    }
}
