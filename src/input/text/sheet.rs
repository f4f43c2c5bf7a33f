//! Lists and small tables as people, Excel, R and pandas save them.

use std::borrow::Cow;
use std::io::{Cursor, Read};
use std::path::{Path, PathBuf};

use calamine::Reader;

use super::Stream;
use crate::counts::Names;
use crate::error::{listed, quoted};
use crate::input::value::looks_grouped;
use crate::{Error, Result};

/// Titles and notes that may stand above a header.
const MAX_TITLE_ROWS: usize = 30;

/// The rows of a file that hold anything, with trimmed fields.
#[derive(Debug, Default)]
pub struct Sheet {
    path: PathBuf,
    fields: Names,
    /// For each row, where its fields end and its line in the file.
    rows: Vec<(usize, u64)>,
}

impl Sheet {
    /// Reads delimited text, gzipped or not, or the first sheet of an Excel workbook.
    pub fn read(path: &Path) -> Result<Self> {
        let mut stream = Stream::open(path, None)?;
        let mut sheet = Self { path: path.to_owned(), ..Self::default() };
        let head = stream.peek()?;
        if head.starts_with(b"PK\x03\x04") {
            sheet.read_workbook(stream)?;
        } else if head.contains(&0) {
            return Err(Error::file(path, "it is not a text file. Save it as CSV, TSV or .xlsx"));
        } else {
            let delimiter = guess_delimiter(head);
            sheet.read_text(stream, delimiter)?;
        }
        Ok(sheet)
    }

    fn read_text(&mut self, stream: Stream, delimiter: u8) -> Result<()> {
        let mut reader =
            csv::ReaderBuilder::new().has_headers(false).flexible(true).delimiter(delimiter).from_reader(stream);
        let mut record = csv::ByteRecord::new();
        while reader.read_byte_record(&mut record).map_err(|error| match error.into_kind() {
            csv::ErrorKind::Io(cause) => Error::reading(&self.path)(cause),
            other => Error::file(&self.path, format!("it cannot be read as a table ({other:?})")),
        })? {
            let line = record.position().map_or(0, csv::Position::line);
            if memchr::memchr(b'\n', record.as_slice())
                .is_some_and(|_| reader.is_done() || record.as_slice().len() > 10_000)
            {
                return Err(Error::line(
                    &self.path,
                    line,
                    "a quotation mark opens here and is never closed. Remove it",
                ));
            }
            // Spaces may align columns, so several count as one.
            let fields = record.iter().filter(|field| delimiter != b' ' || !field.is_empty());
            self.push_row(line, fields.map(to_text));
        }
        Ok(())
    }

