//! One test's share of a cluster: a namespace, an API group, a project and a service account.

use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use base64::Engine;
use serde_json::{Value, json};

use super::api::{self, Api};
use super::invariants::{self, condition};
use super::operator::Operator;
use super::project::{Project, ROOT};
use super::proxy::Proxy;
use super::{eventually, items, text, until, yaml};

/// Its operator has only the generated RBAC, so every test checks that too.
///
/// Objects are named `Kind/name`, or `Kind/namespace/name` outside the test's namespace.
pub struct Case {
    pub api: Arc<Api>,
    pub project: Project,
    pub namespace: String,
    pub group: String,
}

impl Case {
    /// A project that serves the kind App with the bundle in `b/`. In the files, `@ns` and `@group` are filled in.
    pub fn new(files: &[(&str, &str)]) -> Self {
        Self::on(api::SHARED.clone(), files)
    }

    /// A project in which the chart in `c/` serves the kind App. The files are its templates, unless they name a folder.
    pub fn chart(files: &[(&str, &str)]) -> Self {
        Self::chart_on(api::SHARED.clone(), files)
    }

    pub fn chart_on(api: Arc<Api>, files: &[(&str, &str)]) -> Self {
        let watches = ("watches.yaml", "- {group: @group, version: v1, kind: App, chart: c}");
        let case = Self::on(api, &[watches, ("c/Chart.yaml", super::helm::CHART_YAML)]);
        for (name, text) in files {
            case.write(&if name.contains('/') { name.to_string() } else { format!("c/templates/{name}") }, text);
        }
        case
    }

    /// A project that serves one of the bundles in this repository.
    pub fn shipped(kind: &str, bundle: &str) -> Self {
        Self::shipped_on(api::SHARED.clone(), kind, bundle)
    }

    pub fn shipped_on(api: Arc<Api>, kind: &str, bundle: &str) -> Self {
        let watches = format!("- {{group: @group, version: v1, kind: {kind}, bundle: '{ROOT}/bundles/{bundle}'}}");
        Self::on(api, &[("watches.yaml", &watches)])
    }

    pub fn on(api: Arc<Api>, files: &[(&str, &str)]) -> Self {
        static NEXT: AtomicU32 = AtomicU32::new(0);
        let namespace = format!("t{}", NEXT.fetch_add(1, Ordering::Relaxed));
        let case = Self { api, project: Project::new(&[]), group: format!("{namespace}.example.com"), namespace };
        let watches = ("watches.yaml", "- {group: @group, version: v1, kind: App, bundle: b}");
        [&watches].into_iter().chain(files).for_each(|(name, text)| case.write(name, text));
        case.apply("{apiVersion: v1, kind: Namespace, metadata: {name: @ns}}");
        case
    }

    pub fn fill(&self, text: &str) -> String {
        text.replace("@ns", &self.namespace).replace("@group", &self.group)
    }

    pub fn write(&self, name: &str, text: &str) {
        self.project.write(name, self.fill(text));
    }

    pub fn user(&self) -> String {
        self.fill("system:serviceaccount:@ns-system:yop")
    }

    pub fn install_crds(&self) {
        for crd in yaml(&self.project.run("generate crds")) {
            self.api.apply(&crd);
            until("the kind to be served", || {
                let served = self.api.get(&self.fill("/apis/@group/v1")).unwrap_or_default();
                items(&served["resources"]).iter().any(|resource| resource["kind"] == crd["spec"]["names"]["kind"])
            });
            // The server starts a kind's watch cache at the first request. A watch from before that expires, and lists again.
            let cached = format!("/apis/{}/v1/{}?resourceVersion=0", self.group, text(&crd["spec"]["names"]["plural"]));
            until("the watch cache", || self.api.get(&cached).is_ok());
        }
    }

