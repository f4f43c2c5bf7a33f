//! `ddg batch`: select on each data set alone, and compare them.

mod stamp;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Mutex, OnceLock, PoisonError};

use anyhow::{Result, bail};
use scddg::input::{Sample, data_sets, find_samples, read_sample_sheet};
use scddg::output::comparison::{Comparison, Part, Set};
use scddg::output::selection::Origin;
use scddg::output::{RunFolder, folder_names};
use scddg::select::Consensus;
use scddg::wording::{count, counted, listed};
use serde_json::json;

use self::stamp::Stamp;
use super::Context;
use super::provenance::Provenance;
use super::results::{joined, method_folder};
use super::select::SelectOptions;

/// Run select on each of many data sets, and compare the results
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Data sets, or folders that hold many, such as a GEO download
    #[arg(value_name = "INPUT", required_unless_present = "sheet")]
    inputs: Vec<PathBuf>,

    /// A sample sheet (CSV, TSV or .xlsx) with the columns sample and path, and perhaps cell_metadata, features and barcodes
    #[arg(long, value_name = "FILE")]
    sheet: Option<PathBuf>,

    /// Folder for a folder of each sample, samples.tsv, consensus.tsv and report.html
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,

    /// Skip the samples whose results are there, from the same inputs and options
    #[arg(long)]
    resume: bool,

    #[command(flatten)]
    options: SelectOptions,
}

