//! A project's files, checked and compiled once. Later stages take only the types made here.

mod bundle;
mod bundle_files;
mod cases;
mod certificates;
mod charts;
mod compiler;
mod dependence;
mod document;
mod environment;
mod files;
mod imports;
mod inputs;
mod known_kinds;
mod load;
pub mod manifest;
mod object_settings;
mod outputs;
mod overrides;
mod package;
mod policy;
mod resources;
mod rollout;
mod rules;
mod served_kind;
mod sources;
#[cfg(test)]
pub mod tests;
mod unmanaged;
mod validations;
mod versions;
mod watches;

pub use bundle::{Bundle, LATER_VARIABLES, VARIABLES};
pub use cases::{Case, Expected, Pattern, Suite, WrittenCase};
pub use certificates::CertificateSpec;
pub use charts::{ChartSource, load_chart};
pub use environment::{Environment, Fallback, Variables, required_variables};
pub use files::{ByteFiles, Entries, EntryType, FileSystem, MemoryFiles, read, tidy_path, unreadable, yaml_files};
pub use inputs::{GeneratedSecret, Input, InputPick, SecretShape};
pub use known_kinds::{KnownKind, known_kinds};
pub use load::{Project, VENDOR};
pub use manifest::{KeyPairType, OnFailure, Prune, ResultFormat, Update};
pub use object_settings::ObjectFilter;
pub use outputs::{ConditionSpec, FieldSource, StatusField};
pub use package::{Icon, LONGEST_NAME, PACKAGE_FILE, Package, WrittenPackage, check_operator_name};
pub use policy::{Hook, Policy};
pub use resources::objects_in;
#[cfg(test)]
pub use rollout::Budget;
pub use rollout::{Rollout, RolloutStep};
pub use rules::{Checks, Operand, Rule, Test};
pub use served_kind::ServedKind;
pub use sources::Source;
pub use watches::{WatchesEntry, naming_faults};
