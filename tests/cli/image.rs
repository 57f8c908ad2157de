use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::operator::Operator;
use crate::support::project::{Project, stdout, transcript};
use crate::support::proxy::read_request;
use crate::support::{assert_has, items, text};

/// A small dynamically linked program keeps these tests quick. `make e2e` runs the real one in its image.
const IMAGE: &str = "image -w site/prod.yaml --binary /usr/bin/env";

fn project() -> Project {
    Project::new(&[
        (
            "site/prod.yaml",
            "- {group: t.example.com, version: v1, kind: App, bundle: ../b, vars: {a: $SET_ONLY_IN_THE_POD}}",
        ),
        ("b/templates/t.yaml", ""),
        ("b/examples/unneeded.yaml", ""),
        ("site/.env", "SECRET=1"),
    ])
}

fn member(project: &Project, path: &str) -> Vec<u8> {
    Command::new("tar").args(["-xOf", "image.tar", path]).current_dir(project.path()).output().unwrap().stdout
}

#[test]
fn an_image_is_reproducible_and_holds_only_the_program_its_libraries_and_the_project() {
    let [first, second] = [project(), project()];
    assert_eq!(first.run(&format!("{IMAGE} --tag op:1")), second.run(&format!("{IMAGE} --tag op:1")));
    assert_eq!(
        std::fs::read(first.path().join("image.tar")).unwrap(),
        std::fs::read(second.path().join("image.tar")).unwrap()
    );
    let index: Value = serde_json::from_slice(&member(&first, "manifest.json")).unwrap();
    let config: Value = serde_json::from_slice(&member(&first, text(&index[0]["Config"]))).unwrap();
    assert_eq!([&index[0]["RepoTags"][0], &config["config"]["User"]], ["docker.io/library/op:1", "65532:65532"]);
    let listing = |layer: &Value| {
        first.write("layer.tgz", member(&first, text(layer)));
        stdout(Command::new("tar").args(["-tzf", "layer.tgz"]).current_dir(first.path()))
    };
    let layers: Vec<String> = items(&index[0]["Layers"]).iter().map(listing).collect();
    assert!(
        layers[0].contains("lib/libc.so") && layers[0].lines().all(|path| path.starts_with("lib") || path == "yopctl"),
        "{}",
        layers[0]
    );
    assert_eq!(layers[1], "b\nb/templates\nb/templates/t.yaml\nproject\nproject/watches.yaml\n");
}

#[test]
fn a_project_that_does_not_load_and_a_file_that_is_no_program_are_refused() {
    let project = project();
    assert_has(
        project.transcript("image -w site/prod.yaml --tag op --binary site/.env"),
        &["exit 1", "is not a Linux program"],
    );
    project.write("b/templates/t.yaml", "{{ 1 +");
    assert_has(project.transcript(&format!("{IMAGE} --tag op")), &["exit 1", "b/templates/t.yaml:1"]);
    assert!(!project.path().join("image.tar").exists());
}

fn push(project: &Project, registry: &str, config: &Value) -> String {
    project.write("docker/config.json", config.to_string());
    let mut command = project.command(&format!("{IMAGE} --tag {registry}/team/op:1 --push"));
    transcript(&command.env("DOCKER_CONFIG", project.path().join("docker")).output().unwrap())
}

/// `pusher:open`.
const LOGIN: &str = "cHVzaGVyOm9wZW4=";

#[test]
#[ignore = "needs docker-registry and htpasswd; `make e2e` runs it"]
fn push_logs_in_as_docker_would_and_uploads_only_what_changed() {
    let project = project();
    project.write("users", stdout(Command::new("htpasswd").args(["-Bbn", "pusher", "open"])));
    let config = "{version: 0.1, storage: {inmemory: {}}, http: {addr: '127.0.0.1:0'}, auth: {htpasswd: {realm: test, path: users}}}";
    project.write("registry.yaml", config);
    let server =
        Operator::spawn(Command::new("docker-registry").args(["serve", "registry.yaml"]).current_dir(project.path()));
    let registry = server.logged("listening on ").split('"').next().unwrap().to_owned();
    assert_has(push(&project, &registry, &json!({})), &["exit 1", "401", "docker login"]);
    let logged_in = json!({"auths": {&registry: {"auth": LOGIN}}});
    assert_eq!(push(&project, &registry, &logged_in).matches("pushing").count(), 3);
    project.write("b/templates/t.yaml", "# changed");
    let second = push(&project, &registry, &logged_in);
    assert_eq!(second.matches("pushing").count(), 2);
    let request = ureq::get(format!("http://{registry}/v2/team/op/manifests/1")).config().proxy(None).build();
    let stored = request
        .header("Authorization", format!("Basic {LOGIN}"))
        .header("Accept", "application/vnd.oci.image.manifest.v1+json")
        .call()
        .unwrap();
    assert_has(second, &["exit 0", stored.headers()["docker-content-digest"].to_str().unwrap()]);
}

#[test]
fn push_trades_its_login_for_a_token_where_the_registry_asks_for_one() {
    // Some registries let anyone read, and ask only at the first write.
    for open_methods in [&[][..], &["GET"]] {
        let (registry, project) = (registry_with_tokens(open_methods), project());
        assert_has(push(&project, &registry, &json!({})), &["exit 1", "docker login"]);
        assert_has(push(&project, &registry, &json!({"auths": {&registry: {"auth": LOGIN}}})), &["exit 0"]);
    }
}

/// Starts a registry that wants a token for all but these methods, and gives its address.
fn registry_with_tokens(open_methods: &'static [&str]) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let registry = listener.local_addr().unwrap().to_string();
    let challenge = format!("401 No\r\nWWW-Authenticate: Bearer realm=\"http://{registry}/token\",service=\"reg\"");
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            // The client tries TLS first.
            let mut first = [0];
            if stream.peek(&mut first).is_err() || !first[0].is_ascii_uppercase() {
                continue;
            }
            let request = read_request(&mut BufReader::new(&stream)).unwrap();
            let (status, body) = match (request.path.as_str(), request.header("authorization")) {
                ("/token?service=reg&scope=repository%3Ateam%2Fop%3Apull%2Cpush", login) if login.ends_with(LOGIN) => {
                    ("200 OK", r#"{"token":"t"}"#)
                }
                (_, "Bearer t") => ("200 OK", ""),
                (path, _) if path.starts_with("/v2/") && open_methods.contains(&request.method.as_str()) => {
                    ("200 OK", "")
                }
                _ => (challenge.as_str(), ""),
            };
            write!(stream, "HTTP/1.1 {status}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}", body.len())
                .unwrap();
        }
    });
    registry
}
