//! The DDG paper's supervised set: Wilcoxon rank-sum tests of each label against all other cells, on raw counts.
//!
//! The test is two-sided, in its normal form with corrections for ties and continuity, as in SciPy's `mannwhitneyu`.
//! All tests of all genes are adjusted together, and a gene is represented by its strongest.

use std::f64::consts::{LN_2, LN_10};

use rayon::prelude::*;

use super::batch::Batch;
use super::histograms::{Histograms, NO_CLASS};
use super::scores::{Rule, Scores};
use crate::counts::{Column, Factor, Strata, Survey, Values};
use crate::error::{listed, quoted};
use crate::select::Significance;
use crate::stats::fdr::benjamini_hochberg;
use crate::stats::normal::ln_upper_tail;
use crate::{Error, Result};

const DEFAULT_LEVEL: f64 = 0.01;

/// The adjustment for the number of tests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, clap::ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Correction {
    /// Benjamini and Hochberg's false discovery rate.
    #[default]
    Bh,
    /// Bonferroni's family-wise error rate.
    Bonferroni,
}

/// The division of cells by stratum and label. Cells without a label take no part.
pub struct Classes<'a> {
    labels: &'a [String],
    strata: usize,
    /// Stratum times the number of labels plus label, or [`NO_CLASS`].
    pub of_cell: Vec<u32>,
}

/// The non-empty cells of a stratum that have one label.
pub struct Class {
    label: String,
    /// Finds the histograms.
    index: usize,
    cells: u64,
}

impl<'a> Classes<'a> {
    pub fn new(strata: &Strata, labels: Option<&'a Factor>) -> Result<Self> {
        let advice = "Name a metadata column of cell types or clusters with --label";
        let labels = labels.ok_or_else(|| Error::Mismatch(format!("wilcoxon compares labelled cells. {advice}")))?;
        if labels.levels.iter().filter(|&level| level != Column::MISSING).count() < 2 {
            let found = listed(labels.levels.iter().map(quoted), 2);
            return Err(Error::Mismatch(format!(
                "wilcoxon needs two labels, but the cells have only {found}. {advice}"
            )));
        }
        let class = |(&stratum, &label): (&u32, &u32)| match labels.levels[label as usize].as_str() {
            Column::MISSING => NO_CLASS,
            // Too many classes are refused before any is used.
            _ => stratum.wrapping_mul(labels.levels.len() as u32).wrapping_add(label),
        };
        let of_cell = strata.of_cell.iter().zip(&labels.codes).map(class).collect();
        Ok(Self { labels: &labels.levels, strata: strata.names.len(), of_cell })
    }

    pub fn count(&self) -> usize {
        self.strata * self.labels.len()
    }

    /// The classes that have cells, for each stratum.
    pub fn by_stratum(&self, survey: &Survey) -> Vec<Vec<Class>> {
        let mut sizes = vec![0; self.count()];
        for (cell, &class) in self.of_cell.iter().enumerate().filter(|&(_, &class)| class != NO_CLASS) {
            sizes[class as usize] += u64::from(survey.includes(cell) && survey.depths[cell] > 0);
        }
        let of_stratum = |stratum: usize| {
            let filled = (stratum * self.labels.len()..).zip(self.labels).filter(|&(index, _)| sizes[index] > 0);
            filled.map(|(index, label)| Class { label: label.clone(), index, cells: sizes[index] }).collect()
        };
        (0..self.strata).map(of_stratum).collect()
    }
}

/// One label against the rest.
#[derive(Clone, Copy)]
struct Outcome {
    ln_p: f64,
    /// The chance that a cell with the label has a higher count than one without, ties counting half.
    auc: f64,
}

