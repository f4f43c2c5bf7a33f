//! The pass that every selection starts with: tallies for each stratum, and the depth of each cell.

use foldhash::HashMap;

use super::gene_sums::GeneSums;
use super::{Axis, Block, Census, Factor, Source, Stratum, Tally, fold};
use crate::{Error, Result};

/// Genes times strata. Each such pair costs 12 bytes, and 2 more for each thread.
const MAX_TALLY_SLOTS: usize = 500_000_000;

/// The division of cells into groups, which are analysed apart, and batches within them.
#[derive(Clone, Debug)]
pub struct Strata {
    /// `(group, batch)`, sorted.
    pub names: Vec<(String, String)>,
    /// Each cell's position in `names`.
    pub of_cell: Vec<u32>,
}

impl Strata {
    pub fn new(cells: usize, group: Option<&Factor>, batch: Option<&Factor>) -> Self {
        if group.is_none() && batch.is_none() {
            return Self { names: vec![Default::default()], of_cell: vec![0; cells] };
        }
        let code = |factor: Option<&Factor>, cell: usize| factor.map_or(0, |factor| factor.codes[cell]);
        let name = |factor: Option<&Factor>, code: u32| {
            factor.map(|factor| factor.levels[code as usize].clone()).unwrap_or_default()
        };
        let pairs = || (0..cells).map(|cell| (code(group, cell), code(batch, cell)));
        let distinct: Vec<_> = pairs().collect::<std::collections::BTreeSet<_>>().into_iter().collect();
        Self {
            of_cell: pairs().map(|pair| distinct.partition_point(|&other| other < pair) as u32).collect(),
            names: distinct.into_iter().map(|pair| (name(group, pair.0), name(batch, pair.1))).collect(),
        }
    }
}

/// Further sums that share a pass with the tallies.
pub trait Rider: Sync {
    type Sums: Send;

    /// Costs a pass of its own only where the source does not deliver whole cells.
    fn needs_depths(&self) -> bool;

    fn start(&self) -> Self::Sums;

    /// If depths were asked for, `depths[cell]` is final for every cell of the block.
    fn add(&self, sums: &mut Self::Sums, block: &Block, depths: &[u64]);
}

impl Rider for () {
    type Sums = ();

    fn needs_depths(&self) -> bool {
        false
    }

    fn start(&self) {}

    fn add(&self, (): &mut (), _: &Block, _: &[u64]) {}
}

pub struct Survey {
    /// Has the strata of [`Strata::names`], in that order.
    pub census: Census,
    /// Total UMIs of every cell of the source, also of those under `min_umis`.
    pub depths: Vec<u64>,
    min_umis: u64,
}

impl Survey {
    /// Tallies the cells that have at least `min_umis`. Returns the rider's sums too, one for each thread that took part.
    pub fn take<R: Rider>(
        source: &dyn Source,
        strata: &Strata,
        min_umis: u64,
        rider: &R,
    ) -> Result<(Self, Vec<R::Sums>)> {
        let (genes, cells) = (source.genes().len(), source.barcodes().len());
        if genes.saturating_mul(strata.names.len()) > MAX_TALLY_SLOTS {
            return Err(Error::Unsuitable(format!(
                "{} groups and batches of {genes} genes pass the limit of {MAX_TALLY_SLOTS} tallies. \
                 Divide the cells by a column with fewer values",
                strata.names.len()
            )));
        }
        let needs_earlier_pass = (min_umis > 1 || rider.needs_depths()) && !source.has_whole_cells();
        let known_depths = needs_earlier_pass.then(|| cell_depths(source)).transpose()?;
        let start = || (GeneSums::new(genes, strata.names.len()), vec![0; cells], rider.start());
        let workers = fold(source, start, |(sums, own_depths, riding), block| {
            if known_depths.is_none() {
                add_depths(own_depths, &block);
            }
            let depths = known_depths.as_ref().unwrap_or(own_depths);
            let block = deep_enough(block, depths, min_umis);
            sums.add(&block, &strata.of_cell);
            rider.add(riding, &block, depths);
            Ok(())
        })?;
        let (mut gene_sums, mut partial_depths, mut rider_sums) = (Vec::new(), Vec::new(), Vec::new());
        for (sums, depths, riding) in workers {
            gene_sums.push(sums);
            partial_depths.push(depths);
            rider_sums.push(riding);
        }
        let depths = known_depths.unwrap_or_else(|| sum_depths(partial_depths, cells));

        let mut histograms = vec![HashMap::<u64, u64>::default(); strata.names.len()];
        for (&depth, &stratum) in depths.iter().zip(&strata.of_cell).filter(|&(&depth, _)| depth >= min_umis) {
            *histograms[stratum as usize].entry(depth).or_default() += 1;
        }
        let tallies = GeneSums::into_tallies(gene_sums, genes, strata.names.len());
        let strata =
            strata.names.iter().cloned().zip(tallies).zip(histograms).map(|(((group, batch), tally), depths)| {
                Stratum { group, batch, tally: Tally { depths: depths.into_iter().collect(), ..tally } }
            });
        let census = Census { genes: source.genes().clone(), strata: strata.collect() };
        Ok((Self { census, depths, min_umis }, rider_sums))
    }

    /// A further pass over the same cells, for sums that need the tallies.
    pub fn revisit<R: Rider>(&self, source: &dyn Source, rider: &R) -> Result<Vec<R::Sums>> {
        fold(
            source,
            || rider.start(),
            |sums, block| {
                rider.add(sums, &deep_enough(block, &self.depths, self.min_umis), &self.depths);
                Ok(())
            },
        )
    }

    /// Whether a cell of the source was tallied.
    pub fn includes(&self, cell: usize) -> bool {
        self.depths[cell] >= self.min_umis
    }
}

/// The total UMIs of each cell, in a pass of its own.
pub fn cell_depths(source: &dyn Source) -> Result<Vec<u64>> {
    let cells = source.barcodes().len();
    let add = |depths: &mut Vec<u64>, block: Block| {
        add_depths(depths, &block);
        Ok(())
    };
    Ok(sum_depths(fold(source, || vec![0; cells], add)?, cells))
}

fn add_depths(depths: &mut [u64], block: &Block) {
    if block.major() == Axis::Cells {
        for (cell, run) in block.runs(Axis::Cells) {
            depths[cell as usize] += sum_counts(&block.counts[run]);
        }
    } else {
        block.entries().for_each(|(_, cell, count)| depths[cell as usize] += u64::from(count));
    }
}

#[multiversion::multiversion(targets("x86_64+avx2"))]
fn sum_counts(counts: &[u32]) -> u64 {
    counts.iter().map(|&count| u64::from(count)).sum()
}

fn sum_depths(partial: Vec<Vec<u64>>, cells: usize) -> Vec<u64> {
    let sum = partial.into_iter().reduce(|mut sum, part| {
        sum.iter_mut().zip(part).for_each(|(sum, depth)| *sum += depth);
        sum
    });
    sum.unwrap_or_else(|| vec![0; cells])
}

fn deep_enough<'a>(block: Block<'a>, depths: &[u64], min_umis: u64) -> Block<'a> {
    // A cell that has an entry has a UMI.
    if min_umis <= 1 { block } else { block.retain_cells(|cell| (depths[cell as usize] >= min_umis).then_some(cell)) }
}
