//! `ddg select`: rank and select genes.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use scddg::input::tally_file::is_tally;
use scddg::output::RunFolder;
use scddg::select::{Method, Settings, select, select_from_census};

use super::Context;
use super::console::write_data;
use super::options::{DataOptions, DesignOptions, INPUTS, TestOptions, distinct};
use super::provenance::Provenance;
use super::results::{OutputOptions, Results};
use super::rival_options::RivalOptions;

/// Rank the genes of a count matrix and select the informative ones
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(value_name = "INPUT", help = format!("{INPUTS}, and may be tallies"), required = true)]
    inputs: Vec<PathBuf>,

    /// Folder for ranked.tsv, selected.txt, summary.json and report.html [default: the table to stdout]
    #[arg(long, short, value_name = "DIR", required_if_eq("xlsx", "true"))]
    output: Option<PathBuf>,

    #[command(flatten)]
    options: SelectOptions,
}

const EXAMPLES: &str = "\
Examples:
  ddg select filtered_feature_bc_matrix -o results
  ddg select data.h5ad --layer counts --exclude mitochondrial,ribosomal --top 2000 -o results
  ddg select day0.h5 day7.h5 --batch-by input -o results
  ddg select pbmc --cell-metadata cells.csv --group-by cell_type -o results
  ddg select raw_feature_bc_matrix --min-umis 500 | head";

const SEVERAL_TABLES: &str = "several methods or groups give several tables: name a folder for them with -o";

/// All that `select` and `batch` share.
#[derive(clap::Args, Clone, Debug)]
pub struct SelectOptions {
    #[command(flatten)]
    pub output: OutputOptions,

    /// How to rank genes; several, separated by commas, get a folder each
    #[arg(long, value_enum, value_delimiter = ',', ignore_case = true, default_value = "ddg", help_heading = "Test")]
    pub method: Vec<Method>,

    #[command(flatten)]
    pub test: TestOptions,

    #[command(flatten)]
    pub design: DesignOptions,

    /// The metadata column of known cell types, for the wilcoxon method
    #[arg(long, value_name = "COLUMN", help_heading = "Cells")]
    pub label: Option<String>,

    #[command(flatten)]
    pub data: DataOptions,

    #[command(flatten)]
    pub rivals: RivalOptions,
}

impl SelectOptions {
    pub fn settings(&self) -> Settings {
        Settings { methods: distinct(&self.method), rivals: self.rivals.settings(), ..self.test.settings(&self.data) }
    }

    pub fn select(&self, inputs: &[PathBuf]) -> Result<Results> {
        let started = Instant::now();
        if inputs.iter().any(|path| is_tally(path)) {
            return self.select_from_tallies(inputs, started);
        }
        let (mut settings, dataset) = (self.settings(), self.data.open(inputs)?);
        let design = self.design.design(&dataset, self.label.as_deref())?;
        let mut provenance = Provenance::of(&dataset, &self.data, &self.design);
        provenance.parameters.extend(self.label.clone().map(|label| ("label".to_owned(), label.into())));
        settings.spikes = self.test.capture.read_spikes(dataset.source.genes(), &mut provenance)?;
        let selection = select(&*dataset.source, &design, &dataset.candidates, &settings)
            .map_err(|error| name_input(error, inputs))?;
        let cells: u64 = selection.census.strata.iter().map(|stratum| stratum.tally.cells()).sum();
        provenance.dropped.cells_under_min_umis = dataset.source.barcodes().len() - cells as usize;
        Ok(Results { selection, settings, provenance, started })
    }

    fn select_from_tallies(&self, inputs: &[PathBuf], started: Instant) -> Result<Results> {
        let (tallied, mut provenance) = super::tally::gather(inputs, &self.data, &self.design, None)?;
        provenance.notes.extend(tallied.gaps());
        let mut settings = self.settings();
        settings.all_barcodes |= tallied.parameters.get("all_barcodes") == Some(&true.into());
        settings.spikes = self.test.capture.read_spikes(&tallied.census.genes, &mut provenance)?;
        let selection = select_from_census(tallied.census, &tallied.candidates, &settings)
            .map_err(|error| name_input(error, inputs))?;
        Ok(Results { selection, settings, provenance, started })
    }
}

/// The statistics know no files, so their refusals get the input's name here.
pub fn name_input(error: scddg::Error, inputs: &[PathBuf]) -> scddg::Error {
    match (error, inputs) {
        (scddg::Error::Unsuitable(problem), [input]) => scddg::Error::file(input, problem),
        (error, _) => error,
    }
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let options = &self.options;
        if self.output.is_none() && (options.design.group_by.is_some() || options.settings().methods.len() > 1) {
            super::usage_error(SEVERAL_TABLES);
        }
        let results = context.console.watching(&options.data.meter, || options.select(&self.inputs))?;
        if let Some(folder) = &self.output {
            let run = RunFolder::open(folder, "select", &results.provenance.files)?;
            let (summary, _) = results.write(&run, &options.output)?;
            run.finish(summary)?;
        } else if results.is_grouped() {
            super::usage_error(SEVERAL_TABLES);
        } else {
            write_data(|out| results.write_first_table(out))?;
        }
        results.tell(&context.console);
        if let Some(folder) = &self.output {
            context.console.say(format_args!("Wrote {}.", folder.display()));
        }
        Ok(())
    }
}
