//! Local quadratic regression on one predictor, as R's `loess` computes it by default.
//!
//! The curve is fitted at a few vertices and interpolated between them (Cleveland and Grosse 1991). A fit at every
//! point gives slightly different values, enough to change which genes Seurat selects.

use super::sample::dot;

/// A range of points is split while it holds more than this share of a neighbourhood.
const CELL: f64 = 0.2;
/// How far the outer vertices lie beyond the data, as a share of its range.
const MARGIN: f64 = 0.005;

/// A fitted curve.
#[derive(Clone, Debug)]
pub struct Loess {
    vertices: Vec<Vertex>,
    /// Whether some neighbourhood had no width and was widened, where R's result is undefined.
    pub widened: bool,
}

#[derive(Clone, Copy, Debug)]
struct Vertex {
    x: f64,
    value: f64,
    slope: f64,
}

/// The points that share one x.
struct Tie {
    x: f64,
    count: usize,
    mean: f64,
}

impl Loess {
    /// Fits finite (x, y) points with tricube weights over the nearest `span` of them. `None` if there are none.
    pub fn fit(mut points: Vec<(f64, f64)>, span: f64) -> Option<Self> {
        points.sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
        let xs: Vec<f64> = points.iter().map(|point| point.0).collect();
        let (first, last) = (*xs.first()?, *xs.last()?);
        let tie = |run: &[(f64, f64)]| Tie {
            x: run[0].0,
            count: run.len(),
            mean: run.iter().map(|point| point.1).sum::<f64>() / run.len() as f64,
        };
        let ties: Vec<Tie> = points.chunk_by(|a, b| a.0 == b.0).map(tie).collect();

        let outer = (first - MARGIN * (last - first), last + MARGIN * (last - first));
        let mut places = vec![outer.0];
        split(&xs, outer, (xs.len() as f64 * (span * CELL)) as usize, &mut places);
        places.push(outer.1);
        places.dedup();

        let neighbourhood = (span * xs.len() as f64 + 1e-5) as usize;
        let mut widened = false;
        let vertex = |x| {
            let (radius, was_widened) = radius(&ties, x, neighbourhood);
            widened |= was_widened;
            fit_at(&ties, x, radius)
        };
        let vertices = places.into_iter().map(vertex).collect();
        Some(Self { vertices, widened })
    }

    /// The curve at an `x` within the fitted range: the cubic that matches value and slope at the vertices around it.
    pub fn at(&self, x: f64) -> f64 {
        if let [only] = self.vertices[..] {
            return only.value;
        }
        let next = self.vertices.partition_point(|vertex| vertex.x < x).clamp(1, self.vertices.len() - 1);
        let (left, right) = (self.vertices[next - 1], self.vertices[next]);
        let width = right.x - left.x;
        let (u, v) = ((x - left.x) / width, (right.x - x) / width);
        v * v * ((1.0 + 2.0 * u) * left.value + u * width * left.slope)
            + u * u * ((1.0 + 2.0 * v) * right.value - v * width * right.slope)
    }
}

/// Appends, in ascending order, the vertices that divide the sorted `xs` lying between `bounds`.
fn split(xs: &[f64], bounds: (f64, f64), most: usize, places: &mut Vec<f64>) {
    if xs.len() <= most.max(1) {
        return;
    }
    // The cut moves from the middle to the nearest change of value, looking upwards first.
    let middle = (xs.len() - 1) / 2;
    let outwards = (1..).flat_map(|step| [Some(middle + step), middle.checked_sub(step)]);
    let cut = std::iter::once(Some(middle))
        .chain(outwards)
        .map_while(|index| index.filter(|&index| index + 1 < xs.len()))
        .find(|&index| xs[index] != xs[index + 1])
        .unwrap_or(middle);
    if xs[cut] != bounds.0 && xs[cut] != bounds.1 {
        split(&xs[..=cut], (bounds.0, xs[cut]), most, places);
        places.push(xs[cut]);
        split(&xs[cut + 1..], (xs[cut], bounds.1), most, places);
    }
}

/// The distance from `x` to its `neighbourhood`-th nearest point, and whether it had to be widened.
///
/// When no point lies strictly closer, nothing would have weight; then it takes in the three nearest distinct values.
fn radius(ties: &[Tie], x: f64, neighbourhood: usize) -> (f64, bool) {
    let mut distances: Vec<(f64, usize)> = ties.iter().map(|tie| ((tie.x - x).abs(), tie.count)).collect();
    distances.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut reached = 0;
    let enough = distances.iter().find(|&&(_, count)| {
        reached += count;
        reached >= neighbourhood
    });
    match enough {
        Some(&(radius, _)) if radius > distances[0].0 => (radius, false),
        _ => (distances.get(3).map_or(f64::INFINITY, |fourth| fourth.0), true),
    }
}

