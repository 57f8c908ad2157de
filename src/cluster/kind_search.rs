//! Searches all API groups, for the commands that are not told a kind's group and version.

use std::collections::BTreeSet;

use serde_json::Value;

use super::discovery::{Discovery, api_path};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::kinds;
use crate::model::wording::suggest;

/// What a search through all API groups has found.
pub struct KindSearch<T> {
    pub all: Vec<T>,
    /// The group versions that gave no answer.
    pub unreachable: Vec<String>,
}

impl Discovery {
    /// Each resource that the cluster serves, as discovery describes it. It is at the most preferred version that has it.
    async fn everything(&self, is_wanted: impl Fn(&Gvk) -> bool) -> Result<KindSearch<(Gvk, Value)>, ApiError> {
        let groups = self.connection.read("/apis").await?;
        let versions = groups.list("/groups").iter().flat_map(|group| group.list("/versions"));
        let versions = ["v1"].into_iter().chain(versions.map(|version| version.field("groupVersion")));
        let mut all: Vec<(Gvk, Value)> = Vec::new();
        let mut unreachable = Vec::new();
        for version in versions.filter(|version| is_wanted(&Gvk::new(version, ""))) {
            // One group that is down must not hide the others.
            let Ok(document) = self.document(&api_path(version), false).await else {
                unreachable.push(version.to_owned());
                continue;
            };
            for resource in document.list("/resources").iter().filter(|resource| !resource.field("name").contains('/'))
            {
                let kind = Gvk::new(version, resource.field("kind"));
                if !all.iter().any(|(known, _)| known.same(&kind)) {
                    all.push((kind, resource.clone()));
                }
            }
        }
        Ok(KindSearch { all, unreachable })
    }

    /// The kinds that a child could have.
    pub async fn storable_kinds(&self) -> Result<KindSearch<Gvk>, ApiError> {
        let may = |resource: &Value, verb: &str| resource.list("/verbs").iter().any(|one| one == verb);
        let KindSearch { all, unreachable } = self.everything(|_| true).await?;
        let is_storable =
            |(kind, resource): &(Gvk, Value)| may(resource, "list") && may(resource, "patch") && kind.kind != "Event";
        Ok(KindSearch { all: all.into_iter().filter(is_storable).map(|(kind, _)| kind).collect(), unreachable })
    }

    /// The kind that kubectl would take this for: a kind, plural or short name, with or without `.group`. A custom
    /// kind comes before one of Kubernetes' own.
    pub async fn kind_called(&self, text: &str) -> Result<Gvk, ApiError> {
        let (name, group) = text.split_once('.').map_or((text, None), |(name, group)| (name, Some(group)));
        let mut known = BTreeSet::new();
        for is_builtin in [false, true] {
            let is_wanted =
                |kind: &Gvk| kinds::is_builtin(kind) == is_builtin && group.is_none_or(|group| kind.group() == group);
            let mut found = Vec::new();
            for (kind, resource) in self.everything(is_wanted).await?.all {
                let names = ["kind", "name", "singularName"].iter().map(|key| &resource[key]);
                let is_it =
                    names.chain(resource.list("/shortNames")).any(|one| one.text("").eq_ignore_ascii_case(name));
                known.extend((!is_builtin).then(|| kind.kind.to_lowercase()));
                found.extend(is_it.then_some(kind));
            }
            if found.len() > 1 {
                let several = Vec::from_iter(found.iter().map(Gvk::qualified)).join(", ");
                return Err(ApiError::new(
                    ApiErrorKind::NotServed,
                    format!("`{text}` is ambiguous; write one of: {several}"),
                ));
            } else if let Some(kind) = found.pop() {
                return Ok(kind);
            }
        }
        let advice = suggest(name, known.iter().map(String::as_str));
        Err(ApiError::new(ApiErrorKind::NotServed, format!("the cluster has no kind `{text}`; {advice}")))
    }
}
