//! What `evaluate` and `modules` share: holding the counts in memory, and opening and delivering their results.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use scddg::counts::{InMemory, Source, Tally, cell_depths};
use scddg::evaluate::{Labels, sample};
use scddg::input::Dataset;
use scddg::output::report::Report;
use scddg::output::selection::as_options;
use scddg::output::{RunFolder, Staging, Table};
use scddg::select::check_counts;
use scddg::wording::count;

use super::Context;
use super::console::write_data;
use super::options::{DataOptions, DesignOptions, INPUTS, whole};
use super::provenance::Provenance;

#[derive(clap::Args)]
pub struct HoldingOptions {
    #[arg(value_name = "INPUT", help = INPUTS, required = true)]
    pub inputs: Vec<PathBuf>,

    /// Folder for the tables, summary.json and report.html [default: the main table to stdout]
    #[arg(long, short, value_name = "DIR")]
    pub output: Option<PathBuf>,

    /// The metadata column of known cell types
    #[arg(long, value_name = "COLUMN", help_heading = "Cells")]
    pub label: Option<String>,

    /// Of more cells than this, a seeded sample of this size is held in memory
    #[arg(long, value_name = "N", default_value_t = 50_000, value_parser = whole(1, usize::MAX), help_heading = "Cells")]
    pub max_cells: usize,

    #[command(flatten)]
    pub data: DataOptions,
}

/// A data set whose counts are in memory.
pub struct Held {
    pub counts: Arc<InMemory>,
    pub labels: Option<Labels>,
    /// The number of cells before any were sampled.
    pub all_cells: usize,
    pub provenance: Provenance,
}

/// What a command has to deliver.
pub struct Results<'a> {
    pub command: &'static str,
    /// Of the report.
    pub title: &'static str,
    pub table: Table<'a>,
    pub summary: serde_json::Value,
}

impl HoldingOptions {
    /// Opens the inputs and applies every filter. Too large a data set is first read once to check its cells.
    pub fn open(&self) -> scddg::Result<Dataset> {
        let mut dataset = self.data.open(&self.inputs)?;
        // A misspelt column should not wait for the counts.
        self.labels(&dataset)?;
        if self.data.min_umis > 0 || self.is_too_large(&dataset) {
            let depths = cell_depths(&*dataset.source)?;
            dataset.keep_deep_cells(&depths, self.data.min_umis);
            let kept = depths.into_iter().filter(|&depth| depth >= self.data.min_umis).map(|depth| (depth, 1));
            check_counts(&Tally { depths: kept.collect(), ..Tally::default() }, self.data.all_barcodes)?;
        }
        Ok(dataset)
    }

    pub fn is_too_large(&self, dataset: &Dataset) -> bool {
        dataset.source.barcodes().len() > self.max_cells
    }

    fn labels(&self, dataset: &Dataset) -> scddg::Result<Option<Labels>> {
        self.label.as_deref().map(|column| dataset.factor(column).map(|factor| Labels::of(&factor))).transpose()
    }

    /// Reads the counts, or those of a sample of the cells, into memory. `dataset` then reads from there.
    pub fn hold(&self, dataset: &mut Dataset, seed: u64) -> scddg::Result<Held> {
        let all_cells = dataset.source.barcodes().len();
        dataset.keep_cells(&sample(all_cells, self.max_cells, seed));
        let counts = dataset.load(0)?;
        let mut provenance = Provenance::of(dataset, &self.data, &DesignOptions::default());
        provenance
            .parameters
            .extend([("label".into(), self.label.clone().into()), ("max_cells".into(), self.max_cells.into())]);
        if counts.barcodes().len() < all_cells {
            let (held, all) = (count(self.max_cells), count(all_cells));
            provenance.notes.push(format!(
                "Using a random subsample of {held} of the {all} cells (seed {seed}); --max-cells sets its size."
            ));
        }
        Ok(Held { counts, labels: self.labels(dataset)?, all_cells, provenance })
    }

    /// The output folder, if there is one. Call this before the long work, since a folder may be refused.
    pub fn open_folder(&self, command: &str, held: &Held) -> scddg::Result<Option<RunFolder>> {
        self.output.as_ref().map(|folder| RunFolder::open(folder, command, &held.provenance.files)).transpose()
    }

    /// Prints the main table, or fills the output folder, where `write` adds the tables and the report's figures.
    pub fn deliver(
        &self,
        folder: Option<RunFolder>,
        held: &Held,
        context: &Context,
        results: Results,
        write: impl FnOnce(&Staging, &mut Report) -> scddg::Result<()>,
    ) -> Result<()> {
        let (Some(staging), Some(folder)) = (folder, &self.output) else {
            return write_data(|out| results.table.write_tsv(out));
        };
        let (summary, origin) = (held.provenance.summary(results.command, results.summary), held.provenance.origin());
        let mut report = Report::new(results.title, origin.name);
        held.provenance.notes.iter().for_each(|note| report.warning(note));
        write(&staging, &mut report)?;
        report.how_made(
            origin.facts.into_iter().filter(|(name, _)| name != "Note"),
            summary["parameters"].as_object().into_iter().flat_map(as_options),
        );
        staging.write_all("", report.files())?;
        staging.finish(summary)?;
        context.console.say(format_args!("Wrote {}.", folder.display()));
        Ok(())
    }
}
