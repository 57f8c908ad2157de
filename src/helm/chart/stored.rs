//! A release as Helm stores it: one Secret for each revision, with JSON that is zipped and twice in base64.

use std::io::Read;
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::read::GzDecoder;
use serde::Deserialize;
use serde_json::Value;

use super::output::{self, ChartObject, Origin};
use crate::helm::fault::Source;
use crate::model::json::JsonExt;
use crate::model::limits;
use crate::model::object::Object;

/// One revision of a release.
pub struct StoredRelease {
    pub revision: u64,
    pub is_deployed: bool,
    pub chart_name: String,
    pub chart_version: String,
    /// The values that it was given.
    pub values: Value,
    /// Its manifest, which has no hooks.
    pub objects: Vec<ChartObject>,
    pub has_delete_hooks: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Written {
    version: u64,
    info: Value,
    chart: WrittenChart,
    config: Value,
    manifest: String,
    hooks: Vec<Value>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct WrittenChart {
    metadata: Value,
}

impl StoredRelease {
    pub const SECRET_TYPE: &str = "helm.sh/release.v1";

    /// `None` if the Secret is damaged. No more is said, as any part of it may be secret.
    pub fn read(secret: &Object) -> Option<Self> {
        let zipped = BASE64_STANDARD.decode(BASE64_STANDARD.decode(secret.text("/data/release")).ok()?).ok()?;
        let mut json = Vec::new();
        GzDecoder::new(&zipped[..]).take(limits::RELEASE_BYTES).read_to_end(&mut json).ok()?;
        let Written { version, info, chart, config, manifest, hooks } = serde_json::from_slice(&json).ok()?;
        let origin = Origin(Arc::new(Source { path: None, text: Default::default() }));
        let mut events = hooks.iter().flat_map(|hook| hook.list("/events"));
        Some(Self {
            revision: version,
            is_deployed: info["status"] == "deployed",
            chart_name: chart.metadata.field("name").to_owned(),
            chart_version: chart.metadata.field("version").to_owned(),
            values: config,
            objects: output::without_repeats(output::in_install_order(
                output::documents(manifest.as_bytes(), &origin).ok()?,
            )),
            has_delete_hooks: events.any(|event| event == "pre-delete" || event == "post-delete"),
        })
    }
}
