//! The kubeconfigs that kubectl takes.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use yop::testing::Options;

use crate::support::api::Api;
use crate::support::assert_has;
use crate::support::case::Case;
use crate::support::project::{Project, stdout, transcript};
use crate::support::proxy::Treatment;
use crate::templates::*;

/// A SOCKS5 proxy that leads to one address, whichever is asked for.
fn socks_proxy(to: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("socks5://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
                assert!(client.read(&mut [0; 512]).unwrap() > 0);
                client.write_all(answer).unwrap();
            }
            let server = TcpStream::connect(&to).unwrap();
            for (mut from, mut to) in [(client.try_clone().unwrap(), server.try_clone().unwrap()), (server, client)] {
                std::thread::spawn(move || std::io::copy(&mut from, &mut to));
            }
        }
    });
    url
}

#[test]
fn a_socks_proxy_is_used_and_a_missing_file_in_kubeconfig_is_passed_over() {
    let case = Case::new(&[CONFIG]);
    case.install();
    case.put("App/a", json!({}));
    let proxy = socks_proxy(case.api.url.replace("https://", ""));
    // Nothing listens on this port, so only the proxy leads to the server.
    let kubeconfig =
        case.kubeconfig("https://127.0.0.1:1").replace("server:", &format!("proxy-url: {proxy}\n    server:"));
    case.project.write("proxied", kubeconfig);
    assert_has(stdout(case.yopctl("status app.@group/a -n @ns").env("KUBECONFIG", "absent:proxied")), &["App/a"]);
}

#[test]
fn a_server_certificate_that_is_its_own_ca_is_trusted_for_its_own_names_only() {
    let mut parameters = rcgen::CertificateParams::new(["localhost".to_owned()]).unwrap();
    parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
    let key = rcgen::KeyPair::generate().unwrap();
    let [certificate, other] =
        [&key, &rcgen::KeyPair::generate().unwrap()].map(|key| parameters.self_signed(key).unwrap().pem());
    let files = Project::new(&[("own.crt", &certificate), ("own.key", &key.serialize_pem())]);
    let flag = format!("--tls-sni-cert-key={0}/own.crt,{0}/own.key:localhost,elsewhere", files.path().display());
    let case = Case::on(Api::start(Options { bare: true, api_server_flags: vec![flag] }), &[CONFIG]);
    case.install();
    case.put("App/a", json!({}));
    let usual = BASE64_STANDARD.encode(&case.api.plane.lock().unwrap().certificate);
    for (trusted, name, expected) in [
        (&certificate, "localhost", "exit 0"),
        (&certificate, "elsewhere", "not valid for name"),
        (&other, "localhost", "invalid peer certificate"),
    ] {
        let kubeconfig = case.kubeconfig(&case.api.url).replace(&usual, &BASE64_STANDARD.encode(trusted));
        case.project.write("own", kubeconfig.replace("server:", &format!("tls-server-name: {name}\n    server:")));
        assert_has(
            transcript(&case.yopctl("status app.@group/a -n @ns --kubeconfig own").output().unwrap()),
            &[expected],
        );
    }
}

#[test]
fn an_exec_plugin_runs_once_and_holds_up_no_reconcile_when_it_must_run_again() {
    let case = Case::new(&[CONFIG]);
    let proxy = case.install_with_proxy();
    let kubeconfig = case.project.read("kubeconfig");
    let token = kubeconfig.split_once("token: ").unwrap().1.lines().next().unwrap();
    let credential =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": {"token": token}});
    // Its second run lasts until the project's folder goes.
    let script = format!(
        "#!/bin/sh\necho run >>runs\nwhile [ \"$(wc -l <runs)\" -gt 1 ]; do sleep 0.2; done 2>&-\necho '{credential}'\n"
    );
    case.project.write("plugin", script);
    std::fs::set_permissions(case.project.path().join("plugin"), std::fs::Permissions::from_mode(0o755)).unwrap();
    let exec = "exec: {apiVersion: client.authentication.k8s.io/v1, command: ./plugin, interactiveMode: Never}";
    case.project.write("kubeconfig", kubeconfig.replace(&format!("token: {token}"), exec));
    let _operator = case.run("");
    case.put("App/a", json!({}));
    case.ready("App/a");
    assert_eq!(case.project.read("runs"), "run\n");
    proxy
        .treat(|request| if request.path.contains("/configmaps/b") { Treatment::Refuse(401) } else { Treatment::Pass });
    case.put("App/b", json!({}));
    case.reports("App/b", "Ready", "ApplyFailed", &["401"]);
    case.put("App/c", json!({}));
    case.ready("App/c");
    assert_eq!(case.project.read("runs"), "run\nrun\n");
}
