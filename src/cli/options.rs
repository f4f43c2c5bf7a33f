//! Options that several commands share, defined once.

use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use scddg::counts::{Axis, Genes, Meter};
use scddg::input::{Choice, Condition, Dataset, ReadOptions, read_spikes};
use scddg::select::{Design, Settings};

use super::provenance::Provenance;

/// The help of the inputs of every command that pools them.
pub const INPUTS: &str = "A 10x folder, or a .mtx, .h5, .h5ad, .loom, .zarr, .zip or table file. Several are pooled";

/// How to read the input, and which of its genes and cells.
#[derive(Args, Clone, Debug, Default)]
pub struct DataOptions {
    /// Table of cell metadata (CSV, TSV or .xlsx), joined by barcode; AnnData's obs needs none
    #[arg(long, value_name = "FILE", help_heading = "Cells")]
    pub cell_metadata: Option<PathBuf>,

    /// The other samples of a batch that share the metadata or the list of cells.
    #[arg(skip)]
    pub other_samples: Vec<String>,

    /// Keep the cells with this value; also COLUMN!=VALUE and COLUMN=A,B. May be repeated
    #[arg(long = "where", value_name = "COLUMN=VALUE", help_heading = "Cells")]
    pub conditions: Vec<Condition>,

    /// Keep the barcodes that this file lists
    #[arg(long, value_name = "FILE", help_heading = "Cells")]
    pub cells: Option<PathBuf>,

    /// Keep the cells with at least this many UMIs
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true, help_heading = "Cells")]
    pub min_umis: u64,

    /// Count every barcode as a cell, even if most look like empty droplets
    #[arg(long, help_heading = "Cells")]
    pub all_barcodes: bool,

    /// Leave genes out: names, a file, a pattern ('MT-*', '^RP[LS]'), or the classes mitochondrial, ribosomal,
    /// haemoglobin, tcr and bcr. May be repeated
    #[arg(long, value_name = "GENES", help_heading = "Genes")]
    pub exclude: Vec<String>,

    /// Consider only these genes, given as for --exclude
    #[arg(long, value_name = "GENES", help_heading = "Genes")]
    pub include: Vec<String>,

    /// Feature types to read, or "all" [default: "Gene Expression"]
    #[arg(long, value_name = "TYPE", value_delimiter = ',', help_heading = "Genes")]
    pub feature_type: Vec<String>,

    /// The genome to read, of a matrix that has several
    #[arg(long, value_name = "NAME", help_heading = "Genes")]
    pub genome: Option<String>,

    /// Pool inputs whose gene lists differ, over the genes that all of them have
    #[arg(long, help_heading = "Genes")]
    pub shared_genes: bool,

    /// Pool all the samples in a folder, such as a GEO download
    #[arg(long, help_heading = "Matrix")]
    pub pool: bool,

    /// The matrix to read (X, raw or a layer), or several to sum: spliced+ambiguous
    #[arg(long, value_name = "NAME", help_heading = "Matrix")]
    pub layer: Vec<String>,

    /// What the rows and columns of a text matrix are, where its labels do not tell
    #[arg(long, value_enum, ignore_case = true, help_heading = "Matrix")]
    pub orientation: Option<Orientation>,

    /// Round fractional counts, as EM and ambient correction give. Not for normalised values
    #[arg(long, help_heading = "Matrix")]
    pub round: bool,

    /// The gene file of a MatrixMarket input, where its name does not tell
    #[arg(long, value_name = "FILE", help_heading = "Matrix")]
    pub features: Option<PathBuf>,

    /// The barcode file of a MatrixMarket input, where its name does not tell
    #[arg(long, value_name = "FILE", help_heading = "Matrix")]
    pub barcodes: Option<PathBuf>,

    /// Rows or columns of a text table that are not counts
    #[arg(long, value_name = "NAME", value_delimiter = ',', help_heading = "Matrix")]
    pub skip: Vec<String>,

    /// Shows the progress of every pass over what these options open.
    #[arg(skip)]
    pub meter: Arc<Meter>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Orientation {
    #[value(aliases = ["genes-x-cells", "genes-in-rows", "genes"])]
    GenesByCells,
    #[value(aliases = ["cells-x-genes", "cells-in-rows", "cells"])]
    CellsByGenes,
}

impl DataOptions {
    pub fn read_options(&self) -> ReadOptions {
        ReadOptions {
            pool: self.pool,
            layers: self
                .layer
                .iter()
                .flat_map(|sum| sum.split(['+', ',']))
                .map(|name| name.trim().to_owned())
                .collect(),
            rows: self.orientation.map(|orientation| match orientation {
                Orientation::GenesByCells => Axis::Genes,
                Orientation::CellsByGenes => Axis::Cells,
            }),
            round: self.round,
            genome: self.genome.clone(),
            features: self.features.clone(),
            barcodes: self.barcodes.clone(),
            skip: self.skip.iter().map(|name| name.trim().to_owned()).filter(|name| !name.is_empty()).collect(),
            known_cells: self.cell_metadata.clone().or_else(|| self.cells.clone()),
            takes_any: false,
            meter: self.meter.clone(),
        }
    }

