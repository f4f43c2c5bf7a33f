//! What the words in users' files say: which head a column, and which are barcodes or gene ids.

/// A column name in lower case without punctuation, so that `Gene ID` and `gene_id` are the same.
pub fn header_word(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Whether this is, as by [`header_word`], the name of a column of genes or cells.
pub(super) fn is_key_word(word: &str) -> bool {
    const WORDS: &str = "gene geneid genename genesymbol feature featureid symbol ensembl ensemblid accession id name \
                         barcode bc cell cellid cellbarcode cellname index obs var marker";
    WORDS.split(' ').any(|known| word == known || word.strip_suffix('s') == Some(known))
}

/// Whether a field names a column of genes or cells, rather than being one of them.
pub fn is_header_word(field: &str) -> bool {
    !field.contains(|letter: char| letter.is_ascii_digit())
        && field.to_lowercase().split(|letter: char| !letter.is_alphabetic()).any(is_key_word)
}

pub fn is_barcode_like(name: &str) -> bool {
    name.split(|letter| !"ACGTN".contains(letter)).any(|bases| bases.len() >= 8)
}

pub fn is_gene_id(name: &str) -> bool {
    ["ENS", "ERCC-", "FBgn", "WBGene"].iter().any(|start| name.starts_with(start))
        && name.contains(|letter: char| letter.is_ascii_digit())
}

/// Judges by the first thousand.
pub fn mostly(names: &crate::counts::Names, test: fn(&str) -> bool) -> bool {
    2 * names.iter().take(1000).filter(|name| test(name)).count() > names.len().min(1000)
}
