//! Matches a table of a whole series to its samples, whatever its authors added to the barcodes.
//!
//! Seurat writes `ctrl_ACGT-1` or `ACGT-1_2`, scanpy `ACGT-1-ctrl` and Cell Ranger `ACGT-2`. What stands around the
//! bases is a row's tag. Two droplet samples share about one barcode in a hundred, so the rows of one tag fit one input.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::barcodes::Match;
use crate::counts::{Factor, Names};
use crate::input::text::split_at_bases;
use crate::wording::{counted, listed, quoted};

/// Fewer rows of one tag are more likely mistyped than a sample of their own.
const LEAST_ROWS_OF_A_SAMPLE: usize = 10;

/// `labels` is a column that may name each row's sample. Also says which tag is which input.
/// `None` unless the tags pair off with the inputs beyond doubt.
pub fn match_by_sample(
    samples: &[(&str, &Names)],
    keys: &[&str],
    labels: Option<&[&str]>,
) -> Option<(Vec<Match>, String)> {
    let (mut tags, mut rows_of_bases) = (Names::default(), HashMap::<&str, Vec<usize>>::default());
    for (row, key) in keys.iter().enumerate() {
        let [before, bases, after] = split_at_bases(key);
        tags.push(format!("{} {before}*{after}", labels.map_or("", |labels| labels[row])).trim_start());
        rows_of_bases.entry(bases).or_default().push(row);
    }
    let tags = Factor::new(tags.iter());
    let sizes = tags.sizes();
    // With one of each there is nothing to tell apart, and the barcodes are simply not the matrix's.
    if sizes.len() == 1 && samples.len() == 1 {
        return None;
    }

    // By sample and tag, the rows with their cells.
    let (mut fits, mut first_cell) = (BTreeMap::<(usize, usize), Vec<(usize, u32)>>::new(), 0);
    for (sample, (_, barcodes)) in samples.iter().enumerate() {
        let (mut seen, mut of_tag) = (HashSet::default(), BTreeMap::<usize, Vec<_>>::new());
        for (cell, barcode) in (first_cell..).zip(barcodes.iter()) {
            let Some((bases, rows)) = rows_of_bases.get_key_value(split_at_bases(barcode)[1]) else { continue };
            // The input is itself a pool, whose bases alone name no cell.
            seen.insert(bases).then_some(())?;
            rows.iter().for_each(|&row| of_tag.entry(tags.codes[row] as usize).or_default().push((row, cell)));
        }
        let fitting = of_tag.into_iter().filter(|(tag, pairs)| 10 * pairs.len() >= 9 * sizes[*tag]);
        fits.extend(fitting.map(|(tag, pairs)| ((sample, tag), pairs)));
        first_cell += barcodes.len() as u32;
    }

    // Plates and unfiltered runs all have the same barcodes, so there the names must tell.
    let all: Vec<(usize, usize)> = fits.keys().copied().collect();
    let named: Vec<_> =
        all.iter().copied().filter(|&(sample, tag)| names(&tags.levels[tag], samples[sample].0)).collect();
    let pairs: BTreeMap<usize, usize> = unrivalled(&all).chain(unrivalled(&named)).collect();
    if pairs.is_empty() || all.iter().any(|(sample, _)| !pairs.contains_key(sample)) {
        return None;
    }

    let mut is_other: Vec<bool> = sizes.iter().map(|&rows| rows >= LEAST_ROWS_OF_A_SAMPLE).collect();
    pairs.values().for_each(|&tag| is_other[tag] = false);
    let unmatched = |&tag: &u32| if is_other[tag as usize] { Match::OtherSample } else { Match::Unknown };
    let mut matches: Vec<Match> = tags.codes.iter().map(unmatched).collect();
    for &(row, cell) in pairs.iter().flat_map(|(&sample, &tag)| &fits[&(sample, tag)]) {
        matches[row] = Match::Cell(cell);
    }
    let shown = pairs.iter().map(|(&sample, &tag)| format!("{} is {}", quoted(&tags.levels[tag]), samples[sample].0));
    let mut said = listed(shown, 6);
    let others = || (0..sizes.len()).filter(|&tag| is_other[tag]);
    if others().next().is_some() {
        let (rows, tags) =
            (others().map(|tag| sizes[tag]).sum::<usize>(), others().map(|tag| quoted(&tags.levels[tag])));
        said += &format!(". No input fits the {} of {}", counted(rows, "row"), listed(tags, 6));
    }
    if pairs.len() < samples.len() {
        let without = (0..samples.len()).filter(|sample| !pairs.contains_key(sample));
        said += &format!(". No row fits {}", listed(without.map(|sample| samples[sample].0), 6));
    }
    Some((matches, said))
}

/// The pairs that share neither side with another.
fn unrivalled(pairs: &[(usize, usize)]) -> impl Iterator<Item = (usize, usize)> {
    let mut uses = HashMap::<usize, [usize; 2]>::default();
    for &(left, right) in pairs {
        uses.entry(left).or_default()[0] += 1;
        uses.entry(right).or_default()[1] += 1;
    }
    pairs.iter().copied().filter(move |(left, right)| uses[left][0] == 1 && uses[right][1] == 1)
}

/// Whether a tag has the sample's GEO accession, or the rest of its name.
fn names(tag: &str, sample: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        let parts = text.split(|letter: char| !letter.is_alphanumeric() && letter != '*');
        parts.filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    };
    let (tag, sample) = (words(&tag.replace('*', " * ")), words(sample));
    let (accession, rest) = sample.split_at(usize::from(sample.first().is_some_and(|word| word.starts_with("gsm"))));
    // A number alone is as likely Cell Ranger's suffix.
    let is_telling = |name: &&[String]| name.iter().any(|word| word.parse::<u32>().is_err());
    [accession, rest].into_iter().filter(is_telling).any(|name| tag.windows(name.len()).any(|part| part == name))
}