pub fn score(batch: &Batch, classes: &[Class], histograms: &Histograms, correction: Correction) -> Scores {
    let genes = if classes.len() > 1 { batch.detected_genes() } else { Vec::new() };
    let outcomes: Vec<Outcome> = genes
        .par_iter()
        .flat_map_iter(|&gene| test(classes, |class| histograms.of(class.index, gene, batch.count_limit(gene))))
        .collect();
    let all_ln_p: Vec<f64> = outcomes.iter().map(|outcome| outcome.ln_p).collect();
    let all_ln_q = match correction {
        Correction::Bh => benjamini_hochberg(&all_ln_p),
        Correction::Bonferroni => all_ln_p.iter().map(|ln_p| (ln_p + (all_ln_p.len() as f64).ln()).min(0.0)).collect(),
    };

    let [mut ln_p, mut ln_q, mut auc] = std::array::from_fn(|_| vec![f64::NAN; batch.genes()]);
    let (mut labels, each) = (vec![None; batch.genes()], classes.len().max(1));
    for ((&gene, outcomes), all_ln_q) in genes.iter().zip(outcomes.chunks(each)).zip(all_ln_q.chunks(each)) {
        // With two labels both tests are one; name the label with the higher counts.
        let key = |class: usize| (outcomes[class].ln_p, -outcomes[class].auc);
        let best = (1..classes.len()).fold(0, |best, class| if key(class) < key(best) { class } else { best });
        (ln_p[gene], ln_q[gene], auc[gene]) = (outcomes[best].ln_p, all_ln_q[best], outcomes[best].auc);
        labels[gene] = Some(classes[best].label.as_str());
    }
    let score = ln_p.iter().map(|ln_p| ln_p.abs() / LN_10).collect();
    let mut scores = Scores::new(score, Rule::Test { significance: Significance { ln_p, ln_q }, level: DEFAULT_LEVEL });
    let missing = Some(labels.iter().map(Option::is_none).collect());
    let labels = Values::Text(labels.into_iter().map(Option::unwrap_or_default).collect());
    scores.columns.push(("label", Column { missing, ..labels.into() }));
    let unlabelled = batch.depths.cells() - classes.iter().map(|class| class.cells).sum::<u64>();
    scores
        .with("auc", auc)
        .noting((unlabelled > 0).then(|| format!("wilcoxon left out the cells without a label ({unlabelled}).")))
        .noting(
            (classes.len() < 2)
                .then_some("wilcoxon found fewer than two labels among these cells, so it tested no gene."),
        )
}

/// Tests one gene in every class, given each class's `(count, cells)` for the counts above zero.
fn test<H: Iterator<Item = (u32, u32)>>(classes: &[Class], histogram: impl Fn(&Class) -> H) -> Vec<Outcome> {
    let mut entries = Vec::with_capacity(4 * classes.len());
    for (position, class) in classes.iter().enumerate() {
        let start = entries.len();
        entries.extend(histogram(class).map(|(count, cells)| (count, position, u64::from(cells))));
        entries.push((0, position, class.cells - entries[start..].iter().map(|entry| entry.2).sum::<u64>()));
    }
    entries.sort_unstable_by_key(|entry| entry.0);

    // Twice a midrank is a whole number.
    let (mut twice_rank_sums, mut below, mut ties) = (vec![0; classes.len()], 0, 0);
    for same_count in entries.chunk_by(|a, b| a.0 == b.0) {
        let tied: u64 = same_count.iter().map(|entry| entry.2).sum();
        same_count.iter().for_each(|&(_, position, cells)| twice_rank_sums[position] += cells * (2 * below + tied + 1));
        ties += u128::from(tied).pow(3);
        below += tied;
    }
    let all = below;
    let rank_variance = (u128::from(all).pow(3) - ties) as f64 / (12.0 * all as f64 * (all - 1) as f64);
    let outcome = |(class, twice_rank_sum): (&Class, u64)| {
        let pairs = (class.cells * (all - class.cells)) as f64;
        let excess = (twice_rank_sum as i64 - (class.cells * (all + 1)) as i64) as f64 / 2.0;
        let z = (excess.abs() - 0.5) / (pairs * rank_variance).sqrt();
        Outcome { ln_p: if z > 0.0 { (LN_2 + ln_upper_tail(z)).min(0.0) } else { 0.0 }, auc: 0.5 + excess / pairs }
    };
    classes.iter().zip(twice_rank_sums).map(outcome).collect()
}
