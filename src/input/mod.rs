//! Recognises an input and reads it. Each container has one reader, which gives an [`Input`];
//! [`Dataset`] pools those and chooses genes and cells.

mod archive;
mod choose;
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

use std::fs::File;
use std::io::Read;
use std::path::Path;

pub use choose::{Choice, Condition, GeneList, Shard};
pub use dataset::{Dataset, Dropped};
pub use discover::{Found, data_sets};
pub use members::Member;
pub use naming::sample_name;
pub use opened::{About, Embedding, Extras, GENE_EXPRESSION, Input, Layer, Lazy, ReadOptions};
use opened::{GENE_NAME_COLUMNS, is_feature_type};
pub use samples::{Sample, find_samples, read_sample_sheet};
pub use spikes::read_spikes;
use text::Stream;

use crate::error::listed;
use crate::{Error, Result};

/// Opens a file or a folder that holds one count matrix. Files are known by their content.
pub fn open(path: &Path, options: &ReadOptions) -> Result<Input> {
    let input = if path.is_dir() { open_folder(path, options, true) } else { open_file(path, options, true) }?;
    if input.about.matrices.is_empty() && options.layers.iter().any(|layer| layer != "X") {
        return Err(Error::file(&input.about.path, "it holds one matrix and no layers. Leave out --layer"));
    }
    // Guides and antibodies may be named after their sequences, but then they have a feature type.
    let is_untyped = input.feature_types.as_ref().is_none_or(|types| types.levels == [GENE_EXPRESSION]);
    if is_untyped && table::are_barcodes(&input.genes.ids) && !table::are_barcodes(&input.barcodes) {
        let problem = format!(
            "its genes are named like barcodes ({}), so genes and cells have changed places. Transpose it, or check --orientation",
            &input.genes.ids[0]
        );
        return Err(Error::file(&input.about.path, problem));
    }
    Ok(input)
}

fn open_folder(folder: &Path, options: &ReadOptions, may_unzip: bool) -> Result<Input> {
    if store::is_zarr(folder) {
        return store::open_zarr(folder, options);
    }
    let mut found = data_sets(folder)?;
    // Cell Ranger 2 has a folder for each genome.
    let is_of_genome = |set: &Found| {
        options.genome.as_ref().zip(set.path.parent()).is_some_and(|(genome, parent)| parent.ends_with(genome))
    };
    if found.iter().any(is_of_genome) {
        found.retain(is_of_genome);
    }
    // A 10x folder stays one when results are saved in it.
    let is_own_mtx =
        |set: &Found| set.path.parent() == Some(folder) && naming::extensions(&set.path).contains(&"mtx".to_owned());
    let is_10x_folder = found.iter().any(|set| is_own_mtx(set) && naming::name_words(&set.path) == ["matrix"]);
    let others: Vec<Found> = found.extract_if(.., |set| is_10x_folder && !is_own_mtx(set)).collect();
    let [set] = &found[..] else { return Err(not_one_data_set(folder, &found)) };
    let mut input = match &set.parts[..] {
        [] if set.path.is_dir() => store::open_zarr(&set.path, options)?,
        [] => open_file(&set.path, options, may_unzip)?,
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

fn open_file(path: &Path, options: &ReadOptions, may_unzip: bool) -> Result<Input> {
    let mut stream = Stream::open(path, Some(options.meter.clone()))?;
    let is_seekable = !stream.is_packed() && path.is_file();
    let head = stream.peek()?;
    if head.starts_with(store::HDF5_MAGIC) {
        if is_seekable { store::open_hdf5(path, options) } else { archive::open_copy(stream, options) }
    } else if head.starts_with(archive::ZIP_MAGIC) && is_seekable && may_unzip {
        archive::open_zip(path, options)
    } else if head.starts_with(tally_file::MAGIC) {
        Err(Error::file(
            path,
            "this is a tally, which holds sums and no cells. Only `ddg select` and `ddg tally` take one",
        ))
    } else if let Some(problem) = unsupported(head) {
        Err(Error::file(path, problem))
    } else if mtx::recognises(path, head) {
        mtx::open(stream, options)
    } else if path.is_file() {
        table::open(stream, options)
    } else {
        archive::open_copy(stream, options)
    }
}

/// Whether `path` is a file, not a pipe, whose first bytes are `magic`.
pub(crate) fn starts_with_magic(path: &Path, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == magic
}

fn unsupported(head: &[u8]) -> Option<&'static str> {
    let starts = |magics: &[&[u8]]| magics.iter().any(|magic| head.starts_with(magic));
    Some(match () {
        () if head.trim_ascii().is_empty() => "the file is empty",
        () if starts(&[b"X\n\0\0", b"RDX"]) => {
            "this is an R object. Export its counts with Matrix::writeMM or DropletUtils::write10xCounts"
        }
        () if starts(&[b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", archive::ZIP_MAGIC]) => {
            "this kind of compression is not read here. Unpack it first"
        }
        () if head.get(257..262) == Some(b"ustar") => "this is a tar archive. Unpack it, and give the folder",
        () if starts(&[b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"]) => {
            "this is a web page, not a matrix. Download the file again"
        }
        () if head[..head.len().min(512)].contains(&0) => {
            "it is not a format that ddg reads (MatrixMarket, 10x HDF5, AnnData, loom, a text table), or it is damaged"
        }
        () => return None,
    })
}
