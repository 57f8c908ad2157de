//! The template language, and every function.

use std::collections::BTreeSet;
use std::fs;

use regex::Regex;

use crate::support::project::ROOT;
use crate::texts::assert_same;

/// Each takes the place of each argument in turn.
const ODD_ARGUMENTS: [&str; 12] = [
    r#""""#,
    "nil",
    ".Values.three",
    ".Values.nope",
    "0",
    "-1",
    "true",
    r#""text""#,
    "list",
    "dict",
    r#"(list 1 "a")"#,
    r#"(dict "a" 1)"#,
];

fn lines(file: &str) -> impl Iterator<Item = &str> {
    file.lines().filter(|line| !line.is_empty() && !line.starts_with("# "))
}

/// A line of `functions.txt`.
struct Usage<'a> {
    names: Vec<&'a str>,
    arguments: Vec<&'a str>,
    /// Its result differs from run to run.
    is_random: bool,
    is_slow: bool,
}

fn usages() -> Vec<Usage<'static>> {
    let usage = |line: &'static str| {
        let (head, arguments) = line.split_once(':').unwrap();
        Usage {
            names: head.split(' ').filter(|word| !word.starts_with('[')).collect(),
            arguments: arguments.split(" ; ").map(str::trim).filter(|argument| !argument.is_empty()).collect(),
            is_random: head.contains("[random]"),
            is_slow: head.contains("[slow]"),
        }
    };
    lines(include_str!("functions.txt")).map(usage).collect()
}

impl Usage<'_> {
    /// The ordinary call, with one argument less and one more, and with each argument odd.
    fn calls(&self) -> Vec<String> {
        let mut lists = vec![self.arguments.clone(), [&self.arguments[..], &[r#""more""#]].concat()];
        lists.extend(self.arguments.split_last().map(|(_, fewer)| fewer.to_vec()));
        for index in 0..self.arguments.len() {
            for odd in &ODD_ARGUMENTS[..if self.is_slow { 3 } else { ODD_ARGUMENTS.len() }] {
                lists.push([&self.arguments[..index], &[odd], &self.arguments[index + 1..]].concat());
            }
        }
        let shown = if self.is_random { "{{ typeOf $r }}" } else { "{{ typeOf $r }} {{ $r }} {{ toJson $r }}" };
        let call = |name: &str, arguments: &[&str]| format!("{{{{ $r := {name} {} }}}}{shown}", arguments.join(" "));
        self.names.iter().flat_map(|name| lists.iter().map(|arguments| call(name, arguments))).collect()
    }
}

#[test]
fn every_function_takes_ordinary_empty_nil_and_wrongly_typed_arguments_as_in_helm() {
    let calls = Vec::from_iter(usages().iter().flat_map(Usage::calls));
    let refused = assert_same(&calls);
    assert!(refused > 1_000 && calls.len() - refused > 1_000, "{refused} of {} fail", calls.len());
}

#[test]
fn every_function_has_a_line_whose_call_works() {
    let usages = usages();
    let ordinary = usages.iter().filter(|usage| !["call", "fail"].contains(&usage.names[0]));
    assert_eq!(assert_same(&Vec::from_iter(ordinary.map(|usage| usage.calls().remove(0)))), 0);

    let entry = Regex::new(r#"(?:function\(\s*|names: )"([a-z][\w ]*)""#).unwrap();
    let mut defined = BTreeSet::new();
    for file in fs::read_dir(format!("{ROOT}/src/helm/functions")).unwrap() {
        let source = fs::read_to_string(file.unwrap().path()).unwrap();
        entry.captures_iter(&source).for_each(|found| defined.extend(found[1].split(' ').map(str::to_owned)));
    }
    // Only `overrideValues` has this one.
    assert!(defined.remove("env"));
    assert_eq!(defined, usages.iter().flat_map(|usage| &usage.names).map(|name| name.to_string()).collect());
}

/// In these files, `⏎` is a line break.
fn templates(file: &str) -> Vec<String> {
    lines(file).map(|line| line.replace('⏎', "\n")).collect()
}

#[test]
fn what_helm_accepts_gives_the_same_bytes() {
    assert_eq!(assert_same(&templates(include_str!("accepted.txt"))), 0);
}

#[test]
fn what_helm_refuses_is_refused() {
    let mut texts = templates(include_str!("refused.txt"));
    let count = texts.len();
    texts.push("one that works".to_owned());
    assert_eq!(assert_same(&texts), count);
}
