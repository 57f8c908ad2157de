//! Bounds the work of checking values against a schema, before that starts: the validator cannot be stopped, and a few
//! references can double its work at each step.

use std::collections::HashMap;

use percent_encoding::percent_decode_str;
use serde_json::Value;
use url::Url;

use crate::helm::fault::{Fault, Result};
use crate::helm::go::Budget;
use crate::model::json::JsonExt;
use crate::model::limits;

const REFERENCES: [&str; 3] = ["$ref", "$dynamicRef", "$recursiveRef"];

/// A schema and those that it refers to.
#[derive(Default)]
pub struct Documents(Vec<(Url, Value)>);

impl Documents {
    pub fn add(&mut self, url: Url, document: Value) {
        self.0.push((url, document));
    }

    pub fn first(&self) -> &Value {
        &self.0[0].1
    }

    /// Pays for each pair of a subschema and a value that the validator might come to.
    pub fn pay_for(&self, values: &Value, budget: &mut Budget) -> Result<()> {
        let mut index = Index::default();
        for (url, document) in &self.0 {
            index.resources.insert(url.clone(), document);
            index.add(document, url);
        }
        Walk { index: &index, budget, under_way: Vec::new() }.visit(self.first(), values)
    }
}

/// What references need in order to be followed.
#[derive(Default)]
struct Index<'a> {
    resources: HashMap<Url, &'a Value>,
    anchors: HashMap<&'a str, Vec<&'a Value>>,
    /// For each schema that has a reference, by its address: the URL that this starts from.
    bases: HashMap<*const Value, Url>,
}

impl<'a> Index<'a> {
    fn add(&mut self, schema: &'a Value, outer: &Url) {
        let Some(keywords) = schema.as_object() else {
            return schema.list("").iter().for_each(|item| self.add(item, outer));
        };
        let id = schema["$id"].as_str().or(schema["id"].as_str()).unwrap_or_default();
        let (address, anchor) = id.split_once('#').unwrap_or((id, ""));
        let own = Some(address).filter(|address| !address.is_empty()).and_then(|address| outer.join(address).ok());
        self.resources.extend(own.clone().map(|url| (url, schema)));
        let base = own.as_ref().unwrap_or(outer);
        let recursive = if schema["$recursiveAnchor"] == true { "#" } else { "" };
        for name in [anchor, schema.field("$anchor"), schema.field("$dynamicAnchor"), recursive] {
            if !name.is_empty() {
                self.anchors.entry(name).or_default().push(schema);
            }
        }
        if REFERENCES.iter().any(|keyword| schema[keyword].is_string()) {
            self.bases.insert(schema, base.clone());
        }
        keywords.values().for_each(|inner| self.add(inner, base));
    }

    /// All that a schema's references may lead to.
    fn targets(&self, schema: &Value) -> Vec<&'a Value> {
        let Some(base) = self.bases.get(&(schema as *const Value)) else { return Vec::new() };
        let mut targets = Vec::new();
        for (keyword, reference) in REFERENCES.iter().filter_map(|keyword| Some((keyword, schema[keyword].as_str()?))) {
            let (address, fragment) = reference.split_once('#').unwrap_or((reference, ""));
            let fragment = percent_decode_str(fragment).decode_utf8_lossy();
            let resource = base.join(address).ok().and_then(|url| self.resources.get(&url));
            match resource.and_then(|resource| resource.pointer(&fragment)) {
                Some(target) => targets.push(target),
                None => targets.extend(self.anchors.get(&*fragment).into_iter().flatten()),
            }
            targets.extend(self.anchors.get("#").filter(|_| *keyword == "$recursiveRef").into_iter().flatten());
        }
        targets
    }
}

struct Walk<'a, 'b> {
    index: &'a Index<'a>,
    budget: &'b mut Budget,
    /// The addresses of each schema and value on the way here.
    under_way: Vec<(*const Value, *const Value)>,
}

impl Walk<'_, '_> {
    fn visit(&mut self, schema: &Value, value: &Value) -> Result<()> {
        let Some(keywords) = schema.as_object() else { return Ok(()) };
        let size = value.as_str().map_or(value.list("").len(), |text| text.len() / 16);
        self.budget.spend(8 + size + schema.list("/enum").len() + self.under_way.len() / 16)?;
        // The validator stops at a cycle of references too.
        if self.under_way.contains(&(schema, value)) {
            return Ok(());
        }
        if self.under_way.len() == limits::SCHEMA_DEPTH {
            return Err(Fault::limit(format!("the schema leads more than {} levels deep", limits::SCHEMA_DEPTH)));
        }
        self.under_way.push((schema, value));
        for target in self.index.targets(schema) {
            self.visit(target, value)?;
        }
        for (keyword, inner) in keywords {
            self.keyword(keyword, inner, value)?;
        }
        self.under_way.pop();
        Ok(())
    }

    fn keyword(&mut self, keyword: &str, inner: &Value, value: &Value) -> Result<()> {
        let entries = || value.as_object().into_iter().flatten();
        let mut by_name = inner.as_object().into_iter().flat_map(|map| map.values());
        match keyword {
            "allOf" | "anyOf" | "oneOf" => inner.list("").iter().try_for_each(|one| self.visit(one, value)),
            "not" | "if" | "then" | "else" => self.visit(inner, value),
            "dependencies" | "dependentSchemas" => by_name.try_for_each(|one| self.visit(one, value)),
            "properties" => entries().try_for_each(|(key, item)| {
                self.budget.spend(1)?;
                self.visit(&inner[key], item)
            }),
            "patternProperties" => {
                by_name.try_for_each(|one| entries().try_for_each(|(_, item)| self.visit(one, item)))
            }
            "additionalProperties" | "unevaluatedProperties" | "propertyNames" => {
                entries().try_for_each(|(_, item)| self.visit(inner, item))
            }
            "items" | "prefixItems" if inner.is_array() => {
                inner.list("").iter().zip(value.list("")).try_for_each(|(one, item)| self.visit(one, item))
            }
            "items" | "additionalItems" | "unevaluatedItems" | "contains" => {
                value.list("").iter().try_for_each(|item| self.visit(inner, item))
            }
            _ => self.budget.spend(inner.list("").len() / 4),
        }
    }
}
