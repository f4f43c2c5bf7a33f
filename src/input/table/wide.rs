//! A table with a row for each gene and a column for each cell, or the other way round.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::fields::{content, take_field};
use super::orientation::{axis_of_heading, find_rows};
use super::row::{RowProblem, RowReader, SKIPPED};
use super::{Head, is_number};
use crate::counts::{Axis, Buffer, Emit, Entries, Genes, Names, Order, scan_threads};
use crate::error::{listed, quoted};
use crate::input::text::{Reopener, for_each_piece, header_word, is_header_word};
use crate::input::{About, GENE_NAME_COLUMNS, Input, ReadOptions};
use crate::{Error, Result};

/// Rows and columns that hold numbers, but not counts.
const ANNOTATIONS: [&str; 26] = [
    "chr",
    "chrom",
    "chromosome",
    "start",
    "end",
    "strand",
    "length",
    "genelength",
    "entrez",
    "entrezid",
    "total",
    "sum",
    "cluster",
    "clusters",
    "assignedcluster",
    "seuratclusters",
    "louvain",
    "leiden",
    "batch",
    "label",
    "celltype",
    "ncounts",
    "ngenes",
    "numi",
    "ncountrna",
    "totalcounts",
];

pub fn open(file: Reopener, head: &Head, options: &ReadOptions) -> Result<Input> {
    let path = file.path().to_owned();
    let width = head.header.as_ref().map_or(head.rows[0].len(), Vec::len);
    let heading = |column: usize| head.header.as_ref().map_or("", |header| &header[column]);
    let is_skipped = |name: &str| options.skip.iter().any(|skipped| skipped.trim().eq_ignore_ascii_case(name));
    let is_text = |column: usize| {
        let texts = head.rows.iter().filter(|row| {
            row.get(column).is_some_and(|field| {
                field.contains(char::is_alphabetic) && !is_number(field) && field != "NA"
                    || ["+", "-"].contains(&field.as_str())
            })
        });
        2 * texts.count() > head.rows.len()
    };
    let mut label_fields = 1 + (1..width).take_while(|&column| is_text(column)).count();
    let mut rows = read_row_labels(&file, head.delimiter, label_fields)?;

    // Without row names, the first column is counts like the rest.
    let is_counts = |names: &Names| {
        names.iter().all(is_number) && names.iter().collect::<foldhash::HashSet<_>>().len() < names.len()
    };
    let is_named = head.header.is_some()
        && (heading(0).is_empty() || is_header_word(heading(0)) || axis_of_heading(heading(0)).is_some());
    if label_fields == 1 && !is_named && is_counts(&rows.labels[0]) {
        (label_fields, rows.labels) = (0, vec![Names::numbered(rows.lines.len())]);
    }
    // R and pandas put row numbers before a column of names.
    let key = usize::from(label_fields > 1 && heading(0).is_empty() && rows.labels[0].iter().all(is_number));
    let headings: Names = match &head.header {
        Some(header) => header[label_fields..].iter().collect(),
        None => Names::numbered(width - label_fields),
    };

    let is_annotation = |name: &str| ANNOTATIONS.contains(&header_word(name).as_str());
    let odd_columns = (label_fields..width).filter(|&column| {
        is_annotation(heading(column)) || is_text(column) || head.header.is_some() && heading(column).is_empty()
    });
    let odd_rows = rows.labels[key].iter().filter(|name| name.len() <= 20 && is_annotation(name));
    let odd: Vec<&str> = odd_columns.map(heading).chain(odd_rows).filter(|name| !is_skipped(name)).collect();
    if odd.len() * 2 > width && width > 12 || width == label_fields {
        return Err(Error::file(&path, "it is a table of text, not of counts. Give the count matrix"));
    } else if odd.contains(&"") {
        return Err(Error::file(&path, "a column has no name. Name it, or remove it if it does not hold counts"));
    } else if !odd.is_empty() {
        let (names, option) = (listed(odd.iter().map(quoted), 10), odd[..odd.len().min(10)].join(","));
        return Err(Error::file(
            &path,
            format!("it has annotations among its counts: {names}. Leave them out with --skip '{option}'"),
        ));
    }

    let kept = |names: &Names| -> Vec<u32> {
        (0..).zip(names.iter()).filter(|(_, name)| !is_skipped(name)).map(|(at, _)| at).collect()
    };
    let (kept_rows, kept_columns) = (kept(&rows.labels[key]), kept(&headings));
    let mut columns = vec![SKIPPED; headings.len()];
    (0..).zip(&kept_columns).for_each(|(index, &column)| columns[column as usize] = index);
    let (row_names, column_names) = (rows.labels[key].pick(&kept_rows), headings.pick(&kept_columns));
    let corner = if label_fields > 0 { heading(key) } else { "" };
    let axis = find_rows(corner, &row_names, &column_names, options)?.ok_or_else(|| {
        let (down, across) =
            (listed(row_names.iter().take(2).map(quoted), 2), listed(column_names.iter().take(2).map(quoted), 2));
        let advice = "Add --orientation genes-by-cells if the rows are genes, or --orientation cells-by-genes";
        Error::file(
            &path,
            format!("its orientation cannot be told: rows are named {down} and columns {across}. {advice}"),
        )
    })?;
    let (genes, barcodes) = match axis {
        Axis::Genes => {
            let symbols = (key + 1..label_fields)
                .find(|&column| GENE_NAME_COLUMNS.contains(&header_word(heading(column)).as_str()));
            (Genes { names: rows.labels[symbols.unwrap_or(key)].pick(&kept_rows), ids: row_names }, column_names)
        }
        Axis::Cells => (Genes::from_ids(column_names), row_names),
    };
    Axis::Genes
        .checked_length(genes.len() as u64)
        .and(Axis::Cells.checked_length(barcodes.len() as u64))
        .map_err(|problem| Error::file(&path, problem))?;
    let lines = kept_rows.iter().map(|&row| rows.lines[row as usize]).collect();
    let entries = Wide {
        file,
        delimiter: head.delimiter,
        label_fields,
        lines,
        columns,
        headings,
        rows: axis,
        round: options.round,
    };
    let mut input = Input::new(About::new(&path, "text table", axis), genes, barcodes, Box::new(entries));
    let annotations = (key + 1..label_fields).map(|column| {
        let values = rows.labels[column].pick(&kept_rows);
        crate::input::Lazy::new(heading(column), move || Ok(crate::counts::Values::Text(values.clone()).into()))
    });
    *if axis == Axis::Genes { &mut input.extras.gene_columns } else { &mut input.extras.cell_columns } =
        annotations.collect();
    Ok(input)
}

