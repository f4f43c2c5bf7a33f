//! `ddg subset`: write the chosen genes and cells for the next tool.

mod write;

use std::path::PathBuf;

use anyhow::Result;
use scddg::counts::cell_depths;
use scddg::input::GeneList;
use scddg::wording::counted;

use self::write::Subset;
use super::Context;
use super::options::{DataOptions, DesignOptions, INPUTS};
use super::provenance::Provenance;

/// Write the chosen genes and cells as an .h5ad file or a 10x folder
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(value_name = "INPUT", help = INPUTS, required = true)]
    inputs: Vec<PathBuf>,

    /// The genes to keep: a list of ids or names, or ranked.tsv, whose statistics then go to var [default: all]
    #[arg(long, value_name = "FILE")]
    genes: Option<PathBuf>,

    /// A file that ends in .h5ad, or a folder for matrix.mtx.gz and its labels
    #[arg(long, short, value_name = "OUT")]
    output: PathBuf,

    /// Keep every gene that is read (see --feature-type), and only mark the listed ones as highly_variable (.h5ad)
    #[arg(long, requires = "genes", alias = "keep-all-genes")]
    annotate_only: bool,

    #[command(flatten)]
    data: DataOptions,
}

const EXAMPLES: &str = "\
Examples:
  ddg subset data.h5ad --genes results/ranked.tsv -o selected.h5ad
  ddg subset data.h5ad --genes results/ranked.tsv --annotate-only -o annotated.h5ad
  ddg subset GSE123456_RAW --pool --genes results/ranked.tsv --annotate-only -o all.h5ad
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
                    subset.write_h5ad(&self.output, &mut provenance, !self.data.layer.is_empty() && !self.annotate_only)
                } else {
                    subset.write_10x(&self.output, &provenance.files)
                }?;
                let (genes, cells) = (counted(subset.genes.len(), "gene"), counted(dataset.kept_cells.len(), "cell"));
                Ok((provenance, lost, format!("Wrote {genes} in {cells} to {}.", self.output.display())))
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
