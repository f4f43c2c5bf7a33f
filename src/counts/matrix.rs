//! The whole matrix in memory, for the analyses that cannot stream.

use std::ops::Range;

use rayon::prelude::*;

use super::sorted::sort_by_gene;
use super::{Buffer, Genes, Names, Source, Visit, fold};
use crate::Result;

/// Counts in CSR form, with cells as rows.
pub type Matrix = sprs::CsMat<u32>;

pub fn collect_matrix(source: &dyn Source) -> Result<Matrix> {
    let shape = (source.barcodes().len(), source.genes().len());
    let mut buffers = fold(source, Buffer::default, |buffer, block| {
        buffer.append(&block, 0..block.len());
        Ok(())
    })?;
    let mut starts = vec![0; shape.0 + 1];
    buffers.iter().flat_map(|buffer| &buffer.cells).for_each(|&cell| starts[cell as usize + 1] += 1);
    (0..shape.0).for_each(|cell| starts[cell + 1] += starts[cell]);
    let (mut genes, mut counts) = (vec![0; starts[shape.0]], vec![0; starts[shape.0]]);
    let mut next = starts.clone();
    while let Some(mut buffer) = buffers.pop() {
        for (gene, cell, count) in buffer.block().entries() {
            let at = &mut next[cell as usize];
            (genes[*at], counts[*at]) = (gene, count);
            *at += 1;
        }
    }
    starts.windows(2).for_each(|row| sort_by_gene(&mut genes[row[0]..row[1]], &mut counts[row[0]..row[1]]));
    Ok(Matrix::new(shape, starts, genes.into_iter().map(|gene| gene as usize).collect(), counts))
}

/// A matrix that is already in memory, as a [`Source`].
pub struct InMemory {
    genes: Genes,
    barcodes: Names,
    matrix: Matrix,
}

impl InMemory {
    /// # Panics
    /// If the matrix does not have a row for each barcode and a column for each gene.
    pub fn new(genes: Genes, barcodes: Names, matrix: Matrix) -> Self {
        assert_eq!(matrix.shape(), (barcodes.len(), genes.len()));
        Self { genes, barcodes, matrix: matrix.into_csr() }
    }

    pub fn matrix(&self) -> &Matrix {
        &self.matrix
    }
}

impl Source for InMemory {
    fn genes(&self) -> &Genes {
        &self.genes
    }

    fn barcodes(&self) -> &Names {
        &self.barcodes
    }

    fn has_whole_cells(&self) -> bool {
        true
    }

    fn scan(&self, wanted: Range<usize>, visit: &Visit) -> Result<()> {
        const CELLS_PER_BLOCK: usize = 16;
        let end = wanted.end;
        wanted.into_par_iter().step_by(CELLS_PER_BLOCK).try_for_each_init(Buffer::default, |buffer, first| {
            buffer.clear();
            for cell in first..end.min(first + CELLS_PER_BLOCK) {
                let row = self.matrix.indptr().outer_inds_sz(cell);
                buffer.genes.extend(self.matrix.indices()[row.clone()].iter().map(|&gene| gene as u32));
                buffer.counts.extend_from_slice(&self.matrix.data()[row]);
                buffer.cells.resize(buffer.counts.len(), cell as u32);
            }
            visit(buffer.block().without_zeros())
        })
    }
}
