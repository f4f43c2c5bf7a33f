//! `ddg modules`: cluster genes by where they are expressed.

use anyhow::Result;
use scddg::counts::{Source, Strata, Survey};
use scddg::evaluate::{Labels, Modules};
use scddg::output::modules::ModuleResults;
use scddg::select::check_counts;
use scddg::wording::counted;
use serde_json::json;

use super::Context;
use super::holding::{Held, HoldingOptions, Results};
use super::rival_options::finite;
use super::select::name_input;

/// Cluster genes into modules by their counts over cells
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Louvain's resolution; a higher one gives more and smaller modules
    #[arg(long, value_name = "X", default_value_t = 0.5, value_parser = finite)]
    resolution: f64,

    #[command(flatten)]
    options: HoldingOptions,
}

const EXAMPLES: &str = "\
Examples:
  ddg modules pbmc.h5ad --label cell_type -o modules
  ddg modules pbmc.h5ad --include results/selected.txt --resolution 1 -o modules";

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let naming = |error| name_input(error, &self.options.inputs);
        let (held, candidates) = self.read(context).map_err(naming)?;
        let folder = self.options.open_folder("modules", &held)?;
        held.provenance.tell(&context.console);
        let modules =
            Modules::find(held.counts.matrix(), &candidates, self.resolution, context.seed).map_err(naming)?;
        let (cells, sizes) = (held.counts.barcodes().len(), modules.members.iter().map(Vec::len).collect::<Vec<_>>());
        let clustered: usize = sizes.iter().sum();
        context.console.say(format_args!(
            "Found {} among {} in {}.",
            counted(sizes.len(), "module"),
            counted(clustered, "gene"),
            counted(cells, "cell")
        ));

        let everyone = Labels::single("all", cells);
        let found = ModuleResults {
            modules: &modules,
            genes: held.counts.genes(),
            labels: held.labels.as_ref().unwrap_or(&everyone),
        };
        let summary = json!({
            "parameters": { "resolution": self.resolution, "seed": context.seed },
            "n_cells": held.all_cells, "n_cells_used": cells, "n_genes": modules.genes.len(), "n_clustered": clustered, "module_sizes": sizes,
        });
        let results = Results { command: "modules", title: "Gene modules", table: found.table(), summary };
        self.options.deliver(folder, &held, context, results, |staging, report| found.write(staging, report))
    }

    /// The counts, and the genes that may be clustered.
    fn read(&self, context: &Context) -> scddg::Result<(Held, Vec<bool>)> {
        let Self { options, .. } = self;
        let (held, candidates) = context.console.watching(&options.data.meter, || {
            let mut dataset = options.open()?;
            options.hold(&mut dataset, context.seed).map(|held| (held, dataset.candidates))
        })?;
        let (survey, _) = Survey::take(&*held.counts, &Strata::new(held.counts.barcodes().len(), None, None), 0, &())?;
        check_counts(&survey.census.whole(), options.data.all_barcodes)?;
        Ok((held, candidates))
    }
}
