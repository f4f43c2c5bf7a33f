//! Finding where a rising function crosses zero.

/// Newton's method from `start`, kept between `low` and `high` by bisection. `at` gives the value and the slope.
///
/// Returns the last argument that `at` was called with, which is within about `tolerance` of the root.
pub fn rising_root(
    mut at: impl FnMut(f64) -> (f64, f64),
    start: f64,
    (mut low, mut high): (f64, f64),
    tolerance: f64,
) -> f64 {
    let mut x = start.max(low).min(high);
    let (mut last_step, mut step_before) = (f64::INFINITY, f64::INFINITY);
    // Steps at least halve every second round, so this many exhaust a float.
    for _ in 0..300 {
        let (value, slope) = at(x);
        *(if value < 0.0 { &mut low } else { &mut high }) = x;
        let newton = value / slope;
        let close_enough = tolerance + 4.0 * f64::EPSILON * x.abs();
        if newton.abs() <= close_enough || high - low <= close_enough {
            break;
        }
        let converging = (low..=high).contains(&(x - newton)) && newton.abs() <= 0.5 * step_before;
        let next = if converging { x - newton } else { 0.5 * (low + high) };
        (step_before, last_step, x) = (last_step, (next - x).abs(), next);
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn converges_where_newton_alone_runs_away() {
        let arctangent = |x: f64| ((x - 3.0).atan(), 1.0 / (1.0 + (x - 3.0).powi(2)));
        assert!((rising_root(arctangent, -50.0, (-1e6, 1e6), 1e-12) - 3.0).abs() < 1e-11);
        let step = |x: f64| (if x < 3.0 { -1.0 } else { 1.0 }, 0.0);
        assert!((rising_root(step, 0.0, (-1e6, 1e6), 1e-12) - 3.0).abs() < 1e-11);
    }
}
