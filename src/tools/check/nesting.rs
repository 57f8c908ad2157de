//! Finds a resource that has a child of a served kind, which has one too, and so on without end.

use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::json::map_at;
use crate::model::marks::{self, Mark};
use crate::model::object::Object;
use crate::tools::preview::Preview;

/// How many nested resources are rendered for one resource. They may multiply at each level.
const BUDGET: usize = 64;

/// `children` are what `top` renders.
pub fn endless(top: Preview, children: &[(Mark, Object)]) -> Option<Diagnostic> {
    let mut pending = Vec::from_iter(children.iter().map(|(_, child)| (child.clone(), 1)));
    let mut rendered = 0;
    while let Some((mut child, depth)) = pending.pop().filter(|_| rendered < BUDGET) {
        let Some(served) = top.project.served_kind(&child.kind()) else { continue };
        map_at(child.edit(), &["metadata", "annotations"]).insert(marks::DEPTH.into(), depth.to_string().into());
        let Ok(resource) = served.admit(child, "default") else { continue };
        rendered += 1;
        match (Preview { served, resource: &resource, deleting: false, ..top }).objects() {
            Ok(inner) => pending.extend(inner.objects.into_iter().map(|(_, child)| (child, depth + 1))),
            Err(problems) => {
                if let Some(problem) = problems.into_iter().find(|problem| problem.code == Code::EndlessNesting) {
                    return Some(problem);
                }
            }
        }
    }
    None
}
