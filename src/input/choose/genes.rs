//! Choosing genes by list, by pattern and by class.

use std::cell::OnceCell;
use std::path::Path;

use foldhash::HashMap;
use regex_lite::RegexBuilder;

use super::list::List;
use crate::counts::{Genes, Names};
use crate::input::text::Table;
use crate::wording::{counted, listed, quoted};
use crate::{Error, Result};

/// Human and mouse symbols, matched whole and in any letter case.
const CLASSES: [(&[&str], &str); 5] = [
    (&["mitochondrial", "mito"], r"MT-.+"),
    // Not the kinases RPS6K* or binding partners such as RPS19BP1.
    (&["ribosomal", "ribo"], r"RP[LS]\d+[ALXY]?\d?|RPL\d+AL|RPLP[012]|RPSA|FAU|UBA52"),
    // Not HBEGF, HBP1 or HBS1L.
    (&["haemoglobin", "hemoglobin"], r"HB[ABDEGMQZ]\d?[AB]?|HB[AB]-.+"),
    (&["tcr"], r"TR[ABDG][VDJ]\d.*|TR[ABDG]C\d?|TRBV[AB]|TCRG-[VJC].*"),
    // Not IGHMBP2, IGLON5 or the surrogate chains IGLL*.
    (&["bcr"], r"IG[HKL][VDJ](\d|[IV]+-).*|IGH[ADEGM]\d?[ABC]?|IG[KL]C\d?"),
];

/// Finds genes by id, then by name or accession, then by any of them in any letter case and without an Ensembl version.
pub struct GeneIndex<'a> {
    genes: &'a Genes,
    ids: HashMap<&'a str, Vec<u32>>,
    names: OnceCell<HashMap<&'a str, Vec<u32>>>,
    loose: OnceCell<HashMap<String, Vec<u32>>>,
}

fn positions<K: Eq + std::hash::Hash>(keys: impl Iterator<Item = (u32, K)>) -> HashMap<K, Vec<u32>> {
    let mut positions: HashMap<K, Vec<u32>> = HashMap::default();
    for (gene, key) in keys {
        let known = positions.entry(key).or_default();
        if let Err(at) = known.binary_search(&gene) {
            known.insert(at, gene);
        }
    }
    positions
}

fn loosely(name: &str) -> String {
    let name = name.to_uppercase();
    name.split_once('.').filter(|_| name.starts_with("ENS")).map_or(name.clone(), |(id, _)| id.to_owned())
}

impl<'a> GeneIndex<'a> {
    pub fn new(genes: &'a Genes) -> Self {
        Self { genes, ids: positions((0..).zip(genes.ids.iter())), names: OnceCell::new(), loose: OnceCell::new() }
    }

    pub fn find(&self, item: &str) -> &[u32] {
        let spellings = |lists: [&'a Names; 2]| lists.into_iter().flat_map(|list| (0..).zip(list.iter()));
        let Genes { ids, names, .. } = self.genes;
        let others = || spellings([names, self.genes.stable_ids()]);
        let all = || (0..).zip(ids.iter()).chain(others()).map(|(gene, text)| (gene, loosely(text)));
        self.ids
            .get(item)
            .or_else(|| self.names.get_or_init(|| positions(others())).get(item))
            .or_else(|| self.loose.get_or_init(|| positions(all())).get(&loosely(item)))
            .map_or(&[], Vec::as_slice)
    }
}

/// The genes that a file lists. Of a table with a column `selected`, such as `ranked.tsv`, the selected ones.
pub struct GeneList {
    /// Positions in the matrix, in the order of the list, each once.
    pub genes: Vec<u32>,
    /// Listed, but not in the matrix.
    pub unknown: Vec<String>,
    pub table: Table,
    /// The row of each of the matrix's genes, selected or not.
    pub row_of_gene: Vec<Option<u32>>,
}

impl GeneList {
    /// Fails if it lists genes and the matrix has none of them.
    pub fn read(path: &Path, genes: &Genes) -> Result<Self> {
        let list = Self::read_any(path, &GeneIndex::new(genes))?;
        if list.genes.is_empty() && !list.unknown.is_empty() {
            let (theirs, ours) = (listed(list.unknown.iter().map(quoted), 3), listed(genes.ids.iter().map(quoted), 3));
            return Err(Error::file(
                path,
                format!("none of its genes ({theirs}) is in the matrix, which has {ours}. List ids or names"),
            ));
        }
        Ok(list)
    }

