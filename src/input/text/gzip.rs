//! Inflates every member of a gzip file; sirocco's reader stops after the first.

use std::io::{self, BufRead, Read};

use sirocco::{Format, inflate};

pub const MAGIC: [u8; 2] = [0x1f, 0x8b];

/// `None` after the last member.
pub struct Members<R>(Option<inflate::Reader<R>>);

impl<R: BufRead> Members<R> {
    pub fn new(packed: R) -> Self {
        Self(Some(inflate::Reader::new(Format::Gzip, packed)))
    }
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let read = member.read(out)?;
            if read > 0 || out.is_empty() {
                return Ok(read);
            }
            let more = skip_padding(member.get_mut())?;
            self.0 = self.0.take().filter(|_| more).map(|done| inflate::Reader::new(Format::Gzip, done.into_inner()));
        }
        Ok(0)
    }
}

/// Passes the zeros that block devices add, as gzip does. Returns whether anything follows.
fn skip_padding(packed: &mut impl BufRead) -> io::Result<bool> {
    loop {
        let ahead = packed.fill_buf()?;
        match ahead.iter().take_while(|&&byte| byte == 0).count() {
            0 => return Ok(!ahead.is_empty()),
            zeros => packed.consume(zeros),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufReader, Write};

    use flate2::{Compression, bufread::MultiGzDecoder, write::GzEncoder};
    use proptest::prelude::*;

    use super::*;

    fn read_all(mut reader: impl Read) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map(|_| bytes)
    }

    fn packed_members() -> impl Strategy<Value = Vec<u8>> {
        let member = (prop::collection::vec(b'0'..b'6', 0..600), 1..300usize, 0..=9u32);
        prop::collection::vec(member, 1..4).prop_map(|members| {
            let pack = |(text, repeats, level): (Vec<u8>, usize, u32)| {
                let mut encoder = GzEncoder::new(Vec::new(), Compression::new(level));
                encoder.write_all(&text.repeat(repeats)).unwrap();
                encoder.finish().unwrap()
            };
            members.into_iter().flat_map(pack).collect()
        })
    }

    proptest! {
        #![proptest_config(crate::seeded_cases(96))]

        #[test]
        fn equals_flate2(packed in packed_members(), capacity in 1..5000usize) {
            let ours = read_all(Members::new(BufReader::with_capacity(capacity, &packed[..]))).unwrap();
            prop_assert_eq!(ours, read_all(MultiGzDecoder::new(&packed[..])).unwrap());
        }

        #[test]
        fn a_cut_is_refused_where_flate2_refuses_it(packed in packed_members(), cut: prop::sample::Index) {
            let start = &packed[..1 + cut.index(packed.len() - 1)];
            prop_assert_eq!(read_all(Members::new(start)).ok(), read_all(MultiGzDecoder::new(start)).ok());
        }

        #[test]
        fn a_changed_byte_never_changes_the_text(packed in packed_members(), at: prop::sample::Index, flip in 1..=255u8) {
            let mut damaged = packed.clone();
            *at.get_mut(&mut damaged) ^= flip;
            if let Ok(text) = read_all(Members::new(&damaged[..])) {
                prop_assert_eq!(text, read_all(MultiGzDecoder::new(&packed[..])).unwrap());
            }
        }
    }
}
