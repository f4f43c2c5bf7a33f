//! Stands a few weighted points in for many positive values, so that sums of smooth functions over them are cheap.

/// Some number of items, possibly fractional, that share a value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Node {
    pub value: f64,
    pub weight: f64,
}

/// Cuts rising positive values into panels at most `width` wide in ln value, and gives each its two-point Gauss rule.
///
/// Sums of cubics are exact, so the error falls with the fourth power of the width. With each panel at its mean it
/// would fall with the square.
pub fn condense(values: &[Node], width: f64) -> Vec<Node> {
    let (mut nodes, mut rest) = (Vec::new(), values);
    while let Some(first) = rest.first() {
        let limit = first.value * width.exp();
        let panel;
        (panel, rest) = rest.split_at(rest.partition_point(|node| node.value <= limit));
        if panel.len() <= 2 { nodes.extend(panel) } else { nodes.extend(gauss_pair(panel)) }
    }
    nodes
}

/// The two points with the panel's weight, mean, variance and skewness.
fn gauss_pair(panel: &[Node]) -> [Node; 2] {
    let weight: f64 = panel.iter().map(|node| node.weight).sum();
    let moment = |centre: f64, power| {
        panel.iter().map(|node| node.weight * (node.value - centre).powi(power)).sum::<f64>() / weight
    };
    let mean = moment(0.0, 1);
    let variance = moment(mean, 2);
    let shift = moment(mean, 3) / (2.0 * variance);
    let reach = (variance + shift * shift).sqrt();
    [-reach, reach].map(|side| Node { value: mean + shift + side, weight: 0.5 * weight * (1.0 - shift / side) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_cubic_sums_exactly_and_smooth_ones_closely() {
        let values: Vec<_> = (200..20_000).map(f64::from).map(|value| Node { value, weight: 1e4 / value }).collect();
        let nodes = condense(&values, 0.5);
        assert_eq!(nodes.len(), 20);
        let error = |f: &dyn Fn(f64) -> f64| {
            let sum = |nodes: &[Node]| nodes.iter().map(|node| node.weight * f(node.value)).sum::<f64>();
            (sum(&nodes) / sum(&values) - 1.0).abs()
        };
        assert!((0..4).all(|power| error(&|value| value.powi(power)) < 1e-12));
        // Gauss's remainder is width⁴ / 4320 times x⁴ exp(−x), which peaks at 4.7. The terms average over 1/2.
        assert!(error(&|value| 1.0 - (-value / 2000.0).exp()) < 2.0 * 0.5f64.powi(4) / 900.0);
    }
}
