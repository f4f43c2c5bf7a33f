//! Finds the count matrices in a folder, by the names that their producers give them.

use std::path::{Path, PathBuf};

use super::{mtx, store};
use crate::{Error, Result};

/// Deep enough for `outs/per_sample_outs/NAME/count/sample_filtered_feature_bc_matrix/` in a folder of runs.
const MAX_DEPTH: usize = 6;
const MAX_FILES: usize = 500_000;
const EXTENSIONS: [&str; 13] =
    ["gz", "mtx", "h5", "hdf5", "h5ad", "loom", "zarr", "zip", "tsv", "csv", "txt", "st", "tally"];
/// The matrices that kb-python and STARsolo split one data set into.
const PART_WORDS: [&str; 8] = ["spliced", "unspliced", "ambiguous", "mature", "nascent", "total", "cell", "nucleus"];
/// Folders and files that producers write beside the counts, and that are not counts of genes.
const NOT_COUNTS: [&str; 9] = [
    "molecule_info",
    "_tcc",
    "probe_bc_matrix",
    "peak_bc_matrix",
    "tf_bc_matrix",
    "_posterior",
    "analysis.",
    "cells.zarr",
    "transcripts.zarr",
];

/// One data set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Found {
    /// A matrix file, a zarr store, or a folder of `parts`.
    pub path: PathBuf,
    pub parts: Vec<(String, PathBuf)>,
    /// An unfiltered matrix that this one was preferred to.
    pub passed_over: Option<PathBuf>,
}

/// The data sets in or below a folder, each in one form.
pub fn data_sets(folder: &Path) -> Result<Vec<Found>> {
    let mut files = Vec::new();
    walk(folder, MAX_DEPTH, &mut files)?;
    let relative = |path: &Path| path.strip_prefix(folder).unwrap_or(path).to_string_lossy().to_lowercase();
    files.retain(|path| !NOT_COUNTS.iter().any(|word| file_name(path).to_lowercase().contains(word)));
    let has_extension = |path: &Path, ends: &[&str]| extensions(path).iter().any(|end| ends.contains(&end.as_str()));
    let is_mtx = |path: &Path| has_extension(path, &["mtx"]);
    let is_container =
        |path: &&PathBuf| is_mtx(path) || path.is_dir() || has_extension(path, &["h5", "hdf5", "h5ad", "loom"]);
    let is_table = |path: &&PathBuf| has_extension(path, &["zip", "tsv", "csv", "txt", "st"]) && !is_annotation(path);
    let mut matrices: Vec<&PathBuf> = files.iter().filter(is_container).collect();
    if matrices.is_empty() {
        matrices = files.iter().filter(is_table).collect();
    }

    let all: foldhash::HashSet<String> =
        matrices.iter().map(|path| without_extensions(&relative(path)).to_owned()).collect();
    let holders: foldhash::HashSet<String> =
        matrices.iter().filter(|path| is_mtx(path)).filter_map(|path| Some(relative(path.parent()?))).collect();
    let filtered_twin = |path: &Path| {
        let name = without_extensions(&relative(path)).to_owned();
        let twins =
            [name.replace("unfiltered", "filtered"), name.replace("raw", "filtered"), format!("{name}_filtered")];
        twins.into_iter().find(|twin| *twin != name && (all.contains(twin) || holders.contains(twin)))
    };
    let is_superseded = |path: &Path| {
        let name = relative(path);
        let sibling = |file: &str| all.contains(&relative(&path.with_file_name(file)));
        let starsolo_side_output = ["/sj/", "/velocyto/"].iter().any(|side| {
            format!("/{name}").split_once(side).is_some_and(|(run, _)| {
                holders.iter().any(|holder| format!("/{holder}").starts_with(&format!("{run}/gene")))
            })
        });
        let kb_copy = |at: &Path| all.iter().any(|other| other.starts_with(&relative(&at.join("cells_x_genes"))));
        let is_kb_copy = if is_mtx(path) {
            path.parent().filter(|parent| parent.ends_with("cellranger")).and_then(Path::parent).is_some_and(kb_copy)
        } else {
            file_name(path).starts_with("adata.") && path.parent().is_some_and(kb_copy)
        };
        starsolo_side_output
            || is_kb_copy
            || ["uniqueandmult", "umidedup"].iter().any(|word| name.contains(word)) && sibling("matrix")
            || name.ends_with(".gz") && matrices.contains(&&path.with_extension(""))
            // Cell Ranger writes each matrix as a folder and as a file.
            || !is_mtx(path) && holders.contains(without_extensions(&name))
    };

    let mut found: Vec<Found> = Vec::new();
    let raw: Vec<(String, &PathBuf)> = matrices.iter().filter_map(|path| Some((filtered_twin(path)?, *path))).collect();
    for &path in matrices.iter().filter(|path| filtered_twin(path).is_none() && !is_superseded(path)) {
        let name = relative(path);
        let passed_over = raw.iter().find(|(twin, _)| name.starts_with(twin)).map(|(_, raw)| (*raw).clone());
        found.push(Found { path: path.clone(), parts: Vec::new(), passed_over });
    }
    Ok(gather_parts(found))
}

