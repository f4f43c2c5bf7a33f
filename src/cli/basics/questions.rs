//! The options that turn draws into calls.

use std::path::PathBuf;

use scddg::basics::{Cut, Evidence, Model, OffsetRule, Questions, Rules};
use scddg::counts::Genes;
use scddg::error::{listed, quoted};
use scddg::input::GeneList;
use scddg::{Error, Result};

use super::fitting::between;
use crate::cli::Context;
use crate::cli::options::probability;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum RuleSet {
    /// The R package's: offset by medians, 1.5-fold, a threshold of at least 2/3, ESS above 100
    Package,
    /// The 2016 paper's: offset by sums, 0.4 in natural log, no floor on the threshold
    Paper,
}

#[derive(clap::Args)]
pub struct QuestionOptions {
    /// Compare group A with group B. May be repeated [default: every pair]
    #[arg(long, num_args = 2, value_names = ["A", "B"], help_heading = "Calls")]
    contrast: Vec<String>,

    /// Compare every other group with this one
    #[arg(long, value_name = "GROUP", conflicts_with = "contrast", help_heading = "Calls")]
    reference: Option<String>,

    /// The decision rules; the options below change single ones
    #[arg(long, value_enum, default_value = "package", help_heading = "Calls")]
    rules: RuleSet,

    /// The least fold change of interest, in all three tests; 1 tests for any change [default: 1.5]
    #[arg(long, value_name = "FOLD", value_parser = between(1.0, 1e6), help_heading = "Calls")]
    min_fold: Option<f64>,

    /// The least fold change in over-dispersion and residual over-dispersion [default: --min-fold]
    #[arg(long, value_name = "FOLD", value_parser = between(1.0, 1e6), help_heading = "Calls")]
    min_fold_disp: Option<f64>,

    /// The expected false discovery rate of each comparison
    #[arg(long, alias = "efdr", value_name = "Q", default_value_t = 0.05, value_parser = probability, help_heading = "Calls")]
    fdr: f64,

    /// Call the changes more probable than this, in place of calibrating by --fdr
    #[arg(long, value_name = "P", conflicts_with = "fdr", value_parser = between(0.5, 1.0), help_heading = "Calls")]
    min_prob: Option<f64>,

    /// Keep the calls that shuffled labels would give too, as the R package does
    #[arg(long, help_heading = "Calls")]
    no_chance_check: bool,

    /// How the groups' overall difference in expression is removed [default: by --rules]
    #[arg(long, value_enum, help_heading = "Calls")]
    offset: Option<OffsetRule>,

    /// Cells with a count that a call needs: in one group for the mean, in each for variability
    #[arg(long, value_name = "N", default_value_t = Rules::PACKAGE.min_cells, help_heading = "Calls")]
    min_cells: usize,

    /// Fit all genes, but compare only those that this file lists
    #[arg(long, value_name = "FILE", help_heading = "Calls")]
    pub test_genes: Option<PathBuf>,

    /// What --hvg and --lvg cut [default: quantile, or share with --model 2016]
    #[arg(long, value_enum, value_name = "SCALE", help_heading = "Variable genes")]
    variable_by: Option<Scale>,

    /// Highly variable genes lie above this [default: quantile 0.9, share 0.4, epsilon 0.405]
    #[arg(long, value_name = "CUT", allow_negative_numbers = true, value_parser = between(-100.0, 100.0), help_heading = "Variable genes")]
    hvg: Option<f64>,

    /// Lowly variable genes lie below this [default: quantile 0.1, share 0.2, epsilon -0.405]
    #[arg(long, value_name = "CUT", allow_negative_numbers = true, value_parser = between(-100.0, 100.0), help_heading = "Variable genes")]
    lvg: Option<f64>,

