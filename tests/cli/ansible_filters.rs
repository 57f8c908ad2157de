//! Ansible's filters and tests. One table holds both yop and ansible-core to the same results.

use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::project::{Project, stdout, transcript};
use crate::support::yaml;

/// Each expression, and its value as JSON unless it must fail.
fn cases() -> Vec<(&'static str, Option<Value>)> {
    let lines = include_str!("ansible_filters.txt").lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let case = |line: &'static str| {
        let (expression, result) = line.split_once(" => ").unwrap();
        (expression, (result != "error").then(|| serde_json::from_str(result).unwrap()))
    };
    lines.map(case).collect()
}

fn assert_results(found: impl Fn(usize, &str) -> Option<Value>) {
    let differs = |(number, (expression, expected)): (usize, (&str, Option<Value>))| {
        let found = found(number, expression);
        (found != expected)
            .then(|| format!("{expression} => {}", found.map_or("error".into(), |value| value.to_string())))
    };
    let wrong = Vec::from_iter(cases().into_iter().enumerate().filter_map(differs));
    assert!(wrong.is_empty(), "these differ from the table:\n{}", wrong.join("\n"));
}

#[test]
fn yop_gives_the_results_in_the_table() {
    let project = Project::new(&[
        ("watches.yaml", "- {group: example.com, version: v1, kind: App, bundle: .}"),
        ("app.yaml", "{apiVersion: example.com/v1, kind: App, metadata: {name: a}}"),
    ]);
    assert_results(|_, expression| {
        let template = format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  json: {{{{ ({expression}) | to_json }}}}"
        );
        project.write("templates/case.yaml", template);
        let output = project.command("render app.yaml").output().unwrap();
        let shown = transcript(&output);
        assert!(
            output.status.success() || shown.contains("[template-failed]") || shown.contains("[undefined-value]"),
            "{shown}"
        );
        let json = yaml(&String::from_utf8_lossy(&output.stdout)).pop()?["data"]["json"].take();
        serde_json::from_str(json.as_str()?).ok()
    });
}

#[test]
#[ignore = "it needs ansible-core, which `make test-ansible` installs"]
fn ansible_gives_the_results_in_the_table() {
    let programs =
        PathBuf::from(std::env::var("ANSIBLE_BIN").expect("ANSIBLE_BIN names the folder with ansible-playbook"));
    let project = Project::new(&[]);
    for (number, (expression, _)) in cases().iter().enumerate() {
        let expression = expression.replace("shell_quote", "quote");
        project.write(&format!("{number}.j2"), format!("={{{{ ({expression}) | to_json }}}}"));
    }
    let evaluate = |number: usize| {
        let results =
            format!("{{{{ results | default({{}}) | combine({{'{number}': lookup('template', '{number}.j2')}}) }}}}");
        json!({"set_fact": {"results": results}, "ignore_errors": true})
    };
    let save = json!({"copy": {"content": "{{ results | to_json }}", "dest": project.path().join("results.json")}});
    let tasks = Vec::from_iter((0..cases().len()).map(evaluate).chain([save]));
    let play = json!([{"hosts": "localhost", "gather_facts": false, "tasks": tasks}]);
    project.write("play.yaml", play.to_string());
    let mut playbook = Command::new(programs.join("ansible-playbook"));
    playbook.env("ANSIBLE_HOME", project.path()).env("LC_ALL", "C.UTF-8").current_dir(project.path());
    stdout(playbook.arg("play.yaml").stdin(std::process::Stdio::null()));
    let results: Value = serde_json::from_str(&project.read("results.json")).unwrap();
    assert_results(|number, expression| match expression.split_once(" | json_query(") {
        // ansible-core does not have this filter. Its collection hands the query to this library.
        Some((subject, query)) => {
            project.write("subject.json", subject);
            let query: String = serde_json::from_str(query.trim_end_matches(')')).unwrap();
            let mut jp = Command::new(programs.join("jp.py"));
            serde_json::from_slice(
                &jp.args([&query, "-f", "subject.json"]).current_dir(project.path()).output().unwrap().stdout,
            )
            .ok()
        }
        None => serde_json::from_str(results[number.to_string()].as_str()?.strip_prefix('=')?).ok(),
    });
}
