//! What a rival method says of every gene, and how that becomes a [`Ranking`].

use serde_json::{Map, Value, json};

use crate::counts::{Column, Values};
use crate::select::{Cut, Diagnostic, Method, Ranking, Settings, Significance};
use crate::stats::fdr::benjamini_hochberg;

/// How many genes the methods without a test or limits select, unless told otherwise.
pub const DEFAULT_TOP: usize = 2000;

/// How a method selects when `--top` is not given.
pub enum Rule {
    /// The first [`DEFAULT_TOP`].
    Top,
    /// The flagged genes.
    Limits(Vec<bool>),
    /// The genes whose adjusted p-value passes, by default at `level`.
    Test { significance: Significance, level: f64 },
}

impl Rule {
    /// Adjusts the p-values that are not NaN by Benjamini and Hochberg.
    pub fn false_discovery_rate(ln_p: Vec<f64>, level: f64) -> Self {
        let known: Vec<f64> = ln_p.iter().copied().filter(|ln_p| !ln_p.is_nan()).collect();
        let mut ln_q = ln_p.clone();
        let places = ln_q.iter_mut().filter(|ln_q| !ln_q.is_nan());
        places.zip(benjamini_hochberg(&known)).for_each(|(place, adjusted)| *place = adjusted);
        Self::Test { significance: Significance { ln_p, ln_q }, level }
    }
}

/// Vectors are by gene, with NaN where a gene has no value.
pub struct Scores {
    pub score: Vec<f64>,
    /// The genes that have a score, best first.
    pub order: Vec<u32>,
    pub rule: Rule,
    pub columns: Vec<(&'static str, Column)>,
    pub fitted: Vec<(&'static str, f64)>,
    pub parameters: Map<String, Value>,
    pub diagnostics: Vec<Diagnostic>,
    pub notes: Vec<String>,
}

impl Scores {
    /// Ranks by descending score.
    pub fn new(score: Vec<f64>, rule: Rule) -> Self {
        let (columns, fitted, parameters, diagnostics, notes) = Default::default();
        Self { order: descending(&score), score, rule, columns, fitted, parameters, diagnostics, notes }
    }

    pub fn with(mut self, column: &'static str, values: Vec<f64>) -> Self {
        self.columns.push((column, Values::Floats(values).into()));
        self
    }

    /// Adds how many batches select each gene.
    pub fn with_votes(mut self, votes: impl Iterator<Item = usize>) -> Self {
        self.columns.push(("n_batches", Values::Integers(votes.map(|votes| votes as i64).collect()).into()));
        self
    }

    pub fn fitting(mut self, constant: &'static str, value: f64) -> Self {
        self.fitted.push((constant, value));
        self
    }

    /// Records the setting of one of the method's own options.
    pub fn given(mut self, option: &str, value: impl serde::Serialize) -> Self {
        self.parameters.insert(option.to_owned(), json!(value));
        self
    }

    pub fn shown_as(mut self, diagnostic: Diagnostic) -> Self {
        self.diagnostics.push(diagnostic);
        self
    }

    pub fn noting(mut self, note: Option<impl Into<String>>) -> Self {
        self.notes.extend(note.map(Into::into));
        self
    }

    /// A gene that is not `detected` may keep a score of 0, as in the originals, but ranks last and is never selected.
    pub fn into_ranking(
        mut self,
        method: Method,
        candidates: &[bool],
        is_detected: impl Fn(usize) -> bool,
        settings: &Settings,
    ) -> Ranking {
        self.order.retain(|&gene| is_detected(gene as usize));
        let mut ranking = Ranking::new(method, self.order, self.score, candidates);
        let (passes, top) = match self.rule {
            Rule::Top => (None, settings.top.or(Some(DEFAULT_TOP))),
            Rule::Limits(passes) => (settings.top.is_none().then_some(passes), settings.top),
            Rule::Test { significance, level } => {
                let Cut { fdr, top } = Cut::new(settings, level);
                let passes = fdr.map(|fdr| significance.ln_q.iter().map(|&ln_q| ln_q <= fdr.ln()).collect());
                ranking.significance = Some(significance);
                ranking.parameters.insert("fdr".to_owned(), fdr.into());
                (passes, top)
            }
        };
        let tested = ranking.order[..ranking.tested].iter().map(|&gene| gene as usize);
        let passing = tested.filter(|&gene| passes.as_ref().is_none_or(|passes: &Vec<bool>| passes[gene]));
        passing.take(top.unwrap_or(usize::MAX)).for_each(|gene| ranking.selected[gene] = true);
        ranking.parameters.insert("top".to_owned(), top.into());
        ranking.parameters.extend(self.parameters);
        ranking.facts.extend(self.fitted.into_iter().map(|(name, value)| (name.to_owned(), value.into())));
        Ranking { columns: self.columns, diagnostics: self.diagnostics, notes: self.notes, ..ranking }
    }
}

/// The genes that have a score, highest first. Ties go to the earlier gene.
pub fn descending(score: &[f64]) -> Vec<u32> {
    // Adding zero makes -0 tie with 0.
    let mut known: Vec<(f64, u32)> =
        score.iter().map(|score| score + 0.0).zip(0..).filter(|gene| !gene.0.is_nan()).collect();
    known.sort_unstable_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(&b.1)));
    known.into_iter().map(|(_, gene)| gene).collect()
}