const EXAMPLES: &str = "\
Examples:
  ddg batch GSE123456_RAW -o results
  ddg batch runs/*/outs --exclude mitochondrial -o results
  ddg batch --sheet samples.csv --resume -o results";

type Outcome = Result<Done, String>;

/// A sample's way into the consensus of each method.
struct Ballot<'a> {
    consensus: &'a [Mutex<Consensus>],
    sample: u32,
}

impl Ballot<'_> {
    fn add<'a>(&self, method: usize, group: usize, tested: impl Iterator<Item = (&'a str, &'a str, bool)>) {
        self.consensus[method].lock().unwrap_or_else(PoisonError::into_inner).add((self.sample, group as u32), tested);
    }
}

/// A sample that has results.
struct Done {
    /// For each method, a part for each group.
    parts: Vec<Vec<Part>>,
    /// Whether earlier results served.
    was_skipped: bool,
    notes: Vec<String>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        if self.options.output.sample_name.is_some() {
            super::usage_error(
                "batch names each sample by its path: give other names in a --sheet, not with --sample-name",
            );
        }
        let mut samples = self.sheet.as_deref().map(read_sample_sheet).transpose()?.unwrap_or_default();
        samples.extend(find_samples(&self.inputs, &self.output, self.options.data.pool)?);
        let settings = self.options.settings();
        // The methods' comparisons have folders beside those of the samples.
        let taken = settings.methods.iter().filter(|_| settings.methods.len() > 1).map(|method| method.name());
        let folders = folder_names(taken.clone().chain(samples.iter().map(|sample| sample.name.as_str())))
            .split_off(taken.count());
        let paths = samples.iter().map(|sample| sample.path.clone()).chain(self.sheet.clone());
        let run = RunFolder::open(&self.output, "batch", &paths.filter(|path| path.is_file()).collect::<Vec<_>>())?;
        ["samples.tsv", "consensus.tsv", "membership.tsv", "summary.json"]
            .iter()
            .try_for_each(|name| run.check(name))?;

        let consensus: Vec<Mutex<Consensus>> = settings.methods.iter().map(|_| Mutex::default()).collect();
        let outcomes = self.run_samples(&samples, &folders, &run, &consensus, context);
        let of_samples = || samples.iter().zip(&folders).zip(&outcomes);
        let failed: Vec<&str> =
            of_samples().filter(|(_, outcome)| outcome.is_err()).map(|((sample, _), _)| sample.name.as_str()).collect();
        if failed.len() == samples.len() && run.has_earlier_run() {
            bail!("no sample succeeded, so the earlier results in {} are left as they were", self.output.display());
        }

        let read = format!("{}, each on its own", counted(samples.len(), "sample"));
        let origin = Origin {
            name: String::new(),
            facts: vec![("Read".to_owned(), read)],
            parameters: Provenance::parameters(&self.options.data, &self.options.design),
        };
        for (method, consensus) in consensus.into_iter().enumerate() {
            let sets = sets(&samples, &folders, &outcomes, method);
            let genes = consensus.into_inner().unwrap_or_else(PoisonError::into_inner).ranked();
            let first = outcomes.iter().flatten().find_map(|done| done.parts[method].first());
            let comparison = Comparison {
                noun: "sample",
                method: settings.methods[method].name(),
                parameters: first.map(|part| &part.parameters),
                origin: &origin,
                sets: &sets,
                genes: &genes,
            };
            comparison.write(&run, Path::new(method_folder(&settings, method)))?;
        }
        let methods: Vec<_> = settings.methods.iter().map(|method| method.name()).collect();
        let skipped = outcomes.iter().flatten().filter(|done| done.was_skipped).count();
        let current = of_samples().filter(|(_, outcome)| outcome.is_ok()).map(|((_, folder), _)| folder.as_str());
        let outdated = Stamp::other_folders(&self.output, &current.collect());
        run.finish(json!({
            "version": env!("CARGO_PKG_VERSION"), "command": "batch", "methods": methods,
            "n_samples": samples.len(), "n_skipped": skipped, "failed": failed, "outdated_folders": outdated,
        }))?;

        let unchanged =
            if skipped > 0 { format!(" ({} unchanged and skipped)", count(skipped)) } else { String::new() };
        context.console.say(format_args!(
            "Wrote the results of {}{unchanged} to {}.",
            counted(samples.len() - failed.len(), "sample"),
            self.output.display()
        ));
        if !outdated.is_empty() {
            let names = listed(&outdated, 10);
            context
                .console
                .warn(format_args!("these folders are from an earlier run, and no part of this one: {names}."));
        }
        if !failed.is_empty() {
            let (all, names) = (counted(samples.len(), "sample"), listed(&failed, 20));
            bail!("{} of {all} failed: {names}. samples.tsv has the reasons", failed.len());
        }
        Ok(())
    }

    /// Each thread takes whole samples. Only when none is left does it help with another's.
    fn run_samples(
        &self,
        samples: &[Sample],
        folders: &[String],
        run: &RunFolder,
        consensus: &[Mutex<Consensus>],
        context: &Context,
    ) -> Vec<Outcome> {
        let outcomes: Vec<OnceLock<Outcome>> = samples.iter().map(|_| OnceLock::new()).collect();
        let (next, bar) = (AtomicUsize::new(0), context.console.bar("Samples", samples.len() as u64));
        let take_samples = || {
            for at in std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&at| at < samples.len()) {
                let (ballot, name) = (Ballot { consensus, sample: at as u32 }, &samples[at].name);
                let outcome = self.run_sample(&samples[at], samples, &folders[at], run, &ballot);
                bar.suspend(|| match outcomes[at].get_or_init(|| outcome.map_err(|error| format!("{error:#}"))) {
                    Ok(done) => done.notes.iter().for_each(|note| context.console.say(format_args!("{name}: {note}"))),
                    Err(error) => super::console::print_error(format_args!("sample {name}: {error}")),
                });
                bar.inc(1);
            }
        };
        rayon::in_place_scope(|scope| {
            (1..rayon::current_num_threads().min(samples.len())).for_each(|_| scope.spawn(|_| take_samples()));
            take_samples();
        });
        outcomes.into_iter().filter_map(OnceLock::into_inner).collect()
    }

    fn run_sample(
        &self,
        sample: &Sample,
        all: &[Sample],
        folder: &str,
        batch: &RunFolder,
        ballot: &Ballot,
    ) -> Result<Done> {
        let (mut options, folder) = (self.options.clone(), self.output.join(folder));
        options.data.meter = Default::default();
        options.data.cell_metadata = sample.cell_metadata.clone().or(options.data.cell_metadata);
        options.data.features = sample.features.clone().or(options.data.features);
        options.data.barcodes = sample.barcodes.clone().or(options.data.barcodes);
        options.output.sample_name = Some(sample.name.clone());
        // A filtered matrix may have appeared beside the raw one.
        let found = data_sets(&sample.path).ok();
        let request = format!("{} {:?} {found:?} {options:?}", env!("CARGO_PKG_VERSION"), sample.path);
        if let Some(parts) = self.resume.then(|| Stamp::recall(&folder, &request, ballot)).flatten() {
            return Ok(Done { parts, was_skipped: true, notes: Vec::new() });
        }
        let others =
            all.iter().filter(|other| other.name != sample.name && other.cell_metadata == sample.cell_metadata);
        options.data.other_samples = others.map(|other| other.name.clone()).collect();
        let results = options.select(std::slice::from_ref(&sample.path))?;
        let run = RunFolder::open(&folder, "select", &results.provenance.files)?;
        let (summary, parts) = results.write(&run, &options.output)?;
        Stamp::new(request, &results.provenance.files, parts.clone()).write(&run)?;
        // From here on the comparison of an earlier run no longer describes the folders.
        batch.mark_unfinished();
        run.finish(summary)?;
        let mut notes = results.provenance.notes.clone();
        for (at, group) in results.selection.groups.iter().enumerate() {
            for (method, ranking) in group.rankings.iter().enumerate() {
                ballot.add(method, at, results.tested(ranking));
                notes.extend(ranking.notes.iter().filter(|_| !results.is_grouped()).cloned());
            }
        }
        Ok(Done { parts, was_skipped: false, notes })
    }
}

/// A set for each sample, or for each group of each sample.
fn sets(samples: &[Sample], folders: &[String], outcomes: &[Outcome], method: usize) -> Vec<Set> {
    let mut sets = Vec::new();
    for (at, ((sample, folder), outcome)) in (0..).zip(samples.iter().zip(folders).zip(outcomes)) {
        match outcome {
            Ok(Done { parts, .. }) => sets.extend((0..).zip(&parts[method]).map(|(group, part)| Set {
                key: (at, group),
                name: joined(&sample.name, &part.group),
                folder: joined(folder, &part.folder),
                figures: Ok(part.figures.clone()),
            })),
            Err(problem) => sets.push(Set {
                key: (at, 0),
                name: sample.name.clone(),
                folder: folder.clone(),
                figures: Err(problem.clone()),
            }),
        }
    }
    sets
}
