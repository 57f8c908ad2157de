//! YAML, read as kubectl reads it.
//!
//! Text is parsed to a tree of [`Node`]s that remember their lines, and the tree is then resolved to JSON. Templates
//! hook into the second step to put their values in.

mod error;
mod node;
mod odd_space;
pub mod outline;
mod resolve;
mod scalar;

use serde::Serialize;
use serde_json::Value;

use super::diagnostic::Diagnostic;
use super::json::escaped_for_yaml;
use super::text_file::TextFile;

pub use error::{ScalarError, YamlError};
pub use node::{Dialect, Node, Shape, parse, parse_as};
pub use resolve::{Literal, Scalars, resolve};
pub use scalar::plain;

/// The documents of a file that are not empty, each with its tree.
pub fn documents(file: &TextFile, scalars: &impl Scalars) -> Result<Vec<(Node, Value)>, Diagnostic> {
    let mut documents = Vec::new();
    for node in parse(&file.text).map_err(|error| error.in_file(file))? {
        let value = resolve(&node, scalars).map_err(|error| error.in_file(file))?;
        documents.extend(value.filter(|value| !value.is_null()).map(|value| (node, value)));
    }
    Ok(documents)
}

/// One document, which kubectl reads back as the same value.
pub fn to_string(value: &impl Serialize) -> String {
    let options = serde_saphyr::ser_options! { folded_wrap_chars: usize::MAX / 2 };
    let text = serde_saphyr::to_string_with_options(value, options).expect("JSON data always serializes");
    // The library leaves a key with an odd space unquoted, which yop's reader refuses as a typing mistake. JSON quotes it.
    if odd_space::is_in(&text) && parse(&text).is_err() {
        return escaped_for_yaml(&serde_json::to_string_pretty(value).expect("JSON data always serializes")) + "\n";
    }
    text
}

/// Several documents with `---` between them.
pub fn to_stream<'a, T: Serialize + 'a>(values: impl IntoIterator<Item = &'a T>) -> String {
    values.into_iter().map(to_string).collect::<Vec<_>>().join("---\n")
}

#[cfg(test)]
mod tests {

    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn read(text: &str) -> Result<Vec<Value>, Diagnostic> {
        Ok(documents(&TextFile::new("f", text), &Literal::Kubectl)?.into_iter().map(|(_, value)| value).collect())
    }

    #[test]
    fn empty_documents_vanish_and_merges_yield_to_own_keys() {
        let text = "---\n# nothing\n---\nbase: &b {x: 1, z: 2}\nown: {x: 9, <<: *b}\nquoted: {'<<': 1}\n---\n";
        let expected = json!({"base": {"x": 1, "z": 2}, "own": {"x": 9, "z": 2}, "quoted": {"<<": 1}});
        assert_eq!(read(text).unwrap(), [expected]);
    }

    #[test]
    fn a_key_with_an_odd_space_reads_back() {
        let value = json!({"map": {"\u{a0}key": "\u{85}\u{f4f68}"}});
        assert_eq!(read(&to_string(&value)).unwrap(), [value]);
    }

    #[test]
    fn a_repeated_key_is_an_error_on_its_line() {
        assert_eq!(read("a: 1\nb: 2\na: 3\n").unwrap_err().brief(), "f:3: the key `a` appears twice in one map");
    }

    #[test]
    fn alias_bombs_and_deep_nesting_are_refused() {
        let mut bomb = "a0: &a0 [x]\n".to_owned();
        for n in 1..40 {
            bomb += &format!("a{n}: &a{n} [*a{m}, *a{m}]\n", m = n - 1);
        }
        assert!(read(&bomb).unwrap_err().message.contains("aliases"));
        assert!(read(&("[".repeat(200) + &"]".repeat(200))).unwrap_err().message.contains("nested"));
        let chain: String = (1..200).map(|n| format!("a{n}: &a{n} [*a{}]\n", n - 1)).collect();
        assert!(read(&format!("a0: &a0 x\n{chain}")).unwrap_err().message.contains("nested"));
    }

    proptest! {

        #[test]
        fn any_text_is_read_or_refused_on_one_of_its_lines(text in r#"([-?:,\[\]{}#&*!|>'"%\\ \t\n\ra1é]|<<|: |\n  |---|&a |\*a|!!str ){0,24}"#) {
            if let Err(error) = parse(&text).and_then(|nodes| nodes.iter().try_for_each(|node| resolve(node, &Literal::Kubectl).map(drop))) {
                prop_assert!((1..=text.split(['\n', '\r']).count() + 1).contains(&error.line) && text.is_char_boundary(error.offset));
            }
        }

        #[test]
        fn what_is_written_reads_back(text in "[-+0-9._:eExXoObB]{0,7}|[yYnN~]|on|No|<<|[ \t\n\r#:'\"a\u{85}\u{2028}\u{feff}\u{a0}\u{200b}-]{0,8}|.{0,20}") {
            let value = json!({"k": text, "list": [text], "map": {&text: 1}});
            prop_assert_eq!(read(&to_string(&value)).unwrap(), [value]);
        }
    }
}
