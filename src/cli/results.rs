//! Lays out the files of a selection: a folder for each method and each group, where there are several.

use std::io::{self, Write};
use std::path::Path;
use std::time::Instant;

use rayon::prelude::*;
use scddg::Result;
use scddg::counts::Tally;
use scddg::output::comparison::{Comparison, Figures, Part, Set};
use scddg::output::selection::Ranked;
use scddg::output::{Staging, folder_names, multiqc, ranked, xlsx};
use scddg::select::{Consensus, Curves, Group, Ranking, Selection, Settings};
use scddg::wording::{count, counted};
use serde_json::{Value, json};

use super::console::Console;
use super::provenance::Provenance;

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

    /// The tested genes as `(id, name, selected)`, best first.
    pub fn tested<'a>(&'a self, ranking: &'a Ranking) -> impl Iterator<Item = (&'a str, &'a str, bool)> {
        let genes = &self.selection.census.genes;
        let tested = ranking.order[..ranking.tested].iter().map(|&gene| gene as usize);
        tested.map(|gene| (&genes.ids[gene], &genes.names[gene], ranking.selected[gene]))
    }

    pub fn write_first_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let group = &self.selection.groups[0];
        ranked::table(&self.selection.census.genes, self.selection.tally(group), &group.rankings[0]).write_tsv(out)
    }

    /// Writes all but the top folder's `summary.json`. Returns that, and what was written for each method, by group.
    pub fn write(&self, staging: &Staging, options: &OutputOptions) -> Result<(Value, Vec<Vec<Part>>)> {
        let (groups, methods) = (&self.selection.groups, &self.settings.methods);
        let group_folders = folder_names(groups.iter().map(|group| group.name.as_str()));
        let write_summary =
            |folder: &str, summary: &Value| staging.write_json(Path::new(folder).join("summary.json"), summary);
        let write_method = |method: usize| {
            let folder = method_folder(&self.settings, method);
            let write_group = |(group, name): (&Group, &String)| {
                let folder = joined(folder, if self.is_grouped() { name } else { "" });
                let figures = figures(self.selection.tally(group), &group.rankings[method]);
                self.write_ranking(staging, Path::new(&folder), group, &group.rankings[method], options)?;
                if self.is_grouped() {
                    write_summary(&folder, &self.summary(group, method))?;
                }
                let parameters = group.rankings[method].parameters.clone();
                Ok(Part { group: group.name.clone(), folder, figures, parameters })
            };
            let parts: Vec<Part> = groups.par_iter().zip(&group_folders).map(write_group).collect::<Result<_>>()?;
            let summary = if self.is_grouped() {
                self.write_comparison(staging, Path::new(folder), method, &group_folders, &parts)?
            } else {
                self.summary(&groups[0], method)
            };
            if methods.len() > 1 {
                write_summary(folder, &summary)?;
            }
            Ok((summary, parts))
        };
        let (mut summaries, parts): (Vec<_>, Vec<_>) = (0..methods.len()).map(write_method).collect::<Result<_>>()?;
        self.write_for_multiqc(staging, options, &parts)?;
        let names: Vec<_> = methods.iter().map(|method| method.name()).collect();
        let of_several = || self.provenance.summary("select", json!({ "methods": names }));
        Ok((if methods.len() > 1 { of_several() } else { summaries.remove(0) }, parts))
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
    ) -> Result<()> {
        let (genes, tally) = (&self.selection.census.genes, self.selection.tally(group));
        let write_tables = || {
            let table = ranked::table(genes, tally, ranking);
            staging.write_table(folder.join("ranked.tsv"), &table)?;
            if options.xlsx {
                staging.write(folder.join("ranked.xlsx"), |out| xlsx::write(&table, out))
            } else {
                Ok(())
            }
        };
        let (tables, report) = rayon::join(write_tables, || self.write_report(staging, folder, group, ranking, tally));
        tables.and(report)?;
        let labels = if options.names { &genes.names } else { &genes.ids };
        staging.write_lines(folder.join("selected.txt"), ranking.selected_genes().map(|gene| &labels[gene]))
    }

    fn summary(&self, group: &Group, method: usize) -> Value {
        let ranking = &group.rankings[method];
        let figures = figures(self.selection.tally(group), ranking);
        let mut summary = json!({ "method": ranking.method.name(), "parameters": ranking.parameters });
        let group_name = self.is_grouped().then(|| json!({ "group": group.name }));
        let more =
            [group_name.unwrap_or_default(), json!(figures), json!(ranking.facts), json!({ "notes": ranking.notes })];
        more.iter().filter_map(|part| part.as_object()).flatten().for_each(|(key, value)| summary[key] = value.clone());
        summary["seconds"] = json!(self.started.elapsed().as_millis() as f64 / 1000.0);
        self.provenance.summary("select", summary)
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
    ) -> Result<Value> {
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
        let (parameters, origin) = (Some(&ranking.parameters), &self.provenance.origin());
        Comparison { noun: "group", method, parameters, origin, sets: &sets, genes: &consensus.ranked() }
            .write(staging, folder)?;
        let groups: serde_json::Map<_, _> = sets.iter().map(|set| (set.name.clone(), json!(set.folder))).collect();
        let cells: u64 = parts.iter().map(|part| part.figures.n_cells).sum();
        let summary = json!({ "method": method, "parameters": ranking.parameters, "n_cells": cells, "n_genes": ranking.order.len(), "groups": groups });
        Ok(self.provenance.summary("select", summary))
    }

    pub fn tell(&self, console: &Console) {
        self.provenance.tell(console);
        for group in &self.selection.groups {
            let tally = self.selection.tally(group);
            for ranking in &group.rankings {
                let Figures { n_cells, n_tested, n_selected, .. } = figures(tally, ranking);
                let place = if self.is_grouped() { format!(" of {}", group.name) } else { String::new() };
                let method = ranking.method.name();
                console.say(format_args!(
                    "{method} selected {} of {} in {}{place}.",
                    count(n_selected),
                    counted(n_tested, "tested gene"),
                    counted(n_cells, "cell")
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
