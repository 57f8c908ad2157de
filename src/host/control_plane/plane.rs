//! Starts etcd, kube-apiserver and kube-controller-manager, and waits until they serve.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use ureq::tls::{Certificate, RootCerts};

use super::error::ControlPlaneError;
use super::process::Process;
use super::programs::find_programs;
use super::{kubelet, process};
use crate::host::web;
use crate::model::yaml;

#[derive(Clone, Default)]
pub struct Options {
    pub api_server_flags: Vec<String>,
    /// Leave out kube-controller-manager and the simulated kubelet.
    pub bare: bool,
}

/// etcd, kube-apiserver and kube-controller-manager. They end when this is dropped, or when this process ends in any way.
pub struct ControlPlane {
    // Fields are dropped in this order.
    kubelet: Option<kubelet::Simulator>,
    parts: kubelet::SharedParts,
    controller_manager: Option<Process>,
    api_server: Process,
    etcd: Process,
    folder: process::Folder,
    pub url: String,
    /// An administrator's bearer token.
    pub token: String,
    /// The server's certificate, which signs itself.
    pub certificate: String,
}

impl ControlPlane {
    pub fn start(options: &Options) -> Result<Self, ControlPlaneError> {
        let programs = find_programs(["etcd", "kube-apiserver", "kube-controller-manager"])?;

        let mut result = Self::launch(&programs, options);
        for _ in 0..3 {
            if matches!(result, Err(ControlPlaneError::PortTaken { .. })) {
                result = Self::launch(&programs, options);
            }
        }
        result
    }

