//! The DDG paper's comparison of gene sets: neighbourhoods kept, and labels recovered.

use ndarray::Array2;
use rayon::prelude::*;

use super::agreement::average_jaccard_distance;
use super::clustering::{Basis, Clustering};
use super::embedding::embed;
use super::louvain::GRAPH_NEIGHBORS;
use super::neighbors::Neighbors;
use super::pca::principal_components;
use super::points::{Scale, cells_as_points};
use super::sets::{GeneSet, sample};
use super::{Labels, require};
use crate::Result;
use crate::counts::Matrix;

/// The size of the neighbourhoods that the Average Jaccard Distance compares.
pub const AJD_NEIGHBORS: usize = 20;

/// The most cells in an embedding. More would only cover each other.
pub const MAX_EMBEDDED_CELLS: usize = 4000;

/// How to compare.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Settings {
    /// The spaces to cluster in.
    #[serde(rename = "basis")]
    pub bases: Vec<Basis>,
    /// A number of principal components, instead of the knee.
    pub components: Option<usize>,
    pub resolutions: Vec<f64>,
    /// The number of Louvain runs at each resolution, seeded from `seed` upwards.
    pub repeats: u64,
    pub seed: u64,
    /// The names of the sets to embed in the plane.
    #[serde(rename = "embed")]
    pub embedded: Vec<String>,
}

/// What was learnt about one set.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SetScores {
    /// One for each basis; none without labels, or for an empty set.
    pub clusterings: Vec<Clustering>,
    /// Cells and their places, if the set was to be embedded.
    pub embedding: Option<Vec<(u32, [f32; 2])>>,
}

/// The comparison, with sets in the order given.
#[derive(Clone, Debug, PartialEq)]
pub struct Comparison {
    pub sets: Vec<SetScores>,
    /// The Average Jaccard Distance of every pair of sets on raw counts; NaN where a set is empty.
    pub ajd_raw: Array2<f64>,
    /// The same on log-normalised counts.
    pub ajd_lognorm: Array2<f64>,
}

/// Compares `sets` of the genes of `counts`, calling `advance` after each.
pub fn compare(
    counts: &Matrix,
    sets: &[GeneSet],
    labels: Option<&Labels>,
    settings: &Settings,
    advance: impl Fn(),
) -> Result<Comparison> {
    require("cells", counts.rows(), AJD_NEIGHBORS + 2)?;
    let (mut scores, mut raw, mut lognorm) = (Vec::new(), Vec::new(), Vec::new());
    // One set at a time, each on all threads, so that memory holds a single copy of the counts beside the original.
    for set in sets {
        let mut set_scores = SetScores::default();
        for (scale, found) in [(Scale::LogNormalised, &mut lognorm), (Scale::Raw, &mut raw)] {
            let task = Task { counts, set, labels, settings };
            found.push(if set.genes().is_empty() { None } else { Some(task.study(scale, &mut set_scores)?) });
        }
        set_scores.clusterings.sort_by_key(|found| settings.bases.iter().position(|&basis| basis == found.basis));
        scores.push(set_scores);
        advance();
    }
    Ok(Comparison { sets: scores, ajd_raw: pairwise(&raw), ajd_lognorm: pairwise(&lognorm) })
}

struct Task<'a> {
    counts: &'a Matrix,
    set: &'a GeneSet,
    labels: Option<&'a Labels>,
    settings: &'a Settings,
}

impl Task<'_> {
    /// Adds to `scores` all that is computed on one scale, and returns the cells' neighbours there.
    fn study(&self, scale: Scale, scores: &mut SetScores) -> Result<Neighbors> {
        let Self { settings, .. } = self;
        let points = cells_as_points(self.counts, self.set.genes(), scale);
        let neighbors = Neighbors::search(&points, AJD_NEIGHBORS);

        let seeds: Vec<u64> = (0..settings.repeats).map(|repeat| settings.seed.wrapping_add(repeat)).collect();
        let labels_for = |basis| self.labels.filter(|_| settings.bases.contains(&basis));
        let mut cluster = |basis, dimensions, neighbors: &Neighbors, labels| {
            let runs = Clustering::runs(neighbors, labels, &seeds, &settings.resolutions);
            runs.map(|runs| scores.clusterings.push(Clustering { basis, dimensions, runs }))
        };
        if let (Scale::Raw, Some(labels)) = (scale, labels_for(Basis::Raw)) {
            cluster(Basis::Raw, points.cols(), &neighbors, labels)?;
        }

        let basis = if scale == Scale::Raw { Basis::RawPca } else { Basis::LognormPca };
        let embedded = scale == Scale::LogNormalised && settings.embedded.contains(&self.set.name);
        if embedded || labels_for(basis).is_some() {
            let components = principal_components(&points, settings.components)?;
            if let Some(labels) = labels_for(basis) {
                cluster(basis, components.cols(), &Neighbors::search(&components, GRAPH_NEIGHBORS), labels)?;
            }
            if embedded {
                let cells = sample(components.rows(), MAX_EMBEDDED_CELLS, settings.seed);
                let places = embed(&components, &cells)?;
                scores.embedding = Some(cells.into_iter().zip(places).collect());
            }
        }
        Ok(neighbors)
    }
}

fn pairwise(neighbors: &[Option<Neighbors>]) -> Array2<f64> {
    let distance = |first: usize, second: usize| match (&neighbors[first], &neighbors[second]) {
        (Some(first), Some(second)) => average_jaccard_distance(first, second),
        _ => f64::NAN,
    };
    let row = |first| (0..=first).map(|second| distance(first, second)).collect();
    let lower: Vec<Vec<f64>> = (0..neighbors.len()).into_par_iter().map(row).collect();
    Array2::from_shape_fn((lower.len(), lower.len()), |(first, second)| lower[first.max(second)][first.min(second)])
}
