//! package.yaml: what the operator is called, and what a chart or a catalog says about it.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use semver::Version;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::Url;

use super::document::{Document, at};
use super::files::{FileSystem, tidy_path, unreadable};
use crate::model::diagnostic::{Code, Diagnostic, OrReport};
use crate::model::names::is_dns_label;
use crate::model::path::Segment;

/// It stands beside watches.yaml. The running operator never reads it.
pub const PACKAGE_FILE: &str = "package.yaml";

/// The names of a Service and of a shard's Lease start with the operator's, and must fit in 63 characters.
pub const LONGEST_NAME: usize = 50;

/// The endings of the icons that catalogs show, each with its media type.
const ICON_TYPES: [(&str, &str); 5] = [
    (".svg", "image/svg+xml"),
    (".png", "image/png"),
    (".jpg", "image/jpeg"),
    (".jpeg", "image/jpeg"),
    (".gif", "image/gif"),
];

/// What the operator is called, and what a chart or a catalog says about it.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
#[schemars(rename = "Package")]
pub struct WrittenPackage {
    /// The name of the operator's Deployment, roles and Lease, and of its chart and its OLM package.
    name: Option<String>,
    /// A semantic version, such as 1.2.0. Default: 0.1.0.
    version: Option<String>,
    /// What the operator does. Its first paragraph is the summary, and the rest may be Markdown.
    description: Option<String>,
    /// The name that a catalog shows.
    display_name: Option<String>,
    /// An .svg, .png, .jpg or .gif file, relative to this one. For a chart, a URL will do.
    icon: Option<String>,
    /// Whom to write to.
    maintainers: Vec<Maintainer>,
    /// Who publishes the operator.
    provider: Option<Provider>,
    /// Pages about the operator. The first is its home.
    links: Vec<Link>,
    /// The version that OLM upgrades from.
    replaces: Option<String>,
    /// If true, whoever has `view`, `edit` or `admin` in a namespace has it for the operator's kinds too.
    aggregate_roles: bool,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Maintainer {
    pub name: String,
    pub email: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub name: String,
    pub url: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Link {
    pub name: String,
    pub url: String,
}

pub enum Icon {
    File {
        media_type: &'static str,
        base64: String,
    },
    /// Only a chart can show this.
    Url(String),
}

pub struct Package {
    pub name: Option<String>,
    pub version: Version,
    pub description: Option<String>,
    pub display_name: Option<String>,
    pub icon: Option<Icon>,
    pub maintainers: Vec<Maintainer>,
    pub provider: Option<Provider>,
    pub links: Vec<Link>,
    pub replaces: Option<Version>,
    pub aggregate_roles: bool,
}

impl Package {
    /// A project without the file has the defaults.
    pub fn load(fs: &dyn FileSystem) -> Result<Self, Vec<Diagnostic>> {
        let document = document(fs).map_err(|problem| vec![problem])?;
        let mut problems = Vec::new();
        let written: WrittenPackage = document.typed(&[], &mut problems).unwrap_or_default();
        problems.extend(faults(&document, &written));

        let version = written.version.and_then(|text| version_at(&document, "version", &text).or_report(&mut problems));
        // `replaces` may also be written as OLM names a version: NAME.v1.2.0.
        let in_olm = format!("{}.v", written.name.as_deref().unwrap_or_default());
        let replaces = written.replaces.as_deref().map(|text| text.strip_prefix(&in_olm).unwrap_or(text));
        let package = Self {
            version: version.unwrap_or(Version::new(0, 1, 0)),
            replaces: replaces.and_then(|text| version_at(&document, "replaces", text).or_report(&mut problems)),
            icon: written.icon.and_then(|path| icon(fs, &document, &path).or_report(&mut problems)),
            name: written.name,
            description: written.description.filter(|text| !text.trim().is_empty()),
            display_name: written.display_name.filter(|text| !text.trim().is_empty()),
            maintainers: written.maintainers,
            provider: written.provider,
            links: written.links,
            aggregate_roles: written.aggregate_roles,
        };
        if problems.is_empty() && package.replaces.as_ref().is_some_and(|earlier| *earlier >= package.version) {
            let message = format!("`replaces` must be lower than the version, which is {}", package.version);
            let problem = document.problem(Code::InvalidValue, &at!["replaces"], message);
            problems.push(problem.help("name the version that you published last"));
        }
        Diagnostic::sort(&mut problems);
        if problems.is_empty() { Ok(package) } else { Err(problems) }
    }

    /// The first paragraph of the description that is no heading, on one line.
    pub fn summary(&self) -> Option<String> {
        let lines = self.description.as_ref()?.lines().map(str::trim);
        let lines = lines.skip_while(|line| line.is_empty() || line.starts_with('#'));
        Some(Vec::from_iter(lines.take_while(|line| !line.is_empty())).join(" ")).filter(|text| !text.is_empty())
    }
}

/// Reads package.yaml. The value is always a map, even if the file is empty or absent.
fn document(fs: &dyn FileSystem) -> Result<Document, Diagnostic> {
    let mut document = Document::read(fs, PACKAGE_FILE)?.unwrap_or_else(|| Document::empty(PACKAGE_FILE));
    match document.value {
        Value::Object(_) => {}
        Value::Null => document.value = json!({}),
        _ => return Err(document.problem(Code::InvalidValue, &[], "the file must be a map, such as `name: shop`")),
    }
    // YAML reads 1.0 as a number. Its fault is that it is too short, which quotes would not mend.
    for key in ["version", "replaces"] {
        if let Some(number) = document.value.get_mut(key).filter(|value| value.is_number()) {
            *number = number.to_string().into();
        }
    }
    Ok(document)
}

pub fn check_operator_name(name: &str) -> Result<(), String> {
    if is_dns_label(name) && name.len() <= LONGEST_NAME && name.starts_with(|first: char| first.is_ascii_lowercase()) {
        return Ok(());
    }
    Err(format!("a name starts with a letter, and has at most {LONGEST_NAME} lower-case letters, digits and -"))
}

/// The values that Kubernetes, Helm or OLM would refuse.
fn faults(document: &Document, written: &WrittenPackage) -> Vec<Diagnostic> {
    const NO_NAME: &str = "this name is empty; write one, or remove the entry";
    const NO_URL: &str = "write a whole URL, such as https://example.com/docs";
    let mut faults = Vec::new();
    let mut require = |holds: bool, at: &[Segment], why: &str| {
        faults.extend((!holds).then(|| document.problem(Code::InvalidValue, at, why)));
    };
    for (index, Maintainer { name, email }) in written.maintainers.iter().enumerate() {
        require(!name.trim().is_empty(), &at!["maintainers", index, "name"], NO_NAME);
        require(is_address(email), &at!["maintainers", index, "email"], "write an address such as team@example.com");
    }
    for (index, Link { name, url }) in written.links.iter().enumerate() {
        require(!name.trim().is_empty(), &at!["links", index, "name"], NO_NAME);
        require(is_url(url), &at!["links", index, "url"], NO_URL);
    }
    if let Some(Provider { name, url }) = &written.provider {
        require(!name.trim().is_empty(), &at!["provider", "name"], NO_NAME);
        require(url.as_deref().is_none_or(is_url), &at!["provider", "url"], NO_URL);
    }
    if let Some(Err(why)) = written.name.as_deref().map(check_operator_name) {
        faults.push(document.problem(Code::InvalidValue, &at!["name"], why));
    }
    faults
}

fn is_address(email: &str) -> bool {
    let is_word = |word: &str| !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "+-_'".contains(c));
    email
        .split_once('@')
        .is_some_and(|(user, host)| host.contains('.') && user.split('.').chain(host.split('.')).all(is_word))
}

fn is_url(text: &str) -> bool {
    Url::parse(text).is_ok_and(|url| url.has_host())
}

/// A version may start with a `v`, as its tag in git does.
fn version_at(document: &Document, key: &str, text: &str) -> Result<Version, Diagnostic> {
    Version::parse(text.strip_prefix('v').unwrap_or(text)).map_err(|_| {
        let problem = document.problem(Code::InvalidValue, &at![key], format!("`{key}` must be a semantic version"));
        problem.help("write three numbers, such as 1.2.0 or 1.2.0-rc.1")
    })
}

fn icon(fs: &dyn FileSystem, document: &Document, path: &str) -> Result<Icon, Diagnostic> {
    if is_url(path) {
        return Ok(Icon::Url(path.to_owned()));
    }
    let refusal = |code, message: String| {
        let help = "name an .svg, .png, .jpg or .gif file in the project";
        document.problem(code, &at!["icon"], message).help(help)
    };
    let Some((_, media_type)) = ICON_TYPES.iter().find(|(ending, _)| path.to_lowercase().ends_with(ending)) else {
        return Err(refusal(Code::InvalidValue, "catalogs show no picture of this type".into()));
    };
    match fs.read(tidy_path(path)).map_err(|cause| unreadable(path, cause))? {
        Some(bytes) if !bytes.is_empty() => Ok(Icon::File { media_type, base64: BASE64_STANDARD.encode(bytes) }),
        _ => Err(refusal(Code::MissingFile, format!("there is no picture at {path}"))),
    }
}
