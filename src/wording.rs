//! Numbers and names as messages show them.

use std::fmt::Display;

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

/// Lists the first few items for a message.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>, most: usize) -> String {
    let mut items = items.into_iter();
    let shown: Vec<String> = items.by_ref().take(most).map(|item| item.to_string()).collect();
    match items.count() {
        0 if shown.is_empty() => "none".to_owned(),
        0 => shown.join(", "),
        rest => format!("{} and {rest} more", shown.join(", ")),
    }
}

/// Quotes a piece of a file for a message, short and without control characters.
pub fn quoted(text: impl AsRef<[u8]>) -> String {
    const LONGEST: usize = 60;
    let text = text.as_ref();
    let start = String::from_utf8_lossy(&text[..text.len().min(LONGEST)]).replace(char::is_control, " ");
    format!("\"{start}{}\"", if text.len() > LONGEST { "..." } else { "" })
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
