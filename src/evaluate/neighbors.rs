//! Exact nearest neighbours by Euclidean distance, with ties going to the lower index.
//!
//! Search trees do not help in thousands of dimensions, so every pair that holds a query is compared, once. A panel of
//! 64 queries is spread into a dense table; each stored coordinate of another point then costs a few vector
//! multiplications and serves all 64 pairs. The result does not depend on the order in which pairs are met.

use std::ops::{Add, Mul, Sub};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use multiversion::multiversion;
use rayon::prelude::*;

use super::points::{Points, coordinates};

const PANEL: usize = 64;

/// While no squared length is larger, `f32` holds every squared distance between whole-number points exactly.
const EXACT_IN_F32: f64 = (1 << 23) as f64;

/// The same number of nearest other points for every query, nearest first.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Neighbors {
    queries: usize,
    each: usize,
    indices: Vec<u32>,
}

impl Neighbors {
    /// Finds each point's `k` nearest other points, or all others if there are fewer.
    pub fn search(points: &Points, k: usize) -> Self {
        Self::search_from(points, &(0..points.rows() as u32).collect::<Vec<_>>(), k)
    }

    /// The same for some distinct points, whose neighbours are still sought among all. Takes queries times points steps.
    pub fn search_from(points: &Points, queries: &[u32], k: usize) -> Self {
        let each = k.min(points.rows().saturating_sub(1));
        let squared_length = |point| coordinates(points, point).1.iter().map(|&v| f64::from(v).powi(2)).sum();
        let lengths: Vec<f64> = (0..points.rows()).into_par_iter().map(squared_length).collect();
        let shortlists = Shortlists::new(points.rows(), queries, each);
        if each > 0 {
            compare_all(points, queries, &lengths, &shortlists);
        }
        Self { queries: queries.len(), each, indices: shortlists.into_indices(queries) }
    }

    /// The number of queries.
    pub fn queries(&self) -> usize {
        self.queries
    }

    /// The neighbours of the query at this position, nearest first.
    pub fn of(&self, query: usize) -> &[u32] {
        &self.indices[query * self.each..][..self.each]
    }
}

/// The precision in which distances are computed.
trait Real:
    Copy
    + Default
    + PartialOrd
    + Send
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + From<f32>
    + Into<f64>
{
    fn narrow(value: f64) -> Self;
}

impl Real for f32 {
    fn narrow(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    fn narrow(value: f64) -> Self {
        value
    }
}

/// One coordinate of every point of a panel, on whole cache lines.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Lanes<T>([T; PANEL]);

/// The best candidates so far for each point, shared by all threads.
struct Shortlists {
    /// Ascending (distance, index), filled up with infinite distances. Empty for a point that is no query.
    lists: Vec<Mutex<Vec<(f64, u32)>>>,
    /// The bits of the distance that a candidate must not exceed. It only shrinks, so a stale value is harmless.
    limits: Vec<AtomicU64>,
}

impl Shortlists {
    fn new(points: usize, queries: &[u32], each: usize) -> Self {
        let mut lists: Vec<_> = (0..points).map(|_| Mutex::default()).collect();
        let mut limits: Vec<_> = (0..points).map(|_| f64::NEG_INFINITY.to_bits().into()).collect();
        for &query in queries {
            lists[query as usize] = Mutex::new(vec![(f64::INFINITY, u32::MAX); each]);
            limits[query as usize] = f64::INFINITY.to_bits().into();
        }
        Self { lists, limits }
    }

    fn limit<T: Real>(&self, point: u32) -> T {
        T::narrow(f64::from_bits(self.limits[point as usize].load(Relaxed)))
    }

    /// Enters `other` in the list of the query `point` if it belongs there, and returns the new limit.
    fn offer<T: Real>(&self, point: u32, other: u32, distance: T) -> T {
        let distance: f64 = distance.into();
        let list = &mut self.lists[point as usize].lock().expect("no thread panics while holding a list")[..];
        let comes_before = |entry: (f64, u32)| distance < entry.0 || distance == entry.0 && other < entry.1;
        let last = list.len() - 1;
        if comes_before(list[last]) {
            let mut place = last;
            while place > 0 && comes_before(list[place - 1]) {
                list[place] = list[place - 1];
                place -= 1;
            }
            list[place] = (distance, other);
            self.limits[point as usize].store(list[last].0.to_bits(), Relaxed);
        }
        T::narrow(list[last].0)
    }

