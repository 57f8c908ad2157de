//! Helm charts, rendered as Helm 3.18 renders them.
//!
//! Start reading at `chart/render.rs`. Whatever a chart can learn of the world comes in through `facts.rs`.

// Each imports only from those above it.
mod fault;

mod go;

mod site;

mod facts;

mod formats;

mod functions;

mod template;

mod chart;

#[cfg(test)]
mod tests;

pub use chart::{
    Allowance, Chart, ChartFiles, ChartObject, ChartOutput, HOOK_ANNOTATION, Hook, HookEvent, IgnoreRules, Origin,
    Role, SettingError, StoredRelease, install_rank, set_string,
};
pub use facts::{
    Alphabet, Capabilities, Certificate, CertificateRequest, Draw, Facts, KeyType, LookupRequest, Offline, Release,
    Situation, is_placeholder, placeholder_for, placeholder_pem,
};
pub use go::path::clean as clean_path;
