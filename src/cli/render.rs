//! `yopctl render`.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::files::{read_objects, read_resources};
use super::flags::{ProjectArgs, dns_label};
use super::outcome::{CommandError, CommandResult, note, print};
use crate::jinja::UNKNOWN;
use crate::model::yaml;
use crate::project::ServedKind;
use crate::reconcile::UnknownRendering;
use crate::tools::preview::{Preview, PreviewedObjects};

/// Print the children of resources, without a cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:
  yopctl render shop.yaml
  yopctl render shop.yaml --with deployment.yaml --status
  kubectl get webapp shop -o yaml | yopctl render -")]
pub struct Args {
    /// Files with resources; - is stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A file with inputs, or with the live state of children
    #[arg(long, value_name = "FILE")]
    with: Vec<PathBuf>,
    /// Print the status that results, in place of the children
    #[arg(long)]
    status: bool,
    /// Preview the resource's deletion: its hooks, or with --status its status
    #[arg(long)]
    deleting: bool,
    /// The namespace of a resource that names none
    #[arg(short, long, default_value = "default", value_parser = dns_label)]
    namespace: String,
    /// JSON is one List
    #[arg(short, long, default_value = "yaml")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Yaml,
    Json,
}

pub fn run(project: &ProjectArgs, args: &Args) -> CommandResult {
    let project = project.load()?;
    let given = read_objects(&args.with)?;
    let mut documents = Vec::new();
    let mut problems = Vec::new();
    let resources = read_resources(&project, &args.files, &args.namespace)?;
    for (served, resource) in &resources {
        if !served.selector.matches(resource) {
            note(&format!(
                "{} does not match the `selector` in watches.yaml, so the operator would leave it alone",
                resource.id()
            ));
        }
        let preview = Preview {
            project: &project,
            served,
            resource,
            given: &given,
            deleting: args.deleting,
            now: jiff::Timestamp::now(),
        };
        if args.status {
            documents.push((resource.id().to_string(), preview.status()));
            continue;
        }
        match preview.objects() {
            Ok(rendered) => {
                explain(served, &rendered);
                documents.extend(
                    rendered
                        .objects
                        .into_iter()
                        .map(|(mark, object)| (source(served, &mark.source), object.into_value())),
                );
            }
            Err(found) if resources.len() == 1 => problems.extend(found),
            Err(found) => problems.extend(found.into_iter().map(|mut problem| {
                problem.message.insert_str(0, &format!("for {}: ", resource.id()));
                problem
            })),
        }
    }
    if !problems.is_empty() {
        return Err(CommandError::problems(problems));
    }
    let values = || documents.iter().map(|(_, value)| value).collect::<Vec<&Value>>();
    print(&match (args.output, &documents[..]) {
        (Format::Json, [(_, status)]) if args.status => format!("{status:#}\n"),
        (Format::Json, _) => format!("{:#}\n", json!({"apiVersion": "v1", "kind": "List", "items": values()})),
        (Format::Yaml, _) => {
            documents.iter().map(|(source, value)| format!("---\n# {source}\n{}", yaml::to_string(value))).collect()
        }
    })
}

fn source(served: &ServedKind, template: &str) -> String {
    let bundle = &served.bundle;
    bundle
        .source(template)
        .map_or(&bundle.document.file, |template| bundle.jinja.file(&template.file))
        .name
        .replace(['\n', '\r'], " ")
}

/// Says where the preview differs from what a cluster would get.
fn explain(served: &ServedKind, rendered: &PreviewedObjects) {
    if rendered.objects.iter().any(|(mark, _)| !mark.secrets.is_empty()) && !served.bundle.secrets.is_empty() {
        note("a generated secret shows as PLACEHOLDER, unless --with supplies its Secret");
    }
    for UnknownRendering { source: template, is_shown } in &rendered.unknown {
        let effect = if *is_shown { format!("which shows as {UNKNOWN}") } else { "so it is left out".to_owned() };
        note(&format!(
            "{} reads a field that the cluster sets, {effect}; supply the live child with --with",
            source(served, template)
        ));
    }
}
