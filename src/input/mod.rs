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

use std::path::{Path, PathBuf};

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
    let (found, others) = discover::own_data_sets(folder, options.genome.as_deref())?;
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
    let is_tar = |path: &PathBuf| [".tar", ".tar.gz", ".tgz"].iter().any(|end| naming::file_name(path).ends_with(end));
    let problem = if !found.is_empty() {
        format!(
            "it holds {} data sets: {}. Name one. If they are different samples, add --pool to take them together, or run \
             `ddg batch` on each alone",
            found.len(),
            shown(folder, found)
        )
    } else if naming::visible_children(folder).is_ok_and(|children| children.iter().any(is_tar)) {
        "it holds tar archives, and no count matrix outside them. Unpack each into a folder of its own".to_owned()
    } else {
        "no count matrix was found in it. Give a 10x folder, or name a .mtx, .h5, .h5ad, .loom, .zarr, .zip or table file".to_owned()
    };
    Error::file(folder, problem)
}

/// What [`open`] takes, for each data set in a file or folder.
pub fn data_sets_in(path: &Path, options: &ReadOptions) -> Result<Vec<PathBuf>> {
    let sets = match container::is_plain_folder(path) {
        true => discover::own_data_sets(path, options.genome.as_deref())?.0,
        false => Vec::new(),
    };
    Ok(if sets.len() > 1 { sets.into_iter().map(|set| set.path).collect() } else { vec![path.to_owned()] })
}

/// The data sets of a folder that is to be pooled. One in another form may well hold the same cells again.
fn pooled_in(folder: &Path, options: &ReadOptions) -> Result<Vec<PathBuf>> {
    let sets = data_sets_in(folder, options)?;
    let form = |path: &Path| naming::extensions(path).into_iter().find(|end| !["", "gz"].contains(&end.as_str()));
    if let Some(other) = sets.iter().find(|other| form(other) != form(&sets[0])) {
        let [first, other] = [&sets[0], other].map(|path| path.strip_prefix(folder).unwrap_or(path).display());
        let problem = format!(
            "{first} and {other} are in different formats, so they may hold the same cells. Name the files to pool, as with \
             the pattern {}",
            folder.join(format!("*.{}*", form(&sets[0]).unwrap_or_default())).display()
        );
        return Err(Error::file(folder, problem));
    }
    Ok(sets)
}
