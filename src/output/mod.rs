//! Writes results: tables, JSON, matrices and reports, each whole or not at all.

pub mod basics;
pub mod comparison;
pub mod evaluation;
pub mod h5ad;
pub mod mex;
pub mod modules;
pub mod multiqc;
pub mod ranked;
pub mod report;
mod run_folder;
pub mod selection;
pub mod stability;
mod staging;
mod table;
pub mod xlsx;

pub use run_folder::RunFolder;
pub use staging::{Staging, folder_names};
pub use table::{Cell, Table};
