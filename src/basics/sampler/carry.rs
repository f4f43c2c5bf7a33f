//! Moves of the trend that carry the genes along.
//!
//! In sparse data most genes say little about their own `delta`, so they follow the trend while the trend, given the
//! genes, can hardly move. These moves change the trend and shift each gene by the share that its prior decides
//! (partial non-centring: Papaspiliopoulos, Roberts and Skold 2007).
//!
//! Genes move on the scale of their *height*, `ln(delta - LEAST_DELTA)`. Counts that are nearly Poisson put many genes
//! close to that limit, and on the scale of `ln delta` one of them would veto almost every move.

use rand::RngExt;
use rand_distr::StandardNormal;

use super::Problem;
use super::genes::{Genes, delta_information};
use super::trend::{Cholesky, Coefficients, Design, Trend};
use super::walk::{Random, Walk};
use crate::basics::model::LEAST_DELTA;
use crate::basics::vector::{exp, ln, vectorised};
use crate::stats::sample::dot;

/// The Fisher information of a Student-t with 5 degrees of freedom about its location, in units of `1 / sigma2`.
const T_INFORMATION: f64 = 0.75;

/// The step of the finite difference that gives the gradient. Its error lowers acceptance but biases nothing.
const DIFFERENCE: f64 = 1e-4;

pub struct Carry {
    /// For each gene, the share of a change in the trend that its height follows.
    shares: Vec<f64>,
    /// For each gene, about how sharply its log density bends along such a move, in units of `1 / sigma2`.
    curvatures: Vec<f64>,
    /// Shifts in each sweep.
    shifts: usize,
    shift: Walk,
    stretch: Walk,
}

impl Carry {
    pub fn new(genes: usize) -> Self {
        let (shares, curvatures) = (vec![0.0; genes], vec![T_INFORMATION; genes]);
        Carry { shares, curvatures, shifts: 1, shift: Walk::new(0.3), stretch: Walk::new(2.0 / (genes as f64).sqrt()) }
    }

    /// Sets the shares and curvatures from what warm-up has learnt.
    pub fn refit(&mut self, problem: &Problem, genes: &Genes, trend: &Trend) {
        let (cells, prior, p) = (problem.counts.cells() as f64, T_INFORMATION / trend.sigma2, &genes.proposal);
        for (i, (share, curvature)) in self.shares.iter_mut().zip(&mut self.curvatures).enumerate() {
            let information = delta_information(cells, p.delta_mean[i].exp() * problem.counts.gene_totals[i] / cells);
            *share = prior / (prior + information);
            let bend = |sds: f64| {
                // How much of a step in height shows in ln delta.
                let grip = (1.0 - LEAST_DELTA / (p.delta_mean[i] + sds * p.delta_sd[i]).exp()).max(0.0);
                prior * (1.0 - *share * grip).powi(2) + share.powi(2) * grip * (information * grip + 1.0 - grip)
            };
            *curvature = trend.sigma2 * (bend(-1.0) + bend(1.0)) / 2.0;
        }
        // Where nearly all genes only follow the trend, its posterior is far from Gaussian and needs more tries.
        let mean_share = self.shares.iter().sum::<f64>() / self.shares.len() as f64;
        self.shifts = 1 + (5.0 * mean_share.powi(4)) as usize;
    }

    pub fn tune(&mut self) {
        self.shift.tune(1.0);
        self.stretch.tune(1.0);
    }

    pub fn update(&mut self, problem: &Problem, genes: &mut Genes, trend: &mut Trend, random: &mut Random) {
        let design = Design::new(trend.centres, &genes.current.log_mu);
        let factor = design.factor(&self.curvatures);
        for _ in 0..self.shifts {
            self.shift(problem, genes, trend, (&design, &factor), random);
        }
        self.stretch(problem, genes, trend, random);
    }

    /// Changes `beta` by a Langevin step, preconditioned by the approximate posterior precision along the move.
    fn shift(
        &mut self,
        problem: &Problem,
        genes: &mut Genes,
        trend: &mut Trend,
        (design, factor): (&Design, &Cholesky),
        random: &mut Random,
    ) {
        // In coordinates where that posterior is standard, a size of 1 would be an independent draw from it.
        let (noise_sd, sigma) = (self.shift.size, trend.sigma2.sqrt());
        let drift = 1.0 - (1.0 - noise_sd * noise_sd).sqrt();
        let forward = self.gradient(problem, genes, trend, design, factor);
        let noise: Coefficients = std::array::from_fn(|_| random.sample(StandardNormal));
        let step: Coefficients = std::array::from_fn(|k| drift * forward[k] + noise_sd * noise[k]);
        let change = factor.solve_upper(step).map(|change| change * sigma);
        let moved = Trend { beta: std::array::from_fn(|k| trend.beta[k] + change[k]), ..*trend };
        let rises = design.combine(&change).iter().zip(&self.shares).map(|(rise, share)| rise * share).collect();
        let gain = total_gain(&try_rises(problem, genes, &moved, rises), trend, &moved);

        let start = genes.current.clone();
        genes.adopt_trial();
        let backward = self.gradient(problem, genes, &moved, design, factor);
        let reverse: Coefficients = std::array::from_fn(|k| (step[k] + drift * backward[k]) / noise_sd);
        if self.shift.accepts(random, gain + (dot(&noise, &noise) - dot(&reverse, &reverse)) / 2.0) {
            *trend = moved;
        } else {
            genes.current = start;
        }
    }

