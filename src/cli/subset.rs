//! `ddg subset`: write the chosen genes and cells for the next tool.

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use scddg::counts::{Column, Filtered, Renumbering, SortedByCell, Values, cell_depths};
use scddg::input::{Dataset, GENE_EXPRESSION, GeneList, Lazy, Member};
use scddg::output::h5ad::{Frame, H5adWriter};
use scddg::output::report::format::count;
use scddg::output::{Staging, mex};

use super::Context;
use super::options::{DataOptions, DesignOptions};
use super::provenance::Provenance;

/// Write the chosen genes and cells as an .h5ad file or a 10x folder
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The count matrix; several are pooled
    #[arg(value_name = "INPUT", required = true)]
    inputs: Vec<PathBuf>,

    /// The genes to keep: a list of ids or names, or ranked.tsv, whose statistics then go to var [default: all]
    #[arg(long, value_name = "FILE")]
    genes: Option<PathBuf>,

    /// A file that ends in .h5ad, or a folder for matrix.mtx.gz and its labels
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,

    /// Keep every gene, and only mark the listed ones as highly_variable (.h5ad)
    #[arg(long, requires = "genes", alias = "keep-all-genes")]
    annotate_only: bool,

    #[command(flatten)]
    data: DataOptions,
}

const EXAMPLES: &str = "\
Examples:
  ddg subset data.h5ad --genes results/ranked.tsv -o selected.h5ad
  ddg subset data.h5ad --genes results/ranked.tsv --annotate-only -o annotated.h5ad
  ddg subset filtered_feature_bc_matrix.h5 --genes results/selected.txt -o for_seurat";

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let extension = self.output.extension().map(|end| end.to_string_lossy().to_lowercase()).unwrap_or_default();
        let is_h5ad = extension == "h5ad";
        if ["h5", "loom", "zarr", "mtx", "gz", "csv", "tsv", "rds", "zip"].contains(&extension.as_str()) {
            super::usage_error(format_args!(
                "subset does not write .{extension}: name an .h5ad file, or a folder for 10x files"
            ));
        } else if self.annotate_only && !is_h5ad {
            super::usage_error("a 10x folder has no place for annotations: name an .h5ad file with -o");
        }
        context
            .console
            .watching(&self.data.meter, || {
                let mut dataset = self.data.open(&self.inputs)?;
                if self.data.min_umis > 0 {
                    dataset.keep_deep_cells(&cell_depths(&*dataset.source)?, self.data.min_umis);
                }
                let list =
                    self.genes.as_deref().map(|path| GeneList::read(path, dataset.source.genes())).transpose()?;
                let mut provenance = Provenance::of(&dataset, &self.data, &DesignOptions::default());
                provenance.files.extend(self.genes.clone());
                provenance.notes.extend(list.as_ref().and_then(GeneList::note));
                let subset = Subset::new(&dataset, list.as_ref(), self.annotate_only)?;
                let lost = if is_h5ad {
                    subset.write_h5ad(&self.output, &provenance.files)
                } else {
                    subset.write_10x(&self.output, &provenance.files)
                }?;
                let (genes, cells) = (count(subset.genes.len()), count(dataset.kept_cells.len()));
                Ok((provenance, lost, format!("Wrote {genes} genes in {cells} cells to {}.", self.output.display())))
            })
            .map(|(provenance, lost, written)| {
                provenance.tell(&context.console);
                context.console.say(written);
                if !lost.is_empty() {
                    context.console.say(format_args!("Not carried over: {}.", lost.join(", ")));
                }
            })
    }
}

struct Subset<'a> {
    dataset: &'a Dataset,
    list: Option<&'a GeneList>,
    /// Among the data set's genes, in their order.
    genes: Vec<u32>,
    is_listed: Vec<bool>,
}

impl<'a> Subset<'a> {
    fn new(dataset: &'a Dataset, list: Option<&'a GeneList>, keeps_unlisted: bool) -> Result<Self> {
        let mut is_listed = vec![list.is_none(); dataset.candidates.len()];
        list.iter()
            .flat_map(|list| &list.genes)
            .for_each(|&gene| is_listed[gene as usize] = dataset.candidates[gene as usize]);
        let is_kept = |&gene: &u32| keeps_unlisted || is_listed[gene as usize] && dataset.candidates[gene as usize];
        let genes: Vec<u32> = (0..is_listed.len() as u32).filter(is_kept).collect();
        if genes.is_empty() || dataset.kept_cells.is_empty() {
            bail!(
                "{} genes and {} cells are left, so there is nothing to write. Check the list and the filters",
                genes.len(),
                dataset.kept_cells.len()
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
    fn write_10x(&self, folder: &Path, inputs: &[PathBuf]) -> Result<Vec<String>> {
        let (counts, in_file, staging) = (self.counts()?, self.genes_in_file(), Staging::new(folder, inputs)?);
        let feature_type = |gene: usize| {
            self.first().feature_types.as_ref().map_or(GENE_EXPRESSION, |types| types.value(in_file[gene] as usize))
        };
        let labels = (&self.dataset.source.genes().pick(&self.genes), self.dataset.source.barcodes());
        mex::write(&staging, labels, feature_type, &counts, counts.entries_per_cell().iter().sum())?;
        staging.commit()?;
        let has_annotations = !self.dataset.column_names().is_empty() || !self.first().extras.gene_columns.is_empty();
        Ok(self
            .extras(false)
            .into_iter()
            .chain(has_annotations.then(|| "cell and gene annotations (an .h5ad keeps them)".to_owned()))
            .collect())
    }

    /// Returns what was not carried over.
    fn write_h5ad(&self, path: &Path, inputs: &[PathBuf]) -> Result<Vec<String>> {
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

        let (staging, name) = Staging::for_file(path, inputs)?;
        let (obs, var) = (
            Frame { index: dataset.source.barcodes(), columns: &cell_columns },
            Frame { index: &genes.ids, columns: &gene_columns },
        );
        let writer = H5adWriter::create(&staging.path_for(name)?, path, &obs, &var)?;
        let layers: &[Lazy<_>] = if is_alone { &first.extras.layers } else { &[] };
        if layers.iter().all(|layer| layer.name != "X") {
            writer.write_matrix("X", &self.counts()?, false)?;
        }
        for lazy in layers {
            let (layer, cells) = (lazy.load()?, &dataset.kept_cells);
            let renumbering = Renumbering::new((&in_file, first.about.features), (cells, first.about.barcodes));
            let wanted = cells[0] as usize..cells[cells.len() - 1] as usize + 1;
            let sorted = SortedByCell::new(cells.len(), |keep| {
                layer.entries.read(wanted, &|_, block| keep(renumbering.apply(block)))
            })?;
            writer.write_matrix(&lazy.name, &sorted, layer.is_float)?;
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
