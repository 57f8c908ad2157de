//! `yopctl render`.

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::files::{read_objects, read_resources};
use super::flags::{ProjectArgs, dns_label};
use super::outcome::{CommandError, CommandResult, note, print};
use crate::helm::Capabilities;
use crate::jinja::UNKNOWN;
use crate::model::yaml;
use crate::project::ServedKind;
use crate::reconcile::UnknownRendering;
use crate::tools::preview::{Preview, PreviewedObject, PreviewedObjects};

/// Print the children of resources, without a cluster
#[derive(clap::Args)]
#[command(after_help = "Examples:
  yopctl render shop.yaml
  yopctl render shop.yaml --with deployment.yaml --status
  yopctl render cache.yaml --kube-version 1.30 --api-versions monitoring.coreos.com/v1
  kubectl get webapp shop -o yaml | yopctl render -")]
pub struct Args {
    /// Files with resources; - is stdin
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// A file with inputs, with what a chart looks up, or with the live state of children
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
    /// The version of Kubernetes that charts and `cluster` see [default: v1.33.0]
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// More APIs that charts and `cluster` see, each as group/version or group/version/Kind
    #[arg(short, long, value_name = "API", value_delimiter = ',')]
    api_versions: Vec<String>,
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
    let capabilities = Capabilities::offline(args.kube_version.as_deref(), &args.api_versions)
        .map_err(|error| CommandError::usage(format!("--kube-version: {error}")))?;
    // The process ends with this command, and freeing a chart would take a twentieth of its time.
    let project = ManuallyDrop::new(project.load()?);
    let given = read_objects(&args.with)?;
    let mut documents = Vec::new();
    let mut problems = Vec::new();
    let resources = read_resources(&project, &args.files, &args.namespace)?;
    for (served, resource) in &resources {
        if !served.has_resource(resource) {
            note(&format!(
                "{} does not match the `selector` of {}, so it gets nothing from that",
                resource.id(),
                served.bundle.label()
            ));
            continue;
        } else if !served.selector.matches(resource) {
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
            capabilities: &capabilities,
            results: None,
        };
        if args.status {
            documents.push((resource.id().to_string(), preview.status()));
            continue;
        }
        match preview.objects() {
            Ok(rendered) => {
                explain(served, &rendered);
                for PreviewedObject { object, source, origin } in rendered.objects {
                    let file = origin.map_or_else(|| source_file(served, &source), |origin| origin.path().to_owned());
                    documents.push((file.replace(['\n', '\r'], " "), object.into_value()));
                }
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

/// The file of a template, the path of a chart, or bundle.yaml for a Secret that yop makes itself.
fn source_file(served: &ServedKind, name: &str) -> String {
    let bundle = &served.bundle;
    bundle.source(name).map_or_else(|| bundle.document.file.name.clone(), |source| bundle.place_of(source, "").file)
}

/// Says where the preview differs from what a cluster would get.
fn explain(served: &ServedKind, rendered: &PreviewedObjects) {
    if rendered.is_finished {
        note("the resource is finished, so nothing is rendered for it");
    }
    if rendered.has_draws {
        note("a chart's random values, keys and certificates show as placeholders");
    }
    if rendered.has_generated_secrets {
        note("a generated secret shows as PLACEHOLDER, unless --with supplies its Secret");
    }
    for UnknownRendering { source: template, is_shown } in &rendered.unknown {
        let effect = if *is_shown { format!("which shows as {UNKNOWN}") } else { "so it is left out".to_owned() };
        note(&format!(
            "{} reads a field that the cluster sets, {effect}; supply the live child with --with",
            source_file(served, template)
        ));
    }
}
