//! `yopctl check`: the mistakes in a project that loading it does not show.

mod crds;
mod findings;
mod folding;
mod habits;
mod idle_settings;
mod nesting;
mod readiness;
mod references;
mod samples;
mod shapes;
mod smallest;

use super::generate;
use super::load::learn_all_kinds;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::wording::suggest;
use crate::project::{Bundle, Environment, FileSystem, Package, Project, ServedKind};

use samples::Samples;
use shapes::Shapes;

pub use findings::Findings;
pub use folding::{Shown, fold};

pub fn check(fs: &dyn FileSystem, watches: &str, environment: Environment) -> Findings {
    let mut findings = Findings::default();
    let project = Project::load_partly(fs, watches, environment, &mut findings.problems);
    let broken = findings.problems.clone();
    findings.problems.extend(Package::load(fs).err().into_iter().flatten());
    learn_all_kinds(&project, fs);
    let shapes = Shapes::new(&project);
    for served in &project.served_kinds {
        let bundle = &served.bundle;
        findings.notes.extend(served.ignored_key_notes());
        // If bundle.yaml cannot be read, all that it declares would seem to be missing.
        let is_unread =
            |problem: &Diagnostic| problem.code == Code::InvalidYaml && problem.place.file == bundle.document.file.name;
        if !broken.iter().any(is_unread) {
            findings.add(references::check(served), None);
        }
        findings.notes.extend(habits::slips(served));
        findings.notes.extend(idle_settings::notes(bundle));
        for source in &bundle.sources {
            findings.add(shapes.spelled(served, source), None);
            findings.add(readiness::awaited_without_rules(&project, bundle, source), None);
        }
        if broken.iter().any(|problem| problem.place.file != watches && is_part_of(bundle, &problem.place.file)) {
            findings.notes.push(format!("{} does not load, so nothing is rendered with it", bundle.label()));
        } else {
            findings.add(crds::check(&project, served), None);
            findings.add(crds::refusals(served), None);
            findings.add(crds::losses(served), None);
            findings.add(crds::unserved_versions(&project, served), None);
            findings.add(idle_patches(served), None);
            findings.notes.extend(readiness::notes(&project, bundle));
            Samples { project: &project, served, shapes: &shapes, findings: &mut findings }.render_all(fs);
        }
    }
    findings.notes.extend(crds::foreign(&project));
    findings.notes.extend(generate::guessed_plurals(&project));
    Diagnostic::sort(&mut findings.problems);
    findings
}

/// Whether a file is in the bundle's folder. Where watches.yaml names a chart, only that chart's files count.
fn is_part_of(bundle: &Bundle, file: &str) -> bool {
    let path = bundle.sole_chart().map_or(&bundle.folder, |chart| &chart.path);
    path == "." || file == path || file.starts_with(&format!("{path}/"))
}

/// The patches for a kind that no template can render.
fn idle_patches(served: &ServedKind) -> impl Iterator<Item = Diagnostic> {
    let kinds = || served.bundle.all_kinds().into_iter().map(|kind| kind.kind.as_str());
    served.patches.iter().filter_map(move |patch| {
        let kind = patch.target.kind.as_ref().filter(|kind| !kinds().any(|known| known == *kind))?;
        let message = format!("this patch never applies, as no template can render a {kind}");
        Some(patch.place.problem(Code::BadPatch, message).help(suggest(kind, kinds())))
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::MemoryFiles;

    #[test]
    fn only_a_fault_in_its_own_files_keeps_a_chart_from_being_rendered() {
        let good = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n";
        for (keys, template, file_at_fault, loads) in
            [(", rolout: []", good, "watches.yaml", true), ("", "{{ if }}", "c/templates/a.yaml", false)]
        {
            let watches = format!("- {{group: t.example.com, version: v1, kind: App, chart: c{keys}}}");
            let files = [
                ("watches.yaml", watches.as_str()),
                ("c/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\n"),
                ("c/templates/a.yaml", template),
            ];
            let files = MemoryFiles::from(files.map(|(name, text)| (name.to_owned(), text.to_owned())));
            let findings = check(&files, "watches.yaml", Environment { lookup: &|_| None, strict: true });
            assert_eq!(Vec::from_iter(findings.problems.iter().map(|problem| &problem.place.file)), [file_at_fault]);
            assert_eq!(findings.notes.iter().any(|note| note.contains("does not load")), !loads);
            assert_eq!(findings.rendered, usize::from(loads));
        }
    }
}
