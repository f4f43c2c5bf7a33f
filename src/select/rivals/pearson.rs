//! Analytic Pearson residuals (Lause et al. 2021), as in `scanpy.experimental`.
//!
//! A count x is expected to be m = gene total x cell depth / all UMIs. Its residual is (x - m) / sqrt(m + m² / theta),
//! clipped on both sides, and the score is the variance of a gene's residuals with divisor `cells`.
//!
//! Each sum over cells is split into what it would be if every count were zero, which needs only totals and depths,
//! and a correction for each entry, which takes a second pass.

use multiversion::multiversion;

use super::batch::{Batch, Priority, join_by_votes};
use super::scores::{Rule, Scores};
use super::sums::GeneSums;
use crate::Result;
use crate::counts::{Block, Census, Rider, Survey};
use crate::select::gather::{Gather, Merge, Need, Pass};
use crate::select::{Diagnostic, Job, Method, Quantity, Scale, check_counts};

pub const METHOD: Method = Method {
    name: "pearson",
    aliases: &[],
    help: "Variance of analytic Pearson residuals; the top 2,000",
    has_batch_rule: true,
    needs: Need::of::<Residuals>(),
    rank: |job| job.rank_by(score),
};

const DIAGNOSTIC: Diagnostic = Diagnostic {
    title: "Residual variance against mean",
    caption: "The variance of Pearson residuals from a model in which cells differ only in depth. Genes that fit it lie \
              near 1.",
    x: Quantity::MEAN,
    y: Quantity::new("score", "Variance of residuals", Scale::Log),
    fit: None,
};

/// Entries are worked on in stretches of this many, so that roots and divisions use vector instructions.
const STRETCH: usize = 256;

/// Adding this to a number under 2^51 leaves its nearest whole number in the low bits.
const ROUNDER: f64 = (3u64 << 51) as f64;

struct Residuals {
    model: Model,
    /// By how much the entries' residuals, and their squares, differ from those of zeros.
    corrections: GeneSums<2>,
}

impl Gather for Residuals {
    type Part = ();
    const NEEDS_DEPTHS: bool = false;

    fn start(_: &Pass) {}

    fn add((): &mut (), _: &Block, _: &Pass, _: &[u64]) {}

    fn finish((): (), pass: &Pass, survey: &Survey) -> Result<Self> {
        // Refuse before the second pass, not after it.
        check_counts(&survey.census.whole(), pass.settings.all_barcodes)?;
        let model = Model::new(&survey.census, pass.settings.rivals.theta, pass.settings.rivals.clip);
        let mut parts = survey.revisit(pass.source, &Corrections { model: &model, pass })?;
        let mut corrections = parts.pop().unwrap_or_else(|| GeneSums::new(pass));
        parts.into_iter().for_each(|part| corrections.merge(part));
        Ok(Self { model, corrections })
    }
}

fn score(job: &Job, batches: &[Batch], Residuals { model, corrections }: &Residuals) -> Scores {
    let mut scores: Vec<Vec<f64>> = batches.iter().map(|batch| model.variances(batch, corrections)).collect();
    let scores = match scores.len() {
        1 => Scores::new(scores.remove(0), Rule::Top),
        _ => join_by_votes(batches, &scores, job.top(), Priority::Batches),
    };
    let clip = batches.iter().map(|batch| model.clips[batch.stratum]).fold(0.0, f64::max);
    scores.fitting("clip", clip).given("theta", job.settings.rivals.theta).shown_as(DIAGNOSTIC)
}

/// The null model of every stratum.
struct Model {
    genes: usize,
    inverse_theta: f64,
    /// By stratum and gene: the gene's share of all UMIs.
    shares: Vec<f64>,
    /// By stratum.
    clips: Vec<f64>,
}

impl Model {
    /// Without a `clip`, all batches of a group use the root of the first one's size, because scanpy does.
    fn new(census: &Census, theta: f64, clip: Option<f64>) -> Self {
        let (mut shares, mut clips) = (Vec::new(), Vec::new());
        for group in census.strata.chunk_by(|a, b| a.group == b.group) {
            let batches: Vec<Batch> = group.iter().map(|stratum| Batch::new(0, stratum, &[])).collect();
            let first_size = batches.iter().map(|batch| batch.cells).find(|&cells| cells > 1.0).unwrap_or(1.0);
            for batch in batches {
                shares.extend((0..batch.genes()).map(|gene| batch.total(gene) / batch.umis));
                // No residual exceeds the root of all UMIs, and a tighter limit leaves more digits for the sums.
                clips.push(clip.unwrap_or(first_size.sqrt()).min(batch.umis.sqrt()));
            }
        }
        Self { genes: census.genes.len(), inverse_theta: theta.recip(), shares, clips }
    }

