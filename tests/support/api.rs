//! A real control plane, an administrator's client for it, and its audit log.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, LazyLock, Mutex};

use serde_json::{Value, json};
use yop::testing::{ControlPlane, Options, find_programs};

use super::project::Project;
use super::{eventually, text};

const AUDIT_POLICY: &str = "
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [ResponseStarted]
rules:
  - {level: None, userGroups: ['system:serviceaccounts:kube-system', 'system:masters']}
  - {level: None, resources: [{group: coordination.k8s.io}]}
  - {level: None, verbs: [watch]}
  - {level: Request}
";

pub struct Api {
    pub plane: Mutex<ControlPlane>,
    pub url: String,
    pub agent: ureq::Agent,
    pub kubeconfig: PathBuf,
    pub token: String,
    audit: Mutex<(BufReader<File>, String, Vec<Value>)>,
    _folder: Project,
}

/// The cluster that tests share. Each has its own namespace, API group and service account in it.
///
/// A test that waits for a namespace to go needs a cluster of its own. Kubernetes sweeps the namespace kind by kind, and
/// with every test's CRDs that takes minutes.
pub static SHARED: LazyLock<Arc<Api>> = LazyLock::new(|| Api::start(Options::default()));

impl Api {
    pub fn start(options: Options) -> Arc<Self> {
        Self::audited(options, AUDIT_POLICY)
    }

    pub fn audited(mut options: Options, policy: &str) -> Arc<Self> {
        let folder = Project::new(&[("policy.yaml", policy), ("audit.log", "")]);
        options.api_server_flags.extend([
            format!("--audit-policy-file={}", folder.path().join("policy.yaml").display()),
            format!("--audit-log-path={}", folder.path().join("audit.log").display()),
            "--audit-log-maxsize=0".to_owned(),
        ]);
        let plane = ControlPlane::start(&options).unwrap_or_else(|error| panic!("{error}"));
        Arc::new(Self {
            url: plane.url.clone(),
            agent: plane.agent(),
            token: plane.token.clone(),
            kubeconfig: plane.kubeconfig(),
            plane: Mutex::new(plane),
            audit: Mutex::new((
                BufReader::new(File::open(folder.path().join("audit.log")).unwrap()),
                String::new(),
                Vec::new(),
            )),
            _folder: folder,
        })
    }

    /// The answer, or for an error the `Status` that came instead.
    pub fn call(&self, method: &str, path: &str, content_type: &str, body: &Value) -> Result<Value, Value> {
        let request = http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = request
            .header("Authorization", format!("Bearer {}", self.token))
            .header("Content-Type", content_type)
            .header("User-Agent", "admin");
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let mut answer = self.agent.run(request.body(body).unwrap()).map_err(|error| Value::from(error.to_string()))?;
        let body = serde_json::from_reader(BufReader::new(answer.body_mut().as_reader())).unwrap_or_default();
        if answer.status().is_success() { Ok(body) } else { Err(body) }
    }

    pub fn get(&self, path: &str) -> Result<Value, Value> {
        self.call("GET", path, "application/json", &Value::Null)
    }

    pub fn allows(&self, user: &str, attributes: Value) -> bool {
        let review = json!({"spec": {"user": user, "resourceAttributes": attributes}});
        let answer =
            self.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", "application/json", &review);
        answer.unwrap()["status"]["allowed"] == true
    }

    /// Server-side apply, tried until the object's kind is served.
    #[track_caller]
    pub fn apply(&self, object: &Value) -> Value {
        let metadata = &object["metadata"];
        let path = path(
            text(&object["apiVersion"]),
            text(&object["kind"]),
            text(&metadata["namespace"]),
            text(&metadata["name"]),
        );
        let result = eventually(|| {
            match self.call(
                "PATCH",
                &format!("{path}?fieldManager=admin&force=true"),
                "application/apply-patch+yaml",
                object,
            ) {
                Err(status) if status.is_null() || status["code"] == 404 => Err(format!("{path}: {status}")),
                result => Ok(result),
            }
        });
        result.unwrap_or_else(|status| panic!("{path}: {status}"))
    }

    pub fn kubectl(&self, arguments: &str) -> Command {
        let [server] = find_programs(["kube-apiserver"]).unwrap();
        let kubectl = Some(server.with_file_name("kubectl"))
            .filter(|path| path.exists())
            .unwrap_or_else(|| find_programs(["kubectl"]).unwrap()[0].clone());
        let mut command = Command::new(kubectl);
        command.env("KUBECONFIG", &self.kubeconfig).arg("--cache-dir=").args(arguments.split_whitespace());
        command
    }

    /// A user's requests, without watches and leases. At `RequestReceived`, each is logged before it is served.
    pub fn audit(&self, user: &str, stage: &str) -> Vec<Value> {
        let (reader, line, events) = &mut *self.audit.lock().unwrap();
        while reader.read_line(line).unwrap() > 0 && line.ends_with('\n') {
            events.push(serde_json::from_str(&std::mem::take(line)).unwrap());
        }
        events.iter().filter(|event| event["user"]["username"] == user && event["stage"] == stage).cloned().collect()
    }
}

pub fn path(api_version: &str, kind: &str, namespace: &str, name: &str) -> String {
    let lower = kind.to_lowercase();
    let plural = match lower.strip_suffix("cy") {
        Some(stem) => format!("{stem}cies"),
        None => format!("{lower}{}", if lower.ends_with('s') { "es" } else { "s" }),
    };
    let cluster_scoped = ["Namespace", "CustomResourceDefinition", "Tenant", "PersistentVolume", "StorageClass"]
        .contains(&kind)
        || ["Cluster", "Validating", "Mutating", "Priority"].iter().any(|start| kind.starts_with(start));
    let scope = if cluster_scoped || namespace.is_empty() { String::new() } else { format!("/namespaces/{namespace}") };
    format!("/{}/{api_version}{scope}/{plural}/{name}", if api_version == "v1" { "api" } else { "apis" })
        .trim_end_matches('/')
        .to_owned()
}