/// Joins files that differ only in a last word such as `spliced`, where they are all that their folder holds.
fn gather_parts(found: Vec<Found>) -> Vec<Found> {
    let part_of = |found: &Found| {
        let mut words = name_words(&found.path);
        let part = words.pop().filter(|word| {
            PART_WORDS.contains(&word.as_str()) && extensions(&found.path).contains(&"mtx".to_owned())
        })?;
        Some((words, part))
    };
    let same_folder = found.chunk_by(|a, b| a.path.parent() == b.path.parent());
    same_folder
        .flat_map(|siblings| match siblings.iter().map(part_of).collect::<Option<Vec<_>>>() {
            Some(parts) if parts.len() > 1 && parts.iter().all(|part| part.0 == parts[0].0) => vec![Found {
                path: siblings[0].path.parent().unwrap_or(Path::new(".")).to_owned(),
                parts: parts.into_iter().zip(siblings).map(|(part, found)| (part.1, found.path.clone())).collect(),
                passed_over: siblings[0].passed_over.clone(),
            }],
            _ => siblings.to_vec(),
        })
        .collect()
}

fn is_annotation(path: &Path) -> bool {
    let words = name_words(path);
    let has = |any: &[&str]| words.iter().any(|word| any.contains(&word.as_str()));
    has(&["metadata", "meta", "annotation", "annotations", "readme", "summary", "filelist", "samples", "spikes"])
        || mtx::label_role(path).is_some() && !has(&["count", "counts", "matrix", "expression", "dge", "umi"])
}

/// Lists files before folders. A zarr store counts as a file.
fn walk(folder: &Path, depth: usize, files: &mut Vec<PathBuf>) -> Result<()> {
    let children = visible_children(folder).map_err(Error::reading(folder))?;
    let (folders, leaves): (Vec<_>, Vec<_>) =
        children.into_iter().partition(|path| path.is_dir() && !store::is_zarr(path));
    files.extend(leaves);
    if files.len() > MAX_FILES {
        return Err(Error::file(
            folder,
            format!("more than {MAX_FILES} files lie around here. Name the matrix or its own folder"),
        ));
    }
    // A folder that cannot be listed, such as lost+found, holds nothing that could be read.
    folders.iter().filter(|_| depth > 0).try_for_each(|below| match walk(below, depth - 1, files) {
        Err(Error::Io { .. }) => Ok(()),
        outcome => outcome,
    })
}

pub(super) fn visible_children(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let listing = std::fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })?;
    let mut children = listing.map(|entry| Ok(folder.join(entry?.file_name()))).collect::<std::io::Result<Vec<_>>>()?;
    children.retain(|path| !file_name(path).starts_with('.') && file_name(path) != "__MACOSX");
    children.sort();
    Ok(children)
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

fn without_extensions(mut name: &str) -> &str {
    while let Some((stem, _)) =
        name.rsplit_once('.').filter(|(_, end)| EXTENSIONS.contains(&end.to_lowercase().as_str()))
    {
        name = stem;
    }
    name
}

fn extensions(path: &Path) -> Vec<String> {
    let name = file_name(path);
    name[without_extensions(&name).len()..].split('.').map(str::to_lowercase).collect()
}

/// The lower-case words of a file's name, without its extensions.
pub(super) fn name_words(path: &Path) -> Vec<String> {
    let name = file_name(path).to_lowercase();
    without_extensions(&name)
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// What a user would call the data set at this path: the last part of it that no producer chose.
pub fn sample_name(path: &Path) -> String {
    const PRODUCERS_WORDS: [&str; 29] = [
        "matrix",
        "matrices",
        "filtered",
        "unfiltered",
        "raw",
        "feature",
        "gene",
        "genes",
        "bc",
        "h5",
        "outs",
        "out",
        "count",
        "counts",
        "solo",
        "genefull",
        "cells",
        "x",
        "quants",
        "mat",
        "alevin",
        "dge",
        "sample",
        "mex",
        "molspercell",
        "rsec",
        "dbec",
        "cell",
        "adata",
    ];
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let is_separator = |letter: char| matches!(letter, '_' | '.' | '-');
    let is_genome_folder =
        |part: &Path| part.parent().is_some_and(|parent| file_name(parent).ends_with("gene_bc_matrices"));
    let own_name = |part: &Path| {
        let name = file_name(part);
        let mut rest = without_extensions(&name);
        loop {
            let (before, last) = rest.rsplit_once(is_separator).unwrap_or(("", rest));
            if rest.is_empty() || !PRODUCERS_WORDS.contains(&last.to_lowercase().as_str()) {
                return Some(rest.to_owned()).filter(|name| !name.is_empty());
            }
            rest = before;
        }
    };
    absolute
        .ancestors()
        .filter(|part| !is_genome_folder(part))
        .find_map(own_name)
        .unwrap_or_else(|| "sample".to_owned())
}
