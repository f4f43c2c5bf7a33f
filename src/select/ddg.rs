//! The rankings of `ddg` (Sparta and colleagues, 2024) and `ddg-depth`, and what tells how far to trust them.

use serde_json::json;

mod curves;

pub use curves::Curves;

use super::{CaptureEstimate, Cut, DetectionTest, Job, Method, Null, Ranking, Settings};
use crate::Result;
use crate::counts::{Stratum, Tally, Values};
use crate::wording::counted;

pub const PUBLISHED: Method = Method {
    name: "ddg",
    aliases: &[],
    help: "The published test: is a gene seen in fewer cells than binomial capture explains?",
    has_batch_rule: true,
    needs: None,
    rank,
};

pub const DEPTH_AWARE: Method = Method {
    name: "ddg-depth",
    help: "The same question given each cell's depth: needs no capture probability, and stays calibrated in any number of cells",
    ..PUBLISHED
};

pub const DEFAULT_FDR: f64 = 0.01;
/// The range over which the paper varies the capture probability.
pub const CAPTURE_PROBS: [f64; 8] = [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.8];
/// Noise above this share of the selection earns a note.
const WORRYING_SHARE: f64 = 0.1;

/// What a detection test adds to its [`Ranking`].
#[derive(Clone, Debug)]
pub struct Detection {
    pub null: Null,
    /// The rate that genes are selected at, or would be but for `--top`.
    pub fdr: f64,
    /// Each gene's detecting cells under the null.
    pub expected: Vec<f64>,
    /// The selected genes that pure Poisson noise would have passed too. Only the published null has such a floor.
    pub poisson_floor: Option<Vec<u32>>,
    pub spikes: Option<CaptureEstimate>,
}

/// The null that `method` tests on these cells, and what the spike-ins say, if there are any.
pub fn choose_null(method: Method, tally: &Tally, settings: &Settings) -> Result<(Null, Option<CaptureEstimate>)> {
    let spikes = (!settings.spikes.is_empty()).then(|| CaptureEstimate::new(&settings.spikes, tally));
    let null = match &spikes {
        _ if method == Method::DDG_DEPTH => Null::Depth,
        Some(estimate) if settings.capture_from_spikes => Null::Capture(estimate.usable()?),
        _ => Null::Capture(settings.capture_prob),
    };
    Ok((null, spikes))
}

fn tallies(batches: &[Stratum]) -> Vec<&Tally> {
    batches.iter().map(|batch| &batch.tally).collect()
}

/// Ranks by p, then by the detection deficit 1 − D / E.
fn rank(job: &Job) -> Result<Ranking> {
    let Job { method, whole, candidates, settings, .. } = *job;
    let tallies = tallies(job.batches());
    let (null, spikes) = choose_null(method, whole, settings)?;
    let test = DetectionTest::new(null, &tallies, candidates);
    let (ln_p, expected) = rayon::join(|| test.ln_p(), || test.expected());
    let deficit: Vec<f64> =
        expected.iter().zip(&whole.detected).map(|(expected, &seen)| 1.0 - f64::from(seen) / expected).collect();
    let cut = Cut::new(settings, DEFAULT_FDR);
    let mut ranking = Ranking::by_p_value(method, ln_p, &deficit, candidates, cut);
    ranking.columns = vec![
        ("expected_detected", Values::Floats(expected.clone()).into()),
        ("detection_deficit", Values::Floats(deficit).into()),
    ];

    let fdr = cut.fdr.unwrap_or(DEFAULT_FDR);
    if job.is_batched() {
        let alone = test.batches_selecting(fdr).into_iter().map(i64::from).collect();
        ranking.columns.push(("batches_selected", Values::Integers(alone).into()));
        ranking.facts.insert("n_batches".into(), tallies.iter().filter(|tally| tally.cells() > 0).count().into());
    }
    let mut poisson_floor = None;
    if let Null::Capture(capture_prob) = null {
        ranking.parameters.insert("capture_prob".into(), capture_prob.into());
        poisson_floor = Some(add_poisson_floor(&mut ranking, &test));
    }
    if let Some(estimate) = &spikes {
        add_spikes(&mut ranking, estimate, null);
    }
    ranking.detection = Some(Detection { null, fdr, expected, poisson_floor, spikes });
    Ok(ranking)
}

fn add_poisson_floor(ranking: &mut Ranking, test: &DetectionTest) -> Vec<u32> {
    let selected: Vec<u32> = ranking.selected_genes().map(|gene| gene as u32).collect();
    let cutoff = ranking.significance.as_ref().zip(selected.last()).map(|(tested, &last)| tested.ln_p[last as usize]);
    let floor = cutoff.map_or_else(Vec::new, |cutoff| test.poisson_floor(&selected, cutoff));
    ranking.facts.insert("poisson_floor".into(), floor.len().into());
    // Of the genes that vary with depth alone, half fall on either side of what depth predicts.
    let by_depth = (2 * test.no_rarer_than_depth_explains(&selected)).min(selected.len());
    ranking.facts.insert("explained_by_depth".into(), by_depth.into());
    let [floor_share, depth_share] = [floor.len(), by_depth].map(|genes| genes as f64 / selected.len() as f64);
    if floor_share > WORRYING_SHARE {
        ranking.notes.push(format!(
            "{:.0}% of the selected genes would pass this test even as pure Poisson noise. With this many cells, prefer \
             --method ddg-depth, or take the best genes with --top.",
            100.0 * floor_share
        ));
    } else if depth_share > WORRYING_SHARE {
        ranking.notes.push(format!(
            "About {:.0}% of the selected genes vary no more than the cells' depths explain, which this test ignores. \
             --method ddg-depth allows for depth.",
            100.0 * depth_share
        ));
    }
    floor
}

fn add_spikes(ranking: &mut Ranking, estimate: &CaptureEstimate, null: Null) {
    let (probability, spikes) = (estimate.probability, estimate.spikes.len());
    let selected = estimate.spikes.iter().filter(|spike| ranking.selected[spike.gene as usize]).count();
    let applied = null == Null::Capture(probability);
    let facts = json!({ "capture_prob": probability, "applied": applied, "n_spikes": spikes, "n_selected": selected });
    ranking.facts.insert("spike_ins".into(), facts);
    let use_made = match null {
        _ if applied => ", which the test assumed".to_owned(),
        Null::Capture(assumed) => format!("; the test assumed {assumed}. To apply it, add --capture-prob spikes"),
        Null::Depth => String::new(),
    };
    ranking
        .notes
        .push(format!("The capture probability from {} is {probability:.4}{use_made}.", counted(spikes, "spike-in")));
    if selected > 0 {
        ranking
            .notes
            .push(format!("The selection holds {selected} of the spike-ins, whose variation can only be technical."));
    }
}
