//! The files of a `templates/` folder.

use std::collections::BTreeMap;

use crate::model::text_file::TextFile;

/// Each file by its path inside `templates/`.
pub type TemplateFiles = BTreeMap<String, TextFile>;

/// The bytes of each helper that is not text, by the same path.
pub type BinaryFiles = BTreeMap<String, Vec<u8>>;

/// Whether a file of templates/ is there for others to use, and renders no objects by itself.
pub fn is_helper(name: &str) -> bool {
    name.split('/').any(|part| part.starts_with('_'))
}

/// Whether a file gives YAML, and not plain text.
pub fn is_yaml(name: &str) -> bool {
    [".yaml", ".yml"].iter().any(|end| name.trim_end_matches(".j2").ends_with(end))
}

/// Whether a helper need not be valid Jinja, because nothing names it except to read it with `file()`.
pub fn is_read_verbatim(name: &str, files: &TemplateFiles) -> bool {
    is_helper(name) && mentions(name, files).all(|before| before.ends_with("file("))
}

/// Whether a helper need not be text, because nothing names it as a template.
pub fn may_be_binary(name: &str, files: &TemplateFiles) -> bool {
    let takes_template =
        |before: &str| ["render(", "include", "import", "from", "extends"].iter().any(|word| before.ends_with(word));
    is_helper(name) && !mentions(name, files).any(takes_template)
}

/// The text before each place where a name stands in quotes.
fn mentions<'a>(name: &'a str, files: &'a TemplateFiles) -> impl Iterator<Item = &'a str> {
    const QUOTES: [char; 2] = ['\'', '"'];
    files.values().flat_map(move |file| {
        let whole = file.text.match_indices(name).filter(|(at, _)| file.text[at + name.len()..].starts_with(QUOTES));
        whole.filter_map(|(at, _)| file.text[..at].strip_suffix(QUOTES)).map(str::trim_end)
    })
}
