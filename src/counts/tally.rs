//! Exact integer sums over cells. They merge associatively, so results cannot depend on threads or shards.

use std::borrow::Cow;
use std::collections::BTreeMap;

use super::Genes;

/// How many cells have each depth (total UMIs), as `(depth, cells)` in ascending order of depth.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Depths(Vec<(u64, u64)>);

impl FromIterator<(u64, u64)> for Depths {
    fn from_iter<I: IntoIterator<Item = (u64, u64)>>(pairs: I) -> Self {
        let mut pairs: Vec<(u64, u64)> = pairs.into_iter().filter(|&(_, cells)| cells > 0).collect();
        pairs.sort_unstable();
        let same_depth = pairs.chunk_by(|a, b| a.0 == b.0);
        Self(same_depth.map(|same| (same[0].0, same.iter().map(|pair| pair.1).sum())).collect())
    }
}

impl Depths {
    pub fn pairs(&self) -> &[(u64, u64)] {
        &self.0
    }

    pub fn cells(&self) -> u64 {
        self.0.iter().map(|&(_, cells)| cells).sum()
    }

    pub fn umis(&self) -> u64 {
        self.0.iter().map(|&(depth, cells)| depth * cells).sum()
    }

    /// The cells with at least `depth` UMIs.
    pub fn at_least(&self, depth: u64) -> Self {
        Self(self.0[self.0.partition_point(|pair| pair.0 < depth)..].to_vec())
    }

    /// The mean of the middle two for an even number of cells; 0 for none.
    pub fn median(&self) -> f64 {
        let cells = self.cells();
        let nth = |rank| self.depth_reaching(rank, |_, cells| cells) as f64;
        (nth(cells.div_ceil(2)) + nth(cells / 2 + 1)) / 2.0
    }

    /// The depth of the cell that holds the median UMI. Empty droplets, however many, hardly move it.
    pub fn umi_weighted_median(&self) -> u64 {
        self.depth_reaching(self.umis().div_ceil(2), |depth, cells| depth * cells)
    }

    fn depth_reaching(&self, target: u64, weight: impl Fn(u64, u64) -> u64) -> u64 {
        let mut sum = 0;
        let reached = self.0.iter().find(|&&(depth, cells)| {
            sum += weight(depth, cells);
            sum >= target
        });
        reached.map_or(0, |pair| pair.0)
    }
}

/// What the detection tests need to know of a set of cells.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    /// UMIs of each gene.
    pub totals: Vec<u64>,
    /// Cells in which each gene is seen.
    pub detected: Vec<u32>,
    /// Every cell, empty ones too.
    pub depths: Depths,
}

impl Tally {
    pub fn empty(genes: usize) -> Self {
        Self { totals: vec![0; genes], detected: vec![0; genes], depths: Depths::default() }
    }

    pub fn cells(&self) -> u64 {
        self.depths.cells()
    }

    /// Non-zero entries.
    pub fn entries(&self) -> u64 {
        self.detected.iter().map(|&cells| u64::from(cells)).sum()
    }

    /// Adds other cells, whose genes stand at `positions` here.
    pub fn add(&mut self, other: &Self, positions: impl IntoIterator<Item = usize>) {
        for (position, (total, detected)) in positions.into_iter().zip(other.totals.iter().zip(&other.detected)) {
            self.totals[position] += total;
            self.detected[position] += detected;
        }
        self.depths = self.depths.0.iter().chain(&other.depths.0).copied().collect();
    }

    /// The tally of all these cells together.
    pub fn sum<'a>(genes: usize, tallies: impl IntoIterator<Item = &'a Self>) -> Cow<'a, Self> {
        let tallies: Vec<&Self> = tallies.into_iter().collect();
        if let [only] = tallies[..] {
            return Cow::Borrowed(only);
        }
        let depths = tallies.iter().flat_map(|tally| tally.depths.0.iter().copied()).collect();
        let mut sum = Self { depths, ..Self::empty(genes) };
        for tally in tallies {
            sum.totals.iter_mut().zip(&tally.totals).for_each(|(sum, total)| *sum += total);
            sum.detected.iter_mut().zip(&tally.detected).for_each(|(sum, detected)| *sum += detected);
        }
        Cow::Owned(sum)
    }
}

/// The cells of one group that share a batch. A name is empty where cells are not divided that way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stratum {
    pub group: String,
    pub batch: String,
    pub tally: Tally,
}

/// The tallies of a data set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Census {
    pub genes: Genes,
    /// Sorted by group, then by batch. `--min-umis` can leave a stratum without cells.
    pub strata: Vec<Stratum>,
}

impl Census {
    pub fn whole(&self) -> Cow<'_, Tally> {
        Tally::sum(self.genes.len(), self.strata.iter().map(|stratum| &stratum.tally))
    }

    /// Adds other cells, whose genes stand at `positions` here.
    pub fn add(&mut self, other: &Self, positions: &[u32]) {
        let strata = std::mem::take(&mut self.strata).into_iter();
        let mut tallies: BTreeMap<_, _> =
            strata.map(|stratum| ((stratum.group, stratum.batch), stratum.tally)).collect();
        for Stratum { group, batch, tally } in &other.strata {
            let sum = tallies.entry((group.clone(), batch.clone())).or_insert_with(|| Tally::empty(self.genes.len()));
            sum.add(tally, positions.iter().map(|&position| position as usize));
        }
        self.strata = tallies.into_iter().map(|((group, batch), tally)| Stratum { group, batch, tally }).collect();
    }
}
