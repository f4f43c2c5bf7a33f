//! Tests of changes in mean, over-dispersion and residual over-dispersion between two groups.

use std::f64::consts::{LN_2, LOG2_E};

use rayon::prelude::*;
use serde::Serialize;

use super::Model;
use super::chance::{Candidate, Spread, spreads, withheld};
use super::draws::{ByParameter, Draws, Parameter, Value};
use super::evidence::{Calibration, Evidence};
use super::offset::{ContentRatio, OffsetRule, content_ratio, paired_draws};
use super::posterior::Posterior;
use super::vector::exponentials;
use crate::stats::chain::autoregressive_ess;
use crate::stats::sample::median;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rules {
    pub offset: OffsetRule,
    /// The least change of interest in mean, over-dispersion and residual over-dispersion, each in log2.
    pub min_log2fc: [f64; 3],
    pub evidence: Evidence,
    /// Genes with no more effective draws than this in either group, by [`autoregressive_ess`], are not called.
    pub min_ess: Option<f64>,
    /// A change in mean is called only if one group has this many cells with a count; a change in variability, if both do.
    pub min_cells: usize,
    /// Whether to withhold calls that two samples of one population would give too. Neither the package nor the paper
    /// does. It needs a target rate, so a fixed threshold turns it off.
    pub chance_check: bool,
}

impl Rules {
    /// The defaults of the R package, with a 1.5-fold least change.
    pub const PACKAGE: Rules = Rules {
        offset: OffsetRule::Median,
        min_log2fc: [0.584_962_500_721_156_2; 3],
        evidence: Evidence::package(0.05),
        min_ess: Some(100.0),
        min_cells: 2,
        chance_check: true,
    };

