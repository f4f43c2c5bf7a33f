//! Numbers and names as messages show them.

/// A whole number with thousands separated: `1,799`.
pub fn count(value: impl TryInto<u64>) -> String {
    let Ok(value) = value.try_into() else { return "NA".into() };
    let digits = value.to_string();
    let mut text = String::with_capacity(digits.len() * 4 / 3);
    for (position, digit) in digits.chars().enumerate() {
        if position > 0 && (digits.len() - position).is_multiple_of(3) {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// A number of things, given in the singular: `1 cell`, `2,700 cells`, `3 batches`, `2 entries`.
pub fn counted(value: impl TryInto<u64>, noun: &str) -> String {
    match (count(value), noun.strip_suffix('y')) {
        (one, _) if one == "1" => format!("1 {noun}"),
        (many, Some(stem)) => format!("{many} {stem}ies"),
        (many, None) => format!("{many} {noun}{}", if noun.ends_with("ch") { "es" } else { "s" }),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nouns_agree_with_their_number() {
        let found = [counted(1, "cell"), counted(2700, "cell"), counted(0, "batch"), counted(2, "entry")];
        assert_eq!(found, ["1 cell", "2,700 cells", "0 batches", "2 entries"]);
    }
}
