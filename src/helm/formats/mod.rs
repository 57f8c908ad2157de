//! JSON, YAML and TOML, to the byte as Helm writes them: charts put checksums of such text on their pods.

mod data;
pub mod json;
pub mod toml;
pub mod yaml;
mod yaml_keys;
pub mod yaml_reader;
mod yaml_scalar;

pub use data::{Unwritten, Written};
