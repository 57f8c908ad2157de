//! JSON Schemas of the files that an author writes, for editors.

use schemars::JsonSchema;
use schemars::generate::SchemaSettings;

use super::file::{GeneratedFile, json_schema};
use crate::project::{WatchesEntry, WrittenCase, WrittenPackage, manifest};

pub fn schema_files() -> Vec<GeneratedFile> {
    vec![
        file::<Vec<WatchesEntry>>("watches.json", "yop's watches.yaml"),
        file::<manifest::Manifest>("bundle.json", "yop's bundle.yaml"),
        file::<Vec<WrittenCase>>("test.json", "Cases for yopctl test"),
        file::<WrittenPackage>("package.json", "yop's package.yaml"),
    ]
}

fn file<T: JsonSchema>(name: &str, title: &str) -> GeneratedFile {
    let mut schema = SchemaSettings::draft07().into_generator().into_root_schema_for::<T>();
    schema.insert("title".into(), title.into());
    json_schema(name, schema.to_value())
}
