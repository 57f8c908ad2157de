//! Real Helm, which is the oracle for charts.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::LazyLock;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use super::project::{Project, stdout};

pub const VERSION: &str = "3.18.5";
pub const CHART_YAML: &str = "{apiVersion: v2, name: c, version: 1.0.0}";

static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| {
    let program = std::env::var_os("HELM").map_or_else(install, PathBuf::from);
    let version = stdout(Command::new(&program).args(["version", "--short"]).env("KUBECONFIG", "/nonexistent"));
    assert!(version.starts_with(&format!("v{VERSION}")), "{} is {version}, and must be {VERSION}", program.display());
    program
});

/// Installs it in the user's cache, unless it is there: from conda-forge, or without micromamba from Helm's own site.
fn install() -> PathBuf {
    let cache =
        std::env::var_os("XDG_CACHE_HOME").map_or_else(|| std::env::home_dir().unwrap().join(".cache"), PathBuf::from);
    let folder = cache.join(format!("yop/helm-{VERSION}"));
    fs::create_dir_all(cache.join("yop")).unwrap();
    let lock = File::create(folder.with_added_extension("lock")).unwrap();
    lock.lock().unwrap();
    if !folder.join("complete").exists() {
        let script = r#"
            rm -rf "$1"
            if command -v micromamba; then
                micromamba create -qy --override-channels -c conda-forge -p "$1" "kubernetes-helm=$2"
            else
                mkdir -p "$1/bin"
                curl -fsSL "https://get.helm.sh/helm-v$2-$3.tar.gz" | tar -xz -C "$1/bin" --strip-components 1
            fi
            touch "$1/complete""#;
        let platform = if cfg!(target_arch = "aarch64") { "linux-arm64" } else { "linux-amd64" };
        stdout(Command::new("sh").args(["-ec", script, "sh"]).arg(&folder).args([VERSION, platform]));
    }
    folder.join("bin/helm")
}

/// `helm` in a folder, with no cluster, no plugin and no time zone.
pub fn helm(folder: &Path) -> Command {
    let mut command = Command::new(&*PROGRAM);
    command.current_dir(folder).env_clear().env("HOME", "/nonexistent").env("TZ", "UTC");
    command
}

/// The stdout of a command, or its stderr if it fails. Both programs fail with 1, and anything else is a crash.
pub fn outcome(command: &mut Command) -> Result<String, String> {
    let Output { status, stdout, stderr } = command.output().unwrap();
    let [stdout, stderr] = [stdout, stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    assert!(status.code().is_some_and(|code| code <= 2), "{command:?} crashed with {status}:\n{stderr}");
    if status.success() { Ok(stdout) } else { Err(stderr) }
}

/// What follows `# = ` in each line that starts so, decoded from base64. Any bytes get through Helm that way.
pub fn marked_lines(output: &str) -> Vec<Vec<u8>> {
    output
        .lines()
        .filter_map(|line| line.strip_prefix("# ="))
        .map(|text| BASE64_STANDARD.decode(text.trim()).unwrap())
        .collect()
}

/// YAML documents as Helm itself reads them, so that a fault in yop's reader cannot hide on both sides.
pub fn read_yaml(documents: &[&str]) -> Vec<Value> {
    let template = r#"{{ range $_, $text := .Files.Glob "d/*" }}# = {{ toString $text | fromYaml | toJson | b64enc }}
{{ end }}"#;
    let chart = Project::new(&[("Chart.yaml", CHART_YAML), ("templates/t.yaml", template)]);
    documents.iter().enumerate().for_each(|(index, text)| chart.write(&format!("d/{index:06}"), text));
    let lines = marked_lines(&stdout(helm(chart.path()).args(["template", "."])));
    lines.iter().map(|json| serde_json::from_slice(json).unwrap()).collect()
}
