//! `ddg evaluate`: score gene sets against each other and against labels.

use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::ValueEnum;
use scddg::Error;
use scddg::counts::{Genes, Source};
use scddg::evaluate::{self, AJD_NEIGHBORS, Basis, Comparison, GeneSet, MAX_COMPONENTS, compare, gene_profiles};
use scddg::input::{Dataset, GeneList};
use scddg::output::evaluation::Evaluation;
use scddg::select::{Design, Method, Selection, Settings, select};
use scddg::wording::{count, listed, quoted};
use serde_json::json;

use super::Context;
use super::holding::{Held, HoldingOptions, Results};
use super::options::{TestOptions, distinct, whole};
use super::provenance::Provenance;
use super::rival_options::{RivalOptions, finite};
use super::select::name_input;

/// Compare gene sets: every method's, two controls, and lists of your own
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The methods whose sets are compared [default: all; wilcoxon needs --label]
    #[arg(
        long,
        value_enum,
        value_delimiter = ',',
        ignore_case = true,
        hide_possible_values = true,
        help_heading = "Sets"
    )]
    method: Vec<Method>,

    /// A list of your own, named after its file unless NAME= is given. May be repeated
    #[arg(long = "genes", alias = "set", value_name = "[NAME=]FILE", help_heading = "Sets")]
    lists: Vec<PathBuf>,

    /// A list of known markers, whose overlap with every set is reported
    #[arg(long, value_name = "FILE", help_heading = "Sets")]
    markers: Option<PathBuf>,

    /// Average the Jaccard distance over a seeded sample of this many cells [default: all of up to 5000, else 2000]
    #[arg(long, value_name = "N", value_parser = whole(2, usize::MAX), help_heading = "Cells")]
    ajd_cells: Option<usize>,

    /// Of more cells than this, a seeded sample of this size is clustered
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = whole(AJD_NEIGHBORS + 2, usize::MAX), help_heading = "Cells")]
    cluster_cells: usize,

    /// The spaces in which cells are clustered, separated by commas
    #[arg(long, value_enum, value_delimiter = ',', default_value = "lognorm-pca", help_heading = "Clustering")]
    basis: Vec<Basis>,

    /// The number of principal components [default: the knee of each set's spectrum]
    #[arg(long, value_name = "N", value_parser = whole(1, MAX_COMPONENTS), help_heading = "Clustering")]
    components: Option<usize>,

    /// Louvain's resolutions, separated by commas [default: 0.1 to 1 in steps of 0.1]
    #[arg(long, value_name = "X", value_delimiter = ',', value_parser = finite, help_heading = "Clustering")]
    resolutions: Vec<f64>,

    /// Louvain runs at each resolution, each with a seed of its own
    #[arg(long, value_name = "N", default_value_t = 5, value_parser = whole(1, 1000), help_heading = "Clustering")]
    repeats: usize,

    /// The sets by which cells are drawn in the plane, or "none" [default: the first method's]
    #[arg(long, value_name = "SET", value_delimiter = ',', help_heading = "Report")]
    embed: Vec<String>,

    /// Genes whose counts are shown by label, separated by commas [default: the first method's best three]
    #[arg(long, value_name = "GENE", value_delimiter = ',', help_heading = "Report")]
    show_genes: Vec<String>,

    #[command(flatten)]
    options: HoldingOptions,

    #[command(flatten)]
    test: TestOptions,

    #[command(flatten)]
    rivals: RivalOptions,
}

const EXAMPLES: &str = "\
Examples:
  ddg evaluate pbmc.h5ad --label cell_type -o evaluation
  ddg evaluate pbmc --cell-metadata cells.csv --label cell_type --method ddg,vst --top 2000
  ddg evaluate pbmc.h5ad --genes panel=panel.txt --markers markers.txt --show-genes LYZ,CD3E -o evaluation";

/// The counts in memory, and the sets to compare on them.
struct Prepared {
    held: Held,
    sets: Vec<GeneSet>,
    wilcoxon: Option<GeneSet>,
    markers: Option<GeneSet>,
    shown_genes: Vec<u32>,
    settings: evaluate::Settings,
    /// The parameters of each selection.
    by_method: serde_json::Value,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let (options, console) = (&self.options, &context.console);
        let naming = |error| name_input(error, &options.inputs);
        let Prepared { mut held, sets, wilcoxon, markers, shown_genes, settings, by_method } =
            console.watching(&options.data.meter, || self.prepare(context.seed)).map_err(naming)?;
        let folder = options.open_folder("evaluate", &held)?;
        held.provenance.tell(console);

