//! Places each point's label where it hides the least.

use std::f64::consts::TAU;

use kuva::render::render::TextAnchor;
use ndarray::{Array2, s};

use super::canvas::{Canvas, Path, Pixel, text_width};
use super::{color, format};

/// The side, in pixels, of the squares in which ink is recorded.
const SQUARE: f64 = 3.0;
const HALF_HEIGHT: f64 = 6.0;
const DIRECTIONS: u32 = 16;
/// The gaps between a point and its label that are tried. All but the first get a leader line.
const GAPS: [f64; 6] = [4.0, 12.0, 20.0, 30.0, 42.0, 56.0];

/// What it costs to cover a square, in pixels of leader line.
const MARK: u16 = 8;
const LEADER: u16 = 40;
const LABEL: u16 = 1000;
/// What it costs to come so near another labelled point that the label could be taken for that one's.
const MISTAKEN: f64 = 40.0;

/// The labels that wait to be placed, and the ink they should avoid.
pub struct Labels {
    ink: Array2<u16>,
    waiting: Vec<(Pixel, String)>,
}

impl Labels {
    pub fn new(width: f64, height: f64) -> Self {
        let (columns, rows) = square((width, height));
        Self { ink: Array2::zeros((columns + 1, rows + 1)), waiting: Vec::new() }
    }

    pub fn add(&mut self, point: Pixel, text: &str) {
        self.cover(point, LABEL);
        self.waiting.push((point, format::shortened(text)));
    }

    pub fn avoid(&mut self, pixel: Pixel) {
        self.cover(pixel, MARK);
    }

    pub fn avoid_line(&mut self, from: Pixel, to: Pixel) {
        along(from, to).for_each(|pixel| self.cover(pixel, 2 * MARK));
    }

    fn cover(&mut self, pixel: Pixel, cost: u16) {
        if let Some(ink) = self.ink.get_mut(square(pixel)) {
            *ink = cost.max(*ink);
        }
    }
}

fn square((x, y): Pixel) -> (usize, usize) {
    ((x / SQUARE) as usize, (y / SQUARE) as usize)
}

fn along(from: Pixel, to: Pixel) -> impl Iterator<Item = Pixel> {
    let (dx, dy) = (to.0 - from.0, to.1 - from.1);
    let steps = (dx.hypot(dy) / SQUARE).ceil().clamp(1.0, 1000.0);
    (0..=steps as u32).map(move |step| (from.0 + dx * f64::from(step) / steps, from.1 + dy * f64::from(step) / steps))
}

/// One place where a label could go.
struct Spot {
    centre: Pixel,
    leader: (Pixel, Pixel),
    squares: ((usize, usize), (usize, usize)),
    gap: f64,
    half_width: f64,
}

impl Spot {
    fn new(canvas: &Canvas, point: Pixel, half_width: f64, gap: f64, direction: u32) -> Option<Self> {
        let (sin, cos) = (TAU * f64::from(direction) / f64::from(DIRECTIONS)).sin_cos();
        let at = |distance: f64| (point.0 + distance * cos, point.1 + distance * sin);
        let (end, longer) = (at(gap), cos.abs().max(sin.abs()));
        let centre = (end.0 + half_width * cos / longer, end.1 + HALF_HEIGHT * sin / longer);
        let corners = [-1.0, 1.0].map(|side| (centre.0 + side * half_width, centre.1 + side * (HALF_HEIGHT - 1.0)));
        let spot = Self {
            centre,
            leader: (at(GAPS[0]), end),
            squares: (square(corners[0]), square(corners[1])),
            gap,
            half_width,
        };
        corners.iter().all(|&corner| canvas.contains(corner)).then_some(spot)
    }

    fn is_beside(&self, (x, y): Pixel) -> bool {
        (x - self.centre.0).abs() < self.half_width + 6.0 && (y - self.centre.1).abs() < HALF_HEIGHT + 4.0
    }

    fn cost(&self, ink: &Array2<u16>) -> f64 {
        let ((left, top), (right, bottom)) = self.squares;
        let hidden: f64 = ink.slice(s![left..=right, top..=bottom]).iter().map(|&cost| f64::from(cost)).sum();
        let crossed = along(self.leader.0, self.leader.1).filter_map(|pixel| ink.get(square(pixel)));
        self.gap + hidden + crossed.map(|&cost| f64::from(cost.min(4 * LEADER)) / 4.0).sum::<f64>()
    }
}

/// Draws the waiting labels in order. One that could only go on top of another is left to hovering.
pub fn draw(canvas: &mut Canvas) {
    let waiting = std::mem::take(&mut canvas.labels.waiting);
    for &(point, ref text) in &waiting {
        let half_width = text_width(text) / 2.0 + 1.0;
        let rivals = |spot: &Spot| waiting.iter().filter(|other| other.0 != point && spot.is_beside(other.0)).count();
        let best = GAPS
            .iter()
            .flat_map(|&gap| (0..DIRECTIONS).map(move |direction| (gap, direction)))
            .filter_map(|(gap, direction)| Spot::new(canvas, point, half_width, gap, direction))
            .map(|spot| (spot.cost(&canvas.labels.ink) + MISTAKEN * rivals(&spot) as f64, spot))
            .min_by(|a, b| a.0.total_cmp(&b.0));
        let Some((_, spot)) = best.filter(|(cost, _)| *cost < f64::from(LABEL)) else { continue };
        let ((left, top), (right, bottom)) = spot.squares;
        canvas.labels.ink.slice_mut(s![left..=right, top..=bottom]).fill(LABEL);
        if spot.gap > GAPS[0] {
            along(spot.leader.0, spot.leader.1).for_each(|pixel| canvas.labels.cover(pixel, LEADER));
            canvas.stroke(Path::through([spot.leader.0, spot.leader.1]), color::INK, 0.6, 0.6, false);
        }
        canvas.text(spot.centre, text, TextAnchor::Middle, color::INK);
    }
}
