//! The surface that layers draw on: data coordinates in, kuva primitives out.

use std::fmt::Write;

use kuva::backend::svg::SvgBackend;
use kuva::render::color::Color;
use kuva::render::layout::ComputedLayout;
use kuva::render::render::{PathData, Primitive, Scene, TextAnchor, TextSpan};

use super::axis::Axis;
use super::format;
use super::labels::Labels;

/// A position in pixels from the top left corner.
pub type Pixel = (f64, f64);

/// The size of labels and legends, in pixels.
pub const SMALL_TEXT: u32 = 11;

/// What the page shows when the pointer comes within `reach` pixels of a place.
#[derive(Debug, serde::Serialize)]
pub struct Hover {
    pub reach: u32,
    pub places: Vec<(u32, u32, String)>,
}

/// A plot while it is being drawn.
pub struct Canvas<'a> {
    pub scene: Scene,
    pub frame: ComputedLayout,
    pub x: &'a Axis,
    pub y: &'a Axis,
    pub hover: Hover,
    pub labels: Labels,
}

impl Canvas<'_> {
    /// Where a data point lies, if the axes can show such values.
    pub fn pixel(&self, (x, y): (f64, f64)) -> Option<Pixel> {
        (self.x.can_show(x) && self.y.can_show(y)).then(|| (self.pixel_x(x), self.pixel_y(y)))
    }

    // kuva counts categories from 1, and upwards.
    pub fn pixel_x(&self, x: f64) -> f64 {
        self.frame.map_x(if self.x.categories.is_empty() { x } else { x + 1.0 })
    }

    pub fn pixel_y(&self, y: f64) -> f64 {
        self.frame.map_y(if self.y.categories.is_empty() { y } else { self.y.categories.len() as f64 - y })
    }

    /// The top left and bottom right corners of the area inside the axes.
    pub fn corners(&self) -> (Pixel, Pixel) {
        let frame = &self.frame;
        ((frame.margin_left, frame.margin_top), (frame.width - frame.margin_right, frame.height - frame.margin_bottom))
    }

    pub fn contains(&self, (x, y): Pixel) -> bool {
        let ((left, top), (right, bottom)) = self.corners();
        (left - 0.5..=right + 0.5).contains(&x) && (top - 0.5..=bottom + 0.5).contains(&y)
    }

    pub fn on_hover(&mut self, (x, y): Pixel, text: String) {
        self.hover.places.push((x.round() as u32, y.round() as u32, text));
    }

    pub fn stroke(&mut self, path: Path, color: &str, width: f64, opacity: f64, dashed: bool) {
        let cap = if dashed { "butt" } else { "round" };
        let style = format!(r#"stroke-linecap="{cap}" stroke-linejoin="round" stroke-opacity="{opacity:.2}""#);
        self.scene.add(Primitive::GroupStart { transform: None, title: None, extra_attrs: Some(style) });
        self.scene.add(Primitive::Path(Box::new(PathData {
            d: path.0,
            fill: None,
            stroke: color.into(),
            stroke_width: width,
            opacity: None,
            stroke_dasharray: dashed.then(|| "5 4".into()),
        })));
        self.scene.add(Primitive::GroupEnd);
    }

    pub fn fill(&mut self, path: Path, color: &str, opacity: f64) {
        self.scene.add(Primitive::Path(Box::new(PathData {
            d: path.0,
            fill: Some(color.into()),
            stroke: Color::None,
            stroke_width: 0.0,
            opacity: Some(opacity),
            stroke_dasharray: None,
        })));
    }

    /// Writes small text whose middle height is at `y`.
    pub fn text(&mut self, (x, y): Pixel, text: &str, anchor: TextAnchor, color: &str) {
        let (y, content, size) = (y + 0.35 * f64::from(SMALL_TEXT), text.into(), SMALL_TEXT);
        let color = Some(color.into());
        self.scene.add(Primitive::Text { x, y, content, size, anchor, rotate: None, bold: false, color });
    }

    /// The finished SVG document, and what hovering shows.
    pub fn finish(mut self) -> (String, Hover) {
        let elements = std::mem::take(&mut self.scene.elements);
        self.scene.elements = elements.into_iter().flat_map(literal_text).collect();
        let view_box = format!(r#"<svg viewBox="0 0 {:.0} {:.0}" "#, self.scene.width, self.scene.height);
        (SvgBackend::new().render_scene(&self.scene).replacen("<svg ", &view_box, 1), self.hover)
    }
}

/// kuva reads `$…$` in plain text as mathematics. Names must stay as they are, so they become literal spans.
fn literal_text(element: Primitive) -> Vec<Primitive> {
    let Primitive::Text { x, y, content, size, anchor, rotate, color, .. } = element else { return vec![element] };
    let spans = vec![TextSpan::plain(format::printable(&content))];
    let text = Primitive::RichText { x, y, spans, size, anchor, color };
    let Some(angle) = rotate else { return vec![text] };
    let transform = Some(format!("rotate({angle},{x:.1},{y:.1})"));
    vec![Primitive::GroupStart { transform, title: None, extra_attrs: None }, text, Primitive::GroupEnd]
}

/// About how many pixels small text takes in Helvetica.
pub fn text_width(text: &str) -> f64 {
    let ems = |c: char| match c {
        'i' | 'j' | 'l' | 't' | 'f' | 'r' | 'I' | ' ' | '.' | ',' | '-' | '(' | ')' => 0.31,
        'm' | 'w' | 'M' | 'W' | '%' => 0.86,
        'A'..='Z' => 0.69,
        '\u{2e80}'.. => 1.0,
        _ => 0.56,
    };
    f64::from(SMALL_TEXT) * text.chars().map(ems).sum::<f64>()
}

/// SVG path data. Many marks share one path, which takes a sixth of the bytes of an element each.
#[derive(Debug, Default, Clone)]
pub struct Path(String);

impl Path {
    pub fn through(pixels: impl IntoIterator<Item = Pixel>) -> Self {
        let mut path = Self::default();
        for pixel in pixels {
            path.step(if path.is_empty() { 'M' } else { 'L' }, pixel);
        }
        path
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds a stroke so short that its round caps make a disc.
    pub fn dot(&mut self, pixel: Pixel) {
        self.step('M', pixel);
        self.0.push_str("h.01");
    }

    pub fn rectangle(&mut self, (left, top): Pixel, (right, bottom): Pixel) {
        self.step('M', (left, top));
        let _ = write!(self.0, "H{right:.1}V{bottom:.1}H{left:.1}z");
    }

    // Integer formatting is several times faster than that of floats, and a plot has thousands of marks.
    fn step(&mut self, command: char, (x, y): Pixel) {
        for (prefix, value) in [(command, x), (' ', y)] {
            let tenths = (10.0 * value.abs()).round().min(1e7) as u32;
            self.0.push(prefix);
            if value < 0.0 {
                self.0.push('-');
            }
            self.0.push_str(itoa::Buffer::new().format(tenths / 10));
            self.0.extend(['.', char::from(b'0' + (tenths % 10) as u8)]);
        }
    }
}
