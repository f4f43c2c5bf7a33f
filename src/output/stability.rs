//! The tables and the report of `ddg stability`.

use std::f64::consts::LN_10;

use super::Table;
use super::report::{self, Axis, Column, Figure, Histogram, Line, Plot, Report, color, format};
use super::selection::{Origin, as_options};
use crate::counts::Genes;
use crate::stability::{Measure, Stability, Study};
use crate::stats::interval::MeanInterval;
use crate::wording::counted;

const RESAMPLED: [Study; 2] = [Study::Thinning, Study::Subsampling];

/// `stability.tsv`: a row for each level of each study.
pub fn conditions(stability: &Stability) -> Table<'_> {
    let rows = &stability.conditions;
    let table = Table::new(rows.len())
        .column("study", |row| rows[row].study.name())
        .column("level", |row| rows[row].level)
        .column("repeats", |row| rows[row].repeats.len())
        .column("n_cells", |row| rows[row].mean(Measure::CELLS).mean)
        .column("n_tested", |row| rows[row].mean(Measure::TESTED).mean);
    let measures = [
        ("n_selected", Measure::SELECTED),
        ("recovery", Measure::RECOVERY),
        ("precision", Measure::PRECISION),
        ("in_wilcoxon", Measure::IN_WILCOXON),
        ("jaccard_wilcoxon", Measure::JACCARD_WILCOXON),
        ("recovery_wilcoxon", Measure::RECOVERY_WILCOXON),
    ];
    measures.into_iter().fold(table, |table, (name, measure)| {
        table
            .column(name, move |row| rows[row].mean(measure).mean)
            .column(format!("{name}_low"), move |row| rows[row].mean(measure).low)
            .column(format!("{name}_high"), move |row| rows[row].mean(measure).high)
    })
}

/// `gene_frequency.tsv`: how often each gene of `order` is selected, in each study and at each level.
pub fn frequencies<'a>(stability: &'a Stability, genes: &'a Genes, order: &'a [usize]) -> Table<'a> {
    let mut table = Table::new(order.len())
        .column("gene_id", |row| &genes.ids[order[row]])
        .column("gene_name", |row| &genes.names[order[row]])
        .column("log10_p", |row| stability.ln_p[order[row]] / LN_10)
        .column("selected", |row| stability.is_selected(order[row]));
    for study in [Study::Capture, Study::Thinning, Study::Subsampling] {
        table = table.column(study.name(), move |row| stability.frequency(study, order[row]));
    }
    stability.conditions.iter().fold(table, |table, condition| {
        table.column(format!("{}_{}", condition.study.name(), condition.level), |row| condition.frequency(order[row]))
    })
}

pub fn report(stability: &Stability, genes: &Genes, order: &[usize], origin: &Origin) -> Report {
    let selected: Vec<usize> = order.iter().copied().filter(|&gene| stability.is_selected(gene)).collect();
    let mut report = Report::new("Stability of the selection", &origin.name);
    report.headline_count(selected.len(), "gene", "selected on the whole data");
    for (study, noun) in RESAMPLED.into_iter().zip(["UMIs", "cells"]) {
        let nearest_half =
            stability.study(study).min_by(|a, b| (a.level - 0.5).abs().total_cmp(&(b.level - 0.5).abs()));
        if let Some(half) = nearest_half {
            let meaning = format!("of them found again with {} of the {noun}", format::short_percent(half.level));
            report.headline(format::percent(half.mean(Measure::RECOVERY).mean), meaning);
        }
    }
    if selected.is_empty() {
        report.warning("No gene is selected on the whole data, so there is nothing to recover.");
    }
    for study in [Study::Capture, Study::Thinning, Study::Subsampling] {
        add_study(&mut report, stability, study);
    }

    report.heading("Gene by gene");
    RESAMPLED.into_iter().for_each(|study| report.figure(frequency_figure(stability, study, &selected)));
    let columns = [Column::number("Rank"), Column::text("Gene"), Column::text("Id"), Column::number("p-value")];
    let columns = columns.into_iter().chain(["With fewer UMIs", "With fewer cells"].map(Column::number));
    let row = |(rank, &gene): (usize, &usize)| {
        let mut row = vec![(rank + 1).to_string(), genes.names[gene].into(), genes.ids[gene].into()];
        row.push(format::probability(stability.ln_p[gene]));
        row.extend(RESAMPLED.map(|study| format::percent(stability.frequency(study, gene))));
        row
    };
    let table = report::Table::new("The selected genes", columns, selected.iter().enumerate().map(row));
    report.table(
        table.caption("The last two columns give the fraction of all levels and repeats that select the gene again."),
    );
    report.how_made(origin.facts.iter().cloned(), as_options(&origin.parameters));
    report
}

