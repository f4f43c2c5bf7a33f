//! Lays out the files of a selection: a folder for each method and each group, where there are several.

use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use rayon::prelude::*;
use scddg::Result;
use scddg::counts::Tally;
use scddg::output::comparison::{self, Comparison, Figures, Part, Set};
use scddg::output::report::format::count;
use scddg::output::selection::{PLOT_NAMES, Ranked};
use scddg::output::{Staging, folder_names, multiqc, ranked, xlsx};
use scddg::select::{Consensus, Curves, Group, Ranking, Selection, Settings};
use serde_json::json;

use super::console::Console;
use super::provenance::{Provenance, earlier_summary};

#[derive(clap::Args, Clone, Debug)]
pub struct OutputOptions {
    /// List gene names, not ids, in selected.txt
    #[arg(long)]
    pub names: bool,

    /// Also write ranked.xlsx, in which a spreadsheet cannot turn SEPT2 into a date
    #[arg(long)]
    pub xlsx: bool,

    /// The sample's name for MultiQC, whose file is then NAME_mqc.json [default: the input's name, in ddg_mqc.json]
    #[arg(long, value_name = "NAME")]
    pub sample_name: Option<String>,
}

pub struct Results {
    pub selection: Selection,
    pub settings: Settings,
    pub provenance: Provenance,
    pub started: Instant,
}

impl Results {
    pub fn is_grouped(&self) -> bool {
        self.provenance.parameters.get("group_by").is_some_and(|column| !column.is_null())
    }

    /// All cells of a group together.
    fn tally(&self, group: &Group) -> std::borrow::Cow<'_, Tally> {
        Tally::sum(self.selection.census.genes.len(), self.selection.batches(group).iter().map(|batch| &batch.tally))
    }

    /// The tested genes as `(id, name, selected)`, best first.
    pub fn tested<'a>(&'a self, ranking: &'a Ranking) -> impl Iterator<Item = (&'a str, &'a str, bool)> {
        let genes = &self.selection.census.genes;
        let tested = ranking.order[..ranking.tested].iter().map(|&gene| gene as usize);
        tested.map(|gene| (&genes.ids[gene], &genes.names[gene], ranking.selected[gene]))
    }

    pub fn write_first_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let group = &self.selection.groups[0];
        ranked::table(&self.selection.census.genes, &self.tally(group), &group.rankings[0]).write_tsv(out)
    }

    /// Returns what it wrote for each method, by group.
    pub fn write(&self, staging: &Staging, options: &OutputOptions) -> Result<Vec<Vec<Part>>> {
        let groups = &self.selection.groups;
        let group_folders = folder_names(groups.iter().map(|group| group.name.as_str()));
        let write_method = |method: usize| {
            let folder = method_folder(&self.settings, method);
            let write_group = |(group, name): (&Group, &String)| {
                let folder = joined(folder, if self.is_grouped() { name } else { "" });
                let figures =
                    self.write_ranking(staging, Path::new(&folder), group, &group.rankings[method], options)?;
                Ok(Part { group: group.name.clone(), folder, figures })
            };
            let parts: Vec<Part> = groups.par_iter().zip(&group_folders).map(write_group).collect::<Result<_>>()?;
            if self.is_grouped() {
                self.write_comparison(staging, Path::new(folder), method, &group_folders, &parts)?;
            }
            Ok(parts)
        };
        let parts = (0..self.settings.methods.len()).map(write_method).collect::<Result<Vec<_>>>()?;
        self.write_for_multiqc(staging, options, &parts)?;
        if parts.len() > 1 {
            let methods: Vec<_> = self.settings.methods.iter().map(|method| method.name()).collect();
            staging.write_json("summary.json", &self.provenance.summary("select", json!({ "methods": methods })))?;
        }
        discard_earlier(staging, Path::new(""), 3)?;
        Ok(parts)
    }

    fn write_for_multiqc(&self, staging: &Staging, options: &OutputOptions, parts: &[Vec<Part>]) -> Result<()> {
        let sample = options.sample_name.clone().unwrap_or_else(|| self.provenance.origin().name);
        let of_methods = self.settings.methods.iter().zip(parts);
        let rows = of_methods.flat_map(|(method, parts)| {
            parts.iter().map(|part| (joined(&sample, &part.folder), method.name(), &part.figures))
        });
        let prefix =
            if options.sample_name.is_some() { folder_names([sample.as_str()]).remove(0) } else { "ddg".to_owned() };
        staging.write_json(format!("{prefix}_mqc.json"), &multiqc::content(rows))
    }

    fn write_ranking(
        &self,
        staging: &Staging,
        folder: &Path,
        group: &Group,
        ranking: &Ranking,
        options: &OutputOptions,
    ) -> Result<Figures> {
        let (genes, tally) = (&self.selection.census.genes, self.tally(group));
        let write_tables = || {
            let table = ranked::table(genes, &tally, ranking);
            staging.write_table(folder.join("ranked.tsv"), &table)?;
            if options.xlsx {
                staging.write(folder.join("ranked.xlsx"), |out| xlsx::write(&table, out))
            } else {
                Ok(())
            }
        };
        let (tables, report) = rayon::join(write_tables, || self.write_report(staging, folder, group, ranking, &tally));
        tables.and(report)?;
        let labels = if options.names { &genes.names } else { &genes.ids };
        staging.write_lines(folder.join("selected.txt"), ranking.selected_genes().map(|gene| &labels[gene]))?;

        let figures = figures(&tally, ranking);
        let mut summary = json!({ "method": ranking.method.name(), "parameters": ranking.parameters });
        let group_name = self.is_grouped().then(|| json!({ "group": group.name }));
        let more =
            [group_name.unwrap_or_default(), json!(figures), json!(ranking.facts), json!({ "notes": ranking.notes })];
        more.iter().filter_map(|part| part.as_object()).flatten().for_each(|(key, value)| summary[key] = value.clone());
        summary["seconds"] = json!(self.started.elapsed().as_millis() as f64 / 1000.0);
        staging.write_json(folder.join("summary.json"), &self.provenance.summary("select", summary))?;
        Ok(figures)
    }

    fn write_report(
        &self,
        staging: &Staging,
        folder: &Path,
        group: &Group,
        ranking: &Ranking,
        tally: &Tally,
    ) -> Result<()> {
        let mut origin = self.provenance.origin();
        if self.is_grouped() {
            origin.name = format!("{}, in {}", group.name, origin.name);
        }
        let curves = Curves::of(ranking, self.selection.batches(group), tally);
        let report = Ranked { genes: &self.selection.census.genes, tally, ranking, curves }.report(&origin);
        staging.write_all(folder, report.files())
    }

    fn write_comparison(
        &self,
        staging: &Staging,
        folder: &Path,
        method: usize,
        folders: &[String],
        parts: &[Part],
    ) -> Result<()> {
        let (mut consensus, mut sets) = (Consensus::default(), Vec::new());
        for (set, group) in self.selection.groups.iter().enumerate() {
            consensus.add((0, set as u32), self.tested(&group.rankings[method]));
            sets.push(Set {
                key: (0, set as u32),
                name: group.name.clone(),
                folder: folders[set].clone(),
                figures: Ok(parts[set].figures.clone()),
            });
        }
        let ranking = &self.selection.groups[0].rankings[method];
        let method = ranking.method.name();
        Comparison { noun: "group", method, sets: &sets, genes: &consensus.ranked() }.write(staging, folder)?;
        let groups: serde_json::Map<_, _> = sets.iter().map(|set| (set.name.clone(), json!(set.folder))).collect();
        let cells: u64 = parts.iter().map(|part| part.figures.n_cells).sum();
        let summary = json!({ "method": method, "parameters": ranking.parameters, "n_cells": cells, "n_genes": ranking.order.len(), "groups": groups });
        staging.write_json(folder.join("summary.json"), &self.provenance.summary("select", summary))
    }

    pub fn tell(&self, console: &Console) {
        self.provenance.tell(console);
        for group in &self.selection.groups {
            let tally = self.tally(group);
            for ranking in &group.rankings {
                let Figures { n_cells, n_tested, n_selected, .. } = figures(&tally, ranking);
                let place = if self.is_grouped() { format!(" of {}", group.name) } else { String::new() };
                let method = ranking.method.name();
                console.say(format_args!(
                    "{method} selected {} of {} tested genes in {} cells{place}.",
                    count(n_selected),
                    count(n_tested),
                    count(n_cells)
                ));
                ranking.notes.iter().for_each(|note| console.say(note));
                if n_selected == 0 {
                    console.warn(format_args!(
                        "{method} selected no gene{place}, so the list is empty. The table still ranks them all."
                    ));
                }
            }
        }
    }
}

