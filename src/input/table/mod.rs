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
pub use self::orientation::{are_barcodes, is_barcode_like, is_gene_id};
use super::text::{Reopener, Stream, guess_delimiter, is_header_word};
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

pub fn open(mut stream: Stream, options: &ReadOptions) -> Result<Input> {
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
pub fn seems_to_hold_counts(path: &Path, least_columns: usize) -> bool {
    let head = Stream::open(path, None).map(|mut stream| read_head(&mut stream).ok());
    // One that cannot even be opened is to be named as broken, not passed over.
    let Ok(head) = head else { return least_columns <= 2 };
    head.is_some_and(|(head, _)| {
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
    let is_remark = |line: &[u8]| matches!(line.strip_prefix(b"\"").unwrap_or(line).first(), Some(b'#' | b'@'));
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
    let split = |line: &[u8]| -> Vec<String> {
        fields(line, delimiter).map(|field| String::from_utf8_lossy(&field).into_owned()).collect()
    };
    let split_lines: Vec<Vec<String>> = lines.iter().map(|line| split(&line.1)).collect();
    let mut widths: Vec<usize> =
        lines.iter().zip(&split_lines).filter(|(line, _)| !is_remark(&line.1)).map(|(_, row)| row.len()).collect();
    widths.drain(..widths.len() / 2);
    widths.sort_unstable();
    let width = widths.get(widths.len() / 2).copied().unwrap_or(0);

    let is_full = |at: usize| split_lines[at].len() + 1 >= width && split_lines[at].len() >= 2.min(width - 1);
    let first = (0..lines.len()).find(|&at| width >= 2 && is_full(at) && !is_remark(&lines[at].1)).ok_or_else(|| {
        let problem = "it is not a count matrix: no rows of several fields were found. Give a 10x folder, a .mtx, .h5, .h5ad or .loom file, or a table";
        Error::file(stream.path(), problem)
    })?;
    // Cells may be named by numbers, but counts repeat.
    let holds_counts = |row: &[String]| {
        let distinct: foldhash::HashSet<&String> = row[1..].iter().collect();
        row.len() == width
            && !row[0].is_empty()
            && !is_header_word(&row[0])
            && row[1..].iter().all(|field| is_number(field))
            && distinct.len() < width - 1
    };
    let (header, first_row) = match holds_counts(&split_lines[first]) {
        true => (first.checked_sub(1).filter(|&remark| is_full(remark)), first),
        false => (Some(first), first + 1),
    };
    let header_lines = lines
        .get(first_row)
        .filter(|_| lines[first_row..].iter().any(|line| !line.1.starts_with(b"# ")))
        .ok_or_else(|| Error::file(stream.path(), "it has a header and no rows"))?
        .0
        - 1;
    let header = header.map(|at| {
        let mut header = split_lines[at].clone();
        header[0] = header[0].trim_start_matches('#').trim().to_owned();
        // R's write.table does not name the column of row names.
        if header.len() + 1 == width && !header[0].is_empty() {
            header.insert(0, String::new());
        }
        header
    });
    let rows = lines
        .iter()
        .zip(split_lines)
        .skip(first_row)
        .filter(|(line, _)| !line.1.starts_with(b"# "))
        .map(|(_, row)| row)
        .collect();
    Ok((Head { delimiter, header, rows }, header_lines))
}
