//! `.Chart`, `.Files`, `.Release` and `.Capabilities`, with the fields, types and order that they have in Helm.

use super::member::Member;
use super::metadata::{Dependency, Maintainer};
use crate::helm::facts::{Capabilities, Release};
use crate::helm::go::{List, ListType, Map, MapType, RecordType, Value, Version};

fn text(text: &str) -> Value {
    text.into()
}

fn list<T>(of: ListType, items: Option<&Vec<T>>, convert: impl Fn(&T) -> Value) -> Value {
    items.map_or(List::nil(of), |items| List::new(of, items.iter().map(convert).collect())).into()
}

fn texts(items: &Option<Vec<String>>) -> Value {
    list(ListType::Strings, items.as_ref(), |item| text(item))
}

pub fn chart(member: &Member, is_root: bool) -> Value {
    let metadata = &member.chart.metadata;
    let annotations = metadata.annotations.as_ref().map_or(Map::nil(MapType::Strings), |map| {
        Map::from_iter(map.iter().map(|(key, value)| (key.clone(), text(value)))).typed(MapType::Strings)
    });
    let dependencies = match &member.dependencies {
        Some(on) => {
            List::nil_if_empty(ListType::Dependencies, on.iter().map(|one| dependency(one, true)).collect()).into()
        }
        None => list(ListType::Dependencies, metadata.dependencies.as_ref(), |one| dependency(one, false)),
    };
    let metadata = RecordType::Metadata.with([
        ("Name", "name,omitempty", text(member.name)),
        ("Home", "home,omitempty", text(&metadata.home)),
        ("Sources", "sources,omitempty", texts(&metadata.sources)),
        ("Version", "version,omitempty", text(&metadata.version)),
        ("Description", "description,omitempty", text(&metadata.description)),
        ("Keywords", "keywords,omitempty", texts(&metadata.keywords)),
        (
            "Maintainers",
            "maintainers,omitempty",
            list(ListType::Maintainers, metadata.maintainers.as_ref(), maintainer),
        ),
        ("Icon", "icon,omitempty", text(&metadata.icon)),
        ("APIVersion", "apiVersion,omitempty", text(&metadata.api_version)),
        ("Condition", "condition,omitempty", text(&metadata.condition)),
        ("Tags", "tags,omitempty", text(&metadata.tags)),
        ("AppVersion", "appVersion,omitempty", text(&metadata.app_version)),
        ("Deprecated", "deprecated,omitempty", metadata.deprecated.into()),
        ("Annotations", "annotations,omitempty", annotations.into()),
        ("KubeVersion", "kubeVersion,omitempty", text(&metadata.kube_version)),
        ("Dependencies", "dependencies,omitempty", dependencies),
        ("Type", "type,omitempty", text(&metadata.chart_type)),
    ]);
    RecordType::Chart.with([("Metadata", "", metadata), ("IsRoot", "IsRoot", is_root.into())])
}

fn maintainer(maintainer: &Maintainer) -> Value {
    RecordType::Maintainer.with([
        ("Name", "name,omitempty", text(&maintainer.name)),
        ("Email", "email,omitempty", text(&maintainer.email)),
        ("URL", "url,omitempty", text(&maintainer.url)),
    ])
}

fn dependency(entry: &Dependency, is_on: bool) -> Value {
    let imports = entry.imports.iter().map(|import| {
        let paths = [("child", text(&import.child)), ("parent", text(&import.parent))];
        Map::from_iter(paths).typed(MapType::Strings).into()
    });
    RecordType::Dependency.with([
        ("Name", "name", text(if is_on { entry.used_name() } else { &entry.name })),
        ("Version", "version,omitempty", text(&entry.version)),
        ("Repository", "repository", text(&entry.repository)),
        ("Condition", "condition,omitempty", text(&entry.condition)),
        ("Tags", "tags,omitempty", texts(&entry.tags)),
        ("Enabled", "enabled,omitempty", is_on.into()),
        ("ImportValues", "import-values,omitempty", List::nil_if_empty(ListType::Any, imports.collect()).into()),
        ("Alias", "alias,omitempty", text(&entry.alias)),
    ])
}

pub fn files(member: &Member) -> Value {
    let files = member.chart.files.files.iter().map(|(name, bytes)| (name.clone(), Value::Bytes(bytes.clone())));
    Map::from_iter(files).typed(MapType::Files).into()
}

pub fn release(release: Release) -> Value {
    let fields = [
        ("Name", text(release.name)),
        ("Namespace", text(release.namespace)),
        ("IsInstall", true.into()),
        ("IsUpgrade", false.into()),
        ("Revision", Value::int(1)),
        ("Service", text("Helm")),
    ];
    Map::from_iter(fields).into()
}

pub fn capabilities(capabilities: &Capabilities) -> Value {
    let [major, minor, _] =
        Version::parse(&capabilities.kube_version).map(|version| version.numbers).unwrap_or_default();
    let kube_version = RecordType::KubeVersion.with([
        ("Version", "Version", text(&capabilities.kube_version)),
        ("Major", "Major", major.to_string().into()),
        ("Minor", "Minor", minor.to_string().into()),
    ]);
    let helm_version = RecordType::HelmVersion.with([
        ("Version", "version,omitempty", text("v3.18.5")),
        ("GitCommit", "git_commit,omitempty", text(&"0".repeat(40))),
        ("GitTreeState", "git_tree_state,omitempty", text("clean")),
        ("GoVersion", "go_version,omitempty", text("go1.24.5")),
    ]);
    let apis = list(ListType::ApiVersions, Some(&capabilities.api_versions), |api| text(api));
    RecordType::Capabilities.with([
        ("KubeVersion", "KubeVersion", kube_version),
        ("APIVersions", "APIVersions", apis),
        ("HelmVersion", "HelmVersion", helm_version),
    ])
}
