//! The overall difference in expression between two groups, which is removed before their means are compared.

use ndarray::{Axis, s};
use rayon::prelude::*;
use serde::Serialize;

use super::draws::{Draws, Parameter, Value};
use super::vector::exponentials;
use crate::stats::sample::{median, middle, quantile};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum OffsetRule {
    /// The ratio of the median `mu`, over genes whose `mu` averages at least 1: the rule of the R package.
    Median,
    /// The ratio of the summed `mu`: the rule of the 2016 paper.
    Sum,
    /// No correction. With spike-ins this compares absolute numbers of molecules.
    None,
}

/// The ratio of two groups' total expression: with spike-ins, their relative mRNA content per cell.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct ContentRatio {
    pub median: f64,
    /// The ends of the central 95% interval.
    pub lower: f64,
    pub upper: f64,
}

/// Pairs the draws of two groups in order. If one has more, evenly spaced ones are used.
pub(super) fn paired_draws(first: usize, second: usize) -> Vec<(usize, usize)> {
    let pairs = first.min(second);
    (0..pairs).map(|pair| (pair * first / pairs, pair * second / pairs)).collect()
}

/// Applies `statistic` to each draw's values of the given rows.
pub(super) fn across_rows<T: Value>(
    draws: &Draws<T>,
    parameter: Parameter,
    rows: &[usize],
    statistic: impl Fn(&mut [f64]) -> f64 + Sync,
) -> Vec<f64> {
    // Sixteen draws at a time use the whole of each cache line that is read.
    let strips: Vec<_> = draws[parameter].axis_chunks_iter(Axis(1), 16).collect();
    let of_strip = |strip: &ndarray::ArrayView2<T>| -> Vec<f64> {
        let mut columns = vec![Vec::with_capacity(rows.len()); strip.ncols()];
        for &row in rows {
            columns.iter_mut().zip(strip.slice(s![row, ..])).for_each(|(column, &value)| column.push(value.into()));
        }
        columns.iter_mut().map(|column| statistic(column)).collect()
    };
    strips.par_iter().flat_map_iter(of_strip).collect()
}

/// The median of numbers given by their logs.
pub(super) fn median_of_exponentials(logs: &mut [f64]) -> f64 {
    let (lower, upper) = middle(logs);
    (lower.exp() + upper.exp()) / 2.0
}

/// The sorted draws of the ratio between the groups of a statistic of `ln mu` over `genes`.
fn ratios<T: Value>(groups: [&Draws<T>; 2], genes: &[usize], statistic: fn(&mut [f64]) -> f64) -> Vec<f64> {
    let [first, second] = groups.map(|draws| across_rows(draws, Parameter::LogMu, genes, statistic));
    let mut ratios: Vec<f64> =
        paired_draws(first.len(), second.len()).iter().map(|&(a, b)| first[a] / second[b]).collect();
    ratios.sort_by(f64::total_cmp);
    ratios
}

pub fn content_ratio<T: Value>(groups: [&Draws<T>; 2]) -> ContentRatio {
    let all: Vec<usize> = (0..groups[0].rows(Parameter::LogMu)).collect();
    let ratios = ratios(groups, &all, |logs| exponentials(logs).iter().sum());
    let [median, lower, upper] = [0.5, 0.025, 0.975].map(|share| quantile(&ratios, share));
    ContentRatio { median, lower, upper }
}

impl OffsetRule {
    /// The factor by which the first group's `mu` is divided.
    pub fn offset<T: Value>(self, groups: [&Draws<T>; 2]) -> f64 {
        match self {
            OffsetRule::None => 1.0,
            OffsetRule::Sum => content_ratio(groups).median,
            OffsetRule::Median => {
                let ratio = |genes: &[usize]| quantile(&ratios(groups, genes, median_of_exponentials), 0.5);
                let all: Vec<usize> = (0..groups[0].rows(Parameter::LogMu)).collect();
                let rough = ratio(&all);
                let is_expressed = |&gene: &usize| {
                    let [a, b] = groups.map(|draws| median(&mut exponentials(draws.row(Parameter::LogMu, gene))));
                    (a / rough + b) / 2.0 >= 1.0
                };
                let expressed: Vec<usize> = all.into_par_iter().filter(is_expressed).collect();
                if expressed.is_empty() { rough } else { ratio(&expressed) }
            }
        }
    }
}
