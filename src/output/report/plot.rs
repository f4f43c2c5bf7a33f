//! A plot: two axes and the layers drawn between them.

use kuva::render::axis::{add_axes_and_grid, add_labels_and_title};
use kuva::render::layout::{ComputedLayout, Layout};
use kuva::render::render::{Primitive, Scene};
use kuva::render::theme::Theme;

use super::axis::Axis;
use super::canvas::{Canvas, Hover, text_width};
use super::labels::{self, Labels};
use super::legend::{Legend, Swatch};
use super::{color, format};

const FONT: &str = "Helvetica, Arial, 'Liberation Sans', sans-serif";
const HALF_WIDTH: f64 = 520.0;
const FULL_WIDTH: f64 = 1072.0;

/// Something drawn between the axes.
pub trait Layer {
    /// Reports the data points that the axes should take in.
    fn extent(&self, include: &mut dyn FnMut(f64, f64));

    /// Its entry in the legend, if it has one.
    fn key(&self) -> Option<(Swatch, String)>;

    fn draw(&self, canvas: &mut Canvas);
}

/// The colour and legend text that most layers have.
#[derive(Debug, Clone)]
pub struct Style {
    pub color: &'static str,
    pub legend: Option<String>,
}

impl Style {
    pub fn new(color: &'static str) -> Self {
        Self { color, legend: None }
    }

    pub fn key(&self, swatch: Swatch) -> Option<(Swatch, String)> {
        self.legend.as_ref().map(|text| (swatch, text.clone()))
    }
}

/// Gives a layer with a `style` field its two setters.
macro_rules! style_setters {
    () => {
        /// Sets the colour; see [`color`](super::color).
        pub fn color(mut self, color: &'static str) -> Self {
            self.style.color = color;
            self
        }

        /// Names this layer in the legend.
        pub fn legend(mut self, text: impl Into<String>) -> Self {
            self.style.legend = Some(text.into());
            self
        }
    };
}
pub(super) use style_setters;

/// Two axes and any number of layers, later ones on top.
///
/// The layers are [`Points`](super::Points), [`Line`](super::Line), [`Rule`](super::Rule),
/// [`Histogram`](super::Histogram), [`Bars`](super::Bars) and [`HeatMap`](super::HeatMap).
pub struct Plot<'a> {
    x: Axis,
    y: Axis,
    layers: Vec<Box<dyn Layer + 'a>>,
    pub(super) wide: bool,
    height: f64,
}

impl<'a> Plot<'a> {
    /// An empty plot, half a page wide.
    pub fn new(x: Axis, y: Axis) -> Self {
        let height = (90.0 + 18.0 * y.categories.len() as f64).clamp(340.0, 760.0);
        Self { x, y, layers: Vec::new(), wide: false, height }
    }

    /// Adds a layer.
    pub fn with(mut self, layer: impl Layer + 'a) -> Self {
        self.layers.push(Box::new(layer));
        self
    }

    /// Adds several layers of one kind.
    pub fn with_all(self, layers: impl IntoIterator<Item = impl Layer + 'a>) -> Self {
        layers.into_iter().fold(self, Self::with)
    }

    /// Takes the whole width of the page.
    pub fn wide(self) -> Self {
        Self { wide: true, ..self }
    }

    /// Sets the height in pixels, not counting the legend. The default is 340.
    pub fn height(self, pixels: u16) -> Self {
        Self { height: f64::from(pixels.max(140)), ..self }
    }

