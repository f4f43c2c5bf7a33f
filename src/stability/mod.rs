//! How a selection moves with capture probability, depth and cell number: the robustness studies of Sparta et al. (2024).
//!
//! The tests need only tallies, so every repeat of every study is tallied in the one pass that reads the input. Only
//! where hundreds of batches or repeats would not fit in memory are the repeats shared out over several passes.

mod by_gene;
mod condition;
mod resample;
mod subsample;
mod sums;
mod thinning;

use rayon::prelude::*;

use self::condition::Selected;
pub use self::condition::{Condition, Measure, References, Repeat};
use self::resample::{Resampler, SLOTS_PER_PASS, passes};
use crate::Result;
use crate::counts::{Source, Strata, Survey, Tally};
use crate::select::{DEFAULT_FDR, Design, DetectionTest, Method, Null, Settings, check_counts, choose_null, select};

/// The most levels that a study may have.
pub const MAX_LEVELS: usize = 100;

/// What to vary, and how often.
#[derive(Clone, Debug)]
pub struct Plan {
    /// The capture probabilities to assume, rising. The depth-aware test has none and skips them.
    pub capture_probs: Vec<f64>,
    /// The fractions of UMIs to keep, rising.
    pub umi_fractions: Vec<f64>,
    /// The fractions of cells to keep, rising.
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

/// The outcome of all three studies.
#[derive(Clone, Debug)]
pub struct Stability {
    pub null: Null,
    /// The ln p of each gene on the whole data, NaN if untested.
    pub ln_p: Vec<f64>,
    pub references: References,
    /// The figures of the selection on the whole data.
    pub whole: Repeat,
    pub conditions: Vec<Condition>,
}

impl Stability {
    /// Studies the first method of `settings`, which is one of the two detection tests.
    ///
    /// `design` may have batches, and labels for the Wilcoxon set, which takes a pass of its own.
    pub fn of(
        source: &dyn Source,
        design: &Design,
        candidates: &[bool],
        settings: &Settings,
        plan: &Plan,
    ) -> Result<Self> {
        Self::in_passes(source, design, candidates, settings, plan, SLOTS_PER_PASS)
    }

    fn in_passes(
        source: &dyn Source,
        design: &Design,
        candidates: &[bool],
        settings: &Settings,
        plan: &Plan,
        slots_per_pass: usize,
    ) -> Result<Self> {
        let (method, fdr, genes) = (settings.methods[0], settings.fdr.unwrap_or(DEFAULT_FDR), source.genes().len());
        let strata = Strata::new(source.barcodes().len(), None, design.batch.as_ref());
        let mut passes = passes(plan, genes, &strata, slots_per_pass)?.into_iter();
        let wilcoxon = wilcoxon_set(source, design, candidates, settings)?;
        let resampler = |repeats| Resampler::new(plan, repeats, genes, &strata, method == Method::DDG_DEPTH);
        let first = resampler(passes.next().unwrap_or_default());
        let (survey, workers) = Survey::take(source, &strata, settings.min_umis, &first)?;
        let pooled = survey.census.whole();
        check_counts(&pooled, settings.all_barcodes)?;
        let (null, _) = choose_null(method, &pooled, settings)?;

        let batches: Vec<&Tally> = survey.census.strata.iter().map(|stratum| &stratum.tally).collect();
        let whole = Selected::new(null, &batches, candidates, fdr);
        let references = References { whole: whole.genes.clone(), wilcoxon };
        let under = |&prob: &f64| {
            let mut condition = Condition::new(Study::Capture, prob, genes);
            condition.add(&Selected::new(Null::Capture(prob), &batches, candidates, fdr), &references);
            condition
        };
        let capture_probs = if null == Null::Depth { &[][..] } else { &plan.capture_probs };
        let mut conditions: Vec<Condition> = capture_probs.par_iter().map(under).collect();
        conditions.extend(plan.umi_fractions.iter().map(|&level| Condition::new(Study::Thinning, level, genes)));
        conditions.extend(plan.cell_fractions.iter().map(|&level| Condition::new(Study::Subsampling, level, genes)));

        let test = |batches: &[Tally]| Selected::new(null, &batches.iter().collect::<Vec<_>>(), candidates, fdr);
        let mut record = |resampler: Resampler, workers| {
            let levels = resampler.finish(workers, &survey, test);
            for (condition, repeats) in conditions[capture_probs.len()..].iter_mut().zip(levels) {
                repeats.iter().for_each(|selected| condition.add(selected, &references));
            }
        };
        record(first, workers);
        for later in passes.map(resampler) {
            let workers = survey.revisit(source, &later)?;
            record(later, workers);
        }
        let ln_p = DetectionTest::new(null, &batches, candidates).ln_p();
        Ok(Self { null, ln_p, whole: whole.against(&references), references, conditions })
    }