    fn launch(
        [etcd, api_server, controller_manager]: &[PathBuf; 3],
        options: &Options,
    ) -> Result<Self, ControlPlaneError> {
        let folder = process::Folder::new().map_err(ControlPlaneError::during("make a temporary folder"))?;
        let (certificate, token) = write_credentials(folder.path())?;
        let [client_port, peer_port, port] =
            free_ports().map_err(ControlPlaneError::during("find free ports on 127.0.0.1"))?;
        let spawn = |program: &Path, flags: String, more: &[String]| {
            let arguments = flags.split_whitespace().map(str::to_owned).chain(more.iter().cloned()).collect();
            Process::spawn(program, arguments, folder.path())
                .map_err(ControlPlaneError::during(format!("start {}", program.display())))
        };
        // etcd asks for the certificate too, so that other users of this machine cannot go around the API server.
        let etcd_flags = format!(
            "--data-dir=etcd --unsafe-no-fsync --listen-client-urls=https://127.0.0.1:{client_port} --advertise-client-urls=https://127.0.0.1:{client_port}
             --listen-peer-urls=https://127.0.0.1:{peer_port} --cert-file=tls.crt --key-file=tls.key --client-cert-auth --trusted-ca-file=tls.crt
             --peer-cert-file=tls.crt --peer-key-file=tls.key --peer-client-cert-auth --peer-trusted-ca-file=tls.crt"
        );
        let api_flags = format!(
            "--etcd-servers=https://127.0.0.1:{client_port} --etcd-cafile=tls.crt --etcd-certfile=tls.crt --etcd-keyfile=tls.key
             --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} --endpoint-reconciler-type=none
             --tls-cert-file=tls.crt --tls-private-key-file=tls.key --token-auth-file=tokens.csv --authorization-mode=RBAC
             --service-cluster-ip-range=10.96.0.0/16 --service-account-issuer=https://kubernetes.default.svc --allow-privileged
             --service-account-key-file=accounts.pub --service-account-signing-key-file=accounts.key"
        );
        let mut plane = Self {
            kubelet: None,
            parts: kubelet::SharedParts::default(),
            controller_manager: None,
            etcd: spawn(etcd, etcd_flags, &[])?,
            api_server: spawn(api_server, api_flags, &options.api_server_flags)?,
            url: format!("https://127.0.0.1:{port}"),
            token,
            certificate,
            folder: folder.clone(),
        };
        std::fs::write(plane.kubeconfig(), plane.kubeconfig_for(&plane.url, &plane.token))
            .map_err(ControlPlaneError::during("write the kubeconfig"))?;
        plane.wait_for("/readyz")?;
        if !options.bare {
            // The simulated kubelet binds claims, which the real binder would then find to have no volume.
            let flags = "--kubeconfig=kubeconfig --leader-elect=false --secure-port=0 --root-ca-file=tls.crt --kube-api-qps=200 --kube-api-burst=400
                         --service-account-private-key-file=accounts.key --controllers=*,-persistentvolume-binder-controller";
            plane.controller_manager = Some(spawn(controller_manager, flags.to_owned(), &[])?);
            plane.kubelet = Some(kubelet::Simulator::start(plane.kubeconfig(), plane.parts()));
            plane.wait_for("/api/v1/namespaces/default/serviceaccounts/default")?;
        }
        Ok(plane)
    }

    pub fn parts(&self) -> kubelet::SharedParts {
        self.parts.clone()
    }

    /// The process ID of kube-apiserver.
    pub fn api_server_id(&self) -> u32 {
        self.api_server.id()
    }

    /// An administrator's kubeconfig.
    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    /// The text of a kubeconfig for another user, or for a proxy in front of the server.
    pub fn kubeconfig_for(&self, url: &str, token: &str) -> String {
        yaml::to_string(&json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "yop-dev",
            "clusters": [{"name": "yop-dev", "cluster": {"server": url, "certificate-authority-data": BASE64_STANDARD.encode(&self.certificate)}}],
            "users": [{"name": "yop-dev", "user": {"token": token}}],
            "contexts": [{"name": "yop-dev", "context": {"cluster": "yop-dev", "user": "yop-dev", "namespace": "default"}}],
        }))
    }

    /// A blocking client that trusts the server, and that treats no status code as an error.
    pub fn agent(&self) -> ureq::Agent {
        let roots = RootCerts::from(
            Certificate::from_pem(self.certificate.as_bytes()).map(|certificate| certificate.to_owned()),
        );
        let config = web::configure(roots).proxy(None).max_idle_connections_per_host(32).max_idle_connections(32);
        config.timeout_global(Some(Duration::from_secs(60))).build().into()
    }

    /// Kills the API server and starts it again on the same port.
    pub fn restart_api_server(&mut self) -> Result<(), ControlPlaneError> {
        self.api_server.restart().map_err(ControlPlaneError::during("start kube-apiserver"))?;
        self.wait_for("/readyz")
    }

    /// After a restart, the garbage collector knows every kind at once, and has forgotten the objects that it had seen.
    pub fn restart_controller_manager(&mut self) -> Result<(), ControlPlaneError> {
        let restarted = self.controller_manager.iter_mut().try_for_each(Process::restart);
        restarted.map_err(ControlPlaneError::during("start kube-controller-manager"))
    }

    /// Stops etcd and the API server, lets `change` work on etcd's data folder, and starts both again.
    pub fn restart_with_data(&mut self, change: impl FnOnce(&Path)) -> Result<(), ControlPlaneError> {
        self.api_server.stop();
        self.etcd.stop();
        change(&self.folder.path().join("etcd"));
        self.etcd.restart().map_err(ControlPlaneError::during("start etcd"))?;
        self.restart_api_server()
    }

    /// An error, with the end of its log, if one of the programs has exited.
    pub fn check(&mut self) -> Result<(), ControlPlaneError> {
        [&mut self.etcd, &mut self.api_server]
            .into_iter()
            .chain(&mut self.controller_manager)
            .try_for_each(Process::check)
    }

    fn wait_for(&mut self, path: &str) -> Result<(), ControlPlaneError> {
        let agent = self.agent();
        let started = Instant::now();
        while !agent
            .get(format!("{}{path}", self.url))
            .header("Authorization", format!("Bearer {}", self.token))
            .call()
            .is_ok_and(|answer| answer.status() == 200)
        {
            self.check()?;
            if started.elapsed() > Duration::from_secs(180) {
                return Err(ControlPlaneError::NotUp { log: self.api_server.log_tail() });
            }
            std::thread::sleep(Duration::from_millis(100));
        }
        Ok(())
    }
}

fn free_ports() -> std::io::Result<[u16; 3]> {
    let bind = || TcpListener::bind("127.0.0.1:0");
    let first = bind()?;
    let second = bind()?;
    let third = bind()?;
    Ok([first.local_addr()?.port(), second.local_addr()?.port(), third.local_addr()?.port()])
}

/// Makes keys and a token, and returns the certificate and the token.
fn write_credentials(folder: &Path) -> Result<(String, String), ControlPlaneError> {
    let tls = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned(), "localhost".to_owned()])
        .map_err(ControlPlaneError::during("make a certificate"))?;
    let accounts = rcgen::KeyPair::generate().map_err(ControlPlaneError::during("make a key"))?;
    let token = crate::cluster::random_text(40).map_err(ControlPlaneError::during("make a token"))?;
    for (name, text) in [
        ("tls.crt", tls.cert.pem()),
        ("tls.key", tls.signing_key.serialize_pem()),
        ("accounts.pub", accounts.public_key_pem()),
        ("accounts.key", accounts.serialize_pem()),
        ("tokens.csv", format!("{token},admin,admin,system:masters\n")),
    ] {
        std::fs::write(folder.join(name), text).map_err(ControlPlaneError::during(format!("write {name}")))?;
    }
    Ok((tls.cert.pem(), token))
}