/// An earlier selection's files would pass for this one's. Its `summary.json` says which folders it had.
fn discard_earlier(staging: &Staging, folder: &Path, depth: usize) -> Result<()> {
    const FILES: [&str; 9] = [
        "ranked.tsv",
        "ranked.xlsx",
        "selected.txt",
        "report.html",
        "summary.json",
        "samples.tsv",
        "consensus.tsv",
        "membership.tsv",
        "ddg_mqc.json",
    ];
    let summary = earlier_summary(&staging.folder().join(folder));
    if summary["command"] != "select" || depth == 0 {
        return Ok(());
    }
    let plots = PLOT_NAMES.iter().chain(&comparison::PLOT_NAMES).map(|name| format!("plots/{name}.svg"));
    FILES.map(String::from).into_iter().chain(plots).try_for_each(|name| staging.discard(folder.join(name)))?;
    let groups = summary["groups"].as_object().into_iter().flat_map(|groups| groups.values());
    let below = groups.chain(summary["methods"].as_array().into_iter().flatten()).filter_map(|name| name.as_str());
    below
        .filter(|name| Path::new(name).file_name() == Some(name.as_ref()))
        .try_for_each(|name| discard_earlier(staging, &folder.join(name), depth - 1))
}

/// Where the files of one of the methods go.
pub fn method_folder(settings: &Settings, method: usize) -> &'static str {
    if settings.methods.len() > 1 { settings.methods[method].name() } else { "" }
}

/// With a slash between them, unless one is empty.
pub fn joined(start: &str, rest: &str) -> String {
    format!("{start}{}{rest}", if start.is_empty() || rest.is_empty() { "" } else { "/" })
}

fn figures(tally: &Tally, ranking: &Ranking) -> Figures {
    Figures {
        n_cells: tally.cells(),
        n_genes: ranking.order.len(),
        n_tested: ranking.tested,
        n_selected: ranking.selected_genes().count(),
        median_umis: tally.depths.median(),
    }
}
