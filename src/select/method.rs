//! The selection methods, by the names that users give them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Method {
    /// The published test: is a gene seen in fewer cells than binomial capture explains?
    Ddg,
    /// The same question given each cell's depth: needs no capture probability, and stays calibrated in any number of cells
    DdgDepth,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ddg => "ddg",
            Self::DdgDepth => "ddg-depth",
        }
    }
}
