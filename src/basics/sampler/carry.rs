//! Moves of the trend that carry the genes along.
//!
//! In sparse data most genes say little about their own `delta`, so they follow the trend while the trend, given the
//! genes, can hardly move. These moves change the trend and shift each `ln delta` by the share that its prior decides
//! (partial non-centring: Papaspiliopoulos, Roberts and Skold 2007).

use rand::RngExt;
use rand_distr::StandardNormal;

use super::Problem;
use super::genes::{Genes, delta_information};
use super::trend::{Cholesky, Coefficients, Design, Trend};
use super::walk::{Random, Walk};
use crate::stats::chain::dot;

/// The Fisher information of a Student-t with 5 degrees of freedom about its location, in units of `1 / sigma2`.
const T_INFORMATION: f64 = 0.75;

/// The step of the finite difference that gives the gradient. Its error lowers acceptance but biases nothing.
const DIFFERENCE: f64 = 1e-4;

pub struct Carry {
    /// For each gene, the share of a change in the trend that its `ln delta` follows.
    shares: Vec<f64>,
    shift: Walk,
    stretch: Walk,
}

impl Carry {
    pub fn new(genes: usize) -> Self {
        Carry { shares: vec![0.0; genes], shift: Walk::new(0.3), stretch: Walk::new(2.0 / (genes as f64).sqrt()) }
    }

    /// Sets the shares from what warm-up has learnt.
    pub fn refit(&mut self, problem: &Problem, genes: &Genes, trend: &Trend) {
        let (cells, prior) = (problem.counts.cells() as f64, T_INFORMATION / trend.sigma2);
        for (i, share) in self.shares.iter_mut().enumerate() {
            let excess = genes.proposal.delta_mean[i].exp() * problem.counts.gene_totals[i] / cells;
            *share = prior / (prior + delta_information(cells, excess));
        }
    }

    pub fn tune(&mut self) {
        self.shift.tune(1.0);
        self.stretch.tune(1.0);
    }

    /// Changes `beta` by a Langevin step, preconditioned by the approximate posterior precision along the move.
    pub fn shift(&mut self, problem: &Problem, genes: &mut Genes, trend: &mut Trend, random: &mut Random) {
        let design = Design::new(trend.centres, &genes.current.log_mu);
        let factor = design.factor(&self.shares.iter().map(|share| T_INFORMATION * (1.0 - share)).collect::<Vec<_>>());
        // In coordinates where that posterior is standard, a size of 1 would be an independent draw from it.
        let (noise_sd, sigma) = (self.shift.size, trend.sigma2.sqrt());
        let drift = 1.0 - (1.0 - noise_sd * noise_sd).sqrt();
        let forward = self.gradient(problem, genes, trend, &design, &factor);
        let noise: Coefficients = std::array::from_fn(|_| random.sample(StandardNormal));
        let step: Coefficients = std::array::from_fn(|k| drift * forward[k] + noise_sd * noise[k]);
        let moved = self.try_shift(problem, genes, trend, factor.solve_upper(step).map(|change| change * sigma));
        let count = problem.counts.genes();
        let gain = genes.trial_gain() + moved.log_hyperprior(count) - trend.log_hyperprior(count);

        let start = genes.current.clone();
        genes.adopt_trial();
        let backward = self.gradient(problem, genes, &moved, &design, &factor);
        let reverse: Coefficients = std::array::from_fn(|k| (step[k] + drift * backward[k]) / noise_sd);
        if self.shift.accepts(random, gain + (dot(&noise, &noise) - dot(&reverse, &reverse)) / 2.0) {
            *trend = moved;
        } else {
            genes.current = start;
        }
    }

    /// Evaluates the genes as they would be after `change` was added to `beta`, and returns that trend.
    fn try_shift(&self, problem: &Problem, genes: &mut Genes, trend: &Trend, change: Coefficients) -> Trend {
        let (current, trial) = (&genes.current, &mut genes.trial);
        trial.log_mu.clone_from(&current.log_mu);
        Trend { beta: change, ..*trend }.residuals(&current.log_mu, &current.log_delta, &mut trial.log_delta);
        for ((new, old), share) in trial.log_delta.iter_mut().zip(&current.log_delta).zip(&self.shares) {
            *new = old + share * (old - *new);
        }
        let moved = Trend { beta: std::array::from_fn(|k| trend.beta[k] + change[k]), ..*trend };
        genes.evaluate_trial(problem, Some(&moved));
        moved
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
        self.try_shift(problem, genes, trend, std::array::from_fn(|k| if k == 0 { DIFFERENCE } else { 0.0 }));
        let slope = |i: usize| (genes.trial.density(i) - genes.current.density(i)) / DIFFERENCE;
        let of_genes = design.project(&(0..self.shares.len()).map(slope).collect::<Vec<_>>());
        let sigma = trend.sigma2.sqrt();
        factor.solve_lower(std::array::from_fn(|k| of_genes[k] * sigma - trend.beta[k] / sigma))
    }

    /// Changes `sigma` and stretches the residuals with it.
    pub fn stretch(&mut self, problem: &Problem, genes: &mut Genes, trend: &mut Trend, random: &mut Random) {
        let step = self.stretch.propose(random);
        let moved = Trend { sigma2: trend.sigma2 * (2.0 * step).exp(), ..*trend };
        let (current, trial) = (&genes.current, &mut genes.trial);
        trial.log_mu.clone_from(&current.log_mu);
        trend.residuals(&current.log_mu, &current.log_delta, &mut trial.log_delta);
        for ((value, old), share) in trial.log_delta.iter_mut().zip(&current.log_delta).zip(&self.shares) {
            *value = old + *value * (crate::basics::vector::exp(share * step) - 1.0);
        }
        genes.evaluate_trial(problem, Some(&moved));
        let (count, jacobian) = (self.shares.len(), step * self.shares.iter().sum::<f64>());
        let ratio = genes.trial_gain() + moved.log_hyperprior(count) - trend.log_hyperprior(count) + jacobian;
        if self.stretch.accepts(random, ratio) {
            genes.adopt_trial();
            *trend = moved;
        }
    }
}
