//! `ddg tally`: reduce inputs to a small file that can be merged.

use std::path::{Path, PathBuf};

use anyhow::Result;
use scddg::Error;
use scddg::counts::{Strata, Survey};
use scddg::input::tally_file::{BINDING_PARAMETERS, Portion, Tallied, is_tally, shown_option};
use scddg::input::{Choice, Dataset, Shard};
use scddg::output::Staging;
use scddg::wording::counted;

use super::Context;
use super::options::{DataOptions, DesignOptions, INPUTS};
use super::provenance::Provenance;

/// Reduce inputs, or a range of their cells, to a small file that select takes as an input
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    #[arg(value_name = "INPUT", help = format!("{INPUTS}, and tallies are merged"), required = true)]
    inputs: Vec<PathBuf>,

    /// The tally file to write
    #[arg(long, short, value_name = "FILE")]
    output: PathBuf,

    /// Tally part I of N equal ranges of the cells, counted from 1
    #[arg(long, value_name = "I/N", value_parser = part, help_heading = "Cells")]
    shard: Option<Shard>,

    /// Tally these cells, counted from 1, both ends included
    #[arg(long, value_name = "FIRST-LAST", value_parser = cell_range, conflicts_with = "shard", help_heading = "Cells")]
    cell_range: Option<Shard>,

    #[command(flatten)]
    design: DesignOptions,

    #[command(flatten)]
    data: DataOptions,
}

const EXAMPLES: &str = "\
Examples:
  ddg tally atlas.h5ad --shard 1/2 --batch-by donor -o 1.tally
  ddg tally atlas.h5ad --shard 2/2 --batch-by donor -o 2.tally
  ddg select 1.tally 2.tally --method ddg-depth -o results";

fn ascending_pair(text: &str, separator: char) -> Option<(usize, usize)> {
    let (first, second) = text.split_once(separator)?;
    Some((first.trim().parse().ok()?, second.trim().parse().ok()?))
        .filter(|&(first, second)| 1 <= first && first <= second)
}

fn part(text: &str) -> Result<Shard, &'static str> {
    ascending_pair(text, '/').map(|(number, of)| Shard::Part { number, of }).ok_or("write it like 2/8, counting from 1")
}

fn cell_range(text: &str) -> Result<Shard, &'static str> {
    ascending_pair(text, '-')
        .map(|(first, last)| Shard::Cells { first, last })
        .ok_or("write it like 1-50000, counting from 1")
}

impl Args {
    pub fn run(self, context: &Context) -> Result<()> {
        let shard = self.shard.or(self.cell_range);
        if shard.is_some() && self.inputs.iter().any(|path| is_tally(path)) {
            super::usage_error("a tally has no cells to take a range of: leave out --shard and --cell-range");
        }
        let (tallied, provenance) =
            context.console.watching(&self.data.meter, || gather(&self.inputs, &self.data, &self.design, shard))?;
        let (staging, name) = Staging::for_file(&self.output, &provenance.files)?;
        staging.write(name, |out| out.write_all(&tallied.to_bytes()?))?;
        staging.commit()?;
        provenance.tell(&context.console);
        context.console.say(format_args!(
            "Wrote the tally of {} to {}.",
            counted(tallied.size().0, "cell"),
            self.output.display()
        ));
        Ok(())
    }
}

/// Merges the inputs that are tallies with a tally of the others.
pub fn gather(
    inputs: &[PathBuf],
    data: &DataOptions,
    design: &DesignOptions,
    shard: Option<Shard>,
) -> scddg::Result<(Tallied, Provenance)> {
    let matrices: Vec<PathBuf> = inputs.iter().filter(|path| !is_tally(path)).cloned().collect();
    if matrices.is_empty() && (data.features.is_some() || data.barcodes.is_some() || data.orientation.is_some()) {
        let problem = "a tally has its labels already. Give --features, --barcodes and --orientation to `ddg tally` with the matrix";
        return Err(Error::file(&inputs[0], problem));
    }
    let mut files = inputs.to_vec();
    let shards = inputs.iter().filter(|path| !matrices.contains(path) || matrices.first() == Some(path)).map(|path| {
        let tallied = if matrices.contains(path) {
            tally(&matrices, data, design, shard, &mut files)
        } else {
            read(path, data, design)
        };
        Ok((path.clone(), tallied?))
    });
    let tallied = Tallied::merge(shards)?;
    let Tallied { parameters, inputs, dropped, notes, .. } = &tallied;
    let provenance = Provenance {
        parameters: parameters.clone(),
        inputs: inputs.clone(),
        barcodes: Some(tallied.barcodes()),
        dropped: dropped.clone(),
        notes: notes.clone(),
        files,
    };
    Ok((tallied, provenance))
}

fn tally(
    inputs: &[PathBuf],
    data: &DataOptions,
    design: &DesignOptions,
    shard: Option<Shard>,
    files: &mut Vec<PathBuf>,
) -> scddg::Result<Tallied> {
    let dataset = Dataset::open(inputs, &data.read_options(), &Choice { shard, ..data.choice() })?;
    let (cells, factors) = (dataset.source.barcodes().len(), design.design(&dataset, None)?);
    let strata = Strata::new(cells, factors.group.as_ref(), factors.batch.as_ref());
    let (survey, _) = Survey::take(&*dataset.source, &strata, data.min_umis, &())?;
    let Provenance { parameters, inputs, mut dropped, notes, files: read, .. } = Provenance::of(&dataset, data, design);
    files.extend(read);
    dropped.cells_under_min_umis = (0..cells).filter(|&cell| !survey.includes(cell)).count();
    let portions =
        Portion::all_of(&dataset, &survey.depths, shard, data.conditions.iter().map(ToString::to_string).collect());
    Ok(Tallied { census: survey.census, candidates: dataset.candidates, parameters, portions, inputs, dropped, notes })
}

/// Cells cannot be chosen or divided again, so such an option may only repeat the tally's own. Genes can be left out.
fn read(path: &Path, data: &DataOptions, design: &DesignOptions) -> scddg::Result<Tallied> {
    let mut tallied = Tallied::read(path)?;
    let asked = Provenance::parameters(data, design);
    for name in BINDING_PARAMETERS.iter().chain(&["where", "cells", "skip"]) {
        let (now, then) = (shown_option(&asked, name), shown_option(&tallied.parameters, name));
        if now.starts_with("--") && !now.eq_ignore_ascii_case(&then) {
            return Err(Error::file(
                path,
                format!(
                    "it was made with {then}, and a tally has no cells to apply {now} to. Give that option to `ddg tally`"
                ),
            ));
        }
    }
    let still = data.choice().candidates(&tallied.census.genes, &mut tallied.notes)?;
    tallied.candidates.iter_mut().zip(still).for_each(|(is_candidate, still)| *is_candidate &= still);
    tallied.dropped.genes_excluded = tallied.candidates.iter().filter(|&&is_candidate| !is_candidate).count();
    for name in ["include", "exclude"] {
        if let (Some(serde_json::Value::Array(rules)), Some(more)) =
            (tallied.parameters.get_mut(name), asked[name].as_array())
        {
            let more: Vec<_> = more.iter().filter(|rule| !rules.contains(rule)).cloned().collect();
            rules.extend(more);
        }
    }
    Ok(tallied)
}
