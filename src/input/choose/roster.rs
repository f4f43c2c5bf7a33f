//! The samples of a series by name, to tell which one a row of a table speaks of.

use std::path::Path;

use foldhash::HashMap;

use crate::input::naming::{file_name, sample_name, visible_children};
use crate::input::text::header_word;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Owner {
    Input(usize),
    /// A sample of the same series that is not among the inputs.
    Neighbour,
}

pub struct Roster {
    /// `None` for a name that an input shares with another sample.
    owners: HashMap<String, Option<Owner>>,
    pub has_neighbours: bool,
}

impl Roster {
    /// The neighbours are `others`, and the GEO samples that lie beside an input that is one.
    pub fn new(inputs: &[(&str, &Path)], others: &[String]) -> Self {
        let own: Vec<String> = inputs.iter().filter_map(|(name, _)| accession(name)).collect();
        let geo_samples = inputs.iter().filter(|(name, _)| accession(name).is_some());
        let mut folders: Vec<&Path> = geo_samples
            .filter_map(|(_, path)| path.ancestors().find(|part| accession(&file_name(part)).is_some())?.parent())
            .collect();
        folders.dedup();
        let beside = folders.iter().flat_map(|folder| visible_children(folder).unwrap_or_default());
        let beside = beside.filter(|path| accession(&file_name(path)).is_some_and(|number| !own.contains(&number)));
        let neighbours: Vec<String> = beside.map(|path| sample_name(&path)).chain(others.iter().cloned()).collect();

        let mut owners = HashMap::<String, Option<Owner>>::default();
        let inputs = inputs.iter().enumerate().map(|(at, (name, _))| (*name, Owner::Input(at)));
        for (name, owner) in inputs.chain(neighbours.iter().map(|name| (name.as_str(), Owner::Neighbour))) {
            let (whole, number) = (header_word(name), accession(name));
            let rest = number.as_ref().and_then(|number| whole.strip_prefix(number)).map(str::to_owned);
            // A number alone is as likely Cell Ranger's suffix.
            for spelling in [Some(whole), number, rest].into_iter().flatten().filter(|word| !is_number(word)) {
                let known = owners.entry(spelling).or_insert(Some(owner));
                *known = known.filter(|&known| known == owner);
            }
        }
        Self { owners, has_neighbours: !neighbours.is_empty() }
    }

    /// The sample that has this GSM number, or this very name apart from letter case and punctuation.
    pub fn owner(&self, text: &str) -> Option<Owner> {
        [Some(header_word(text)), accession(text)].iter().flatten().find_map(|word| *self.owners.get(word)?)
    }

    /// The same for what stands around a barcode's bases, where Cell Ranger's suffix may come before the name.
    pub fn owner_around(&self, before: &str, after: &str) -> Option<Owner> {
        let past_suffix = after.strip_prefix("-1").unwrap_or(after);
        [before, past_suffix, after].into_iter().find_map(|text| self.owner(text))
    }
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|letter| letter.is_ascii_digit())
}

fn accession(text: &str) -> Option<String> {
    let mut words = text.split(|letter: char| !letter.is_alphanumeric()).map(str::to_lowercase);
    words.find(|word| word.len() > 3 && word.strip_prefix("gsm").is_some_and(is_number))
}
