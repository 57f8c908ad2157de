//! Runs many short templates through both programs, with few processes.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::helm::{CHART_YAML, helm, marked_lines, outcome};
use crate::support::project::Project;
use crate::support::{items, text};

const DEFAULTS: &str = "{big: 1000000, three: 3, half: 0.5, nul: null, m: {keep: 1, gone: 2, dn: null}}";
const HELPERS: &str = r#"{{ define "nv" }}{{ .Values.nope }}{{ end }}{{ define "dot" }}{{ . }}{{ end }}"#;
const FILES: [(&str, &str); 3] = [("a.txt", "one\ntwo\n"), ("conf/b.ini", "b=1"), ("conf/deep/c.ini", "c: \"2\"\n")];

/// A template's output, or why it is refused.
type Outcome = Result<Vec<u8>, String>;

fn given() -> Value {
    json!({"m": {"gone": null, "extra": null}})
}

fn write_chart(project: &Project, folder: &str, template: &str) {
    let own = [("Chart.yaml", CHART_YAML), ("values.yaml", DEFAULTS), ("templates/_h.tpl", HELPERS)];
    for (name, content) in own.into_iter().chain(FILES).chain([("templates/t.yaml", template)]) {
        project.write(&format!("{folder}/{name}"), content);
    }
}

/// Base64 takes any text through a file of values unchanged.
fn encoded(text: &str) -> String {
    BASE64_STANDARD.encode(text)
}

/// One resource for each text. yop names all that fail in one run, and a second run renders the others.
fn in_yop(texts: &[String]) -> Vec<Outcome> {
    let project = Project::new(&[("watches.yaml", "- {group: example.com, version: v1, kind: Text, chart: c}")]);
    let template = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {out: '{{ tpl (b64dec .Values.text) . | b64enc }}'}}";
    write_chart(&project, "c", template);
    let render = |indexes: &[usize]| {
        let resource = |index: &usize| {
            let spec = json!({"m": given()["m"], "text": encoded(&texts[*index])});
            json!({"apiVersion": "example.com/v1", "kind": "Text", "metadata": {"name": format!("t{index}")}, "spec": spec})
        };
        project.write(
            "all.json",
            json!({"kind": "List", "items": Vec::from_iter(indexes.iter().map(resource))}).to_string(),
        );
        outcome(&mut project.command("render all.json --output json"))
    };
    let all = Vec::from_iter(0..texts.len());
    let errors = render(&all).err().unwrap_or_default();
    let refusal = Regex::new(r"for Text/t(\d+): (.*)").unwrap();
    let mut outcomes: BTreeMap<usize, Outcome> =
        refusal.captures_iter(&errors).map(|found| (found[1].parse().unwrap(), Err(found[2].to_owned()))).collect();
    let accepted = Vec::from_iter(all.into_iter().filter(|index| !outcomes.contains_key(index)));
    let list: Value = serde_json::from_str(&render(&accepted).unwrap()).unwrap();
    let outputs =
        items(&list["items"]).iter().map(|object| Ok(BASE64_STANDARD.decode(text(&object["data"]["out"])).unwrap()));
    outcomes.extend(accepted.into_iter().zip(outputs));
    assert_eq!(outcomes.len(), texts.len());
    outcomes.into_values().collect()
}

/// One run for all texts. If that fails, each half is tried by itself.
fn in_helm(project: &Project, texts: &[&String]) -> Vec<Outcome> {
    let all = Vec::from_iter(texts.iter().map(|text| encoded(text)));
    project.write("values.json", json!({"m": given()["m"], "texts": all}).to_string());
    match outcome(helm(project.path()).args(["template", "c", "--values", "values.json"])) {
        Ok(output) => marked_lines(&output).into_iter().map(Ok).collect(),
        Err(error) if texts.len() == 1 => vec![Err(error)],
        Err(_) => texts.chunks(texts.len().div_ceil(2)).flat_map(|half| in_helm(project, half)).collect(),
    }
}

/// Whether each text fails. `helm template` stops at the first failure, but `helm lint` takes many charts at once.
fn fail_in_lint(project: &Project, texts: &[&String]) -> Vec<bool> {
    project.write("values.json", given().to_string());
    let folders = Vec::from_iter((0..texts.len()).map(|index| format!("l{index}")));
    for (folder, text) in folders.iter().zip(texts) {
        write_chart(project, folder, &format!("{{{{ $_ := tpl (b64dec {:?}) . }}}}", encoded(text)));
    }
    let output = helm(project.path()).args(["lint", "--values", "values.json"]).args(&folders).output().unwrap();
    let reports = String::from_utf8_lossy(&output.stdout);
    let mut failed =
        Vec::from_iter(reports.split("==> Linting ").skip(1).map(|report| report.contains("error calling tpl")));
    failed.resize(texts.len(), false);
    failed
}

/// Each text must give the same bytes in both programs, or fail in both. Returns how many fail.
#[track_caller]
pub fn assert_same(texts: &[String]) -> usize {
    let project = Project::new(&[]);
    write_chart(&project, "c", "{{ range .Values.texts }}# = {{ tpl (b64dec .) $ | b64enc }}\n{{ end }}");
    let (accepted, refused): (Vec<_>, Vec<_>) = texts.iter().zip(in_yop(texts)).partition(|(_, ours)| ours.is_ok());
    let failed = fail_in_lint(&project, &Vec::from_iter(refused.iter().map(|(text, _)| *text)));
    // `lint` lets `fail` and `required` pass, so what it accepts is asked again.
    let doubtful = refused.iter().zip(failed).filter(|(_, has_failed)| !has_failed).map(|(case, _)| case);
    let mut differences = Vec::new();
    for cases in [Vec::from_iter(&accepted), Vec::from_iter(doubtful)] {
        let theirs = in_helm(&project, &Vec::from_iter(cases.iter().map(|(text, _)| *text)));
        assert_eq!(theirs.len(), cases.len());
        for ((text, ours), theirs) in cases.into_iter().zip(theirs) {
            let show =
                |outcome: &Outcome| format!("{:?}", outcome.as_ref().map(|bytes| bytes.escape_ascii().to_string()));
            if ours.as_ref().ok() != theirs.as_ref().ok() {
                differences.push(format!("{text}\n  Helm: {}\n  yop:  {}", show(&theirs), show(ours)));
            }
        }
    }
    assert!(differences.is_empty(), "{} of {} differ:\n{}", differences.len(), texts.len(), differences.join("\n"));
    refused.len()
}
