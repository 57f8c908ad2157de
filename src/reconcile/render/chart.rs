//! Runs a chart for one resource.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::expressions::{evaluate, evaluate_flag, evaluate_text};
use super::lookups::{Found, Lookups, as_result};
use super::variables::effective_spec;
use crate::helm::{
    Capabilities, Certificate, CertificateRequest, ChartObject, Draw, Facts, LookupRequest, Offline, Release, Situation,
};
use crate::jinja::Context;
use crate::model::diagnostic::{Code, Diagnostic};
use crate::model::json::type_name;
use crate::project::ChartSource;

/// What a chart has asked for while it ran.
#[derive(Default)]
pub struct Asked {
    pub lookups: BTreeMap<LookupRequest, Found>,
    /// It got a placeholder for a random value, a key or a certificate.
    pub has_placeholders: bool,
}

/// The world as a chart sees it.
pub struct ChartFacts<'a> {
    pub lookups: Lookups<'a>,
    pub now: Timestamp,
    pub asked: Asked,
}

impl Facts for ChartFacts<'_> {
    fn lookup(&mut self, request: &LookupRequest) -> Result<Option<Value>, String> {
        let found = self.asked.lookups.entry(request.clone()).or_insert_with(|| self.lookups.found(request));
        found.as_ref().map(|objects| as_result(request, objects)).map_err(String::clone)
    }

    fn draw(&mut self, draw: &Draw) -> Result<Vec<u8>, String> {
        self.asked.has_placeholders = true;
        Offline.draw(draw)
    }

    fn certificate(&mut self, request: &CertificateRequest) -> Result<Certificate, String> {
        self.asked.has_placeholders = true;
        Offline.certificate(request)
    }
}

pub fn render_chart(
    source: &ChartSource,
    context: &Context,
    facts: &mut ChartFacts,
) -> Result<Vec<ChartObject>, Diagnostic> {
    let Lookups { setup, parent, .. } = facts.lookups;
    let bundle = setup.bundle();
    if source.when.is_some() && evaluate_flag(bundle, source.when.as_ref(), context)? != Some(true) {
        return Ok(Vec::new());
    }
    let values = match &source.values {
        None => effective_spec(setup.served, parent),
        Some(expr) => match evaluate(bundle, expr, context)?.unwrap_or_else(|| json!({})) {
            values if values.is_object() => values,
            other => {
                let message = format!("a chart's values must be a map, and this is {}", type_name(&other));
                return Err(bundle.jinja.place(expr).problem(Code::InvalidValue, message));
            }
        },
    };
    let name = evaluate_text(bundle, source.release.as_ref(), context)?;
    let release =
        Release { name: name.as_deref().unwrap_or(parent.name()), namespace: parent.namespace().unwrap_or_default() };
    let assumed = Capabilities::default();
    let situation = Situation { release, capabilities: setup.capabilities.unwrap_or(&assumed), now: facts.now };
    source.chart.render(&values, situation, facts)
}