    fn read_any(path: &Path, index: &GeneIndex) -> Result<Self> {
        let list = List::read(path, |item| index.find(item).first().copied())?;
        let selected = list.table.find(&["selected", "highlyvariable", "nselected"]);
        let is_selected = |row| {
            selected.is_none_or(|column| {
                !["false", "f", "no", "n", "0", "na", ""]
                    .contains(&list.table.field(row, column).to_lowercase().as_str())
            })
        };
        let name_column = list.table.find(&["genename"]).filter(|&column| column != list.column);
        let (mut genes, mut unknown, mut row_of_gene) = (Vec::new(), Vec::new(), vec![None; index.genes.len()]);
        for (row, item) in list.items() {
            let mut found: Vec<u32> =
                index.find(item).iter().copied().filter(|&gene| row_of_gene[gene as usize].is_none()).collect();
            if let Some(column) = name_column.filter(|_| found.len() > 1) {
                // A row of such a table is one gene, even where ids repeat.
                let namesake =
                    found.iter().find(|&&gene| &index.genes.names[gene as usize] == list.table.field(row, column));
                found = vec![*namesake.unwrap_or(&found[0])];
            }
            found.iter().for_each(|&gene| row_of_gene[gene as usize] = Some(row as u32));
            if is_selected(row) {
                genes.extend(found);
                unknown.extend(index.find(item).is_empty().then(|| item.to_owned()));
            }
        }
        Ok(Self { genes, unknown, table: list.table, row_of_gene })
    }

