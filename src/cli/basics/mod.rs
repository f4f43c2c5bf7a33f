//! `ddg basics`: fit BASiCS to each group, and test for changes in mean and variability.

mod ercc;
mod fitting;
mod progress;
mod questions;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::Result;
use clap::Args as _;
use scddg::Error;
use scddg::basics::{BasicsError, Design, Findings, Fits, Questions, Study, fit_groups};
use scddg::counts::{Genes, Source, Strata, Survey};
use scddg::output::basics::{Results, is_saved_draws, read_draws, write_denoised, write_draws};
use scddg::output::selection::Origin;
use scddg::output::{RunFolder, Staging};
use scddg::select::check_counts;
use scddg::wording::{counted, listed};
use serde_json::json;

use self::fitting::FitOptions;
use self::progress::SamplingProgress;
use self::questions::QuestionOptions;
use super::Context;
use super::options::{DataOptions, DesignOptions, INPUTS};
use super::provenance::Provenance;
use super::select::name_input;

const DRAWS_FILE: &str = "draws.bin";

/// Find the genes whose mean or variability changes between groups (BASiCS)
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
#[command(mut_arg("group_by", |arg| arg.help("Fit each value of this metadata column apart, and compare them")))]
#[command(mut_arg("batch_by", |arg| arg.help("Give each value of this metadata column its own technical noise")))]
#[command(mut_arg("include", |arg| arg.help("Test and report only these genes, given as for --exclude. With either, all genes are still fitted, to normalise by")))]
pub struct Args {
    #[arg(value_name = "INPUT", help = format!("{INPUTS}; --group-by input then compares them"), required_unless_present = "from_draws")]
    inputs: Vec<PathBuf>,

    /// Folder for gene_parameters.tsv, comparison.tsv, report.html and the other results
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,

    /// Make new calls from the draws.bin of an earlier run, in place of INPUT
    #[arg(long, value_name = "FILE", conflicts_with_all = ["inputs", "FitOptions", "DesignOptions"], conflicts_with_all = reading_options())]
    from_draws: Option<PathBuf>,

    #[command(flatten)]
    fit: FitOptions,

    #[command(flatten)]
    questions: QuestionOptions,

    #[command(flatten)]
    design: DesignOptions,

    #[command(flatten)]
    data: DataOptions,
}

const EXAMPLES: &str = "\
Examples:
  ddg basics data.h5ad --group-by condition --batch-by donor -o results
  ddg basics plates.h5ad --group-by medium --spikes spikes.tsv --save-draws -o results
  ddg basics --from-draws results/draws.bin --min-fold 2 --contrast serum 2i -o stricter
  ddg basics data.h5ad --where cell_type=B -o b_cells";

/// The options that only counts can answer to.
fn reading_options() -> Vec<clap::Id> {
    let options = DataOptions::augment_args(clap::Command::new("data"));
    options.get_arguments().map(|arg| arg.get_id().clone()).filter(|id| id != "include" && id != "exclude").collect()
}

/// A run up to the point where its draws are at hand.
struct Run {
    fits: Fits,
    questions: Questions,
    provenance: Provenance,
    origin: Origin,
    folder: RunFolder,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let started = Instant::now();
        self.fit.check();
        let Run { fits, questions, provenance, origin, folder } = match &self.from_draws {
            Some(path) => self.reload(path, context)?,
            None => self.sample(context)?,
        };
        let findings = Findings::new(&fits, &questions)?;
        let results = Results { fits: &fits, questions: &questions, findings: &findings };
        let mut summary = results.summary();
        results.write(&folder, &origin)?;
        summary["seconds"] = json!(started.elapsed().as_millis() as f64 / 1000.0);
        folder.finish(provenance.summary("basics", summary))?;

