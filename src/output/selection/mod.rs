//! The report of one selection.

mod detection;
mod diagnostic;

use rayon::prelude::*;
use serde_json::{Map, Value};

use super::Cell;
use super::report::{Axis, Column, Figure, Histogram, Plot, Points, Report, Rule, Table, color, format};
use crate::counts::{Genes, Tally};
use crate::select::{Curves, Ranking};
use crate::wording::counted;

/// Where the counts came from, in words.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// A short name for the data.
    pub name: String,
    /// (name, value) pairs on what was read and left out.
    pub facts: Vec<(String, String)>,
    /// The options that chose and divided the genes and cells.
    pub parameters: Map<String, Value>,
}

impl Origin {
    /// Ends a report with how it was made. `parameters` are those of the method.
    pub fn describe(
        &self,
        report: &mut Report,
        sizes: &[(&str, u64)],
        method: &str,
        parameters: Option<&Map<String, Value>>,
    ) {
        let sizes = sizes.iter().map(|&(name, size)| (name.to_owned(), format::count(size)));
        let options = parameters.into_iter().chain([&self.parameters]).flat_map(as_options);
        report.how_made(
            self.facts.iter().cloned().chain(sizes),
            [("--method".to_owned(), method.to_owned())].into_iter().chain(options),
        );
    }
}

/// A ranking with the counts behind it.
pub struct Ranked<'a> {
    pub genes: &'a Genes,
    /// Of all the ranked cells together.
    pub tally: &'a Tally,
    pub ranking: &'a Ranking,
    pub curves: Option<Curves>,
}

/// Draws a figure, if the ranking has what it needs.
type Draw = fn(&Ranked) -> Option<Figure>;

const FIGURES: &[Draw] = &[
    diagnostic::main,
    diagnostic::trend,
    detection::signature,
    detection::deficit,
    p_values,
    detection::capture,
    abundance,
    detection::spikes,
];

impl<'a> Ranked<'a> {
    pub fn report(&self, origin: &Origin) -> Report {
        let (ranking, depths) = (self.ranking, &self.tally.depths);
        let selected = ranking.selected_genes().count();
        let mut report = Report::new(format!("Genes selected by {}", ranking.method.name()), &origin.name);
        report.headline_count(selected, "gene", "selected");
        report.headline(
            format::percent(selected as f64 / ranking.tested as f64),
            format!("of {} tested", counted(ranking.tested, "gene")),
        );
        report.headline_count(depths.cells(), "cell", "");
        report.headline(format::count(depths.median().round() as u64), "UMIs in the median cell");
        if let Some(floor) = self.poisson_floor() {
            report.headline(format::count(floor.len()), "would pass as Poisson noise");
        }
        if selected == 0 {
            report.warning("No gene was selected. The file ranked.tsv still ranks them all.");
        }
        ranking.notes.iter().for_each(|note| report.warning(note));

        let draw_all = || FIGURES.par_iter().filter_map(|draw| draw(self)).collect::<Vec<_>>();
        let (figures, table) = rayon::join(draw_all, || self.table());
        figures.into_iter().for_each(|figure| report.figure(figure));
        if let Some(figure) = depth(self, report.has_open_row()) {
            report.figure(figure);
        }
        if selected > 0 {
            report.table(table);
        }
        let sizes =
            [("Cells used", depths.cells()), ("UMIs", depths.umis()), ("Non-zero counts", self.tally.entries())];
        origin.describe(&mut report, &sizes, ranking.method.name(), Some(&ranking.parameters));
        report
    }

    /// Each gene's mean UMIs per cell.
    fn means(&self) -> impl Fn(usize) -> f64 + Copy {
        let (totals, cells) = (&self.tally.totals, self.tally.cells() as f64);
        move |gene| totals[gene] as f64 / cells
    }

    /// The tested genes, best first.
    fn tested(&self) -> impl Iterator<Item = usize> + Clone {
        self.ranking.order[..self.ranking.tested].iter().map(|&gene| gene as usize)
    }

