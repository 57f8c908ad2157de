//! Holds `src` to the architecture that `docs/architecture.md` describes.

mod modules;

use std::collections::BTreeSet;
use std::fs;

use modules::{Crate, Name};

/// Each imports only from those before it.
const LAYERS: [&str; 10] =
    ["model", "jinja", "helm", "project", "reconcile", "tools", "cluster", "operator", "host", "cli"];
const PURE_LAYERS: usize = 6;
const STAGES: [&str; 4] = ["observe", "desire", "plan", "report"];

/// A runtime, a client, a file, a process, the environment, a terminal, a clock or chance.
const IMPURE: &str = "
    tokio hyper hyper_util kube ureq http tempfile tracing anstream getrandom fastrand futures::executor
    std::env std::fs std::net std::os std::path std::process std::thread std::io::stdin std::io::stdout std::io::stderr
    std::time::Instant std::time::SystemTime jiff::Timestamp::now jiff::Zoned print println eprint eprintln dbg";

/// State that one stage could leave for another behind the backs of their types.
const HIDDEN_STATE: &str =
    "std::cell::Cell std::cell::RefCell std::sync::Mutex std::sync::RwLock std::sync::atomic thread_local";

fn layer(module: &Name) -> Option<usize> {
    LAYERS.iter().position(|layer| module.get(1).is_some_and(|name| name == layer))
}

fn stage(module: &Name) -> Option<usize> {
    STAGES.iter().position(|stage| module.len() > 2 && module[1] == "reconcile" && module[2] == *stage)
}

/// Each import from a module that `rank` puts later than the one that imports it.
fn upward_imports(source: &Crate, rank: fn(&Name) -> Option<usize>) -> Vec<String> {
    let mut found = Vec::new();
    for module in source.0.keys().filter(|module| rank(module).is_some()) {
        for used in source.dependencies(module).iter().filter(|used| rank(used) > rank(module)) {
            found.push(format!("{} imports {}", module.join("::"), used.join("::")));
        }
    }
    found
}

/// Each use of one of the `banned` paths, or of something inside one.
fn banned_uses(source: &Crate, banned: &str, applies: impl Fn(&Name) -> bool) -> Vec<String> {
    let mut found = BTreeSet::new();
    for module in source.0.keys().filter(|module| applies(module)) {
        for used in source.uses(module) {
            let is_used = |path: &&str| format!("{}::", used.join("::")).starts_with(&format!("{path}::"));
            found.extend(
                banned.split_whitespace().filter(is_used).map(|path| format!("{} uses {path}", module.join("::"))),
            );
        }
    }
    found.into_iter().collect()
}

fn impurities(source: &Crate) -> Vec<String> {
    banned_uses(source, IMPURE, |module| layer(module).is_some_and(|layer| layer < PURE_LAYERS))
}

/// The files that import each other, directly or through others.
fn circles(source: &Crate) -> Vec<String> {
    let mut left: Vec<(&Name, BTreeSet<Name>)> =
        source.0.keys().map(|name| (name, source.dependencies(name))).collect();
    loop {
        let before = left.clone();
        let imports_one_of_them = |used: &BTreeSet<Name>| before.iter().any(|(other, _)| used.contains(*other));
        left.retain(|(name, used)| {
            imports_one_of_them(used) && before.iter().any(|(_, theirs)| theirs.contains(*name))
        });
        if left.len() == before.len() {
            return left.iter().map(|(name, _)| name.join("::")).collect();
        }
    }
}

#[test]
fn src_holds_the_layers_and_nothing_else() {
    let entries = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src")).unwrap();
    let names =
        entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).filter(|name| !name.starts_with('.'));
    assert_eq!(BTreeSet::from_iter(names), LAYERS.into_iter().chain(["lib.rs", "main.rs"]).map(String::from).collect());
}

#[test]
fn no_import_runs_upward_or_in_a_circle() {
    let source = Crate::on_disk();
    assert_eq!(upward_imports(&source, layer), [""; 0]);
    assert_eq!(upward_imports(&source, stage), [""; 0]);
    assert_eq!(circles(&source), [""; 0]);
}

#[test]
fn the_core_is_pure_and_the_stages_share_no_hidden_state() {
    let source = Crate::on_disk();
    assert_eq!(impurities(&source), [""; 0]);
    // The memory back end stands for a cluster, which does change.
    let is_engine = |module: &Name| module.len() > 2 && module[1] == "reconcile" && module[2] != "memory_backend";
    assert_eq!(banned_uses(&source, HIDDEN_STATE, is_engine), [""; 0]);
}

#[test]
fn these_checks_find_what_they_look_for() {
    let files = [
        ("lib.rs", "mod model; mod cli;"),
        ("model/mod.rs", "mod a; mod b; mod c; pub use a::A; pub use b::B;"),
        ("model/a.rs", "use super::B; use jiff::Timestamp as Time; fn f() { format!(\"{}\", Time::now()); }"),
        ("model/b.rs", "use std::{fmt, fs}; fn g(a: crate::model::A) {} #[cfg(test)] mod tests { use std::env; }"),
        ("model/c.rs", "use super::A; fn h() { crate::cli::main() }"),
        ("cli.rs", "use std::process;"),
    ];
    let source = Crate::parse(&|name| files.iter().find(|(file, _)| *file == name).map(|(_, text)| text.to_string()));
    assert_eq!(upward_imports(&source, layer), ["crate::model::c imports crate::cli"]);
    assert_eq!(circles(&source), ["crate::model::a", "crate::model::b"]);
    assert_eq!(impurities(&source), ["crate::model::a uses jiff::Timestamp::now", "crate::model::b uses std::fs"]);
}
