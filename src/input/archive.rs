//! Zip archives, gzipped HDF5 and piped tables, which go to the scratch folder because their readers seek or read twice.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};

use super::container::{self, Container, Reader, starts_with_magic};
use super::naming::name_words;
use super::text::Stream;
use super::{Input, ReadOptions};
use crate::counts::{Emit, Entries, Order};
use crate::scratch::{self, ScratchFolder};
use crate::{Error, Result};

pub const ZIP_MAGIC: &[u8] = b"PK\x03\x04";

pub const ZIP: Container = Container {
    extensions: &["zip"],
    seems_to_hold_counts: Some(|path, is_alone| {
        is_alone || name_words(path).iter().any(|word| word == "mex" || word == "matrix")
    }),
    recognises: |_, head| head.starts_with(ZIP_MAGIC),
    reader: Reader::Streams(open_zip),
};

fn open_zip(stream: Stream, options: &ReadOptions) -> Result<Input> {
    let path = stream.path();
    // Archives can nest without end, so none is opened that had to be unpacked itself.
    if stream.is_packed() || !path.is_file() {
        return Err(Error::file(path, "a zip archive is read only from a file of its own. Unpack it first"));
    }
    let scratch = Unpacking::new(path)?;
    let failed = |error: zip::result::ZipError| {
        Error::file(path, format!("the zip archive is damaged or truncated ({error}). Download or copy it again"))
    };
    let mut archive =
        zip::ZipArchive::new(BufReader::new(File::open(path).map_err(Error::reading(path))?)).map_err(failed)?;
    let mut headers = File::open(path).map_err(Error::reading(path))?;
    for index in 0..archive.len() {
        let mut member = archive.by_index(index).map_err(failed)?;
        check_name(&mut headers, member.header_start(), member.name_raw()).map_err(Error::reading(path))?;
        // Links and names that lead outside are left out, and so is an archive in the archive.
        if let Some(name) = member.enclosed_name().filter(|_| member.is_file()) {
            let target = scratch.folder.path().join(name);
            scratch.unpack(&mut member, &target)?;
            if starts_with_magic(&target, ZIP_MAGIC) {
                std::fs::remove_file(&target).map_err(Error::writing(&target))?;
            }
        }
    }
    let opened = super::open(scratch.folder.path(), options);
    scratch.keep_for(opened, "zip")
}

/// No checksum covers a member's name, but it stands in the archive twice.
fn check_name(archive: &mut File, header_start: u64, listed: &[u8]) -> io::Result<()> {
    const NAME_OFFSET: u64 = 30;
    let mut name = vec![0; listed.len()];
    archive.seek(SeekFrom::Start(header_start.saturating_add(NAME_OFFSET)))?;
    archive.read_exact(&mut name)?;
    if name != listed && (name.is_ascii() || listed.is_ascii()) {
        return Err(io::Error::new(io::ErrorKind::InvalidData, "a member has two names"));
    }
    Ok(())
}

/// Opens a copy of what a pipe or a gzip file gives.
pub fn open_copy(mut stream: Stream, options: &ReadOptions) -> Result<Input> {
    let mut scratch = Unpacking::new(stream.path())?;
    scratch.unpacked = scratch.folder.path().join("copy");
    scratch.unpack(&mut stream, &scratch.unpacked)?;
    let opened = container::open(&scratch.unpacked, options);
    scratch.keep_for(opened, if stream.is_packed() { "gzip" } else { "a pipe" })
}

struct Unpacking {
    folder: ScratchFolder,
    archive: PathBuf,
    /// What stands for the archive in paths that the user must not be shown.
    unpacked: PathBuf,
}

impl Unpacking {
    fn new(archive: &Path) -> Result<Self> {
        let folder = ScratchFolder::new_in(&std::env::temp_dir(), scratch::PREFIX)
            .map_err(Error::writing(&std::env::temp_dir()))?;
        Ok(Self { unpacked: folder.path().to_owned(), folder, archive: archive.to_owned() })
    }

    fn unpack(&self, packed: &mut impl Read, target: &Path) -> Result<()> {
        let parent = target.parent().unwrap_or(target);
        let mut file =
            std::fs::create_dir_all(parent).and_then(|()| File::create(target)).map_err(Error::writing(target))?;
        io::copy(&mut BufReader::with_capacity(1 << 18, packed), &mut file).map(drop).map_err(|cause| {
            match cause.kind() {
                io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => Error::writing(target)(cause),
                _ => Error::reading(&self.archive)(cause),
            }
        })
    }

    fn shown(&self, path: PathBuf) -> PathBuf {
        match path.strip_prefix(&self.unpacked) {
            Ok(member) => self.archive.components().chain(member.components()).collect(),
            Err(_) => path,
        }
    }

    fn explain(&self, error: Error) -> Error {
        match error {
            Error::File { path, place, problem } => {
                let problem = problem.replace(&*self.unpacked.to_string_lossy(), &self.archive.to_string_lossy());
                Error::File { path: self.shown(path), place, problem }
            }
            other => other,
        }
    }

    fn keep_for(self, opened: Result<Input>, packing: &str) -> Result<Input> {
        let mut input = opened.map_err(|error| self.explain(error))?;
        input.about.format = format!("{} in {packing}", input.about.format);
        input.about.path = self.archive.clone();
        input.about.label_files = input.about.label_files.into_iter().map(|path| self.shown(path)).collect();
        input.entries = Box::new(Unpacked { entries: input.entries, scratch: self });
        Ok(input)
    }
}

/// Keeps the unpacked files for as long as they are read.
struct Unpacked {
    entries: Box<dyn Entries>,
    scratch: Unpacking,
}

impl Entries for Unpacked {
    fn order(&self) -> Order {
        self.entries.order()
    }

    fn read(&self, wanted: Range<usize>, emit: &Emit) -> Result<()> {
        self.entries.read(wanted, emit).map_err(|error| self.scratch.explain(error))
    }
}
