//! Tails of the standard normal distribution, in logs so that they never underflow.

use std::f64::consts::{FRAC_1_SQRT_2, TAU};

use statrs::function::erf::erfc;

/// Beyond this many standard deviations the asymptotic series is exact to 1e-13.
const FAR: f64 = 25.0;

/// Returns ln P(Z ≤ `z`).
pub fn ln_lower_tail(z: f64) -> f64 {
    ln_upper_tail(-z)
}

/// Returns ln P(Z ≥ `z`).
///
/// The far tail is φ(z) / z × (1 − 1/z² + 3/z⁴ − 15/z⁶ + …).
pub fn ln_upper_tail(z: f64) -> f64 {
    if z > FAR {
        let x = 1.0 / (z * z);
        let series = -x * (1.0 - 3.0 * x * (1.0 - 5.0 * x * (1.0 - 7.0 * x * (1.0 - 9.0 * x))));
        -0.5 * (z * z + TAU.ln()) - z.ln() + series.ln_1p()
    } else if z > 0.0 {
        (0.5 * erfc(z * FRAC_1_SQRT_2)).ln()
    } else {
        (-0.5 * erfc(-z * FRAC_1_SQRT_2)).ln_1p()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_fifty_digit_arithmetic() {
        let exact = [
            (-8.0, -6.220960574271786e-16),
            (-1.0, -0.17275377902344988),
            (0.5, -1.1759117615936185),
            (3.0, -6.607726221510349),
            (24.9, -314.14041276161316),
            (25.1, -319.1483874058886),
            (40.0, -804.6084420137538),
            (100000.0, -5000000012.431864),
        ];
        for (z, expected) in exact {
            assert!((ln_upper_tail(z) / expected - 1.0).abs() < 1e-9, "{z}");
            assert_eq!(ln_lower_tail(-z), ln_upper_tail(z));
        }
    }

    #[test]
    fn takes_infinite_scores() {
        assert_eq!(ln_upper_tail(f64::INFINITY), f64::NEG_INFINITY);
        assert_eq!(ln_upper_tail(f64::NEG_INFINITY), 0.0);
    }
}
