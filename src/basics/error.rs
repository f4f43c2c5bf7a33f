//! Why data cannot be fitted.

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum BasicsError {
    #[error(
        "group '{group}' has {cells} usable cells, and a fit needs {least}; leave the group out or merge it with another"
    )]
    TooFewCells { group: String, cells: usize, least: usize },
    #[error("group '{group}' has {cells} cells, and the limit is {most}; fit a sample of them")]
    TooManyCells { group: String, cells: usize, most: usize },
    #[error(
        "group '{group}' has counts for {genes} genes after filtering, and a fit needs {least}; relax the gene filters"
    )]
    TooFewGenes { group: String, genes: usize, least: usize },
    #[error("group '{group}' holds a count of {count}, and the limit is {most}; the model is for counts of molecules")]
    CountTooLarge { group: String, count: u32, most: u32 },
    #[error("cell {cell} of group '{group}' has no {kind} counts; drop it")]
    EmptyCell { group: String, cell: usize, kind: &'static str },
    #[error(
        "a cell of group '{group}' has {count} spike-in counts for {molecules} molecules added, which is not a \
         plausible capture rate; check the numbers of molecules, or the dilution and volume"
    )]
    ImplausibleCapture { group: String, count: f64, molecules: f64 },
    #[error("no cell has a count for any spike-in; check the spike-in ids, or fit without spike-ins")]
    SpikesUnseen,
    #[error("it holds only spike-ins, and the model needs genes as well")]
    OnlySpikes,
    #[error(
        "the draws could take {gigabytes:.0} GB of memory, and the limit is {most:.0} GB; fit fewer groups, genes or \
         cells, or ask for a lower effective sample size"
    )]
    TooManyDraws { gigabytes: f64, most: f64 },
    #[error("{0}")]
    Invalid(&'static str),
}
