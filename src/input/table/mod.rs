//! Counts in delimited text: a wide table in either orientation, or a long one with a line for each entry.
//! One pass collects the labels, and the scan is another.

mod fields;
mod long;
mod orientation;
mod row;
mod wide;
mod wide_entries;

use std::path::Path;

use self::fields::fields;
use super::container::{Container, Reader, is_text};
use super::text::{Reopener, Sheet, Stream, guess_delimiter, is_header_word, is_remark};
use super::{GENE_EXPRESSION, Input, ReadOptions};
use crate::counts::Factor;
use crate::{Error, Result};

/// The top of a table.
struct Head {
    delimiter: u8,
    /// Has a field for each column. `None` if the counts start at once.
    header: Option<Vec<String>>,
    /// The first rows below it.
    rows: Vec<Vec<String>>,
}

pub const TABLE: Container = Container {
    extensions: &["tsv", "csv", "txt", "st"],
    seems_to_hold_counts: Some(seems_to_hold_counts),
    recognises: |_, head| is_text(head),
    reader: Reader::ReadsTwice(open),
};

fn open(mut stream: Stream, options: &ReadOptions) -> Result<Input> {
    let (head, header_lines) = read_head(&mut stream).map_err(|error| stream.explain(error))?;
    let file = Reopener::new(stream, options.meter.clone()).with_header_lines(header_lines);
    let mut input =
        if long::recognises(&head) { long::open(file, &head, options) } else { wide::open(file, &head, options) }?;
    // BD marks antibodies, and HTSeq the reads that it could not assign.
    let kind = |id: &str| match () {
        () if id.ends_with("pAbO") => "Antibody Capture",
        () if id.starts_with("__") => "Unassigned",
        () => GENE_EXPRESSION,
    };
    input.feature_types = Some(Factor::new(input.genes.ids.iter().map(kind)));
    Ok(input)
}

/// Judges a file among others by its first rows: counts are numbers, many of them zero.
pub fn seems_to_hold_counts(path: &Path, is_alone: bool) -> bool {
    // Tables of metrics lie beside a producer's matrices, and have few columns.
    let least_columns = if is_alone { 2 } else { 10 };
    // One that cannot even be opened is to be named as broken, not passed over.
    let Ok(mut stream) = Stream::open(path, None) else { return is_alone };
    // Drop-seq calls its MatrixMarket files `.dge.txt`.
    if stream.peek().is_ok_and(|head| head.starts_with(b"%%MatrixMarket")) {
        return true;
    }
    read_head(&mut stream).is_ok_and(|(head, _)| {
        let fields = || head.rows.iter().flat_map(|row| row.iter().skip(1).take(5000));
        let numbers: Vec<f64> = fields().filter_map(|field| field.replace(',', ".").parse().ok()).collect();
        let zeros = numbers.iter().filter(|&&number| number == 0.0).count();
        let is_result = head.header.as_ref().is_some_and(|header| header[0] == "rank" || header[0] == "sample");
        long::recognises(&head)
            || !is_result
                && head.rows[0].len() > least_columns
                && 5 * numbers.len() >= 4 * fields().count()
                && 20 * zeros > numbers.len()
    })
}

fn is_number(text: &str) -> bool {
    fast_float2::parse::<f64, _>(text).is_ok()
}

/// Also gives the number of lines above the first row.
fn read_head(stream: &mut Stream) -> Result<(Head, u64)> {
    const MAX_LINES_ABOVE: usize = 10_000;
    let is_remark =
        |line: &[u8]| is_remark(String::from_utf8_lossy(&line[..line.len().min(2)]).trim_start_matches('"'));
    let (mut lines, mut body_lines, mut bytes) = (Vec::new(), 0, 0);
    while lines.len() < MAX_LINES_ABOVE && (body_lines < 8 || body_lines < 40 && bytes < 1 << 20) {
        let Some(line) = stream.next_line()? else { break };
        if line.iter().any(|byte| !b",;\t \"".contains(byte)) {
            body_lines += usize::from(!is_remark(&line));
            bytes += line.len();
            lines.push((stream.lines_read(), line));
        }
    }
    let last_lines = lines.iter().rev().filter(|line| !is_remark(&line.1)).take(body_lines.div_ceil(2));
    let delimiter =
        guess_delimiter(&last_lines.flat_map(|line| line.1.iter().chain(b"\n")).copied().collect::<Vec<u8>>());
    let mut sheet = Sheet::new(stream.path());
    for (number, line) in &lines {
        sheet.push_row(*number, fields(line, delimiter).map(|field| String::from_utf8_lossy(&field).into_owned()));
    }
    let width = sheet.usual_width();
    if width < 2 {
        let problem = "it is not a count matrix: no rows of several fields were found. Give a 10x folder, a .mtx, .h5, .h5ad or .loom file, or a table";
        return Err(Error::file(stream.path(), problem));
    }
    // Cells may be named by numbers, but counts repeat.
    let holds_counts = |row: usize| {
        let (name, values) = (sheet.field(row, 0), sheet.row(row).skip(1));
        values.len() + 1 == width
            && !name.is_empty()
            && !is_header_word(name)
            && values.clone().all(is_number)
            && (width == 2 || values.collect::<foldhash::HashSet<_>>().len() < width - 1)
    };
    let first_row = sheet.first_row(holds_counts);
    let below = (first_row..sheet.len()).filter(|&row| !sheet.field(row, 0).starts_with("# "));
    let rows: Vec<Vec<String>> = below.map(|row| sheet.row(row).map(str::to_owned).collect()).collect();
    if rows.is_empty() {
        return Err(Error::file(stream.path(), "it has a header and no rows"));
    }
    Ok((Head { delimiter, header: sheet.header_above(first_row), rows }, sheet.line(first_row) - 1))
}
