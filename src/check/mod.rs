//! `yopctl check`: the mistakes in a project that loading it does not show.

mod crds;
mod references;
mod shapes;
mod smallest;

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;
use shapes::Shapes;

use crate::diagnostic::{Diagnostic, suggest};
use crate::engine::{MISSING_INPUT, Preview};
use crate::load::{Environment, Project, Source, Template, Watch, objects_in, read, yaml_files};
use crate::object::Object;
use crate::{cases, kinds};

#[derive(Default, Serialize)]
pub struct Findings {
    pub problems: Vec<Diagnostic>,
    /// What could not be checked.
    pub notes: Vec<String>,
    /// How many resources were rendered.
    pub rendered: usize,
}

pub fn check(source: &dyn Source, watches: &str, environment: Environment) -> Findings {
    let mut findings = Findings::default();
    let project = Project::load_partly(source, watches, environment, &mut findings.problems);
    let (broken, shapes) = (findings.problems.clone(), Shapes::new(&project));
    for watch in &project.watches {
        let bundle = &watch.bundle;
        findings.problems.extend(references::check(watch));
        findings.problems.extend(bundle.templates.iter().flat_map(|template| shapes.spelled(watch, template)));
        findings.problems.extend(bundle.templates.iter().filter_map(|template| unjudged(&project, watch, template)));
        if broken.iter().any(|problem| problem.file.starts_with(&bundle.path(""))) {
            findings.notes.push(format!("{} does not load, so nothing is rendered with it", bundle.folder));
        } else {
            findings.problems.extend(crds::check(&project, watch).into_iter().chain(idle_patches(watch)));
            Trials { project: &project, watch, shapes: &shapes, findings: &mut findings }.run(source);
        }
    }
    // One mistake shows in the text and in each rendering.
    let mut seen = BTreeSet::new();
    findings.problems.retain(|problem| {
        let cause = problem.message.split(" (rendering ").next().unwrap_or_default().to_owned();
        seen.insert((problem.file.clone(), problem.line, cause))
    });
    findings.problems.sort();
    findings
}

/// The patches for a kind that no template can render.
fn idle_patches(watch: &Watch) -> impl Iterator<Item = Diagnostic> {
    let kinds = || watch.bundle.kinds.iter().map(|kind| kind.kind.as_str());
    watch.patches.iter().filter_map(move |patch| {
        let kind = patch.target.kind.as_ref().filter(|kind| !kinds().any(|known| known == *kind))?;
        let message = format!("this patch never applies, as no template can render a {kind}");
        Some(Diagnostic { message, ..patch.place.clone() }.help(suggest(kind, kinds())))
    })
}

/// Others wait for this template, but a custom kind with no rules counts as ready before its controller has seen it.
fn unjudged(project: &Project, watch: &Watch, template: &Template) -> Option<Diagnostic> {
    let bundle = &watch.bundle;
    let waiting = bundle.templates.iter().find(|other| other.after.contains(&template.name))?;
    let is_foreign = |kind: &&_| !kinds::is_builtin(kind) && project.watch(kind).is_none();
    let kind = template.kinds.iter().find(is_foreign).filter(|_| template.checks.ready.is_none())?;
    let message = format!(
        "`{}` comes after `{}`, but with no rules a {} counts as ready before its controller has seen it",
        waiting.name, template.name, kind.kind
    );
    let help = format!("give `{}` `ready` rules, or `ready: []` if it only needs to exist", template.name);
    Some(
        bundle.document.problem(&["children".into(), waiting.name.as_str().into(), "after".into()], message).help(help),
    )
}

/// Renders the examples, the resources of the test cases, and the smallest valid resource.
struct Trials<'a> {
    project: &'a Project,
    watch: &'a Watch,
    shapes: &'a Shapes<'a>,
    findings: &'a mut Findings,
}

impl Trials<'_> {
    fn run(&mut self, source: &dyn Source) {
        let (project, watch) = (self.project, self.watch);
        let (mut examples, mut others) = (Vec::new(), Vec::new());
        for path in yaml_files(source, &watch.bundle.path("examples"), &mut self.findings.problems) {
            let problems = &mut self.findings.problems;
            let Some(file) = read(source, &path).map_err(|problem| problems.push(problem)).ok().flatten() else {
                continue;
            };
            for located in objects_in(&file).map_err(|problem| problems.push(problem)).unwrap_or_default() {
                match project.admit(&located, "default") {
                    Ok(Some((serving, resource))) if serving.kind == watch.kind => {
                        examples.push((path.clone(), resource))
                    }
                    Ok(None) if located.object.kind().group() == watch.kind.group() => {
                        let message = format!("watches.yaml does not serve {}", located.object.kind());
                        let help = suggest(
                            located.object.field("kind"),
                            project.watches.iter().map(|watch| watch.kind.kind.as_str()),
                        );
                        let is_input = watch.bundle.inputs.iter().any(|input| input.kind == located.object.kind());
                        problems.extend((!is_input).then(|| located.problem(&["kind".into()], message).help(help)));
                        others.push(located.object);
                    }
                    Ok(_) => others.push(located.object),
                    Err(found) => problems.extend(found),
                }
            }
        }
        examples.iter().for_each(|(path, resource)| self.render(path, resource, &others, true));
        match smallest::resource(watch, examples.first().map(|(_, example)| example)) {
            Ok(resource) => {
                let what = format!("the smallest valid {}, with spec {}", watch.kind.kind, resource["spec"]);
                if let Ok(resource) = watch.admit(resource, "default") {
                    self.render(&what, &resource, &others, true);
                }
            }
            Err(why) => self.findings.notes.push(format!("the smallest {} is not rendered: {why}", watch.kind.kind)),
        }
        for suite in watch.bundle.suites(source, &mut self.findings.problems) {
            for case in &suite.cases {
                let (serving, resource, given) = cases::stage(project, watch, case);
                if let Some(resource) = watch.admit(resource, "default").ok().filter(|_| serving.kind == watch.kind) {
                    self.render(&format!("the case `{}`", case.name), &resource, &given, false);
                }
            }
        }
    }

    /// Whether a case may fail to render is its own business, so there only the objects are looked at.
    fn render(&mut self, what: &str, resource: &Value, given: &[Value], must_render: bool) {
        let (project, watch) = (self.project, self.watch);
        let has_hooks = watch.bundle.templates.iter().any(|template| template.hook.is_some());
        self.findings.rendered += 1;
        for deleting in [false, true].into_iter().filter(|deleting| has_hooks || !deleting) {
            let preview = Preview { project, watch, resource, given, deleting, now: Timestamp::UNIX_EPOCH };
            let found: Vec<Diagnostic> = match preview.objects() {
                Ok(rendered) => rendered
                    .objects
                    .iter()
                    .flat_map(|(mark, object)| self.shapes.rendered(watch, mark, object))
                    .collect(),
                Err(found) if must_render => found,
                Err(_) => return,
            };
            if let Some(missing) = found.iter().find(|problem| problem.help.as_deref() == Some(MISSING_INPUT)) {
                let note = format!("{what} is not rendered: {}; add that object to examples/", missing.message);
                self.findings.rendered -= 1;
                return self.findings.notes.push(note);
            }
            let explain = |problem: Diagnostic| Diagnostic {
                message: format!("{} (rendering {what})", problem.message),
                ..problem
            };
            self.findings.problems.extend(found.into_iter().map(explain));
        }
    }
}
