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

/// Whether a helper need not be valid Jinja, because nothing names it except to read it with `file()`.
pub fn is_read_verbatim(name: &str, files: &TemplateFiles) -> bool {
    let mut mentions = files.values().flat_map(|file| {
        let quoted = file.text.match_indices(name).filter_map(|(at, _)| file.text[..at].strip_suffix(['\'', '"']));
        quoted.map(|before| before.trim_end().ends_with("file("))
    });
    is_helper(name) && mentions.all(|verbatim| verbatim)
}