        let (counts, labels) = (&*held.counts, held.labels.as_ref());
        let bar = console.bar("Comparing", sets.len() as u64);
        let comparison = compare(counts.matrix(), &sets, labels, &settings, || bar.inc(1)).map_err(naming)?;
        drop(bar);
        for note in sampling_notes(&comparison, counts.barcodes().len()) {
            console.say(&note);
            held.provenance.notes.push(note);
        }

        let evaluation = Evaluation {
            counts,
            profiles: gene_profiles(counts.matrix()),
            labels,
            sets: &sets,
            wilcoxon: wilcoxon.as_ref(),
            markers: markers.as_ref(),
            settings: &settings,
            comparison: &comparison,
            shown_genes: &shown_genes,
        };
        let sizes: serde_json::Map<_, _> =
            sets.iter().map(|set| (set.name.clone(), set.genes().len().into())).collect();
        let summary = json!({
            "parameters": settings, "n_cells": held.all_cells, "n_cells_used": counts.barcodes().len(),
            "n_cells_ajd": comparison.ajd_cells, "n_cells_clustered": comparison.clustered_cells,
            "n_genes": counts.genes().len(), "sets": sizes, "methods": by_method,
        });
        let results = Results { command: "evaluate", title: "Gene sets compared", table: evaluation.table(), summary };
        options.deliver(folder, &held, context, results, |staging, report| evaluation.write(staging, report))
    }

    fn methods(&self) -> Vec<Method> {
        let possible = |method: &Method| *method != Method::WILCOXON || self.options.label.is_some();
        let all = || Method::value_variants().iter().copied().filter(possible).collect();
        if self.method.is_empty() { all() } else { distinct(&self.method) }
    }

    fn prepare(&self, seed: u64) -> scddg::Result<Prepared> {
        let mut dataset = self.options.open()?;
        let genes = dataset.source.genes().clone();
        let mut beside = Provenance::default();
        let spikes = self.test.capture.read_spikes(&genes, &mut beside)?;
        let Provenance { parameters, mut notes, mut files, .. } = beside;
        let mut read = |(name, path): (String, PathBuf)| {
            let list = GeneList::read(&path, &genes)?;
            notes.extend(list.note());
            files.push(path);
            Ok(GeneSet::new(name, list.genes))
        };
        let lists = self.lists.iter().map(|list| read(name_and_path(list))).collect::<scddg::Result<Vec<_>>>()?;
        let markers = self.markers.clone().map(|path| read(("markers".into(), path))).transpose()?;
        let shown_genes =
            self.show_genes.iter().map(|name| find_gene(&genes, name)).collect::<scddg::Result<Vec<_>>>()?;
        let methods = self.methods();
        let names = methods.iter().map(|method| method.name()).chain(GeneSet::BUILT_IN);
        let settings =
            self.settings(&names.chain(lists.iter().map(|list| list.name.as_str())).collect::<Vec<_>>(), seed)?;

        // Genes are selected on all cells: from the file if only a sample will be held, and otherwise from memory.
        let early = self.options.is_too_large(&dataset).then(|| self.select(&dataset, &spikes)).transpose()?;
        let mut held = self.options.hold(&mut dataset, seed)?;
        let selection = early.map_or_else(|| self.select(&dataset, &spikes), Ok)?;

        let rankings = &selection.groups[0].rankings;
        let set_of = |method: Method| {
            let ranking = rankings.iter().find(|ranking| ranking.method == method)?;
            Some(GeneSet::new(method.name(), ranking.selected_genes().map(|gene| gene as u32)))
        };
        let whole = selection.census.whole();
        let totals: Vec<u64> =
            whole.totals.iter().zip(&dataset.candidates).map(|(&total, &kept)| if kept { total } else { 0 }).collect();
        let size = set_of(Method::DDG).map_or(0, |set| set.genes().len());
        let mut sets = vec![GeneSet::all(&totals)];
        sets.extend(methods.iter().filter_map(|&method| set_of(method)));
        sets.extend([GeneSet::random(&totals, size, seed), GeneSet::highest_mean(&totals, size)]);
        sets.extend(lists);

        notes.extend(rankings.iter().flat_map(|ranking| ranking.notes.clone()));
        let empty: Vec<&str> = sets.iter().filter(|set| set.genes().is_empty()).map(|set| set.name.as_str()).collect();
        notes.extend(
            (!empty.is_empty())
                .then(|| format!("These sets hold no gene, so they have no scores: {}.", empty.join(", "))),
        );
        held.provenance.parameters.extend(parameters);
        held.provenance.notes.extend(notes);
        held.provenance.files.extend(files);
        let by_method =
            rankings.iter().map(|ranking| (ranking.method.name().to_owned(), json!(ranking.parameters))).collect();
        let best = || rankings[0].order[..rankings[0].tested].iter().copied().take(3).collect();
        let shown_genes = if shown_genes.is_empty() { best() } else { shown_genes };
        Ok(Prepared { held, sets, wilcoxon: set_of(Method::WILCOXON), markers, shown_genes, settings, by_method })
    }

    /// Beside the chosen methods, `ddg` gives the controls their size and `wilcoxon` is the reference for overlaps.
    fn select(&self, dataset: &Dataset, spikes: &[(u32, f64)]) -> scddg::Result<Selection> {
        let label = self.options.label.as_deref().map(|column| dataset.factor(column)).transpose()?;
        let methods =
            self.methods().into_iter().chain([Method::DDG]).chain(label.is_some().then_some(Method::WILCOXON));
        let (methods, rivals) = (distinct(&methods.collect::<Vec<_>>()), self.rivals.settings());
        let settings = Settings { methods, rivals, spikes: spikes.to_vec(), ..self.test.settings(&self.options.data) };
        select(&*dataset.source, &Design { label, ..Design::default() }, &dataset.candidates, &settings)
    }

    /// `names` are those of all sets, the methods' first.
    fn settings(&self, names: &[&str], seed: u64) -> scddg::Result<evaluate::Settings> {
        if let Some((_, name)) = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name)) {
            return Err(Error::Mismatch(format!(
                "two sets are named {}. Name your list with --genes NAME=FILE",
                quoted(name)
            )));
        }
        if let Some(name) = self.embed.iter().find(|&name| name != "none" && !names.contains(&name.as_str())) {
            return Err(Error::Mismatch(format!(
                "--embed names no set: {}. The sets: {}",
                quoted(name),
                listed(names, 30)
            )));
        }
        let mut resolutions = distinct(&self.resolutions);
        resolutions.sort_by(f64::total_cmp);
        if resolutions.is_empty() {
            resolutions.extend((1..=10).map(|tenths| f64::from(tenths) / 10.0));
        }
        let embedded = match &self.embed[..] {
            _ if self.options.output.is_none() => Vec::new(),
            [] => vec![names[0].to_owned()],
            named => named.to_vec(),
        };
        let (bases, components) = (distinct(&self.basis), self.components);
        let Self { ajd_cells, cluster_cells, repeats, .. } = *self;
        Ok(evaluate::Settings { ajd_cells, cluster_cells, bases, components, resolutions, repeats, seed, embedded })
    }
}

