//! Matches a table of a whole series to its samples, whatever its authors added to the barcodes.
//!
//! Seurat writes `ctrl_ACGT-1` or `ACGT-1_2`, scanpy `ACGT-1-ctrl` and Cell Ranger `ACGT-2`. What stands around the
//! bases is a row's tag. Two droplet samples share about one barcode in a hundred, so the rows of one tag fit one input.
//! Plates and unfiltered runs all have the same barcodes, so there a tag must name its input.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};

use super::barcodes::Match;
use super::roster::{Owner, Roster};
use crate::counts::{Factor, Names};
use crate::input::text::split_at_bases;
use crate::wording::{count, counted, listed, quoted};

/// Fewer rows of one tag are more likely mistyped than a sample of their own.
const LEAST_ROWS_OF_A_SAMPLE: usize = 10;

/// Whether an input with so many rows for its barcodes may be an unfiltered run, which any sample's rows would fit.
pub fn may_be_unfiltered(rows: usize, barcodes: usize) -> bool {
    10 * rows < barcodes
}

pub enum Pairing {
    /// With a sentence that says which tag is which input.
    Found(Vec<Match>, String),
    /// The rows of several tags claim the same cells.
    Contested(String),
    Doubtful(String),
    /// The tags explain nothing.
    None,
}

/// Rows with their cells, by tag.
type Claims = BTreeMap<usize, Vec<(usize, u32)>>;

struct Tags {
    of_row: Factor,
    sizes: Vec<usize>,
    owners: Vec<Option<Owner>>,
}

impl Tags {
    fn new(keys: &[&str], labels: Option<&[&str]>, roster: &Roster) -> Self {
        let parts = |row: usize| (labels.map_or("", |labels| labels[row]), split_at_bases(keys[row]));
        let spelled = |(label, [before, _, after]): (&str, [&str; 3])| match (label, before, after) {
            ("", ..) => format!("{before}*{after}"),
            (_, "", "") => label.to_owned(),
            _ => format!("{label} {before}*{after}"),
        };
        let of_row = Factor::new((0..keys.len()).map(parts).map(spelled).collect::<Names>().iter());
        let mut examples = vec![0; of_row.levels.len()];
        of_row.codes.iter().enumerate().for_each(|(row, &tag)| examples[tag as usize] = row);
        let owner = |(label, [before, _, after]): (&str, [&str; 3])| {
            roster.owner(label).or_else(|| roster.owner_around(before, after))
        };
        Self { sizes: of_row.sizes(), owners: examples.into_iter().map(parts).map(owner).collect(), of_row }
    }

    fn shown(&self, tags: impl IntoIterator<Item = usize>) -> String {
        listed(tags.into_iter().map(|tag| quoted(&self.of_row.levels[tag])), 6)
    }

    /// For each input, the tags that have more of its barcodes than chance gives and name no other sample.
    /// `None` if an input is itself a pool, whose bases alone name no cell.
    fn claims(&self, samples: &[(&str, &Names)], keys: &[&str]) -> Option<Vec<Claims>> {
        let mut rows_of_bases = HashMap::<&str, Vec<usize>>::default();
        keys.iter()
            .enumerate()
            .for_each(|(row, key)| rows_of_bases.entry(split_at_bases(key)[1]).or_default().push(row));
        let (mut all, mut first_cell) = (Vec::new(), 0);
        for (sample, (_, barcodes)) in samples.iter().enumerate() {
            let (mut seen, mut claims) = (HashSet::default(), Claims::new());
            for (cell, barcode) in (first_cell..).zip(barcodes.iter()) {
                let Some((bases, rows)) = rows_of_bases.get_key_value(split_at_bases(barcode)[1]) else { continue };
                seen.insert(bases).then_some(())?;
                rows.iter()
                    .for_each(|&row| claims.entry(self.of_row.codes[row] as usize).or_default().push((row, cell)));
            }
            claims.retain(|&tag, found| {
                let size = self.sizes[tag];
                let least = if size < LEAST_ROWS_OF_A_SAMPLE { size } else { size.div_ceil(5) };
                found.len() >= least && self.owners[tag].is_none_or(|owner| owner == Owner::Input(sample))
            });
            all.push(claims);
            first_cell += barcodes.len() as u32;
        }
        Some(all)
    }

