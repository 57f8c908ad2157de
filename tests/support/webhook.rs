//! A real admission webhook on loopback, for the objects in one test's namespace.

use std::io::{BufReader, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};

use super::case::Case;
use super::proxy::read_request;
use super::until;

impl Case {
    /// From now on, each write of these resources passes through `admit`. It gets the object and the one that is stored,
    /// and may change the first or refuse it.
    pub fn webhook(
        &self,
        resources: &str,
        admit: impl Fn(&mut Value, &Value) -> Result<(), &'static str> + Send + 'static,
    ) {
        let certified = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = certified.signing_key.serialize_der().try_into().unwrap();
        #[allow(deprecated, reason = "ring is the only provider in this build")]
        let builder = rustls::ServerConfig::builder_with_provider(rustls::crypto::ring::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        let config = Arc::new(builder.with_single_cert(vec![certified.cert.der().clone()], key).unwrap());
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, was_called) = (listener.local_addr().unwrap(), Arc::new(AtomicBool::new(false)));
        let called = was_called.clone();
        std::thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let mut stream =
                    rustls::StreamOwned::new(rustls::ServerConnection::new(config.clone()).unwrap(), socket);
                let Ok(request) = read_request(&mut BufReader::new(&mut stream)) else { continue };
                let mut review: Value = serde_json::from_slice(&request.body).unwrap();
                let request = review["request"].take();
                let mut object = request["object"].clone();
                let verdict =
                    if request["name"] == "witness" { Ok(()) } else { admit(&mut object, &request["oldObject"]) };
                let patch = json!(json_patch::diff(&request["object"], &object)).to_string();
                review["response"] = match verdict {
                    Ok(()) => {
                        json!({"allowed": true, "patchType": "JSONPatch", "patch": BASE64_STANDARD.encode(patch)})
                    }
                    Err(why) => json!({"allowed": false, "status": {"message": why}}),
                };
                review["response"]["uid"] = request["uid"].clone();
                called.store(true, Ordering::SeqCst);
                let body = review.to_string();
                let head = "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Type: application/json";
                let _ = write!(stream, "{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len())
                    .and_then(|()| stream.flush());
            }
        });
        self.apply(&format!(
            "{{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {{name: @ns}}, webhooks: [{{
              name: hook.@group, sideEffects: None, admissionReviewVersions: [v1], timeoutSeconds: 30,
              clientConfig: {{url: 'https://{address}/', caBundle: {}}},
              namespaceSelector: {{matchLabels: {{kubernetes.io/metadata.name: @ns}}}},
              rules: [{{apiGroups: ['*'], apiVersions: ['*'], resources: [{resources}, podtemplates], operations: [CREATE, UPDATE]}}]}}]}}",
            BASE64_STANDARD.encode(certified.cert.pem()),
        ));
        until("the webhook to be in force", || {
            let witness = json!({"metadata": {"name": "witness"}});
            let _ = self.api.call("POST", &(self.path("PodTemplate") + "?dryRun=All"), "application/json", &witness);
            was_called.load(Ordering::SeqCst)
        });
    }
}
