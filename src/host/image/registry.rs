//! Pushes an image with the OCI distribution protocol, logged in as Docker is.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use docker_credential::{CredentialRetrievalError as Lookup, DockerCredential};
use http::{Request, Response, StatusCode};
use serde_json::Value;

use super::build::Image;
use super::error::ImageError;
use super::name::{DOCKER_HUB, ImageName};
use crate::cluster::is_loopback;
use crate::host::terminal::say;
use crate::host::web;
use crate::model::json::JsonExt;

struct Session<'a> {
    name: &'a ImageName,
    origin: String,
    agent: ureq::Agent,
    authorization: Option<String>,
}

pub fn push(image: &Image, name: &ImageName) -> Result<(), ImageError> {
    let host = if name.registry == DOCKER_HUB { "registry-1.docker.io" } else { &name.registry };
    let mut session = Session {
        name,
        origin: format!("https://{host}"),
        agent: web::agent(&format!("https://{host}")),
        authorization: None,
    };
    // As for Docker, only a registry on this machine may do without TLS.
    if let Err(error) = session.exchange("GET", &format!("{}/v2/", session.origin), None, None) {
        session.origin = format!("http://{host}");
        if !is_loopback(&session.origin) {
            return Err(error);
        }
    }
    session.send("GET", "/v2/", None)?;
    let base = format!("/v2/{}", name.repository);
    for blob in image.contents() {
        if session.send("HEAD", &format!("{base}/blobs/{}", blob.digest), None)?.status().is_success() {
            continue;
        }
        say!("pushing {} ({} kB)", &blob.digest[..19], blob.bytes.len().div_ceil(1000));
        let upload = session.require("POST", &format!("{base}/blobs/uploads/"), None)?;
        let location = header(&upload, "location");
        let url = format!("{location}{}digest={}", if location.contains('?') { '&' } else { '?' }, blob.digest);
        session.require("PUT", &url, Some(("application/octet-stream", &blob.bytes)))?;
    }
    // A registry takes an index only once it has the manifests in it.
    let listed = image.listed().map(|manifest| (&manifest.digest, manifest));
    for (reference, manifest) in listed.chain([(&name.tag, image.top())]) {
        session.require(
            "PUT",
            &format!("{base}/manifests/{reference}"),
            Some((manifest.media_type, &manifest.bytes)),
        )?;
    }
    Ok(())
}

fn header<'a>(response: &'a Response<Vec<u8>>, name: &str) -> &'a str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

impl Session<'_> {
    /// Sends a request, and logs in if the registry asks for that. It may do so at any request, since some registries
    /// let anyone read, and a token may expire.
    fn send(&mut self, method: &str, url: &str, body: Option<(&str, &[u8])>) -> Result<Response<Vec<u8>>, ImageError> {
        let url = if url.starts_with('/') { format!("{}{url}", self.origin) } else { url.to_owned() };
        // An upload may be sent to a storage host, which is not to see the login.
        if !url.starts_with(&format!("{}/", self.origin)) {
            return self.exchange(method, &url, None, body);
        }
        let response = self.exchange(method, &url, self.authorization.as_deref(), body)?;
        if response.status() != StatusCode::UNAUTHORIZED {
            return Ok(response);
        }
        self.log_in(header(&response, "www-authenticate"))?;
        self.exchange(method, &url, self.authorization.as_deref(), body)
    }

    /// Sends one request as it is. Any status counts as an answer.
    fn exchange(
        &self,
        method: &str,
        url: &str,
        authorization: Option<&str>,
        body: Option<(&str, &[u8])>,
    ) -> Result<Response<Vec<u8>>, ImageError> {
        let failed = |cause: &dyn std::error::Error| ImageError::Unreachable {
            registry: self.name.registry.clone(),
            cause: cause.to_string(),
        };
        let headers = [("authorization", authorization), ("content-type", body.map(|(sort, _)| sort))]
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?)));
        let request = headers
            .fold(Request::builder().method(method).uri(url), |request, (name, value)| request.header(name, value));
        let response = match (method, body) {
            ("GET" | "HEAD", _) => self.agent.run(request.body(()).map_err(|error| failed(&error))?),
            _ => {
                self.agent.run(request.body(body.map_or(&[][..], |(_, bytes)| bytes)).map_err(|error| failed(&error))?)
            }
        };
        let (head, mut body) = response.map_err(|error| failed(&error))?.into_parts();
        Ok(Response::from_parts(head, body.read_to_vec().map_err(|error| failed(&error))?))
    }

    /// Like [`Self::send`], but any status other than a success is an error.
    fn require(
        &mut self,
        method: &str,
        url: &str,
        body: Option<(&str, &[u8])>,
    ) -> Result<Response<Vec<u8>>, ImageError> {
        let response = self.send(method, url, body)?;
        self.accepted(response)
    }

    fn accepted(&self, response: Response<Vec<u8>>) -> Result<Response<Vec<u8>>, ImageError> {
        let code = response.status();
        let detail = serde_json::from_slice::<Value>(response.body()).unwrap_or_default();
        let registry = self.name.registry.clone();
        let answer = format!("{code} {}", detail["errors"][0].field("message")).trim_end().to_owned();
        match code {
            _ if code.is_success() => Ok(response),
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(ImageError::NotLoggedIn { registry, answer }),
            _ => Err(ImageError::Refused { registry, answer }),
        }
    }

    fn log_in(&mut self, challenge: &str) -> Result<(), ImageError> {
        let server = if self.name.registry == DOCKER_HUB { "https://index.docker.io/v1/" } else { &self.name.registry };
        self.authorization = None;
        let credential = match docker_credential::get_credential(server) {
            Ok(credential) => Some(credential),
            Err(Lookup::ConfigNotFound | Lookup::ConfigReadError | Lookup::NoCredentialConfigured) => None,
            Err(cause) => return Err(ImageError::Credentials { server: server.to_owned(), cause }),
        };
        if let Some(DockerCredential::UsernamePassword(user, password)) = &credential {
            self.authorization = Some(format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}"))));
        }
        let parameter = |name: &str| Some(challenge.split_once(&format!("{name}=\""))?.1.split_once('"')?.0);
        let Some(realm) = parameter("realm").filter(|_| challenge.to_lowercase().starts_with("bearer")) else {
            return Ok(());
        };
        if !realm.starts_with("https://") && !is_loopback(realm) {
            return Err(ImageError::InsecureLogin { registry: self.name.registry.clone(), realm: realm.to_owned() });
        }
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.append_pair("service", parameter("service").unwrap_or_default())
            .append_pair("scope", &format!("repository:{}:pull,push", self.name.repository));
        let answer = match &credential {
            Some(DockerCredential::IdentityToken(token)) => {
                let form = form
                    .extend_pairs([("grant_type", "refresh_token"), ("client_id", "yop"), ("refresh_token", token)])
                    .finish();
                self.exchange("POST", realm, None, Some(("application/x-www-form-urlencoded", form.as_bytes())))
            }
            _ => self.exchange(
                "GET",
                &format!("{realm}{}{}", if realm.contains('?') { '&' } else { '?' }, form.finish()),
                self.authorization.as_deref(),
                None,
            ),
        };
        let grant: Value = serde_json::from_slice(self.accepted(answer?)?.body()).unwrap_or_default();
        self.authorization =
            grant["token"].as_str().or(grant["access_token"].as_str()).map(|token| format!("Bearer {token}"));
        Ok(())
    }
}
