//! The files of `ddg basics`.

mod denoised;
mod figures;
mod messages;
mod page;
mod saved;
mod summary;
mod tables;

use std::path::PathBuf;

pub use denoised::{Denoised, write_denoised};
pub use saved::{is_saved_draws, read_draws, write_draws};

use super::{Staging, folder_names};
use crate::Result;
use crate::basics::{Findings, Fits, Parameter, Questions};
use crate::output::selection::Origin;

/// Everything that is written about a run.
pub struct Results<'a> {
    pub fits: &'a Fits,
    pub questions: &'a Questions,
    pub findings: &'a Findings,
}

impl Results<'_> {
    /// Writes the tables, the gene lists and the report.
    pub fn write(&self, staging: &Staging, origin: &Origin) -> Result<()> {
        self.write_tables(staging)?;
        for (folder, within) in group_folders(self.fits).iter().zip(&self.findings.within) {
            for (name, genes) in
                [("highly_variable.txt", &within.highly_variable), ("lowly_variable.txt", &within.lowly_variable)]
            {
                let ids = genes.called.iter().map(|&gene| self.fits.labels.gene_ids[gene].as_str());
                staging.write_lines(folder.join(name), ids)?;
            }
        }
        staging.write_all("", self.report(origin).files())
    }
}

/// Where each group's own files go.
fn group_folders(fits: &Fits) -> Vec<PathBuf> {
    let names = folder_names(fits.groups.iter().map(|group| group.record.name.as_str()));
    names.into_iter().map(|name| if fits.is_grouped() { name.into() } else { PathBuf::new() }).collect()
}

/// The prefix of a test's columns, and its name in prose.
fn test_names(parameter: Parameter) -> (&'static str, &'static str) {
    match parameter {
        Parameter::LogMu => ("mean", "mean"),
        Parameter::LogDelta => ("disp", "over-dispersion"),
        _ => ("resid", "residual over-dispersion"),
    }
}
