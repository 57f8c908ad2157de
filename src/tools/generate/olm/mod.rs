//! The operator as a bundle for the Operator Lifecycle Manager, in the format `registry+v1`, which OLM v0 and v1 read.

mod bundle;
mod descriptors;
mod folder;
mod service_version;

use serde_json::json;

use super::chart::Rendered;
use super::crds::crds_to_publish;
use super::file::GeneratedFile;
use super::rbac::{is_for_people, is_for_the_lease};
use crate::model::diagnostic::Diagnostic;
use crate::model::json::{JsonExt, take};
use crate::model::object::Object;
use crate::project::{Icon, PACKAGE_FILE};

use service_version::service_version;

pub use bundle::OlmBundle;
pub use folder::{ANNOTATIONS, MANIFESTS, MOST_COMPRESSED_BYTES, PACKAGE_ANNOTATION, read_packed};

impl OlmBundle<'_> {
    pub fn files(&self) -> Result<Vec<GeneratedFile>, Diagnostic> {
        // OLM tells the operator its namespaces in this annotation, which is empty for all.
        let scope = json!({"valueFrom": {"fieldRef": {"fieldPath": "metadata.annotations['olm.targetNamespaces']"}}});
        let rendered = Rendered::new(self.site, self.permissions, &json!({"env": {"WATCH_NAMESPACE": scope}}))?;
        let (deployments, mut objects): (Vec<_>, Vec<_>) =
            rendered.of("operator.yaml").into_iter().partition(|object| object.is("apps", "Deployment"));
        // The Lease's role is an object of its own. Among the `permissions`, OLM would grant it wherever the operator
        // watches, which may be on every Lease in the cluster, and need not be on its own.
        objects
            .extend(rendered.of("rbac.yaml").into_iter().filter(|role| is_for_the_lease(role) || is_for_people(role)));
        objects.iter_mut().for_each(fit_for_any_namespace);
        let crds = crds_to_publish(self.project);

        let service_version = service_version(self, &deployments, &crds);
        let name = format!("{MANIFESTS}/{}.clusterserviceversion.yaml", self.site.name);
        let mut files = vec![GeneratedFile::yaml(name, &[service_version])];
        for object in crds.into_iter().chain(objects) {
            let name = format!("{MANIFESTS}/{}.{}.yaml", object.name(), object.field("kind").to_lowercase());
            files.push(GeneratedFile::yaml(name, &[object]));
        }
        let annotations = json!({"annotations": {
            "operators.operatorframework.io.bundle.mediatype.v1": "registry+v1",
            "operators.operatorframework.io.bundle.manifests.v1": "manifests/",
            "operators.operatorframework.io.bundle.metadata.v1": "metadata/",
            PACKAGE_ANNOTATION: self.site.name,
            "operators.operatorframework.io.bundle.channels.v1": self.channel,
            "operators.operatorframework.io.bundle.channel.default.v1": self.channel,
        }});
        files.push(GeneratedFile::yaml(ANNOTATIONS, &[annotations]));
        Ok(files)
    }

    /// What a catalog would miss.
    pub fn notes(&self) -> Vec<String> {
        let package = self.package;
        let wanted = [
            ("`displayName`", package.display_name.is_some()),
            ("`description`", package.description.is_some()),
            ("`icon` as a file", matches!(package.icon, Some(Icon::File { .. }))),
            ("`maintainers`", !package.maintainers.is_empty()),
            ("`provider`", package.provider.is_some()),
            ("`links`", !package.links.is_empty()),
        ];
        let missing = Vec::from_iter(wanted.into_iter().filter(|(_, is_there)| !is_there).map(|(key, _)| key));
        let mut notes = Vec::new();
        if !missing.is_empty() {
            notes.push(format!("a public catalog also wants these in {PACKAGE_FILE}: {}", missing.join(", ")));
        }
        for served in self.project.served_kinds.iter().filter(|served| served.has_own_crd()) {
            if !self.examples.iter().any(|example| served.has_resource(example)) {
                let folder = served.bundle.path("examples");
                notes.push(format!("the console has no example of a {}; put one in {folder}", served.kind.kind));
            }
        }
        notes
    }
}

/// The one who installs the bundle chooses the namespace. A RoleBinding's subject that names none is in its own.
fn fit_for_any_namespace(object: &mut Object) {
    object.set_namespace(None);
    take(object.edit(), "/subjects/0", "namespace");
    if let Some((_, name)) = object.name().split_once(':') {
        object["metadata"]["name"] = name.to_owned().into();
    }
}
