//! Reads the operator's name, namespace and number of shards from what `yopctl generate` wrote before.
//!
//! These decide its Lease. If one of them changed, the new operator would run at the same time as the old one.

use std::path::{Path, PathBuf};

use crate::cli::files::{read_file, read_objects};
use crate::cli::outcome::CommandResult;
use crate::model::json::JsonExt;
use crate::model::object::Object;
use crate::model::yaml;
use crate::tools::generate::olm::{ANNOTATIONS, PACKAGE_ANNOTATION};
use crate::tools::generate::{KeptRules, Site};

pub struct Earlier {
    pub name: String,
    pub namespace: Option<String>,
    pub shards: Option<u16>,
    /// It served only some namespaces.
    was_limited: bool,
}

impl Earlier {
    /// From the first of these folders that has manifests, a chart or an OLM bundle.
    pub fn in_folders(folders: &[PathBuf]) -> CommandResult<Option<Self>> {
        for folder in folders {
            let mut manifests = ["rbac.yaml", "operator.yaml"].map(|name| folder.join(name)).to_vec();
            manifests.retain(|file| file.exists());
            if !manifests.is_empty() {
                return Ok(Self::among(&read_objects(&manifests)?));
            }
            let in_olm = format!("/annotations/{PACKAGE_ANNOTATION}");
            for (file, pointer) in [("files/operator.yaml", "/name"), (ANNOTATIONS, &in_olm)] {
                if let Some(name) = text_in(&folder.join(file), pointer)? {
                    return Ok(Some(Self { name, namespace: None, shards: None, was_limited: false }));
                }
            }
        }
        Ok(None)
    }

    pub fn among(objects: &[Object]) -> Option<Self> {
        let deployments = Vec::from_iter(objects.iter().filter(|object| object.is("apps", "Deployment")));
        let account = objects.iter().find(|object| object.is("", "ServiceAccount"));
        let first = account.or(deployments.first().copied())?;
        let name = Some(first.text("/spec/template/spec/serviceAccountName")).filter(|name| !name.is_empty());
        let name = name.unwrap_or(first.name());
        let shards = deployments.iter().filter(|one| one.name().starts_with(&format!("{name}-shard-"))).count();
        Some(Self {
            name: name.to_owned(),
            namespace: first.namespace().map(str::to_owned),
            shards: u16::try_from(shards.max(1)).ok().filter(|_| !deployments.is_empty()),
            was_limited: KeptRules::among(objects).is_limited(),
        })
    }

    /// What someone should know before they apply manifests for `site`.
    pub fn changes(&self, site: &Site) -> Vec<String> {
        let mut changes = Vec::new();
        if self.shards.is_some_and(|count| count != site.shards) {
            changes.push(format!(
                "the number of shards changes, so stop the old ones before you apply this:\n  \
                 kubectl --namespace {} delete deployment,poddisruptionbudget --selector app.kubernetes.io/name={}",
                site.namespace, site.name
            ));
        }
        if self.was_limited && site.watched.is_empty() {
            changes
                .push("the operator now serves all namespaces; to keep its limit, pass --watch-namespace again".into());
        }
        changes
    }
}

/// The text at a place in a YAML file, if both are there.
fn text_in(path: &Path, pointer: &str) -> CommandResult<Option<String>> {
    if !path.exists() {
        return Ok(None);
    }
    let documents = yaml::documents(&read_file(path)?, &yaml::Literal::Kubectl)?;
    Ok(documents.first().and_then(|(_, value)| value.pointer(pointer)?.as_str()).map(str::to_owned))
}
