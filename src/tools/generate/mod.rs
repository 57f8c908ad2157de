//! Manifests that follow from a project: CRDs, RBAC and the operator's own deployment; and schemas for editors.

mod crds;
mod deploy;
mod file;
mod rbac;
mod schemas;

pub use crds::{crd, crd_files, crd_of_first_release, crds_to_install, is_generated, status_schema};
pub use deploy::deploy_files;
pub use file::{GeneratedFile, HEADER};
pub use rbac::{Site, guessed_plurals, is_role, rbac};
pub use schemas::schema_files;
