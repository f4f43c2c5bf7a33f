//! `ddg simulate`: write a seeded data set with known truth.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use scddg::input::GENE_EXPRESSION;
use scddg::output::{Staging, Table, mex};
use scddg::simulate::{DropletOptions, Droplets, GeneTruth, Labelled, Mixture, MixtureOptions, Simulation};
use scddg::wording::{count, counted};

use super::Context;

/// Write a seeded data set whose truth is known
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Folder for the 10x files, cells.tsv and truth.tsv
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,

    /// What to simulate
    #[arg(long, value_enum, default_value = "droplets")]
    model: Model,

    /// Number of cells [default: 3000 droplets, or 9000 in the mixture]
    #[arg(long, value_name = "N")]
    cells: Option<usize>,

    /// Number of genes, about a third of them silent [default: 33538]
    #[arg(long, value_name = "N", help_heading = "Droplets")]
    genes: Option<usize>,

    /// Number of cell types; 1 leaves no biology [default: 12]
    #[arg(long, value_name = "N", help_heading = "Droplets")]
    types: Option<usize>,

    /// Median UMIs per cell [default: 5000]
    #[arg(long, value_name = "UMIS", help_heading = "Droplets")]
    depth: Option<f64>,

    /// Standard deviation of ln depth; 0 makes all cells equally deep [default: 0.45]
    #[arg(long, value_name = "SD", help_heading = "Droplets")]
    depth_spread: Option<f64>,

    /// The true chance that a molecule is captured [default: 0.05]
    #[arg(long, value_name = "P", help_heading = "Mixture")]
    capture_prob: Option<f64>,
}

const EXAMPLES: &str = "\
Examples:
  ddg simulate --cells 30000 -o run
  ddg simulate --cells 100000 --types 1 -o noise
  ddg simulate --model mixture --capture-prob 0.1 --seed 7 -o mixture";

#[derive(Clone, Copy, ValueEnum)]
enum Model {
    /// A droplet run with cell types and log-normal depth
    #[value(alias = "droplet")]
    Droplets,
    /// The DDG paper's Gaussian mixture: three types, 900 markers and 100 other genes
    Mixture,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let simulation = self.simulation(context.seed).unwrap_or_else(|problem| super::usage_error(problem));
        mex::check_folder(&self.output, "simulate", &["cells.tsv", "truth.tsv"])?;
        let staging = Staging::new(&self.output, &[])?;
        let data = Labelled::new(simulation, context.seed);
        let Labelled { simulation, genes, barcodes } = &data;
        let entries = data.count_entries();
        mex::write(&staging, "simulate", (genes, barcodes), |_| GENE_EXPRESSION, &data, entries)?;

        let type_name = |index: usize| format!("type{}", index + 1);
        let cells = Table::new(barcodes.len())
            .column("barcode", |cell| &barcodes[cell])
            .column("cell_type", |cell| type_name(simulation.cell_type(cell)));
        staging.write_table("cells.tsv", &cells)?;
        let truths: Vec<GeneTruth> = (0..genes.len()).map(|gene| simulation.truth(gene)).collect();
        let truth = Table::new(genes.len())
            .column("gene_id", |gene| &genes.ids[gene])
            .column("gene_name", |gene| &genes.names[gene])
            .column("mean", |gene| truths[gene].mean)
            .column("marker", |gene| truths[gene].highest_in.is_some())
            .column("highest_in", |gene| truths[gene].highest_in.map(type_name))
            .column("log2_fold", |gene| truths[gene].log2_fold);
        staging.write_table("truth.tsv", &truth)?;
        staging.commit()?;

        let markers = truths.iter().filter(|truth| truth.highest_in.is_some()).count();
        context.console.say(format_args!(
            "Wrote {}: {}, {} ({} with differences between types) and {}.",
            self.output.display(),
            counted(barcodes.len(), "cell"),
            counted(genes.len(), "gene"),
            count(markers),
            counted(entries, "entry")
        ));
        Ok(())
    }

    fn simulation(&self, seed: u64) -> Result<Box<dyn Simulation>> {
        Ok(match self.model {
            Model::Droplets => {
                anyhow::ensure!(
                    self.capture_prob.is_none(),
                    "--capture-prob belongs to --model mixture; droplets take --depth"
                );
                let default = DropletOptions::default();
                Box::new(Droplets::new(&DropletOptions {
                    cells: self.cells.unwrap_or(default.cells),
                    genes: self.genes.unwrap_or(default.genes),
                    types: self.types.unwrap_or(default.types),
                    depth: self.depth.unwrap_or(default.depth),
                    depth_spread: self.depth_spread.unwrap_or(default.depth_spread),
                    seed,
                })?)
            }
            Model::Mixture => {
                let is_plain = self.genes.or(self.types).is_none() && self.depth.or(self.depth_spread).is_none();
                anyhow::ensure!(is_plain, "the mixture is the paper's: only --cells and --capture-prob change it");
                let default = MixtureOptions::default();
                let capture_prob = self.capture_prob.unwrap_or(default.capture_prob);
                Box::new(Mixture::new(&MixtureOptions {
                    cells: self.cells.unwrap_or(default.cells),
                    capture_prob,
                    seed,
                })?)
            }
        })
    }
}
