//! Lays out the files of a selection: a folder for each method and each group, where there are several.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Instant;

use rayon::prelude::*;
use scddg::Result;
use scddg::counts::Tally;
use scddg::output::comparison::{Comparison, Figures, Set};
use scddg::output::report::format::count;
use scddg::output::selection::{PLOT_NAMES, Ranked};
use scddg::output::{Staging, folder_names, ranked, xlsx};
use scddg::select::{Consensus, Curves, Group, Ranking, Selection, Settings};
use serde_json::json;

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
}

pub struct Results {
    pub selection: Selection,
    pub settings: Settings,
    pub provenance: Provenance,
    pub started: Instant,
}

impl Results {
    fn is_grouped(&self) -> bool {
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

    /// Returns the figures of each method, for each group.
    pub fn write(&self, staging: &Staging, options: &OutputOptions) -> Result<Vec<Vec<Figures>>> {
        let groups = &self.selection.groups;
        let group_folders = folder_names(groups.iter().map(|group| group.name.as_str()));
        let write_method = |method: usize| {
            let folder = method_folder(&self.settings, method);
            let write_group = |(group, name): (&Group, &String)| {
                let folder = if self.is_grouped() { folder.join(name) } else { folder.clone() };
                self.write_ranking(staging, &folder, group, &group.rankings[method], options)
            };
            let figures: Vec<Figures> =
                groups.par_iter().zip(&group_folders).map(write_group).collect::<Result<_>>()?;
            if self.is_grouped() {
                self.write_comparison(staging, &folder, method, &group_folders, &figures)?;
            }
            Ok(figures)
        };
        (0..self.settings.methods.len()).map(write_method).collect()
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
            let workbook = folder.join("ranked.xlsx");
            if options.xlsx {
                staging.write(workbook, |out| xlsx::write(&table, out))
            } else {
                staging.discard(workbook)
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
        PLOT_NAMES.iter().try_for_each(|name| staging.discard(folder.join(format!("plots/{name}.svg"))))?;
        staging.write_all(folder, report.files())
    }

    fn write_comparison(
        &self,
        staging: &Staging,
        folder: &Path,
        method: usize,
        folders: &[String],
        figures: &[Figures],
    ) -> Result<()> {
        let (mut consensus, mut sets) = (Consensus::default(), Vec::new());
        for (set, group) in self.selection.groups.iter().enumerate() {
            consensus.add(set as u32, self.tested(&group.rankings[method]));
            sets.push(Set {
                name: group.name.clone(),
                folder: folders[set].clone(),
                figures: Ok(figures[set].clone()),
            });
        }
        let ranking = &self.selection.groups[0].rankings[method];
        let method = ranking.method.name();
        Comparison { noun: "group", method, sets: &sets, genes: &consensus.ranked() }.write(staging, folder)?;
        let groups: serde_json::Map<_, _> = sets.iter().map(|set| (set.name.clone(), json!(set.folder))).collect();
        let cells: u64 = figures.iter().map(|figures| figures.n_cells).sum();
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

/// Where the files of one of the methods go.
pub fn method_folder(settings: &Settings, method: usize) -> PathBuf {
    if settings.methods.len() > 1 { settings.methods[method].name().into() } else { PathBuf::new() }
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