    /// The rules of Vallejos, Richardson and Marioni (2016), with a least change of 0.4 in natural log.
    pub const PAPER: Rules = Rules {
        offset: OffsetRule::Sum,
        min_log2fc: [0.4 * LOG2_E; 3],
        evidence: Evidence::paper(0.05),
        min_ess: None,
        min_cells: 2,
        chance_check: true,
    };
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Call {
    NoDiff,
    /// Higher in the first (0) or the second (1) group.
    Up(usize),
    /// Probable enough, but the estimate is below the least change of interest.
    ExcludedSmallDiff,
    /// Probable enough, but too many changes this weak are expected by chance.
    ExcludedChance,
    /// Over-dispersion falls with the mean, so it is compared only where the mean has been found not to differ.
    ExcludedFromTesting,
    ExcludedFewCells,
    ExcludedByUser,
    ExcludedLowEss,
    ExcludedNotConverged,
}

impl Call {
    /// The word for this call in tables, given the names of the two groups.
    pub fn label(self, groups: [&str; 2]) -> String {
        match self {
            Call::Up(group) => format!("{}+", groups[group]),
            Call::ExcludedLowEss => "ExcludedLowESS".to_owned(),
            other => format!("{other:?}"),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Change {
    /// The posterior median of the first group's value less the second's, in log2.
    pub log2fc: f64,
    /// The posterior probability that the change exceeds the least change of interest, in either direction.
    pub probability: f64,
    pub call: Call,
}

pub struct Test {
    pub parameter: Parameter,
    pub min_log2fc: f64,
    pub calibration: Calibration,
    pub changes: Vec<Change>,
}

impl Test {
    pub fn count(&self, call: Call) -> usize {
        self.changes.iter().filter(|change| change.call == call).count()
    }

    /// The number of genes found to be higher in either group.
    pub fn called(&self) -> usize {
        self.count(Call::Up(0)) + self.count(Call::Up(1))
    }
}

pub struct Comparison {
    /// The factor by which the first group's `mu` was divided.
    pub offset: f64,
    /// With spike-ins only, since nothing else tells content from capture.
    pub content: Option<ContentRatio>,
    /// Mean, over-dispersion and, with regression, residual over-dispersion.
    pub tests: Vec<Test>,
}

impl Comparison {
    /// The number of calls, over all tests, that [`Rules::chance_check`] took back.
    pub fn withheld(&self) -> usize {
        self.tests.iter().map(|test| test.count(Call::ExcludedChance)).sum()
    }
}

/// What the decision rules need of a fitted group.
pub struct Fitted<'a, T = f32> {
    pub draws: &'a Draws<T>,
    pub cells_detected: &'a [usize],
    /// For each parameter of the genes, which of them have converged.
    pub converged: ByParameter<Vec<bool>>,
    /// For each parameter of the genes. Only [`Rules::chance_check`] reads them.
    pub spreads: ByParameter<Vec<Spread>>,
}

impl<'a> Fitted<'a> {
    pub fn new(posterior: &'a Posterior, model: &Model) -> Self {
        let (draws, cells_detected) = (&posterior.draws, &posterior.record.cells_detected);
        let mut fitted = Fitted { draws, cells_detected, converged: Default::default(), spreads: Default::default() };
        for parameter in Parameter::OF_GENES {
            fitted.converged[parameter] = posterior.converged(parameter);
            fitted.spreads[parameter] = spreads(posterior, model, parameter);
        }
        fitted
    }
}

/// Compares two fits of the same genes and model. If `wanted` is given, only the genes it marks can be called.
pub fn compare<T: Value>(groups: [&Fitted<T>; 2], rules: &Rules, wanted: Option<&[bool]>) -> Comparison {
    let draws = groups.map(|group| group.draws);
    let offset = rules.offset.offset(draws);
    let pairs = paired_draws(draws[0].count(), draws[1].count());
    let mut tests: Vec<Test> = Vec::new();
    for (parameter, min_log2fc) in Parameter::OF_GENES.into_iter().zip(rules.min_log2fc) {
        if !draws.iter().all(|draws| draws.has(parameter)) {
            continue;
        }
        let shift = if parameter == Parameter::LogMu { offset.ln() } else { 0.0 };
        let measure = |gene: usize| {
            let [first, second] = draws.map(|draws| draws.row(parameter, gene));
            let mut changes: Vec<f64> =
                pairs.iter().map(|&(a, b)| first[a].into() - second[b].into() - shift).collect();
            let probability = tail_probability(&changes, min_log2fc * LN_2);
            let mean_call = tests.first().map(|mean| mean.changes[gene].call);
            let is_wanted = wanted.is_none_or(|wanted| wanted[gene]);
            let call = exclusion(groups, rules, parameter, gene, mean_call, is_wanted).unwrap_or(Call::NoDiff);
            Change { log2fc: median(&mut changes) * LOG2_E, probability, call }
        };
        let mut changes: Vec<Change> = (0..draws[0].rows(parameter)).into_par_iter().map(measure).collect();
        let eligible = changes.iter_mut().filter(|change| change.call == Call::NoDiff).collect::<Vec<_>>();
        let calibration = rules.evidence.calibrate(eligible.iter().map(|change| change.probability).collect());
        for change in eligible.into_iter().filter(|change| change.probability > calibration.chosen.probability) {
            let is_small = change.log2fc.abs() < min_log2fc;
            change.call = if is_small { Call::ExcludedSmallDiff } else { Call::Up(usize::from(change.log2fc < 0.0)) };
        }
        let mut test = Test { parameter, min_log2fc, calibration, changes };
        if let Some(target) = test.calibration.target.filter(|_| rules.chance_check) {
            withhold_chance_calls(&mut test, groups, target);
        }
        tests.push(test);
    }
    Comparison { offset, content: draws[0].has(Parameter::LogPhi).then(|| content_ratio(draws)), tests }
}

fn withhold_chance_calls<T>(test: &mut Test, groups: [&Fitted<T>; 2], target: f64) {
    let was_tested =
        |&gene: &usize| matches!(test.changes[gene].call, Call::NoDiff | Call::Up(_) | Call::ExcludedSmallDiff);
    let genes: Vec<usize> = (0..test.changes.len()).filter(was_tested).collect();
    let candidate = |&gene: &usize| {
        let ([a, b], change) = (groups.map(|group| group.spreads[test.parameter][gene]), test.changes[gene]);
        let spread = Spread { posterior: a.posterior + b.posterior, sampling: a.sampling + b.sampling };
        Candidate { change: change.log2fc * LN_2, spread, is_called: matches!(change.call, Call::Up(_)) }
    };
    let candidates: Vec<Candidate> = genes.iter().map(candidate).collect();
    let withheld = withheld(&candidates, test.min_log2fc * LN_2, test.calibration.chosen.probability, target);
    for (gene, _) in genes.into_iter().zip(withheld).filter(|&(_, is_withheld)| is_withheld) {
        test.changes[gene].call = Call::ExcludedChance;
    }
}

/// The share of changes beyond `least`. For a `least` of 0, which all exceed, it is `2 max(p, 1 - p) - 1` for the share
/// `p` of positive changes (Bochkina and Richardson 2007).
fn tail_probability(changes: &[f64], least: f64) -> f64 {
    let share = |count: usize| count as f64 / changes.len() as f64;
    if least > 0.0 {
        return share(changes.iter().filter(|change| change.abs() > least).count());
    }
    let positive = share(changes.iter().filter(|&&change| change > 0.0).count());
    2.0 * positive.max(1.0 - positive) - 1.0
}

/// Why a gene takes no part in a test, if it does not.
fn exclusion<T: Value>(
    groups: [&Fitted<T>; 2],
    rules: &Rules,
    parameter: Parameter,
    gene: usize,
    mean_call: Option<Call>,
    is_wanted: bool,
) -> Option<Call> {
    let ess = |group: &&Fitted<T>| {
        let row = group.draws.row(parameter, gene);
        let is_log = parameter != Parameter::Epsilon;
        autoregressive_ess(if is_log { exponentials(row) } else { row.iter().map(|&value| value.into()).collect() })
    };
    let [a, b] = groups.map(|group| group.cells_detected[gene]);
    let detected = if parameter == Parameter::LogMu { a.max(b) } else { a.min(b) };
    let is_unreported = parameter != Parameter::LogMu && groups[0].draws.has(Parameter::Epsilon) && detected < 2;
    if !groups.iter().all(|group| group.converged[parameter][gene]) {
        Some(Call::ExcludedNotConverged)
    } else if rules.min_ess.is_some_and(|least| groups.iter().any(|group| ess(group) <= least)) {
        Some(Call::ExcludedLowEss)
    } else if !is_wanted {
        Some(Call::ExcludedByUser)
    } else if is_unreported || (parameter == Parameter::LogDelta && mean_call != Some(Call::NoDiff)) {
        Some(Call::ExcludedFromTesting)
    } else {
        (detected < rules.min_cells).then_some(Call::ExcludedFewCells)
    }
}
