//! `ddg basics`.

mod calibration;
mod command;
mod fdr;
mod plates;
mod reference;
mod rules;
mod saved;
mod table;