    /// The residuals of a count of `x` and of zero.
    #[inline(always)]
    fn residuals(&self, x: f64, expected: f64, clip: f64) -> (f64, f64) {
        let inverse_deviation = (expected * (1.0 + expected * self.inverse_theta)).sqrt().recip();
        let at_least = |value: f64| if value < -clip { -clip } else { value };
        let residual = at_least((x - expected) * inverse_deviation);
        (if residual > clip { clip } else { residual }, at_least(-expected * inverse_deviation))
    }

    fn variances(&self, batch: &Batch, corrections: &GeneSums<2>) -> Vec<f64> {
        let clip = self.clips[batch.stratum];
        let units = units(clip);
        let of_zeros = batch.sum_over_cells(|total| {
            let share = total / batch.umis;
            move |depth| {
                let (_, residual) = self.residuals(0.0, share * depth, clip);
                [-residual, residual * residual]
            }
        });
        let variance = |(zeros, correction): ([f64; 2], &[i128; 2])| {
            let (sum, squares) =
                (correction[0] as f64 / units[0] - zeros[0], correction[1] as f64 / units[1] + zeros[1]);
            (squares / batch.cells - (sum / batch.cells).powi(2)).max(0.0)
        };
        of_zeros.into_iter().zip(corrections.of(batch.stratum)).map(variance).collect()
    }
}

/// Units of the fixed-point sums in 1, for residuals and for their squares, such that no term passes 2^51 units.
#[inline(always)]
fn units(clip: f64) -> [f64; 2] {
    const WHOLE: f64 = (1u64 << 48) as f64;
    // Negating the exponent's bits gives a power of two from 1 / clip to 2 / clip, without a division.
    let inverse = f64::from_bits(2046u64.wrapping_sub(clip.to_bits() >> 52) << 52);
    [WHOLE * inverse, WHOLE * inverse * inverse]
}

struct Corrections<'a> {
    model: &'a Model,
    pass: &'a Pass<'a>,
}

impl Rider for Corrections<'_> {
    type Sums = GeneSums<2>;

    fn needs_depths(&self) -> bool {
        true
    }

    fn start(&self) -> Self::Sums {
        GeneSums::new(self.pass)
    }

    fn add(&self, sums: &mut Self::Sums, block: &Block, depths: &[u64]) {
        add_corrections(self.model, &self.pass.strata.of_cell, sums, block, depths);
    }
}

#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2"))]
fn add_corrections(model: &Model, stratum_of_cell: &[u32], sums: &mut GeneSums<2>, block: &Block, depths: &[u64]) {
    let (mut slots, mut expected, mut clips) = ([0; STRETCH], [0.0; STRETCH], [0.0; STRETCH]);
    let (mut linear, mut squared) = ([0; STRETCH], [0; STRETCH]);
    let stretches = block.genes.chunks(STRETCH).zip(block.cells.chunks(STRETCH)).zip(block.counts.chunks(STRETCH));
    for ((genes, cells), counts) in stretches {
        let length = counts.len().min(genes.len()).min(cells.len()).min(STRETCH);
        for at in 0..length {
            let (cell, stratum) = (cells[at] as usize, stratum_of_cell[cells[at] as usize] as usize);
            slots[at] = stratum * model.genes + genes[at] as usize;
            expected[at] = model.shares[slots[at]] * depths[cell] as i64 as f64;
            clips[at] = model.clips[stratum];
        }
        let whole = |value: f64| (value + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits()) as i64;
        for at in 0..length {
            let (residual, zero) = model.residuals(f64::from(counts[at]), expected[at], clips[at]);
            let units = units(clips[at]);
            linear[at] = whole((residual - zero) * units[0]);
            squared[at] = whole((residual * residual - zero * zero) * units[1]);
        }
        for at in 0..length {
            sums.add(slots[at], [linear[at].into(), squared[at].into()]);
        }
    }
}
