//! Helm idioms that would not work here, and what to write in their place.

use std::sync::LazyLock;

use regex::Regex;

use super::{Flaw, scan};

/// A pattern that is looked for in a tag, outside its strings, and the advice for it.
const HABITS: [(&str, &str); 10] = [
    (r"(?:^|[ (|$])(\.Values)", "the resource's fields are in `spec`, as in {{ spec.replicas }}"),
    (r"(?:^|[ (|$])(\.Release)", "write {{ name }} and {{ metadata.namespace }}"),
    (r"(?:^|[ (|$])(\.Files)", "write {{ file('_start.sh') }}, with the file in templates/"),
    (
        r"(?:^|[ (|$])(\.Chart|\.Capabilities|\.Template)",
        "define the value under `let` in bundle.yaml, or `vars` in watches.yaml",
    ),
    (
        r"(?:^|[ (|])(toYaml)(?:$|[ (|)])",
        "a value needs no filter: write `resources: {{ spec.resources }}`; for an embedded file, use to_yaml",
    ),
    (
        r#"(?:^|[(|]) *(default|printf|trunc|trimSuffix|tpl|required|semverCompare) +["'.$0-9]"#,
        "arguments go in parentheses, as in {{ spec.tag | default('1') }}; docs/migration.md lists Helm's functions",
    ),
    (r"\| *(nindent)(?:$|[ (|)])", "a value needs no indenting: write `resources: {{ spec.resources }}`"),
    (
        r#"^(include|template|define) +["']"#,
        "put the helper in a file such as templates/_labels.yaml and write {{ render('_labels.yaml') }}",
    ),
    (
        r"^(end|else)$|^(if|else if|range|with) +[.$a-z]",
        "statements go in {% %}, as in {% if spec.tls %} … {% endif %} and {% for x in spec.list %} … {% endfor %}",
    ),
    (r"^(/\*)", "write a comment as {# … #}"),
];

pub fn find(text: &str) -> Vec<Flaw> {
    static PATTERNS: LazyLock<[Regex; 10]> =
        LazyLock::new(|| HABITS.map(|(pattern, _)| Regex::new(pattern).expect("the patterns are tested")));
    let mut flaws = Vec::new();
    for tag in scan::tags(text).iter().filter(|tag| tag.sort != b'#') {
        let code = scan::without_strings(tag.body(text));
        // The last three are Helm's statements, which are fine in {% %}.
        let habits = PATTERNS.iter().zip(HABITS).take(if tag.sort == b'{' { 10 } else { 7 });
        for (pattern, (_, help)) in habits {
            if let Some(word) = pattern.captures(&code).and_then(|found| found.iter().skip(1).flatten().next()) {
                flaws.push(Flaw::at(text, tag.range.start, format!("`{}` is Helm's way", word.as_str()), help));
            }
        }
    }
    flaws
}
