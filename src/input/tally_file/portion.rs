//! Which cells of which input a tally has counted.

use std::collections::BinaryHeap;

use serde::{Deserialize, Serialize};

use crate::input::copies::{LEAST_DEPTH, WITNESSES, are_copies};
use crate::input::{Dataset, Member, Shard};

/// The checksum of a cell's barcode, its position and its depth.
type Witness = (u32, usize, u64);

/// Positions count from 0 among the input's cells, and a pair is a start and an end that is not included.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Portion {
    pub name: String,
    /// A checksum of the barcodes.
    pub fingerprint: String,
    /// The same with the number of entries, where the container declares it.
    pub labels: Option<String>,
    /// The cells whose barcodes have the least checksums, in that order. Any copy of the counts gives the same ones.
    #[serde(default)]
    pub witnesses: Vec<Witness>,
    pub barcodes: usize,
    /// The range that was asked for.
    pub shard: (usize, usize),
    /// The cells in it that `--cells` and `--where` kept, in ascending order.
    pub cells: Vec<(usize, usize)>,
    pub conditions: Vec<String>,
}

impl Portion {
    /// `depths` has the UMIs of each cell that the data set kept.
    pub fn all_of(dataset: &Dataset, depths: &[u64], shard: Option<Shard>, mut conditions: Vec<String>) -> Vec<Self> {
        conditions.sort();
        let all: usize = dataset.members.iter().map(|member| member.about.barcodes).sum();
        let (range, mut end) = (shard.map_or(0..all, |shard| shard.range(all)), 0);
        let of_member = |member: &Member| {
            let first = end;
            end += member.about.barcodes;
            let local = |cell: usize| cell.clamp(first, end) - first;
            let bound = |limit: usize| dataset.kept_cells.partition_point(|&cell| (cell as usize) < limit);
            let (kept, barcodes) = (bound(first)..bound(end), member.source.barcodes());
            let runs = dataset.kept_cells[kept.clone()].chunk_by(|a, b| a + 1 == *b);
            let witness = |at: usize| {
                let cell = local(dataset.kept_cells[at] as usize);
                (crc32fast::hash(barcodes[cell].as_bytes()), cell, depths[at])
            };
            let mut witnesses = BinaryHeap::with_capacity(WITNESSES + 1);
            for witness in kept.map(witness) {
                if witnesses.len() < WITNESSES {
                    witnesses.push(witness);
                } else if let Some(mut last) = witnesses.peek_mut().filter(|last| witness < **last) {
                    *last = witness;
                }
            }
            let fingerprint = format!("{:08x}", checksum_of_barcodes(member));
            Self {
                name: member.name.clone(),
                labels: member.about.entries.map(|entries| format!("{fingerprint}-{entries}")),
                fingerprint,
                witnesses: witnesses.into_sorted_vec(),
                barcodes: member.about.barcodes,
                shard: (local(range.start), local(range.end)),
                cells: runs.map(|run| (local(run[0] as usize), local(run[0] as usize) + run.len())).collect(),
                conditions: conditions.clone(),
            }
        };
        dataset.members.iter().map(of_member).collect()
    }

    pub(super) fn is_valid(&self) -> bool {
        self.shard.0 <= self.shard.1
            && self.shard.1 <= self.barcodes
            && self.witnesses.iter().all(|witness| witness.1 < self.barcodes)
            && self.cells.iter().flat_map(|&(start, end)| [start, end]).is_sorted()
    }

    /// Each of these witnesses with the other's that has the same barcode.
    fn common_witnesses<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = (&'a Witness, &'a Witness)> {
        self.witnesses.iter().filter_map(|ours| {
            let at = other.witnesses.binary_search_by_key(&ours.0, |theirs| theirs.0).ok()?;
            Some((ours, &other.witnesses[at]))
        })
    }

    /// Whether the two number the same cells alike. Barcodes alone would not do: unfiltered runs and plates all have the same.
    pub(super) fn is_of_same_input(&self, other: &Self) -> bool {
        let is_alike = match (&self.labels, &other.labels) {
            (Some(ours), Some(theirs)) => ours == theirs,
            // Then only the depths tell plates apart, or failing those the names.
            _ => {
                let has_one_depth = |portion: &Self| {
                    let depths = || portion.witnesses.iter().map(|witness| witness.2);
                    depths().len() > 1 && depths().min() == depths().max()
                };
                self.fingerprint == other.fingerprint
                    && (self.name == other.name || !(has_one_depth(self) && has_one_depth(other)))
            }
        };
        is_alike && self.common_witnesses(other).all(|(ours, theirs)| ours.1 != theirs.1 || ours.2 == theirs.2)
    }

    /// A cell that both have counted: the first, if they number their cells alike.
    pub(super) fn shared_cell(&self, other: &Self) -> Option<usize> {
        let others = if self.is_of_same_input(other) { &other.cells[..] } else { &[] };
        let by_position = self.cells.iter().find_map(|&(start, end)| {
            let next = others.get(others.partition_point(|run| run.1 <= start))?;
            (next.0 < end).then_some(start.max(next.0))
        });
        by_position.or_else(|| {
            // Two samples share a few barcodes, and empty droplets their depth, but hardly ever do five cells share both.
            let cells = self.common_witnesses(other).filter(|(ours, theirs)| ours.2.max(theirs.2) >= LEAST_DEPTH);
            let (same, different): (Vec<_>, Vec<_>) = cells.partition(|(ours, theirs)| ours.2 == theirs.2);
            // Cells that were downsampled to one depth all agree, so each depth counts once.
            let depths: foldhash::HashSet<u64> = same.iter().map(|(ours, _)| ours.2).collect();
            (are_copies(depths.len(), 0) && are_copies(same.len(), different.len())).then(|| same[0].0.1)
        })
    }
}

fn checksum_of_barcodes(member: &Member) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    member.source.barcodes().iter().for_each(|barcode| hasher.update(barcode.as_bytes()));
    hasher.finalize()
}
