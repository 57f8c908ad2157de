//! No chart and no value aborts or stalls yop. Each runs within caps on memory and processor time.

use std::io::Write;
use std::os::unix::fs::symlink;
use std::process::Command;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Value, json};

use crate::support::helm::CHART_YAML;
use crate::support::project::{Project, stdout};

const FUEL: &str = "more than 10000000 units of work";
const SIZE: &str = "larger than 16 MiB";

fn project(chart: &str, spec: &Value) -> Project {
    let resource = json!({"apiVersion": "t.example.com/v1", "kind": "App", "metadata": {"name": "a"}, "spec": spec});
    Project::new(&[
        ("watches.yaml", &format!("- {{group: t.example.com, version: v1, kind: App, chart: {chart}}}")),
        ("a.yaml", &resource.to_string()),
        ("c/Chart.yaml", CHART_YAML),
    ])
}

#[track_caller]
fn assert_refused(project: &Project, refusal: &str, what: &str) {
    let seen = project.capped_transcript("render a.yaml");
    assert!(seen.starts_with("exit 1\n") && seen.contains(refusal), "{what:.200}: {seen:.999}");
}

/// Each goes through `tpl`, so the author of a resource can write it.
fn assert_values_refused(cases: &[(&str, &str)]) {
    for (text, refusal) in cases {
        let project = project("c", &json!({"text": text}));
        project.write("c/templates/t.yaml", "# {{ tpl .Values.text . | len }}");
        assert_refused(&project, refusal, text);
    }
}

/// `step` gives `$a` its next value, `count` times. Then comes `last`.
fn grow(first: &str, count: usize, step: &str, last: &str) -> String {
    format!("{{{{$a := {first}}}}}{{{{range until {count}}}}}{{{{$a = {step}}}}}{{{{end}}}}{{{{{last}}}}}")
}

