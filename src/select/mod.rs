//! Ranks and selects genes: counts in, a [`Ranking`] for each group and method out.

mod capture;
mod consensus;
mod ddg;
mod detection;
mod diagnostic;
mod gather;
mod guard;
mod method;
mod ranking;
mod rivals;

use std::ops::Range;

use rayon::prelude::*;

pub use capture::{CaptureEstimate, Spike};
pub use consensus::{Consensus, ConsensusGene, SetKey, Standing};
pub use ddg::{CAPTURE_PROBS, Curves, DEFAULT_FDR, Detection, choose_null};
pub use detection::{DetectionTest, Null};
pub use diagnostic::{Diagnostic, Quantity, Scale};
pub use guard::check_counts;
pub use method::Method;
pub use ranking::{Cut, Ranking, Significance};
pub use rivals::{Correction, Priority, RivalSettings};

use self::gather::Gathered;
use self::method::Job;
use crate::Result;
use crate::counts::{Census, Factor, Source, Stratum, Tally};

#[derive(Clone, Debug)]
pub struct Settings {
    pub methods: Vec<Method>,
    pub capture_prob: f64,
    /// Each spike-in's position among the genes, and its molecules per cell.
    pub spikes: Vec<(u32, f64)>,
    /// Assume the capture probability that the spike-ins show, in place of `capture_prob`.
    pub capture_from_spikes: bool,
    /// `None` for each method's own default.
    pub fdr: Option<f64>,
    pub top: Option<usize>,
    pub min_umis: u64,
    /// Go on even if most barcodes look like empty droplets.
    pub all_barcodes: bool,
    pub rivals: RivalSettings,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            methods: vec![Method::DDG],
            capture_prob: 0.05,
            spikes: Vec::new(),
            capture_from_spikes: false,
            fdr: None,
            top: None,
            min_umis: 0,
            all_barcodes: false,
            rivals: RivalSettings::default(),
        }
    }
}

/// How the cells are divided. Each factor has a value for every cell of the source.
#[derive(Clone, Debug, Default)]
pub struct Design {
    pub group: Option<Factor>,
    pub batch: Option<Factor>,
    pub label: Option<Factor>,
}

pub struct Selection {
    pub census: Census,
    /// One without a name where cells are not grouped.
    pub groups: Vec<Group>,
}

pub struct Group {
    pub name: String,
    /// Its batches, among the strata of the census.
    pub strata: Range<usize>,
    /// The sum of its batches, if it has several.
    pooled: Option<Tally>,
    /// In the order of [`Settings::methods`].
    pub rankings: Vec<Ranking>,
}

impl Selection {
    pub fn batches(&self, group: &Group) -> &[Stratum] {
        &self.census.strata[group.strata.clone()]
    }

    /// All cells of a group together.
    pub fn tally<'a>(&'a self, group: &'a Group) -> &'a Tally {
        group.pooled.as_ref().unwrap_or(&self.batches(group)[0].tally)
    }
}

/// Only `candidates` are tested and ranked.
pub fn select(source: &dyn Source, design: &Design, candidates: &[bool], settings: &Settings) -> Result<Selection> {
    let (census, sums) = Gathered::take(source, design, settings)?;
    rank_groups(census, &sums, candidates, settings)
}

/// For the methods that need no more than the tallies.
pub fn select_from_census(census: Census, candidates: &[bool], settings: &Settings) -> Result<Selection> {
    rank_groups(census, &Gathered::default(), candidates, settings)
}

fn rank_groups(census: Census, sums: &Gathered, candidates: &[bool], settings: &Settings) -> Result<Selection> {
    check_counts(&census.whole(), settings.all_barcodes)?;
    let rank_group = |strata: Range<usize>| {
        let batches = &census.strata[strata.clone()];
        let whole = Tally::sum(candidates.len(), batches.iter().map(|batch| &batch.tally));
        let rank = |&method: &Method| {
            (method.rank)(&Job {
                method,
                census: &census,
                strata: strata.clone(),
                whole: &whole,
                sums,
                candidates,
                settings,
            })
        };
        let rankings = settings.methods.iter().map(rank).collect::<Result<_>>()?;
        let pooled = (batches.len() > 1).then(|| whole.into_owned());
        Ok(Group { name: batches[0].group.clone(), rankings, strata, pooled })
    };
    let groups = group_ranges(&census).into_par_iter().map(rank_group).collect::<Vec<Result<Group>>>();
    let groups = groups.into_iter().collect::<Result<_>>()?;
    Ok(Selection { census, groups })
}

/// The strata of each group that has cells.
fn group_ranges(census: &Census) -> Vec<Range<usize>> {
    let mut end = 0;
    let groups = census.strata.chunk_by(|a, b| a.group == b.group).filter_map(|batches| {
        end += batches.len();
        batches.iter().any(|batch| batch.tally.cells() > 0).then_some(end - batches.len()..end)
    });
    groups.collect()
}
