//! The structs that a template can meet, such as `.Chart` and a certificate.

use std::rc::Rc;

use super::value::Value;

/// A struct, or a pointer to one.
pub struct Record {
    pub of: RecordType,
    pub fields: Vec<Field>,
}

pub struct Field {
    pub name: &'static str,
    /// Its tag for JSON: a key, with `,omitempty` if it is left out when empty. An embedded struct has none.
    pub tag: &'static str,
    pub value: Value,
}

#[derive(Clone, Copy, PartialEq)]
pub enum RecordType {
    Chart,
    Metadata,
    Maintainer,
    Dependency,
    Capabilities,
    KubeVersion,
    HelmVersion,
    Certificate,
}

impl RecordType {
    pub fn name(self) -> &'static str {
        match self {
            Self::Chart => "struct { chart.Metadata; IsRoot bool }",
            Self::Metadata => "chart.Metadata",
            Self::Maintainer => "*chart.Maintainer",
            Self::Dependency => "*chart.Dependency",
            Self::Capabilities => "*chartutil.Capabilities",
            Self::KubeVersion => "chartutil.KubeVersion",
            Self::HelmVersion => "version.BuildInfo",
            Self::Certificate => "sprig.certificate",
        }
    }

    pub fn is_pointer(self) -> bool {
        self.name().starts_with('*')
    }

    /// A record of this type. Each field is its name, its tag and its value.
    pub fn with(self, fields: impl IntoIterator<Item = (&'static str, &'static str, Value)>) -> Value {
        let fields = fields.into_iter().map(|(name, tag, value)| Field { name, tag, value }).collect();
        Value::Record(Rc::new(Record { of: self, fields }))
    }
}

impl Record {
    /// Its fields, with those of an embedded struct in its place.
    pub fn flattened(&self) -> Vec<&Field> {
        let mut fields = Vec::new();
        for field in &self.fields {
            match &field.value {
                Value::Record(embedded) if field.tag.is_empty() => fields.extend(&embedded.fields),
                _ => fields.push(field),
            }
        }
        fields
    }

    pub fn field(&self, name: &[u8]) -> Option<&Value> {
        self.fields.iter().find_map(|field| match &field.value {
            value if field.name.as_bytes() == name => Some(value),
            Value::Record(embedded) if field.tag.is_empty() => embedded.field(name),
            _ => None,
        })
    }
}