    /// The tested genes at their `place`: the others in grey, then the selected ones with the best `labelled` named.
    fn cloud(&self, place: impl Fn(usize) -> (f64, f64), labelled: usize) -> [Points<'a>; 2] {
        let layer = |selected: bool, name: &str| {
            let genes: Vec<usize> = self.tested().filter(|&gene| self.ranking.selected[gene] == selected).collect();
            let names = &self.genes.names;
            Points::new(genes.iter().map(|&gene| place(gene)))
                .radius(if self.ranking.tested < 300 { 2.8 } else { 1.8 })
                .legend(format!("{name} ({})", format::count(genes.len())))
                .named_by(move |index| &names[genes[index]])
        };
        [layer(false, "Not selected"), layer(true, "Selected").color(color::ACCENT).label_first(labelled)]
    }

    fn poisson_floor(&self) -> Option<&[u32]> {
        self.ranking.detection.as_ref()?.poisson_floor.as_deref()
    }

    fn table(&self) -> Table {
        let (genes, ranking, mean) = (self.genes, self.ranking, self.means());
        type Text<'a> = Box<dyn Fn(usize) -> String + 'a>;
        let mut columns: Vec<(Column, Text)> = vec![(Column::text("Gene"), Box::new(|gene| genes.names[gene].into()))];
        if genes.ids != genes.names {
            columns.push((Column::text("Id"), Box::new(|gene| genes.ids[gene].into())));
        }
        columns.push((Column::number("Mean UMIs"), Box::new(move |gene| format::number(mean(gene)))));
        columns.push((Column::number("Cells detected"), Box::new(|gene| format::count(self.tally.detected[gene]))));
        for (name, values) in &ranking.columns {
            let heading = sentence_case(name);
            let is_text =
                ranking.order.first().is_some_and(|&gene| matches!(Cell::of(values, gene as usize), Cell::Text(_)));
            let number = if *name == "detection_deficit" { format::percent } else { format::number };
            let text = move |gene| match Cell::of(values, gene) {
                Cell::Number(value) => number(value),
                _ => values.text(gene).into_owned(),
            };
            columns.push((if is_text { Column::text(heading) } else { Column::number(heading) }, Box::new(text)));
        }
        if ranking.detection.is_none() {
            columns.push((Column::number("Score"), Box::new(|gene| format::number(ranking.score[gene]))));
        }
        if let Some(significance) = &ranking.significance {
            columns.push((Column::number("q-value"), Box::new(|gene| format::probability(significance.ln_q[gene]))));
        }

        let (headings, texts): (Vec<Column>, Vec<Text>) = columns.into_iter().unzip();
        let selected: Vec<_> = (1u32..).zip(self.tested()).filter(|&(_, gene)| ranking.selected[gene]).collect();
        let row = |(rank, gene): (u32, usize)| {
            [rank.to_string()].into_iter().chain(texts.iter().map(|text| text(gene))).collect()
        };
        Table::new(
            "The selected genes",
            [Column::number("Rank")].into_iter().chain(headings),
            selected.into_iter().map(row),
        )
        .caption("Click a heading to sort. Search for several genes at once with spaces between them.")
    }
}

/// `expected_detected` as `Expected detected`.
fn sentence_case(name: &str) -> String {
    name.char_indices()
        .map(|(at, c)| {
            if c == '_' {
                ' '
            } else if at == 0 {
                c.to_ascii_uppercase()
            } else {
                c
            }
        })
        .collect()
}

/// The parameters that were in force, spelled as their options.
pub fn as_options(parameters: &Map<String, Value>) -> impl Iterator<Item = (String, String)> {
    fn words(value: &Value) -> String {
        match value {
            Value::Null | Value::Bool(false) => String::new(),
            Value::Bool(true) => "yes".into(),
            Value::Number(number) if number.as_u64() == Some(0) => String::new(),
            Value::String(text) => text.clone(),
            Value::Array(items) => items.iter().map(words).collect::<Vec<_>>().join(", "),
            other => other.to_string(),
        }
    }
    let option = |(name, value): (&String, &Value)| (format!("--{}", name.replace('_', "-")), words(value));
    parameters.iter().map(option).filter(|(_, value)| !value.is_empty())
}

