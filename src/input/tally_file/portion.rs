//! Which cells of which input a tally has counted.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::input::naming::visible_children;
use crate::input::{Dataset, Member, Shard};

/// Positions count from 0 among the input's cells, and a pair is a start and an end that is not included.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Portion {
    pub name: String,
    /// The same for every copy of the input.
    pub fingerprint: String,
    /// The same in every container that declares its number of entries.
    pub labels: Option<String>,
    pub format: String,
    pub barcodes: usize,
    /// The range that was asked for.
    pub shard: (usize, usize),
    /// The cells in it that `--cells` and `--where` kept, in ascending order.
    pub cells: Vec<(usize, usize)>,
    pub conditions: Vec<String>,
}

impl Portion {
    pub fn all_of(dataset: &Dataset, shard: Option<Shard>, mut conditions: Vec<String>) -> Vec<Self> {
        conditions.sort();
        let all: usize = dataset.members.iter().map(|member| member.about.barcodes).sum();
        let (range, mut end) = (shard.map_or(0..all, |shard| shard.range(all)), 0);
        let of_member = |member: &Member| {
            let first = end;
            end += member.about.barcodes;
            let local = |cell: usize| cell.clamp(first, end) - first;
            let bound = |limit: usize| dataset.kept_cells.partition_point(|&cell| (cell as usize) < limit);
            let runs = dataset.kept_cells[bound(first)..bound(end)].chunk_by(|a, b| a + 1 == *b);
            let labels = format!("{:08x}-{}", checksum_of_barcodes(member), member.about.entries.unwrap_or(0));
            Self {
                name: member.name.clone(),
                fingerprint: format!("{labels}-{:08x}", checksum_of_bytes(member)),
                labels: member.about.entries.map(|_| labels),
                format: member.about.format.clone(),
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
            && self.cells.iter().flat_map(|&(start, end)| [start, end]).is_sorted()
    }

    /// Barcodes alone would not do: unfiltered runs and plates all have the same, and may by chance have as many entries.
    pub(super) fn is_of_same_input(&self, other: &Self) -> bool {
        self.fingerprint == other.fingerprint
            || self.format != other.format && self.labels.is_some() && self.labels == other.labels
    }

    /// The first cell that both have counted.
    pub(super) fn first_shared_cell(&self, other: &Self) -> Option<usize> {
        let others = if self.is_of_same_input(other) { &other.cells[..] } else { &[] };
        self.cells.iter().find_map(|&(start, end)| {
            let next = others.get(others.partition_point(|run| run.1 <= start))?;
            (next.0 < end).then_some(start.max(next.0))
        })
    }
}

fn checksum_of_barcodes(member: &Member) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    member.source.barcodes().iter().for_each(|barcode| hasher.update(barcode.as_bytes()));
    hasher.finalize()
}

fn checksum_of_bytes(member: &Member) -> u32 {
    let mut hasher = crc32fast::Hasher::new();
    // A pipe cannot be read again, and has to go by its labels and size.
    let _ = sample_bytes(&member.about.path, 5, &mut hasher);
    hasher.finalize()
}

fn sample_bytes(path: &Path, depth: usize, hasher: &mut crc32fast::Hasher) -> io::Result<()> {
    const PLACES: u64 = 8;
    const BYTES: u64 = 1 << 14;
    if path.is_dir() && depth > 0 {
        return visible_children(path)?.iter().take(16).try_for_each(|child| sample_bytes(child, depth - 1, hasher));
    } else if !path.is_file() {
        return Ok(());
    }
    let (mut file, mut sample) = (File::open(path)?, Vec::new());
    let last_start = file.metadata()?.len().saturating_sub(BYTES);
    for place in 0..=PLACES {
        file.seek(SeekFrom::Start(last_start * place / PLACES))?;
        file.by_ref().take(BYTES).read_to_end(&mut sample)?;
    }
    hasher.update(&sample);
    Ok(())
}