    /// Whether a gene is selected on the whole data.
    pub fn is_selected(&self, gene: usize) -> bool {
        self.references.whole.binary_search(&(gene as u32)).is_ok()
    }

    /// The conditions of one study, in rising order of level.
    pub fn study(&self, study: Study) -> impl Iterator<Item = &Condition> + Clone {
        self.conditions.iter().filter(move |condition| condition.study == study)
    }

    /// The fraction of all a study's selections that hold a gene. NaN if the study was not run.
    pub fn frequency(&self, study: Study, gene: usize) -> f64 {
        self.study(study).map(|condition| condition.frequency(gene)).sum::<f64>() / self.study(study).count() as f64
    }

    /// The genes that were tested on the whole data, in rising order of p.
    pub fn order(&self) -> Vec<usize> {
        let mut order: Vec<usize> = (0..self.ln_p.len()).filter(|&gene| !self.ln_p[gene].is_nan()).collect();
        order.sort_by(|&a, &b| self.ln_p[a].total_cmp(&self.ln_p[b]));
        order
    }
}

/// The supervised set, ascending, if there are labels. The test has no rule for batches, so it sees all cells together.
fn wilcoxon_set(
    source: &dyn Source,
    design: &Design,
    candidates: &[bool],
    settings: &Settings,
) -> Result<Option<Vec<u32>>> {
    if design.label.is_none() {
        return Ok(None);
    }
    let design = Design { label: design.label.clone(), ..Design::default() };
    let selection =
        select(source, &design, candidates, &Settings { methods: vec![Method::WILCOXON], ..settings.clone() })?;
    let mut genes: Vec<u32> = selection.groups[0].rankings[0].selected_genes().map(|gene| gene as u32).collect();
    genes.sort_unstable();
    Ok(Some(genes))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::counts::{Factor, InMemory, Matrix};
    use crate::simulate::{DropletOptions, Droplets, Labelled};

    fn simulated(cells: usize, genes: usize) -> InMemory {
        let options = DropletOptions { cells, genes, depth: 1200.0, ..Default::default() };
        let data = Labelled::new(Box::new(Droplets::new(&options).unwrap()), 0);
        let (mut triplets, mut entries) = (sprs::TriMat::new((cells, genes)), Vec::new());
        for cell in 0..cells {
            data.simulation.draw_cell(cell, &mut entries);
            entries.iter().for_each(|&(gene, count)| triplets.add_triplet(cell, gene as usize, count));
        }
        let matrix: Matrix = triplets.to_csr();
        InMemory::new(data.genes, data.barcodes, matrix)
    }

    #[test]
    fn the_number_of_passes_changes_nothing() {
        let source = simulated(300, 1500);
        let levels = ["a", "b", "c"].map(String::from).to_vec();
        let batch = Factor { levels, codes: (0..300).map(|cell| cell / 7 % 3).collect() };
        let design = Design { batch: Some(batch), ..Design::default() };
        let (umi_fractions, cell_fractions) = (vec![0.3, 0.8], vec![0.25, 0.5]);
        let plan = Plan { capture_probs: vec![0.1], umi_fractions, cell_fractions, repeats: 19, seed: 4 };
        for method in [Method::DDG, Method::DDG_DEPTH] {
            let settings = Settings { methods: vec![method], fdr: Some(0.1), min_umis: 600, ..Settings::default() };
            let run = |slots| Stability::in_passes(&source, &design, &[true; 1500], &settings, &plan, slots).unwrap();
            let at_once = run(SLOTS_PER_PASS);
            assert!(at_once.conditions.iter().all(|condition| condition.mean(Measure::SELECTED).mean > 1.0));
            // One repeat a pass; and five, of which the last pass straddles two vectors of repeats.
            for slots in [1, 120_000] {
                assert!(run(slots).conditions == at_once.conditions, "{method:?} in passes of {slots}");
            }
        }
    }
}
