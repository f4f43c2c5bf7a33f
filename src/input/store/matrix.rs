//! A stored matrix, sparse or dense, and the threads that read it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

use super::dense::Dense;
use super::node::{Array, Node};
use super::numbers::{Bytes, Reading};
use super::sparse::Sparse;
use crate::counts::{Axis, Entries, Meter, scan_threads};
use crate::input::{Layer, Lazy};
use crate::{Error, Result};

#[derive(Clone)]
pub struct Matrix {
    /// A dense array, or a group of `data`, `indices` and `indptr`.
    pub node: Node,
    pub genes: usize,
    pub cells: usize,
    /// The rows of a dense matrix, or the axis that `indptr` runs over.
    pub major: Axis,
}

impl Matrix {
    /// `shape` starts with the length of `rows`.
    pub fn new(node: Node, shape: &[u64], rows: Axis, major: Axis) -> Result<Self> {
        let &[height, width] = shape else {
            return Err(node.error(format!("a matrix is expected, and its shape is {shape:?}")));
        };
        let length = |axis: Axis| {
            axis.checked_length(if axis == rows { height } else { width }).map_err(|problem| node.error(problem))
        };
        Ok(Self { genes: length(Axis::Genes)?, cells: length(Axis::Cells)?, node, major })
    }

    pub fn dense(node: Node, rows: Axis) -> Result<Self> {
        let shape = node.array()?.stored.shape().to_vec();
        Self::new(node, &shape, rows, rows)
    }

    pub fn length(&self, axis: Axis) -> usize {
        if axis == Axis::Genes { self.genes } else { self.cells }
    }

    fn values(&self) -> Result<Array> {
        if self.node.is_group() { self.node.child("data").array() } else { self.node.array() }
    }

    /// `None` for a dense matrix.
    pub fn stored_entries(&self) -> Option<u64> {
        self.node.is_group().then(|| self.values().and_then(|values| values.len()).ok()).flatten()
    }

    pub fn entries(&self, reading: Reading, meter: &Arc<Meter>) -> Result<Box<dyn Entries>> {
        Ok(if self.node.is_group() {
            Box::new(Sparse::open(self, reading, meter.clone())?)
        } else {
            Box::new(Dense::open(self, reading, meter.clone())?)
        })
    }

    /// Judges by some values from the start, the middle and the end. All are checked when they are read.
    pub fn seems_to_hold_counts(&self) -> Result<bool> {
        const SAMPLE: u64 = 8192;
        let (values, mut bytes) = (self.values()?, Bytes::default());
        let (number, shape) = (values.number()?, values.stored.shape());
        let Some((&len, rest)) = shape.split_first().filter(|_| !shape.contains(&0)) else { return Ok(true) };
        let rows = rest.first().map_or(SAMPLE, |&width| SAMPLE.div_ceil(width)).min(len);
        let mut starts = vec![0, (len - rows) / 2, len - rows];
        starts.dedup();
        for start in starts {
            let ranges: Vec<_> =
                std::iter::once(start..start + rows).chain(rest.iter().map(|&width| 0..width)).collect();
            values.read(&ranges, &mut bytes)?;
            let mut counts = vec![0; bytes.as_slice().len() / number.size()];
            if number.to_counts(bytes.as_slice(), Reading::Counts { round: false }, &mut counts).is_err() {
                return Ok(false);
            }
            // Normalising leaves hardly a whole number, so one stretch that is not mostly zeros is enough.
            if counts.iter().filter(|&&count| count > 0).count() > 100 {
                break;
            }
        }
        Ok(true)
    }

    /// To be copied as it is.
    pub fn layer(&self, name: &str, meter: &Arc<Meter>) -> Lazy<Layer> {
        let (matrix, meter) = (self.clone(), meter.clone());
        Lazy::new(name, move || {
            let is_float = matrix.values()?.number()?.is_float() || !matrix.seems_to_hold_counts()?;
            let reading = if is_float { Reading::FloatBits } else { Reading::Counts { round: false } };
            Ok(Layer { entries: matrix.entries(reading, &meter)?, is_float })
        })
    }
}

/// Hands out jobs in order, so that neighbouring blocks finish close together. Returns the earliest job's error.
pub fn run_in_order<S: Default>(
    jobs: u64,
    meter: &Meter,
    work: impl Fn(&mut S, u64) -> Result<()> + Sync,
) -> Result<()> {
    let (next, failures) = (AtomicU64::new(0), Mutex::new(Vec::<(u64, Error)>::new()));
    let take_jobs = || {
        let mut state = S::default();
        for job in std::iter::repeat_with(|| next.fetch_add(1, Relaxed)).take_while(|&job| job < jobs) {
            if let Err(error) = work(&mut state, job) {
                next.fetch_max(jobs, Relaxed);
                failures.lock().unwrap_or_else(PoisonError::into_inner).push((job, error));
            }
            meter.advance(1);
        }
    };
    meter.start(jobs);
    rayon::in_place_scope(|scope| {
        (1..scan_threads()).for_each(|_| scope.spawn(|_| take_jobs()));
        take_jobs();
    });
    let earliest =
        failures.into_inner().unwrap_or_else(PoisonError::into_inner).into_iter().min_by_key(|failure| failure.0);
    earliest.map_or(Ok(()), |(_, error)| Err(error))
}
