//! When the API server wants to be left alone. One kind's trouble, such as a conversion webhook that is down, must not
//! hold up the others, so each resource has a time of its own.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use tokio::time::Instant;

/// Stands for every resource, when the server cannot be reached at all.
pub const WHOLE_SERVER: &str = "";

#[derive(Default)]
pub struct Quiet(RefCell<HashMap<String, Trouble>>);

struct Trouble {
    /// No request starts before this.
    until: Instant,
    /// Requests in a row that failed for a cause that may pass.
    failures: u32,
}

/// The group and the resource in a request's path, such as `apps/deployments`.
pub fn resource_of(path: &str) -> String {
    let parts: Vec<&str> = path.split('/').skip(1).collect();
    let (group, rest) = match &parts[..] {
        ["apis", group, _, rest @ ..] => (*group, rest),
        ["api", _, rest @ ..] => ("", rest),
        _ => return path.to_owned(),
    };
    match rest {
        ["namespaces", _, resource, ..] | [resource, ..] => format!("{group}/{resource}"),
        [] => path.to_owned(),
    }
}

impl Quiet {
    /// How long a request for this resource must wait.
    pub fn time_left(&self, resource: &str) -> Duration {
        let troubles = self.0.borrow();
        let until = [resource, WHOLE_SERVER].iter().filter_map(|key| troubles.get(*key)).map(|one| one.until).max();
        until.map_or(Duration::ZERO, |until| until.saturating_duration_since(Instant::now()))
    }

    pub fn succeeded(&self, resource: &str) {
        let mut troubles = self.0.borrow_mut();
        for key in [resource, WHOLE_SERVER] {
            if troubles.get(key).is_some_and(|trouble| trouble.until <= Instant::now()) {
                troubles.remove(key);
            }
        }
    }

    /// `asked` is the server's `Retry-After`. Without one, each parent backs off by itself, but thousands of them together
    /// would still flood a server that is down.
    pub fn failed(&self, resource: &str, asked: Option<Duration>) {
        let mut troubles = self.0.borrow_mut();
        let trouble = troubles.entry(resource.to_owned()).or_insert(Trouble { until: Instant::now(), failures: 0 });
        trouble.failures = trouble.failures.saturating_add(1);
        let time = asked.unwrap_or(Duration::from_millis(20) * trouble.failures.saturating_sub(20).min(50));
        trouble.until = trouble.until.max(Instant::now() + time);
    }
}
