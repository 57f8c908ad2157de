//! Divides the operator's memory limit. `docs/limits.md` states the shares for users.

use super::shelf::Shelf;

/// The limit in the manifests that yop generates. Where no limit is known, the shares are those of this one.
const USUAL_LIMIT: usize = 512 << 20;

/// The files in which a container finds its limit, under the two versions of cgroups.
const LIMIT_FILES: [&str; 2] = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];

#[derive(Clone)]
pub struct Memory {
    /// What one reconcile may take. A resource that needs more stalls. It is `usize::MAX` if there is no limit.
    pub for_one: usize,
    /// A reconcile that needs more than this is huge.
    pub huge: usize,
    /// What the huge reconciles may take together, and what the other large ones may.
    pub for_huge: usize,
    pub for_large: usize,
    /// How many slow steps may run beside the quick ones.
    pub slow_steps: usize,
    /// Bulky objects, large inputs, and what was decoded for a resource with many children.
    pub bulk: Shelf,
    /// The memos of resources with few children. Charts get more room, as they give more and are slower to render.
    pub template_memos: Shelf,
    pub chart_memos: Shelf,
}

impl Memory {
    pub fn new(limit: Option<usize>) -> Self {
        let total = limit.unwrap_or(USUAL_LIMIT);
        Self {
            for_one: limit.map_or(usize::MAX, |limit| limit / 5 * 3),
            huge: total / 32,
            for_huge: total / 5 * 3,
            for_large: total / 12,
            slow_steps: (total / (256 << 20)).clamp(1, 4),
            bulk: Shelf::new(total / 16),
            template_memos: Shelf::new(total / 512),
            chart_memos: Shelf::new(total / 32),
        }
    }

    /// The limit of the container that this process is in, if there is one.
    pub fn container_limit() -> Option<usize> {
        LIMIT_FILES.iter().find_map(|file| limit_in(&std::fs::read_to_string(file).ok()?))
    }
}

/// Version 2 writes "no limit" as `max`, and version 1 as a huge number.
fn limit_in(text: &str) -> Option<usize> {
    text.trim().parse().ok().filter(|bytes| *bytes < 1 << 50)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_versions_of_cgroups_can_say_that_there_is_no_limit() {
        assert_eq!(["134217728\n", "max\n", "9223372036854771712\n"].map(limit_in), [Some(128 << 20), None, None]);
    }
}
