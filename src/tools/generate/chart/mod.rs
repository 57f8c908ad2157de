//! The operator as a Helm chart. Its templates are also the source of `deploy/` and of the OLM bundle's Deployment.
//!
//! No text of the project is ever pasted into a template. It stands in `files/`, which the templates read as data.

use serde_json::{Value, json};

use super::crds::crds_to_publish;
use super::file::{GeneratedFile, HEADER, json_schema};
use super::rbac::Permissions;
use super::site::{OLDEST_KUBERNETES, Site, summary};
use crate::helm::{Capabilities, ChartObject, Offline, Release, Situation};
use crate::model::diagnostic::{Diagnostic, Place};
use crate::model::json::{drop_nulls, map_at, merge};
use crate::model::object::Object;
use crate::model::text_file::TextFile;
use crate::model::yaml;
use crate::project::{Fallback, Icon, MemoryFiles, Package, Project, Variables, load_chart, required_variables};

const TEMPLATES: [(&str, &str); 8] = [
    ("NOTES.txt", include_str!("templates/NOTES.txt")),
    ("_helpers.tpl", include_str!("templates/_helpers.tpl")),
    ("crds.yaml", include_str!("templates/crds.yaml")),
    ("dashboard.yaml", include_str!("templates/dashboard.yaml")),
    ("guards.yaml", include_str!("templates/guards.yaml")),
    ("operator.yaml", include_str!("templates/operator.yaml")),
    ("prometheus.yaml", include_str!("templates/prometheus.yaml")),
    ("rbac.yaml", include_str!("templates/rbac.yaml")),
];

/// Helm removes these words from whatever a template gives.
const ERASED_BY_HELM: &str = "<no value>";

pub fn chart_files(project: &Project, package: &Package, site: &Site, permissions: &Permissions) -> Vec<GeneratedFile> {
    let schema = TextFile::new("values.schema.yaml", include_str!("values.schema.yaml"));
    let (_, schema) = yaml::documents(&schema, &yaml::Literal::Config).expect("the built-in schema is YAML").remove(0);
    let mut files = vec![
        GeneratedFile::yaml("Chart.yaml", &[metadata(project, package, site)]),
        json_schema("values.schema.json", schema),
        crds(project),
    ];
    files.extend(core_files(site, permissions, &project.variables()));
    files
}

/// The objects that the chart gives for a site, but for the CRDs.
pub struct Rendered(Vec<ChartObject>);

impl Rendered {
    pub fn new(site: &Site, permissions: &Permissions, more_values: &Value) -> Result<Self, Diagnostic> {
        let mut files = core_files(site, permissions, &Variables::new());
        files.push(GeneratedFile::yaml("Chart.yaml", &[json!({"apiVersion": "v2", "name": "c", "version": "1.0.0"})]));
        let files = MemoryFiles::from_iter(files.into_iter().map(|file| (format!("chart/{}", file.name), file.text)));
        let mut values = json!({
            "shards": site.shards,
            "watchNamespaces": site.watched,
            "crds": {"enabled": false},
            "monitoring": {"enabled": true},
        });
        merge(&mut values, more_values);
        let release = Release { name: "operator", namespace: &site.namespace };
        let situation = Situation { release, capabilities: &Capabilities::default() };
        let chart = load_chart(&files, "chart", &Place::whole_file("chart"))?;
        Ok(Self(chart.render(&values, situation, &mut Offline)?.objects))
    }

    /// The objects of one template, such as `rbac.yaml`.
    pub fn of(&self, template: &str) -> Vec<Object> {
        let path = format!("chart/templates/{template}");
        self.0.iter().filter(|one| one.origin.path() == path).map(|one| one.object.clone()).collect()
    }
}

