//! `yopctl dev`, which starts a control plane of its own.

use std::io::{BufReader, Write};
use std::net::TcpListener;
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
fn without_conda_dev_downloads_its_programs_and_checks_them() {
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
    assert_has(stdout(&mut dev(mirror(false))), &["WebApp/hello  Ready=True", "✓ Deployment/hello"]);
}
