//! The fast parser of entry lines. Whatever is not two plain indices and a known value goes to the general parser.
//!
//! It works in three sweeps over a few kilobytes: find the line ends, 64 bytes at a time; cut each line's indices out as
//! 8-byte words; turn all those words into numbers in a loop that the compiler vectorises.

use fearless_simd::{Level, Simd, dispatch, prelude::*, u8x32, u8x64};

use super::general::{Rules, parse_line};
use crate::counts::{Axis, Buffer};
use crate::input::text::Piece;
use crate::input::value::CountReader;

/// Text per round of sweeps: with its scratch space it stays in the first-level cache.
const SWEEP_BYTES: usize = 4096;
/// Bytes from the start of a line that the second sweep may look at.
const WINDOW: usize = 32 + CountReader::WINDOW;

pub struct Parser {
    level: Level,
    rules: Rules,
    values: CountReader,
    line_ends: Vec<u32>,
    /// An index's digits, as text, in the top bytes of a word.
    row_words: Vec<u64>,
    column_words: Vec<u64>,
    /// Position, row and column of the entries that the general parser read.
    irregular: Vec<(usize, u32, u32)>,
}

impl Parser {
    pub fn new(rules: Rules) -> Self {
        Self {
            level: Level::new(),
            rules,
            values: CountReader::new(rules.round),
            line_ends: vec![0; SWEEP_BYTES + 8],
            row_words: vec![0; SWEEP_BYTES],
            column_words: vec![0; SWEEP_BYTES],
            irregular: Vec::new(),
        }
    }

    /// Puts the piece's entries at the start of `buffer` and returns their number, or a line number and what is wrong there.
    pub fn parse(&mut self, piece: &Piece, rows: Axis, buffer: &mut Buffer) -> Result<usize, (u64, String)> {
        buffer.resize(buffer.len().max(piece.lines as usize));
        let (rows, columns, counts) = buffer.oriented(rows);
        if let Some(entries) = dispatch!(self.level, simd => self.sweep(simd, piece.text, rows, columns, counts)) {
            return Ok(entries);
        }
        let mut entries = 0;
        for (number, line) in piece.numbered_lines() {
            if let Some(entry) = parse_line(line, self.rules).map_err(|problem| (number, problem))? {
                [rows[entries], columns[entries], counts[entries]] = entry;
                entries += 1;
            }
        }
        Ok(entries)
    }

    /// `None` if some line is wrong.
    #[inline(always)]
    fn sweep<S: Simd>(
        &mut self,
        simd: S,
        text: &[u8],
        rows: &mut [u32],
        columns: &mut [u32],
        counts: &mut [u32],
    ) -> Option<usize> {
        let (mut entries, mut line_start) = (0, 0);
        for (round, stretch) in text.chunks(SWEEP_BYTES).enumerate() {
            let lines = find_line_ends(simd, stretch, (round * SWEEP_BYTES) as u32, &mut self.line_ends);
            let found = self.cut_words(simd, text, &mut line_start, lines, &mut counts[entries..entries + lines])?;
            let (rows, columns) = (&mut rows[entries..entries + found], &mut columns[entries..entries + found]);
            let in_range = to_indices(&self.row_words[..found], rows) < self.rules.rows
                && to_indices(&self.column_words[..found], columns) < self.rules.columns;
            if !in_range {
                return None;
            }
            self.irregular.drain(..).for_each(|(at, row, column)| (rows[at], columns[at]) = (row, column));
            entries += found;
        }
        Some(entries)
    }

    #[inline(always)]
    fn cut_words<S: Simd>(
        &mut self,
        simd: S,
        text: &[u8],
        line_start: &mut usize,
        lines: usize,
        counts: &mut [u32],
    ) -> Option<usize> {
        const INDEX_ONE: u64 = (b'1' as u64) << 56;
        self.irregular.clear();
        let (row_words, column_words) = (&mut self.row_words[..counts.len()], &mut self.column_words[..counts.len()]);
        let (mut found, mut start) = (0, *line_start);
        for &end in &self.line_ends[..lines] {
            let end = end as usize;
            let window = text.get(start..start + WINDOW).and_then(<[u8]>::first_chunk);
            if let Some(entry) = window.and_then(|window| cut_line(simd, window, end - start, &mut self.values)) {
                (row_words[found], column_words[found], counts[found]) = entry;
                found += 1;
            } else if let Some([row, column, count]) = parse_line(&text[start..end], self.rules).ok()? {
                (row_words[found], column_words[found], counts[found]) = (INDEX_ONE, INDEX_ONE, count);
                self.irregular.push((found, row, column));
                found += 1;
            }
            start = end + 1;
        }
        *line_start = start;
        Some(found)
    }
}

#[inline(always)]
fn find_line_ends<S: Simd>(simd: S, text: &[u8], offset: u32, ends: &mut [u32]) -> usize {
    let (chunks, rest) = text.as_chunks::<64>();
    let (mut found, mut base) = (0, offset);
    for chunk in chunks {
        let mut newlines = u8x64::from_slice(simd, chunk).simd_eq(b'\n').to_bitmask();
        let total = found + newlines.count_ones() as usize;
        // Six at a time, wanted or not: a loop of exactly the right length would be mispredicted.
        loop {
            for end in &mut ends[found..found + 6] {
                *end = base + newlines.trailing_zeros();
                newlines &= newlines.wrapping_sub(1);
            }
            found += 6;
            if newlines == 0 {
                break;
            }
        }
        (found, base) = (total, base + 64);
    }
    for (position, _) in (base..).zip(rest).filter(|&(_, &byte)| byte == b'\n') {
        ends[found] = position;
        found += 1;
    }
    found
}

