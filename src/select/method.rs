//! The selection methods, by the names that users give them.

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Method {
    /// The published test: is a gene seen in fewer cells than binomial capture explains?
    Ddg,
    /// The same question given each cell's depth: needs no capture probability, and stays calibrated in any number of cells
    DdgDepth,
    /// Seurat's default and scanpy's seurat_v3: variance over a loess trend; the top 2,000
    #[value(aliases = ["hvg", "seurat_v3", "seurat-v3"])]
    Vst,
    /// scanpy's default: normalised dispersion within fixed limits
    Dispersion,
    /// Variance of analytic Pearson residuals; the top 2,000
    Pearson,
    /// Binomial deviance (Townes); the top 2,000
    Deviance,
    /// Zeros beyond a Michaelis-Menten curve; false discovery rate 0.05
    M3drop,
    /// Zeros beyond a depth-adjusted negative binomial; false discovery rate 0.05
    Nbdrop,
    /// Dispersion beyond the trend of that model; the top 2,000
    Nbdisp,
    /// Rank-sum tests between the values of --label; false discovery rate 0.01
    Wilcoxon,
}

impl Method {
    pub fn name(self) -> &'static str {
        match self {
            Self::Ddg => "ddg",
            Self::DdgDepth => "ddg-depth",
            Self::Vst => "vst",
            Self::Dispersion => "dispersion",
            Self::Pearson => "pearson",
            Self::Deviance => "deviance",
            Self::M3drop => "m3drop",
            Self::Nbdrop => "nbdrop",
            Self::Nbdisp => "nbdisp",
            Self::Wilcoxon => "wilcoxon",
        }
    }
}
