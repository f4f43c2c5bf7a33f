//! Summaries and diagnostics of Markov chain draws.

use statrs::distribution::{ContinuousCDF, Normal};

use super::sample::{centre, dot, mean_and_variance, quantile};

/// The share of draws in a highest-density interval.
const INTERVAL_MASS: f64 = 0.95;

/// Autocorrelations are summed no further than this. A chain that needs more has a tiny effective size either way.
const LONGEST_LAG: usize = 500;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Summary {
    pub median: f64,
    pub mean: f64,
    pub sd: f64,
    /// The ends of the shortest interval that holds 95% of the draws.
    pub lower: f64,
    pub upper: f64,
    /// The bulk effective sample size.
    pub ess: f64,
    /// The rank-normalised split R-hat.
    pub r_hat: f64,
}

/// Summarises many parameters that have the same number of draws.
///
/// The diagnostics follow Vehtari, Gelman, Simpson, Carpenter and Burkner (2021): draws are replaced by the normal
/// scores of their ranks, and each chain is split in halves.
pub struct Summariser {
    scores: Vec<f64>,
    chains: usize,
}

impl Summariser {
    /// For `draws` values that hold `chains` equally long chains, each of at least 8 draws, one after the other.
    pub fn new(draws: usize, chains: usize) -> Self {
        let score = |rank: usize| Normal::standard().inverse_cdf((rank as f64 + 0.625) / (draws as f64 + 0.25));
        Summariser { scores: (0..draws).map(score).collect(), chains }
    }

    pub fn summarise(&self, draws: &[f32]) -> Summary {
        // Integer keys that order like the floats sort several times faster than the floats would.
        let key = |value: f32| value.to_bits() ^ ((value.to_bits() as i32 >> 31) as u32 | 1 << 31);
        let mut keys: Vec<u64> = (0..).zip(draws).map(|(place, &value)| u64::from(key(value)) << 32 | place).collect();
        keys.sort_unstable();
        let place = |key: u64| key as u32 as usize;
        let sorted: Vec<f64> = keys.iter().map(|&key| f64::from(draws[place(key)])).collect();
        let (mut scores, mut rank) = (vec![0.0; draws.len()], 0);
        for ties in keys.chunk_by(|a, b| a >> 32 == b >> 32) {
            let score = (self.scores[rank + (ties.len() - 1) / 2] + self.scores[rank + ties.len() / 2]) / 2.0;
            ties.iter().for_each(|&key| scores[place(key)] = score);
            rank += ties.len();
        }
        let (ess, r_hat) = split_diagnostics(&mut scores, self.chains);
        let (mean, variance) = mean_and_variance(&sorted);
        let span = ((INTERVAL_MASS * sorted.len() as f64).round() as usize).min(sorted.len() - 1);
        let intervals = sorted.iter().copied().zip(sorted[span..].iter().copied());
        let (lower, upper) = intervals.min_by(|a, b| (a.1 - a.0).total_cmp(&(b.1 - b.0))).unwrap_or((mean, mean));
        Summary { median: quantile(&sorted, 0.5), mean, sd: variance.sqrt(), lower, upper, ess, r_hat }
    }
}

/// The effective sample size and R-hat over the halves of the chains. Chains that never move give 0 and infinity.
fn split_diagnostics(values: &mut [f64], chains: usize) -> (f64, f64) {
    let length = values.len() / chains;
    let half = length / 2;
    let mut halves: Vec<&mut [f64]> = Vec::new();
    for chain in values.chunks_exact_mut(length) {
        let (first, second) = chain.split_at_mut(length - half);
        halves.extend([&mut first[..half], second]);
    }
    let means: Vec<f64> = halves.iter_mut().map(|half| centre(half)).collect();
    let draws = (half * halves.len()) as f64;
    let autocovariance = |lag: usize| halves.iter().map(|half| dot(half, &half[lag..])).sum::<f64>() / draws;
    let within = autocovariance(0) * half as f64 / (half as f64 - 1.0);
    if within < 1e-20 {
        return (0.0, f64::INFINITY);
    }
    let pooled = autocovariance(0) + mean_and_variance(&means).1;
    let correlation = |lag: usize| if lag == 0 { 1.0 } else { 1.0 - (within - autocovariance(lag)) / pooled };
    // Geyer's (1992) rule: sums of neighbouring correlations are positive and falling, and the rest is noise.
    let (mut time, mut previous) = (-1.0, f64::INFINITY);
    for lag in (0..(half - 1).min(LONGEST_LAG)).step_by(2) {
        let even = correlation(lag);
        let pair = even + correlation(lag + 1);
        if pair <= 0.0 {
            time += even.max(0.0);
            break;
        }
        previous = previous.min(pair);
        time += 2.0 * previous;
    }
    (draws / f64::max(time, 1.0 / draws.log10()), (pooled / within).sqrt())
}