    /// Applies the generated RBAC after `change`, waits until it is in force, and writes the operator's kubeconfig.
    pub fn grant(&self, flags: &str, change: impl Fn(&mut Value)) {
        self.apply("{apiVersion: v1, kind: Namespace, metadata: {name: @ns-system}}");
        let mut objects =
            yaml(&self.project.run(&self.fill(&format!("generate rbac --name yop --namespace @ns-system {flags}"))));
        // Each role gains a rule that no earlier version had, by which its taking effect can be seen.
        let witness = format!("witness{}", fastrand::u32(..));
        for role in objects.iter_mut().filter(|object| object["rules"].is_array()) {
            change(role);
            let name = format!("{}{}", role["metadata"]["name"], role["kind"]);
            role["rules"].as_array_mut().unwrap().push(
                json!({"apiGroups": ["test"], "resources": [witness], "resourceNames": [name], "verbs": ["get"]}),
            );
        }
        objects.iter().for_each(|object| drop(self.api.apply(object)));
        for role in objects.iter().filter(|object| object["rules"].is_array()) {
            let name = format!("{}{}", role["metadata"]["name"], role["kind"]);
            until("the role to take effect", || {
                self.may(json!({"group": "test", "resource": witness, "name": name, "verb": "get", "namespace": role["metadata"]["namespace"]}))
            });
        }
        self.project.write("kubeconfig", self.kubeconfig(&self.api.url));
    }

    pub fn may(&self, attributes: Value) -> bool {
        self.api.allows(&self.user(), attributes)
    }

    pub fn token(&self) -> String {
        let path = self.fill("/api/v1/namespaces/@ns-system/serviceaccounts/yop/token");
        text(&self.api.call("POST", &path, "application/json", &json!({"spec": {}})).unwrap()["status"]["token"])
            .to_owned()
    }

    pub fn kubeconfig(&self, url: &str) -> String {
        let token = self.token();
        self.api
            .plane
            .lock()
            .unwrap()
            .kubeconfig_for(url, &token)
            .replace("namespace: default", &self.fill("namespace: @ns-system"))
    }

    pub fn install(&self) {
        self.install_crds();
        self.grant("", |_| {});
    }

    /// Installs the project, and sends operators that are started from now on through a proxy.
    pub fn install_with_proxy(&self) -> Proxy {
        self.install();
        let proxy = Proxy::start(self.api.clone());
        self.project.write("kubeconfig", self.kubeconfig(&proxy.url));
        proxy
    }

    /// Installs the project as it is now, and starts its operator.
    pub fn start(&self) -> Operator {
        self.install();
        self.run("")
    }

    pub fn run(&self, flags: &str) -> Operator {
        let addresses = "--metrics-bind-address 127.0.0.1:0 --health-probe-bind-address 127.0.0.1:0";
        Operator::spawn(
            &mut self
                .project
                .command(&self.fill(&format!("run --kubeconfig kubeconfig --log-level debug {addresses} {flags}"))),
        )
    }

    /// `yopctl` as the administrator.
    pub fn yopctl(&self, arguments: &str) -> Command {
        let mut command = self.project.command(&self.fill(arguments));
        command.env("KUBECONFIG", &self.api.kubeconfig);
        command
    }

    pub fn kubectl(&self, arguments: &str) -> Command {
        let mut command = self.api.kubectl(&self.fill(&format!("--namespace @ns {arguments}")));
        command.current_dir(self.project.path());
        command
    }

    pub fn path(&self, object: &str) -> String {
        let object = self.fill(object);
        let (kind, rest) = object.split_once('/').unwrap_or((&object, ""));
        let (namespace, name) = rest.split_once('/').unwrap_or((&self.namespace, rest));
        let version = match kind {
            "Deployment" | "StatefulSet" => "apps/v1",
            "Job" | "CronJob" => "batch/v1",
            "Ingress" | "NetworkPolicy" => "networking.k8s.io/v1",
            "PriorityClass" => "scheduling.k8s.io/v1",
            "HorizontalPodAutoscaler" => "autoscaling/v2",
            "Lease" => "coordination.k8s.io/v1",
            "CustomResourceDefinition" => "apiextensions.k8s.io/v1",
            _ if kind.starts_with("Validating") => "admissionregistration.k8s.io/v1",
            _ if kind.contains("Role") => "rbac.authorization.k8s.io/v1",
            _ if is_custom(kind) || kind == "Widget" => &format!("{}/v1", self.group),
            _ => "v1",
        };
        api::path(version, kind, namespace, name)
    }