fn add_study(report: &mut Report, stability: &Stability, study: Study) {
    let conditions = stability.study(study);
    if conditions.clone().next().is_none() {
        return;
    }
    let (heading, axis, size_caption) = match study {
        Study::Capture => (
            "Another capture probability",
            Axis::log("Assumed capture probability"),
            "The same counts, tested again. Where the curve is flat, the assumption hardly matters.",
        ),
        Study::Thinning => (
            "Fewer UMIs",
            Axis::linear("UMIs kept").starting_at(0.0),
            "Each UMI is kept or lost at random, as in a shallower run. A curve that still climbs at 100% says that \
             deeper sequencing would select more genes.",
        ),
        Study::Subsampling => (
            "Fewer cells",
            Axis::linear("Cells kept").starting_at(0.0),
            "Cells are drawn without replacement. A curve that still climbs at 100% says that more cells would select \
             more genes.",
        ),
    };
    // Resampling that keeps everything gives the reference set itself.
    let line = |measure: Measure| {
        let whole = (measure.of)(&stability.whole);
        let whole = (study != Study::Capture).then_some((1.0, MeanInterval { mean: whole, low: whole, high: whole }));
        let points = conditions.clone().map(|condition| (condition.level, condition.mean(measure))).chain(whole);
        let band = points.clone().map(|(_, value)| (value.low, value.high));
        Line::new(points.map(|(level, value)| (level, value.mean))).band(band).markers()
    };
    let plot = |y: Axis| Plot::new(axis.clone().percent(), y).height(300);
    let sizes =
        plot(Axis::linear("Genes selected").starting_at(0.0)).with(line(Measure::SELECTED).color(color::ACCENT));
    let wilcoxon = stability.references.wilcoxon.as_ref();
    let overlaps = plot(Axis::linear("Fraction of genes").percent().range(0.0, 1.0))
        .with(line(Measure::RECOVERY).color(color::BLUE).legend("Recovery"))
        .with(line(Measure::PRECISION).color(color::series(2)).legend("Precision"))
        .with_all(wilcoxon.map(|_| line(Measure::RECOVERY_WILCOXON).color(color::series(3)).legend("Wilcoxon set")));
    let mut caption = String::from(
        "Recovery is the fraction of the original genes that are selected again; precision is the fraction of the new \
         selection that was in the original.",
    );
    if let Some(wilcoxon) = wilcoxon {
        let size = counted(wilcoxon.len(), "gene");
        caption += &format!(" The third line is the fraction selected of the Wilcoxon set, which has {size}.");
    }
    if study != Study::Capture {
        caption += " Bands are 95% intervals of the mean over repeats.";
    }
    report.heading(heading);
    report.figure(Figure::new(&format!("{}-size", study.name()), "Size of the selection", size_caption, &sizes));
    report.figure(Figure::new(&format!("{}-overlap", study.name()), "Overlap with the original", caption, &overlaps));
}

fn frequency_figure(stability: &Stability, study: Study, selected: &[usize]) -> Figure {
    // The nudge keeps a frequency that falls on an edge out of the bin below.
    let frequencies = selected.iter().map(|&gene| ((stability.frequency(study, gene) + 1e-9).min(1.0), 1.0));
    let plot =
        Plot::new(Axis::linear("Selected again in").percent().range(0.0, 1.0), Axis::linear("Genes").starting_at(0.0))
            .with(Histogram::of(Histogram::even_edges(0.0, 1.0, 10), frequencies))
            .height(300);
    let title = if study == Study::Thinning { "With fewer UMIs" } else { "With fewer cells" };
    let caption = "Over all levels and repeats. Genes on the right are robust; those on the left only just pass.";
    Figure::new(&format!("{}-frequency", study.name()), title, caption, &plot)
}