/// What it takes to render the operator.
fn core_files(site: &Site, permissions: &Permissions, variables: &Variables) -> Vec<GeneratedFile> {
    let template = |(name, text): (&str, &str)| GeneratedFile {
        name: format!("templates/{name}"),
        text: format!("{{{{- /* {} */ -}}}}\n{text}", HEADER.trim_end()),
    };
    let (repository, version) = split_image(&site.image);
    // These stand in a file, since `helm upgrade --reuse-values` would keep an earlier release's values.
    let operator =
        json!({"name": site.name, "imageVersion": version, "requiredVariables": required_variables(variables)});
    let mut files = vec![
        values(repository, site.aggregates_roles, variables),
        GeneratedFile::yaml("files/operator.yaml", &[operator]),
        GeneratedFile::yaml("files/rules.yaml", &[permissions]),
    ];
    files.extend(TEMPLATES.map(template));
    files
}

fn metadata(project: &Project, package: &Package, site: &Site) -> Value {
    let icon = package.icon.as_ref().map(|icon| match icon {
        Icon::File { media_type, base64 } => format!("data:{media_type};base64,{base64}"),
        Icon::Url(url) => url.clone(),
    });
    let mut metadata = json!({
        "apiVersion": "v2",
        "type": "application",
        "name": site.name,
        "version": package.version.to_string(),
        "appVersion": package.version.to_string(),
        "description": summary(project, package),
        // Without the -0, a provider's version such as 1.33.2-gke.1 would not match.
        "kubeVersion": format!(">={OLDEST_KUBERNETES}-0"),
        "home": package.links.first().map(|link| &link.url),
        "icon": icon,
        "maintainers": Some(&package.maintainers).filter(|all| !all.is_empty()),
    });
    drop_nulls(&mut metadata);
    metadata
}

fn values(repository: &str, aggregates_roles: bool, variables: &Variables) -> GeneratedFile {
    let variable = |(name, fallback): (&String, &Fallback)| {
        let remark = match fallback {
            Fallback::Empty => "The default is empty.".to_owned(),
            Fallback::Default(text) => format!("The default is {text:?}."),
            Fallback::Error => "It must be set.".to_owned(),
        };
        format!("\n  # {remark}\n  {}", yaml::to_string(&json!({name: null})).trim_end())
    };
    let environment = if variables.is_empty() { " {}".to_owned() } else { variables.iter().map(variable).collect() };
    let fill = |line: &str| match line.split_once(':') {
        Some((key, " REPOSITORY")) => format!("{key}: {}\n", json!(repository)),
        Some((key, " ENVIRONMENT")) => format!("{key}:{environment}\n"),
        Some((key, " AGGREGATE_ROLES")) => format!("{key}: {aggregates_roles}\n"),
        _ => format!("{line}\n"),
    };
    let text: String = include_str!("values.yaml").lines().map(fill).collect();
    GeneratedFile { name: "values.yaml".into(), text: format!("{HEADER}{text}") }
}

/// An image's repository, and the rest: `:tag`, `@digest`, both or neither.
fn split_image(image: &str) -> (&str, &str) {
    let name = image.split_once('@').map_or(image, |(name, _)| name);
    let tagged = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/'));
    image.split_at(tagged.map_or(name, |(repository, _)| repository).len())
}

fn crds(project: &Project) -> GeneratedFile {
    let document = |mut crd: Object| {
        map_at(crd.edit(), &["metadata", "annotations"]).insert("helm.sh/resource-policy".into(), "keep".into());
        let text = yaml::to_string(&crd);
        // JSON can spell the same words in another way.
        if text.contains(ERASED_BY_HELM) { format!("{:#}\n", crd.value()).replace('<', r"\u003c") } else { text }
    };
    let documents = Vec::from_iter(crds_to_publish(project).into_iter().map(document));
    GeneratedFile { name: "files/crds.yaml".into(), text: format!("{HEADER}{}", documents.join("---\n")) }
}

#[cfg(test)]
mod tests {

    use super::*;

    #[test]
    fn an_image_is_split_at_its_tag_and_not_at_a_port_or_a_digest() {
        for (image, parts) in [
            ("op:1", ("op", ":1")),
            ("localhost:5000/op", ("localhost:5000/op", "")),
            ("localhost:5000/op:1@sha256:ab", ("localhost:5000/op", ":1@sha256:ab")),
            ("op@sha256:ab", ("op", "@sha256:ab")),
        ] {
            assert_eq!(split_image(image), parts);
        }
    }
}