    /// Draws the plot. `id` must be unique on the page.
    pub(super) fn render(&self, id: &str) -> (String, Hover) {
        let layout = self.layout();
        let mut frame = ComputedLayout::from_layout(&layout);
        frame.margin_right = frame.margin_right.max(20.0);
        let keys = self.layers.iter().filter_map(|layer| layer.key());
        let legend = Legend::new(keys, frame.width - frame.margin_left);
        frame.margin_top += legend.height();
        frame.height = (frame.height + legend.height()).max(frame.margin_top + frame.margin_bottom + 80.0).ceil();
        frame.recompute_transforms();

        let mut scene = Scene::new(frame.width, frame.height);
        scene.font_family = Some(FONT.into());
        scene.text_color = Some(color::INK.into());
        add_axes_and_grid(&mut scene, &frame, &layout);
        add_labels_and_title(&mut scene, &frame, &layout);

        let labels = Labels::new(frame.width, frame.height);
        let hover = Hover { reach: 10, places: Vec::new() };
        let mut canvas = Canvas { scene, frame, x: &self.x, y: &self.y, hover, labels };
        start_clip(&mut canvas, id);
        self.layers.iter().for_each(|layer| layer.draw(&mut canvas));
        canvas.scene.add(Primitive::ClipEnd);
        labels::draw(&mut canvas);
        legend.draw(&mut canvas);
        canvas.finish()
    }

    fn ends(&self) -> [(f64, f64); 2] {
        let mut extents: [Option<(f64, f64)>; 2] = [None; 2];
        for layer in &self.layers {
            layer.extent(&mut |x, y| {
                for ((extent, axis), value) in extents.iter_mut().zip([&self.x, &self.y]).zip([x, y]) {
                    if axis.can_show(value) {
                        *extent = Some(extent.map_or((value, value), |(low, high)| (low.min(value), high.max(value))));
                    }
                }
            });
        }
        [self.x.ends(extents[0]), self.y.ends(extents[1])]
    }

    fn layout(&self) -> Layout {
        let [x, y] = self.ends();
        let width = if self.wide { FULL_WIDTH } else { HALF_WIDTH };
        let (axis_color, tick_color) = ("#59636e".to_string(), "#59636e".to_string());
        let mut layout = Layout::new(x, y)
            .with_theme(Theme { axis_color, tick_color, grid_color: "#eceff2".into(), ..Theme::light() })
            .with_width(width)
            .with_height(self.height)
            .with_ticks(6)
            .with_tick_size(11)
            .with_label_size(13)
            .with_tick_length(4.0)
            .with_x_label_offset(0.0, -4.0)
            .with_x_axis_min(x.0)
            .with_x_axis_max(x.1)
            .with_y_axis_min(y.0)
            .with_y_axis_max(y.1)
            .with_x_tick_format(self.x.tick_format())
            .with_y_tick_format(self.y.tick_format());
        (layout.log_x, layout.log_y) = (self.x.log, self.y.log);
        let label = |axis: &Axis| (!axis.label.is_empty()).then(|| format::printable(&axis.label));
        (layout.x_label, layout.y_label) = (label(&self.x), label(&self.y));
        if !self.y.categories.is_empty() {
            layout = layout.with_y_categories(self.y.tick_names().into_iter().rev().collect());
        }
        if !self.x.categories.is_empty() {
            let names = self.x.tick_names();
            let beside = self.y.tick_names().iter().map(|name| text_width(name)).fold(0.0, f64::max);
            let room = (0.7 * width).min(0.85 * (width - beside) - 40.0) / names.len() as f64;
            if names.iter().any(|name| text_width(name) > room) {
                layout = layout.with_x_tick_rotate(if room < 14.0 { -90.0 } else { -45.0 });
            }
            layout = layout.with_x_categories(names);
        }
        layout
    }
}

/// Cuts off what lies outside the axes, but for enough to show a whole dot on their edge.
fn start_clip(canvas: &mut Canvas, id: &str) {
    let ((left, top), (right, bottom)) = canvas.corners();
    let (x, y, width, height) = (left - 3.0, top - 3.0, right - left + 6.0, bottom - top + 6.0);
    let id = format!("clip-{id}");
    let area = format!(r#"<rect x="{x:.1}" y="{y:.1}" width="{width:.1}" height="{height:.1}"/>"#);
    canvas.scene.defs.push(format!(r#"<clipPath id="{id}">{area}</clipPath>"#));
    canvas.scene.add(Primitive::ClipStart { x, y, width, height, id });
}
