//! The inputs of a data set, and how several are pooled.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{About, Extras};
use crate::counts::{Axis, Factor, Filtered, Pool, Source};
use crate::{Error, Result};

/// One of the inputs.
pub struct Member {
    pub name: String,
    pub about: About,
    /// All its cells, with the genes that are read.
    pub source: Arc<dyn Source>,
    /// The positions in the file of the genes that are read.
    pub kept_genes: Vec<u32>,
    pub feature_types: Option<Factor>,
    pub extras: Extras,
}

pub fn name_apart(members: &mut [Member]) -> Result<()> {
    let (mut files, mut names) = (HashSet::default(), HashSet::default());
    for (number, member) in (1..).zip(members) {
        let path = &member.about.path;
        if !files.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
            return Err(Error::file(path, "it is given twice, which would count its cells twice. Give it once"));
        }
        while !names.insert(member.name.clone()) {
            member.name = format!("{}-{number}", member.name);
        }
    }
    Ok(())
}

/// Returns how many distinct ids were dropped.
pub fn keep_shared_genes(members: &mut [Member]) -> usize {
    let mut holders: HashMap<String, usize> = HashMap::default();
    for ids in members.iter().map(|member| member.source.genes().ids.iter().collect::<HashSet<_>>()) {
        ids.into_iter().for_each(|id| *holders.entry(id.to_owned()).or_default() += 1);
    }
    let everywhere = members.len();
    for member in members {
        let ids = (0..).zip(member.source.genes().ids.iter());
        let shared: Vec<u32> = ids.filter(|(_, id)| holders[*id] == everywhere).map(|(gene, _)| gene).collect();
        member.kept_genes = shared.iter().map(|&gene| member.kept_genes[gene as usize]).collect();
        member.source = Filtered::wrap(member.source.clone(), Some(&shared), None);
    }
    holders.values().filter(|&&holders| holders < everywhere).count()
}

/// Where two inputs share a barcode, every barcode gets its input's name in front.
pub fn pool(members: &[Member]) -> Result<Arc<dyn Source>> {
    let first = match members {
        [] => return Err(Error::Mismatch("no input was given".to_owned())),
        [only] => return Ok(only.source.clone()),
        [first, ..] => first,
    };
    let cells: usize = members.iter().map(|member| member.source.barcodes().len()).sum();
    Axis::Cells.checked_length(cells as u64).map_err(Error::Unsuitable)?;
    let mut seen = HashSet::default();
    let barcodes_collide =
        !members.iter().flat_map(|member| member.source.barcodes().iter()).all(|barcode| seen.insert(barcode));
    let mut pool = Pool::new(first.source.genes().clone());
    for member in members {
        let prefix = if barcodes_collide { format!("{}_", member.name) } else { String::new() };
        pool.add(member.source.clone(), &prefix).map_err(|difference| {
            let advice =
                "A gene that was not measured is not zero: add --shared-genes to pool the genes that all inputs have";
            let problem = format!("its genes are not those of {}: {difference}. {advice}", first.about.path.display());
            Error::file(&member.about.path, problem)
        })?;
    }
    Ok(Arc::new(pool))
}
