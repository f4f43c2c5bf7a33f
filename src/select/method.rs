//! What a selection method is, and the list of them.

use std::ops::Range;

use clap::builder::PossibleValue;

use super::gather::{Gathered, Need};
use super::rivals::{deviance, dispersion, m3drop, negative_binomial, pearson, vst, wilcoxon};
use super::{Ranking, Settings, ddg};
use crate::Result;
use crate::counts::{Census, Stratum, Tally};

/// A way to rank genes. Each is defined beside its statistic.
#[derive(Clone, Copy)]
pub struct Method {
    pub(super) name: &'static str,
    pub(super) aliases: &'static [&'static str],
    pub(super) help: &'static str,
    pub(super) has_batch_rule: bool,
    /// Its sums beyond the tallies.
    pub(super) needs: Option<Need>,
    pub(super) rank: fn(&Job) -> Result<Ranking>,
}

impl Method {
    pub const ALL: &[Self] = &[
        Self::DDG,
        Self::DDG_DEPTH,
        vst::METHOD,
        dispersion::METHOD,
        pearson::METHOD,
        deviance::METHOD,
        m3drop::METHOD,
        negative_binomial::NBDROP,
        negative_binomial::NBDISP,
        Self::WILCOXON,
    ];
    pub const DDG: Self = ddg::PUBLISHED;
    pub const DDG_DEPTH: Self = ddg::DEPTH_AWARE;
    pub const WILCOXON: Self = wilcoxon::METHOD;

    pub fn name(self) -> &'static str {
        self.name
    }
}

/// One method's work on one group of cells.
pub(super) struct Job<'a> {
    pub method: Method,
    pub census: &'a Census,
    /// The group's batches, among the strata of the census.
    pub strata: Range<usize>,
    /// Their sum.
    pub whole: &'a Tally,
    pub sums: &'a Gathered,
    pub candidates: &'a [bool],
    pub settings: &'a Settings,
}

impl Job<'_> {
    pub fn batches(&self) -> &[Stratum] {
        &self.census.strata[self.strata.clone()]
    }

    /// Whether the user divided the cells into batches, even if into one.
    pub fn is_batched(&self) -> bool {
        self.batches().iter().any(|batch| !batch.batch.is_empty())
    }
}

impl PartialEq for Method {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for Method {}

impl std::fmt::Debug for Method {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(self.name)
    }
}

impl clap::ValueEnum for Method {
    fn value_variants<'a>() -> &'a [Self] {
        Self::ALL
    }

    fn to_possible_value(&self) -> Option<PossibleValue> {
        Some(PossibleValue::new(self.name).aliases(self.aliases).help(self.help))
    }
}
