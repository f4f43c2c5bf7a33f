//! Evaluating a costly smooth function at thousands of points from a few of its values.

use std::f64::consts::PI;

use rayon::prelude::*;

const NODES: usize = 64;

/// A series is trusted when its last coefficients, which measure its error, are all below this.
const TOLERANCE: f64 = 1e-11;
const TRAILING: usize = 4;

/// `function` at each of the ascending `points`, to an absolute error of about 1e-11.
///
/// Chebyshev interpolation is used where its own coefficients show it to be that accurate. Elsewhere the range is
/// halved, down to direct evaluation, so a kink or an infinite value costs time but not accuracy.
pub fn interpolate<const K: usize>(points: &[f64], function: &(impl Fn(f64) -> [f64; K] + Sync)) -> Vec<[f64; K]> {
    if points.len() <= 2 * NODES {
        return points.par_iter().map(|&x| function(x)).collect();
    }
    let (first, last) = (points[0], points[points.len() - 1]);
    let (centre, radius) = ((first + last) / 2.0, (last - first) / 2.0);
    let cosine = |degree: usize, node: usize| (PI * degree as f64 * (node as f64 + 0.5) / NODES as f64).cos();
    let values: Vec<_> = (0..NODES).into_par_iter().map(|node| function(centre + radius * cosine(1, node))).collect();
    let series: [[f64; NODES]; K] = std::array::from_fn(|part| {
        std::array::from_fn(|degree| {
            2.0 / NODES as f64 * (0..NODES).map(|node| values[node][part] * cosine(degree, node)).sum::<f64>()
        })
    });
    if radius > 0.0 && series.iter().flat_map(|series| &series[NODES - TRAILING..]).all(|c| c.abs() < TOLERANCE) {
        return points
            .iter()
            .map(|x| series.each_ref().map(|series| clenshaw(series, (x - centre) / radius)))
            .collect();
    }
    let (lower, upper) = points.split_at(points.partition_point(|&x| x < centre).clamp(1, points.len() - 1));
    [interpolate(lower, function), interpolate(upper, function)].concat()
}

/// The sum of a Chebyshev series, its first coefficient halved, at `x` in [-1, 1].
fn clenshaw(series: &[f64], x: f64) -> f64 {
    let (next, after) =
        series[1..].iter().rev().fold((0.0, 0.0), |(next, after), c| (c + 2.0 * x * next - after, next));
    series[0] / 2.0 + x * next - after
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    /// The number of evaluations that it took to match `function` on 5,000 points.
    fn cost_of_matching(function: fn(f64) -> f64) -> usize {
        let points: Vec<f64> = (1..=5000).map(|i| (f64::from(i) * f64::from(i)).ln()).collect();
        let calls = AtomicUsize::new(0);
        let values = interpolate(&points, &|x| {
            calls.fetch_add(1, Relaxed);
            [function(x)]
        });
        for (&x, [value]) in points.iter().zip(values) {
            assert!(value == function(x) || (value - function(x)).abs() < 1e-10, "{value} at {x}");
        }
        calls.into_inner()
    }

    #[test]
    fn a_smooth_function_takes_few_evaluations() {
        assert!(cost_of_matching(|x| (x - 6.0).exp().ln_1p()) <= 3 * NODES);
    }

    #[test]
    fn kinks_and_infinities_stay_accurate() {
        assert!(cost_of_matching(|x| (x - 13.0).abs()) < 1500);
        assert!(cost_of_matching(|x| if x > 16.9 { f64::NEG_INFINITY } else { x }) < 2500);
    }
}