    fn read_workbook(&mut self, mut stream: Stream) -> Result<()> {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).map_err(Error::reading(&self.path))?;
        let cells = calamine::Xlsx::new(Cursor::new(bytes))
            .and_then(|mut workbook| workbook.worksheet_range_at(0).transpose())
            .map_err(|error| {
                Error::file(&self.path, format!("it cannot be read as a workbook ({error}). Save it as CSV"))
            })?
            .unwrap_or_default();
        let first_line = cells.start().map_or(0, |(row, _)| u64::from(row)) + 1;
        (first_line..)
            .zip(cells.rows())
            .for_each(|(line, row)| self.push_row(line, row.iter().map(ToString::to_string)));
        Ok(())
    }

    /// Leaves out empty fields at the end, and so rows that have no other.
    fn push_row(&mut self, line: u64, fields: impl Iterator<Item = impl AsRef<str>>) {
        let (start, mut empty_fields) = (self.fields.len(), 0);
        for field in fields {
            match field.as_ref().trim() {
                "" => empty_fields += 1,
                field => {
                    (0..std::mem::take(&mut empty_fields)).for_each(|_| self.fields.push(""));
                    self.fields.push(field);
                }
            }
        }
        if self.fields.len() > start {
            self.rows.push((self.fields.len(), line));
        }
    }

    /// Gives each field a row of its own, for a list that was typed on one line.
    pub fn into_one_column(mut self) -> Self {
        let line = self.rows.first().map_or(1, |row| row.1);
        self.rows = (1..=self.fields.len()).map(|end| (end, line)).collect();
        self
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn is_empty(&self) -> bool {
        self.rows.is_empty()
    }

    pub fn line(&self, row: usize) -> u64 {
        self.rows[row].1
    }

    pub fn row(&self, row: usize) -> impl ExactSizeIterator<Item = &str> + Clone {
        let start = row.checked_sub(1).map_or(0, |previous| self.rows[previous].0);
        (start..self.rows[row].0).map(|field| &self.fields[field])
    }

    /// Empty past the end of the row.
    #[inline]
    pub fn field(&self, row: usize, column: usize) -> &str {
        let at = row.checked_sub(1).map_or(0, |previous| self.rows[previous].0) + column;
        if at < self.rows[row].0 { &self.fields[at] } else { "" }
    }

    /// The number of fields in the widest of the first rows from `first_row` on.
    pub fn width(&self, first_row: usize) -> usize {
        (first_row..self.len()).take(1000).map(|row| self.row(row).len()).max().unwrap_or(0)
    }

    /// Reads the sheet as columns under a header, which may stand below titles. `is_data` knows a row that is no header.
    pub fn into_table(self, is_data: impl Fn(&Self, usize) -> bool) -> Result<Table> {
        let rows = self.len().min(MAX_TITLE_ROWS);
        let width = self.width(self.len().saturating_sub(1).min(MAX_TITLE_ROWS / 2).min(self.len() / 2));
        let is_title = |&row: &usize| {
            let fields = self.row(row).len();
            let is_remark = self.field(row, 0).starts_with('#') && fields != width;
            (is_remark || fields + 1 < width || fields == 1 && width > 1) && !is_data(&self, row)
        };
        let first = (0..rows).find(|row| !is_title(row)).ok_or_else(|| Error::file(&self.path, "it holds no table"))?;
        let header = if is_data(&self, first) { first.checked_sub(1) } else { Some(first) };
        Ok(Table::new(self, header, header.map_or(0, |header| header + 1)))
    }
}

/// Valid text, which is nearly all, takes the quicker check.
#[inline]
pub fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// A sheet with its columns named.
#[derive(Debug)]
pub struct Table {
    sheet: Sheet,
    /// Empty for a column without a name.
    pub columns: Vec<String>,
    first_row: usize,
}

impl Table {
    pub fn new(sheet: Sheet, header: Option<usize>, first_row: usize) -> Self {
        let mut columns: Vec<String> =
            header.map(|row| sheet.row(row).map(str::to_owned).collect()).unwrap_or_default();
        let width = sheet.width(first_row);
        // R's write.table does not name the column of row names.
        if columns.len() + 1 == width && columns.first().is_some_and(|first| !first.is_empty()) {
            columns.insert(0, String::new());
        }
        columns.resize(width.max(columns.len()), String::new());
        Self { sheet, columns, first_row }
    }

    pub fn path(&self) -> &Path {
        &self.sheet.path
    }

