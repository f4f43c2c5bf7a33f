//! What an axis measures, and the range it shows.

use std::sync::Arc;

use kuva::render::layout::TickFormat;

use super::format;

/// kuva draws anything smaller at this value.
const LEAST_ON_LOG_AXIS: f64 = 1e-10;
/// With more categories than this, only every n-th is named.
const MOST_NAMES: usize = 48;

/// One axis of a [`Plot`](super::Plot). Its range follows the data unless it is set.
#[derive(Debug, Clone)]
pub struct Axis {
    pub(super) label: String,
    pub(super) log: bool,
    pub(super) categories: Vec<String>,
    percent: bool,
    least: Option<f64>,
    most: Option<f64>,
}

impl Axis {
    /// An evenly spaced axis.
    pub fn linear(label: impl Into<String>) -> Self {
        Self { label: label.into(), log: false, categories: Vec::new(), percent: false, least: None, most: None }
    }

    /// A logarithmic axis, for values of 1e-10 and above. Pass the values themselves, not their logs.
    pub fn log(label: impl Into<String>) -> Self {
        Self { log: true, ..Self::linear(label) }
    }

    /// Named positions 0, 1, 2…, from the left or from the top. The label may be empty.
    pub fn categories(label: impl Into<String>, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { categories: names.into_iter().map(Into::into).collect(), ..Self::linear(label) }
    }

    /// Shows fractions as percentages.
    pub fn percent(self) -> Self {
        Self { percent: true, ..self }
    }

    /// Fixes the lower end.
    pub fn starting_at(self, least: f64) -> Self {
        Self { least: Some(least), ..self }
    }

    /// Fixes both ends. What lies outside is cut off.
    pub fn range(self, least: f64, most: f64) -> Self {
        Self { least: Some(least), most: Some(most), ..self }
    }

    pub(super) fn can_show(&self, value: f64) -> bool {
        value.abs() < 1e100 && (!self.log || value >= LEAST_ON_LOG_AXIS)
    }

    /// The ends of the axis: those that were set, or else just beyond the data's `extent`.
    pub(super) fn ends(&self, extent: Option<(f64, f64)>) -> (f64, f64) {
        if !self.categories.is_empty() {
            return (0.5, self.categories.len() as f64 + 0.5);
        }
        let forward = |value: f64| if self.log { value.log10() } else { value };
        let backward = |value: f64| if self.log { 10f64.powf(value).max(LEAST_ON_LOG_AXIS) } else { value };
        let fixed = |end: Option<f64>| end.filter(|&value| self.can_show(value)).map(forward);
        let (low, high) = extent.map_or((0.0, 1.0), |(low, high)| (forward(low), forward(high)));
        let low = fixed(self.least).unwrap_or(low);
        let high = fixed(self.most).unwrap_or(high).max(low);
        // A log axis needs half a decade to be sure of a tick.
        let narrowest = if self.log { 0.5 } else { 1e-6 * high.abs().max(1e-3) };
        let margin = match high - low {
            span if span >= narrowest => 0.035 * span,
            _ if self.log => 0.3,
            _ => 0.5 * high.abs().max(1.0),
        };
        let low = fixed(self.least).unwrap_or(low - margin);
        let high = fixed(self.most).filter(|&most| most > low).unwrap_or(high + margin);
        (backward(low), backward(high))
    }

    pub(super) fn tick_format(&self) -> TickFormat {
        let (scale, unit) = if self.percent { (100.0, "%") } else { (1.0, "") };
        TickFormat::Custom(Arc::new(move |value| format::tick(value * scale) + unit))
    }

    /// The category names to print, blank where there is no room.
    pub(super) fn tick_names(&self) -> Vec<String> {
        let step = self.categories.len().div_ceil(MOST_NAMES);
        let name = |(index, name): (usize, &String)| {
            if index.is_multiple_of(step) { format::shortened(name) } else { String::new() }
        };
        self.categories.iter().enumerate().map(name).collect()
    }
}
