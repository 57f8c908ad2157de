//! The files that a command line names.

use std::fs::File;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::outcome::{Failure, Outcome, note};
use crate::diagnostic::{Diagnostic, SourceFile};
use crate::disk::read_bounded;
use crate::load::{Project, Watch, objects_in};
use crate::object::Object;

/// A file that the user named. `-` is stdin.
pub fn read_file(path: &Path) -> Result<SourceFile, Diagnostic> {
    let (name, bytes) = match path.to_str() {
        Some("-") => ("stdin".into(), read_bounded(std::io::stdin())),
        _ => (path.to_string_lossy(), File::open(path).and_then(read_bounded)),
    };
    SourceFile::decode(&name, &bytes.map_err(|error| Diagnostic::new(&*name, format!("cannot read this: {error}")))?)
}

pub fn read_objects(paths: &[PathBuf]) -> Outcome<Vec<Value>> {
    let mut objects = Vec::new();
    for path in paths {
        objects.extend(objects_in(&read_file(path)?)?.into_iter().map(|located| located.object));
    }
    Ok(objects)
}

/// The served resources in these files, defaulted and validated. Other objects are passed over with a note.
pub fn read_resources<'a>(
    project: &'a Project,
    paths: &[PathBuf],
    namespace: &str,
) -> Outcome<Vec<(&'a Watch, Value)>> {
    let (mut resources, mut problems) = (Vec::new(), Vec::new());
    for path in paths {
        let file = read_file(path)?;
        let (objects, mut others) = (objects_in(&file)?, Vec::new());
        for located in &objects {
            match project.admit(located, namespace) {
                Ok(Some(resource)) => resources.push(resource),
                Ok(None) => others.push(located),
                Err(found) => problems.extend(found),
            }
        }
        if others.len() == objects.len() {
            let served: Vec<String> = project.watches.iter().map(|watch| watch.kind.to_string()).collect();
            let message = "this file holds no resource of a kind in watches.yaml";
            let problem = others
                .first()
                .map_or_else(|| Diagnostic::new(&file.name, message), |first| first.problem(&["kind".into()], message));
            problems.push(problem.help(format!("the project serves {}", served.join(", "))));
        } else {
            others.iter().for_each(|other| {
                note(&format!(
                    "{}: passing over {}, as watches.yaml does not serve its kind",
                    file.name,
                    other.object.id()
                ))
            });
        }
    }
    if problems.is_empty() { Ok(resources) } else { Err(Failure::problems(problems)) }
}
