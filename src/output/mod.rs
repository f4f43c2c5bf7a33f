//! Writes results: tables, JSON, matrices and reports, each whole or not at all.

pub mod comparison;
pub mod mex;
pub mod ranked;
pub mod report;
mod staging;
mod table;

pub use staging::{Staging, folder_names, remove_unfinished};
pub use table::{Cell, Table};