/// The effective sample size from the spectral density at zero of an autoregression, as in R's `coda`.
///
/// Yule-Walker fits of order 0 to `10 log10 N` are compared by AIC. With the best one's innovation variance `v` and
/// order `p`, the size is `N var (1 - sum of coefficients)^2 / (v N / (N - p - 1))`.
pub fn autoregressive_ess(mut values: Vec<f64>) -> f64 {
    let draws = values.len() as f64;
    centre(&mut values);
    let orders = ((10.0 * draws.log10()) as usize).min(values.len().saturating_sub(2));
    let covariances: Vec<f64> = (0..=orders).map(|lag| dot(&values, &values[lag..]) / draws).collect();
    let mut innovation = covariances[0];
    if innovation == 0.0 {
        return 0.0;
    }
    let variance = innovation * draws / (draws - 1.0);
    let (mut best_criterion, mut best) = (draws * innovation.ln(), draws);
    let mut coefficients: Vec<f64> = Vec::new();
    for order in 1..=orders {
        // The Levinson-Durbin recursion.
        let predicted: f64 = coefficients.iter().zip(covariances[1..order].iter().rev()).map(|(a, c)| a * c).sum();
        let last = (covariances[order] - predicted) / innovation;
        let shorter = coefficients.iter().zip(coefficients.iter().rev());
        coefficients = shorter.map(|(own, mirror)| own - last * mirror).chain([last]).collect();
        innovation *= 1.0 - last * last;
        let criterion = draws * innovation.ln() + 2.0 * order as f64;
        if criterion < best_criterion {
            let gain = 1.0 - coefficients.iter().sum::<f64>();
            (best_criterion, best) = (criterion, variance * gain * gain * (draws - order as f64 - 1.0) / innovation);
        }
    }
    best
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};

    use super::*;

    /// A stationary Gaussian autoregression of unit variance, whose effective size is `N (1 - rho) / (1 + rho)`.
    fn autoregression(rho: f64, len: usize) -> Vec<f32> {
        let mut random = rand::rngs::Xoshiro256PlusPlus::seed_from_u64(3);
        let mut normal = || random.sample::<f64, _>(rand_distr::StandardNormal);
        let mut value = normal();
        let step = |_| {
            value = rho * value + (1.0 - rho * rho).sqrt() * normal();
            value as f32
        };
        (0..len).map(step).collect()
    }

    #[test]
    fn both_effective_sizes_match_theory() {
        let summariser = Summariser::new(80_000, 2);
        for rho in [-0.3, 0.0, 0.5, 0.9] {
            let (draws, expected) = (autoregression(rho, 80_000), 80_000.0 * (1.0 - rho) / (1.0 + rho));
            let summary = summariser.summarise(&draws);
            assert!((summary.ess / expected - 1.0).abs() < 0.1, "{rho}: {summary:?}");
            assert!(summary.r_hat < 1.005 && (summary.sd - 1.0).abs() < 0.03 && summary.median.abs() < 0.05);
            assert!((summary.upper - summary.lower - 3.92).abs() < 0.1);
            let spectral = autoregressive_ess(draws.iter().map(|&value| value.into()).collect());
            assert!((spectral / expected - 1.0).abs() < 0.1, "{rho}: {spectral}");
        }
    }

    #[test]
    fn chains_that_disagree_drift_or_stick_are_caught() {
        let summariser = Summariser::new(1_000, 2);
        let shifted = |shift: fn(usize) -> f32| -> Vec<f32> {
            autoregression(0.0, 1_000).iter().enumerate().map(|(place, value)| value + shift(place)).collect()
        };
        for draws in
            [shifted(|place| (place / 500) as f32), shifted(|place| (place % 500) as f32 / 250.0), vec![1.5; 1_000]]
        {
            let summary = summariser.summarise(&draws);
            assert!(summary.r_hat > 1.1 && summary.ess < 50.0, "{summary:?}");
        }
    }

    #[test]
    fn the_interval_of_a_skewed_sample_hugs_its_mode() {
        let exponential: Vec<f32> = (0..2_000).map(|rank| -(1.0 - (rank as f32 + 0.5) / 2_000.0).ln()).collect();
        let summary = Summariser::new(2_000, 1).summarise(&exponential);
        assert!(summary.lower < 0.001 && (summary.upper - 20_f64.ln()).abs() < 0.01, "{summary:?}");
    }
}
