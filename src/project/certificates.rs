//! `certificates`: what each is to say, and for how long.

use std::time::Duration;

use serde_json::{Value, json};

use super::compiler::Compiler;
use super::document::at;
use super::inputs::check_namespace;
use super::manifest::Manifest;
use crate::jinja::Expr;
use crate::model::diagnostic::Code;
use crate::model::json::JsonExt;
use crate::model::{limits, quantity};

pub struct CertificateSpec {
    pub name: String,
    pub common_name: Expr,
    pub dns_names: Expr,
    pub ip_addresses: Expr,
    pub duration: Expr,
    pub when: Option<Expr>,
    /// It is the same for all of a bundle's certificates.
    pub namespace: Option<Expr>,
}

impl CertificateSpec {
    /// What a `duration` comes to.
    pub fn lifetime(text: &str) -> Result<Duration, String> {
        let duration = quantity::duration(text).map_err(|error| error.to_string())?;
        if duration.as_secs() < limits::CERTIFICATE_SECONDS {
            return Err(format!("a certificate must last {}s or longer", limits::CERTIFICATE_SECONDS));
        }
        Ok(duration)
    }
}

pub fn compile(compiler: &mut Compiler, manifest: &Manifest) -> Vec<CertificateSpec> {
    let first_namespace = manifest.certificates.values().next().map(|first| &first.namespace);
    let mut certificates = Vec::new();
    for (name, written) in &manifest.certificates {
        let here = at!["certificates", name.as_str()];
        if written.dns_names.is_none() && written.ip_addresses.is_none() && written.common_name.is_none() {
            let help = "add `dnsNames`, or for a client `commonName`";
            compiler.report(Code::MissingKey, &here, "this certificate names nobody", help);
        }
        check_namespace(compiler, manifest, written.namespace.is_some(), &here);
        if first_namespace != Some(&written.namespace) {
            let why = "one Secret stores all certificates of a resource";
            compiler.report(Code::ConflictingKeys, &at![&here; "namespace"], why, "give them the same `namespace`");
        }
        let mut list = |key: &str, written: &Option<Value>| {
            let expr = compiler.expr(written.as_ref().unwrap_or(&json!([])), &at![&here; key]);
            if !matches!(expr, Expr::List(_) | Expr::Template(_)) {
                compiler.report(Code::InvalidValue, &at![&here; key], "this must be a list", "put it in [ ]");
            }
            expr
        };
        let dns_names = list("dnsNames", &written.dns_names);
        let ip_addresses = list("ipAddresses", &written.ip_addresses);
        let duration = compiler.expr(&written.duration.as_deref().unwrap_or("2160h").into(), &at![&here; "duration"]);
        if let Expr::Literal(text) = &duration {
            compiler.checked(CertificateSpec::lifetime(text.text("")), &at![&here; "duration"]);
        }
        let common_name = written.common_name.as_deref().unwrap_or(name);
        certificates.push(CertificateSpec {
            name: name.clone(),
            common_name: compiler.expr(&common_name.into(), &at![&here; "commonName"]),
            dns_names,
            ip_addresses,
            duration,
            when: written.when.as_ref().map(|when| compiler.flag(when, &at![&here; "when"])),
            namespace: written.namespace.as_ref().map(|value| compiler.expr(value, &at![&here; "namespace"])),
        });
    }
    certificates
}
