//! A run in figures and sentences: for `summary.json`, the terminal and the top of the report.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{Results, group_folders, test_names};
use crate::basics::{Calibration, Call, Comparison, Parameter, SHARE_AT_TARGET, VariableGenes};
use crate::error::listed;
use crate::output::report::format::{count, number, percent};
use crate::stats::sample::{median, range};

impl Results<'_> {
    pub(super) fn cells(&self) -> usize {
        self.fits.labels.barcodes.iter().map(Vec::len).sum()
    }

    /// The variant of the model, in a few words.
    pub fn variant(&self) -> String {
        let model = if self.fits.model.regression { "regression model" } else { "2016 model" };
        match self.fits.labels.spikes {
            0 => format!("{model} without spike-ins"),
            spikes => format!("{model} with {} spike-ins", count(spikes)),
        }
    }

    /// The contents of `summary.json` that do not depend on how the counts were read.
    pub fn summary(&self) -> Value {
        let (fits, labels) = (self.fits, &self.fits.labels);
        let comparisons =
            self.findings.comparisons.iter().map(|(pair, comparison)| self.comparison_summary(*pair, comparison));
        json!({
            "method": "basics",
            "parameters": { "model": fits.model, "sampling": fits.sampling, "filters": labels.filters, "decisions": self.questions },
            "n_cells": self.cells(),
            "n_genes": labels.gene_ids.len(),
            "n_spikes": labels.spikes,
            "converged": fits.groups.iter().all(|group| group.reached_target()),
            "groups": (0..fits.groups.len()).map(|group| self.group_summary(group)).collect::<Value>(),
            "comparisons": comparisons.collect::<Value>(),
            "warnings": self.warnings(),
            "dropped": labels.left_out,
        })
    }

    fn group_summary(&self, index: usize) -> Value {
        let (group, within) = (&self.fits.groups[index], &self.findings.within[index]);
        let diagnostics = Parameter::ALL.into_iter().filter(|&parameter| group.draws.has(parameter)).map(|parameter| {
            let mut sizes: Vec<f64> = group.summaries[parameter].iter().map(|summary| summary.ess).collect();
            let r_hat = range(group.summaries[parameter].iter().map(|summary| summary.r_hat)).1;
            (
                parameter.name(),
                json!({ "ess_min": range(sizes.clone()).0, "ess_median": median(&mut sizes), "rhat_max": r_hat }),
            )
        });
        let variable = |genes: &VariableGenes| json!({ "called": genes.called.len(), "cut": genes.cut, "threshold": genes.calibration.chosen });
        json!({
            "name": group.record.name,
            "folder": group_folders(self.fits)[index],
            "n_cells": group.record.batches.len(),
            "batches": group.record.batch_names,
            "sweeps_per_chain": group.record.sweeps,
            "draws": group.draws.count(),
            "converged": group.reached_target(),
            "ess_reached": group.ess_reached(),
            "genes_not_converged": group.wholly_converged().iter().filter(|&&converged| !converged).count(),
            "diagnostics": diagnostics.collect::<Value>(),
            "highly_variable": variable(&within.highly_variable),
            "lowly_variable": variable(&within.lowly_variable),
        })
    }

    fn comparison_summary(&self, pair: [usize; 2], comparison: &Comparison) -> Value {
        let names = self.fits.names(pair);
        let mut summary = json!({ "group_1": names[0], "group_2": names[1], "offset": comparison.offset, "content_ratio": comparison.content });
        for test in &comparison.tests {
            let mut calls: BTreeMap<String, usize> = BTreeMap::new();
            test.changes.iter().for_each(|change| *calls.entry(change.call.label(names)).or_default() += 1);
            summary[test_names(test.parameter).0] =
                json!({ "min_log2fc": test.min_log2fc, "threshold": test.calibration.chosen, "calls": calls });
        }
        summary
    }

    /// What the filters left out, if anything.
    pub fn filtered(&self) -> Option<String> {
        let (left_out, filters) = (&self.fits.labels.left_out, self.fits.labels.filters);
        let rare = format!(
            "genes with under {} UMIs or seen in under {} (or two) of every group's cells",
            count(filters.min_gene_umis),
            percent(filters.min_gene_share)
        );
        let parts = [
            (left_out.genes_under_filters, rare.as_str()),
            (left_out.unused_spikes, "ERCC rows whose molecules were not given"),
            (left_out.cells_without_group, "cells without a group"),
            (left_out.cells_without_counts, "cells without counts"),
            (left_out.cells_without_spikes, "cells without spike-in counts"),
        ];
        let parts: Vec<String> =
            parts.iter().filter(|part| part.0 > 0).map(|(n, what)| format!("{} {what}", count(*n))).collect();
        (!parts.is_empty()).then(|| format!("Filtered out {}.", parts.join("; ")))
    }

    /// A sentence on each group and on each comparison.
    pub fn sentences(&self) -> Vec<String> {
        let groups = self.fits.groups.iter().zip(&self.findings.within).map(|(group, within)| {
            format!(
                "{}: {} cells; ESS {} for {:.0}% of {} genes; {} highly and {} lowly variable.",
                group.record.name,
                count(group.record.batches.len()),
                count(group.ess_reached() as u64),
                100.0 * SHARE_AT_TARGET,
                count(self.fits.labels.gene_ids.len()),
                count(within.highly_variable.called.len()),
                count(within.lowly_variable.called.len()),
            )
        });
        let comparisons = self.findings.comparisons.iter().map(|(pair, comparison)| {
            let [first, second] = self.fits.names(*pair);
            let tests = comparison.tests.iter().map(|test| {
                let [up, down] = [0, 1].map(|group| count(test.count(Call::Up(group))));
                format!("{} {up} and {down}", test_names(test.parameter).1)
            });
            let withheld = match comparison.withheld() {
                0 => String::new(),
                calls => format!(" Withheld as likely chance: {}.", count(calls)),
            };
            format!("Genes higher in {first} and in {second}: {}.{withheld}", tests.collect::<Vec<_>>().join("; "))
        });
        groups.chain(comparisons).collect()
    }

    /// What the user must know before trusting the calls.
    pub fn warnings(&self) -> Vec<String> {
        let (fits, mut warnings) = (self.fits, Vec::new());
        let small = &fits.labels.left_out.small_groups;
        if !small.is_empty() {
            let groups = listed(small.iter().map(|(name, cells)| format!("{name} ({cells})")), 8);
            warnings.push(format!("These groups have too few cells and were not fitted: {groups}."));
        }
        for group in fits.groups.iter().filter(|group| !group.reached_target()) {
            warnings.push(format!(
                "{} has not converged: it reached an ESS of {}, not {}, at the cap of {} sweeps. {} genes are not called \
                 for that reason. Raise --max-sweeps.",
                group.record.name,
                count(group.ess_reached() as u64),
                count(group.record.target_ess as u64),
                count(fits.sampling.max_sweeps),
                count(group.wholly_converged().iter().filter(|&&converged| !converged).count()),
            ));
        }
        if fits.labels.spikes == 0 && fits.groups.iter().any(|group| group.record.batch_names.len() == 1) {
            warnings.push(
                "Without spike-ins, technical noise is meant to be learnt from two or more batches of each group \
                 (--batch-by). With one, read theta and the variance shares with caution."
                    .to_owned(),
            );
        }
        let mut misses = Vec::new();
        let mut check = |what: String, calibration: &Calibration, calls: usize| {
            if let Some(efdr) = calibration.chosen.efdr.filter(|_| calls > 0 && calibration.exceeds_target()) {
                misses.push(format!("{what} ({} for {} genes)", number(efdr), count(calls)));
            }
        };
        for (pair, comparison) in &self.findings.comparisons {
            for test in &comparison.tests {
                let what = format!("{} of {}", test_names(test.parameter).1, fits.names(*pair).join(" against "));
                check(what, &test.calibration, test.called());
            }
        }
        for (group, within) in fits.groups.iter().zip(&self.findings.within) {
            for (tail, genes) in [("highly", &within.highly_variable), ("lowly", &within.lowly_variable)] {
                check(
                    format!("{tail} variable genes of {}", group.record.name),
                    &genes.calibration,
                    genes.called.len(),
                );
            }
        }
        if !misses.is_empty() {
            warnings.push(format!("The nearest attainable EFDR is well above its target for: {}.", listed(misses, 6)));
        }
        warnings
    }
}
