//! Pure numerics, which know nothing of genes or files.

pub mod binomial;
pub mod fdr;
pub mod interval;
pub mod normal;
pub mod occupancy;
mod quadrature;
mod roots;
pub mod saddlepoint;