    /// Applies objects, by default in the test's namespace, and returns the last.
    #[track_caller]
    pub fn apply(&self, documents: &str) -> Value {
        let apply = |mut object: Value| {
            object["metadata"].as_object_mut().unwrap().entry("namespace").or_insert(self.namespace.as_str().into());
            self.api.apply(&object)
        };
        yaml(&self.fill(documents)).into_iter().map(apply).collect::<Vec<_>>().pop().unwrap()
    }

    /// Defines the kind Widget in the test's group, with this schema for its spec. `versions` are its other versions.
    pub fn define_widget(&self, scope: &str, spec: &str, versions: &[&str]) {
        let schema = format!(
            "{{type: object, properties: {{spec: {spec}, status: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}"
        );
        let version = |name: &&str| {
            format!(
                "{{name: {name}, served: true, storage: {}, subresources: {{status: {{}}}}, schema: {{openAPIV3Schema: {schema}}}}}",
                *name == "v1"
            )
        };
        let versions = Vec::from_iter(["v1"].iter().chain(versions).map(version)).join(", ");
        self.apply(&format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: widgets.@group}},
          spec: {{group: @group, scope: {scope}, names: {{kind: Widget, plural: widgets}}, versions: [{versions}]}}}}"
        ));
        until("Widget to be served", || self.api.get(&self.fill("/apis/@group/v1/widgets?resourceVersion=0")).is_ok());
    }

    /// A JSON patch.
    #[track_caller]
    pub fn edit(&self, object: &str, operations: Value) -> Value {
        self.api.call("PATCH", &self.path(object), "application/json-patch+json", &operations).unwrap()
    }

    /// Creates a resource of the test's group, or replaces its spec.
    #[track_caller]
    pub fn put(&self, object: &str, spec: Value) -> Value {
        let replace = json!([{"op": "add", "path": "/spec", "value": serde_json::from_str::<Value>(&self.fill(&spec.to_string())).unwrap()}]);
        match self.api.call("PATCH", &self.path(object), "application/json-patch+json", &replace) {
            Err(status) if status.is_null() || status["code"] == 404 => {}
            result => return result.unwrap(),
        }
        let (kind, name) = object.split_once('/').unwrap();
        let (namespace, name) = name.split_once('/').unwrap_or(("@ns", name));
        self.apply(&json!({"apiVersion": "@group/v1", "kind": kind, "metadata": {"namespace": namespace, "name": name}, "spec": spec}).to_string())
    }

    /// The object, or null if there is none.
    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        let found = self.api.get(&self.path(object)).unwrap_or_else(|status| {
            assert_eq!(status["code"], 404, "{object}: {status}");
            Value::Null
        });
        if is_custom(text(&found["kind"])) {
            invariants::check(&found);
        }
        found
    }

    pub fn list(&self, kind: &str) -> Vec<Value> {
        items(&self.get(kind)["items"]).to_vec()
    }

    pub fn uid(&self, object: &str) -> Value {
        self.exists(object)["metadata"]["uid"].clone()
    }

    /// A merge patch.
    #[track_caller]
    pub fn patch(&self, object: &str, patch: Value) -> Value {
        let path = self.path(object) + if patch["status"].is_null() { "" } else { "/status" };
        self.api.call("PATCH", &path, "application/merge-patch+json", &patch).unwrap()
    }

    pub fn annotate(&self, object: &str, key: &str, value: Option<&str>) -> Value {
        self.patch(object, json!({"metadata": {"annotations": {key: value}}}))
    }

    #[track_caller]
    pub fn delete(&self, object: &str) {
        self.delete_with(object, "Background");
    }

    #[track_caller]
    pub fn delete_with(&self, object: &str, propagation: &str) {
        self.api
            .call("DELETE", &self.path(object), "application/json", &json!({"propagationPolicy": propagation}))
            .unwrap();
    }

    #[track_caller]
    pub fn wait(&self, object: &str, holds: impl Fn(&Value) -> bool) -> Value {
        eventually(|| {
            Some(self.get(object))
                .map(|found| if holds(&found) { Ok(found) } else { Err(format!("{object} is {found:#}")) })
                .unwrap()
        })
    }

    #[track_caller]
    pub fn exists(&self, object: &str) -> Value {
        self.wait(object, |found| !found.is_null())
    }

    #[track_caller]
    pub fn gone(&self, object: &str) {
        self.wait(object, Value::is_null);
    }

    /// Waits until a condition is about the current generation, has this reason, and says all of `parts`.
    #[track_caller]
    pub fn reports(&self, object: &str, name: &str, reason: &str, parts: &[&str]) -> Value {
        self.wait(object, |found| {
            let condition = condition(found, name);
            let says = |part: &&str| text(&condition["message"]).contains(&self.fill(part));
            condition["observedGeneration"] == found["metadata"]["generation"]
                && condition["reason"] == reason
                && parts.iter().all(says)
        })
    }

    #[track_caller]
    pub fn ready(&self, object: &str) -> Value {
        self.reports(object, "Ready", "Succeeded", &[])
    }

    #[track_caller]
    pub fn stalls(&self, object: &str, reason: &str, parts: &[&str]) -> Value {
        self.reports(object, "Stalled", reason, parts)
    }

    #[track_caller]
    pub fn progresses(&self, object: &str, parts: &[&str]) -> Value {
        self.reports(object, "Ready", "Progressing", parts)
    }

    /// Sets how the simulated kubelet treats the pods with this label: `hold`, `fail`, or `run`.
    #[track_caller]
    pub fn pods(&self, label: &str, outcome: &str) {
        let path = format!("{}?labelSelector={label}", self.path("Pod"));
        let pods = eventually(|| {
            Some(self.api.get(&path).unwrap()).filter(|pods| !items(&pods["items"]).is_empty()).ok_or(path.clone())
        });
        for pod in items(&pods["items"]) {
            self.annotate(&format!("Pod/{}", text(&pod["metadata"]["name"])), "dev.yop.dev/outcome", Some(outcome));
        }
    }

    #[track_caller]
    pub fn secret(&self, name: &str, key: &str) -> String {
        let encoded =
            self.wait(&format!("Secret/{name}"), |secret| secret["data"][key].is_string())["data"][key].clone();
        String::from_utf8(base64::prelude::BASE64_STANDARD.decode(text(&encoded)).unwrap()).unwrap()
    }

    /// The messages of the events with this reason.
    pub fn events(&self, reason: &str) -> Vec<String> {
        let is_wanted = |event: &&Value| event["reason"] == reason && event["source"]["component"] == "yop";
        self.list("Event").iter().filter(is_wanted).map(|event| text(&event["message"]).to_owned()).collect()
    }

    /// Waits for an event with this reason, and returns its message.
    #[track_caller]
    pub fn event(&self, reason: &str) -> String {
        eventually(|| self.events(reason).into_iter().next().ok_or(format!("the event {reason}")))
    }

    /// The operator's requests as the server counted them, such as `patch configmaps/a`, without watches and leases.
    pub fn requests(&self) -> Vec<String> {
        let describe = |event: Value| {
            let parts = ["resource", "name", "subresource"].map(|key| text(&event["objectRef"][key]).to_owned());
            format!("{} {}", text(&event["verb"]), parts.join("/").trim_end_matches('/'))
        };
        self.api.audit(&self.user(), "RequestReceived").into_iter().map(describe).collect()
    }

    /// The requests that could change something, events aside.
    pub fn writes(&self) -> Vec<String> {
        self.requests()
            .into_iter()
            .filter(|request| !["get", "list", "create events"].iter().any(|start| request.starts_with(start)))
            .collect()
    }

    /// The writes to children, without those to resources and their status.
    pub fn child_writes(&self) -> Vec<String> {
        self.writes().into_iter().filter(|write| !write.contains(" apps/")).collect()
    }

    pub fn deletes(&self) -> Vec<String> {
        self.writes().iter().filter_map(|write| Some(write.strip_prefix("delete ")?.to_owned())).collect()
    }
}

fn is_custom(kind: &str) -> bool {
    ["App", "Part", "WebApp", "Tenant", "Database", "PostgresCluster", "PostgresBackup", "Cache"].contains(&kind)
}
