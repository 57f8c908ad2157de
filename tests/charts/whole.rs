//! Whole charts: their files, values, subcharts and output. `charts.txt` has them, and says how they are written.

use std::process::Command;

use serde_json::json;

use crate::support::helm::{CHART_YAML, helm};
use crate::support::oracle::{Rendering, Verdict};
use crate::support::project::{Project, stdout};
use crate::support::{assert_has, yaml};

/// A ConfigMap that shows all that its chart sees, up to the type of each number.
const SHOW: &str = r#"{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .Template.Name | sha1sum | quote }} }, data: {
  values: {{ printf "%#v" .Values.AsMap | toJson }}, chart: {{ toJson .Chart | toJson }}, files: {{ toJson .Files | toJson }},
  template: {{ toJson .Template | toJson }}, release: {{ toJson .Release | toJson }} }}"#;

struct Case<'a> {
    title: &'a str,
    /// Each section's name and text.
    sections: Vec<(&'a str, String)>,
}

impl<'a> Case<'a> {
    fn parse(text: &'a str) -> Self {
        let mut parts = text.split("\n@ ");
        let title = parts.next().unwrap();
        let section = |part: &'a str| {
            let (name, text) = part.split_once('\n').unwrap_or((part, ""));
            (name, if text.trim() == "SHOW" { SHOW.to_owned() } else { format!("{}\n", text.trim_end()) })
        };
        Self { title, sections: parts.map(section).collect() }
    }

    fn setting(&self, name: &str) -> Option<&str> {
        self.sections.iter().find(|(other, _)| *other == name).map(|(_, text)| text.trim())
    }

    fn chart(&self) -> Project {
        let folder = Project::new(&[("c/Chart.yaml", CHART_YAML)]);
        for (name, text) in self.sections.iter().filter(|(name, _)| !name.ends_with(':')) {
            folder.write(&format!("c/{name}"), text);
        }
        folder
    }

    fn fault(&self, chart: &std::path::Path) -> Option<String> {
        let spec = self.setting("spec:").map_or(json!({}), |text| yaml(text).remove(0));
        let verdict = Rendering::new(chart, &spec, self.setting("flags:").unwrap_or_default()).compare();
        let holds = match (&verdict, self.setting("refused:")) {
            (Verdict::Equal(objects), None) => *objects > 0,
            (Verdict::BothRefuse(error), Some(parts)) => parts.lines().all(|part| error.contains(part)),
            _ => false,
        };
        (!holds).then(|| format!("{}: {verdict:?}", self.title))
    }
}

fn cases() -> Vec<Case<'static>> {
    include_str!("charts.txt").split("\n=== ").skip(1).map(Case::parse).collect()
}

#[test]
fn each_chart_gives_the_objects_that_helm_gives_or_is_refused_as_there() {
    let faults = Vec::from_iter(cases().iter().filter_map(|case| case.fault(&case.chart().path().join("c"))));
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn a_packaged_chart_with_packaged_subcharts_is_read_as_its_folder_is() {
    let case = cases().into_iter().find(|case| case.title.starts_with("globals")).unwrap();
    let folder = case.chart();
    stdout(helm(folder.path()).args(["package", "c/charts/sub", "--destination", "c/charts"]));
    std::fs::remove_dir_all(folder.path().join("c/charts/sub")).unwrap();
    stdout(helm(folder.path()).args(["package", "c"]));
    assert_eq!(case.fault(&folder.path().join("c")), None);
    assert_eq!(case.fault(&folder.path().join("c-1.0.0.tgz")), None);
}

#[test]
fn an_archive_with_a_path_outside_the_chart_or_too_large_a_file_is_refused() {
    let folder = Project::new(&[("c/Chart.yaml", CHART_YAML), ("c/templates/a.yaml", SHOW), ("c/extra", "")]);
    let refusal = |name: &str| {
        let rename = format!("s,c/extra,{name},");
        stdout(Command::new("tar").args(["-czPf", "c.tgz", "--transform", &rename, "c"]).current_dir(folder.path()));
        match Rendering::new(&folder.path().join("c.tgz"), &json!({}), "").compare() {
            Verdict::BothRefuse(error) => error,
            other => panic!("{name}: {other:?}"),
        }
    };
    for name in ["c/../../extra", "c//etc/extra", "extra", "c/c:/extra"] {
        assert_has(refusal(name), &["c.tgz", "is not inside the chart's folder"]);
    }
    folder.write("c/extra", vec![0; 6 << 20]);
    assert_has(refusal("c/extra"), &["c.tgz/extra", "at most 5 MiB"]);
}

#[test]
fn files_with_a_byte_order_mark_windows_line_ends_or_any_bytes_are_read_as_in_helm() {
    let folder = Project::new(&[]);
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: a\ndata:\n  text: |\n    {{ .Values.a }}\n    b\n\
        {{- range $name, $_ := .Files }}\n  {{ $name }}: {{ $.Files.Get $name | b64enc }}\n{{- end }}\n---\n";
    for (name, text) in [
        ("Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\n"),
        ("values.yaml", "a: >\n  x\n  y\n"),
        ("values.schema.json", "{\n}\n"),
        (".helmignore", "gone\n"),
        ("gone", "x"),
        ("text", "x\n"),
        ("templates/a.yaml", template),
    ] {
        folder.write(name, format!("\u{feff}{}", text.replace('\n', "\r\n")));
    }
    folder.write("binary", [0, 0xff, 0xc3, b'\r']);
    assert_eq!(Rendering::new(folder.path(), &json!({}), "").compare(), Verdict::Equal(1));
}

/// The comparison must be able to fail, also right beside a line that it masks.
#[test]
fn the_comparison_masks_only_what_differs_between_two_runs_of_helm() {
    let verdict = |second_line: &str| {
        let template = format!(
            "{{kind: Secret, apiVersion: v1, metadata: {{name: a}}, stringData: {{a: \"{{{{ randAlpha 20 }}}}\\n{second_line}\"}}}}"
        );
        let folder = Project::new(&[("Chart.yaml", CHART_YAML), ("templates/a.yaml", &template)]);
        Rendering::new(folder.path(), &json!({}), "").compare()
    };
    assert_eq!(verdict("{{ now.Unix }}"), Verdict::Equal(1));
    assert!(matches!(verdict("{{ .Capabilities.HelmVersion.GitCommit }}"), Verdict::Differs(_)));
}
