//! `yopctl check`: the mistakes in a project that loading it does not show.

mod crds;
mod folding;
mod habits;
mod idle_settings;
mod nesting;
mod references;
mod shapes;
mod smallest;

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::load::learn_all_kinds;
use super::preview::{Preview, PreviewedObject};
use super::{cases, generate};
use crate::helm::Capabilities;
use crate::model::diagnostic::{Code, Diagnostic, OrReport};
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::kinds;
use crate::model::wording::suggest;
use crate::project::{
    Environment, FileSystem, Package, Project, ServedKind, Source, known_kinds, objects_in, read, yaml_files,
};

use shapes::Shapes;

pub use folding::{Shown, fold};

#[derive(Default)]
pub struct Findings {
    pub problems: Vec<Diagnostic>,
    /// What could not be checked.
    pub notes: Vec<String>,
    /// How many resources were rendered.
    pub rendered: usize,
    /// What has been found, without the rendering that showed it. One mistake shows in the text and in each rendering.
    seen: BTreeSet<(String, Option<usize>, String)>,
}

impl Findings {
    /// Adds the problems that are new. `rendering` names the resource that showed them.
    fn add(&mut self, problems: impl IntoIterator<Item = Diagnostic>, rendering: Option<&str>) {
        for mut problem in problems {
            if self.seen.insert(problem.identity()) {
                problem.message.extend(rendering.map(|what| format!(" (rendering {what})")));
                self.problems.push(problem);
            }
        }
    }

    /// The output of `check -o json`.
    pub fn to_json(&self) -> Value {
        let problems: Vec<Value> = self.problems.iter().map(Diagnostic::to_json).collect();
        json!({"problems": problems, "notes": self.notes, "rendered": self.rendered})
    }
}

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
            findings.add(unjudged(&project, served, source), None);
        }
        if broken.iter().any(|problem| problem.place.file.starts_with(&bundle.path(""))) {
            findings.notes.push(format!("{} does not load, so nothing is rendered with it", bundle.label()));
        } else {
            findings.add(crds::check(&project, served), None);
            findings.add(crds::refusals(served), None);
            findings.add(crds::losses(served), None);
            findings.add(crds::unserved_versions(&project, served), None);
            findings.add(idle_patches(served), None);
            findings.notes.extend(merely_existing(&project, served));
            Trials { project: &project, served, shapes: &shapes, findings: &mut findings }.run(fs);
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

/// The custom kinds of a template that neither it nor yop has rules for.
fn unjudged_kinds<'a>(project: &'a Project, source: &'a Source) -> impl Iterator<Item = &'a Gvk> {
    let is_unknown = |kind: &&Gvk| {
        !kinds::is_builtin(kind) && project.managed_kind(kind).is_none() && known_kinds(kind).next().is_none()
    };
    source.kinds.iter().filter(|_| source.policy.checks.ready.is_none()).filter(is_unknown)
}

fn merely_existing(project: &Project, served: &ServedKind) -> Vec<String> {
    let note = |source: &Source, kind: &Gvk| {
        format!(
            "{}: yop has no rules for a {}, so one whose status says nothing counts as ready once it exists; give `{}` `ready` rules, or `ready: []`",
            served.bundle.folder, kind.kind, source.name
        )
    };
    served
        .bundle
        .sources
        .iter()
        .flat_map(|source| unjudged_kinds(project, source).map(|kind| note(source, kind)))
        .collect()
}

/// Others wait for this template, but a custom kind with no rules counts as ready before its controller has seen it.
fn unjudged(project: &Project, served: &ServedKind, template: &Source) -> Option<Diagnostic> {
    let bundle = &served.bundle;
    let waiting = bundle.sources.iter().find(|other| other.after.contains(&template.name))?;
    let kind = unjudged_kinds(project, template).next()?;
    let message = format!(
        "`{}` comes after `{}`, but with no rules a {} counts as ready before its controller has seen it",
        waiting.name, template.name, kind.kind
    );
    let help = format!("give `{}` `ready` rules, or `ready: []` if it only needs to exist", template.name);
    Some(
        bundle
            .document
            .problem(
                Code::NoReadinessRules,
                &["children".into(), waiting.name.as_str().into(), "after".into()],
                message,
            )
            .help(help),
    )
}

/// Where a resource comes from, which says whether it must render.
#[derive(Clone, Copy, PartialEq)]
enum Trial {
    Example,
    /// It must, unless a chart asks for values. A chart's CRD does not say which those are.
    Smallest,
    /// Whether it may fail is the case's own business, so only its objects are looked at.
    Case,
}

/// Renders the examples, the resources of the test cases, and the smallest valid resource.
struct Trials<'a> {
    project: &'a Project,
    served: &'a ServedKind,
    shapes: &'a Shapes<'a>,
    findings: &'a mut Findings,
}

