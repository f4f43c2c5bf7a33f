//! The uncertainty of a mean over repeats.

use statrs::distribution::{ContinuousCDF, StudentsT};

use super::sample::mean_and_variance;

/// A mean with its 95% Student-t interval. What too few values leave undefined is NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct MeanInterval {
    pub mean: f64,
    pub low: f64,
    pub high: f64,
}

impl MeanInterval {
    /// mean ± t(0.975, n − 1) sd / √n, over the values that are not NaN.
    pub fn of(values: impl IntoIterator<Item = f64>) -> Self {
        let values: Vec<f64> = values.into_iter().filter(|value| !value.is_nan()).collect();
        let n = values.len() as f64;
        let (mean, variance) = mean_and_variance(&values);
        let quantile = StudentsT::new(0.0, 1.0, n - 1.0).map_or(f64::NAN, |student| student.inverse_cdf(0.975));
        let reach = quantile * (variance / n).sqrt();
        Self { mean, low: mean - reach, high: mean + reach }
    }

    /// Cuts the interval to the values that are possible.
    pub fn within(self, least: f64, most: f64) -> Self {
        Self { mean: self.mean, low: self.low.clamp(least, most), high: self.high.clamp(least, most) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn uses_the_t_quantile() {
        // The standard error is 1/√2, and t(0.975, 4) = 2.776445.
        let interval = MeanInterval::of([1.0, 2.0, f64::NAN, 3.0, 4.0, 5.0]);
        assert_eq!(interval.mean, 3.0);
        assert!((interval.high - 3.0 - 2.776_445 / 2f64.sqrt()).abs() < 1e-6);
    }

    #[test]
    fn one_value_has_no_interval() {
        let interval = MeanInterval::of([0.5]).within(0.0, 1.0);
        assert!(interval.mean == 0.5 && interval.low.is_nan() && interval.high.is_nan());
        assert!(MeanInterval::of([]).mean.is_nan());
    }
}
