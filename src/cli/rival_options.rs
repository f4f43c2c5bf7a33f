//! The options of single rival methods.

use scddg::select::{Correction, Priority, RivalSettings};

#[derive(clap::Args, Clone, Debug)]
pub struct RivalOptions {
    /// vst: what comes first when the rankings of batches are joined
    #[arg(long, value_enum, value_name = "RULE", default_value_t, hide_short_help = true, help_heading = "Test")]
    batch_priority: Priority,

    /// dispersion: the total to which each cell is scaled
    #[arg(long, value_name = "N", default_value_t = RivalSettings::default().target_sum, value_parser = finite, hide_short_help = true, help_heading = "Test")]
    target_sum: f64,

    /// pearson: the size of the negative binomial; inf for a Poisson
    #[arg(long, value_name = "X", default_value_t = RivalSettings::default().theta, value_parser = positive, hide_short_help = true, help_heading = "Test")]
    theta: f64,

    /// pearson: the limit of residuals; inf for none [default: the root of the number of cells]
    #[arg(long, value_name = "X", value_parser = positive, hide_short_help = true, help_heading = "Test")]
    clip: Option<f64>,

    /// wilcoxon: the adjustment for the number of tests, whose level --fdr sets
    #[arg(long, value_enum, value_name = "RULE", default_value_t, hide_short_help = true, help_heading = "Test")]
    correction: Correction,
}

impl RivalOptions {
    pub fn settings(&self) -> RivalSettings {
        let Self { batch_priority, target_sum, theta, clip, correction } = *self;
        RivalSettings { batch_priority, target_sum, theta, clip, correction }
    }
}

/// Smaller values of these options mean nothing and would underflow.
const LEAST: f64 = 1e-6;

fn positive(text: &str) -> Result<f64, String> {
    text.trim().parse().ok().filter(|&value| value >= LEAST).ok_or_else(|| format!("give a number of at least {LEAST}"))
}

/// A positive number of ordinary size.
pub fn finite(text: &str) -> Result<f64, String> {
    const MOST: f64 = 1e12;
    positive(text).ok().filter(|&value| value <= MOST).ok_or_else(|| format!("give a number from {LEAST} to {MOST:e}"))
}
