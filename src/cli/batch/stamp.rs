//! The record by which a rerun knows that a sample's results are current.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use scddg::output::Staging;
use scddg::output::comparison::Part;
use serde::{Deserialize, Serialize};

use super::Ballot;

const FILE: &str = ".ddg-stamp.json";

#[derive(Serialize, Deserialize)]
pub struct Stamp {
    /// The version, the input and the options.
    request: String,
    /// Each file that was read, with its size and time.
    files: Vec<(String, Option<(u64, SystemTime)>)>,
    parts: Vec<Vec<Part>>,
}

impl Stamp {
    pub fn new(request: String, files: &[PathBuf], parts: Vec<Vec<Part>>) -> Self {
        Self {
            request,
            files: files.iter().map(|path| (path.to_string_lossy().into_owned(), state(path, 6))).collect(),
            parts,
        }
    }

    pub fn write(&self, staging: &Staging) -> scddg::Result<()> {
        staging.write_json(FILE, self)
    }

    /// The folders of samples in `output` that are not among the `current` ones.
    pub fn other_folders(output: &Path, current: &BTreeSet<&str>) -> BTreeSet<String> {
        let stamped =
            std::fs::read_dir(output).into_iter().flatten().flatten().filter(|entry| entry.path().join(FILE).exists());
        let names = stamped.map(|entry| entry.file_name().to_string_lossy().into_owned());
        names.filter(|name| !current.contains(name.as_str())).collect()
    }

    /// Passes the earlier rankings to `ballot`, if they are all there and nothing has changed.
    pub fn recall(folder: &Path, request: &str, ballot: &Ballot) -> Option<Vec<Vec<Part>>> {
        let stamp: Self = serde_json::from_slice(&std::fs::read(folder.join(FILE)).ok()?).ok()?;
        let is_unchanged = |(path, then): &(String, Option<_>)| then.is_some() && state(Path::new(path), 6) == *then;
        (stamp.request == request && stamp.files.iter().all(is_unchanged)).then_some(())?;
        let read = |parts: &Vec<Part>| {
            parts.iter().map(|part| read_tested(&folder.join(&part.folder), part)).collect::<Option<Vec<_>>>()
        };
        let rankings = stamp.parts.iter().map(read).collect::<Option<Vec<_>>>()?;
        for (method, groups) in rankings.iter().enumerate() {
            for (group, genes) in groups.iter().enumerate() {
                ballot.add(
                    method,
                    group,
                    genes.iter().map(|gene| (gene.gene_id.as_str(), gene.gene_name.as_str(), gene.selected)),
                );
            }
        }
        Some(stamp.parts)
    }
}

#[derive(Deserialize)]
struct RankedGene {
    gene_id: String,
    gene_name: String,
    selected: bool,
}

fn read_tested(folder: &Path, part: &Part) -> Option<Vec<RankedGene>> {
    ["selected.txt", "summary.json", "report.html"].iter().all(|name| folder.join(name).is_file()).then_some(())?;
    let mut table = csv::ReaderBuilder::new().delimiter(b'\t').from_path(folder.join("ranked.tsv")).ok()?;
    let mut genes: Vec<RankedGene> = table.deserialize().collect::<Result<_, _>>().ok()?;
    (genes.len() == part.figures.n_genes
        && genes.iter().filter(|gene| gene.selected).count() == part.figures.n_selected)
        .then_some(())?;
    genes.truncate(part.figures.n_tested);
    Some(genes)
}

/// For a folder, such as a zarr store, the size of all its files and the latest time.
fn state(path: &Path, depth: usize) -> Option<(u64, SystemTime)> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_dir() {
        return Some((metadata.len(), metadata.modified().ok()?));
    }
    let mut children = std::fs::read_dir(path).ok()?.map(|entry| state(&entry.ok()?.path(), depth.checked_sub(1)?));
    children
        .try_fold((0, SystemTime::UNIX_EPOCH), |sum, child| child.map(|child| (sum.0 + child.0, sum.1.max(child.1))))
}
