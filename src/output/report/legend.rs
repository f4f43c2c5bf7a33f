//! The key above a plot, where it can hide no data.

use kuva::render::render::TextAnchor;

use super::canvas::{Canvas, Path, text_width};
use super::color;

const ROW_HEIGHT: f64 = 17.0;
const SWATCH_WIDTH: f64 = 18.0;
const RAMP_WIDTH: f64 = 96.0;

/// The sample shown beside a legend's text.
#[derive(Debug)]
pub enum Swatch {
    Dot(&'static str),
    Line {
        color: &'static str,
        dashed: bool,
    },
    Box(&'static str),
    /// A colour scale, whose upper end is the legend's text.
    Ramp {
        lower_end: String,
        colors: Vec<String>,
    },
}

impl Swatch {
    fn width(&self) -> f64 {
        match self {
            Self::Dot(_) | Self::Box(_) => 10.0,
            Self::Line { .. } => SWATCH_WIDTH,
            Self::Ramp { lower_end, .. } => text_width(lower_end) + 5.0 + RAMP_WIDTH,
        }
    }
}

/// Legend entries flowed into rows.
pub struct Legend {
    /// Each entry's offset from the left and its row.
    entries: Vec<(f64, u32, Swatch, String)>,
}

impl Legend {
    pub fn new(keys: impl Iterator<Item = (Swatch, String)>, room: f64) -> Self {
        let (mut offset, mut row) = (0.0, 0);
        let place = |(swatch, text): (Swatch, String)| {
            let width = swatch.width() + 5.0 + text_width(&text);
            if offset > 0.0 && offset + width > room {
                (offset, row) = (0.0, row + 1);
            }
            let start = offset;
            offset += width + 16.0;
            (start, row, swatch, text)
        };
        Self { entries: keys.map(place).collect() }
    }

    /// At least one row, so that plots side by side line up whether or not they have a legend.
    pub fn height(&self) -> f64 {
        f64::from(self.entries.last().map_or(0, |entry| entry.1) + 1) * ROW_HEIGHT + 2.0
    }

    pub fn draw(self, canvas: &mut Canvas) {
        for (offset, row, swatch, text) in self.entries {
            let (left, y) = (canvas.frame.margin_left + offset, 11.0 + f64::from(row) * ROW_HEIGHT);
            let right = left + swatch.width();
            let block = |canvas: &mut Canvas, from: f64, to: f64, color: &str| {
                let mut path = Path::default();
                path.rectangle((from, y - 5.0), (to, y + 5.0));
                canvas.fill(path, color, 1.0);
            };
            match swatch {
                Swatch::Dot(color) => {
                    let mut path = Path::default();
                    path.dot((left + 5.0, y));
                    canvas.stroke(path, color, 7.0, 1.0, false);
                }
                Swatch::Line { color, dashed } => {
                    canvas.stroke(Path::through([(left, y), (right, y)]), color, 1.8, 1.0, dashed);
                }
                Swatch::Box(color) => block(canvas, left, right, color),
                Swatch::Ramp { lower_end, colors } => {
                    canvas.text((right - RAMP_WIDTH - 5.0, y), &lower_end, TextAnchor::End, color::INK);
                    for (step, color) in colors.iter().enumerate() {
                        block(canvas, right - RAMP_WIDTH * (1.0 - step as f64 / colors.len() as f64), right, color);
                    }
                }
            }
            canvas.text((right + 5.0, y), &text, TextAnchor::Start, color::INK);
        }
    }
}
