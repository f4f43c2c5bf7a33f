//! What naming a folder means: its one data set, or with `--pool` all of them.

use std::path::{Path, PathBuf};

use super::discover::{Found, own_data_sets};
use super::{Input, ReadOptions, container, mtx, naming};
use crate::wording::listed;
use crate::{Error, Result};

pub fn open(folder: &Path, options: &ReadOptions) -> Result<Input> {
    let (found, others) = own_data_sets(folder, options.genome.as_deref())?;
    let [set] = &found[..] else { return Err(not_one_data_set(folder, &found)) };
    let mut input = match &set.parts[..] {
        [] => container::open(&set.path, options)?,
        parts => mtx::open_parts(&set.path, parts, options)?,
    };
    if !others.is_empty() {
        input.about.notes.push(format!("Took the folder's own matrix, not {}.", shown(folder, &others)));
    }
    if let Some(raw) = &set.passed_over {
        let raw = raw.strip_prefix(folder).unwrap_or(raw);
        input.about.notes.push(format!("Took the filtered matrix, not {}.", raw.display()));
    }
    Ok(input)
}

fn shown(folder: &Path, found: &[Found]) -> String {
    listed(found.iter().map(|set| set.path.strip_prefix(folder).unwrap_or(&set.path).display()), 12)
}

fn not_one_data_set(folder: &Path, found: &[Found]) -> Error {
    let is_tar = |path: &PathBuf| [".tar", ".tar.gz", ".tgz"].iter().any(|end| naming::file_name(path).ends_with(end));
    let problem = if !found.is_empty() {
        format!(
            "it holds {} data sets: {}. Name one. If they are different samples, add --pool to take them together, or run \
             `ddg batch` on each alone",
            found.len(),
            shown(folder, found)
        )
    } else if naming::visible_children(folder).is_ok_and(|children| children.iter().any(is_tar)) {
        "it holds tar archives, and no count matrix outside them. Unpack each into a folder of its own".to_owned()
    } else {
        "no count matrix was found in it. Give a 10x folder, or name a .mtx, .h5, .h5ad, .loom, .zarr, .zip or table file".to_owned()
    };
    Error::file(folder, problem)
}

/// What [`super::open`] takes, for each data set in a file or folder.
pub fn data_sets_in(path: &Path, options: &ReadOptions) -> Result<Vec<PathBuf>> {
    let sets = match container::is_plain_folder(path) {
        true => own_data_sets(path, options.genome.as_deref())?.0,
        false => Vec::new(),
    };
    Ok(if sets.len() > 1 { sets.into_iter().map(|set| set.path).collect() } else { vec![path.to_owned()] })
}

/// The data sets of a folder that is to be pooled. One in another form may well hold the same cells again.
pub fn pooled_in(folder: &Path, options: &ReadOptions) -> Result<Vec<PathBuf>> {
    let sets = data_sets_in(folder, options)?;
    let form = |path: &Path| naming::extensions(path).into_iter().find(|end| !["", "gz"].contains(&end.as_str()));
    if let Some(other) = sets.iter().find(|other| form(other) != form(&sets[0])) {
        let [first, other] = [&sets[0], other].map(|path| path.strip_prefix(folder).unwrap_or(path).display());
        let problem = format!(
            "{first} and {other} are in different formats, so they may hold the same cells. Name the files to pool, as with \
             the pattern {}",
            folder.join(format!("*.{}*", form(&sets[0]).unwrap_or_default())).display()
        );
        return Err(Error::file(folder, problem));
    }
    Ok(sets)
}