/// What was computed on fewer than all `cells`.
fn sampling_notes(comparison: &Comparison, cells: usize) -> impl Iterator<Item = String> {
    let errors = comparison.ajd_raw.iter().chain(&comparison.ajd_lognorm).map(|ajd| ajd.standard_error);
    let distances = (comparison.ajd_cells < cells).then(|| {
        format!(
            "Each AJD is a mean over {} random cells, whose neighbours were sought among all {}. \
             The largest standard error is {:.4}; --ajd-cells sets the number.",
            count(comparison.ajd_cells),
            count(cells),
            errors.fold(0.0, f64::max)
        )
    });
    let clusters = (1..cells).contains(&comparison.clustered_cells).then(|| {
        let (clustered, cells) = (count(comparison.clustered_cells), count(cells));
        format!(
            "Each ARI is that of a random subsample of {clustered} of the {cells} cells; --cluster-cells sets its size."
        )
    });
    distances.into_iter().chain(clusters)
}

/// Splits `NAME=FILE`, unless a file has that whole name.
fn name_and_path(argument: &Path) -> (String, PathBuf) {
    match argument.to_str().and_then(|text| text.split_once('=')) {
        Some((name, path)) if !name.is_empty() && !argument.exists() => (name.to_owned(), path.into()),
        _ => (argument.file_stem().unwrap_or_default().to_string_lossy().into_owned(), argument.to_owned()),
    }
}

fn find_gene(genes: &Genes, wanted: &str) -> scddg::Result<u32> {
    let wanted = wanted.trim();
    let exact = || genes.ids.iter().zip(genes.names.iter()).position(|(id, name)| id == wanted || name == wanted);
    let found = exact().or_else(|| genes.names.iter().position(|name| name.eq_ignore_ascii_case(wanted)));
    found.map(|gene| gene as u32).ok_or_else(|| {
        let known = listed(genes.names.iter().map(quoted), 3);
        Error::Mismatch(format!("--show-genes names {}, which is not in the matrix. It has {known}", quoted(wanted)))
    })
}
