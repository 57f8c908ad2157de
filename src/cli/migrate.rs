//! `yopctl migrate`. It needs no project.
//!
//! Each write stands by itself, and `storedVersions` is trimmed last. So a run that is cut off leaves nothing to undo.

use std::collections::BTreeSet;

use futures::{StreamExt, stream};

use super::flags::ClusterArgs;
use super::outcome::{CommandError, CommandResult, note};
use crate::cluster::{Cluster, Collection, block_on};
use crate::host::terminal::{progress, say};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::identity::Gvk;
use crate::model::json::JsonExt;
use crate::model::managed_fields::MIGRATOR;
use crate::model::object::Object;
use crate::model::wording::counted;
use crate::model::write::Write;
use crate::tools::migrate::{mend_owners, old_writers, restore_managers, store_anew, stored_kind};

/// Requests that are under way at once.
const PARALLEL: usize = 8;
/// How many times a write is tried if others keep changing the object.
const TRIES: usize = 8;
/// How many failures are shown.
const SHOWN: usize = 5;

/// Ready a cluster for dropping an old API version of a kind
#[derive(clap::Args)]
#[command(
    after_help = "It stores every resource at the CRD's stored version, mends managedFields and owner references, and trims storedVersions. It is safe to run again.

Example:
  yopctl migrate webapp --dry-run"
)]
pub struct Args {
    /// The kind, as kubectl takes it
    kind: String,
    /// Have the server check each write, and change nothing
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    cluster: ClusterArgs,
}

struct Migration<'a> {
    cluster: &'a Cluster,
    /// The kind to migrate, at its stored version.
    kind: Gvk,
    is_dry_run: bool,
}

pub fn run(args: &Args) -> CommandResult {
    block_on(async {
        let cluster = args.cluster.connect().await?;
        let named = cluster.discovery.kind_called(&args.kind).await?;
        let unfit = |why: &dyn ToString| {
            CommandError::new(format!("{} cannot be migrated: {}", named.qualified(), why.to_string()))
        };
        let crd = cluster.definition(&named).await?.ok_or_else(|| unfit(&"it is not defined by a CRD"))?;
        let kind = stored_kind(&crd).map_err(|why| unfit(&why))?;
        Migration { cluster: &cluster, kind, is_dry_run: args.dry_run }.run(&crd).await
    })
}

