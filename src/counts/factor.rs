//! A categorical value for each cell or gene.

use foldhash::HashMap;

/// Distinct values, and for each item the position of its value among them. Every level is in use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Factor {
    /// Sorted, so that they do not depend on the order of the items.
    pub levels: Vec<String>,
    pub codes: Vec<u32>,
}

impl Factor {
    pub fn new<'a>(values: impl IntoIterator<Item = &'a str>) -> Self {
        let mut seen: HashMap<&str, u32> = HashMap::default();
        let mut previous = None;
        let code_of = |value| {
            let next = seen.len() as u32;
            // Values mostly come in runs.
            let code = previous
                .filter(|&(known, _)| known == value)
                .map_or_else(|| *seen.entry(value).or_insert(next), |(_, code)| code);
            previous = Some((value, code));
            code
        };
        let first_seen: Vec<u32> = values.into_iter().map(code_of).collect();
        let mut levels: Vec<(&str, u32)> = seen.into_iter().collect();
        levels.sort_unstable();
        let mut sorted_code = vec![0; levels.len()];
        for (code, &(_, old)) in levels.iter().enumerate() {
            sorted_code[old as usize] = code as u32;
        }
        Self {
            levels: levels.into_iter().map(|(level, _)| level.to_owned()).collect(),
            codes: first_seen.into_iter().map(|old| sorted_code[old as usize]).collect(),
        }
    }

    pub fn value(&self, item: usize) -> &str {
        &self.levels[self.codes[item] as usize]
    }

    /// The items at these positions; levels that none of them has are dropped.
    pub fn pick(&self, positions: &[u32]) -> Self {
        Self::new(positions.iter().map(|&position| self.value(position as usize)))
    }

    /// How many items have each level.
    pub fn sizes(&self) -> Vec<usize> {
        let mut sizes = vec![0; self.levels.len()];
        self.codes.iter().for_each(|&code| sizes[code as usize] += 1);
        sizes
    }
}
