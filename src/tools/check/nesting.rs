//! Finds a resource that has a child of a served kind, which has one too, and so on without end.

use std::collections::BTreeSet;

use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::json::map_at;
use crate::model::marks;
use crate::model::object::Object;
use crate::tools::preview::{Preview, PreviewedObject};

/// How many nested resources are rendered for one resource. They may multiply at each level.
const BUDGET: usize = 256;

/// `children` are what `top` renders.
pub fn endless(top: Preview, children: &[PreviewedObject]) -> Option<Diagnostic> {
    let mut pending = samples(children, 1);
    let mut rendered = 0;
    while let Some((mut child, depth)) = pending.pop().filter(|_| rendered < BUDGET) {
        let Some(served) = top.project.serving(&child.kind()).find(|served| served.selector.matches(&child)) else {
            continue;
        };
        map_at(child.edit(), &["metadata", "annotations"]).insert(marks::DEPTH.into(), depth.to_string().into());
        let Ok(resource) = served.admit(child, "default") else { continue };
        rendered += 1;
        match (Preview { served, resource: &resource, deleting: false, ..top }).objects() {
            Ok(inner) => pending.extend(samples(&inner.objects, depth + 1)),
            Err(problems) => {
                if let Some(problem) = problems.into_iter().find(|problem| problem.code == Code::EndlessNesting) {
                    return Some(problem);
                }
            }
        }
    }
    None
}

/// The first child of each kind from each template, so that many of one sort do not use up the budget.
fn samples(children: &[PreviewedObject], depth: usize) -> Vec<(Object, usize)> {
    let mut seen = BTreeSet::new();
    let firsts = children.iter().filter(|child| seen.insert((&child.source, child.object.kind())));
    firsts.map(|child| (child.object.clone(), depth)).collect()
}
