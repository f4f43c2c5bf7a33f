//! Pure numerics, which know nothing of genes or files.

pub mod binomial;
pub mod fdr;
pub mod normal;
