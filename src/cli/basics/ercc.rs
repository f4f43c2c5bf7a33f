//! Spike-in molecules from the maker's table of ERCC concentrations.

use std::path::Path;

use foldhash::HashMap;
use scddg::counts::Genes;
use scddg::input::text::{Sheet, header_word};
use scddg::wording::{listed, quoted};
use scddg::{Error, Result};

/// Avogadro's number times 1e-18.
const MOLECULES_PER_ATTOMOLE: f64 = 602_214.076;

/// Reads `1:50000`, `1/50000`, `50000` and `2e-5` all as 2e-5.
pub fn dilution(text: &str) -> Result<f64, String> {
    let number = |text: &str| text.trim().replace('_', "").parse::<f64>().ok();
    let share = match text.split_once([':', '/']) {
        Some((part, whole)) => number(part).zip(number(&whole.replace(',', ""))).map(|(part, whole)| part / whole),
        None => number(text).map(|value| value.min(1.0 / value)),
    };
    share.filter(|&share| share > 0.0 && share <= 1.0).ok_or_else(|| "give a dilution such as 1:50000".to_owned())
}

/// The position and molecules of each ERCC among `genes`, if a cell got `microlitres` of the undiluted `mix`.
pub fn read_molecules(path: &Path, genes: &Genes, mix: usize, microlitres: f64) -> Result<Vec<(u32, f64)>> {
    let table = Sheet::read(path)?.into_table(|_, _| false)?;
    let ids = table.require(&["erccid", "id"])?;
    let concentrations = table.require(&[&format!("concentrationinmix{mix}attomolesul"), &format!("mix{mix}")])?;
    let mut molecules = HashMap::default();
    for (row, id) in table.values(ids).enumerate() {
        let concentration = table.number(row, concentrations)?;
        if concentration <= 0.0
            || molecules.insert(header_word(id), concentration * MOLECULES_PER_ATTOMOLE * microlitres).is_some()
        {
            return Err(Error::line(
                path,
                table.line(row),
                format!("{} needs one row, with a concentration above 0", quoted(id)),
            ));
        }
    }
    let find =
        |gene: usize| [&genes.ids[gene], &genes.names[gene]].iter().find_map(|name| molecules.get(&header_word(name)));
    let spikes: Vec<(u32, f64)> = (0..genes.len()).filter_map(|gene| Some((gene as u32, *find(gene)?))).collect();
    if spikes.is_empty() {
        let theirs = listed(table.values(ids), 3);
        return Err(Error::file(path, format!("the matrix has none of its spike-ins ({theirs}). Fit without --ercc")));
    }
    Ok(spikes)
}
