//! values.schema.json.

use boon::{CompileError, Compiler, ErrorKind, SchemaIndex, Schemas, SchemeUrlLoader, ValidationError};
use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use super::schema_cost::Documents;
use crate::helm::fault::Fault;
use crate::helm::go::{Budget, path};
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::limits;
use crate::model::text_file::TextFile;
use crate::model::wording::shorten;

/// Where Helm takes a schema to be. Its references start from there.
const OWN_URL: &str = "file:///values.schema.json";
/// The folder that holds the project in the Helm operator's image.
const IMAGE_FOLDER: &str = "/opt/helm/";
const VIOLATIONS_SHOWN: usize = 5;
/// The stack that the validator needs for a schema and values as deep as the limits allow.
const STACK: usize = 32 << 20;

/// Reads a file by its path in the project.
pub type ReadFile<'a> = &'a dyn Fn(&str) -> Result<Option<Vec<u8>>, Diagnostic>;

pub struct Schema {
    path: String,
    documents: Documents,
    compiled: Schemas,
    index: SchemaIndex,
}

impl Schema {
    pub fn compile(path: String, bytes: &[u8], read: ReadFile) -> Result<Self, Diagnostic> {
        let invalid = |error: CompileError| {
            let cause = match &error {
                CompileError::ValidationError { src, .. } => violations(src, ""),
                _ => format!("{error:#}"),
            };
            Diagnostic::new(Code::InvalidChart, &path, format!("this is no valid JSON Schema: {cause}"))
        };
        let mut compiler = Compiler::new();
        // A loader that knows no scheme. Each file that the compiler misses is handed to it below.
        compiler.use_loader(Box::new(SchemeUrlLoader::new()));
        let mut compiled = Schemas::new();
        let mut documents = Documents::default();
        let (mut url, mut document) = (Url::parse(OWN_URL).expect("it is a URL"), parse_json(&path, bytes)?);
        for _ in 0..limits::SCHEMA_FILES {
            compiler.add_resource(url.as_str(), document.clone()).map_err(invalid)?;
            documents.add(url, document);
            (url, document) = match compiler.compile(OWN_URL, &mut compiled) {
                Ok(index) => return Ok(Self { path, documents, compiled, index }),
                Err(CompileError::LoadUrlError { url, .. }) => referred(&path, &url, read)?,
                Err(error) => return Err(invalid(error)),
            };
        }
        let message = format!("the schema is in more than {} files", limits::SCHEMA_FILES);
        Err(Diagnostic::new(Code::LimitExceeded, path, message))
    }

    pub fn document(&self) -> &Value {
        self.documents.first()
    }

    /// `prefix` leads from the top of the release's values to these, such as `redis.`.
    pub fn check(&self, values: &Value, prefix: &str, budget: &mut Budget) -> Result<(), Diagnostic> {
        stacker::grow(STACK, || {
            self.documents.pay_for(values, budget).map_err(|fault: Fault| fault.into_diagnostic(&self.path))?;
            self.compiled.validate(values, self.index).map_err(|error| {
                let message = format!("the values do not fit this schema: {}", violations(&error, prefix));
                Diagnostic::new(Code::ChartRefused, &self.path, message)
            })
        })
    }
}

fn parse_json(path: &str, bytes: &[u8]) -> Result<Value, Diagnostic> {
    let file = TextFile::decode(path, bytes)?;
    serde_json::from_str(&file.text)
        .map_err(|error| file.line(error.line()).problem(Code::InvalidChart, format!("this is not JSON: {error}")))
}

/// The document that the schema at `path` refers to. The root of a `file:` URL is the project's folder.
fn referred(path: &str, url: &str, read: ReadFile) -> Result<(Url, Value), Diagnostic> {
    let problem = |why: String| Diagnostic::new(Code::InvalidChart, path, format!("the schema refers to {url}, {why}"));
    let url = Url::parse(url).ok().filter(|url| url.scheme() == "file").ok_or_else(|| {
        problem("and yop fetches nothing".to_owned())
            .help("put that file in the project, and refer to it as file:///PATH, from the project's folder")
    })?;
    let absolute = path::clean(&percent_decode_str(url.path()).decode_utf8_lossy());
    let name = absolute.strip_prefix(IMAGE_FOLDER).unwrap_or(absolute.trim_start_matches('/'));
    let bytes = read(name)?.ok_or_else(|| problem(format!("but the project has no file {name}")))?;
    Ok((url, parse_json(name, &bytes)?))
}

/// The innermost causes, each with the path of its value.
fn violations(error: &ValidationError, prefix: &str) -> String {
    let mut found: Vec<String> = Vec::new();
    let mut pending = vec![error];
    while let Some(error) = pending.pop().filter(|_| found.len() <= VIOLATIONS_SHOWN) {
        pending.extend(error.causes.iter().rev());
        if error.causes.is_empty() {
            let at =
                format!("{prefix}{}", error.instance_location.to_string().trim_start_matches('/').replace('/', "."));
            let at = Some(at.trim_end_matches('.')).filter(|at| !at.is_empty()).unwrap_or("the top");
            let text = shorten(&format!("at {at}, {}", explain(&error.kind)), 300);
            found.extend((!found.contains(&text)).then_some(text));
        }
    }
    found.iter_mut().skip(VIOLATIONS_SHOWN).for_each(|last| *last = "and more".to_owned());
    found.join("; ")
}

/// It quotes no text of the values, which may be a password.
fn explain(kind: &ErrorKind) -> String {
    match kind {
        ErrorKind::Pattern { want, .. } => format!("the text must match {want}"),
        ErrorKind::Format { want, .. } => format!("the text must have the format {want}"),
        _ => kind.to_string(),
    }
}
