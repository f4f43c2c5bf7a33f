//! The binomial distribution's lower tail, in logs throughout.
//!
//! Both the tail and the chance of a miss underflow on ordinary count data, so neither is ever formed.

use std::f64::consts::TAU;

use statrs::function::factorial::ln_factorial;

/// Returns ln P(Binomial(`trials`, 1 − exp(`ln_miss`)) ≤ `successes`).
///
/// The tail is a regularised incomplete beta function. It is taken as the last term of the tail, in the form of
/// Loader (2000), times the continued fraction of DiDonato and Morris (1992).
pub fn ln_lower_tail(trials: u64, successes: u64, ln_miss: f64) -> f64 {
    if successes >= trials || ln_miss >= 0.0 {
        return 0.0;
    }
    if successes == 0 || ln_miss == f64::NEG_INFINITY {
        return trials as f64 * ln_miss;
    }
    let (hit, miss) = (-ln_miss.exp_m1(), ln_miss.exp());
    let (a, b) = ((trials - successes) as f64, (successes + 1) as f64);
    // The distance below the mean, from whichever probability is smaller and so known more precisely.
    let shortfall = if hit < miss { (a + b) * hit - b } else { a - (a + b) * miss };
    let ln_front = ln_term(trials, successes, hit, ln_miss) + (a * hit).ln();
    if shortfall >= 0.0 {
        ln_front - beta_fraction(a, b, miss, hit, shortfall).ln()
    } else {
        (-ln_front.exp() / beta_fraction(b, a, hit, miss, -shortfall)).ln_1p()
    }
}

/// ln P(X = `successes`) for 0 < `successes` < `trials`, without subtracting large log factorials.
fn ln_term(trials: u64, successes: u64, hit: f64, ln_miss: f64) -> f64 {
    let failures = trials - successes;
    let (n, hits, misses) = (trials as f64, successes as f64, failures as f64);
    stirling_error(trials) - stirling_error(successes) - stirling_error(failures)
        + 0.5 * (n / (TAU * hits * misses)).ln()
        - half_deviance(hits, n * hit, || (n * hit).ln())
        - half_deviance(misses, n * ln_miss.exp(), || n.ln() + ln_miss)
}

/// x ln(x / mean) + mean − x. The mean may have underflowed, so its log is asked for separately.
fn half_deviance(x: f64, mean: f64, ln_mean: impl FnOnce() -> f64) -> f64 {
    let excess = x - mean;
    let ln_ratio = if excess.abs() < 0.5 * mean { (excess / mean).ln_1p() } else { x.ln() - ln_mean() };
    x * ln_ratio - excess
}

/// ln n! less Stirling's approximation to it.
fn stirling_error(count: u64) -> f64 {
    let n = count as f64;
    if count < 16 {
        return ln_factorial(count) - (n * n.ln() - n + 0.5 * (TAU * n).ln());
    }
    let square = 1.0 / (n * n);
    (1.0 / 12.0 - square * (1.0 / 360.0 - square * (1.0 / 1260.0 - square / 1680.0))) / n
}

/// The F in I_x(a, b) = x^a y^b / (B(a, b) F), for y = 1 − x and `lambda` = a − (a + b) x ≥ 0.
///
/// `b` is a whole number, so the fraction ends by its b-th step at the latest.
fn beta_fraction(a: f64, b: f64, x: f64, y: f64, lambda: f64) -> f64 {
    let mut value = a / (a + 1.0) * (lambda + 1.0);
    // Successive convergents as ratios of numerators and of denominators (Lentz's method). All terms are positive.
    let (mut numerators, mut denominators) = (value, f64::INFINITY);
    let mut n = 1.0;
    while n < b {
        let scale = x / (a + 2.0 * n - 1.0);
        let shared = n * (b - n) * scale;
        let alpha = (a + n - 1.0) * (a + b + n - 1.0) * scale * shared;
        let beta = n + shared + (a + n) / (a + 2.0 * n + 1.0) * (lambda + 1.0 + n * (1.0 + y));
        numerators = beta + alpha / numerators;
        denominators = beta + alpha / denominators;
        let change = numerators / denominators;
        value *= change;
        if (change - 1.0).abs() < 1e-13 {
            break;
        }
        n += 1.0;
    }
    value
}

#[cfg(test)]
mod tests {
    use std::f64::consts::LN_10;

    use statrs::distribution::{Binomial, Discrete};

    use super::*;

    #[test]
    fn matches_fifty_digit_arithmetic() {
        let rows: Vec<&str> = include_str!("../../tests/fixtures/ddg_pvalues.tsv").lines().skip(1).collect();
        assert_eq!(rows.len(), 273);
        for row in rows {
            let fields: Vec<f64> = row.split('\t').map(|field| field.parse().unwrap()).collect();
            let [cells, total, detected, capture, expected] = fields[..] else { panic!("{row}") };
            let ln_miss = total / cells / capture * (-capture).ln_1p();
            let found = ln_lower_tail(cells as u64, detected as u64, ln_miss) / LN_10;
            assert!((found - expected).abs() <= (1e-12 * expected.abs()).max(1e-9), "{row}: {found}");
        }
    }

    #[test]
    fn matches_the_sum_of_terms_on_both_sides_of_the_mean() {
        for (trials, hit) in [(1, 0.3), (7, 0.5), (40, 0.02), (40, 0.97), (300, 0.4)] {
            let binomial = Binomial::new(hit, trials).unwrap();
            let mut sum = 0.0;
            for successes in 0..=trials {
                sum += binomial.pmf(successes);
                let found = ln_lower_tail(trials, successes, f64::ln_1p(-hit));
                assert!((found - f64::ln(sum)).abs() < 1e-10, "{successes} of {trials} at {hit}");
            }
        }
    }

    #[test]
    fn an_odd_number_of_fair_trials_splits_evenly() {
        for trials in [101, 1_000_001, 100_000_001] {
            assert!((ln_lower_tail(trials, trials / 2, 0.5f64.ln()).exp() - 0.5).abs() < 1e-10);
        }
    }

    #[test]
    fn certain_outcomes_are_exact() {
        assert_eq!(ln_lower_tail(10, 3, 0.0), 0.0);
        assert_eq!(ln_lower_tail(10, 3, f64::NEG_INFINITY), f64::NEG_INFINITY);
        assert_eq!(ln_lower_tail(10, 10, f64::NEG_INFINITY), 0.0);
    }
}
