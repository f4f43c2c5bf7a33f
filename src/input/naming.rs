//! What the names of files and folders say.

use std::path::{Path, PathBuf};

use super::container::CONTAINERS;

fn is_extension(end: &str) -> bool {
    let mut known = CONTAINERS.iter().flat_map(|container| container.extensions).chain(&["gz", "tally"]);
    known.any(|known| known.eq_ignore_ascii_case(end))
}

pub fn visible_children(folder: &Path) -> std::io::Result<Vec<PathBuf>> {
    let listing = std::fs::read_dir(if folder.as_os_str().is_empty() { Path::new(".") } else { folder })?;
    let mut children = listing.map(|entry| Ok(folder.join(entry?.file_name()))).collect::<std::io::Result<Vec<_>>>()?;
    children.retain(|path| !file_name(path).starts_with('.') && file_name(path) != "__MACOSX");
    children.sort();
    Ok(children)
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn without_extensions(mut name: &str) -> &str {
    while let Some((stem, _)) = name.rsplit_once('.').filter(|(_, end)| is_extension(end)) {
        name = stem;
    }
    name
}

pub fn extensions(path: &Path) -> Vec<String> {
    let name = file_name(path);
    name[without_extensions(&name).len()..].split('.').map(str::to_lowercase).collect()
}

pub fn is_mtx(path: &Path) -> bool {
    extensions(path).iter().any(|end| end == "mtx")
}

/// The lower-case words of a file's name, without its extensions.
pub fn name_words(path: &Path) -> Vec<String> {
    let glued = ["matrix", "barcodes", "features"];
    let name = glued.iter().fold(file_name(path).to_lowercase(), |name, word| name.replace(word, &format!("_{word}")));
    without_extensions(&name)
        .split(|letter: char| !letter.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .map(String::from)
        .collect()
}

/// What a user would call the data set at this path: the last part of it that no producer chose.
pub fn sample_name(path: &Path) -> String {
    const PRODUCERS_WORDS: &str = "matrix matrices filtered unfiltered raw feature gene bc h5 outs out count counts solo \
                                   quants mat alevin dge sample mex molspercell rsec dbec cell adata";
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let is_separator = |letter: char| matches!(letter, '_' | '.' | '-');
    let is_genome_folder =
        |part: &Path| part.parent().is_some_and(|parent| file_name(parent).ends_with("gene_bc_matrices"));
    let own_name = |part: &Path| {
        let name = file_name(part).replace("cells_x_genes", "matrix");
        let mut rest = without_extensions(&name);
        loop {
            let (before, last) = rest.rsplit_once(is_separator).unwrap_or(("", rest));
            if rest.is_empty() || !PRODUCERS_WORDS.split(' ').any(|word| word.eq_ignore_ascii_case(last)) {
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