fn fit_at(ties: &[Tie], x: f64, radius: f64) -> Vertex {
    let mut design: [Vec<f64>; 3] = Default::default();
    let mut response = Vec::new();
    for tie in ties.iter().filter(|tie| (tie.x - x).abs() < radius) {
        let offset = tie.x - x;
        let root_weight = (tie.count as f64 * (1.0 - (offset.abs() / radius).powi(3)).powi(3)).sqrt();
        (0..).zip(&mut design).for_each(|(power, column)| column.push(root_weight * offset.powi(power)));
        response.push(root_weight * tie.mean);
    }
    let [value, slope, _] = least_squares(design, &response);
    Vertex { x, value, slope }
}

/// The least-squares coefficients; of several, the shortest once the columns have unit length, as in R.
///
/// Rotating pairs of columns until they are orthogonal (Hestenes 1958) gives the singular value decomposition.
fn least_squares(mut columns: [Vec<f64>; 3], response: &[f64]) -> [f64; 3] {
    const NEGLIGIBLE: f64 = 100.0 * f64::EPSILON;
    const SWEEPS: usize = 10;
    let mut axes = [[0.0; 3]; 3];
    for (index, column) in columns.iter_mut().enumerate() {
        let length = dot(column, column).sqrt();
        axes[index][index] = if length > 0.0 { length.recip() } else { 1.0 };
        column.iter_mut().for_each(|entry| *entry *= axes[index][index]);
    }
    for pair in [[0, 1], [0, 2], [1, 2]].into_iter().cycle().take(3 * SWEEPS) {
        let [a, b] = columns.get_disjoint_mut(pair).expect("the two columns differ");
        let (sin, cos) = (0.5 * (2.0 * dot(a, b)).atan2(dot(a, a) - dot(b, b))).sin_cos();
        let [a_axis, b_axis] = axes.get_disjoint_mut(pair).expect("the two columns differ");
        for (a, b) in a.iter_mut().zip(b).chain(a_axis.iter_mut().zip(b_axis)) {
            (*a, *b) = (cos * *a + sin * *b, cos * *b - sin * *a);
        }
    }
    let squares = columns.each_ref().map(|column| dot(column, column));
    let floor = NEGLIGIBLE.powi(2) * squares.into_iter().fold(0.0, f64::max);
    let kept = (0..3).filter(|&axis| squares[axis] > floor);
    let terms: Vec<_> = kept.map(|axis| (axes[axis], dot(&columns[axis], response) / squares[axis])).collect();
    std::array::from_fn(|index| terms.iter().map(|(axis, weight)| axis[index] * weight).sum())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reproduces_a_parabola() {
        let parabola = |x: f64| 2.0 - x + 0.3 * x * x;
        let xs: Vec<f64> = (1..500).map(|i| f64::from(i / 3 + 1).ln()).collect();
        let curve = Loess::fit(xs.iter().map(|&x| (x, parabola(x))).collect(), 0.3).unwrap();
        assert!(xs.iter().all(|&x| (curve.at(x) - parabola(x)).abs() < 1e-12));
        assert!(!curve.widened);
    }

    #[test]
    fn a_singular_fit_takes_the_shortest_scaled_solution() {
        // One equation, a + 2 b + 4 c = 6: each scaled column contributes a third.
        let solution = least_squares([vec![1.0], vec![2.0], vec![4.0]], &[6.0]);
        assert!(solution.iter().zip([2.0, 1.0, 0.5]).all(|(found, expected)| (found - expected).abs() < 1e-14));
    }

    #[test]
    fn heavy_ties_and_tiny_inputs_have_a_defined_fit() {
        let points: Vec<_> = (0..100).map(|i| f64::from(i.max(60) / 10)).map(|x| (x, 3.0 * x)).collect();
        let curve = Loess::fit(points.clone(), 0.3).unwrap();
        assert!(curve.widened && points.iter().all(|&(x, y)| (curve.at(x) - y).abs() < 1e-9));
        assert!((Loess::fit(vec![(1.0, 2.0), (1.0, 4.0)], 0.3).unwrap().at(1.0) - 3.0).abs() < 1e-14);
        assert!(Loess::fit(Vec::new(), 0.3).is_none());
    }
}
