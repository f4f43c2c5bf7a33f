//! Judging gene sets as the DDG paper does, and clustering genes into modules, on a matrix held in memory.
//!
//! Every result is the same for any number of threads.

mod agreement;
mod clustering;
mod comparison;
mod embedding;
mod lanczos;
mod louvain;
mod modules;
mod neighbors;
mod pca;
mod points;
mod profiles;
mod sets;

pub use agreement::Overlap;
pub use clustering::{Basis, Clustering, Run};
pub use comparison::{AJD_NEIGHBORS, Comparison, MAX_EMBEDDED_CELLS, SetScores, Settings, compare};
pub use modules::{Modules, Spread};
pub use pca::MAX_COMPONENTS;
pub use profiles::{GeneProfile, count_distributions, gene_profiles};
pub use sets::{GeneSet, sample};

use crate::counts::{Column, Factor};
use crate::{Error, Result};

/// Known classes of the cells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labels {
    pub names: Vec<String>,
    /// Each cell's index into `names`. A cell without one is clustered but not scored.
    pub of_cell: Vec<Option<u32>>,
}

impl Labels {
    /// The levels of a factor, except that of missing values.
    pub fn of(factor: &Factor) -> Self {
        Self::keeping(&factor.levels, factor.codes.iter().copied().map(Some), |level| {
            factor.levels[level] != Column::MISSING
        })
    }

    /// One label for all of so many cells.
    pub fn single(name: &str, cells: usize) -> Self {
        Self { names: vec![name.to_owned()], of_cell: vec![Some(0); cells] }
    }

    /// Only the `count` labels with most cells, in their old order.
    pub fn largest(&self, count: usize) -> Self {
        let mut sizes = vec![0usize; self.names.len()];
        self.labelled().for_each(|(_, label)| sizes[label] += 1);
        let mut largest: Vec<usize> = (0..sizes.len()).collect();
        largest.sort_by_key(|&label| std::cmp::Reverse(sizes[label]));
        largest.truncate(count);
        Self::keeping(&self.names, self.of_cell.iter().copied(), |label| largest.contains(&label))
    }

    fn keeping(names: &[String], of_cell: impl Iterator<Item = Option<u32>>, keep: impl Fn(usize) -> bool) -> Self {
        let kept: Vec<usize> = (0..names.len()).filter(|&label| keep(label)).collect();
        let renumber = |label: Option<u32>| kept.binary_search(&(label? as usize)).ok().map(|label| label as u32);
        Self {
            names: kept.iter().map(|&label| names[label].clone()).collect(),
            of_cell: of_cell.map(renumber).collect(),
        }
    }

    /// Each labelled cell with its label.
    pub fn labelled(&self) -> impl Iterator<Item = (usize, usize)> {
        self.of_cell.iter().enumerate().filter_map(|(cell, &label)| Some((cell, label? as usize)))
    }
}

/// With no more points than neighbours, every point would have the same ones.
fn require(what: &str, found: usize, needed: usize) -> Result<()> {
    if found < needed {
        return Err(Error::Unsuitable(format!(
            "there are only {found} {what}, and a neighbour graph takes at least {needed}. Check the filters"
        )));
    }
    Ok(())
}
