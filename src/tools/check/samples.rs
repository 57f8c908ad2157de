//! Renders sample resources of one kind: its examples, the smallest valid one, and those of its test cases.

use super::findings::Findings;
use super::shapes::Shapes;
use super::{nesting, smallest};
use crate::helm::Capabilities;
use crate::model::diagnostic::{Code, Diagnostic, OrReport};
use crate::model::object::Object;
use crate::model::wording::suggest;
use crate::project::{FileSystem, Project, ServedKind, objects_in, read, yaml_files};
use crate::tools::cases;
use crate::tools::preview::{Preview, PreviewedObject};

/// Where a resource comes from, which decides whether a failure to render it is a problem.
#[derive(Clone, Copy, PartialEq)]
enum Sample {
    /// It must render.
    Example,
    /// It must render, unless a chart refuses it. A chart's CRD does not say which values the chart requires.
    Smallest,
    /// A case may expect an error, so only the objects that it does render are checked.
    Case,
}

/// The objects in a bundle's `examples/`.
#[derive(Default)]
struct Examples {
    /// The resources of the kind, each with the path of its file.
    resources: Vec<(String, Object)>,
    /// The objects beside them, such as inputs.
    others: Vec<Object>,
}

pub struct Samples<'a> {
    pub project: &'a Project,
    pub served: &'a ServedKind,
    pub shapes: &'a Shapes<'a>,
    pub findings: &'a mut Findings,
}

impl Samples<'_> {
    pub fn render_all(&mut self, fs: &dyn FileSystem) {
        let examples = self.read_examples(fs);
        let capabilities = &Capabilities::default();
        for (path, resource) in &examples.resources {
            let preview = Preview::new(self.project, self.served, resource, &examples.others, capabilities);
            self.render(path, preview, Sample::Example);
        }
        if self.served.has_own_crd() {
            self.render_smallest(&examples, capabilities);
        }
        self.render_cases(fs);
    }

    fn read_examples(&mut self, fs: &dyn FileSystem) -> Examples {
        let project = self.project;
        let served = self.served;
        let problems = &mut self.findings.problems;
        let mut examples = Examples::default();
        for path in yaml_files(fs, &served.bundle.path("examples"), problems) {
            let Some(file) = read(fs, &path).or_report(problems).flatten() else { continue };
            for located in objects_in(&file).or_report(problems).unwrap_or_default() {
                match project.admit(&located, "default") {
                    Ok(admitted) if served.has_resource(&located.object) => {
                        let own = admitted.into_iter().filter(|(serving, _)| std::ptr::eq(*serving, served));
                        examples.resources.extend(own.map(|(_, resource)| (path.clone(), resource)));
                    }
                    Ok(admitted) => {
                        let kind = located.object.kind();
                        let is_in_own_group = served.has_own_crd() && kind.group() == served.kind.group();
                        let is_input = served.bundle.inputs.iter().any(|input| input.kind == kind);
                        if admitted.is_empty() && is_in_own_group && !is_input {
                            let message = format!("watches.yaml does not serve {kind}");
                            let known = project.served_kinds.iter().map(|served| served.kind.kind.as_str());
                            let help = suggest(&kind.kind, known);
                            problems.push(located.problem(Code::UnservedKind, &["kind".into()], message).help(help));
                        }
                        examples.others.push(located.object);
                    }
                    Err(found) => problems.extend(found),
                }
            }
        }
        examples
    }

    fn render_smallest(&mut self, examples: &Examples, capabilities: &Capabilities) {
        let served = self.served;
        match smallest::resource(served, examples.resources.first().map(|(_, example)| example)) {
            Ok((spec, resource)) => {
                let what = format!("the smallest valid {}, with spec {spec}", served.kind.kind);
                let preview = Preview::new(self.project, served, &resource, &examples.others, capabilities);
                self.render(&what, preview, Sample::Smallest);
            }
            Err(why) => self.findings.notes.push(format!("the smallest {} is not rendered: {why}", served.kind.kind)),
        }
    }

    fn render_cases(&mut self, fs: &dyn FileSystem) {
        let project = self.project;
        let served = self.served;
        for suite in served.bundle.suites(fs, &mut self.findings.problems) {
            for case in &suite.cases {
                let (serving, resource, given) = cases::stage(project, served, case);
                if let Some(resource) = served.admit(resource, "default").ok().filter(|_| serving.kind == served.kind) {
                    let preview = Preview::of_case(project, served, &resource, &given, case);
                    self.render(&format!("the case `{}`", case.name), preview, Sample::Case);
                }
            }
        }
    }

    fn render(&mut self, what: &str, preview: Preview, sample: Sample) {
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
                Err(_) if sample == Sample::Case => return,
                Err(found) => found,
            };
            let is_excused = sample == Sample::Smallest && served.bundle.sole_chart().is_some();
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