    /// The gradient of the log density along the move, in standardised coordinates.
    fn gradient(
        &self,
        problem: &Problem,
        genes: &mut Genes,
        trend: &Trend,
        design: &Design,
        factor: &Cholesky,
    ) -> Coefficients {
        // Raising the intercept raises the trend at every gene, so one evaluation gives each gene's own derivative.
        let mut raised = trend.clone();
        raised.beta[0] += DIFFERENCE;
        let rises = self.shares.iter().map(|share| share * DIFFERENCE).collect();
        let (gains, sigma) = (design.project(&try_rises(problem, genes, &raised, rises)), trend.sigma2.sqrt());
        factor.solve_lower(std::array::from_fn(|k| gains[k] / DIFFERENCE * sigma - trend.beta[k] / sigma))
    }

    /// Changes `sigma`, and stretches each height's distance from the trend with it.
    fn stretch(&mut self, problem: &Problem, genes: &mut Genes, trend: &mut Trend, random: &mut Random) {
        let step = self.stretch.propose(random);
        let moved = Trend { sigma2: trend.sigma2 * (2.0 * step).exp(), ..*trend };
        let mut rises = vec![0.0; self.shares.len()];
        trend.residuals(&genes.current.log_mu, &genes.current.log_delta, &mut rises);
        vectorised(
            #[inline(always)]
            || {
                for ((value, &log_delta), share) in rises.iter_mut().zip(&genes.current.log_delta).zip(&self.shares) {
                    *value = (*value + height(log_delta) - log_delta) * (exp(share * step) - 1.0);
                }
            },
        );
        let gain = total_gain(&try_rises(problem, genes, &moved, rises), trend, &moved);
        if self.stretch.accepts(random, gain + step * self.shares.iter().sum::<f64>()) {
            genes.adopt_trial();
            *trend = moved;
        }
    }
}

#[inline(always)]
fn height(log_delta: f64) -> f64 {
    ln((exp(log_delta) - LEAST_DELTA).max(f64::MIN_POSITIVE))
}

/// Evaluates the genes under `trend` with `rises` added to their heights. Gives each gene's gain in the log density of
/// its height, which is that of `ln delta` plus the log Jacobian `height - ln delta`.
fn try_rises(problem: &Problem, genes: &mut Genes, trend: &Trend, rises: Vec<f64>) -> Vec<f64> {
    let (current, trial) = (&genes.current, &mut genes.trial);
    trial.log_mu.clone_from(&current.log_mu);
    vectorised(
        #[inline(always)]
        || {
            for ((new, &old), &rise) in trial.log_delta.iter_mut().zip(&current.log_delta).zip(&rises) {
                *new = ln(LEAST_DELTA + (exp(old) - LEAST_DELTA).max(0.0) * exp(rise));
            }
        },
    );
    genes.evaluate_trial(problem, Some(trend));
    let (current, trial) = (&genes.current, &genes.trial);
    let gain = |(i, rise)| trial.density(i) - current.density(i) + rise - (trial.log_delta[i] - current.log_delta[i]);
    rises.into_iter().enumerate().map(gain).collect()
}

fn total_gain(of_genes: &[f64], from: &Trend, to: &Trend) -> f64 {
    of_genes.iter().sum::<f64>() + to.log_hyperprior(of_genes.len()) - from.log_hyperprior(of_genes.len())
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;

    use super::*;
    use crate::basics::sampler::Chain;
    use crate::basics::{Anchors, Group, Model};

    /// The other moves of a sweep hide a fault in these from whole-sampler calibration, so they are checked alone: if
    /// they keep the posterior, they change no statistic of a posterior draw on average.
    #[test]
    fn the_moves_keep_the_posterior_also_at_the_limit_of_delta() {
        let mut random = Random::seed_from_u64(1);
        let mut count =
            |gene: usize| random.sample(rand_distr::Poisson::new(1.4_f64.powi(gene as i32)).unwrap()) as u32;
        let counts = ndarray::Array2::from_shape_fn((20, 24), |(_, gene)| count(gene));
        let group = Group::from_dense(&counts, vec![0; 20], None);
        let anchors = Anchors::estimate(&group, &Model::CURRENT);
        let problem = Problem::new(&group, &Model::CURRENT, &anchors);
        let mut chain = Chain::start(&problem, 1);
        chain.warm_up(200, || ());
        let statistics = |genes: &Genes, trend: &Trend| {
            let heights = genes.current.log_delta.iter().map(|&log_delta| height(log_delta)).sum();
            [trend.sigma2.ln(), dot(&trend.beta, &trend.beta) / trend.sigma2, trend.beta[0], heights]
        };
        let mut sums = [(0.0, 0.0); 4];
        for _ in 0..2_000 {
            chain.sweep();
            let (genes, trend) = (&mut chain.genes, chain.trend.as_mut().unwrap());
            genes.current.evaluate_prior(&problem, Some(trend));
            let before = statistics(genes, trend);
            (0..4).for_each(|_| chain.carry.update(&problem, genes, trend, &mut chain.random));
            for ((sum, squares), (after, before)) in sums.iter_mut().zip(statistics(genes, trend).iter().zip(before)) {
                (*sum, *squares) = (*sum + after - before, *squares + (after - before).powi(2));
            }
        }
        let scores = sums.map(|(sum, squares)| sum / squares.sqrt());
        assert!(scores.iter().all(|score| score.abs() < 4.0), "{scores:?}");
    }
}
