//! Expression with the cells' capture and content taken out.

use sprs::CsVecView;

use super::draws::{Draws, Parameter};
use super::vector::{exponentials, vectorised};
use crate::stats::sample::median;

/// Rates are averaged over at most this many evenly spaced draws, since each costs a pass over the dense matrix.
const RATE_DRAWS: usize = 500;

/// Denoises the cells of one fitted group, one at a time.
pub struct Denoiser<'a> {
    draws: &'a Draws,
    stride: usize,
    /// For each draw that is used, every gene's value.
    mu: Vec<Vec<f64>>,
    delta: Vec<Vec<f64>>,
    median_mu: Vec<f64>,
}

impl<'a> Denoiser<'a> {
    pub fn new(draws: &'a Draws) -> Self {
        let stride = draws.count().div_ceil(RATE_DRAWS);
        let [mu, delta] = [Parameter::LogMu, Parameter::LogDelta].map(|parameter| {
            draws[parameter].columns().into_iter().step_by(stride).map(|draw| exponentials(&draw.to_vec())).collect()
        });
        let median_mu = (0..draws.rows(Parameter::LogMu)).map(|gene| draws.median_mu(gene)).collect();
        Denoiser { draws, stride, mu, delta, median_mu }
    }

    /// The draws of a cell's `c = phi nu`.
    fn scales(&self, cell: usize) -> Vec<f64> {
        (0..self.draws.count()).map(|draw| self.draws.with_content(Parameter::LogNu, cell, draw).exp()).collect()
    }

    /// The cell's `counts`, each over the posterior median of its `phi nu`.
    pub fn counts(&self, cell: usize, counts: CsVecView<u32>) -> Vec<f64> {
        let scale = median(&mut self.scales(cell));
        counts.to_dense().iter().map(|&count| f64::from(count) / scale).collect()
    }

    /// Each gene's expression in the cell, shrunk towards the gene's mean: the posterior median of `mu` times the
    /// posterior mean of the cell's own factor, which is that of `(x + 1/delta) / (c mu + 1/delta)`.
    pub fn rates(&self, cell: usize, counts: CsVecView<u32>) -> Vec<f64> {
        let observed: Vec<f64> = counts.to_dense().iter().map(|&count| f64::from(count)).collect();
        let mut sums = vec![0.0; observed.len()];
        let genes = self.mu.iter().zip(&self.delta);
        for (scale, (mu, delta)) in self.scales(cell).into_iter().step_by(self.stride).zip(genes) {
            vectorised(
                #[inline(always)]
                || {
                    for ((sum, x), (mu, delta)) in sums.iter_mut().zip(&observed).zip(mu.iter().zip(delta)) {
                        *sum += (x * delta + 1.0) / (scale * mu * delta + 1.0);
                    }
                },
            );
        }
        sums.iter().zip(&self.median_mu).map(|(sum, median)| median * sum / self.mu.len() as f64).collect()
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn counts_and_rates_match_a_worked_example() {
        let mut draws = Draws::default();
        draws[Parameter::LogMu] = array![[2.0, 4.0], [1.0, 1.0]].mapv(f32::ln);
        draws[Parameter::LogDelta] = array![[0.5, 1.0], [1.0, 1.0]].mapv(f32::ln);
        draws[Parameter::LogNu] = array![[0.5, 1.0]].mapv(f32::ln);
        draws[Parameter::LogPhi] = array![[2.0, 3.0]].mapv(f32::ln);
        let (denoiser, cell) = (Denoiser::new(&draws), sprs::CsVec::new(2, vec![0], vec![6]));
        let found = [denoiser.counts(0, cell.view()), denoiser.rates(0, cell.view())].concat();
        let expected = [3.0, 0.0, 3.0 * (8.0 / 4.0 + 7.0 / 13.0) / 2.0, (1.0 / 2.0 + 1.0 / 4.0) / 2.0];
        assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() < 1e-6), "{found:?}");
    }
}