        results.sentences().iter().for_each(|line| context.console.say(line));
        results.warnings().iter().for_each(|warning| context.console.warn(warning));
        context.console.say(format_args!("Wrote {}.", self.output.display()));
        Ok(())
    }

    /// Draws may be hours of work, so only new draws replace them. Nor may they stay beside another fit's tables.
    fn protect_draws(&self) -> scddg::Result<()> {
        let earlier = self.output.join(DRAWS_FILE);
        if self.fit.save_draws || !is_saved_draws(&earlier) {
            return Ok(());
        }
        let replace = if self.from_draws.is_none() { ", give --save-draws to replace them," } else { "" };
        let problem =
            format!("these draws of an earlier fit would be lost. Choose another output{replace} or remove the file");
        Err(Error::file(&earlier, problem))
    }

    fn reload(&self, path: &Path, context: &Context) -> scddg::Result<Run> {
        let is_in_place = path.canonicalize().ok() == self.output.join(DRAWS_FILE).canonicalize().ok();
        if !is_in_place {
            self.protect_draws()?;
        }
        let fits = read_draws(path)?;
        self.questions.check(&fits.model);
        let names: Vec<&str> = fits.groups.iter().map(|group| group.record.name.as_str()).collect();
        let mut provenance = Provenance::default();
        let wanted = self.data.choice().candidates(&genes(&fits.labels), &mut provenance.notes);
        let wanted = wanted.map_err(|error| match error {
            Error::Mismatch(problem) => Error::file(path, format_args!("among the genes that were fitted, {problem}")),
            other => other,
        })?;
        provenance.notes.iter().for_each(|note| context.console.say(note));
        provenance.dropped.genes_excluded = unwanted(&wanted);
        let questions = self.questions.resolve(&names, wanted, &fits.model)?;
        let DataOptions { include, exclude, .. } = &self.data;
        let parameters = [
            ("from_draws", json!(path.display().to_string())),
            ("include", json!(include)),
            ("exclude", json!(exclude)),
        ];
        provenance.parameters.extend(parameters.map(|(name, value)| (name.to_owned(), value)));
        provenance.files.extend(self.data.choice().gene_files().chain([path.to_owned()]));
        let mut folder = RunFolder::open(&self.output, "basics", &provenance.files)?;
        // The denoised tables there come from the same fit, and cannot be made again from its draws.
        folder.keep(|name| is_in_place && (name == DRAWS_FILE || name.extension() == Some("gz".as_ref())));
        let facts = vec![("Saved draws".to_owned(), path.display().to_string())];
        let origin = Origin { name: "Saved draws".to_owned(), facts, parameters: provenance.parameters.clone() };
        Ok(Run { fits, questions, provenance, origin, folder })
    }

    /// Whatever can be refused is refused before the long wait.
    fn sample(&self, context: &Context) -> scddg::Result<Run> {
        self.questions.check(&self.fit.model());
        self.protect_draws()?;
        let (study, provenance) = context.console.watching(&self.data.meter, || self.read_study())?;
        provenance.tell(&context.console);
        let names: Vec<&str> = study.groups.iter().map(|group| group.name.as_str()).collect();
        let questions = self.questions.resolve(&names, study.wanted.clone(), &self.fit.model())?;
        let folder = RunFolder::open(&self.output, "basics", &provenance.files)?;
        let fits = self.fit_study(study, &questions, &folder, context)?;
        Ok(Run { fits, questions, origin: provenance.origin(), provenance, folder })
    }

    fn read_study(&self) -> scddg::Result<(Study, Provenance)> {
        if let Some(path) = self.inputs.iter().find(|path| is_saved_draws(path)) {
            return Err(Error::file(path, "it holds saved draws, not counts. Give it with --from-draws"));
        }
        let mut dataset = self.data.open(&self.inputs)?;
        // A misspelt column is found before the counts are read.
        self.design.design(&dataset, None)?;
        let spikes = self.fit.spikes(dataset.source.genes())?;
        let counts = dataset.load(self.data.min_umis)?;
        let whole = Strata::new(counts.barcodes().len(), None, None);
        let census = Survey::take(&*counts, &whole, 0, &())?.0.census;
        check_counts(&census.whole(), self.data.all_barcodes).map_err(|error| name_input(error, &self.inputs))?;
        let labels = self.design.design(&dataset, None)?;
        let (groups, batches) = (labels.group.as_ref(), labels.batch.as_ref());
        let design = Design { groups, batches, spikes: &spikes, candidates: &dataset.candidates };
        let study = Study::new(&counts, &design, self.fit.filters()).map_err(|error| self.refusal(&error))?;
        let mut provenance = Provenance::of(&dataset, &self.data, &self.design);
        // The genes under the filters are counted apart.
        provenance.dropped.genes_excluded = unwanted(&study.wanted);
        if !self.data.include.is_empty() && !study.too_rare.is_empty() {
            let names = listed(study.too_rare.iter().map(|&gene| &counts.genes().names[gene]), 8);
            let genes = counted(study.too_rare.len(), "gene");
            provenance.notes.push(format!("The filters leave out {genes} of --include: {names}."));
        }
        provenance.parameters.extend(self.fit.spike_parameters());
        provenance.files.extend([&self.fit.spikes, &self.fit.ercc].into_iter().flatten().cloned());
        Ok((study, provenance))
    }

    /// Also writes what needs the counts or belongs to this very fit.
    fn fit_study(
        &self,
        study: Study,
        questions: &Questions,
        staging: &Staging,
        context: &Context,
    ) -> scddg::Result<Fits> {
        let (model, sampling) = (self.fit.model(), self.fit.sampling(context.seed));
        let progress = SamplingProgress::new(&context.console, &study.groups, &sampling);
        let groups = fit_groups(&study.groups, &model, &sampling, &|group, state| progress.update(group, state));
        drop(progress);
        let fits =
            Fits { model, sampling, labels: study.labels, groups: groups.map_err(|error| self.refusal(&error))? };
        write_denoised(staging, &fits, &study.groups, &questions.genes(), &self.fit.denoise)?;
        if self.fit.save_draws {
            staging.write(DRAWS_FILE, |out| write_draws(out, &fits))?;
        }
        Ok(fits)
    }

    fn refusal(&self, error: &BasicsError) -> Error {
        name_input(Error::Unsuitable(error.to_string()), &self.inputs)
    }
}

fn unwanted(wanted: &[bool]) -> usize {
    wanted.iter().filter(|&&wanted| !wanted).count()
}

fn genes(labels: &scddg::basics::Labels) -> Genes {
    let [ids, names] = [&labels.gene_ids, &labels.gene_names].map(|names| names.iter().map(String::as_str).collect());
    Genes::new(ids, names)
}