    /// Why these tags cannot all be taken for this input. `inputs_claimed` counts those of each tag.
    fn objection(
        &self,
        (name, barcodes): (&str, &Names),
        claims: &Claims,
        inputs_claimed: &[usize],
    ) -> Option<Pairing> {
        let mut claimants = HashMap::<u32, usize>::default();
        for (&tag, found) in claims {
            if let Some(rival) = found.iter().map(|pair| *claimants.entry(pair.1).or_insert(tag)).find(|&by| by != tag)
            {
                let tags = self.shown([rival, tag]);
                return Some(Pairing::Contested(format!("the rows marked {tags} fit the same cells of {name}")));
            }
        }
        let doubt = |(&tag, found): (&usize, &Vec<_>)| {
            let (rows, shown) = (self.sizes[tag], self.shown([tag]));
            match () {
                () if self.owners[tag].is_some() => None,
                () if inputs_claimed[tag] > 1 => Some(format!("the rows marked {shown} fit {name} and another input")),
                () if 2 * found.len() <= rows => {
                    Some(format!("{name} has only {} of the {} rows marked {shown}", count(found.len()), count(rows)))
                }
                () if claims.len() > 1 && may_be_unfiltered(claimants.len(), barcodes.len()) => Some(format!(
                    "{name} has so many barcodes that the rows marked {} all fit it",
                    self.shown(claims.keys().copied())
                )),
                () => None,
            }
        };
        claims.iter().find_map(doubt).map(Pairing::Doubtful)
    }
}

/// `labels` is a column that may name each row's sample.
pub fn match_by_sample(samples: &[(&str, &Names)], roster: &Roster, keys: &[&str], labels: Option<&[&str]>) -> Pairing {
    let tags = Tags::new(keys, labels, roster);
    let all_tags = || 0..tags.sizes.len();
    // With one of each there is nothing to tell apart, and the barcodes are simply not the matrix's.
    if tags.owners == [None] && samples.len() == 1 {
        return Pairing::None;
    }
    let Some(mut claims) = tags.claims(samples, keys) else { return Pairing::None };
    let mut inputs_claimed = vec![0; tags.sizes.len()];
    claims.iter().flat_map(Claims::keys).for_each(|&tag| inputs_claimed[tag] += 1);
    for (&sample, claims) in samples.iter().zip(&mut claims) {
        let Some(objection) = tags.objection(sample, claims, &inputs_claimed) else { continue };
        claims.retain(|&tag, _| tags.owners[tag].is_some());
        if claims.is_empty() || tags.objection(sample, claims, &inputs_claimed).is_some() {
            return objection;
        }
    }

    let mut is_other: Vec<bool> = all_tags()
        .map(|tag| tags.sizes[tag] >= LEAST_ROWS_OF_A_SAMPLE || tags.owners[tag] == Some(Owner::Neighbour))
        .collect();
    claims.iter().flat_map(Claims::keys).for_each(|&tag| is_other[tag] = false);
    let others = || all_tags().filter(|&tag| is_other[tag]);
    let inputs = || samples.iter().map(|sample| sample.0).zip(&claims);
    let without: Vec<&str> = inputs().filter(|(_, claims)| claims.is_empty()).map(|(name, _)| name).collect();
    let other_rows: usize = others().map(|tag| tags.sizes[tag]).sum();
    let no_input = format!("input fits the {} marked {}", counted(other_rows, "row"), tags.shown(others()));
    let no_row = format!("row fits {}", listed(&without, 6));
    if other_rows > 0 && !without.is_empty() {
        return Pairing::Doubtful(format!("no {no_row}, and no {no_input}"));
    }
    if without.len() == samples.len() {
        return Pairing::None;
    }

    let unmatched = |&tag: &u32| if is_other[tag as usize] { Match::OtherSample } else { Match::Unknown };
    let mut matches: Vec<Match> = tags.of_row.codes.iter().map(unmatched).collect();
    claims.iter().flat_map(Claims::values).flatten().for_each(|&(row, cell)| matches[row] = Match::Cell(cell));
    let paired = inputs().filter(|(_, claims)| !claims.is_empty());
    let shown = |(name, claims): (&str, &Claims)| {
        format!("{} {} {name}", tags.shown(claims.keys().copied()), if claims.len() > 1 { "are" } else { "is" })
    };
    let mut said = listed(paired.map(shown), 6);
    if other_rows > 0 {
        said += &format!(". No {no_input}");
    } else if !without.is_empty() {
        said += &format!(". No {no_row}");
    }
    Pairing::Found(matches, said)
}