struct RowLabels {
    /// The line of each row.
    lines: Vec<u64>,
    /// For each of the leading fields.
    labels: Vec<Names>,
}

fn read_row_labels(file: &Reopener, delimiter: u8, label_fields: usize) -> Result<RowLabels> {
    let found = Mutex::new(RowLabels { lines: Vec::new(), labels: vec![Names::default(); label_fields] });
    // One thread keeps the order, and has little to do beside reading.
    for_each_piece(
        &mut file.body()?,
        1,
        || (),
        |(), piece| {
            let mut found = found.lock().unwrap_or_else(PoisonError::into_inner);
            for (number, line) in piece.numbered_lines() {
                let mut rest = Some(content(line, delimiter)).filter(|line| !line.is_empty());
                if rest.is_some() {
                    found.lines.push(number);
                    for names in &mut found.labels {
                        names.push(&String::from_utf8_lossy(&take_field(&mut rest, delimiter).unwrap_or_default()));
                    }
                }
            }
            Ok(())
        },
    )?;
    Ok(found.into_inner().unwrap_or_else(PoisonError::into_inner))
}

struct Wide {
    file: Reopener,
    delimiter: u8,
    label_fields: usize,
    /// The line of each row that is read.
    lines: Vec<u64>,
    columns: Vec<u32>,
    headings: Names,
    rows: Axis,
    round: bool,
}

impl Wide {
    fn explain(&self, line: u64, problem: RowProblem) -> Error {
        let path = self.file.path();
        match problem {
            RowProblem::Value(column, problem) => {
                Error::at(path, format!("line {line}, column {}", quoted(&self.headings[column])), problem)
            }
            RowProblem::Width(found) => {
                let problem = format!(
                    "the row has {found} values where the header has {}. The file is truncated, or a value is missing",
                    self.columns.len()
                );
                Error::line(path, line, problem)
            }
        }
    }
}

impl Entries for Wide {
    fn order(&self) -> Order {
        Order::Distinct { whole_cells: self.rows == Axis::Cells }
    }

    fn read(&self, _: Range<usize>, emit: &Emit) -> Result<()> {
        let start = || (RowReader::new(self.delimiter, self.round, &self.columns), Buffer::default());
        for_each_piece(&mut self.file.body()?, scan_threads(), start, |(reader, buffer), piece| {
            buffer.clear();
            let (rows, columns, counts) = buffer.oriented(self.rows);
            let mut row = self.lines.partition_point(|&line| line < piece.first_line);
            for (number, line) in piece.numbered_lines() {
                if self.lines.get(row) == Some(&number) {
                    let mut rest = Some(content(line, self.delimiter));
                    (0..self.label_fields).for_each(|_| drop(take_field(&mut rest, self.delimiter)));
                    reader.read(rest, columns, counts).map_err(|problem| self.explain(number, problem))?;
                    rows.resize(counts.len(), row as u32);
                    row += 1;
                }
            }
            emit(piece.first_line..piece.first_line + piece.lines, buffer.block())
        })
    }
}
