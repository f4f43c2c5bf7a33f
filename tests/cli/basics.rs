//! `ddg basics`.

mod calibration;
mod command;
mod plates;
mod reference;
mod rules;
mod saved;
mod table;