impl Migration<'_> {
    async fn run(&self, crd: &Object) -> CommandResult {
        let version = self.kind.version();
        let is_trimmed = crd.list("/status/storedVersions") == [version];
        let has_old_writers = |resource: &Object| !old_writers(resource).is_empty();
        let resources = self.find(&self.kind, |resource| !is_trimmed || has_old_writers(resource)).await?;
        let writers = BTreeSet::from_iter(resources.iter().flat_map(old_writers));
        self.write_all("Storing resources", &resources, async |one| self.patch(one, &store_anew(one)).await.map(drop))
            .await?;
        self.tell("Stored", "Would store", &format!("{} anew at {version}", counted(resources.len(), "resource")));

        let kinds = self.cluster.discovery.storable_kinds().await?;
        if !kinds.unreachable.is_empty() {
            return Err(CommandError::new(format!(
                "cannot search {} for owner references\n  help: mend or remove its APIService, and run this again",
                kinds.unreachable.join(", ")
            )));
        }
        let dependents = self.dependents(kinds.all).await?;
        self.write_all("Mending owner references", &dependents, async |one| self.mend(one).await).await?;
        self.tell("Mended", "Would mend", &format!("the owner references of {}", counted(dependents.len(), "object")));

        if !self.is_dry_run {
            self.verify(&dependents).await?;
        }
        if !is_trimmed {
            self.cluster.trim_stored_versions(crd, version, self.is_dry_run).await.map_err(|error| {
                CommandError::new(format!("cannot trim storedVersions: {error}\n  help: run this again"))
            })?;
            self.tell("Trimmed", "Would trim", &format!("storedVersions to {version}"));
        }
        if !writers.is_empty() {
            let writers = Vec::from_iter(writers).join(", ");
            note(&format!("these clients had used another version: {writers}; if one does so again, run this again"));
        }
        let others = Vec::from_iter(
            crd.list("/spec/versions").iter().map(|one| one.field("name")).filter(|name| *name != version),
        );
        if !self.is_dry_run && !others.is_empty() {
            say!("{} can be dropped once no client is left.", others.join(" and "));
            note(&format!(
                "kube-controller-manager must have restarted since {version} was added, or foreground and orphan deletions hang after the drop"
            ));
        }
        Ok(())
    }

    fn tell(&self, done: &str, planned: &str, what: &str) {
        say!("{} {what}.", if self.is_dry_run { planned } else { done });
    }

    /// The metadata of those objects of a kind that are `wanted`, in all namespaces.
    async fn find(&self, kind: &Gvk, wanted: impl Fn(&Object) -> bool) -> CommandResult<Vec<Object>> {
        let mut found = Vec::new();
        let list = async {
            let collection = Collection::new(self.cluster.discovery.resource(kind).await?, None, "");
            self.cluster
                .list_metadata(collection, |object| found.extend(wanted(&object).then(|| object.compact())))
                .await
        };
        match list.await {
            // Its CRD has gone since discovery.
            Err(error) if error.kind == ApiErrorKind::NotServed && *kind != self.kind => Ok(Vec::new()),
            Err(error) => Err(CommandError::new(format!(
                "cannot list {}: {error}\n  help: an object of any kind may have such an owner, so this needs to list all",
                kind.qualified()
            ))),
            Ok(()) => Ok(found),
        }
    }

    /// The objects of these kinds whose owner references name another version.
    async fn dependents(&self, kinds: Vec<Gvk>) -> CommandResult<Vec<Object>> {
        let count = kinds.len();
        let search = async |kind: Gvk| self.find(&kind, |object| mend_owners(object, &self.kind).is_some()).await;
        let mut results = stream::iter(kinds).map(search).buffered(PARALLEL).enumerate();
        let mut found = Vec::new();
        while let Some((done, objects)) = results.next().await {
            progress(&format!("Searching for owner references: {} of {count} kinds", done + 1));
            found.extend(objects?);
        }
        Ok(found)
    }

    async fn patch(&self, object: &Object, write: &Write) -> Result<Option<Object>, ApiError> {
        self.cluster.write_as(MIGRATOR, &object.reference(), write, self.is_dry_run).await
    }

    async fn mend(&self, object: &Object) -> Result<(), ApiError> {
        let Some(write) = mend_owners(object, &self.kind) else { return Ok(()) };
        let after = self.patch(object, &write).await?.filter(|_| !self.is_dry_run);
        let Some(restore) = after.and_then(|after| restore_managers(object, &after)) else { return Ok(()) };
        // If that fails, the manager takes the field back with its next apply.
        self.patch(object, &restore).await.ok();
        Ok(())
    }

    /// Writes every object, even if some writes fail, and then reports the failures.
    async fn write_all(
        &self,
        title: &str,
        objects: &[Object],
        write: impl AsyncFn(&Object) -> Result<(), ApiError>,
    ) -> CommandResult {
        let write_one = async |listed: &Object| {
            let mut result = write(listed).await;
            for _ in 1..TRIES {
                if !result.as_ref().is_err_and(|error| error.kind == ApiErrorKind::Stale) {
                    break;
                }
                result = match self.cluster.get(&listed.reference()).await {
                    Ok(Some(current)) => write(&current).await,
                    gone => gone.map(drop),
                };
            }
            result.map_err(|error| format!("cannot write {}: {error}", listed.id().qualified()))
        };
        let mut results = stream::iter(objects).map(write_one).buffered(PARALLEL).enumerate();
        let mut failures = Vec::new();
        while let Some((done, result)) = results.next().await {
            progress(&format!("{title}: {} of {}", done + 1, objects.len()));
            failures.extend(result.err());
        }
        if failures.is_empty() {
            return Ok(());
        }
        let last = format!(
            "{} failed, so storedVersions stays as it is\n  help: mend that, and run this again",
            counted(failures.len(), "write")
        );
        Err(CommandError {
            messages: failures.into_iter().take(SHOWN).chain([last]).collect(),
            ..CommandError::reported()
        })
    }

    /// Fails if a client has undone some of the work meanwhile.
    async fn verify(&self, dependents: &[Object]) -> CommandResult {
        let resources = self.find(&self.kind, |resource| !old_writers(resource).is_empty()).await?;
        let kinds = BTreeSet::from_iter(dependents.iter().map(Object::kind));
        let reverted = self.dependents(kinds.into_iter().collect()).await?;
        let writers = BTreeSet::from_iter(resources.iter().flat_map(old_writers));
        let culprits =
            Vec::from_iter(writers.into_iter().chain(reverted.first().map(|one| format!("the maker of {}", one.id()))));
        if culprits.is_empty() {
            return Ok(());
        }
        Err(CommandError::new(format!(
            "another version is still in use, by {}\n  help: move each client to {}, the operator too, and run this again",
            culprits.join(", "),
            self.kind.version()
        )))
    }
}