    fn into_indices(mut self, queries: &[u32]) -> Vec<u32> {
        let list = |&query: &u32| std::mem::take(self.lists[query as usize].get_mut().expect("the search has ended"));
        queries.iter().flat_map(list).map(|(_, index)| index).collect()
    }
}

fn compare_all(points: &Points, queries: &[u32], lengths: &[f64], shortlists: &Shortlists) {
    let is_long = |point: &u32| lengths[*point as usize] > EXACT_IN_F32;
    // A panel meets the points before it, so the queries go last. Each is walked once for every later panel, so those
    // with most coordinates go last of all, but for the long ones, which would force `f64` on every later panel.
    let mut rank = vec![None; points.rows()];
    for query in queries {
        rank[*query as usize] = Some((is_long(query), coordinates(points, *query as usize).0.len()));
    }
    let mut order: Vec<u32> = (0..points.rows() as u32).collect();
    order.sort_by_key(|&point| rank[point as usize]);
    let starts: Vec<usize> = (order.len() - queries.len()..order.len()).step_by(PANEL).collect();
    // Between whole numbers both precisions are exact, so they can be mixed.
    let narrow_panels = match order.iter().position(is_long) {
        None => starts.len(),
        Some(_) if points.data().iter().any(|value| value.fract() != 0.0) => 0,
        Some(first_long) => starts.partition_point(|start| start + PANEL <= first_long),
    };
    compare_panels::<f32>(points, &order, &starts[..narrow_panels], lengths, shortlists);
    compare_panels::<f64>(points, &order, &starts[narrow_panels..], lengths, shortlists);
}

fn compare_panels<T: Real>(points: &Points, order: &[u32], starts: &[usize], lengths: &[f64], shortlists: &Shortlists) {
    if starts.is_empty() {
        return;
    }
    let empty_table = || vec![Lanes([T::default(); PANEL]); points.cols()];
    starts.iter().par_bridge().for_each_init(empty_table, |table, &start| {
        let seen = &order[..order.len().min(start + PANEL)];
        spread(points, &seen[start..], table, T::from);
        compare_panel(points, lengths, seen, start, table, shortlists);
        spread(points, &seen[start..], table, |_| T::default());
    });
}

fn spread<T>(points: &Points, panel: &[u32], table: &mut [Lanes<T>], convert: impl Fn(f32) -> T) {
    for (lane, &point) in panel.iter().enumerate() {
        let (columns, values) = coordinates(points, point as usize);
        for (&column, &value) in columns.iter().zip(values) {
            table[column as usize].0[lane] = convert(value);
        }
    }
}

/// Compares each point of the panel `seen[start..]` with every point before it in `seen`.
#[multiversion(targets("x86_64+avx512f+avx512vl+avx512bw+avx512dq", "x86_64+avx2"))]
fn compare_panel<T: Real>(
    points: &Points,
    lengths: &[f64],
    seen: &[u32],
    start: usize,
    table: &[Lanes<T>],
    shortlists: &Shortlists,
) {
    let panel = &seen[start..];
    let mut panel_lengths = [T::narrow(f64::INFINITY); PANEL];
    for (length, &point) in panel_lengths.iter_mut().zip(panel) {
        *length = T::narrow(lengths[point as usize]);
    }
    let mut limits = [T::narrow(f64::INFINITY); PANEL];
    for (position, &other) in seen.iter().enumerate() {
        let mut distances = dot_products(coordinates(points, other as usize), table);
        let length = T::narrow(lengths[other as usize]);
        let mut limit: T = shortlists.limit(other);
        let mut close = 0u64;
        for lane in 0..PANEL {
            distances[lane] = (panel_lengths[lane] - distances[lane]) + (length - distances[lane]);
            close |= u64::from((distances[lane] <= limits[lane]) | (distances[lane] <= limit)) << lane;
        }
        while close != 0 {
            let lane = close.trailing_zeros() as usize;
            close &= close - 1;
            if lane >= panel.len() || start + lane <= position {
                continue;
            }
            if distances[lane] <= limits[lane] {
                limits[lane] = shortlists.offer(panel[lane], other, distances[lane]);
            }
            if distances[lane] <= limit {
                limit = shortlists.offer(other, panel[lane], distances[lane]);
            }
        }
    }
}

#[inline(always)]
fn dot_products<T: Real>((columns, values): (&[u32], &[f32]), table: &[Lanes<T>]) -> [T; PANEL] {
    let mut sums = [T::default(); PANEL];
    for (&column, &value) in columns.iter().zip(values) {
        let (lanes, value) = (&table[column as usize].0, T::from(value));
        for lane in 0..PANEL {
            sums[lane] = sums[lane] + value * lanes[lane];
        }
    }
    sums
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::super::points::dense_points;
    use super::*;

    fn by_sorting(rows: &[Vec<i64>], point: usize, k: usize) -> Vec<u32> {
        let distance = |other: usize| rows[point].iter().zip(&rows[other]).map(|(a, b)| (a - b).pow(2)).sum::<i64>();
        let mut others: Vec<usize> = (0..rows.len()).filter(|&other| other != point).collect();
        others.sort_by_key(|&other| (distance(other), other));
        others.into_iter().take(k).map(|other| other as u32).collect()
    }

    #[test]
    fn equals_sorting_all_distances_despite_ties_and_large_counts() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let small = [1, 2, 15, 64, 201].map(|n| (n, 0, 1));
        for (n, offset, every) in small.into_iter().chain([(201, 1_000, 1), (130, 3_000_000, 1), (250, 3_000_000, 3)]) {
            let mut value =
                |point: usize| i64::from(point.is_multiple_of(every)) * offset + rng.random_range(-2..3).max(0);
            let rows: Vec<Vec<i64>> = (0..n).map(|point| (0..6).map(|_| value(point)).collect()).collect();
            let mut triplets = sprs::TriMatI::<f32, u32>::new((n, 6));
            for (point, row) in rows.iter().enumerate() {
                let stored = row.iter().enumerate().filter(|&(_, &value)| value != 0);
                stored.for_each(|(column, &value)| triplets.add_triplet(point, column, value as f32));
            }
            let found = Neighbors::search(&triplets.to_csr(), 20);
            let queries: Vec<u32> = (0..n as u32).filter(|point| point % 5 > 2).collect();
            let of_some = Neighbors::search_from(&triplets.to_csr(), &queries, 20);
            assert!(queries.iter().enumerate().all(|(at, &point)| of_some.of(at) == found.of(point as usize)));
            for point in 0..n {
                assert_eq!(found.of(point), by_sorting(&rows, point, 20), "point {point} of {n}, offset {offset}");
            }
        }
    }

    #[test]
    fn handles_negative_coordinates() {
        let found = Neighbors::search(&dense_points(vec![-3.0, 0.0, 2.5, 0.0, -1.0, 0.5], 2), 1);
        assert_eq!([found.of(0), found.of(1), found.of(2)], [[2], [2], [0]]);
    }
}
