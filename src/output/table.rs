//! A table of results, and its tab-separated form.

use std::borrow::Cow;
use std::io::{self, Write};

use rayon::prelude::*;

use crate::counts::{Column, Values};

#[derive(Clone, Debug, PartialEq)]
pub enum Cell<'a> {
    Text(Cow<'a, str>),
    Integer(i128),
    /// Written with every digit that it has. NaN is a missing value.
    Number(f64),
    Flag(bool),
    Missing,
}

macro_rules! cells_from {
    ($($type:ty => $make:expr),* $(,)?) => {
        $(impl<'a> From<$type> for Cell<'a> {
            fn from(value: $type) -> Self {
                $make(value)
            }
        })*
    };
}

cells_from! {
    &'a str => |text| Cell::Text(Cow::Borrowed(text)),
    &'a String => |text: &'a String| Cell::Text(Cow::Borrowed(text)),
    String => |text| Cell::Text(Cow::Owned(text)),
    u32 => |value| Cell::Integer(i128::from(value)),
    u64 => |value| Cell::Integer(i128::from(value)),
    i64 => |value| Cell::Integer(i128::from(value)),
    usize => |value| Cell::Integer(value as i128),
    f64 => |value: f64| if value.is_nan() { Cell::Missing } else { Cell::Number(value) },
    bool => Cell::Flag,
}

impl<'a, T: Into<Cell<'a>>> From<Option<T>> for Cell<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Missing, Into::into)
    }
}

impl<'a> Cell<'a> {
    pub fn of(column: &'a Column, item: usize) -> Self {
        match &column.values {
            _ if column.missing.as_ref().is_some_and(|missing| missing[item]) => Self::Missing,
            Values::Integers(values) => values[item].into(),
            Values::Floats(values) => values[item].into(),
            Values::Flags(values) => values[item].into(),
            Values::Text(_) | Values::Categories { .. } => Self::Text(column.text(item)),
        }
    }
}

type Getter<'a> = Box<dyn Fn(usize) -> Cell<'a> + Sync + 'a>;

/// Named columns, each a function of the row number, so that nothing is copied.
pub struct Table<'a> {
    rows: usize,
    columns: Vec<(String, Getter<'a>)>,
}

impl<'a> Table<'a> {
    pub fn new(rows: usize) -> Self {
        Self { rows, columns: Vec::new() }
    }

    #[must_use]
    pub fn column<C: Into<Cell<'a>>>(
        mut self,
        name: impl Into<String>,
        value: impl Fn(usize) -> C + Sync + 'a,
    ) -> Self {
        self.columns.push((name.into(), Box::new(move |row| value(row).into())));
        self
    }

    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn header(&self) -> impl Iterator<Item = &str> {
        self.columns.iter().map(|(name, _)| name.as_str())
    }

    pub fn row(&self, row: usize) -> impl Iterator<Item = Cell<'a>> {
        self.columns.iter().map(move |(_, value)| value(row))
    }

    /// A field is quoted only if it holds a tab, a line end or a quotation mark.
    pub fn write_tsv(&self, out: &mut dyn Write) -> io::Result<()> {
        const ROWS_PER_JOB: usize = 1024;
        let writer = || csv::WriterBuilder::new().delimiter(b'\t').from_writer(Vec::new());
        let finish = |writer: csv::Writer<Vec<u8>>| writer.into_inner().map_err(csv::IntoInnerError::into_error);
        let mut header = writer();
        header.write_record(self.header())?;
        out.write_all(&finish(header)?)?;
        let format = |&first: &usize| {
            let (mut text, mut record) = (writer(), csv::ByteRecord::new());
            for row in first..self.rows.min(first + ROWS_PER_JOB) {
                record.clear();
                self.row(row).for_each(|cell| push_field(&mut record, &cell));
                text.write_byte_record(&record)?;
            }
            finish(text)
        };
        let jobs: Vec<usize> = (0..self.rows).step_by(ROWS_PER_JOB).collect();
        for wave in jobs.chunks(64) {
            wave.par_iter()
                .map(format)
                .collect::<io::Result<Vec<_>>>()?
                .iter()
                .try_for_each(|text| out.write_all(text))?;
        }
        Ok(())
    }
}

fn push_field(record: &mut csv::ByteRecord, cell: &Cell) {
    match *cell {
        Cell::Text(ref text) => record.push_field(text.as_bytes()),
        Cell::Integer(value) => record.push_field(itoa::Buffer::new().format(value).as_bytes()),
        // Adding 0 drops the sign of a negative zero.
        Cell::Number(value) => record.push_field(zmij::Buffer::new().format(value + 0.0).as_bytes()),
        Cell::Flag(flag) => record.push_field(if flag { b"true" } else { b"false" }),
        Cell::Missing => record.push_field(Column::MISSING.as_bytes()),
    }
}
