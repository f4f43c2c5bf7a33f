//! What separates a file's fields.

/// The separator that divides most of these lines into the same number of fields; a tab where none does.
pub fn guess_delimiter(head: &[u8]) -> u8 {
    let mut lines: Vec<&[u8]> =
        head.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty()).take(200).collect();
    if lines.len() > 2 && !head.ends_with(b"\n") && head.len() > 10_000 {
        lines.pop();
    }
    let agreement = |delimiter: u8| {
        let mut counts: Vec<usize> =
            lines.iter().map(|line| count_separators(line, delimiter)).filter(|&count| count > 0).collect();
        counts.sort_unstable();
        let most = counts.chunk_by(|a, b| a == b).map(|same| (same.len(), same[0])).max();
        most.filter(|&(agreeing, _)| 2 * agreeing >= lines.len() || delimiter == b'\t')
    };
    let best = b",;\t".iter().filter_map(|&delimiter| Some((agreement(delimiter)?, delimiter)));
    if agreement(b'\t').is_some_and(|(agreeing, _)| 2 * agreeing >= lines.len()) {
        return b'\t';
    }
    if let Some((_, delimiter)) = best.max_by_key(|&(agreement, _)| agreement) {
        return delimiter;
    }
    // Names such as "cell 1" and "cell 2" hold a space that separates nothing.
    let mut first_words: Vec<_> =
        lines.iter().map(|line| line.trim_ascii().split(|&byte| byte == b' ').next()).collect();
    first_words.sort_unstable();
    first_words.dedup();
    let is_quoted = lines.last().is_some_and(|line| line.starts_with(b"\""));
    if agreement(b' ').is_some() && (is_quoted || first_words.len() == lines.len()) { b' ' } else { b'\t' }
}

fn count_separators(line: &[u8], delimiter: u8) -> usize {
    let line = if delimiter == b' ' { line.trim_ascii() } else { line };
    let (mut in_quotes, mut previous) = (false, b'"');
    let is_separator = |&&byte: &&u8| {
        in_quotes ^= byte == b'"' && (in_quotes || previous == b'"' || b",;\t ".contains(&previous));
        let repeats_a_space = std::mem::replace(&mut previous, byte) == b' ' && delimiter == b' ';
        byte == delimiter && !in_quotes && !repeats_a_space
    };
    line.iter().filter(is_separator).count()
}
