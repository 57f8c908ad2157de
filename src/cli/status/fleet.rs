//! `yopctl status KIND`: all resources of a kind on one screen.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::IsTerminal;
use std::rc::Rc;
use std::time::Duration;

use serde_json::json;

use super::fleet_screen::Screen;
use crate::cli::outcome::{CommandError, CommandResult};
use crate::cluster::{Cluster, Collection, Sink, Watch};
use crate::host::colors::Palette;
use crate::host::terminal;
use crate::model::identity::{Gvk, ObjectKey};
use crate::model::marks;
use crate::model::object::Object;
use crate::tools::fleet::{Bulletin, Entry, Summary};

const REFRESH: Duration = Duration::from_millis(500);

pub struct View<'a> {
    pub kind: Gvk,
    /// `None` for all namespaces.
    pub namespace: Option<&'a str>,
    pub is_watching: bool,
    pub is_json: bool,
}

/// Keeps what `read` makes of each object.
struct Keeper<T> {
    read: fn(&Object) -> T,
    kept: RefCell<BTreeMap<ObjectKey, T>>,
    /// The results of a list that is under way. They replace `kept` once it ends.
    listed: RefCell<BTreeMap<ObjectKey, T>>,
}

impl<T: 'static> Keeper<T> {
    fn watch(cluster: &Rc<Cluster>, collection: Collection, read: fn(&Object) -> T) -> Watch<Self> {
        Watch::start(cluster.clone(), collection, Self { read, kept: RefCell::default(), listed: RefCell::default() })
    }
}

impl<T> Sink for Keeper<T> {
    fn list_started(&self) {
        self.listed.take();
    }

    fn listed(&self, object: Object) {
        self.listed.borrow_mut().insert(object.key(), (self.read)(&object));
    }

    fn list_ended(&self, _: &str) {
        self.kept.replace(self.listed.take());
    }

    fn changed(&self, object: Object, deleted: bool) {
        match deleted {
            true => self.kept.borrow_mut().remove(&object.key()),
            false => self.kept.borrow_mut().insert(object.key(), (self.read)(&object)),
        };
    }
}

pub async fn show(cluster: &Rc<Cluster>, view: &View<'_>) -> CommandResult {
    let collection = Collection::new(cluster.discovery.resource(&view.kind).await?, view.namespace, "");
    let namespace = collection.namespace.clone();
    let events = Collection::new(
        cluster.discovery.resource(&Gvk::new("v1", "Event")).await?,
        namespace.as_deref(),
        marks::BUNDLE,
    );
    let events = Collection { fields: format!("involvedObject.kind={}", view.kind.kind), ..events };
    let resources = Keeper::watch(cluster, collection, Entry::of);
    let events = Keeper::watch(cluster, events, Bulletin::of);
    // Events matter only for kinds that others own, so it is no error if the user may not read them.
    let (listed, _) = tokio::join!(resources.ready(), events.ready());
    listed?;
    let palette = Palette::of(&std::io::stdout());
    let screen =
        Screen { kind: &view.kind.kind, namespace: namespace.as_deref(), is_watching: view.is_watching, palette };
    let mut shown = String::new();
    loop {
        let summary = Summary::of(
            &Vec::from_iter(resources.sink.kept.borrow().values()),
            &Vec::from_iter(events.sink.kept.borrow().values().flatten()),
        );
        let text = match (view.is_json, resources.trouble().filter(|_| view.is_watching)) {
            (_, Some(trouble)) if view.is_json || resources.has_ended() => return Err(CommandError::new(trouble)),
            (true, _) if view.is_watching => format!("{}\n", json!(summary)),
            (true, _) => format!("{:#}\n", json!(summary)),
            (false, None) => screen.draw(&summary),
            (false, Some(trouble)) => format!("{}\nThis may be out of date: {trouble}\n", screen.draw(&summary)),
        };
        let lead = match view.is_watching && !view.is_json {
            true if std::io::stdout().is_terminal() => terminal::CLEAR,
            true if !shown.is_empty() => "\n",
            _ => "",
        };
        if (text != shown && !terminal::print(&format!("{lead}{text}"))?) || !view.is_watching {
            return Ok(());
        }
        shown = text;
        tokio::time::sleep(REFRESH).await;
    }
}
