//! The plot that a method is known by, as a description for a report to draw.

/// A dot for each tested gene.
#[derive(Clone, Copy, Debug)]
pub struct Diagnostic {
    pub title: &'static str,
    pub caption: &'static str,
    pub x: Quantity,
    pub y: Quantity,
    /// The column of fitted values of `y`, and its legend.
    pub fit: Option<(&'static str, &'static str)>,
}

/// One axis of a [`Diagnostic`].
#[derive(Clone, Copy, Debug)]
pub struct Quantity {
    /// `mean`, `score`, or one of the method's own columns.
    pub column: &'static str,
    pub label: &'static str,
    pub scale: Scale,
    /// Values to mark with a line.
    pub marks: &'static [f64],
}

#[derive(Clone, Copy, Debug)]
pub enum Scale {
    Linear,
    Log,
    Percent,
}

impl Quantity {
    pub const MEAN: Self = Self::new("mean", "Mean UMIs per cell", Scale::Log);
    pub const DROPOUT: Self = Self::new("dropout_rate", "Cells without the gene", Scale::Percent);

    pub const fn new(column: &'static str, label: &'static str, scale: Scale) -> Self {
        Self { column, label, scale, marks: &[] }
    }
}
