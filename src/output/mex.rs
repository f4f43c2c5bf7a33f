//! A 10x folder: `matrix.mtx.gz`, `features.tsv.gz` and `barcodes.tsv.gz`.

use std::fs::File;
use std::io::{self, BufReader, Read, Write};
use std::path::Path;

use rayon::prelude::*;
use sirocco::{Format, deflate::Level, inflate};

use super::Staging;
use super::run_folder::would_be_lost;
use crate::Result;
use crate::counts::{Buffer, CellOrdered, Genes, Names};

const BANNER: &str = "%%MatrixMarket matrix coordinate integer general";
/// Readers would take the first two in place of the new files.
const FILES: [&str; 5] = ["matrix.mtx", "genes.tsv", "matrix.mtx.gz", "features.tsv.gz", "barcodes.tsv.gz"];

/// The first lines of a matrix that `command` wrote.
fn signature(command: &str) -> String {
    format!("{BANNER}\n%ddg {command}\n")
}

/// The files have the names that Cell Ranger gives, so a slip of `-o` could replace someone's data. Refuses a folder
/// that has any of them or of `others`, unless `command` wrote its matrix.
pub fn check_folder(folder: &Path, command: &str, others: &[&str]) -> Result<()> {
    let (signature, mut start) = (signature(command), Vec::new());
    if let Ok(file) = File::open(folder.join("matrix.mtx.gz")) {
        let text = inflate::Reader::new(Format::Gzip, BufReader::new(file));
        let _ = text.take(signature.len() as u64).read_to_end(&mut start);
    }
    let foreign = if start == signature.as_bytes() { FILES[..2].to_vec() } else { [&FILES, others].concat() };
    let found = foreign.into_iter().find(|name| folder.join(name).exists());
    found.map_or(Ok(()), |name| Err(would_be_lost(folder, &format!("a {name} that is not from `ddg {command}`"))))
}

/// Writes a matrix that has `entries` non-zero counts. `feature_type` gives the third column for each gene.
pub fn write<'a>(
    staging: &Staging,
    command: &str,
    (genes, barcodes): (&Genes, &Names),
    feature_type: impl Fn(usize) -> &'a str,
    matrix: &dyn CellOrdered,
    entries: u64,
) -> Result<()> {
    // The format has no quoting.
    let field = |text: &str| text.replace(['\t', '\n', '\r'], " ");
    let feature = |gene: usize| {
        format!("{}\t{}\t{}\n", field(&genes.stable_ids()[gene]), field(&genes.names[gene]), field(feature_type(gene)))
    };
    let features: String = (0..genes.len()).map(feature).collect();
    staging.write("features.tsv.gz", |out| out.write_all(&gzip(features.as_bytes())))?;
    let lines: String = barcodes.iter().map(|barcode| field(barcode) + "\n").collect();
    staging.write("barcodes.tsv.gz", |out| out.write_all(&gzip(lines.as_bytes())))?;
    let header = format!("{}{} {} {entries}\n", signature(command), genes.len(), barcodes.len());
    staging
        .write("matrix.mtx.gz", |out| out.write_all(&gzip(header.as_bytes())).and_then(|()| write_entries(matrix, out)))
}

/// Each part is a gzip member of its own, so that parts can be packed side by side.
fn write_entries(matrix: &dyn CellOrdered, out: &mut dyn Write) -> io::Result<()> {
    let pack = |(buffer, text): &mut (Buffer, Vec<u8>), &part: &usize| {
        matrix.read_part(part, buffer)?;
        text.clear();
        let mut digits = itoa::Buffer::new();
        for (gene, cell, count) in buffer.block().entries() {
            for (number, end) in [(gene + 1, b' '), (cell + 1, b' '), (count, b'\n')] {
                text.extend_from_slice(digits.format(number).as_bytes());
                text.push(end);
            }
        }
        Ok(gzip(text))
    };
    let parts: Vec<usize> = (0..matrix.parts()).collect();
    for wave in parts.chunks(8 * crate::counts::scan_threads()) {
        let members: Result<Vec<Vec<u8>>> = wave.par_iter().map_init(Default::default, pack).collect();
        members.map_err(io::Error::other)?.iter().try_for_each(|member| out.write_all(member))?;
    }
    Ok(())
}

/// One member of a gzip file.
pub(super) fn gzip(text: &[u8]) -> Vec<u8> {
    sirocco::compress(Format::Gzip, Level::new(4), text)
}
