//! Copies the chosen genes and cells of a data set, and as much else as the output can hold.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use scddg::counts::{Column, Filtered, Renumbering, SortedByCell, Values};
use scddg::input::{Dataset, GENE_EXPRESSION, GeneList, Lazy, Member};
use scddg::output::h5ad::{Frame, H5adWriter};
use scddg::output::{Staging, mex};
use scddg::wording::counted;

use crate::cli::provenance::Provenance;

const ORIGINAL_X: &str = "original_X";

pub struct Subset<'a> {
    dataset: &'a Dataset,
    list: Option<&'a GeneList>,
    /// Among the data set's genes, in their order.
    pub genes: Vec<u32>,
    is_listed: Vec<bool>,
}

impl<'a> Subset<'a> {
    pub fn new(dataset: &'a Dataset, list: Option<&'a GeneList>, keeps_unlisted: bool) -> Result<Self> {
        let mut is_listed = vec![list.is_none(); dataset.candidates.len()];
        list.iter()
            .flat_map(|list| &list.genes)
            .for_each(|&gene| is_listed[gene as usize] = dataset.candidates[gene as usize]);
        let is_kept = |&gene: &u32| keeps_unlisted || is_listed[gene as usize] && dataset.candidates[gene as usize];
        let genes: Vec<u32> = (0..is_listed.len() as u32).filter(is_kept).collect();
        if genes.is_empty() || dataset.kept_cells.is_empty() {
            bail!(
                "that leaves {} and {}, so there is nothing to write. Check the list and the filters",
                counted(genes.len(), "gene"),
                counted(dataset.kept_cells.len(), "cell")
            );
        }
        Ok(Self { dataset, list, genes, is_listed })
    }

    /// Genes are those of the first input.
    fn first(&self) -> &Member {
        &self.dataset.members[0]
    }

    fn genes_in_file(&self) -> Vec<u32> {
        self.genes.iter().map(|&gene| self.first().kept_genes[gene as usize]).collect()
    }

    fn counts(&self) -> scddg::Result<SortedByCell> {
        SortedByCell::of(&*Filtered::wrap(self.dataset.source.clone(), Some(&self.genes), None))
    }

    /// The names of the inputs' other matrices and embeddings, and of what can never be copied.
    fn extras(&self, copies_layers: bool) -> Vec<String> {
        let mut names = Vec::new();
        for Member { extras, about, .. } in &self.dataset.members {
            let layers = extras
                .layers
                .iter()
                .filter(|layer| Some(&layer.name) != about.matrix.as_ref())
                .map(|layer| format!("the matrix {}", layer.name));
            let copyable = layers.chain(extras.embeddings.iter().map(|embedding| format!("obsm/{}", embedding.name)));
            names.extend(copyable.filter(|_| !copies_layers).chain(extras.others.clone()));
        }
        names.sort();
        names.dedup();
        names
    }

    /// Returns what was not carried over.
    pub fn write_10x(&self, folder: &Path, inputs: &[PathBuf]) -> Result<Vec<String>> {
        mex::check_folder(folder, "subset", &[])?;
        let (counts, in_file, staging) = (self.counts()?, self.genes_in_file(), Staging::new(folder, inputs)?);
        let feature_type = |gene: usize| {
            self.first().feature_types.as_ref().map_or(GENE_EXPRESSION, |types| types.value(in_file[gene] as usize))
        };
        let labels = (&self.dataset.source.genes().pick(&self.genes), self.dataset.source.barcodes());
        mex::write(&staging, "subset", labels, feature_type, &counts, counts.entries_per_cell().iter().sum())?;
        staging.commit()?;
        let has_annotations = !self.dataset.column_names().is_empty() || !self.first().extras.gene_columns.is_empty();
        Ok(self
            .extras(false)
            .into_iter()
            .chain(has_annotations.then(|| "cell and gene annotations (an .h5ad keeps them)".to_owned()))
            .collect())
    }

