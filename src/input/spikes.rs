//! The table of spike-in molecules.

use std::path::Path;

use super::text::Sheet;
use crate::counts::Genes;
use crate::wording::{listed, quoted};
use crate::{Error, Result};

/// Reads the columns `id` and `molecules`. Gives the position and the molecules per cell of each spike-in that the matrix has.
pub fn read_spikes(path: &Path, genes: &Genes) -> Result<Vec<(u32, f64)>> {
    let table = Sheet::read(path)?.into_table(|_, _| false)?;
    let (ids, amounts) = (table.require(&["id", "geneid", "spikeid", "erccid", ""])?, table.require(&["molecules"])?);
    let index = super::choose::GeneIndex::new(genes);
    let mut spikes = std::collections::BTreeMap::new();
    for (row, id) in table.values(ids).enumerate() {
        let molecules = table.number(row, amounts)?;
        if molecules <= 0.0 {
            return Err(Error::line(
                path,
                table.line(row),
                format!("{} has {molecules} molecules. Give a number above 0", quoted(id)),
            ));
        }
        if index.find(id).iter().any(|&gene| spikes.insert(gene, molecules).is_some()) {
            return Err(Error::line(path, table.line(row), format!("{} is listed twice. Keep one row", quoted(id))));
        }
    }
    if spikes.is_empty() {
        let (theirs, ours) = (listed(table.values(ids), 3), listed(genes.ids.iter(), 3));
        return Err(Error::file(
            path,
            format!("none of its spike-ins ({theirs}) is among the genes of the matrix ({ours})"),
        ));
    }
    Ok(spikes.into_iter().collect())
}
