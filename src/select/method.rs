//! The selection methods, by the names that users give them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Method {
    /// The published test: is a gene seen in fewer cells than binomial capture explains?
    Ddg,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ddg => "ddg",
        }
    }
}
