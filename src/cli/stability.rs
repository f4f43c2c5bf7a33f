//! `ddg stability`: how the selection moves with capture probability, depth and cell number.

use std::path::PathBuf;

use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use scddg::output::report::format::{percent, short_percent};
use scddg::output::{RunFolder, stability as output};
use scddg::select::{CAPTURE_PROBS, DEFAULT_FDR, Method, Null, Settings};
use scddg::stability::{MAX_LEVELS, Measure, Plan, Repeat, Stability, Study};
use scddg::wording::counted;
use serde_json::json;

use super::Context;
use super::console::Console;
use super::options::{CaptureOptions, DataOptions, DesignOptions, INPUTS, probability, rate, whole};
use super::provenance::Provenance;
use super::select::name_input;

/// See how a DDG selection moves with capture probability, depth and cell number
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(value_name = "INPUT", help = INPUTS, required = true)]
    inputs: Vec<PathBuf>,

    /// Folder for stability.tsv, gene_frequency.tsv, summary.json and report.html
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,

    /// Random repeats at each fraction
    #[arg(long, value_name = "N", default_value_t = 10, value_parser = whole(1, 1000))]
    repeats: usize,

    /// Capture probabilities to try
    #[arg(long, value_name = "P", value_delimiter = ',', default_values_t = CAPTURE_PROBS, value_parser = probability)]
    capture_probs: Vec<f64>,

    /// Fractions of the UMIs to keep
    #[arg(long, value_name = "F", value_delimiter = ',', default_value = "0.25,0.5,0.9", value_parser = probability)]
    umi_fractions: Vec<f64>,

    /// Fractions of the cells to keep
    #[arg(long, value_name = "F", value_delimiter = ',', default_value = "0.05,0.1,0.25,0.5,0.75", value_parser = probability)]
    cell_fractions: Vec<f64>,

    /// The test to study
    #[arg(long, default_value = "ddg", help_heading = "Test", value_parser = PossibleValuesParser::new(["ddg", "ddg-depth"])
        .map(|name| if name == "ddg" { Method::DDG } else { Method::DDG_DEPTH }))]
    method: Method,

    #[command(flatten)]
    capture: CaptureOptions,

    /// False discovery rate
    #[arg(long, value_name = "Q", default_value_t = DEFAULT_FDR, value_parser = rate, help_heading = "Test")]
    fdr: f64,

    /// Test within the values of this metadata column, and draw cells from each in proportion
    #[arg(long, value_name = "COLUMN", help_heading = "Cells")]
    batch_by: Option<String>,

    /// The metadata column of known cell types, to compare every selection with the Wilcoxon set
    #[arg(long, value_name = "COLUMN", help_heading = "Cells")]
    label: Option<String>,

    #[command(flatten)]
    data: DataOptions,
}

const EXAMPLES: &str = "\
Examples:
  ddg stability filtered_feature_bc_matrix -o stability
  ddg stability data.h5ad --method ddg-depth --repeats 20 --umi-fractions 0.1,0.5 -o stability";

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let plan = self.plan(context.seed);
        let dataset = self.data.open(&self.inputs)?;
        let design_options = DesignOptions { batch_by: self.batch_by.clone(), ..Default::default() };
        let design = design_options.design(&dataset, self.label.as_deref())?;
        let mut provenance = Provenance::of(&dataset, &self.data, &design_options);
        let spikes = self.capture.read_spikes(dataset.source.genes(), &mut provenance)?;
        let settings = Settings {
            methods: vec![self.method],
            spikes,
            fdr: Some(self.fdr),
            min_umis: self.data.min_umis,
            all_barcodes: self.data.all_barcodes,
            ..self.capture.settings()
        };
        let staging = RunFolder::open(&self.output, "stability", &provenance.files)?;

        let study = || Stability::of(&*dataset.source, &design, &dataset.candidates, &settings, &plan);
        let stability =
            context.console.watching(&self.data.meter, study).map_err(|error| name_input(error, &self.inputs))?;
        let Repeat { cells, tested, selected, .. } = stability.whole;
        provenance.dropped.cells_under_min_umis = dataset.source.barcodes().len() - cells as usize;

        let capture_prob = if let Null::Capture(prob) = stability.null { Some(prob) } else { None };
        let parameters = json!({
            "method": self.method.name(), "capture_prob": capture_prob, "fdr": self.fdr, "repeats": plan.repeats, "seed": plan.seed,
            "capture_probs": capture_prob.map(|_| &plan.capture_probs), "umi_fractions": plan.umi_fractions,
            "cell_fractions": plan.cell_fractions, "label": self.label,
        });
        provenance.parameters.extend(parameters.as_object().cloned().unwrap_or_default());
        let (genes, order) = (dataset.source.genes(), stability.order());
        staging.write_table("stability.tsv", &output::conditions(&stability))?;
        staging.write_table("gene_frequency.tsv", &output::frequencies(&stability, genes, &order))?;
        let figures = json!({
            "method": self.method.name(), "n_cells": cells, "n_genes": genes.len(), "n_tested": tested, "n_selected": selected,
            "n_wilcoxon": stability.references.wilcoxon.as_ref().map(Vec::len),
        });
        staging.write_all("", output::report(&stability, genes, &order, &provenance.origin()).files())?;
        staging.finish(provenance.summary("stability", figures))?;

        provenance.tell(&context.console);
        context.console.say(format_args!(
            "{} selected {} in {}.",
            self.method.name(),
            counted(selected, "gene"),
            counted(cells, "cell")
        ));
        if selected > 0 {
            tell_recovery(&stability, &context.console);
        }
        context.console.say(format_args!("Wrote {}.", self.output.display()));
        Ok(())
    }

    fn plan(&self, seed: u64) -> Plan {
        let rising = |levels: &[f64]| {
            if levels.len() > MAX_LEVELS {
                super::usage_error(format_args!("a study takes at most {MAX_LEVELS} levels, not {}", levels.len()));
            }
            let mut levels = levels.to_vec();
            levels.sort_by(f64::total_cmp);
            levels.dedup();
            levels
        };
        Plan {
            capture_probs: rising(&self.capture_probs),
            umi_fractions: rising(&self.umi_fractions),
            cell_fractions: rising(&self.cell_fractions),
            repeats: self.repeats,
            seed,
        }
    }
}

fn tell_recovery(stability: &Stability, console: &Console) {
    for (study, noun) in [(Study::Thinning, "UMIs"), (Study::Subsampling, "cells")] {
        let levels = stability
            .study(study)
            .map(|at| format!("{} with {}", percent(at.mean(Measure::RECOVERY).mean), short_percent(at.level)));
        console.say(format_args!("Found again: {} of the {noun}.", levels.collect::<Vec<_>>().join(", ")));
    }
}
