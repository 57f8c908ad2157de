//! The kinds that a chart's text spells, in any branch and in any subchart. A rendering may show more.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::LazyLock;

use bstr::ByteSlice;
use regex::Regex;

use super::load::Chart;
use crate::model::identity::Gvk;
use crate::model::kinds;
use crate::model::object::Object;

/// A key at the margin, perhaps after an action. Its value is captured if it is a plain or a quoted word.
static HEAD: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r#"(?m-u)^(?:\{\{[\t -~]*\}\} *)?(apiVersion|kind):(?: *["']?([\w./-]+)["']? *(?:$|\r|#))?"#;
    Regex::new(pattern).expect("it is valid")
});
static LOOKUP: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r#"(?-u)\blookup\s+"([\w./-]+)"\s+"(\w+)""#).expect("it is valid"));

impl Chart {
    /// The kinds of its objects. Where only the version is computed, a built-in kind counts at its usual one.
    pub fn spelled_kinds(&self) -> BTreeSet<Gvk> {
        let mut found = BTreeSet::from_iter(self.all_crds().map(Object::kind));
        for (_, text) in self.texts().filter(|(name, text)| !name.ends_with("NOTES.txt") && !is_only_tests(text)) {
            for document in text.split("\n---") {
                let values = |key: &str| {
                    let heads = HEAD.captures_iter(document).filter(|head| &head[1] == key);
                    Vec::from_iter(heads.map(|head| head.get(2).map(|value| value.as_str())))
                };
                let (versions, names) = (values("apiVersion"), values("kind"));
                for (index, name) in names.iter().enumerate() {
                    let Some(name) = name.filter(|name| !name.ends_with("List")) else { continue };
                    let paired = if versions.len() == names.len() { &versions[index..=index] } else { &versions[..] };
                    found.extend(paired.iter().filter_map(|version| match version {
                        Some(version) => Some(Gvk::new(version, name)),
                        None => kinds::usual_version(name),
                    }));
                }
            }
        }
        found
    }

    /// The kinds that its calls of `lookup` name.
    pub fn spelled_lookups(&self) -> BTreeSet<Gvk> {
        let mut found = BTreeSet::new();
        for (_, text) in self.texts() {
            found.extend(LOOKUP.captures_iter(&text).map(|call| Gvk::new(&call[1], &call[2])));
        }
        found
    }

    /// Whether its text asks what the cluster is or serves.
    pub fn spells_capabilities(&self) -> bool {
        self.texts().any(|(_, text)| text.contains(".Capabilities"))
    }

    /// Whether a text is written out in a template or in the defaults, here or in a subchart.
    pub fn spells(&self, wanted: &str) -> bool {
        self.family().iter().any(|chart| {
            chart.templates.iter().any(|file| file.source.text.contains_str(wanted))
                || chart.defaults_as_json.get_or_init(|| chart.defaults.to_string()).contains(wanted)
        })
    }

    /// What `crds/` has here and in all subcharts.
    pub fn all_crds(&self) -> impl Iterator<Item = &Object> {
        self.family().into_iter().flat_map(|chart| chart.crds().unwrap_or_default()).map(|crd| &crd.object)
    }

    /// The name and the text of each template.
    fn texts(&self) -> impl Iterator<Item = (&str, Cow<'_, str>)> {
        let files = self.family().into_iter().flat_map(|chart| &chart.templates);
        files.map(|file| (file.name.as_str(), String::from_utf8_lossy(&file.source.text)))
    }
}

/// Whether each object in a file is a test hook, which yop never makes.
fn is_only_tests(text: &str) -> bool {
    let is_test = |line: &&str| {
        let value = line.trim().trim_start_matches(['"', '\'']).strip_prefix("helm.sh/hook");
        let value = value.map(|rest| rest.trim_matches(['"', '\'', ':', ' ']));
        matches!(value, Some("test" | "test-success" | "test-failure"))
    };
    let tests = text.lines().filter(is_test).count();
    tests > 0 && tests >= text.lines().filter(|line| line.starts_with("kind:")).count()
}
