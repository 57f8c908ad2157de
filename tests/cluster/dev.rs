//! `yopctl dev`, which starts a control plane of its own.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use sha2::{Digest, Sha256};
use yop::testing::find_programs;

use crate::support::case::Case;
use crate::support::operator::Operator;
use crate::support::project::{Project, ROOT, stdout, transcript};
use crate::support::proxy::read_request;
use crate::support::{assert_has, until};
use crate::templates::*;

fn webapp_project() -> Project {
    let watches = format!("- {{group: apps.example.com, version: v1, kind: WebApp, bundle: '{ROOT}/bundles/webapp'}}");
    Project::new(&[
        ("watches.yaml", &watches),
        ("app.yaml", include_str!("../../bundles/webapp/examples/minimal.yaml")),
        ("tmp/.keep", ""),
    ])
}

/// Whether any process has this variable in its environment, as all that `dev` starts inherit.
fn any_process_has(variable: &str) -> bool {
    let environments = std::fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .filter_map(|entry| std::fs::read(entry.path().join("environ")).ok());
    environments.into_iter().any(|environment| String::from_utf8_lossy(&environment).contains(variable))
}

#[test]
fn dev_leaves_no_process_and_no_file_even_when_it_is_killed() {
    let project = webapp_project();
    let temporary = project.path().join("tmp");
    project.write("kubeconfig", "not to be read");
    let dev = Operator::spawn(
        project.command("dev --apply app.yaml").env("TMPDIR", &temporary).env("KUBECONFIG", "kubeconfig"),
    );
    assert!(Path::new(dev.logged("export KUBECONFIG=").trim_matches('\'')).starts_with(&temporary));
    dev.logged("no kubelet, so one is simulated");
    dev.logged("all 3 children are ready");
    let variable = format!("TMPDIR={}", temporary.display());
    assert!(any_process_has(&variable));
    drop(dev);
    until("every process to end", || !any_process_has(&variable));
    assert_eq!(
        (std::fs::read_dir(&temporary).unwrap().count(), project.read("kubeconfig")),
        (1, "not to be read".to_owned())
    );
}

#[test]
fn dev_reloads_on_save_and_keeps_the_last_good_version() {
    let case =
        Case::new(&[CONFIG, ("app.yaml", "{apiVersion: '@group/v1', kind: App, metadata: {name: a, namespace: @ns}}")]);
    let dev = Operator::spawn(case.yopctl("dev --apply app.yaml --kubeconfig").arg(&case.api.kubeconfig));
    let shows = |value: &str| drop(case.wait("ConfigMap/a", |map| map["data"]["k"] == value));
    shows("v");
    case.project.replace(CONFIG.0, "'v'", "'second'");
    shows("second");
    case.project.replace(CONFIG.0, "default(", "defualt(");
    dev.logged("The last good version keeps running");
    assert_has(dev.log(), &["b/templates/config.yaml:4", "did you mean `default`?"]);
    case.patch("ConfigMap/a", json!({"data": {"k": "edited"}}));
    shows("second");
    case.project.replace(CONFIG.0, "defualt({'k': 'second'", "default({'k': 'third'");
    shows("third");
    case.delete("App/a");
    let reloads = || dev.log().matches("Reloaded.").count();
    until("the reloads so far", || reloads() == 2);
    case.project.replace(CONFIG.0, "third", "fourth");
    until("the reload", || reloads() == 3);
    assert!(case.get("App/a").is_null(), "the resource was brought back");
    dev.stop();
}

#[test]
fn dev_once_exits_with_1_and_shows_why_when_a_resource_stalls() {
    let case = Case::new(&[
        JOB,
        ("app.yaml", "{apiVersion: '@group/v1', kind: App, metadata: {name: a, namespace: @ns}, spec: {job: fail}}"),
    ]);
    let output = case.yopctl("dev --once --apply app.yaml --kubeconfig").arg(&case.api.kubeconfig).output().unwrap();
    assert_has(transcript(&output), &["exit 1", "✗ Job/a-job", "App/a has stalled"]);
}

/// A CRD with this many fields.
fn widget_crd(group: &str, fields: usize) -> String {
    let fields = serde_json::Value::from_iter(
        (0..fields).map(|n| (format!("f{n}"), json!({"type": "string", "description": "x".repeat(100)}))),
    );
    let schema = json!({"type": "object", "properties": {"spec": {"type": "object", "properties": fields}}});
    let version = json!({"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}});
    let spec = json!({"group": group, "scope": "Namespaced", "names": {"kind": "Widget", "plural": "widgets"}, "versions": [version]});
    json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": format!("widgets.{group}")}, "spec": spec}).to_string()
}

#[test]
fn dev_waits_until_large_crds_are_served_and_puts_no_vendors_crd_in_a_given_cluster() {
    let app = "{apiVersion: '@group/v1', kind: App, metadata: {name: a, namespace: @ns}}";
    let case = Case::new(&[("app.yaml", app), (WIDGET.0, &WIDGET.1.replace("@group", "z4.@group"))]);
    (0..5).for_each(|n| case.write(&format!("crds/{n}.yaml"), &widget_crd(&format!("z{n}.@group"), 3_000)));
    case.write("crds/vendor/theirs.yaml", &widget_crd("@group", 1));
    stdout(case.yopctl("dev --once --apply app.yaml --kubeconfig").arg(&case.api.kubeconfig));
    assert!(case.get("CustomResourceDefinition/widgets.@group").is_null());
    (0..5).for_each(|n| case.delete(&format!("CustomResourceDefinition/widgets.z{n}.@group")));
}

/// Serves the layout of the official downloads. Each program is a script that runs the real one.
fn mirror(corrupt: bool) -> String {
    let [etcd, api_server, controllers] = find_programs(["etcd", "kube-apiserver", "kube-controller-manager"]).unwrap();
    let script = |program: &PathBuf| format!("#!/bin/sh\nexec '{}' \"$@\"\n", program.display()).into_bytes();
    let folder = Project::new(&[]);
    folder.write("etcd-v3/etcd", script(&etcd));
    let archive = Command::new("tar").args(["-cz", "etcd-v3"]).current_dir(folder.path()).output().unwrap().stdout;
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let path = read_request(&mut BufReader::new(&stream)).unwrap().path;
            let sum = |bytes: &[u8]| Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect::<String>();
            let program = script(if path.contains("kube-apiserver") { &api_server } else { &controllers });
            let body = match path.rsplit_once('.').map_or("", |(_, ending)| ending) {
                _ if path.ends_with("/SHA256SUMS") => ["amd64", "arm64"]
                    .map(|cpu| format!("{}  etcd-v3.5.21-linux-{cpu}.tar.gz\n", sum(&archive)))
                    .concat()
                    .into_bytes(),
                "gz" => archive.clone(),
                "sha256" => sum(&program).into_bytes(),
                _ if corrupt => b"something else".to_vec(),
                _ => program,
            };
            let head = format!("HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: {}\r\n\r\n", body.len());
            stream.write_all(&[head.as_bytes(), &body].concat()).unwrap();
        }
    });
    url
}