    /// Returns what was not carried over. With `counts_become_x`, a stored X that is not those counts becomes a layer.
    pub fn write_h5ad(&self, path: &Path, provenance: &mut Provenance, counts_become_x: bool) -> Result<Vec<String>> {
        let (dataset, first, in_file) = (self.dataset, self.first(), self.genes_in_file());
        let is_alone = dataset.members.len() == 1;
        let mut lost = self.extras(is_alone);
        let mut cell_columns = Vec::new();
        for name in dataset.column_names() {
            let is_typed = is_alone && first.extras.cell_columns.iter().any(|column| column.name == name);
            match dataset.column(name) {
                Ok(column) => {
                    cell_columns.push((name.to_owned(), if is_typed { column } else { column.with_inferred_type() }))
                }
                Err(error) => lost.push(format!("obs/{name} ({error})")),
            }
        }
        let genes = dataset.source.genes().pick(&self.genes);
        let gene_columns = self.gene_columns(&genes, &in_file, &mut lost);

        let (staging, name) = Staging::for_file(path, &provenance.files)?;
        let (obs, var) = (
            Frame { index: dataset.source.barcodes(), columns: &cell_columns },
            Frame { index: &genes.ids, columns: &gene_columns },
        );
        let writer = H5adWriter::create(&staging.path_for(name)?, path, &obs, &var)?;
        let layers: &[Lazy<_>] = if is_alone { &first.extras.layers } else { &[] };
        let (has_x, matrix) =
            (layers.iter().any(|layer| layer.name == "X"), first.about.matrix.as_deref().unwrap_or("X"));
        let replaces_x = has_x && (counts_become_x && matrix != "X" || provenance.parameters["round"] == true);
        if replaces_x || !has_x {
            writer.write_matrix("X", &self.counts()?, false)?;
        }
        if replaces_x {
            provenance
                .notes
                .push(format!("X now holds the counts of {matrix}, and the layer {ORIGINAL_X} what X held."));
        } else if has_x && matrix != "X" {
            provenance.notes.push(format!("X is copied as it is; the counts stay in the layer {matrix}."));
        }
        for lazy in layers.iter().filter(|layer| !replaces_x || layer.name != ORIGINAL_X) {
            let (layer, cells) = (lazy.load()?, &dataset.kept_cells);
            let renumbering = Renumbering::new((&in_file, first.about.features), (cells, first.about.barcodes));
            let wanted = cells[0] as usize..cells[cells.len() - 1] as usize + 1;
            let sorted = SortedByCell::new(cells.len(), |keep| {
                layer.entries.read(wanted, &|_, block| keep(renumbering.apply(block)))
            })?;
            writer.write_matrix(
                if replaces_x && lazy.name == "X" { ORIGINAL_X } else { &lazy.name },
                &sorted,
                layer.is_float,
            )?;
        }
        let rows: Vec<usize> = dataset.kept_cells.iter().map(|&cell| cell as usize).collect();
        for embedding in first.extras.embeddings.iter().filter(|_| is_alone) {
            writer.write_embedding(&embedding.name, &embedding.load()?.select(ndarray::Axis(0), &rows))?;
        }
        writer.finish()?;
        staging.commit()?;
        Ok(lost)
    }

    fn gene_columns(
        &self,
        genes: &scddg::counts::Genes,
        in_file: &[u32],
        lost: &mut Vec<String>,
    ) -> Vec<(String, Column)> {
        let mut columns: Vec<(String, Column)> = Vec::new();
        let own = &self.first().extras.gene_columns;
        if own.is_empty() {
            let types = self
                .first()
                .feature_types
                .as_ref()
                .map(|types| in_file.iter().map(|&gene| types.value(gene as usize)).collect());
            let made =
                [("gene_symbols", (genes.names != genes.ids).then(|| genes.names.clone())), ("feature_types", types)];
            columns.extend(
                made.into_iter().filter_map(|(name, values)| Some((name.to_owned(), Values::Text(values?).into()))),
            );
        }
        for column in own {
            match column.load() {
                Ok(values) => columns.push((column.name.clone(), values.pick(in_file))),
                Err(error) => lost.push(format!("var/{} ({error})", column.name)),
            }
        }
        let Some(list) = self.list else { return columns };
        let mut added = vec![("highly_variable".to_owned(), Column::from(Values::Flags(self.is_listed.clone())))];
        if list.table.find(&["rank"]).is_some() && list.table.find(&["score"]).is_some() {
            let statistics = list
                .table
                .columns
                .iter()
                .enumerate()
                .filter(|(_, name)| !["gene_id", "gene_name", "selected", ""].contains(&name.as_str()));
            added.extend(statistics.map(|(column, name)| {
                let texts =
                    list.row_of_gene.iter().map(|row| row.map_or("", |row| list.table.field(row as usize, column)));
                (format!("ddg_{name}"), Column::from(Values::Text(texts.collect())).with_inferred_type())
            }));
            // An earlier run's statistics would not fit this one's.
            columns.retain(|(name, _)| !name.starts_with("ddg_"));
        }
        columns.retain(|(name, _)| name != "highly_variable");
        columns.extend(added.into_iter().map(|(name, column)| (name, column.pick(&self.genes))));
        columns
    }
}
