//! For `yopctl dev --with`: gives children the statuses that other projects' controllers would.

use std::rc::Rc;

use super::outcome::{CommandError, CommandResult};
use crate::cluster::{Cluster, Collection, Sink, Watch, object_path};
use crate::model::marks;
use crate::model::object::Object;
use crate::project::Project;
use crate::tools::parts::{Part, next_status, played_kinds};

/// Plays the parts for one kind, for as long as its watch is kept.
pub struct Player {
    cluster: Rc<Cluster>,
    parts: Rc<[Part]>,
    plural: String,
    has_status: bool,
}

/// Only the children of this project's kinds are played, as the cluster may be a real one.
pub async fn start(cluster: &Rc<Cluster>, project: &Project, parts: &[Part]) -> CommandResult<Vec<Watch<Player>>> {
    let parents = Vec::from_iter(project.served_kinds.iter().map(|served| marks::kind_label(&served.kind)));
    let labels = format!("{} in ({})", marks::PARENT_KIND, parents.join(","));
    let mut watches = Vec::new();
    for kind in played_kinds(parts) {
        let resource = cluster.discovery.resource(&kind).await;
        let resource = resource.map_err(|error| CommandError::new(format!("--with: {error}")))?;
        let player = Player {
            cluster: cluster.clone(),
            parts: parts.into(),
            plural: resource.plural.clone(),
            has_status: resource.has_status,
        };
        watches.push(Watch::start(cluster.clone(), Collection::new(resource, None, &labels), player));
    }
    Ok(watches)
}

impl Sink for Player {
    fn listed(&self, child: Object) {
        self.changed(child, false);
    }

    fn changed(&self, child: Object, deleted: bool) {
        let Some(status) = next_status(&self.parts, &child).filter(|_| !deleted) else { return };
        let cluster = self.cluster.clone();
        let path = object_path(&child.kind().api_version, &self.plural, child.namespace(), Some(child.name()));
        let path = path + if self.has_status { "/status" } else { "" };
        tokio::task::spawn_local(async move {
            if let Err(error) = cluster.play_status(&path, &child, status).await {
                tracing::warn!("--with: {} does not take that status: {error}", child.id());
            }
        });
    }
}
