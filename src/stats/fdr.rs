//! False discovery rates.

/// Adjusts log p-values by Benjamini and Hochberg (1995) and returns ln q in the same order.
///
/// With the m p-values in rising order, q_i is the least of m p_j / j over j ≥ i.
pub fn benjamini_hochberg(ln_p: &[f64]) -> Vec<f64> {
    let mut rising: Vec<(f64, usize)> = ln_p.iter().copied().zip(0..).collect();
    rising.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let tests = ln_p.len() as f64;
    let mut ln_q = vec![0.0; ln_p.len()];
    let mut least = 0.0f64;
    for (rank, &(value, index)) in rising.iter().enumerate().rev() {
        least = least.min(value + (tests / (rank + 1) as f64).ln());
        ln_q[index] = least;
    }
    ln_q
}

/// The largest of `ln_p` whose q is at most `fdr`, if there is one. Quicker than adjusting every value.
///
/// Of all the `tests`, `known` more are known to pass, and any others that are left out are known to fail.
pub fn cutoff(ln_p: &[f64], fdr: f64, tests: usize, known: usize) -> Option<f64> {
    let ln_fdr = fdr.ln();
    let mut rising: Vec<f64> = ln_p.iter().copied().filter(|&value| value <= ln_fdr).collect();
    rising.sort_unstable_by(f64::total_cmp);
    let passes = |&(rank, value): &(usize, f64)| value + (tests as f64 / (known + rank + 1) as f64).ln() <= ln_fdr;
    rising.into_iter().enumerate().rev().find(passes).map(|(_, value)| value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adjusts_in_input_order_and_gives_ties_one_value() {
        let ln_q = benjamini_hochberg(&[0.04, 0.001, 0.9, 0.04, 0.03].map(f64::ln));
        for (found, expected) in ln_q.iter().zip([0.05, 0.005, 0.9, 0.05, 0.05]) {
            assert!((found.exp() - expected).abs() < 1e-15);
        }
    }

    #[test]
    fn the_cutoff_steps_over_values_that_fail_alone() {
        let ln_p = [0.04, 0.001, 0.9, 0.04, 0.03].map(f64::ln);
        let cutoffs = [0.051, 0.049, 0.001].map(|fdr| cutoff(&ln_p, fdr, 5, 0));
        assert_eq!(cutoffs, [Some(ln_p[0]), Some(ln_p[1]), None]);
        assert_eq!([0, 3].map(|known| cutoff(&ln_p[..1], 0.051, 5, known)), [None, Some(ln_p[0])]);
    }

    #[test]
    fn keeps_values_too_small_for_a_float() {
        assert_eq!(benjamini_hochberg(&[-1e6, 0.0]), [-1e6 + 2f64.ln(), 0.0]);
        assert!(benjamini_hochberg(&[]).is_empty());
    }
}