#[test]
fn dev_downloads_the_programs_that_conda_does_not_give_it_and_checks_them() {
    let project = webapp_project();
    // A PATH with no conda client and no control plane on it.
    for tool in ["rm", "sleep"] {
        std::os::unix::fs::symlink(Path::new("/bin").join(tool), project.path().join("tmp").join(tool)).unwrap();
    }
    let dev = |mirror: String| {
        let mut command = project.command("dev --apply app.yaml --once");
        command
            .env_clear()
            .env("PATH", project.path().join("tmp"))
            .env("XDG_CACHE_HOME", project.path().join("cache"))
            .env("YOP_DOWNLOAD_MIRROR", mirror);
        command
    };
    assert_has(
        transcript(&dev(mirror(true)).output().unwrap()),
        &["exit 1", "kube-apiserver does not match its checksum", "KUBEBUILDER_ASSETS"],
    );
    // A conda that has everything but etcd, as on arm64.
    let [server] = find_programs(["kube-apiserver"]).unwrap();
    let conda = format!(
        "#!/bin/sh\n/bin/mkdir -p \"$7/bin\" && /bin/ln -s '{}'/kube-* \"$7/bin\"\n",
        server.parent().unwrap().display()
    );
    project.write("tmp/micromamba", conda);
    std::fs::set_permissions(project.path().join("tmp/micromamba"), std::fs::Permissions::from_mode(0o755)).unwrap();
    // The kind of a child is defined in crds/vendor/, which only dev's own cluster gets.
    project.write("crds/vendor/widget.yaml", widget_crd("vendor.example.com", 3_000));
    project.write(
        "app.yaml",
        project.read("app.yaml") + "---\n{apiVersion: vendor.example.com/v1, kind: Widget, metadata: {name: w}}",
    );
    let shown = transcript(&dev(mirror(false)).output().unwrap());
    assert_has(&shown, &["exit 0", "Downloading etcd", "WebApp/hello  Ready=True", "✓ Deployment/hello"]);
    assert!(!shown.contains("Downloading kube-apiserver"));
}

#[test]
fn dev_plays_other_controllers_and_the_results_of_jobs_until_all_is_ready() {
    let project = Project::new(&[
        (
            "watches.yaml",
            "[{group: example.com, version: v1, kind: App, bundle: b}, {group: '', version: v1, kind: Namespace, bundle: team, selector: {matchLabels: {team: a}}}]",
        ),
        ("team/templates/config.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: for-the-team}}"),
        (
            "b/bundle.yaml",
            "
children:
  bucket: {ready: [{condition: Synced}]}
  job: {after: [bucket], update: once, result: json}
status: {url: {value: '{{ children.bucket.status.url }}/{{ results.job.file }}'}}",
        ),
        ("b/templates/bucket.yaml", "{apiVersion: storage.example.org/v1, kind: Bucket, metadata: {name: a}}"),
        (
            "b/templates/job.yaml",
            "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}",
        ),
        ("app.yaml", "{apiVersion: example.com/v1, kind: App, metadata: {name: a}}\n---\n{apiVersion: v1, kind: Namespace, metadata: {name: a, labels: {team: a}}}"),
        (
            "with.yaml",
            "
{apiVersion: storage.example.org/v1, kind: Bucket, status: {url: 's3://a', conditions: [{type: Synced, status: 'True', observedGeneration: 0}]}}
---
{apiVersion: storage.example.org/v1, kind: Bucket, metadata: {name: other}, status: {url: wrong}}
---
{apiVersion: batch/v1, kind: Job, result: {file: x}}",
        ),
        ("bad.yaml", "# Nothing to play.\n{apiVersion: v1, kind: Service}"),
    ]);
    assert_has(
        project.transcript("dev --with bad.yaml"),
        &["exit 1", "bad.yaml:2", "give apiVersion, kind and `status`"],
    );
    let shown = project.transcript("dev --apply app.yaml --with with.yaml --once");
    assert_has(
        shown,
        &["exit 0", "stands in for it", "url: s3://a/x", "Namespace/a  Ready=True", "ConfigMap/for-the-team"],
    );
}
