//! One resource in a small cluster, for the tables of tests that each stage has.

use std::collections::BTreeMap;

use futures::FutureExt;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::answers::Answers;
use super::attempts::{Action, Attempts};
use super::desire::desire;
use super::ledger::Ledger;
use super::memo::Memo;
use super::memory_backend::MemoryBackend;
use super::mode::Mode;
use super::observe::{Observed, observe};
use super::plan::{Facts, Next, Plan, first_wave, plan};
use super::query::{Answer, Needs, Query};
use super::setup::Setup;
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::object::Object;
use crate::model::text_file::TextFile;
use crate::model::yaml;
use crate::project::Project;
use crate::project::tests::load;

/// Each template gives one object that has the template's name, if the spec's field of that name is true.
const TEMPLATES: [(&str, &str); 7] = [
    (
        "claim",
        "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: claim, namespace: {{ spec.at | default(omit) }} }}",
    ),
    ("config", "{apiVersion: v1, kind: ConfigMap, metadata: {name: config}, data: {v: '{{ spec.v | default(1) }}'}}"),
    ("job", "{apiVersion: batch/v1, kind: Job, metadata: {name: job}}"),
    ("login", "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {user: administrator}}"),
    (
        "reader",
        "{apiVersion: v1, kind: ConfigMap, metadata: {name: reader}, data: {v: '{{ children.config.data.v }}'}}",
    ),
    ("room", "{apiVersion: v1, kind: Namespace, metadata: {name: room}}"),
    ("broken", "{{ fail('broken by ' ~ spec.broken) }}"),
];

/// A chart for a bundle to name as `c`. Its Job is a hook for the events in the value `hook`.
const CHART: [(&str, &str); 3] = [
    ("b/c/Chart.yaml", "{apiVersion: v2, name: c, version: 1.0.0}"),
    (
        "b/c/templates/key.yaml",
        r#"{apiVersion: v1, kind: Secret, metadata: {name: key}, stringData: {v: "{{ .Values.v }}", ca: {{ (genCA "ca" 3).Cert | quote }},
  drawn: "{{ randAlphaNum 8 }}", kept: {{ dig "data" "kept" "" (lookup "v1" "Secret" "home" "key") | b64dec | default "x" }} }}
---
{apiVersion: v1, kind: Pod, metadata: {name: pod}}"#,
    ),
    (
        "b/c/templates/hook.yaml",
        "{{ with .Values.hook }}{apiVersion: batch/v1, kind: Job, metadata: {name: hook, annotations: {helm.sh/hook: '{{ . }}'}}}{{ end }}",
    ),
];

/// A bundle.yaml whose only source with objects is that chart.
pub const WITH_CHART: &str =
    "{charts: {c: {path: c, values: '{{ spec }}'}}, kinds: [{apiVersion: batch/v1, kind: Job}]}";

