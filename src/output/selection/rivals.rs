//! The figures that the rival methods are known by.

use super::super::report::{Axis, Figure, Line, Plot, Rule};
use super::Ranked;
use crate::counts::Values;
use crate::select::{DISPERSION_LEAST_SCORE, DISPERSION_LEVELS, Method};

const LABELLED: usize = 20;

/// The method's own plot.
pub fn diagnostic(ranked: &Ranked) -> Option<Figure> {
    let (ranking, means) = (ranked.ranking, means(ranked));
    let by_mean = |y: Axis, values: &[f64]| scatter(ranked, (mean_axis(), &means), (y, values));
    let dropout_axis = || Axis::linear("Cells without the gene").percent();
    let (title, caption, plot) = match ranking.method {
        Method::Ddg | Method::DdgDepth => return None,
        Method::Vst => (
            "Standardised variance against mean",
            "A gene's variance over that of genes with the same mean, after clipping outlying cells. Most genes lie near 1.",
            by_mean(Axis::log("Standardised variance"), &ranking.score),
        ),
        Method::Dispersion => {
            let levels = (Axis::log("ln(1 + mean of normalised counts)"), column(ranked, "log1p_mean")?);
            let limits =
                [Rule::at_x(DISPERSION_LEVELS.0), Rule::at_x(DISPERSION_LEVELS.1), Rule::at_y(DISPERSION_LEAST_SCORE)];
            let uses_limits = ranking.parameters.get("top").is_none_or(|top| top.is_null());
            (
                "Normalised dispersion against mean",
                "The z-score of a gene's variance over mean, among genes of like mean. Unless --top is given, genes are \
                 selected within fixed limits, which leave out the rarest and the most abundant.",
                scatter(ranked, levels, (Axis::linear("Normalised dispersion"), &ranking.score))
                    .with_all(limits.into_iter().filter(|_| uses_limits)),
            )
        }
        Method::Pearson => (
            "Residual variance against mean",
            "The variance of Pearson residuals from a model in which cells differ only in depth. Genes that fit it lie near 1.",
            by_mean(Axis::log("Variance of residuals"), &ranking.score),
        ),
        Method::Deviance => (
            "Deviance against mean",
            "How badly one constant share of every cell's UMIs fits a gene. Deviance rises with the mean even for a gene \
             that does not vary, so the selection leans towards abundant genes.",
            by_mean(Axis::log("Binomial deviance"), &ranking.score),
        ),
        Method::M3drop => {
            let means = column(ranked, "normalised_mean")?;
            (
                "Dropout rate against mean",
                "The curve is fitted to all genes. Those to its right are missing from more cells than their mean explains.",
                scatter(
                    ranked,
                    (Axis::log("Mean of normalised counts"), means),
                    (dropout_axis(), column(ranked, "dropout_rate")?),
                )
                .with(curve(ranked, means, column(ranked, "expected_dropout_rate")?).legend("Michaelis-Menten fit")),
            )
        }
        Method::Nbdrop => (
            "Dropout rate against mean",
            "The curve is what a negative binomial with the usual spread for that mean gives at these depths. Genes above it \
             are missing from more cells than that.",
            by_mean(dropout_axis(), column(ranked, "dropout_rate")?)
                .with(curve(ranked, &means, column(ranked, "expected_dropout_rate")?).legend("Expected")),
        ),
        Method::Nbdisp => (
            "Negative binomial size against mean",
            "A smaller size means more variation, so genes far below the line rank first. The row at the top holds the \
             genes that vary less than a Poisson.",
            by_mean(Axis::log("Size"), column(ranked, "size")?)
                .with(curve(ranked, &means, column(ranked, "expected_size")?).legend("Trend")),
        ),
        Method::Wilcoxon => (
            "Separation of labels against mean",
            "For a gene's strongest label, the chance that one of its cells has a higher count than another cell; 0.5 is no \
             difference. The counts are raw, so a label of deeper cells raises nearly every gene.",
            by_mean(Axis::linear("Area under the ROC curve"), column(ranked, "auc")?).with(Rule::at_y(0.5)),
        ),
    };
    Some(Figure::new(
        "diagnostic",
        title,
        format!("Each dot is a gene; hover to name it. {caption}"),
        &plot.wide().height(470),
    ))
}

/// The curve that `vst` fits, where there is only one.
pub fn variance_trend(ranked: &Ranked) -> Option<Figure> {
    let (variance, expected, means) =
        (column(ranked, "variance")?, column(ranked, "expected_variance")?, means(ranked));
    let plot = Plot::new(mean_axis(), Axis::log("Variance"))
        .with_all(ranked.cloud(|gene| (means[gene], variance[gene]), 6))
        .with(curve(ranked, &means, expected).legend("Loess fit"));
    let caption =
        "Genes are judged against this curve. Where most abundant genes vary, it rises with them and they are missed.";
    Some(Figure::new("trend", "Variance against mean", caption, &plot))
}

fn mean_axis() -> Axis {
    Axis::log("Mean UMIs per cell")
}

fn means(ranked: &Ranked) -> Vec<f64> {
    (0..ranked.genes.len()).map(ranked.means()).collect()
}

fn column<'a>(ranked: &Ranked<'a>, name: &str) -> Option<&'a [f64]> {
    let (_, column) = ranked.ranking.columns.iter().find(|(known, _)| *known == name)?;
    if let Values::Floats(values) = &column.values { Some(values) } else { None }
}

fn scatter<'a>(ranked: &Ranked<'a>, (x_axis, x): (Axis, &[f64]), (y_axis, y): (Axis, &[f64])) -> Plot<'a> {
    Plot::new(x_axis, y_axis).with_all(ranked.cloud(|gene| (x[gene], y[gene]), LABELLED))
}

/// A line through fitted values, from one gene for about every 4% of x.
fn curve(ranked: &Ranked, x: &[f64], fitted: &[f64]) -> Line {
    let genes = ranked.tested().filter(|&gene| fitted[gene] > 0.0);
    let steps: std::collections::BTreeMap<i32, usize> =
        genes.map(|gene| ((25.0 * x[gene].ln()).floor() as i32, gene)).collect();
    Line::new(steps.into_values().map(|gene| (x[gene], fitted[gene])))
}
