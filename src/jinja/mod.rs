//! Jinja templates in which literal text is structure and every `{{ }}` is one value.

mod ansible;
mod context;
mod data;
mod depth;
mod errors;
mod expr;
mod files;
mod filters;
mod guards;
mod habits;
mod helpers;
mod joining;
mod parsed;
mod patterns;
mod references;
mod rewrite;
mod slots;
mod spelled;
mod tags;
mod templates;
#[cfg(test)]
mod tests;
mod values;

pub use context::{Context, LazyVariables};
pub use data::{Data, Hidden};
pub use expr::Expr;
pub use files::{BinaryFiles, TemplateFiles, is_helper, is_yaml, may_be_binary};
pub use references::Reference;
pub use spelled::Spelled;
pub use tags::{Tag, TagKind, tags};
pub use templates::Templates;
pub use values::{UNKNOWN, settle_nulls};