fn p_values(ranked: &Ranked) -> Option<Figure> {
    let ln_p = &ranked.ranking.significance.as_ref()?.ln_p;
    let edges = Histogram::even_edges(0.0, 1.0, 25);
    let entry = |gene: usize| (ln_p[gene].exp(), 1.0);
    let plot = Plot::new(Axis::linear("p-value").range(0.0, 1.0), Axis::linear("Genes").starting_at(0.0))
        .with(Histogram::of(edges.clone(), ranked.tested().map(entry)).color(color::PALE).legend("All tested genes"))
        .with(Histogram::of(edges, ranked.ranking.selected_genes().map(entry)).color(color::ACCENT).legend("Selected"));
    let caption = "Genes that depart from the null pile up near 0. Rare genes have too few UMIs to show anything, \
                   and gather at high p.";
    Some(Figure::new("p-values", "Distribution of p-values", caption, &plot))
}

fn abundance(ranked: &Ranked) -> Option<Figure> {
    let mean = ranked.means();
    let means = || ranked.tested().map(mean);
    // The edges fall between whole numbers of UMIs, which would otherwise leave gaps among the rarest genes.
    let half_umi = 0.5 / ranked.tally.cells() as f64;
    let mut edges = Histogram::log_edges(means().reduce(f64::min)?, means().reduce(f64::max)? * 1.5, 24);
    edges.iter_mut().for_each(|edge| *edge = (2.0 * (0.5 * *edge / half_umi).round() - 1.0) * half_umi);
    edges.dedup();
    let histogram =
        |genes: &mut dyn Iterator<Item = usize>| Histogram::of(edges.clone(), genes.map(|gene| (mean(gene), 1.0)));
    let plot = Plot::new(Axis::log("Mean UMIs per cell"), Axis::linear("Genes").starting_at(0.0))
        .with(histogram(&mut ranked.tested()).color(color::PALE).legend("All tested genes"))
        .with(histogram(&mut ranked.ranking.selected_genes()).color(color::ACCENT).legend("Selected"));
    let Some(floor) = ranked.poisson_floor() else {
        let caption = "Shows whether the selection leans towards rare or abundant genes.";
        return Some(Figure::new("abundance", "Selection by abundance", caption, &plot));
    };
    let legend = format!("Poisson floor ({})", format::count(floor.len()));
    let plot = plot.with(histogram(&mut floor.iter().map(|&gene| gene as usize)).color(color::INK).legend(legend));
    let caption = "The null is a little tighter than Poisson noise, and enough cells show up the difference. The floor is \
                   the selected genes that would pass with no more than Poisson variation. If it is large, use ddg-depth.";
    Some(Figure::new("abundance", "The Poisson floor", caption, &plot))
}

/// This is the last figure, so it takes whatever room its row has.
fn depth(ranked: &Ranked, shares_row: bool) -> Option<Figure> {
    let depths = &ranked.tally.depths;
    let filled = depths.at_least(1);
    let (least, most) = (filled.pairs().first()?.0 as f64, filled.pairs().last()?.0 as f64);
    let cells = filled.pairs().iter().map(|&(depth, cells)| (depth as f64, cells as f64));
    let plot = Plot::new(Axis::log("UMIs per cell"), Axis::linear("Cells").starting_at(0.0))
        .with(Histogram::of(Histogram::log_edges(least / 1.05, most * 1.05, 48), cells))
        .with(
            Rule::at_x(depths.median()).legend(format!("Median ({})", format::count(depths.median().round() as u64))),
        );
    let plot = if shares_row { plot } else { plot.wide().height(240) };
    let mut caption = String::from(
        "A second peak at low depth suggests empty droplets or broken cells. They make genes look variable, and \
         --min-umis leaves them out.",
    );
    if filled.cells() < depths.cells() {
        caption += &format!(" Not shown: {} without a UMI.", counted(depths.cells() - filled.cells(), "cell"));
    }
    Some(Figure::new("depth", "Depth per cell", caption, &plot))
}
