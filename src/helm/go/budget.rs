//! What bounds the time and the memory of one rendering.

use super::value::Value;
use crate::helm::fault::{Fault, Result};
use crate::model::limits::{self, VALUE_DEPTH};

/// Bytes that may be made for one unit of fuel. With the fuel, this bounds the memory of a rendering.
const BYTES_MADE: usize = 16;
/// Bytes that may be read for one unit of fuel.
const BYTES_READ: usize = 64;
/// Fuel for a new item of a list or a map, in step with its memory.
const ITEM: usize = 4;
/// Fuel for a new map, which has room for several entries from the start.
const MAP: usize = 24;

pub struct Budget {
    fuel: u64,
}

impl Default for Budget {
    fn default() -> Self {
        Self { fuel: limits::CHART_FUEL }
    }
}

impl Budget {
    pub fn spend(&mut self, units: usize) -> Result<()> {
        self.fuel = self.fuel.checked_sub(units as u64).ok_or_else(|| {
            Fault::limit(format!("the chart takes more than {} units of work", limits::CHART_FUEL))
                .help("look for a loop or a recursion that is too long, or a value that is too large")
        })?;
        Ok(())
    }

    pub fn read_text(&mut self, bytes: usize) -> Result<()> {
        self.spend(bytes / BYTES_READ)
    }

    pub fn make_text(&mut self, bytes: usize) -> Result<()> {
        check_size(bytes)?;
        self.spend(bytes / BYTES_MADE)
    }

    pub fn make_items(&mut self, count: usize) -> Result<()> {
        self.spend(count.saturating_mul(ITEM))
    }

    pub fn make_map(&mut self) -> Result<()> {
        self.spend(MAP)
    }

    /// Pays for the memory of all the lists and maps in a value.
    pub fn make_value(&mut self, value: &Value) -> Result<()> {
        let price = self.walk(value)?;
        self.spend(price * ITEM)
    }

    /// Pays for printing, copying or comparing all of a value, and returns the price.
    ///
    /// It refuses a value that contains itself or is nested too deep. So code may recurse into a value that has been
    /// *walked* without any check of its own.
    pub fn walk(&mut self, value: &Value) -> Result<usize> {
        let before = self.fuel;
        if self.is_cyclic(value)? {
            return Err(Fault::limit("a map contains itself").help("look for a `set` or a `merge` that puts it there"));
        }
        Ok((before - self.fuel) as usize)
    }

    /// Pays as [`Self::walk`] does, but a map that contains itself gives `true` and no error.
    pub fn is_cyclic(&mut self, value: &Value) -> Result<bool> {
        self.has_cycle(value, &mut Vec::new())
    }

    /// `above` has the address of each map on the way here, and 0 for each list.
    fn has_cycle(&mut self, value: &Value, above: &mut Vec<usize>) -> Result<bool> {
        let address = match value {
            Value::Text(bytes) | Value::Bytes(bytes) => return self.read_text(bytes.len()).map(|()| false),
            Value::Map(map) if map.len() > 0 && above.contains(&map.address()) => return Ok(true),
            Value::Map(map) => map.address(),
            Value::List(_) | Value::Record(_) => 0,
            _ => return Ok(false),
        };
        if above.len() == VALUE_DEPTH {
            return Err(Fault::limit(format!("a value is nested deeper than {VALUE_DEPTH} levels")));
        }
        above.push(address);
        let mut any = |inner: &mut dyn Iterator<Item = (usize, &Value)>| {
            for (key_bytes, value) in inner {
                self.spend(2 + key_bytes / BYTES_READ)?;
                if self.has_cycle(value, above)? {
                    return Ok(true);
                }
            }
            Ok(false)
        };
        let found = match value {
            Value::Map(map) => map.read(|entries| any(&mut entries.iter().map(|(key, value)| (key.len(), value)))),
            Value::List(list) => any(&mut list.items().iter().map(|item| (0, item))),
            Value::Record(record) => any(&mut record.fields.iter().map(|field| (0, &field.value))),
            _ => Ok(false),
        };
        above.pop();
        found
    }
}

/// Refuses a text of this size, which is best done before it is made.
pub fn check_size(bytes: usize) -> Result<()> {
    if bytes > limits::OUTPUT_BYTES {
        return Err(Fault::limit(format!("a text is larger than {} MiB", limits::OUTPUT_BYTES >> 20)));
    }
    Ok(())
}

/// A text that is being written, and cannot grow past the limit.
#[derive(Default)]
pub struct Output(Vec<u8>);

impl Output {
    pub fn push(&mut self, text: impl AsRef<[u8]>) -> Result<()> {
        let text = text.as_ref();
        check_size(self.0.len() + text.len())?;
        self.0.extend_from_slice(text);
        Ok(())
    }

    pub fn repeat(&mut self, byte: u8, count: usize) -> Result<()> {
        check_size(self.0.len().saturating_add(count))?;
        self.0.resize(self.0.len() + count, byte);
        Ok(())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn into_bytes(self) -> Vec<u8> {
        self.0
    }
}

impl From<Output> for Value {
    fn from(output: Output) -> Self {
        output.0.into()
    }
}
