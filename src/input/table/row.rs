//! Reads the counts of one row of a wide table. Most are zero, so it looks only at the fields that are not.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x64};

use super::fields::take_field;
use crate::input::value::{CountReader, NotACount, Spelling};

/// Marks a column that holds no counts.
pub const SKIPPED: u32 = u32::MAX;

#[derive(Debug, PartialEq, Eq)]
pub enum RowProblem {
    /// The number of values that were found.
    Width(usize),
    Value(usize, NotACount),
}

pub struct RowReader<'a> {
    delimiter: u8,
    spelling: Spelling,
    /// The index that each column's counts get.
    columns: &'a [u32],
    values: CountReader,
    padded: Vec<u8>,
}

impl<'a> RowReader<'a> {
    pub fn new(delimiter: u8, spelling: Spelling, columns: &'a [u32]) -> Self {
        Self { delimiter, spelling, columns, values: CountReader::new(spelling), padded: Vec::new() }
    }

    /// Appends the counts in `text`, which starts after the row's labels. Some may be zero.
    pub fn read(
        &mut self,
        text: Option<&[u8]>,
        indices: &mut Vec<u32>,
        counts: &mut Vec<u32>,
    ) -> Result<(), RowProblem> {
        let before = counts.len();
        if text
            .is_some_and(|text| dispatch!(Level::new(), simd => self.read_plain(simd, text, indices, counts)).is_some())
        {
            return Ok(());
        }
        indices.truncate(before);
        counts.truncate(before);
        self.read_any(text, indices, counts)
    }

    fn read_any(
        &self,
        mut rest: Option<&[u8]>,
        indices: &mut Vec<u32>,
        counts: &mut Vec<u32>,
    ) -> Result<(), RowProblem> {
        let mut found = 0;
        while let Some(field) = take_field(&mut rest, self.delimiter) {
            if let Some(&index) = self.columns.get(found).filter(|&&index| index != SKIPPED) {
                let count = self.spelling.parse(&field).map_err(|problem| RowProblem::Value(found, problem))?;
                indices.extend((count > 0).then_some(index));
                counts.extend((count > 0).then_some(count));
            }
            found += 1;
        }
        let lacks_counts = self.columns.get(found..).is_none_or(|rest| rest.iter().any(|&index| index != SKIPPED));
        if lacks_counts { Err(RowProblem::Width(found)) } else { Ok(()) }
    }

    /// `None` unless the row is unquoted numbers, one to a column.
    #[inline(always)]
    fn read_plain<S: Simd>(
        &mut self,
        simd: S,
        text: &[u8],
        indices: &mut Vec<u32>,
        counts: &mut Vec<u32>,
    ) -> Option<()> {
        let len = (text.len() + 1).next_multiple_of(64);
        self.padded.clear();
        self.padded.extend_from_slice(text);
        self.padded.push(self.delimiter);
        self.padded.resize(len + CountReader::WINDOW, b'0');
        let (padded, delimiter) = (&self.padded[..], self.delimiter);
        let (mut fields_before, mut starts_field, mut read_until) = (0, 1, 0);
        for (base, chunk) in (0..).step_by(64).zip(padded[..len].as_chunks::<64>().0) {
            let bytes = u8x64::from_slice(simd, chunk);
            let (ends, zeros, points) = (
                bytes.simd_eq(delimiter).to_bitmask(),
                bytes.simd_eq(b'0').to_bitmask(),
                bytes.simd_eq(b'.').to_bitmask(),
            );
            // A field of zeros and points is zero, if it starts with a zero.
            let mut telling = !(ends | zeros | points) | (ends << 1 | starts_field) & !zeros;
            starts_field = ends >> 63;
            while telling != 0 {
                let bit = telling.trailing_zeros() as usize;
                telling &= telling - 1;
                let at = base + bit;
                if at < read_until {
                    continue;
                }
                let start = at - padded[..at].iter().rev().take_while(|&&byte| byte != delimiter).count();
                let end = match ends >> bit {
                    0 => at + memchr::memchr(delimiter, &padded[at..])?,
                    ahead => at + ahead.trailing_zeros() as usize,
                };
                read_until = end + 1;
                let index = *self.columns.get(fields_before + (ends & !(u64::MAX << bit)).count_ones() as usize)?;
                if index != SKIPPED {
                    counts.push(self.values.read(padded[start..].first_chunk()?, end - start)?);
                    indices.push(index);
                }
            }
            fields_before += ends.count_ones() as usize;
        }
        (fields_before == self.columns.len()).then_some(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded_cases(600))]

        #[test]
        fn the_plain_reader_equals_the_general_one(
            mut fields in prop::collection::vec("(0|0|0|0\\.0|[1-9]|[1-9]0{0,3}|[1-9]\\.0|1e\\+05|00[1-9])", 1..150),
            odd in prop::option::of(("(|\\.|0\\.5|-1|NA|\"3\"| 4 |0,0)", any::<prop::sample::Index>())),
        ) {
            let is_plain = odd.is_none();
            odd.into_iter().for_each(|(field, at)| *at.get_mut(&mut fields) = field);
            let columns: Vec<u32> = (0..fields.len() as u32).collect();
            let (text, mut reader) = (fields.join(","), RowReader::new(b',', Spelling::default(), &columns));
            let (mut plain, mut general) = ((Vec::new(), Vec::new()), (Vec::new(), Vec::new()));
            let outcome = reader.read_any(Some(text.as_bytes()), &mut general.0, &mut general.1);
            match dispatch!(Level::new(), simd => reader.read_plain(simd, text.as_bytes(), &mut plain.0, &mut plain.1)) {
                Some(()) => prop_assert_eq!((outcome, general), (Ok(()), plain)),
                None => prop_assert!(!is_plain),
            }
        }
    }
}
