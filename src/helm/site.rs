//! Tells apart the places in a file from which a chart asks for a random value.

use super::go::text::lossy;
use super::go::{Text, Value};

/// The longest text that is taken for the name of a turn of a `range`.
const NAME_BYTES: usize = 63;

/// The way from the file that is being rendered to the call that is being made.
///
/// It has no offsets and no counts of what has run. So it stays the same when the chart is edited elsewhere, and when
/// the values switch another call on or off. Clusters store hashes of it, so its text is fixed.
#[derive(Default)]
pub struct Site(Vec<Step>);

pub struct Step {
    name: Option<Text>,
    twins_before: Twins,
}

/// A count of twins. Two calls in one file or `define` are twins if they call the same function, and their first
/// arguments are the same literal number or string, or are both something else.
pub type Twins = u32;

impl Step {
    /// `template` is the one that the call runs, if that has a name.
    pub fn call(template: Option<Text>, twins_before: Twins) -> Self {
        Self { name: template, twins_before }
    }

    /// One turn of a `range`. It is named by its key, or in a list by the item or the item's `name`, if that is a short
    /// text.
    pub fn turn(key: &Value, item: &Value) -> Self {
        let name = match (key, item) {
            (Value::Text(_), _) => key.clone(),
            (_, Value::Map(map)) => map.index(b"name"),
            _ => item.clone(),
        };
        match name {
            Value::Text(name) if name.len() <= NAME_BYTES => Self::call(Some(name), 0),
            _ => Self::call(None, 0),
        }
    }
}

impl Site {
    pub fn enter(&mut self, step: Step) {
        self.0.push(step);
    }

    pub fn leave(&mut self) {
        self.0.pop();
    }

    /// How many bytes of names [`Self::describe`] reads.
    pub fn size(&self) -> usize {
        self.0.iter().map(|step| 1 + step.name.as_ref().map_or(0, |name| name.len())).sum()
    }

    pub fn describe(&self) -> String {
        let describe = |step: &Step| {
            let name = lossy(step.name.as_deref().unwrap_or_default());
            format!("/{name}#{}", step.twins_before)
        };
        self.0.iter().map(describe).collect()
    }
}