/// What has happened before the reconcile under test. The texts are YAML.
#[derive(Debug)]
pub enum Given {
    /// Is merged into the resource's spec.
    Spec(&'static str),
    /// The operator has reconciled the resource as it is now.
    Reconciled,
    /// Is merged into the object of this name. The resource is called `app`.
    Edit(&'static str, &'static str),
    /// Somebody has made this object.
    Made(&'static str),
    /// Somebody has deleted the object of this name.
    Gone(&'static str),
    /// Like `Gone`, but the watch lags, and reports it only to the reconcile under test.
    GoneUnseen(&'static str),
    /// The resource is being deleted, under yop's finalizer.
    Deleted,
    /// Every read of this kind fails.
    Unreadable(&'static str, ApiErrorKind),
    Preview,
}

pub const SUCCEEDED: &str = "{status: {conditions: [{type: Complete, status: 'True'}]}}";
pub const FAILED: &str = "{status: {conditions: [{type: Failed, status: 'True', message: no luck}]}}";

/// A row of a table: bundle.yaml, what has happened, and what the stage must come to.
pub type Row<'a> = (&'a str, &'a [Given], &'a str);

pub fn check(rows: &[Row], describe: impl Fn(&Fixture) -> String) {
    for (bundle, history, expected) in rows {
        assert_eq!(describe(&Fixture::new(bundle, history)), *expected, "with {bundle}, after {history:?}");
    }
}

pub struct Fixture {
    project: Project,
    mode: Mode,
    /// By name.
    objects: BTreeMap<String, Object>,
    departed: Vec<Object>,
    unreadable: Option<(&'static str, ApiError)>,
}

fn parse(text: &str) -> Value {
    yaml::documents(&TextFile::new("fixture", text), &yaml::Literal::Config).unwrap().remove(0).1
}

impl Fixture {
    pub fn new(bundle: &str, history: &[Given]) -> Self {
        let template = |(name, text)| {
            (format!("b/templates/{name}.yaml"), format!("{{% if spec.{name} %}}\n{text}\n{{% endif %}}"))
        };
        let templates = TEMPLATES.map(template);
        let files = templates.iter().map(|(name, text)| (name.as_str(), text.as_str()));
        let project = load(&Vec::from_iter(files.chain(CHART).chain([("b/bundle.yaml", bundle)]))).unwrap();
        let app = parse("{apiVersion: t.example.com/v1, kind: App, metadata: {namespace: home, name: app}, spec: {}}");
        let objects = [("app".to_owned(), app.into())].into();
        let mut fixture = Self { project, mode: Mode::LIVE, objects, departed: Vec::new(), unreadable: None };
        history.iter().for_each(|given| fixture.play(given));
        fixture
    }

    fn play(&mut self, given: &Given) {
        let objects = match given {
            Given::Spec(spec) => return self.merge("app", &json!({"spec": parse(spec)})),
            Given::Edit(name, change) => return self.merge(name, &parse(change)),
            Given::Gone(name) => return assert!(self.objects.remove(*name).is_some(), "there is no {name}"),
            Given::GoneUnseen(name) => return self.departed.push(self.objects.remove(*name).unwrap()),
            Given::Unreadable(kind, error) => {
                return self.unreadable = Some((kind, ApiError::new(error.clone(), "no")));
            }
            Given::Preview => return self.mode = Mode::PREVIEW,
            Given::Made(object) => return self.objects.extend([by_name(parse(object).into())]),
            Given::Reconciled | Given::Deleted => {
                let cluster = self.cluster();
                match given {
                    Given::Deleted => cluster.delete_resource(Timestamp::UNIX_EPOCH),
                    _ => drop(cluster.reconcile(Mode::LIVE, Timestamp::UNIX_EPOCH)),
                }
                cluster.find(|_, _| true)
            }
        };
        self.objects = objects.into_iter().map(by_name).collect();
    }

    fn merge(&mut self, name: &str, change: &Value) {
        json_patch::merge(self.objects.get_mut(name).unwrap().edit(), change);
    }

    fn cluster(&self) -> MemoryBackend<'_> {
        let objects = Vec::from_iter(self.objects.values().cloned());
        MemoryBackend::new(&self.project, self.setup().served, &self.objects["app"], &objects)
    }

    pub fn setup(&self) -> Setup<'_> {
        Setup::new(&self.project, &self.project.served_kinds[0], self.mode)
    }

    /// Runs `stages` again and again, answering what they ask, until they give a result.
    fn answering<T>(&self, mut stages: impl FnMut(&Answers) -> Result<T, Needs>) -> T {
        let cluster = self.cluster();
        let parent = cluster.resource();
        let ledger = Ledger::in_status_of(&parent);
        let mut answers = Answers::new(self.setup(), parent, ledger, Timestamp::UNIX_EPOCH);
        loop {
            let queries = match stages(&answers) {
                Ok(result) => return result,
                Err(Needs(queries)) => queries,
            };
            for query in queries {
                answers.record(match (query, self.unreadable.clone()) {
                    (Query::Children(kind, freshness), Some((name, error))) if kind.kind == name => {
                        Answer::Children(kind, freshness, Err(error))
                    }
                    (Query::Input(lookup), Some((name, error))) if lookup.kind.kind == name => {
                        Answer::Input(lookup, Err(error))
                    }
                    (query, _) => self.with_departed(query.ask(&cluster).now_or_never().unwrap()),
                });
            }
        }
    }

    fn with_departed(&self, mut answer: Answer) -> Answer {
        if let Answer::Children(kind, _, Ok(listing)) = &mut answer {
            listing.departed.extend(self.departed.iter().filter(|object| object.kind() == *kind).cloned());
        }
        answer
    }

    pub fn observed<T>(&self, look: impl Fn(&Observed) -> T) -> T {
        self.answering(|answers| Ok(look(&observe(self.setup(), answers)?)))
    }

    /// The first plan that needs nothing more to be read, with the writes that it wants.
    pub fn planned<T>(&self, look: impl Fn(&Plan, Vec<Action>) -> T) -> T {
        self.planned_with(&mut Memo::default(), look)
    }

    pub fn planned_with<T>(&self, memo: &mut Memo, look: impl Fn(&Plan, Vec<Action>) -> T) -> T {
        let setup = self.setup();
        let mut attempts = Attempts::default();
        self.answering(|answers| {
            let observed = observe(setup, answers)?;
            let mut open = first_wave(setup, &observed);
            loop {
                let desired = desire(setup, &observed, &open, memo)?;
                match plan(Facts { setup, observed: &observed, desired: &desired, attempts: &attempts, open: &open }) {
                    (_, Next::Open(wave)) => open.extend(wave),
                    (_, Next::Need(queries)) => {
                        for query in &queries {
                            if let Query::Object(object) = query {
                                attempts.note_reread(&object.id());
                            }
                        }
                        return Err(Needs(queries));
                    }
                    (plan, Next::Act(actions)) => return Ok(look(&plan, actions)),
                    (plan, Next::Report | Next::TakeRevision) => return Ok(look(&plan, Vec::new())),
                }
            }
        })
    }
}

fn by_name(object: Object) -> (String, Object) {
    (object.name().to_owned(), object)
}
