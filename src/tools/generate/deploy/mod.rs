//! A kustomize base that runs the operator, and beside it optional monitoring.

use serde_json::{Value, json};

use super::file::GeneratedFile;
use super::rbac::Site;
use crate::jinja::{Context, Templates};
use crate::model::text_file::TextFile;

/// Rendered by yop's own engine.
const TEMPLATES: [(&str, &str); 5] = [
    ("kustomization.yaml", include_str!("kustomization.yaml")),
    ("operator.yaml", include_str!("operator.yaml")),
    ("monitoring/kustomization.yaml", include_str!("monitoring.yaml")),
    ("monitoring/prometheus.yaml", include_str!("prometheus.yaml")),
    ("monitoring/dashboard.yaml", include_str!("dashboard.yaml")),
];

pub fn deploy_files(site: &Site, image: &str, rbac: &[Value]) -> Vec<GeneratedFile> {
    let sources = TEMPLATES
        .iter()
        .chain(&[("_dashboard.yaml", include_str!("_dashboard.yaml"))])
        .map(|(name, text)| (name.to_string(), TextFile::new(*name, *text)))
        .collect();
    let templates = Templates::compile(sources, &mut Vec::new());
    let context = Context::new(&json!({
        "name": site.name, "namespace": site.namespace, "watched": site.watched, "image": image,
        "labels": {"app.kubernetes.io/name": site.name},
    }));
    let render = |(name, _): (&str, _)| {
        let objects = templates.documents(name, &context);
        GeneratedFile::yaml(name, &objects.expect("the built-in templates render for any text"))
    };
    let mut files: Vec<GeneratedFile> = TEMPLATES.into_iter().map(render).collect();
    files.insert(1, GeneratedFile::yaml("rbac.yaml", rbac));
    files
}
