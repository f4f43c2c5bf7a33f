//! The kinds of file that hold counts, and how each is told from the others.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use super::naming::extensions;
use super::text::Stream;
use super::{Input, ReadOptions, archive, mtx, store, table, tally_file};
use crate::{Error, Result};

/// Every container. The first that recognises a file reads it, and any text passes for a table.
pub(super) const CONTAINERS: &[Container] = &[store::ZARR, store::HDF5, archive::ZIP, mtx::MATRIX_MARKET, table::TABLE];

pub(super) struct Container {
    /// In lower case. They find its files in a folder, and are no part of a sample's name.
    pub extensions: &'static [&'static str],
    /// For extensions that other files have too: whether a file in a folder seems to hold counts, given whether the
    /// folder is without surer ones.
    pub seems_to_hold_counts: Option<fn(&Path, bool) -> bool>,
    /// Judges by the first bytes, unpacked if they were gzipped. A folder has none.
    pub recognises: fn(&Path, &[u8]) -> bool,
    pub reader: Reader,
}

/// What a container needs of its input. A pipe or a gzip file that falls short is copied to the scratch folder.
pub(super) enum Reader {
    Streams(fn(Stream, &ReadOptions) -> Result<Input>),
    ReadsTwice(fn(Stream, &ReadOptions) -> Result<Input>),
    Seeks(fn(&Path, &ReadOptions) -> Result<Input>),
    Folder(fn(&Path, &ReadOptions) -> Result<Input>),
}

impl Container {
    /// The container that a file's name suggests, or that a folder is.
    pub fn of_path(path: &Path) -> Option<&'static Self> {
        let (is_folder, ends) = (path.is_dir(), extensions(path));
        CONTAINERS.iter().find(|container| match container.reader {
            Reader::Folder(_) => is_folder && (container.recognises)(path, &[]),
            _ => !is_folder && ends.iter().any(|end| container.extensions.contains(&end.as_str())),
        })
    }
}

/// Whether a path is a folder to search, not a container such as a zarr store.
pub(super) fn is_plain_folder(path: &Path) -> bool {
    path.is_dir() && Container::of_path(path).is_none()
}

/// Opens a file, whatever its name, or a folder that is a container.
pub(super) fn open(path: &Path, options: &ReadOptions) -> Result<Input> {
    if let Some(Reader::Folder(open)) = Container::of_path(path).map(|container| &container.reader) {
        return open(path, options);
    }
    let mut stream = Stream::open(path, Some(options.meter.clone()))?;
    let head = stream.peek()?;
    let Some(container) = CONTAINERS.iter().find(|container| (container.recognises)(path, head)) else {
        return Err(Error::file(path, refusal(head).unwrap_or(UNKNOWN)));
    };
    match container.reader {
        Reader::Streams(open) => open(stream, options),
        Reader::ReadsTwice(open) if path.is_file() => open(stream, options),
        Reader::Seeks(open) if path.is_file() && !stream.is_packed() => open(path, options),
        _ => archive::open_copy(stream, options),
    }
}

/// Whether `path` is a file, not a pipe, whose first bytes are `magic`.
pub(crate) fn starts_with_magic(path: &Path, magic: &[u8]) -> bool {
    let mut start = vec![0; magic.len()];
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == magic
}

/// Whether a file that starts like this may be a matrix or a table in text.
pub(super) fn is_text(head: &[u8]) -> bool {
    refusal(head).is_none()
}

const UNKNOWN: &str =
    "it is not a format that ddg reads (MatrixMarket, 10x HDF5, AnnData, loom, a text table), or it is damaged";

fn refusal(head: &[u8]) -> Option<&'static str> {
    let starts = |magics: &[&[u8]]| magics.iter().any(|magic| head.starts_with(magic));
    Some(match () {
        () if head.trim_ascii().is_empty() => "the file is empty",
        () if starts(&[tally_file::MAGIC]) => {
            "this is a tally, which holds sums and no cells. Only `ddg select` and `ddg tally` take one"
        }
        () if starts(&[b"X\n\0\0", b"RDX"]) => {
            "this is an R object. Export its counts with Matrix::writeMM or DropletUtils::write10xCounts"
        }
        () if starts(&[b"BZh", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd"]) => {
            "this kind of compression is not read here. Unpack it first"
        }
        () if head.get(257..262) == Some(b"ustar") => {
            "this is a tar archive. Unpack it into a folder (mkdir FOLDER; tar -xf FILE -C FOLDER), and give that"
        }
        () if starts(&[b"<!DOCTYPE", b"<!doctype", b"<html", b"<?xml"]) => {
            "this is a web page, not a matrix. Download the file again"
        }
        () if head[..head.len().min(512)].contains(&0) => UNKNOWN,
        () => return None,
    })
}
