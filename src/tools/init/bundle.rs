//! `init`: a kind that a new bundle serves.

use super::import;
use super::scaffold::{InitError, Scaffold, entry_for, load_alone, schema_files};
use crate::model::identity::Gvk;
use crate::model::object::Object;
use crate::model::yaml;
use crate::project::ByteFiles;
use crate::tools::generate;

const STARTER: [(&str, &str); 5] = [
    ("bundle.yaml", include_str!("starter/bundle.yaml")),
    ("templates/deployment.yaml", include_str!("starter/deployment.yaml")),
    ("templates/service.yaml", include_str!("starter/service.yaml")),
    ("examples/hello.yaml", include_str!("starter/example.yaml")),
    ("tests/basics.yaml", include_str!("starter/test.yaml")),
];

impl Scaffold {
    /// The bundle is made from `manifests` if there are any.
    pub fn for_bundle(kind: &Gvk, manifests: Option<Vec<Object>>) -> Result<Self, InitError> {
        let folder = format!("bundles/{}", kind.kind.to_lowercase());
        let mut entry = entry_for(kind, "bundle", &folder);
        let mut shared = schema_files();
        let mut notes = Vec::new();
        let name = yaml::to_string(&kind.kind);
        let fill = |text: &str| text.replace("API_VERSION", &kind.api_version).replace("KIND", name.trim_end());
        let inner = match manifests {
            Some(manifests) => import::bundle(kind, manifests, &mut entry, &mut shared, &mut notes)
                .ok_or(InitError::NothingToImport)?,
            None => STARTER.iter().map(|(name, text)| (name.to_string(), fill(text))).collect(),
        };
        let mut files: ByteFiles =
            inner.into_iter().map(|(name, text)| (format!("{folder}/{name}"), text.into())).collect();
        let project = load_alone(&files, &entry).map_err(InitError::InvalidBundle)?;
        let crds = generate::crd_files(&project).into_iter();
        files.extend(crds.map(|file| (format!("crds/{}", file.name), file.text.into())));
        let example = files.keys().find(|name| name.contains("/examples/")).cloned().unwrap_or_default();
        Ok(Self { entry, folder, example, files, shared, notes })
    }
}
