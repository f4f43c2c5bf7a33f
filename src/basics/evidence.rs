//! Thresholds on posterior probabilities, calibrated by expected false discovery rate (Newton et al. 2004).

use serde::Serialize;

/// The thresholds that are tried: `0.5 + 0.00025 k`.
const GRID_POINTS: usize = 1_999;

/// A calibration that misses its target by more than this deserves a warning.
const LARGEST_MISS: f64 = 0.025;

/// How the threshold on a gene's probability is chosen.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Evidence {
    /// The threshold whose EFDR is closest to `target`, but at least `floor`; `fallback` if no probability exceeds 0.5.
    Calibrated {
        target: f64,
        floor: f64,
        fallback: f64,
    },
    Fixed(f64),
}

impl Evidence {
    /// The rule of the R package.
    pub const fn package(target: f64) -> Self {
        Evidence::Calibrated { target, floor: 2.0 / 3.0, fallback: 2.0 / 3.0 }
    }

    /// The rule of Vallejos, Richardson and Marioni (2016).
    pub const fn paper(target: f64) -> Self {
        Evidence::Calibrated { target, floor: 0.5, fallback: 0.9 }
    }

    /// Chooses the threshold for the probabilities of the genes that may be called.
    pub fn calibrate(self, mut probabilities: Vec<f64>) -> Calibration {
        probabilities.sort_by(f64::total_cmp);
        let rates = Rates::new(probabilities);
        let curve: Vec<Threshold> = (0..GRID_POINTS).map(|k| rates.at(0.5 + 0.00025 * k as f64)).collect();
        let (target, floor, fallback) = match self {
            Evidence::Fixed(probability) => return Calibration { chosen: rates.at(probability), target: None, curve },
            Evidence::Calibrated { target, floor, fallback } => (target, floor, fallback),
        };
        let miss = |k: &usize| Some((curve[*k].efdr? - target).abs());
        let least = (0..GRID_POINTS).filter_map(|k| miss(&k)).fold(f64::INFINITY, f64::min);
        let best: Vec<usize> = (0..GRID_POINTS).filter(|k| miss(k) == Some(least)).collect();
        let chosen = if best.is_empty() {
            Threshold { probability: fallback, efdr: None, efnr: None }
        } else {
            // The median of the tied places, counted from 1 and rounded to even, as R does.
            let place = ((best[(best.len() - 1) / 2] + best[best.len() / 2]) as f64 / 2.0 + 1.0).round_ties_even();
            rates.at(curve[place as usize - 1].probability.max(floor))
        };
        Calibration { chosen, target: Some(target), curve }
    }
}

/// A threshold and the error rates expected of calling the genes above it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Threshold {
    pub probability: f64,
    /// The mean of `1 - p` over the probabilities above the threshold, if there are any.
    pub efdr: Option<f64>,
    /// The mean of the other probabilities, if there are any.
    pub efnr: Option<f64>,
}

#[derive(Clone, Debug)]
pub struct Calibration {
    pub chosen: Threshold,
    pub target: Option<f64>,
    /// Every threshold that was tried, in rising order.
    pub curve: Vec<Threshold>,
}

impl Calibration {
    /// Whether the calls are expected to hold clearly more false ones than was asked for.
    pub fn exceeds_target(&self) -> bool {
        self.chosen.efdr.zip(self.target).is_some_and(|(efdr, target)| efdr > target + LARGEST_MISS)
    }
}

struct Rates {
    sorted: Vec<f64>,
    /// The sum of the first 0, 1, 2, ... probabilities.
    sums: Vec<f64>,
}

impl Rates {
    fn new(sorted: Vec<f64>) -> Self {
        let mut sums = vec![0.0];
        sorted.iter().for_each(|probability| sums.push(sums[sums.len() - 1] + probability));
        Rates { sorted, sums }
    }

    fn at(&self, probability: f64) -> Threshold {
        let (all, below) = (self.sorted.len(), self.sorted.partition_point(|&other| other <= probability));
        let efdr = (below < all).then(|| (1.0 - (self.sums[all] - self.sums[below]) / (all - below) as f64).max(0.0));
        Threshold { probability, efdr, efnr: (below > 0).then(|| self.sums[below] / below as f64) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_threshold_is_the_middle_of_those_closest_to_the_target() {
        // Thresholds from 0.70025 to 0.9 call the last two genes, with an EFDR of 0.05.
        let chosen = Evidence::package(0.05).calibrate(vec![0.1, 0.7001, 0.9001, 0.9999]).chosen;
        assert!((chosen.probability - 0.80025).abs() < 1e-12, "{chosen:?}");
        assert!((chosen.efdr.unwrap() - 0.05).abs() < 1e-12 && (chosen.efnr.unwrap() - 0.40005).abs() < 1e-12);
    }

    #[test]
    fn the_rules_differ_in_floor_and_fallback() {
        let threshold = |evidence: Evidence, probabilities: &[f64]| evidence.calibrate(probabilities.to_vec()).chosen;
        assert_eq!(threshold(Evidence::package(0.3), &[0.5501, 0.85]).probability, 2.0 / 3.0);
        assert!((threshold(Evidence::paper(0.3), &[0.5501, 0.85]).probability - 0.525).abs() < 1e-12);
        assert_eq!(threshold(Evidence::paper(0.05), &[0.2]), Threshold { probability: 0.9, efdr: None, efnr: None });
        assert_eq!(threshold(Evidence::package(0.05), &[]).probability, 2.0 / 3.0);
        assert!(Evidence::package(0.05).calibrate(vec![0.8]).exceeds_target());
    }
}