impl Trials<'_> {
    fn run(&mut self, fs: &dyn FileSystem) {
        let project = self.project;
        let served = self.served;
        let mut examples = Vec::new();
        let mut others = Vec::new();
        for path in yaml_files(fs, &served.bundle.path("examples"), &mut self.findings.problems) {
            let problems = &mut self.findings.problems;
            let Some(file) = read(fs, &path).or_report(problems).flatten() else {
                continue;
            };
            for located in objects_in(&file).or_report(problems).unwrap_or_default() {
                match project.admit(&located, "default") {
                    Ok(admitted) if served.has_resource(&located.object) => {
                        let own = admitted.into_iter().filter(|(serving, _)| std::ptr::eq(*serving, served));
                        examples.extend(own.map(|(_, resource)| (path.clone(), resource)));
                    }
                    Ok(admitted)
                        if admitted.is_empty()
                            && served.has_own_crd()
                            && located.object.kind().group() == served.kind.group() =>
                    {
                        let message = format!("watches.yaml does not serve {}", located.object.kind());
                        let help = suggest(
                            located.object.field("kind"),
                            project.served_kinds.iter().map(|served| served.kind.kind.as_str()),
                        );
                        let is_input = served.bundle.inputs.iter().any(|input| input.kind == located.object.kind());
                        problems.extend(
                            (!is_input)
                                .then(|| located.problem(Code::UnservedKind, &["kind".into()], message).help(help)),
                        );
                        others.push(located.object);
                    }
                    Ok(_) => others.push(located.object),
                    Err(found) => problems.extend(found),
                }
            }
        }
        let capabilities = &Capabilities::default();
        for (path, resource) in &examples {
            self.render(path, Preview::new(project, served, resource, &others, capabilities), Trial::Example);
        }
        match smallest::resource(served, examples.first().map(|(_, example)| example)) {
            Ok(resource) => {
                let what = format!("the smallest valid {}, with spec {}", served.kind.kind, resource["spec"]);
                if let Ok(resource) = served.admit(resource, "default") {
                    let preview = Preview::new(project, served, &resource, &others, capabilities);
                    self.render(&what, preview, Trial::Smallest);
                }
            }
            Err(_) if !served.has_own_crd() => {}
            Err(why) => self.findings.notes.push(format!("the smallest {} is not rendered: {why}", served.kind.kind)),
        }
        for suite in served.bundle.suites(fs, &mut self.findings.problems) {
            for case in &suite.cases {
                let (serving, resource, given) = cases::stage(project, served, case);
                if let Some(resource) = served.admit(resource, "default").ok().filter(|_| serving.kind == served.kind) {
                    let preview = Preview::of_case(project, served, &resource, &given, case);
                    self.render(&format!("the case `{}`", case.name), preview, Trial::Case);
                }
            }
        }
    }

    fn render(&mut self, what: &str, preview: Preview, trial: Trial) {
        let served = self.served;
        let has_hooks = served.bundle.sources.iter().any(|source| source.is_hook() || source.chart().is_some());
        self.findings.rendered += 1;
        for deleting in [false, true].into_iter().filter(|deleting| has_hooks || !deleting) {
            let preview = Preview { deleting, ..preview };
            let found: Vec<Diagnostic> = match preview.objects() {
                Ok(rendered) => {
                    self.note_unforeseen_kinds(&rendered.objects);
                    let shapes = rendered.objects.iter().flat_map(|one| self.shapes.rendered(served, one));
                    shapes.chain(nesting::endless(preview, &rendered.objects)).collect()
                }
                Err(_) if trial == Trial::Case => return,
                Err(found) => found,
            };
            let is_excused = trial == Trial::Smallest && served.bundle.sole_chart().is_some();
            if let Some(refusal) = found.iter().find(|problem| is_excused && problem.code == Code::ChartRefused) {
                self.findings.rendered -= 1;
                return self.findings.notes.push(format!("{what} is not rendered: {}", refusal.brief()));
            }
            if let Some(missing) = found.iter().find(|problem| problem.code == Code::MissingInput) {
                let note = format!("{what} is not rendered: {}; add that object to examples/", missing.message);
                self.findings.rendered -= 1;
                return self.findings.notes.push(note);
            }
            self.findings.add(found, Some(what));
        }
    }

    /// Notes the kinds that a chart has rendered, and for which `generate rbac` would grant nothing.
    fn note_unforeseen_kinds(&mut self, objects: &[PreviewedObject]) {
        let bundle = &self.served.bundle;
        let known = bundle.all_kinds();
        for kind in objects.iter().map(|one| one.object.kind()).filter(|kind| !known.iter().any(|one| one.same(kind))) {
            let note = format!(
                "{}: neither the chart's text, its defaults nor an example shows the kind {kind}; list it under `kinds`, so that `yopctl generate` grants it",
                bundle.label()
            );
            self.findings.notes.extend((!self.findings.notes.contains(&note)).then_some(note));
        }
    }
}
