//! What follows from a project: CRDs, RBAC, and the operator as manifests, a chart or an OLM bundle; and schemas for
//! editors.

mod chart;
mod crds;
mod deploy;
mod file;
pub mod olm;
mod rbac;
mod schemas;
mod site;

pub use chart::chart_files;
pub use crds::{crd, crd_files, crd_of_first_release, crds_to_install, is_generated, status_schema};
pub use deploy::{deploy_files, rbac_file};
pub use file::{GeneratedFile, HEADER};
pub use rbac::{KeptRules, Permissions, guessed_plurals, permissions};
pub use schemas::schema_files;
pub use site::{Site, default_name};
