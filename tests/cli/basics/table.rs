//! Tab-separated tables whose columns keep their order and are read whole.

use std::io::Read;
use std::path::Path;

pub struct Tsv {
    pub header: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Tsv {
    pub fn read(path: impl AsRef<Path>) -> Self {
        let path = path.as_ref();
        let bytes = std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()));
        let mut text = String::new();
        if bytes.starts_with(&[0x1f, 0x8b]) {
            flate2::read::MultiGzDecoder::new(&bytes[..]).read_to_string(&mut text).unwrap();
        } else {
            text = String::from_utf8(bytes).unwrap();
        }
        let mut rows = text.lines().map(|line| line.split('\t').map(str::to_owned).collect());
        Tsv { header: rows.next().unwrap(), rows: rows.collect() }
    }

    fn place(&self, column: &str) -> usize {
        self.header.iter().position(|name| name == column).unwrap_or_else(|| panic!("no {column} in {:?}", self.header))
    }

    pub fn text(&self, column: &str) -> Vec<&str> {
        let place = self.place(column);
        self.rows.iter().map(|row| row[place].as_str()).collect()
    }

    /// `NA` reads as NaN.
    pub fn numbers(&self, column: &str) -> Vec<f64> {
        self.text(column).into_iter().map(|text| if text == "NA" { f64::NAN } else { text.parse().unwrap() }).collect()
    }

    /// The rows that hold `value` in `column`.
    pub fn only(&self, column: &str, value: &str) -> Self {
        let place = self.place(column);
        Tsv { header: self.header.clone(), rows: self.rows.iter().filter(|row| row[place] == value).cloned().collect() }
    }

    /// The rows whose `column` names the group in which the gene is higher.
    pub fn called(&self, column: &str) -> Vec<usize> {
        self.text(column).iter().enumerate().filter(|(_, call)| call.ends_with('+')).map(|(row, _)| row).collect()
    }
}
