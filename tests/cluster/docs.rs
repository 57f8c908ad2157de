//! Plays the examples in the docs. `docs/development.md` gives their conventions.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use regex::Regex;

use crate::support::project::{Project, ROOT, stdout};
use crate::support::yaml;

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(format!("{ROOT}/docs")).unwrap().map(|entry| entry.unwrap().path());
    docs.chain([Path::new(ROOT).join("README.md")])
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

fn all<'a, const N: usize>(pattern: &str, text: &'a str) -> Vec<[&'a str; N]> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found.extract().1).collect()
}

fn save(project: &Project, block: &str) {
    let (first, text) = block.split_once('\n').unwrap();
    let name = first.strip_prefix("# ").unwrap_or_else(|| panic!("this block names no file:\n{block}"));
    if name.ends_with("bundle.yaml") && project.path().join(name).exists() {
        let mut whole = yaml(&project.read(name)).remove(0);
        json_patch::merge(&mut whole, &yaml(text)[0]);
        project.write(name, whole.to_string());
    } else {
        project.write(name, text);
    }
    if !project.path().join("watches.yaml").exists() {
        project.write("watches.yaml", "- {group: example.com, version: v1, kind: App, bundle: .}");
    }
}

fn run(project: &Project, block: &str) {
    let programs = Path::new(env!("CARGO_BIN_EXE_yopctl")).parent().unwrap().display();
    for step in format!("\n{}", block.trim_end()).split("\n$ ").skip(1) {
        let (command, expected) = step.split_once('\n').unwrap_or((step, ""));
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("PATH='{programs}':$PATH; exec 2>&1; {command}")]).current_dir(project.path());
        let output = shell.env_remove("REGISTRY").env_remove("CLICOLOR_FORCE").output().unwrap();
        let seen = String::from_utf8_lossy(&output.stdout);
        let lines =
            expected.lines().map(|line| if line == "…" { "(?:.*\n)*".to_owned() } else { regex::escape(line) + "\n" });
        assert!(
            Regex::new(&format!("^{}$", lines.collect::<String>())).unwrap().is_match(&seen),
            "$ {command}\n{seen}"
        );
        assert_eq!(output.status.success(), !expected.contains("error:"), "$ {command}\n{seen}");
    }
}

/// clap refuses an unknown flag before it gets to `--help`.
fn check_usage(project: &Project, block: &str) {
    for [arguments] in all(r"yopctl ([^#|\n]+)", block) {
        project.run(&format!("{arguments} --help"));
    }
    for [target] in all(r"make (\w+)", block) {
        stdout(Command::new("make").args(["--dry-run", target]).current_dir(ROOT));
    }
}

#[test]
fn every_example_works_and_the_tutorial_leads_from_init_to_ready() {
    for (path, text) in pages() {
        let project = Project::new(&[]);
        for [language, block] in all(r"(?ms)^```(\w*)\n(.*?)^```", &text) {
            match language {
                "yaml" => save(&project, block),
                "console" => run(&project, block),
                "sh" => check_usage(&project, block),
                // A diagram is no example.
                "mermaid" => {}
                other => panic!("{} has a block of `{other}`, which nothing runs", path.display()),
            }
        }
        if project.path().join("watches.yaml").exists() {
            project.run("check");
        }
    }
}

#[test]
fn every_link_leads_somewhere_and_every_named_test_exists() {
    let functions = stdout(Command::new("grep").args(["-rho", "fn [a-z_0-9]*(", "src", "tests"]).current_dir(ROOT));
    for (path, text) in pages() {
        for [file, heading] in all(r"\]\(([^):#]*)#?([^):]*)\)", &text) {
            let target = fs::read_to_string(if file.is_empty() { path.clone() } else { path.with_file_name(file) });
            let target = target.unwrap_or_else(|_| panic!("{} links to {file}", path.display()));
            let is_it =
                |[title]: &[&str; 1]| title.to_lowercase().replace([',', '\'', '.'], "").replace(' ', "-") == heading;
            assert!(heading.is_empty() || all(r"(?m)^#+ (.*)", &target).iter().any(is_it), "{file} has no #{heading}");
        }
        for [file] in all(r"`((?:src|tests|benches)/[\w./]+\.rs|src/[\w/]+)`", &text) {
            assert!(Path::new(ROOT).join(file).exists(), "{} names {file}", path.display());
        }
        for [name] in all(r"`((?:[a-z0-9]+_){5,}[a-z0-9]+)`", &text) {
            assert!(functions.contains(&format!("fn {name}(")), "there is no test {name}");
        }
    }
}

#[test]
fn the_page_on_diagnostics_lists_every_code() {
    let [source, page] = ["src/model/diagnostic/code.rs", "docs/diagnostics.md"]
        .map(|file| fs::read_to_string(format!("{ROOT}/{file}")).unwrap());
    let defined = Vec::from_iter(all(r"(?m)^    (\w+),$", &source).into_iter().map(|[code]| code.to_lowercase()));
    let listed = Vec::from_iter(all(r"(?m)^\| `([a-z-]+)` \|", &page).into_iter().map(|[code]| code.replace('-', "")));
    assert!(!defined.is_empty());
    assert_eq!(listed, defined);
}
