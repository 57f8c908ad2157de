use std::collections::BTreeSet;
use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::process::Command;

use serde_json::{Value, json};

use crate::support::operator::Operator;
use crate::support::project::{Project, stdout, transcript};
use crate::support::proxy::read_request;
use crate::support::{assert_has, items, text, yaml};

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
    let index = json_member(&first, "manifest.json");
    let config = json_member(&first, text(&index[0]["Config"]));
    assert_eq!([&index[0]["RepoTags"][0], &config["config"]["User"]], ["docker.io/library/op:1", "65532:65532"]);
    let layers: Vec<String> = items(&index[0]["Layers"]).iter().map(|layer| listing(&first, layer)).collect();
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

/// Writes `arm`, an ELF header of a static program for arm64.
fn write_arm_program(project: &Project) {
    let mut bytes = [0; 64 + 56];
    bytes[..7].copy_from_slice(b"\x7fELF\x02\x01\x01");
    // Its type, machine and version; then where its one segment is described, in how many bytes, and that count.
    for (offset, value) in [(16, 2), (18, 183), (20, 1), (32, 64), (54, 56), (56, 1)] {
        bytes[offset] = value;
    }
    project.write("arm", bytes);
}

fn json_member(project: &Project, path: &str) -> Value {
    serde_json::from_slice(&member(project, path)).unwrap()
}

fn blob(project: &Project, descriptor: &Value) -> Value {
    json_member(project, &format!("blobs/{}", text(&descriptor["digest"]).replace(':', "/")))
}

fn listing(project: &Project, layer: &Value) -> String {
    project.write("layer.tgz", member(project, text(layer)));
    stdout(Command::new("tar").args(["-tzf", "layer.tgz"]).current_dir(project.path()))
}

#[test]
#[cfg(target_arch = "x86_64")]
fn several_binaries_give_one_index_with_an_image_for_each_architecture() {
    let project = project();
    write_arm_program(&project);
    let alone = project.run(&format!("{IMAGE} --tag op:1"));
    let printed = project.run(&format!("{IMAGE} --binary arm --tag op:1"));
    let top = json_member(&project, "index.json")["manifests"][0].clone();
    assert_eq!(printed, format!("docker.io/library/op:1@{}\n", text(&top["digest"])));
    let index = blob(&project, &top);
    assert_eq!(index["mediaType"], "application/vnd.oci.image.index.v1+json");
    assert_has(alone, &[text(&index["manifests"][0]["digest"])]);
    let [amd, arm] = [(0, "amd64"), (1, "arm64")].map(|(number, architecture)| {
        let entry = &index["manifests"][number];
        let manifest = blob(&project, entry);
        assert_eq!(entry["platform"], json!({"architecture": architecture, "os": "linux"}));
        assert_eq!(blob(&project, &manifest["config"])["architecture"], architecture);
        manifest
    });
    assert_ne!(amd["layers"][0], arm["layers"][0]);
    assert_eq!(amd["layers"][1], arm["layers"][1]);
    let twice = project.transcript(&format!("{IMAGE} --binary /usr/bin/true --tag op:1"));
    assert_has(twice, &["exit 1", "/usr/bin/true is a second program for amd64"]);
}

#[test]
fn a_base_image_needs_no_project_and_has_an_empty_folder_for_one() {
    let project = Project::new(&[]);
    write_arm_program(&project);
    project.run("image --base --binary arm --tag base");
    let layers = json_member(&project, "manifest.json")[0]["Layers"].clone();
    assert_eq!([0, 1].map(|number| listing(&project, &layers[number])), ["yopctl\n", "project\n"]);
}

#[test]
fn the_image_of_an_olm_bundle_holds_its_folder_and_has_its_annotations_as_labels() {
    let project = Project::new(&[("olm/notes.txt", "")]);
    project.run("init . --group apps.example.com --kind Shop");
    let refused = project.transcript("image --olm --tag bundle:1");
    assert_has(refused, &["exit 1", "olm/metadata/annotations.yaml", "yopctl generate olm"]);
    project.run("generate olm --image op:1 --out olm");
    project.write("olm/manifests/mine.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: mine}}");
    project.run("image --olm --tag bundle:1");
    let image = &json_member(&project, "manifest.json")[0];
    let annotations = &yaml(&project.read("olm/metadata/annotations.yaml"))[0]["annotations"];
    assert_eq!(json_member(&project, text(&image["Config"]))["config"], json!({"Labels": annotations}));
    let on_disk = stdout(Command::new("find").args(["manifests", "metadata"]).current_dir(project.path().join("olm")));
    let packed = listing(&project, &image["Layers"][0]);
    assert_eq!(BTreeSet::from_iter(packed.lines()), BTreeSet::from_iter(on_disk.lines()));

    project.write("olm/manifests/large", Vec::from_iter((0..1 << 20).map(|_| fastrand::u8(..))));
    assert_has(project.transcript("image --olm olm/ --tag bundle:1"), &["exit 0", "more than 1 MiB"]);
}

fn push(project: &Project, registry: &str, config: &Value) -> String {
    push_with(project, registry, config, "")
}

fn push_with(project: &Project, registry: &str, config: &Value, flags: &str) -> String {
    project.write("docker/config.json", config.to_string());
    let mut command = project.command(&format!("{IMAGE} --tag {registry}/team/op:1 --push {flags}"));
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
    let stored_digest = |media_type: &str| {
        let request = ureq::get(format!("http://{registry}/v2/team/op/manifests/1")).config().proxy(None).build();
        let stored = request.header("Authorization", format!("Basic {LOGIN}")).header("Accept", media_type).call();
        stored.unwrap().headers()["docker-content-digest"].to_str().unwrap().to_owned()
    };
    assert_has(second, &["exit 0", &stored_digest("application/vnd.oci.image.manifest.v1+json")]);

    if cfg!(target_arch = "x86_64") {
        write_arm_program(&project);
        let both = push_with(&project, &registry, &logged_in, "--binary arm");
        assert_eq!(both.matches("pushing").count(), 2);
        assert_has(both, &["exit 0", &stored_digest("application/vnd.oci.image.index.v1+json")]);
    }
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
