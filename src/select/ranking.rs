//! What every method returns.

use rayon::prelude::*;
use serde_json::{Map, Value};

use super::{Detection, Diagnostic, Method, Settings};
use crate::counts::Column;
use crate::stats::fdr::benjamini_hochberg;

/// Vectors are indexed by gene, in the input's order. NaN stands for a gene that was not tested.
#[derive(Clone, Debug)]
pub struct Ranking {
    pub method: Method,
    /// The candidate genes: the first `tested` best first, then the others in the input's order.
    pub order: Vec<u32>,
    pub tested: usize,
    pub selected: Vec<bool>,
    /// The method's own statistic.
    pub score: Vec<f64>,
    pub significance: Option<Significance>,
    pub detection: Option<Detection>,
    /// Further columns of the table.
    pub columns: Vec<(&'static str, Column)>,
    /// The settings that shaped the result, defaults included.
    pub parameters: Map<String, Value>,
    /// What the method found out about the data set as a whole.
    pub facts: Map<String, Value>,
    /// The main one first.
    pub diagnostics: Vec<Diagnostic>,
    /// Sentences for the user.
    pub notes: Vec<String>,
}

/// Natural logarithms, because p underflows on ordinary data.
#[derive(Clone, Debug)]
pub struct Significance {
    pub ln_p: Vec<f64>,
    pub ln_q: Vec<f64>,
}

/// Where a ranking by p-value is cut. A gene must pass each limit that is set.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Cut {
    pub fdr: Option<f64>,
    pub top: Option<usize>,
}

impl Cut {
    /// `--top` alone replaces the method's default rate.
    pub fn new(settings: &Settings, default_fdr: f64) -> Self {
        Self { fdr: settings.fdr.or(settings.top.is_none().then_some(default_fdr)), top: settings.top }
    }
}

impl Ranking {
    /// From the tested candidates, best first. Nothing is selected yet.
    pub fn new(method: Method, best_first: Vec<u32>, score: Vec<f64>, candidates: &[bool]) -> Self {
        let mut is_untested = candidates.to_vec();
        best_first.iter().for_each(|&gene| is_untested[gene as usize] = false);
        let (tested, mut order) = (best_first.len(), best_first);
        order.extend((0..candidates.len() as u32).filter(|&gene| is_untested[gene as usize]));
        let (parameters, facts) = Default::default();
        let selected = vec![false; candidates.len()];
        Self {
            method,
            order,
            tested,
            selected,
            score,
            significance: None,
            detection: None,
            columns: Vec::new(),
            parameters,
            facts,
            diagnostics: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// Ranks the candidates that have a p-value by it, then by larger `effect`, then by position, and corrects over them
    /// alone. The score is minus log10 p.
    pub fn by_p_value(method: Method, ln_p: Vec<f64>, effect: &[f64], candidates: &[bool], cut: Cut) -> Self {
        let is_tested = |&gene: &usize| candidates[gene] && !ln_p[gene].is_nan();
        // Adding 0 makes the two zeros equal.
        let mut keys: Vec<_> =
            (0..ln_p.len()).filter(is_tested).map(|gene| (ln_p[gene] + 0.0, effect[gene] + 0.0, gene as u32)).collect();
        keys.par_sort_unstable_by(|a, b| a.0.total_cmp(&b.0).then(b.1.total_cmp(&a.1)).then(a.2.cmp(&b.2)));
        let score = ln_p.iter().map(|ln_p| 0.0 - ln_p / std::f64::consts::LN_10).collect();
        let mut ranking = Self::new(method, keys.iter().map(|key| key.2).collect(), score, candidates);
        let mut ln_q = vec![f64::NAN; ln_p.len()];
        let adjusted = benjamini_hochberg(&keys.iter().map(|key| key.0).collect::<Vec<_>>());
        for (rank, (key, adjusted)) in keys.iter().zip(adjusted).enumerate() {
            ln_q[key.2 as usize] = adjusted;
            ranking.selected[key.2 as usize] =
                cut.fdr.is_none_or(|fdr| adjusted <= fdr.ln()) && cut.top.is_none_or(|top| rank < top);
        }
        ranking.significance = Some(Significance { ln_p, ln_q });
        ranking.parameters.extend([("fdr".to_owned(), cut.fdr.into()), ("top".to_owned(), cut.top.into())]);
        ranking
    }

    /// In rank order.
    pub fn selected_genes(&self) -> impl Iterator<Item = usize> + Clone {
        self.order.iter().map(|&gene| gene as usize).filter(|&gene| self.selected[gene])
    }
}
