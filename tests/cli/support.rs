//! Runs the binary in a scratch folder, and makes and reads its files without the library.

use std::collections::HashMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use rand::{RngExt, SeedableRng};

pub fn project(path: &str) -> String {
    format!("{}/{path}", env!("CARGO_MANIFEST_DIR"))
}

pub fn shared(path: &str) -> String {
    project(&format!("../shared/{path}"))
}

pub type Row = HashMap<String, String>;

/// A tab-separated table, gzipped or not.
pub fn read_table(path: impl AsRef<Path>) -> Vec<Row> {
    let path = path.as_ref();
    let file = fs::File::open(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
    let is_packed = path.extension().is_some_and(|end| end == "gz");
    let bytes: Box<dyn std::io::Read> =
        if is_packed { Box::new(flate2::read::MultiGzDecoder::new(file)) } else { Box::new(file) };
    csv::ReaderBuilder::new().delimiter(b'\t').from_reader(bytes).deserialize().map(Result::unwrap).collect()
}

/// NaN for `NA`.
pub fn number(row: &Row, column: &str) -> f64 {
    if row[column] == "NA" { f64::NAN } else { row[column].parse().unwrap() }
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub struct Sandbox(tempfile::TempDir);

impl Sandbox {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_else(|error| panic!("{name}: {error}"))
    }

    pub fn table(&self, name: &str) -> Vec<Row> {
        read_table(self.path(name))
    }

    pub fn json(&self, name: &str) -> serde_json::Value {
        serde_json::from_str(&self.read(name)).unwrap()
    }

    /// `line` is split at spaces, except within single quotes.
    pub fn command(&self, line: &str) -> Command {
        let words = line
            .split('\'')
            .enumerate()
            .flat_map(|(at, part)| if at % 2 == 1 { vec![part] } else { part.split_whitespace().collect() });
        let mut command = Command::new(env!("CARGO_BIN_EXE_ddg"));
        command.args(words).current_dir(self.0.path());
        command
    }

    pub fn run(&self, line: &str) -> Output {
        self.command(line).output().unwrap()
    }

    /// Expects success, and gives stdout and stderr.
    #[track_caller]
    pub fn ok(&self, line: &str) -> (String, String) {
        let output = self.run(line);
        let stderr = String::from_utf8(output.stderr).unwrap();
        assert!(output.status.success(), "ddg {line}\n{stderr}");
        (String::from_utf8(output.stdout).unwrap(), stderr)
    }

    /// Expects exit code 1, no data, and a message that has each of `parts`.
    #[track_caller]
    pub fn refuses(&self, line: &str, parts: &[&str]) {
        let output = self.run(line);
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert_eq!((output.status.code(), output.stdout.len()), (Some(1), 0), "ddg {line}\n{stderr}");
        parts.iter().for_each(|part| assert!(stderr.contains(part), "ddg {line}\nexpected \"{part}\" in: {stderr}"));
    }

    /// Writes an uncompressed 10x folder.
    pub fn write_10x(&self, folder: &str, counts: &Counts) {
        self.write(&format!("{folder}/matrix.mtx"), counts.mtx());
        self.write(&format!("{folder}/features.tsv"), counts.features());
        self.write(&format!("{folder}/barcodes.tsv"), counts.barcodes.join("\n") + "\n");
    }
}

/// A dense matrix with its labels.
#[derive(Clone)]
pub struct Counts {
    pub ids: Vec<String>,
    pub names: Vec<String>,
    pub barcodes: Vec<String>,
    /// By cell, then by gene.
    pub values: Vec<Vec<u32>>,
}

impl Counts {
    /// Sparse counts in which every fifth gene is high in every fourth cell. The last gene is never seen.
    pub fn random(genes: usize, cells: usize, seed: u64) -> Self {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(seed);
        let mut draw = |cell: usize, gene: usize| match () {
            () if gene + 1 == genes => 0,
            () if gene.is_multiple_of(5) => u32::from(cell.is_multiple_of(4)) * rng.random_range(2..30),
            () => (0..3).map(|_| u32::from(rng.random_bool(0.03 * (1 + gene % 7) as f64))).sum(),
        };
        let barcode = |cell: usize| {
            (0..12).map(|base| ['A', 'C', 'G', 'T'][cell >> (2 * base) & 3]).chain("-1".chars()).collect()
        };
        Self {
            ids: (0..genes).map(|gene| format!("ENSG{gene:011}")).collect(),
            names: (0..genes).map(|gene| format!("G{gene}")).collect(),
            barcodes: (0..cells).map(barcode).collect(),
            values: (0..cells).map(|cell| (0..genes).map(|gene| draw(cell, gene)).collect()).collect(),
        }
    }

    /// The non-zero `(gene, cell, count)`, counted from 1, by cell.
    pub fn entries(&self) -> Vec<(usize, usize, u32)> {
        let all = (1..)
            .zip(&self.values)
            .flat_map(|(cell, row)| (1..).zip(row).map(move |(gene, &count)| (gene, cell, count)));
        all.filter(|entry| entry.2 > 0).collect()
    }

    pub fn mtx(&self) -> String {
        let lines: Vec<String> =
            self.entries().iter().map(|(gene, cell, count)| format!("{gene} {cell} {count}\n")).collect();
        let size = format!("{} {} {}", self.ids.len(), self.barcodes.len(), lines.len());
        format!("%%MatrixMarket matrix coordinate integer general\n%\n{size}\n{}", lines.concat())
    }

    pub fn features(&self) -> String {
        self.ids.iter().zip(&self.names).map(|(id, name)| format!("{id}\t{name}\tGene Expression\n")).collect()
    }

    pub fn cells(&self, keep: impl Fn(usize) -> bool) -> Self {
        let kept = || (0..self.barcodes.len()).filter(|&cell| keep(cell));
        let (barcodes, values) = kept().map(|cell| (self.barcodes[cell].clone(), self.values[cell].clone())).unzip();
        Self { barcodes, values, ..self.clone() }
    }

    /// Keeps these genes, in this order.
    pub fn genes(&self, kept: impl IntoIterator<Item = usize>) -> Self {
        let kept: Vec<usize> = kept.into_iter().collect();
        let (ids, names) = kept.iter().map(|&gene| (self.ids[gene].clone(), self.names[gene].clone())).unzip();
        let values = self.values.iter().map(|row| kept.iter().map(|&gene| row[gene]).collect()).collect();
        Self { ids, names, values, barcodes: self.barcodes.clone() }
    }
}