    /// The expected false discovery rate of each list of variable genes
    #[arg(long, value_name = "Q", default_value_t = 0.1, value_parser = probability, help_heading = "Variable genes")]
    variable_fdr: f64,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Scale {
    /// A quantile of the genes' residual over-dispersion
    Quantile,
    /// Residual over-dispersion itself, in natural log
    Epsilon,
    /// The biological share of a gene's variance
    Share,
}

impl QuestionOptions {
    /// Checks the options against the groups, genes and model of a fit.
    pub fn resolve(&self, groups: &[&str], genes: &Genes, model: &Model, context: &Context) -> Result<Questions> {
        let mut wanted = None;
        if let Some(path) = &self.test_genes {
            let list = GeneList::read(path, genes)?;
            list.note().into_iter().for_each(|note| context.console.say(note));
            let marks = wanted.insert(vec![false; genes.len()]);
            list.genes.iter().for_each(|&gene| marks[gene as usize] = true);
        }
        let [highly_variable, lowly_variable] = self.cuts(model)?;
        Ok(Questions {
            rules: self.rules(),
            contrasts: self.contrasts(groups)?,
            wanted,
            highly_variable,
            lowly_variable,
            variable_evidence: self.evidence(self.variable_fdr),
        })
    }

    fn evidence(&self, target: f64) -> Evidence {
        if self.rules == RuleSet::Paper { Evidence::paper(target) } else { Evidence::package(target) }
    }

    fn rules(&self) -> Rules {
        let base = if self.rules == RuleSet::Paper { Rules::PAPER } else { Rules::PACKAGE };
        let mean = self.min_fold.map_or(base.min_log2fc[0], f64::log2);
        let variability = self.min_fold_disp.map_or(mean, f64::log2);
        Rules {
            offset: self.offset.unwrap_or(base.offset),
            min_log2fc: [mean, variability, variability],
            evidence: self.min_prob.map_or(self.evidence(self.fdr), Evidence::Fixed),
            min_cells: self.min_cells,
            chance_check: !self.no_chance_check,
            ..base
        }
    }

    fn contrasts(&self, groups: &[&str]) -> Result<Vec<[usize; 2]>> {
        let find = |name: &String| {
            groups.iter().position(|group| group == name).ok_or_else(|| {
                let known = listed(groups.iter().map(quoted), 20);
                Error::Mismatch(format!("{} is not a group that is fitted. The groups: {known}", quoted(name)))
            })
        };
        let all = 0..groups.len();
        if let Some(reference) = self.reference.as_ref().map(find).transpose()? {
            return Ok(all.filter(|&group| group != reference).map(|group| [group, reference]).collect());
        }
        if self.contrast.is_empty() {
            return Ok(all.flat_map(|first| (first + 1..groups.len()).map(move |second| [first, second])).collect());
        }
        let pair = |[first, second]: &[String; 2]| match first == second {
            true => {
                Err(Error::Mismatch(format!("--contrast names {} twice. Give two different groups", quoted(first))))
            }
            false => Ok([find(first)?, find(second)?]),
        };
        self.contrast.as_chunks().0.iter().map(pair).collect()
    }

    fn cuts(&self, model: &Model) -> Result<[Cut; 2]> {
        let scale = self.variable_by.unwrap_or(if model.regression { Scale::Quantile } else { Scale::Share });
        let (cut, high, low): (fn(f64) -> Cut, _, _) = match scale {
            Scale::Quantile => (Cut::EpsilonQuantile, 0.9, 0.1),
            Scale::Epsilon => (Cut::Epsilon, 1.5_f64.ln(), -1.5_f64.ln()),
            Scale::Share => (Cut::Share, 0.4, 0.2),
        };
        let cuts = [self.hvg.unwrap_or(high), self.lvg.unwrap_or(low)];
        let problem = if scale != Scale::Share && !model.regression {
            "the 2016 model has no residual over-dispersion. Use --variable-by share"
        } else if scale != Scale::Epsilon && !cuts.iter().all(|cut| (0.0..=1.0).contains(cut)) {
            "--hvg and --lvg must lie between 0 and 1, unless with --variable-by epsilon"
        } else {
            return Ok(cuts.map(cut));
        };
        Err(Error::Mismatch(problem.to_owned()))
    }
}
