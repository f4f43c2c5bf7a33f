//! The sums that the chosen methods need, gathered in the same pass as the tallies.

use super::deviance::Likelihoods;
use super::histograms::HistogramSums;
use super::sums::GeneSums;
use super::wilcoxon::Classes;
use super::{negative_binomial, shares};
use crate::counts::{Block, Rider, Strata};
use crate::select::Method;

/// What to gather. Methods that need the same sums share them.
pub struct Needs<'a> {
    pub methods: &'a [Method],
    pub genes: usize,
    pub strata: &'a Strata,
    /// Only for `wilcoxon`.
    pub classes: Option<&'a Classes<'a>>,
}

/// Each part is there if some method needs it.
pub struct Gathered {
    pub by_stratum: Option<HistogramSums>,
    pub by_label: Option<HistogramSums>,
    pub shares: Option<GeneSums<2>>,
    pub products: Option<GeneSums<2>>,
    pub likelihoods: Option<Likelihoods>,
}

impl Needs<'_> {
    fn any(&self, users: &[Method]) -> bool {
        users.iter().any(|method| self.methods.contains(method))
    }

    /// Adds up the sums of all threads.
    pub fn merge(&self, parts: Vec<Gathered>) -> Gathered {
        fn join<T>(sum: &mut Option<T>, part: Option<T>, merge: impl Fn(&mut T, T)) {
            if let (Some(sum), Some(part)) = (sum, part) {
                merge(sum, part);
            }
        }
        let sum = parts.into_iter().reduce(|mut sum, part| {
            join(&mut sum.by_stratum, part.by_stratum, HistogramSums::merge);
            join(&mut sum.by_label, part.by_label, HistogramSums::merge);
            join(&mut sum.shares, part.shares, GeneSums::merge);
            join(&mut sum.products, part.products, GeneSums::merge);
            join(&mut sum.likelihoods, part.likelihoods, |sum, part| sum.sums.merge(part.sums));
            sum
        });
        sum.unwrap_or_else(|| self.start())
    }
}

impl Rider for Needs<'_> {
    type Sums = Gathered;

    fn needs_depths(&self) -> bool {
        self.any(&[Method::Dispersion, Method::M3drop, Method::Nbdrop, Method::Nbdisp, Method::Deviance])
    }

    fn start(&self) -> Gathered {
        let (genes, strata) = (self.genes, self.strata.names.len());
        Gathered {
            by_stratum: self.any(&[Method::Vst]).then(|| HistogramSums::new(genes, strata)),
            by_label: self.classes.map(|classes| HistogramSums::new(genes, classes.count())),
            shares: self.any(&[Method::Dispersion, Method::M3drop]).then(|| GeneSums::new(genes, strata)),
            products: self.any(&[Method::Nbdrop, Method::Nbdisp]).then(|| GeneSums::new(genes, strata)),
            likelihoods: self.any(&[Method::Deviance]).then(|| Likelihoods::new(genes, strata)),
        }
    }

    fn add(&self, sums: &mut Gathered, block: &Block, depths: &[u64]) {
        let cells = (self.strata, depths);
        if let Some(histograms) = &mut sums.by_stratum {
            histograms.add(block, &self.strata.of_cell);
        }
        if let Some((histograms, classes)) = sums.by_label.as_mut().zip(self.classes) {
            histograms.add(block, &classes.of_cell);
        }
        if let Some(sums) = &mut sums.shares {
            shares::add(sums, block, cells);
        }
        if let Some(sums) = &mut sums.products {
            negative_binomial::add(sums, block, cells);
        }
        if let Some(likelihoods) = &mut sums.likelihoods {
            likelihoods.add(block, cells);
        }
    }
}
