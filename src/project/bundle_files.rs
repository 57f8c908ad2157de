//! Reads the files of a bundle's folder: its settings, its templates and their helpers.

use super::document::Document;
use super::files::{self, FileSystem, list_files};
use crate::jinja::{BinaryFiles, TemplateFiles, is_helper, may_be_binary};
use crate::model::diagnostic::{Code, Diagnostic, OrReport};
use crate::model::text_file::TextFile;

/// The endings of the files that editors and operating systems leave behind.
const LITTER: [&str; 11] =
    ["~", "#", ".bak", ".orig", ".rej", ".swp", ".swo", ".tmp", ":Zone.Identifier", "Thumbs.db", "desktop.ini"];

#[derive(Default)]
pub struct Folder {
    /// All text files that templates can reach.
    pub files: TemplateFiles,
    pub binaries: BinaryFiles,
    /// The name and the file of each template.
    pub templates: Vec<(String, String)>,
}

/// `STEM.yaml`, which is a map, empty or absent.
pub fn read_settings(fs: &dyn FileSystem, stem: &str, problems: &mut Vec<Diagnostic>) -> Document {
    let name = format!("{stem}.yaml");
    let misnamed = format!("{stem}.yml");
    if fs.read(&misnamed).is_ok_and(|bytes| bytes.is_some()) {
        problems.push(
            Diagnostic::new(Code::MisnamedFile, misnamed, "this file would not be read")
                .help(format!("rename it to {name}")),
        );
    }
    let document = Document::read(fs, &name).or_report(problems).flatten().unwrap_or_else(|| Document::empty(&name));
    if !document.value.is_object() && !document.value.is_null() {
        problems.push(document.problem(Code::InvalidValue, &[], "this file must be a map of keys and values"));
    }
    document
}

/// Reads those files below a folder whose names are `wanted`.
pub fn read_templates(
    fs: &dyn FileSystem,
    folder: &str,
    wanted: fn(&str) -> bool,
    problems: &mut Vec<Diagnostic>,
) -> Folder {
    let mut files = TemplateFiles::new();
    let mut not_text = Vec::new();
    let mut templates = Vec::<(String, String)>::new();
    for file in list_files(fs, folder, problems).into_iter().filter(|file| wanted(file)) {
        let path = format!("{folder}/{file}");
        let is_helper = is_helper(&file);
        let is_note = !is_helper && (file.ends_with(".md") || file == "NOTES.txt");
        if is_note || LITTER.iter().any(|end| file.ends_with(end)) {
            continue;
        }
        let stem = [".yaml", ".yml"].iter().find_map(|end| file.strip_suffix(".j2").unwrap_or(&file).strip_suffix(end));
        match stem {
            _ if is_helper => {}
            Some(stem) if templates.iter().any(|(name, _)| name == stem) => {
                problems.push(
                    Diagnostic::new(Code::Duplicate, &path, format!("another file is already the template `{stem}`"))
                        .help("rename one of them"),
                );
            }
            Some(stem) => templates.push((stem.to_owned(), file.clone())),
            None => {
                let help = "name a template NAME.yaml, and start the name of a helper with _";
                problems.push(
                    Diagnostic::new(Code::MisnamedFile, &path, "this is neither a template nor a helper").help(help),
                );
                continue;
            }
        }
        let text = files::read(fs, &path).map_err(|problem| not_text.push((file.clone(), path.clone(), problem)));
        files.insert(file, text.ok().flatten().unwrap_or_else(|| TextFile::new(&path, "")));
    }
    let mut binaries = BinaryFiles::new();
    for (file, path, problem) in not_text {
        match fs.read(&path) {
            Ok(Some(bytes)) if may_be_binary(&file, &files) => {
                // No template can then render it as if it were empty.
                files.remove(&file);
                binaries.insert(file, bytes);
            }
            _ => problems.push(problem),
        }
    }
    Folder { files, binaries, templates }
}
