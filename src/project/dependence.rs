//! Whether a Job's run rests on the same values as a `rotateKey`, as far as their texts tell.

use super::bundle::Bundle;
use super::policy::Policy;
use super::sources::Source;
use crate::jinja::{Expr, is_helper};

/// The variables whose values come from outside the bundle, and can change.
const GIVEN: [&str; 6] = ["spec", "metadata", "object", "inputs", "vars", "cluster"];

impl Bundle {
    /// Whether what changes `key` may also start a new run of this source's `update: once` child.
    pub fn run_may_follow(&self, source: &Source, policy: &Policy, key: &Expr) -> bool {
        let of_run = match (&policy.once_key, source.template()) {
            (Some(once_key), _) => self.jinja.chains(once_key),
            (None, None) => return true,
            (None, Some(own)) => {
                let is_in_reach = |file: &String| file == own || is_helper(file);
                let references = self.jinja.references().into_iter();
                references.filter(|one| one.file.as_ref().is_some_and(is_in_reach)).map(|one| one.names).collect()
            }
        };
        let [of_run, of_key] = [of_run, self.jinja.chains(key)].map(|all| self.jinja.through_let(all, &self.lets));
        let mut given = of_key.iter().filter(|chain| GIVEN.contains(&chain[0].as_str()));
        given.any(|chain| of_run.iter().any(|other| chain.starts_with(other) || other.starts_with(chain)))
    }
}
