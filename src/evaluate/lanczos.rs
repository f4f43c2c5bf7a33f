//! The leading eigenpairs of a large symmetric matrix, by block Lanczos iteration with full reorthogonalisation.
//!
//! How many pairs are needed is only known from the eigenvalues themselves, so the caller extends the basis until
//! it has seen enough. Source: Golub and Van Loan, Matrix Computations, chapter 10.

use faer::dyn_stack::{MemBuffer, MemStack};
use faer::linalg::evd::{ComputeEigenvectors, self_adjoint_evd, self_adjoint_evd_scratch};
use faer::linalg::matmul::matmul;
use faer::reborrow::{Reborrow, ReborrowMut};
use faer::{Accum, Col, Mat, MatMut, MatRef, Par};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::{Error, Result};

/// How many vectors are multiplied at once: a cache line of `f64`, at little more than the cost of one.
pub const BLOCK: usize = 8;

/// A vector that loses all but this share of its length to the basis brings no new direction.
const DEPENDENT: f64 = 1e-9;

/// A growing orthonormal basis, and the matrix as seen from within it.
pub struct Lanczos<F> {
    multiply: F,
    basis: Mat<f64>,
    /// basis' A basis; only the lower triangle is filled.
    projected: Mat<f64>,
    /// The part of A times the newest block that lies outside the basis.
    remainder: Mat<f64>,
    /// The length of the longest product so far, as a measure of A.
    magnitude: f64,
    rng: ChaCha8Rng,
}

/// Approximate eigenpairs, largest first.
pub struct Estimate {
    pub values: Vec<f64>,
    /// |A v - value v| for each pair, which bounds the error of the value.
    pub residuals: Vec<f64>,
    coefficients: Mat<f64>,
}

impl<F: Fn(MatRef<f64>) -> Mat<f64>> Lanczos<F> {
    /// `multiply` applies the matrix, of `order` rows, to at most [`BLOCK`] columns.
    pub fn new(order: usize, multiply: F) -> Self {
        Self {
            multiply,
            basis: Mat::zeros(order, 0),
            projected: Mat::new(),
            remainder: Mat::zeros(order, BLOCK),
            magnitude: 0.0,
            // The start changes nothing beyond the tolerance, so it does not follow the user's seed.
            rng: ChaCha8Rng::seed_from_u64(0),
        }
    }

    /// Grows the basis to at least `size` vectors, or to the whole space.
    pub fn extend_to(&mut self, size: usize) {
        let order = self.basis.nrows();
        self.basis.reserve(order, (size + BLOCK).min(order));
        while self.basis.ncols() < size.min(order) {
            let start = self.basis.ncols();
            let end = order.min(start + BLOCK);
            self.append_block(end);
            let mut product = (self.multiply)(self.basis.get(.., start..));
            self.magnitude = self.magnitude.max(product.norm_l2());
            // In exact arithmetic the product only touches the last two blocks; the second sweep removes rounding.
            let recent = start.saturating_sub(BLOCK);
            let along_recent = project_out(self.basis.get(.., recent..), product.as_mut());
            let mut along = project_out(self.basis.as_ref(), product.as_mut());
            let mut tail = along.get_mut(recent.., ..);
            tail += along_recent;
            self.projected.resize_with(end, end, |_, _| 0.0);
            self.projected.get_mut(start.., ..).copy_from(along.transpose());
            self.remainder = product;
        }
    }

    /// Orthonormalises the remainder into the basis, drawing a random direction wherever it has run out of new ones.
    fn append_block(&mut self, end: usize) {
        let (order, start) = self.basis.shape();
        for column in start..end {
            let mut vector = self.remainder.subcols(column - start, 1).to_owned();
            let length = vector.norm_l2();
            project_out(self.basis.get(.., start..), vector.as_mut());
            let exhausted = vector.norm_l2() <= DEPENDENT * self.magnitude;
            if exhausted {
                vector = Mat::from_fn(order, 1, |_, _| self.rng.random_range(-1.0..1.0));
            }
            if exhausted || vector.norm_l2() < 0.01 * length {
                project_out(self.basis.as_ref(), vector.as_mut());
                project_out(self.basis.as_ref(), vector.as_mut());
            }
            let length = vector.norm_l2();
            self.basis.resize_with(order, column + 1, |row, _| vector[(row, 0)] / length);
        }
    }

    /// The eigenpairs that the present basis offers.
    pub fn estimate(&self) -> Result<Estimate> {
        let size = self.basis.ncols();
        let (mut values, mut vectors) = (Col::zeros(size), Mat::zeros(size, size));
        let scratch = self_adjoint_evd_scratch::<f64>(size, ComputeEigenvectors::Yes, Par::Seq, Default::default());
        self_adjoint_evd(
            self.projected.as_ref(),
            values.as_mut().as_diagonal_mut(),
            Some(vectors.as_mut()),
            Par::Seq,
            MemStack::new(&mut MemBuffer::new(scratch)),
            Default::default(),
        )
        .map_err(|_| Error::Unsuitable("the principal components did not converge".into()))?;
        let coefficients = vectors.reverse_cols().to_owned();
        let newest = coefficients.get(size - self.remainder.ncols().., ..);
        let weighted = product(product(self.remainder.transpose(), self.remainder.as_ref()).as_ref(), newest);
        let residuals = (0..size).map(|pair| (newest.col(pair).transpose() * weighted.col(pair)).abs().sqrt());
        Ok(Estimate { values: values.iter().rev().copied().collect(), residuals: residuals.collect(), coefficients })
    }

    /// The first `count` eigenvectors of an estimate from the present basis, as columns.
    pub fn vectors(&self, estimate: &Estimate, count: usize) -> Mat<f64> {
        product(self.basis.as_ref(), estimate.coefficients.subcols(0, count))
    }
}

/// A product on one thread, so that rounding cannot depend on the thread count.
fn product(left: MatRef<f64>, right: MatRef<f64>) -> Mat<f64> {
    let mut result = Mat::zeros(left.nrows(), right.ncols());
    matmul(&mut result, Accum::Replace, left, right, 1.0, Par::Seq);
    result
}

/// Removes from `vectors` their parts along the columns of `basis`, and returns those parts' coefficients.
fn project_out(basis: MatRef<f64>, mut vectors: MatMut<f64>) -> Mat<f64> {
    let along = product(basis.transpose(), vectors.rb());
    matmul(vectors.rb_mut(), Accum::Add, basis, &along, -1.0, Par::Seq);
    along
}
