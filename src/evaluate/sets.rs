//! Gene sets, and the controls that a selector has to beat.

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

/// A named set of genes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct GeneSet {
    pub name: String,
    genes: Vec<u32>,
}

impl GeneSet {
    /// The names of all genes and of the two controls.
    pub const BUILT_IN: [&str; 3] = ["all_genes", "random", "top_mean"];

    /// The set of the given gene indices, in any order and with repeats.
    pub fn new(name: impl Into<String>, genes: impl IntoIterator<Item = u32>) -> Self {
        let mut genes: Vec<u32> = genes.into_iter().collect();
        genes.sort_unstable();
        genes.dedup();
        Self { name: name.into(), genes }
    }

    /// Every gene whose total is not zero. The others change no distance.
    pub fn all(totals: &[u64]) -> Self {
        Self::new(Self::BUILT_IN[0], (0..).zip(totals).filter(|&(_, &total)| total > 0).map(|(gene, _)| gene))
    }

    /// `size` detected genes, drawn without replacement.
    pub fn random(totals: &[u64], size: usize, seed: u64) -> Self {
        let detected = Self::all(totals).genes;
        Self::new(
            Self::BUILT_IN[1],
            sample(detected.len(), size, seed).into_iter().map(|index| detected[index as usize]),
        )
    }

    /// The `size` detected genes with the highest mean; ties go to the earlier gene.
    pub fn highest_mean(totals: &[u64], size: usize) -> Self {
        let mut genes = Self::all(totals).genes;
        genes.sort_by_key(|&gene| std::cmp::Reverse(totals[gene as usize]));
        Self::new(Self::BUILT_IN[2], genes.into_iter().take(size))
    }

    pub fn contains(&self, gene: u32) -> bool {
        self.genes.binary_search(&gene).is_ok()
    }

    /// The gene indices, ascending.
    pub fn genes(&self) -> &[u32] {
        &self.genes
    }
}

/// At most `size` of the indices below `from`, ascending, drawn without replacement.
pub fn sample(from: usize, size: usize, seed: u64) -> Vec<u32> {
    let drawn = rand::seq::index::sample(&mut ChaCha8Rng::seed_from_u64(seed), from, size.min(from));
    let mut indices: Vec<u32> = drawn.into_iter().map(|index| index as u32).collect();
    indices.sort_unstable();
    indices
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_hold_only_detected_genes() {
        let totals = [5, 0, 9, 5, 0, 1];
        assert_eq!(GeneSet::highest_mean(&totals, 2).genes(), [0, 2]);
        assert_eq!(GeneSet::random(&totals, 10, 0).genes(), [0, 2, 3, 5]);
        assert_eq!(GeneSet::random(&totals, 3, 0).genes().len(), 3);
    }
}
