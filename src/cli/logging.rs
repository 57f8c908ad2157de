//! The log: text for people, or one flat JSON object a line.

use std::fmt;

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::{JsonFields, Writer};
use tracing_subscriber::fmt::{FmtContext, FormatEvent, FormattedFields};
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::registry::LookupSpan;
use tracing_subscriber::util::SubscriberInitExt;

use crate::host::colors::Palette;

/// Only yop's own lines are logged. kube's can quote the body of a Secret.
pub fn start_logging(level: LevelFilter, json: bool) {
    let layer =
        tracing_subscriber::fmt::layer().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    let only_ours = Targets::new().with_target("yop", level);
    let registry = tracing_subscriber::registry().with(only_ours);
    match json {
        true => registry.with(layer.fmt_fields(JsonFields::new()).event_format(FlatJson)).init(),
        false => registry.with(layer.with_ansi(Palette::of(&std::io::stderr()).colored)).init(),
    }
}

/// One flat object a line. tracing's own JSON format nests a span's fields, and uses the key `name` for the span's name,
/// which yop needs for the resource's.
struct FlatJson;

struct Line(Map<String, Value>);

impl Visit for Line {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().to_owned(), value.into());
    }
}

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, JsonFields> for FlatJson {
    fn format_event(
        &self,
        context: &FmtContext<'_, S, JsonFields>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let of_span = context
            .lookup_current()
            .and_then(|span| serde_json::from_str(span.extensions().get::<FormattedFields<JsonFields>>()?).ok());
        let mut line = Line(of_span.unwrap_or_default());
        line.0.insert("timestamp".into(), format!("{:.6}", jiff::Timestamp::now()).into());
        line.0.insert("level".into(), event.metadata().level().as_str().into());
        event.record(&mut line);
        writeln!(out, "{}", Value::from(line.0))
    }
}