    pub fn len(&self) -> usize {
        self.sheet.len() - self.first_row
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn line(&self, row: usize) -> u64 {
        self.sheet.line(self.first_row + row)
    }

    #[inline]
    pub fn field(&self, row: usize, column: usize) -> &str {
        self.sheet.field(self.first_row + row, column)
    }

    pub fn values(&self, column: usize) -> impl ExactSizeIterator<Item = &str> + Clone {
        (0..self.len()).map(move |row| self.field(row, column))
    }

    /// The column with the earliest of these names, which are given as by [`header_word`].
    pub fn find(&self, names: &[&str]) -> Option<usize> {
        names.iter().find_map(|name| self.columns.iter().position(|column| header_word(column) == *name))
    }

    pub fn require(&self, names: &[&str]) -> Result<usize> {
        self.find(names).ok_or_else(|| {
            let found = listed(self.columns.iter().filter(|name| !name.is_empty()).map(quoted), 10);
            Error::file(self.path(), format!("it needs a header with a column \"{}\". Its columns: {found}", names[0]))
        })
    }

    /// Reads a number written with a decimal point, or with a comma where that cannot separate thousands.
    pub fn number(&self, row: usize, column: usize) -> Result<f64> {
        let text = self.field(row, column);
        let shows_decimal_comma =
            |other: &str| other.contains(',') && !other.contains('.') && !looks_grouped(other.as_bytes());
        // In `1.200` or `1,200`, the sign that the column's decimals do not use may mark thousands.
        let is_ambiguous =
            looks_grouped(text.as_bytes()) && text.contains(',') != self.values(column).any(shows_decimal_comma);
        let plain = if is_ambiguous { String::new() } else { text.replace(',', ".") };
        plain.parse().ok().filter(|number: &f64| number.is_finite()).ok_or_else(|| {
            let problem = format!(
                "{} under {} is not a plain number. Write it like 1234.5",
                quoted(text),
                quoted(&self.columns[column])
            );
            Error::line(self.path(), self.line(row), problem)
        })
    }
}

/// A column name in lower case without punctuation, so that `Gene ID` and `gene_id` are the same.
pub fn header_word(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether a field names a column of genes or cells, rather than being one of them.
pub fn is_header_word(field: &str) -> bool {
    const WORDS: [&str; 22] = [
        "gene",
        "geneid",
        "genename",
        "genesymbol",
        "feature",
        "featureid",
        "symbol",
        "ensembl",
        "ensemblid",
        "accession",
        "id",
        "name",
        "barcode",
        "bc",
        "cell",
        "cellid",
        "cellbarcode",
        "cellname",
        "index",
        "obs",
        "var",
        "marker",
    ];
    let is_known = |word: &str| WORDS.contains(&word) || word.strip_suffix('s').is_some_and(|one| WORDS.contains(&one));
    !field.contains(|letter: char| letter.is_ascii_digit())
        && field.to_lowercase().split(|letter: char| !letter.is_alphabetic()).any(is_known)
}

/// The separator that divides most of these lines into the same number of fields; a tab where none does.
pub fn guess_delimiter(head: &[u8]) -> u8 {
    let mut lines: Vec<&[u8]> =
        head.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()).take(200).collect();
    if lines.len() > 2 && !head.ends_with(b"\n") && head.len() > 10_000 {
        lines.pop();
    }
    let agreement = |delimiter: u8| {
        let mut counts: Vec<usize> =
            lines.iter().map(|line| count_separators(line, delimiter)).filter(|&count| count > 0).collect();
        counts.sort_unstable();
        let most = counts.chunk_by(|a, b| a == b).map(|same| (same.len(), same[0])).max();
        most.filter(|&(agreeing, _)| 2 * agreeing >= lines.len() || delimiter == b'\t')
    };
    let best = b",;\t".iter().filter_map(|&delimiter| Some((agreement(delimiter)?, delimiter)));
    if agreement(b'\t').is_some_and(|(agreeing, _)| 2 * agreeing >= lines.len()) {
        return b'\t';
    }
    if let Some((_, delimiter)) = best.max_by_key(|&(agreement, _)| agreement) {
        return delimiter;
    }
    // Names such as "cell 1" and "cell 2" hold a space that separates nothing.
    let mut first_words: Vec<_> =
        lines.iter().map(|line| line.trim_ascii().split(|&byte| byte == b' ').next()).collect();
    first_words.sort_unstable();
    first_words.dedup();
    let is_quoted = lines.last().is_some_and(|line| line.starts_with(b"\""));
    if agreement(b' ').is_some() && (is_quoted || first_words.len() == lines.len()) { b' ' } else { b'\t' }
}

fn count_separators(line: &[u8], delimiter: u8) -> usize {
    let line = if delimiter == b' ' { line.trim_ascii() } else { line };
    let (mut in_quotes, mut previous) = (false, b'"');
    let is_separator = |&&byte: &&u8| {
        in_quotes ^= byte == b'"' && (in_quotes || previous == b'"' || b",;\t ".contains(&previous));
        let repeats_a_space = std::mem::replace(&mut previous, byte) == b' ' && delimiter == b' ';
        byte == delimiter && !in_quotes && !repeats_a_space
    };
    line.iter().filter(is_separator).count()
}
