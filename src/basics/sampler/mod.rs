//! One Markov chain over a group's posterior.
//!
//! All tuning happens in warm-up. Afterwards every move is a fixed Metropolis-Hastings or Gibbs step.

mod carry;
mod cells;
mod counts;
mod genes;
mod likelihood;
mod nodes;
mod proposal;
mod trend;
mod walk;

use rand::{RngExt, SeedableRng};

use self::carry::Carry;
use self::cells::Cells;
use self::counts::Counts;
use self::genes::Genes;
use self::proposal::Move;
use self::trend::Trend;
use self::walk::Random;
use super::draws::{Parameter, Recording};
use super::{Anchors, Group, Model};

/// What the chains of one group share.
pub struct Problem<'a> {
    group: &'a Group,
    model: &'a Model,
    anchors: &'a Anchors,
    counts: Counts,
    /// In the order of `counts`.
    prior_means: Vec<f64>,
    /// How many genes, from the first, are outside the constraint on the mean of `ln mu`. With spike-ins, all are.
    free_genes: usize,
}

impl<'a> Problem<'a> {
    pub fn new(group: &'a Group, model: &'a Model, anchors: &'a Anchors) -> Self {
        let counts = Counts::new(group);
        let unseen = counts.gene_totals.partition_point(|&total| total == 0.0);
        Problem {
            prior_means: counts.order.iter().map(|&gene| anchors.prior_means[gene]).collect(),
            free_genes: if group.spikes.is_some() { counts.genes() } else { unseen },
            group,
            model,
            anchors,
            counts,
        }
    }
}

pub struct Chain<'a> {
    problem: &'a Problem<'a>,
    random: Random,
    cells: Cells,
    genes: Genes,
    trend: Option<Trend>,
    carry: Carry,
    sweeps: usize,
}

impl<'a> Chain<'a> {
    pub fn start(problem: &'a Problem<'a>, seed: u64) -> Self {
        let mut random = Random::seed_from_u64(seed);
        let mut cells = Cells::start(problem, &mut random);
        let genes = Genes::start(problem, &mut cells, &mut random);
        let mut trend = problem.model.regression.then(|| Trend::start(problem.anchors.centres));
        if let Some(trend) = &mut trend {
            trend.update(&genes.current.log_mu, &genes.current.log_delta, &mut random);
        }
        Chain { problem, random, cells, genes, trend, carry: Carry::new(problem.counts.genes()), sweeps: 0 }
    }

    /// Runs `sweeps` sweeps while learning the proposals, in windows that double in length. Calls `tick` after each.
    pub fn warm_up(&mut self, sweeps: usize, tick: impl Fn()) {
        for done in 1..=sweeps {
            let early = done <= sweeps / 4;
            self.sweep_with(early);
            self.genes.proposal.observe(&self.genes.current.log_mu, &self.genes.current.log_delta, self.cells.level());
            if done % (if early { 4 } else { 25 }) == 0 {
                self.cells.tune();
                self.genes.tune();
                self.carry.tune();
            }
            if (0..6).any(|halvings| done == sweeps >> halvings) {
                self.genes.proposal.refit();
                if let Some(trend) = &self.trend {
                    self.carry.refit(self.problem, &self.genes, trend);
                }
            }
            tick();
        }
    }

    pub fn sweep(&mut self) {
        self.sweep_with(self.sweeps.is_multiple_of(4));
    }

    fn sweep_with(&mut self, near_moves: bool) {
        let Chain { problem, random, cells, genes, trend, carry, sweeps } = self;
        // Only a change of the cells costs passes over the counts, and genes depend little on any one cell.
        if sweeps.is_multiple_of(2) {
            cells.update(problem, &genes.current.log_mu, &genes.current.log_delta, random);
            genes.condition_on(problem, cells, trend.as_ref());
        } else if trend.is_some() {
            genes.current.evaluate_prior(problem, trend.as_ref());
        }
        *sweeps += 1;
        if let Some(trend) = trend {
            carry.update(problem, genes, trend, random);
        }
        let tied = problem.counts.genes() - problem.free_genes;
        for kind in near_moves.then_some(Move::Near).into_iter().chain([Move::Fresh; 2]) {
            genes.move_each(problem, trend.as_ref(), kind, random);
            if tied > 1 {
                // Gaps of every order of magnitude let expression flow between all genes.
                let gap = (tied as f64 / 2.0).powf(random.random()) as usize;
                genes.move_pairs(problem, trend.as_ref(), Some(kind), gap, random);
            }
        }
        if tied > 1 {
            genes.move_pairs(problem, trend.as_ref(), None, random.random_range(1..=8), random);
        }
        genes.move_scale(problem, cells, trend.as_ref(), random);
        if let Some(trend) = trend {
            trend.update(&genes.current.log_mu, &genes.current.log_delta, random);
        }
    }

    /// Appends the current state, with genes in the group's order.
    pub fn record(&self, recording: &mut Recording) {
        let (genes, cells, order) = (&self.genes.current, &self.cells, &self.problem.counts.order);
        recording.push_permuted(Parameter::LogMu, &genes.log_mu, order);
        recording.push_permuted(Parameter::LogDelta, &genes.log_delta, order);
        recording.push(Parameter::LogNu, cells.log_nu.iter().copied());
        recording.push(Parameter::LogS, cells.log_s.iter().copied());
        recording.push(Parameter::Theta, cells.batches.iter().map(|batch| batch.theta));
        if self.problem.group.spikes.is_some() {
            recording.push(Parameter::LogPhi, cells.log_c.iter().zip(&cells.log_nu).map(|(c, nu)| c - nu));
        }
        if let Some(trend) = &self.trend {
            let mut epsilon = vec![0.0; order.len()];
            trend.residuals(&genes.log_mu, &genes.log_delta, &mut epsilon);
            recording.push_permuted(Parameter::Epsilon, &epsilon, order);
            recording.push(Parameter::Beta, trend.beta);
            recording.push(Parameter::Sigma2, [trend.sigma2]);
        }
    }
}
