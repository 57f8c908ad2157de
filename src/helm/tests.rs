//! No text makes the parser or the engine panic, and the same facts give the same result. `tests/charts` holds the
//! results to Helm's.

use proptest::prelude::*;
use proptest::sample::select;
use serde_json::{Value, json};

use super::{Allowance, Capabilities, Chart, ChartFiles, IgnoreRules, Offline, Release, Situation, functions};
use crate::model::diagnostic::Diagnostic;
use crate::model::text_file::TextFile;

const SYNTAX: &str = "{{ }} {{- -}} /* */ ( ) | := = , . .a .Values $ $x $y \" ` ' \\ if else with range end define \
    template block break continue nil true \"a\" 1 -1 0x 1e 1_ .5 0x1p é \u{feff} include tpl and index";

const ARGUMENTS: [&str; 32] = [
    "nil",
    ".Values.none",
    "true",
    "0",
    "-1",
    "3",
    "9223372036854775807",
    "-9223372036854775808",
    "1e300",
    "(float64 \"NaN\")",
    "\"\"",
    "\"a\"",
    "\"é😀 a\\n\"",
    "\"\\xff\\xc3\"",
    "\"%*.*[2]d%[9]v%!\"",
    "\"(a*)\\\\Q|[\"",
    "\"{{ . }}\"",
    "\"1.2.3-a+b\"",
    "\"2006-01-02 15:04:05.000 -07\"",
    "\"9999999999h\"",
    "\"a://b:c@[d]:1/%zz?e#f\"",
    "\"a: [1, {b: *c}]\"",
    "list",
    "(list 1 nil \"a\" (list))",
    "(splitList \",\" \"a,b\")",
    "dict",
    "$loop",
    ".Values",
    ".Chart",
    ".Files",
    ".Capabilities",
    "now",
];

fn render(files: &[(&str, &[u8])]) -> Result<Vec<Value>, Diagnostic> {
    let (mut chart, mut allowance) = (ChartFiles::new("c"), Allowance::default());
    let manifest = ("Chart.yaml", b"{apiVersion: v2, name: c, version: 1.0.0}".as_slice());
    for (name, bytes) in [manifest].iter().chain(files) {
        chart.add(name.to_string(), bytes.to_vec(), &mut allowance)?;
    }
    let release = Release { name: "a", namespace: "b" };
    let situation = Situation { release, capabilities: &Capabilities::default() };
    let objects = Chart::load(chart, allowance, &|_| Ok(None))?.render(&json!({"a": [1]}), situation, &mut Offline)?;
    Ok(objects.objects.into_iter().map(|one| one.object.into_value()).collect())
}

/// A template gives the same twice, and an error names its file and can be shown.
fn check_template(text: &[u8]) -> Result<(), TestCaseError> {
    let [first, second] =
        [(); 2].map(|()| render(&[("templates/t.yaml", text)]).map_err(|problem| problem.to_string()));
    prop_assert_eq!(&first, &second);
    prop_assert!(first.err().is_none_or(|shown| shown.contains("c/templates/t.yaml")), "{:?}", second);
    Ok(())
}

fn pieces(words: &'static str) -> impl Strategy<Value = Vec<u8>> {
    let piece = prop_oneof![
        20 => select(Vec::from_iter(words.split(' '))).prop_map(Vec::from),
        10 => select(&[" ", " ", "\n"][..]).prop_map(Vec::from),
        1 => any::<u8>().prop_map(|byte| vec![byte]),
    ];
    prop::collection::vec(piece, 0..12).prop_map(|pieces| pieces.concat())
}

fn call() -> impl Strategy<Value = String> {
    // `derivePassword` is slow by design.
    let mut names = Vec::from_iter(functions::names().filter(|name| *name != "derivePassword"));
    names.sort_unstable();
    select(&ARGUMENTS[..]).prop_map(str::to_owned).prop_recursive(2, 8, 4, move |argument| {
        (select(names.clone()), prop::collection::vec(argument, 0..4))
            .prop_map(|(name, arguments)| format!("({name} {})", arguments.join(" ")))
    })
}

proptest! {
    #[test]
    fn any_actions_parse_or_are_refused(actions in prop::collection::vec(pieces(SYNTAX), 1..5), rest in pieces(SYNTAX)) {
        check_template(&[b"# {{", &actions.join(b"}}{{".as_slice())[..], b"}}", &rest].concat())?;
    }

    #[test]
    fn any_call_gives_a_value_or_an_error(call in call()) {
        let text = format!(r#"{{{{ $loop := dict }}}}{{{{ $_ := set $loop "a" $loop }}}}# {{{{ print {call} | b64enc }}}}"#);
        check_template(text.as_bytes())?;
    }

    #[test]
    fn any_output_is_read_or_refused(
        text in pieces("a: - ? : [ ] { } , # \" ' &a *a << ! !!binary !!int | >+ --- ... % \t kind: List items: metadata:")
    ) {
        check_template(&text)?;
    }

    #[test]
    fn any_helmignore_is_read_or_refused(rules in pieces("* ** ? [ ] ^ - \\ / ! # a é"), path in "[aé/]{1,6}") {
        let file = TextFile::new(".helmignore", String::from_utf8_lossy(&rules));
        match IgnoreRules::parse(Some(&file)) {
            Ok(rules) => drop(rules.leave_out(&path, false)),
            Err(problem) => prop_assert!(problem.to_string().contains(".helmignore:")),
        }
    }
}