    /// A sentence on the genes that were not found, if there are any.
    pub fn note(&self) -> Option<String> {
        let (count, path) = (self.unknown.len(), self.table.path().display());
        (count > 0).then(|| {
            format!(
                "The matrix lacks {} of {path}: {}.",
                counted(count, "gene"),
                listed(self.unknown.iter().map(quoted), 5)
            )
        })
    }
}

/// Whether each gene may be selected: it is included, or nothing is, and it is not excluded.
pub fn candidates(genes: &Genes, include: &[String], exclude: &[String], notes: &mut Vec<String>) -> Result<Vec<bool>> {
    let mut candidates = vec![include.is_empty(); genes.len()];
    for (rules, verdict) in [(include, true), (exclude, false)] {
        for rule in rules {
            matching(genes, rule, notes)?.into_iter().for_each(|gene| candidates[gene as usize] = verdict);
        }
    }
    if !candidates.contains(&true) && !genes.is_empty() {
        let causes: String = notes.iter().map(|note| format!("{note} ")).collect();
        let examples = listed(genes.names.iter().map(quoted), 3);
        return Err(Error::Mismatch(format!(
            "--include and --exclude leave no gene. {causes}The matrix has {examples}"
        )));
    }
    Ok(candidates)
}

fn matching(genes: &Genes, rule: &str, notes: &mut Vec<String>) -> Result<Vec<u32>> {
    let class_of = |item: &str| CLASSES.iter().find(|(names, _)| names.contains(&item)).map(|class| class.1);
    let looks_like_file = rule.contains('/') || [".txt", ".csv", ".tsv", ".xlsx"].iter().any(|end| rule.ends_with(end));
    if class_of(rule).is_none() && (looks_like_file || Path::new(rule).is_file()) {
        let list = GeneList::read(Path::new(rule), genes)?;
        notes.extend(list.note().or_else(|| list.genes.is_empty().then(|| format!("{rule} lists no gene."))));
        return Ok(list.genes);
    }
    let (index, mut found) = (GeneIndex::new(genes), Vec::new());
    for item in rule.split(|letter| letter == ',' && !rule.contains('{')).map(str::trim).filter(|item| !item.is_empty())
    {
        // BCR is a gene too, so a class in capitals yields to it.
        let class = class_of(item)
            .or_else(|| class_of(&item.to_lowercase()).filter(|_| item != "BCR" && index.find(item).is_empty()));
        if let Some(pattern) = class {
            if genes.names.iter().all(|name| name.starts_with("ENS") || name.parse::<u64>().is_ok()) {
                return Err(Error::Mismatch(format!(
                    "the class \"{item}\" goes by gene symbols, and the input has only ids. List the ids in a file"
                )));
            }
            found.extend(matching_pattern(genes, item, &format!("^(.+_)?({pattern})$"), notes)?);
        } else if !index.find(item).is_empty() {
            found.extend(index.find(item));
        } else if item.contains(['^', '$', '|', '\\', '+']) || item.contains(".*") {
            found.extend(matching_pattern(genes, item, item, notes)?);
        } else if item.contains(['*', '?', '[']) {
            let pattern = regex_lite::escape(item)
                .replace(r"\*", ".*")
                .replace(r"\?", ".")
                .replace(r"\[", "[")
                .replace(r"\]", "]")
                .replace(r"\-", "-");
            found.extend(matching_pattern(genes, item, &format!("^{pattern}$"), notes)?);
        } else {
            let classes = listed(CLASSES.iter().map(|class| class.0[0]), CLASSES.len());
            return Err(Error::Mismatch(format!(
                "{} is not a gene of the matrix, a file, a pattern or a class ({classes})",
                quoted(item)
            )));
        }
    }
    Ok(found)
}

fn matching_pattern(genes: &Genes, rule: &str, pattern: &str, notes: &mut Vec<String>) -> Result<Vec<u32>> {
    let pattern = RegexBuilder::new(pattern).case_insensitive(true).build();
    let pattern =
        pattern.map_err(|error| Error::Mismatch(format!("{} is not a valid pattern: {error}", quoted(rule))))?;
    let matches = |&gene: &u32| {
        let [name, id, stable] = [&genes.names, &genes.ids, genes.stable_ids()].map(|list| &list[gene as usize]);
        pattern.is_match(name) || id != name && pattern.is_match(id) || stable != id && pattern.is_match(stable)
    };
    let found: Vec<u32> = (0..genes.len() as u32).filter(matches).collect();
    if found.is_empty() {
        notes.push(format!("No gene matches {}.", quoted(rule)));
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matched(rule: &str, names: &str) -> String {
        let genes = Genes::from_ids(names.split(' ').collect());
        let found = matching(&genes, rule, &mut Vec::new()).unwrap();
        genes.ids.pick(&found).iter().collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn classes_take_their_members_and_leave_look_alikes() {
        for (class, members, look_alikes) in [
            ("mitochondrial", "MT-CO1 mt-Nd1 GRCh38_MT-ND2", "MTOR MT1A MT2A DNMT1"),
            (
                "ribosomal",
                "RPL3 RPS27A RPL36AL RPS4Y1 RPS4X RPLP0 RPSA Rpl22l1 Rps3a1",
                "RPS6KA1 RPS19BP1 MRPL3 RPA1 RPL7P9",
            ),
            ("haemoglobin", "HBB HBA1 HBG2 HBQ1 Hbb-bs Hba-a1 Hbq1b", "HBEGF HBP1 HBS1L"),
            ("tcr", "TRAC TRBC2 TRAV1-2 TRBV20-1 TRDJ1 Trbv13-2 Tcrg-C1", "TRADD TRAF1 TRDN TRABD TRAV"),
            ("bcr", "IGHM IGHG1 IGKC IGLC2 IGHV3-23 IGKV1D-39 Ighg2b IGHD", "IGHMBP2 IGLON5 IGF1 BCR"),
        ] {
            assert_eq!(matched(class, &format!("{members} {look_alikes}")), members);
        }
    }

    #[test]
    fn wildcards_match_whole_names_and_regular_expressions_any_part() {
        let names = "MT-CO1 DNMT1 RPL3 RPS6 CD4 CD40";
        assert_eq!(matched("MT-*", names), "MT-CO1");
        assert_eq!(matched("RP[LS]?,cd4", names), "RPL3 RPS6 CD4");
        assert_eq!(matched("^mt-|40$", names), "MT-CO1 CD40");
        assert_eq!(matched("mito,^CD", names), "MT-CO1 CD4 CD40");
    }
}