#[test]
fn no_loop_or_recursion_runs_away() {
    assert_values_refused(&[
        ("{{range 9000000000000}}{{end}}", FUEL),
        ("{{range until 9999}}{{range until 9999}}{{end}}{{end}}", FUEL),
        (r#"{{define "a"}}{{include "a" .}}{{end}}{{include "a" .}}"#, "includes itself more than 1000 times"),
        (r#"{{define "a"}}{{template "a"}}{{end}}{{template "a"}}"#, "10000"),
        ("{{tpl .Values.text .}}", "10000"),
        (
            r#"{{define "a"}}{{with .}}{{template "a" rest .}}{{template "a" rest .}}{{end}}{{end}}{{template "a" until 60}}"#,
            FUEL,
        ),
        (&format!("{{{{{}1{}}}}}", "(".repeat(50_000), ")".repeat(50_000)), "nested deeper than 100"),
        (&"{{if 1}}".repeat(50_000), "nested deeper than 100"),
        (&String::from_iter((0..2000).map(|n| format!("{{{{$v{n} := 1}}}}"))), "more than 1000 variables"),
        (r#"{{range until 999}}{{derivePassword 1 "long" "a" "b" "c"}}{{end}}"#, FUEL),
        (r#"{{range until 99999}}{{regexMatch (print "a{99}" .) "a"}}{{end}}"#, FUEL),
        (r#"{{regexMatch "a[ab]{999}c" (repeat 4000000 "ab")}}"#, FUEL),
        ("{{uniq (until 200000)}}", FUEL),
    ]);
}

#[test]
fn no_text_or_list_outgrows_the_memory() {
    assert_values_refused(&[
        (r#"{{repeat 9000000000000 "a"}}"#, SIZE),
        (r#"{{indent 9000000000000 "a"}}"#, SIZE),
        ("{{randAlpha 9000000000000}}", "[limit-exceeded]"),
        ("{{until 9000000000000}}", FUEL),
        ("{{seq 9000000000000}}", "[limit-exceeded]"),
        (r#"{{printf (repeat 99 "%999999[1]d") 1}}"#, SIZE),
        (r#"{{$a := repeat 99999 "a"}}{{replace "a" $a $a}}"#, SIZE),
        (r#"{{$a := repeat 99999 "a"}}{{regexReplaceAll "a" $a $a}}"#, "[limit-exceeded]"),
        (r#"{{$a := repeat 999999 "a"}}{{range until 99}}{{$a}}{{end}}"#, SIZE),
        (r#"{{splitList "" (repeat 16000000 "a")}}"#, FUEL),
        (&grow(r#""a""#, 60, "print $a $a", "1"), SIZE),
        (&grow("list 1", 60, "concat $a $a", "1"), FUEL),
        (&grow("list", 9999, r#"append $a (repeat 9999999 "a")"#, "1"), FUEL),
        (&grow("1e300", 99_999, "mulf $a $a", "1"), "mulf"),
    ]);
}

#[test]
fn no_walk_over_a_value_runs_away() {
    let walks = ["$a", "toYaml $a", "toJson $a", "toToml $a", "deepCopy $a", "merge (deepCopy $a) $a"];
    for walk in walks {
        assert_values_refused(&[
            (&grow("dict", 60, r#"dict "a" $a "b" $a"#, walk), FUEL),
            (&grow("dict", 99_999, r#"dict "a" $a"#, walk), "nested deeper than 200"),
        ]);
    }
    assert_values_refused(&[
        (&grow("list", 99_999, "list $a", "$a"), "nested deeper than 200"),
        (&grow("dict", 1, r#"set $a "a" $a"#, "$a"), "a map contains itself"),
        (&grow("dict", 1, r#"set $a "a" $a"#, "deepCopy $a"), "a map contains itself"),
    ]);
}

#[test]
fn no_schema_makes_the_check_of_values_run_away() {
    let chain = |count: usize, link: fn(Value) -> Value| {
        let links = (0..count).map(|n| (format!("a{n}"), link(json!({"$ref": format!("#/$defs/a{}", n + 1)}))));
        let last = (format!("a{count}"), json!({"type": "string"}));
        json!({"$ref": "#/$defs/a0", "$defs": Value::from_iter(links.chain([last]))})
    };
    for (schema, refusal) in [
        (chain(60, |next| json!({"anyOf": [next, next]})), FUEL),
        (chain(2000, |next| next), "1000"),
        (json!({"$ref": "https://127.0.0.1:1/schema.json"}), "yop fetches nothing"),
        (json!({"$ref": "file:///../../../etc/passwd"}), "the project has no file etc/passwd"),
    ] {
        let project = project("c", &json!({}));
        project.write("c/values.schema.json", schema.to_string());
        assert_refused(&project, refusal, &schema.to_string());
    }
}

/// The names are written as they are, which the `tar` crate's own setter would refuse.
fn archive<'a>(files: impl IntoIterator<Item = (&'a str, &'a [u8])>) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, bytes) in [("c/Chart.yaml", CHART_YAML.as_bytes())].into_iter().chain(files) {
        let mut header = tar::Header::new_old();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, bytes).unwrap();
    }
    let mut zipped = GzEncoder::new(Vec::new(), Compression::fast());
    zipped.write_all(&builder.into_inner().unwrap()).unwrap();
    zipped.finish().unwrap()
}

#[test]
fn an_archive_that_is_too_large_or_leads_out_of_the_chart_is_refused() {
    let zeros = vec![0; (5 << 20) + 1];
    let one = |name| archive([(name, b"".as_slice())]);
    let large = archive([("c/a", &zeros[1..])]);
    let names = Vec::from_iter((0..21).map(|n| format!("c/charts/{n}.tgz")));
    let nested = (0..20).fold(one("c/a"), |inner, _| archive([("c/charts/c.tgz", inner.as_slice())]));
    for (bytes, refusal) in [
        (one("c/../../a"), "`c/../../a` is not inside the chart's folder"),
        (one("c//etc/a"), "is not inside the chart's folder"),
        (one(r"c\..\..\a"), "is not inside the chart's folder"),
        (one("a"), "is not inside the chart's folder"),
        (archive([("c/a", zeros.as_slice())]), "at most 5 MiB"),
        (archive(names.iter().map(|name| (name.as_str(), large.as_slice()))), "more than 100 MiB"),
        (archive(vec![("c/a", b"".as_slice()); 50_000]), "more than 50000 files"),
        (nested, "nested more than 16 deep"),
        (large[..large.len() / 2].to_vec(), "cannot unpack"),
        (b"<html>".to_vec(), "cannot unpack"),
    ] {
        let project = project("c.tgz", &json!({}));
        project.write("c.tgz", bytes);
        assert_refused(&project, refusal, refusal);
    }
}

#[test]
fn a_folder_that_never_ends_is_refused() {
    let with_pipe = project("c", &json!({}));
    stdout(Command::new("mkfifo").arg(with_pipe.path().join("c/pipe")));
    assert_refused(&with_pipe, "neither a file nor a folder", "a pipe");
    with_pipe.write("c/.helmignore", "pipe");
    with_pipe.run("render a.yaml");
    with_pipe.write("c/.helmignore", "a\n".repeat(1001));
    assert_refused(&with_pipe, "1000", "many rules");

    let with_loop = project("c", &json!({}));
    for name in ["c/a", "c/b"] {
        symlink(".", with_loop.path().join(name)).unwrap();
    }
    assert_refused(&with_loop, "c/b/b/b", "a loop of links");

    let with_aliases = project("c", &json!({}));
    let aliases = Vec::from_iter((0..40).map(|n| json!({"name": "c", "version": "1.0.0", "alias": format!("a{n}")})));
    let manifest = json!({"apiVersion": "v2", "name": "c", "version": "1.0.0", "dependencies": aliases});
    (0..8).for_each(|depth| {
        with_aliases.write(&format!("c/{}Chart.yaml", "charts/c/".repeat(depth)), manifest.to_string())
    });
    assert_refused(&with_aliases, "more than 1000 subcharts", "aliases of aliases");
}
