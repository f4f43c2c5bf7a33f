//! The tables and the report that compare the selections of several samples or groups.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::selection::Origin;
use super::{Staging, Table};
use crate::Result;
use crate::select::{ConsensusGene, SetKey};

mod report;

/// The size of one selection, as `summary.json` gives it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Figures {
    pub n_cells: u64,
    pub n_genes: usize,
    pub n_tested: usize,
    pub n_selected: usize,
    pub median_umis: f64,
}

impl Figures {
    /// Of the tested genes.
    pub fn fraction_selected(&self) -> f64 {
        self.n_selected as f64 / self.n_tested as f64
    }
}

/// One ranking of a run, and where its files are.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Part {
    /// Empty where cells are not grouped.
    pub group: String,
    /// Below the run's folder; empty for that folder itself.
    pub folder: String,
    pub figures: Figures,
    /// The method's settings.
    pub parameters: Map<String, Value>,
}

/// A sample or a group.
pub struct Set {
    pub key: SetKey,
    pub name: String,
    pub folder: String,
    /// Or why it failed.
    pub figures: Result<Figures, String>,
}

pub struct Comparison<'a> {
    /// `sample` or `group`.
    pub noun: &'a str,
    pub method: &'a str,
    /// The method's settings, if it ran on any set.
    pub parameters: Option<&'a Map<String, Value>>,
    pub origin: &'a Origin,
    pub sets: &'a [Set],
    pub genes: &'a [ConsensusGene],
}

impl Comparison<'_> {
    /// Writes `samples.tsv`, `consensus.tsv`, `membership.tsv` and `report.html` below `subfolder`.
    pub fn write(&self, staging: &Staging, subfolder: &Path) -> Result<()> {
        staging.write_table(subfolder.join("samples.tsv"), &self.samples())?;
        staging.write_table(subfolder.join("consensus.tsv"), &self.consensus())?;
        staging.write_table(subfolder.join("membership.tsv"), &self.membership())?;
        staging.write_all(subfolder, report::build(self).files())
    }

    pub fn samples(&self) -> Table<'_> {
        let figures = |row: usize| self.sets[row].figures.as_ref().ok();
        Table::new(self.sets.len())
            .column("sample", |row| &self.sets[row].name)
            .column("folder", |row| &self.sets[row].folder)
            .column("status", move |row| if figures(row).is_some() { "ok" } else { "failed" })
            .column("n_cells", move |row| figures(row).map(|figures| figures.n_cells))
            .column("median_umis", move |row| figures(row).map(|figures| figures.median_umis))
            .column("n_genes", move |row| figures(row).map(|figures| figures.n_genes))
            .column("n_tested", move |row| figures(row).map(|figures| figures.n_tested))
            .column("n_selected", move |row| figures(row).map(|figures| figures.n_selected))
            .column("fraction_selected", move |row| figures(row).map(Figures::fraction_selected))
            .column("error", |row| self.sets[row].figures.as_ref().err())
    }

    fn consensus(&self) -> Table<'_> {
        let genes = self.genes;
        Table::new(genes.len())
            .column("rank", |row| row + 1)
            .column("gene_id", |row| &genes[row].id)
            .column("gene_name", |row| &genes[row].name)
            .column("n_selected", |row| genes[row].times_selected)
            .column("n_tested", |row| genes[row].standings.len())
            .column("fraction_selected", |row| genes[row].times_selected as f64 / genes[row].standings.len() as f64)
            .column("median_rank", |row| genes[row].median_rank)
            .column("best_rank", |row| genes[row].standings.iter().map(|standing| standing.rank).min())
    }

    /// The genes that were selected anywhere, which come first.
    fn ever_selected(&self) -> &[ConsensusGene] {
        &self.genes[..self.genes.partition_point(|gene| gene.times_selected > 0)]
    }

    /// Columns go by folder, since those names are distinct.
    fn membership(&self) -> Table<'_> {
        let genes = self.ever_selected();
        let table =
            Table::new(genes.len()).column("gene_id", |row| &genes[row].id).column("gene_name", |row| &genes[row].name);
        self.sets.iter().fold(table, |table, Set { key, folder, .. }| {
            table.column(folder, move |row| {
                let standings = &genes[row].standings;
                standings.binary_search_by_key(key, |standing| standing.set).ok().map(|at| standings[at].is_selected)
            })
        })
    }
}
