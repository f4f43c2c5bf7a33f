//! Splits one line of a count table. The threads share out lines, so a reader of whole files cannot be used.

use std::borrow::Cow;

fn without_trailing_separators(line: &[u8], delimiter: u8) -> &[u8] {
    &line[..line.iter().rposition(|&byte| byte != delimiter && !byte.is_ascii_whitespace()).map_or(0, |last| last + 1)]
}

/// The line without the separators and blanks that trail it. Empty for a line that holds nothing or a remark.
pub fn content(line: &[u8], delimiter: u8) -> &[u8] {
    if line.starts_with(b"# ") { &[] } else { without_trailing_separators(line, delimiter) }
}

/// Takes the first field off `rest`, trimmed and unquoted. `rest` becomes `None` after the last.
#[inline]
pub fn take_field<'a>(rest: &mut Option<&'a [u8]>, delimiter: u8) -> Option<Cow<'a, [u8]>> {
    let text = (*rest)?;
    let text = &text[text.iter().take_while(|&&byte| byte == b' ').count()..];
    let mut in_quotes = false;
    let is_quoted = text.first() == Some(&b'"');
    let end = match is_quoted {
        false => memchr::memchr(delimiter, text),
        true => text.iter().position(|&byte| {
            in_quotes ^= byte == b'"';
            byte == delimiter && !in_quotes
        }),
    };
    *rest = end.map(|end| &text[end + 1..]);
    let field = text[..end.unwrap_or(text.len())].trim_ascii();
    Some(match field {
        [b'"', inner @ .., b'"'] if inner.contains(&b'"') => {
            String::from_utf8_lossy(inner).replace("\"\"", "\"").into_bytes().into()
        }
        [b'"', inner @ .., b'"'] => inner.trim_ascii().into(),
        _ => field.into(),
    })
}

pub fn fields(line: &[u8], delimiter: u8) -> impl Iterator<Item = Cow<'_, [u8]>> {
    let mut rest = Some(without_trailing_separators(line, delimiter)).filter(|line| !line.is_empty());
    std::iter::from_fn(move || take_field(&mut rest, delimiter))
}
