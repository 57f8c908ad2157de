//! The files that a command line names.

use std::fs::File;
use std::path::{Path, PathBuf};

use super::outcome::{CommandError, CommandResult, note};
use crate::host::disk::read_bounded;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::object::Object;
use crate::model::text_file::TextFile;
use crate::project::{Project, ServedKind, objects_in, unreadable};

/// A file that the user named. `-` is stdin.
pub fn read_file(path: &Path) -> Result<TextFile, Diagnostic> {
    let (name, bytes) = match path.to_str() {
        Some("-") => ("stdin".into(), read_bounded(std::io::stdin())),
        _ => (path.to_string_lossy(), File::open(path).and_then(read_bounded)),
    };
    let bytes = bytes.map_err(|cause| unreadable(&name, cause))?;
    Ok(TextFile::decode(&name, &bytes)?.with_unix_line_ends())
}

pub fn read_objects(paths: &[PathBuf]) -> CommandResult<Vec<Object>> {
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
) -> CommandResult<Vec<(&'a ServedKind, Object)>> {
    let mut resources = Vec::new();
    let mut problems = Vec::new();
    for path in paths {
        let file = read_file(path)?;
        let objects = objects_in(&file)?;
        let mut others = Vec::new();
        for located in &objects {
            match project.admit(located, namespace) {
                Ok(admitted) if admitted.is_empty() => others.push(located),
                Ok(admitted) => resources.extend(admitted),
                Err(found) => problems.extend(found),
            }
        }
        if others.len() == objects.len() {
            let served: Vec<String> = project.served_kinds.iter().map(|served| served.kind.to_string()).collect();
            let message = "this file holds no resource of a kind in watches.yaml";
            let problem = others.first().map_or_else(
                || Diagnostic::new(Code::UnservedKind, &file.name, message),
                |first| first.problem(Code::UnservedKind, &["kind".into()], message),
            );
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
    if problems.is_empty() { Ok(resources) } else { Err(CommandError::problems(problems)) }
}