    pub fn choice(&self) -> Choice {
        Choice {
            feature_types: self.feature_type.iter().map(|name| name.trim().to_owned()).collect(),
            shared_genes: self.shared_genes,
            include: self.include.clone(),
            exclude: self.exclude.clone(),
            cells: self.cells.clone(),
            metadata: self.cell_metadata.clone(),
            other_samples: self.other_samples.clone(),
            conditions: self.conditions.clone(),
            shard: None,
        }
    }

    /// Applies every option but `--min-umis` and `--all-barcodes`, which need the counts.
    pub fn open(&self, inputs: &[PathBuf]) -> scddg::Result<Dataset> {
        Dataset::open(inputs, &self.read_options(), &self.choice())
    }
}

/// How the cells are divided.
#[derive(Args, Clone, Debug, Default)]
pub struct DesignOptions {
    /// Analyse each value of this metadata column apart
    #[arg(long, value_name = "COLUMN", help_heading = "Cells")]
    pub group_by: Option<String>,

    /// Ignore differences between the values of this metadata column; "input" names each pooled input
    #[arg(long, value_name = "COLUMN", help_heading = "Cells")]
    pub batch_by: Option<String>,
}

impl DesignOptions {
    pub fn design(&self, dataset: &Dataset, label: Option<&str>) -> scddg::Result<Design> {
        let factor = |column: Option<&str>| column.map(|column| dataset.factor(column)).transpose();
        Ok(Design {
            group: factor(self.group_by.as_deref())?,
            batch: factor(self.batch_by.as_deref())?,
            label: factor(label)?,
        })
    }
}

/// The capture probability that the ddg method assumes, or where to estimate it from.
#[derive(Args, Clone, Debug)]
pub struct CaptureOptions {
    /// The chance that a molecule is captured, which the ddg method assumes; "spikes" takes the estimate from --spikes
    #[arg(long, value_name = "P", default_value = "0.05", value_parser = capture, requires_if("spikes", "spikes"), help_heading = "Test")]
    pub capture_prob: Capture,

    /// Table of spike-ins (columns id and molecules per cell), from which to estimate the capture probability
    #[arg(long, value_name = "FILE", help_heading = "Genes")]
    pub spikes: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug)]
pub enum Capture {
    Given(f64),
    FromSpikes,
}

fn capture(text: &str) -> Result<Capture, String> {
    if text == "spikes" { Ok(Capture::FromSpikes) } else { probability(text).map(Capture::Given) }
}

impl CaptureOptions {
    /// Without the spike-ins, which need the genes.
    pub fn settings(&self) -> Settings {
        match self.capture_prob {
            Capture::Given(capture_prob) => Settings { capture_prob, ..Settings::default() },
            Capture::FromSpikes => Settings { capture_from_spikes: true, ..Settings::default() },
        }
    }

    /// The spike-ins among `genes`, for [`Settings::spikes`]. Their file is noted in `provenance`.
    pub fn read_spikes(&self, genes: &Genes, provenance: &mut Provenance) -> scddg::Result<Vec<(u32, f64)>> {
        let Some(path) = &self.spikes else { return Ok(Vec::new()) };
        provenance.files.push(path.clone());
        provenance.parameters.insert("spikes".to_owned(), path.display().to_string().into());
        read_spikes(path, genes)
    }
}

/// Where a ranking is cut, and what the DDG test assumes.
#[derive(Args, Clone, Debug)]
pub struct TestOptions {
    #[command(flatten)]
    pub capture: CaptureOptions,

    /// False discovery rate [default: 0.01, but 0.05 for m3drop and nbdrop]
    #[arg(long, value_name = "Q", value_parser = rate, help_heading = "Test")]
    pub fdr: Option<f64>,

    /// Select the N best genes; with --fdr, at most N of those that pass
    #[arg(long, value_name = "N", value_parser = whole(1, usize::MAX), help_heading = "Test")]
    pub top: Option<usize>,
}

impl TestOptions {
    /// With the default method.
    pub fn settings(&self, data: &DataOptions) -> Settings {
        let (min_umis, all_barcodes) = (data.min_umis, data.all_barcodes);
        Settings { fdr: self.fdr, top: self.top, min_umis, all_barcodes, ..self.capture.settings() }
    }
}

/// The values of a repeated option, each once, in the order given.
pub fn distinct<T: PartialEq + Copy>(values: &[T]) -> Vec<T> {
    values.iter().enumerate().filter(|(at, value)| !values[..*at].contains(value)).map(|(_, &value)| value).collect()
}

/// A whole number within these limits, of which the upper may be `usize::MAX`.
pub fn whole(least: usize, most: usize) -> impl Fn(&str) -> Result<usize, String> + Clone {
    move |text| {
        text.trim().parse().ok().filter(|number| (least..=most).contains(number)).ok_or_else(|| match most {
            usize::MAX => format!("give a whole number of at least {least}"),
            _ => format!("give a whole number from {least} to {most}"),
        })
    }
}

/// Strictly between 0 and 1.
pub fn probability(text: &str) -> Result<f64, String> {
    rate(text).ok().filter(|&value| value < 1.0).ok_or_else(|| "give a number between 0 and 1, such as 0.05".to_owned())
}

/// Above 0 and at most 1.
pub fn rate(text: &str) -> Result<f64, String> {
    let value = text.trim().parse().ok().filter(|&value| value > 0.0 && value <= 1.0);
    value.ok_or_else(|| "give a number above 0 and at most 1, such as 0.05".to_owned())
}
