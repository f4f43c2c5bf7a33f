//! Recognises an input and reads it. Each container has one reader, which gives an [`Input`];
//! [`Dataset`] pools those and chooses genes and cells.

mod archive;
mod choose;
mod container;
mod dataset;
mod discover;
mod members;
mod mtx;
mod naming;
mod opened;
mod samples;
mod spikes;
mod store;
mod table;
pub mod tally_file;
pub mod text;
mod value;

use std::path::Path;

pub use choose::{Choice, Condition, GeneList, Shard};
pub(crate) use container::starts_with_magic;
pub use dataset::{Dataset, Dropped};
pub use discover::{Found, data_sets};
pub use members::Member;
pub use naming::sample_name;
pub use opened::{About, Embedding, Extras, GENE_EXPRESSION, Input, Layer, Lazy, ReadOptions};
use opened::{GENE_NAME_COLUMNS, is_feature_type};
pub use samples::{Sample, find_samples, read_sample_sheet};
pub use spikes::read_spikes;
use text::{is_barcode_like, mostly};

use crate::error::listed;
use crate::{Error, Result};

/// Opens a file or a folder that holds one count matrix. Files are known by their content.
pub fn open(path: &Path, options: &ReadOptions) -> Result<Input> {
    let input =
        if container::is_plain_folder(path) { open_folder(path, options) } else { container::open(path, options) }?;
    if input.about.matrices.is_empty() && options.layers.iter().any(|layer| layer != "X") {
        return Err(Error::file(&input.about.path, "it holds one matrix and no layers. Leave out --layer"));
    }
    // Guides and antibodies may be named after their sequences, but then they have a feature type.
    let is_untyped = input.feature_types.as_ref().is_none_or(|types| types.levels == [GENE_EXPRESSION]);
    if is_untyped && mostly(&input.genes.ids, is_barcode_like) && !mostly(&input.barcodes, is_barcode_like) {
        let problem = format!(
            "its genes are named like barcodes ({}), so genes and cells have changed places. Transpose it, or check --orientation",
            &input.genes.ids[0]
        );
        return Err(Error::file(&input.about.path, problem));
    }
    Ok(input)
}

fn open_folder(folder: &Path, options: &ReadOptions) -> Result<Input> {
    let mut found = data_sets(folder)?;
    // Cell Ranger 2 has a folder for each genome.
    let is_of_genome = |set: &Found| {
        options.genome.as_ref().zip(set.path.parent()).is_some_and(|(genome, parent)| parent.ends_with(genome))
    };
    if found.iter().any(is_of_genome) {
        found.retain(is_of_genome);
    }
    // A 10x folder stays one when results are saved in it.
    let is_own_mtx = |set: &Found| set.path.parent() == Some(folder) && naming::is_mtx(&set.path);
    let is_10x_folder = found.iter().any(|set| is_own_mtx(set) && naming::name_words(&set.path) == ["matrix"]);
    let others: Vec<Found> = found.extract_if(.., |set| is_10x_folder && !is_own_mtx(set)).collect();
    let [set] = &found[..] else { return Err(not_one_data_set(folder, &found)) };
    let mut input = match &set.parts[..] {
        [] => container::open(&set.path, options)?,
        parts => mtx::open_parts(&set.path, parts, options)?,
    };
    if !others.is_empty() {
        input.about.notes.push(format!("Took the folder's own matrix, not {}.", shown(folder, &others)));
    }
    if let Some(raw) = &set.passed_over {
        let raw = raw.strip_prefix(folder).unwrap_or(raw);
        input.about.notes.push(format!("Took the filtered matrix, not {}.", raw.display()));
    }
    Ok(input)
}

fn shown(folder: &Path, found: &[Found]) -> String {
    listed(found.iter().map(|set| set.path.strip_prefix(folder).unwrap_or(&set.path).display()), 12)
}

fn not_one_data_set(folder: &Path, found: &[Found]) -> Error {
    if found.is_empty() {
        let problem = "no count matrix was found in it. Give a 10x folder, or name a .mtx, .h5, .h5ad, .loom, .zarr, .zip or table file";
        return Error::file(folder, problem);
    }
    let names = shown(folder, found);
    Error::file(
        folder,
        format!(
            "it holds {} data sets: {names}. Name one. If they are different samples, name several to pool them, or run `ddg batch`",
            found.len()
        ),
    )
}
