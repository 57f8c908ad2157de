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
use crate::project::{Environment, FileSystem, Package, Project, ServedKind};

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
        if broken.iter().any(|problem| problem.place.file.starts_with(&bundle.path(""))) {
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

/// The patches for a kind that no template can render.
fn idle_patches(served: &ServedKind) -> impl Iterator<Item = Diagnostic> {
    let kinds = || served.bundle.all_kinds().into_iter().map(|kind| kind.kind.as_str());
    served.patches.iter().filter_map(move |patch| {
        let kind = patch.target.kind.as_ref().filter(|kind| !kinds().any(|known| known == *kind))?;
        let message = format!("this patch never applies, as no template can render a {kind}");
        Some(patch.place.problem(Code::BadPatch, message).help(suggest(kind, kinds())))
    })
}
