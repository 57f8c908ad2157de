//! `yopctl render`: beside `helm template`, and with ten times the input.

use std::process::Command;
use std::time::{Duration, Instant};

use crate::rig::{API_VERSION, name, resource, workload};
use crate::support::project::{Project, stdout};
use crate::{median, millis, print_cells, print_table};

fn time(command: &mut Command, runs: usize) -> Duration {
    median((0..runs).map(|_| (Instant::now(), stdout(command)).0.elapsed()))
}

pub fn render() {
    let project =
        Project::new(&[("a.json", &resource(0).to_string()), ("values.json", &resource(0)["spec"].to_string())]);
    let mut cells = vec![("yopctl render", millis(time(project.command("render a.json -w").arg(workload("yop")), 51)))];
    let mut helm = Command::new("helm");
    helm.args(["template", &name(0), &workload("helm/chart"), "--values", "values.json"]).current_dir(project.path());
    match helm.env("KUBECONFIG", "/nonexistent").output() {
        Ok(_) => cells.push(("helm template", millis(time(&mut helm, 51)))),
        Err(_) => println!("helm is left out, as it is not on PATH.\n"),
    }
    print_cells("One resource, median of 51", cells);
    println!();
    print_table(&[1, 10].map(|factor| (format!("{factor}x"), growing(factor))));
}

fn growing(factor: usize) -> Vec<(&'static str, String)> {
    let each = |count: usize, line: &dyn Fn(usize) -> String| (0..count * factor).map(line).collect::<String>();
    let app =
        |spec: &str| format!("---\napiVersion: {API_VERSION}\nkind: WebApp\nmetadata: {{name: a}}\nspec:\n{spec}\n");
    let map = |name: &str, data: &str| {
        format!("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {{name: '{name}'}}\ndata:\n{data}\n")
    };
    let file = |name: &str, text: String| (name.to_owned(), text);
    let template = |text: String| file("bundle/templates/t.yaml", text);
    let many = |object: String| template(format!("{{% for n in range({}) %}}\n{object}{{% endfor %}}", 250 * factor));
    let inputs = [
        ("500 resources in a file", vec![file("a.yaml", each(500, &|_| app("  k: v")))]),
        ("10,000 keys in a spec", vec![file("a.yaml", app(&each(10_000, &|n| format!("  k{n}: v\n"))))]),
        (
            "2,000 values in a template",
            vec![template(map("a", &each(2_000, &|n| format!("  k{n}: {{{{ name }}}}\n"))))],
        ),
        ("250 children", vec![many(map("c{{ n }}", "  k: v"))]),
        (
            "250 Secrets as children",
            vec![many(map("c{{ n }}", "  k: {{ n | sha256 }}").replace("ConfigMap", "Secret"))],
        ),
        (
            "250 Jobs that run once",
            vec![
                many(map("c{{ n }}", "").replace("v1\nkind: ConfigMap", "batch/v1\nkind: Job")),
                file("bundle/bundle.yaml", "children: {t: {update: once}}".into()),
            ],
        ),
        (
            "50 templates",
            (0..50 * factor).map(|n| (format!("bundle/templates/t{n}.yaml"), map(&format!("c{n}"), ""))).collect(),
        ),
    ];
    let measure = |(what, files): (_, Vec<(String, String)>)| {
        let project = Project::new(&[("a.yaml", &app("")), ("bundle/templates/t.yaml", &map("a", "  {{ spec }}"))]);
        project.write("watches.yaml", std::fs::read(workload("yop/watches.yaml")).unwrap());
        files.iter().for_each(|(name, text)| project.write(name, text));
        (what, millis(time(&mut project.command("render a.yaml"), 5)))
    };
    inputs.into_iter().map(measure).collect()
}