/// The row word, column word and count of a line of `len` bytes at the start of the window.
#[inline(always)]
fn cut_line<S: Simd>(simd: S, window: &[u8; WINDOW], len: usize, values: &mut CountReader) -> Option<(u64, u64, u32)> {
    let bytes = u8x32::from_slice(simd, &window[..32]);
    let not_digits = (bytes - b'0').simd_gt(9).to_bitmask() as u32;
    let blanks = (bytes.simd_eq(b' ') | bytes.simd_eq(b'\t')).to_bitmask() as u32;
    let after_first = not_digits & not_digits.wrapping_sub(1);
    let (row_end, column_end) = (not_digits.trailing_zeros() as usize, after_first.trailing_zeros() as usize);
    // Each is the number of digits less one. The newline is no blank, so both blanks lie within the line.
    let (row_span, column_span) = (row_end.wrapping_sub(1), column_end.wrapping_sub(row_end + 2));
    let first_two = not_digits ^ (after_first & after_first.wrapping_sub(1));
    if (row_span | column_span) >= 8 || first_two & !blanks != 0 {
        return None;
    }
    let word =
        |start: usize, span: usize| Some(u64::from_le_bytes(*window[start & 31..].first_chunk()?) << (56 - 8 * span));
    let count = values.read(window[(column_end + 1) & 31..].first_chunk()?, len - column_end - 1)?;
    Some((word(0, row_span)?, word(row_end + 1, column_span)?, count))
}

/// Writes each word's number less one, and returns the largest result; the number 0 wraps around.
#[inline(always)]
fn to_indices(words: &[u64], indices: &mut [u32]) -> u32 {
    let four_digits = |text: u32| {
        let digits = text & 0x0F0F_0F0F;
        let pairs = digits.wrapping_mul(10).wrapping_add(digits >> 8) & 0x00FF_00FF;
        pairs.wrapping_mul(100).wrapping_add(pairs >> 16) & 0xFFFF
    };
    let mut largest = 0;
    for (index, &word) in indices.iter_mut().zip(words) {
        let number = four_digits(word as u32).wrapping_mul(10_000).wrapping_add(four_digits((word >> 32) as u32));
        *index = number.wrapping_sub(1);
        largest = largest.max(*index);
    }
    largest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const RULES: Rules = Rules { rows: 99_999_999, columns: 150_000_000, round: false };

    fn valid_line() -> impl Strategy<Value = String> {
        prop_oneof![
            8 => "[1-9][0-9]{0,7} [1-9][0-9]{0,7} [0-9]{1,9}",
            2 => "[1-9] [1-9] [0-9]",
            3 => "[1-9][0-9]{0,4}[ \t]0?[1-9][0-9]{0,4}[ \t][1-9](\\.0{1,40}|\\.[0-9]E1|\\.0{15}e\\+0[0-3])\r?",
            1 => " {0,2}[1-9] {1,3}1[0-4][0-9]{7} {1,2}[0-9] {0,70}",
            1 => "(| |\r|% 1 2 3|1e\\+05 2 3)",
        ]
    }

    fn agree(lines: &[String]) -> Result<(), TestCaseError> {
        let text: String = lines.iter().map(|line| format!("{line}\n")).collect();
        let piece = Piece { first_line: 4, lines: lines.len() as u64, text: text.as_bytes() };
        let parse = |(number, line)| parse_line(line, RULES).map_err(|problem| (number, problem)).transpose();
        let general: Result<Vec<_>, _> = piece.numbered_lines().filter_map(parse).collect();
        for level in [Level::new(), Level::baseline()] {
            let (mut parser, mut buffer) = (Parser { level, ..Parser::new(RULES) }, Buffer::default());
            let fast = parser.parse(&piece, Axis::Genes, &mut buffer).map(|entries| {
                buffer.block().entries().take(entries).map(|(row, column, count)| [row, column, count]).collect()
            });
            prop_assert_eq!(&fast, &general);
            // Valid text must not have reached the same answer by way of the general parser.
            let (rows, columns, counts) = buffer.oriented(Axis::Genes);
            let swept = dispatch!(level, simd => parser.sweep(simd, piece.text, rows, columns, counts));
            prop_assert_eq!(swept, general.as_ref().ok().map(Vec::len));
        }
        Ok(())
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(64))]

        #[test]
        fn equals_the_general_parser_on_valid_text(lines in prop::collection::vec(valid_line(), 0..700)) {
            agree(&lines)?;
        }
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(1500))]

        #[test]
        fn equals_the_general_parser_on_any_line(
            mut lines in prop::collection::vec(valid_line(), 12),
            odd in prop_oneof!["[0-9 ]{0,14}", "[0-9]{1,3}[ \t,.:/\r][0-9]{1,3}[ \t,\0][-0-9.eEna \0]{0,9}", "[ -~]{0,12}"],
        ) {
            lines.insert(2, odd);
            agree(&lines)?;
        }
    }
}
