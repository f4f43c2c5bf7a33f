//! The DDG paper's supervised set: Wilcoxon rank-sum tests of each label against all other cells, on raw counts.
//!
//! The test is two-sided, in its normal form with corrections for ties and continuity, as in SciPy's `mannwhitneyu`.
//! All tests of all genes are adjusted together, and a gene is represented by its strongest.

use std::f64::consts::{LN_2, LN_10};

use rayon::prelude::*;

use super::batch::Batch;
use super::histograms::{HistogramSums, Histograms, NO_CLASS};
use super::scores::{Rule, Scores};
use crate::counts::{Block, Column, Survey, Values};
use crate::select::gather::{Gather, Need, Pass};
use crate::select::{Diagnostic, Job, Method, Quantity, Scale, Significance};
use crate::stats::fdr::benjamini_hochberg;
use crate::stats::normal::ln_upper_tail;
use crate::wording::{listed, quoted};
use crate::{Error, Result};

pub const METHOD: Method = Method {
    name: "wilcoxon",
    aliases: &[],
    help: "Rank-sum tests between the values of --label; false discovery rate 0.01",
    has_batch_rule: false,
    needs: Need::of::<Classes>(),
    rank: |job| job.rank_by(score),
};

const DIAGNOSTIC: Diagnostic = Diagnostic {
    title: "Separation of labels against mean",
    caption: "For a gene's strongest label, the chance that one of its cells has a higher count than another cell; 0.5 \
              is no difference. The counts are raw, so a label of deeper cells raises nearly every gene.",
    x: Quantity::MEAN,
    y: Quantity { marks: &[0.5], ..Quantity::new("auc", "Area under the ROC curve", Scale::Linear) },
    fit: None,
};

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

/// Histograms for each stratum and label. Cells without a label take no part.
struct Classes {
    histograms: Histograms,
    /// The classes that have cells, for each stratum.
    by_stratum: Vec<Vec<Class>>,
}

/// The non-empty cells of a stratum that have one label.
struct Class {
    label: String,
    /// Finds the histograms.
    index: usize,
    cells: u64,
}

fn levels<'a>(pass: &Pass<'a>) -> &'a [String] {
    pass.labels.map_or(&[], |labels| &labels.levels)
}

/// A cell's stratum times the number of labels plus its label, or [`NO_CLASS`].
fn class_of(pass: &Pass) -> impl Fn(usize) -> u32 {
    let (codes, labels) = (pass.labels.map_or(&[][..], |labels| &labels.codes), levels(pass).len() as u32);
    let missing = levels(pass).iter().position(|level| level == Column::MISSING).map(|code| code as u32);
    move |cell| if Some(codes[cell]) == missing { NO_CLASS } else { pass.strata.of_cell[cell] * labels + codes[cell] }
}

fn count_classes(pass: &Pass) -> usize {
    pass.strata.names.len().saturating_mul(levels(pass).len())
}

impl Gather for Classes {
    type Part = HistogramSums;
    const NEEDS_DEPTHS: bool = false;

    fn divisions(pass: &Pass) -> Result<usize> {
        let advice = "Name a metadata column of cell types or clusters with --label";
        let labels =
            pass.labels.ok_or_else(|| Error::Mismatch(format!("wilcoxon compares labelled cells. {advice}")))?;
        if labels.levels.iter().filter(|&level| level != Column::MISSING).count() < 2 {
            let found = listed(labels.levels.iter().map(quoted), 2);
            return Err(Error::Mismatch(format!(
                "wilcoxon needs two labels, but the cells have only {found}. {advice}"
            )));
        }
        Ok(count_classes(pass))
    }

    fn start(pass: &Pass) -> HistogramSums {
        HistogramSums::new(pass.genes(), count_classes(pass))
    }

    fn add(part: &mut HistogramSums, block: &Block, pass: &Pass, _: &[u64]) {
        part.add(block, class_of(pass));
    }

    fn finish(sum: HistogramSums, pass: &Pass, survey: &Survey) -> Result<Self> {
        let (labels, mut sizes) = (levels(pass), vec![0; count_classes(pass)]);
        for (cell, class) in
            (0..survey.depths.len()).map(class_of(pass)).enumerate().filter(|&(_, class)| class != NO_CLASS)
        {
            sizes[class as usize] += u64::from(survey.includes(cell) && survey.depths[cell] > 0);
        }
        let of_stratum = |stratum: usize| {
            let filled = (stratum * labels.len()..).zip(labels).filter(|&(index, _)| sizes[index] > 0);
            filled.map(|(index, label)| Class { label: label.clone(), index, cells: sizes[index] }).collect()
        };
        Ok(Self { histograms: sum.finish(), by_stratum: (0..pass.strata.names.len()).map(of_stratum).collect() })
    }
}

/// One label against the rest.
#[derive(Clone, Copy)]
struct Outcome {
    ln_p: f64,
    /// The chance that a cell with the label has a higher count than one without, ties counting half.
    auc: f64,
}

fn score(job: &Job, batches: &[Batch], Classes { histograms, by_stratum }: &Classes) -> Scores {
    let (batch, correction) = (&batches[0], job.settings.rivals.correction);
    let classes = &by_stratum[batch.stratum];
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
        .given("correction", correction)
        .shown_as(DIAGNOSTIC)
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
