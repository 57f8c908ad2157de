//! Leader election on a Lease, compatible with client-go's.
//!
//! Clocks are never compared. A standby waits a whole lease duration from when it last saw the Lease change. The leader
//! may write only until the renew deadline after it last began a renewal that succeeded, which ends sooner.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::Duration;

use http::{Method, Request, header};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, sleep_until};

use super::metrics::{METRICS, labels};
use crate::cluster::{Cluster, object_path};
use crate::model::api_error::{ApiError, ApiErrorKind};
use crate::model::json::{JsonExt, merge};

pub struct Election {
    pub namespace: String,
    pub name: String,
    pub identity: String,
    pub lease_duration: Duration,
    pub renew_deadline: Duration,
    pub retry_period: Duration,
}

pub struct Leader {
    cluster: Rc<Cluster>,
    election: Election,
    /// The Lease's spec, and when it was first seen like that.
    observed: RefCell<(Value, Instant)>,
    trouble: RefCell<Option<String>>,
}

impl Leader {
    pub fn new(cluster: Rc<Cluster>, election: Election) -> Self {
        let trouble = RefCell::new(Some("the lease has not been read yet".to_owned()));
        Self { cluster, election, observed: RefCell::new((Value::Null, Instant::now())), trouble }
    }

    pub fn trouble(&self) -> Option<String> {
        self.trouble.borrow().clone()
    }

    fn set_leading(&self, leading: bool) {
        METRICS.leader.get_or_create(&labels([("name", &self.election.name)])).set(u8::from(leading).into());
    }

    /// Returns once this replica leads.
    pub async fn acquire(&self) {
        self.set_leading(false);
        tracing::info!("waiting for the lease {}/{}", self.election.namespace, self.election.name);
        while self.attempt().await != Some(true) {
            sleep(self.election.retry_period).await;
        }
        tracing::info!("leading as {}", self.election.identity);
        self.set_leading(true);
    }

    /// Renews the lease, and returns once it is lost.
    pub async fn hold(&self) {
        let renewing = async {
            let mut next = Instant::now();
            loop {
                next = (next + self.election.retry_period).max(Instant::now());
                sleep_until(next).await;
                if self.attempt().await == Some(false) {
                    return self.cluster.connection.set_fence(Instant::now());
                }
            }
        };
        tokio::select! {
            () = renewing => {}
            () = self.cluster.connection.fenced() => {}
        }
        tracing::error!("no longer leading");
        self.set_leading(false);
    }

    /// Lets a standby take over at its next try.
    pub async fn release(&self) {
        self.cluster.connection.set_fence(Instant::now());
        self.set_leading(false);
        // A renewal that was cut off may still land between the read and the write.
        for _ in 0..2 {
            let Some(mut lease) = self.call(Method::GET, &Value::Null).await.ok().filter(|lease| self.holds(lease))
            else {
                return;
            };
            merge(&mut lease, &json!({"spec": {"holderIdentity": "", "leaseDurationSeconds": 1}}));
            match self.call(Method::PUT, &lease).await {
                Ok(_) => return tracing::info!("released the lease"),
                Err(error) => tracing::warn!("cannot release the lease: {error}"),
            }
        }
    }

    fn holds(&self, lease: &Value) -> bool {
        lease["spec"]["holderIdentity"] == self.election.identity
    }

    /// Whether this replica leads now, if that could be found out.
    async fn attempt(&self) -> Option<bool> {
        let started = Instant::now();
        let result = self.take_or_renew().await;
        let trouble = result
            .as_ref()
            .err()
            .filter(|error| error.kind != ApiErrorKind::Stale)
            .map(|error| format!("the lease {}: {error}", self.election.name));
        let before = self.trouble.replace(trouble.clone());
        if let Some(trouble) = trouble.filter(|trouble| before.as_ref() != Some(trouble)) {
            tracing::warn!("{trouble}");
        }
        if result == Ok(true) {
            self.cluster.connection.set_fence(started + self.election.renew_deadline);
        }
        result.ok()
    }

    async fn take_or_renew(&self) -> Result<bool, ApiError> {
        let now = format!("{:.6}", jiff::Timestamp::now());
        let (mut lease, method) = match self.call(Method::GET, &Value::Null).await {
            Err(error) if error.kind == ApiErrorKind::Stale => {
                (json!({"metadata": {"name": self.election.name}}), Method::POST)
            }
            found => (found?, Method::PUT),
        };
        if self.observed.borrow().0 != lease["spec"] {
            self.observed.replace((lease["spec"].clone(), Instant::now()));
        }
        if !self.holds(&lease) {
            let duration = Duration::from_secs(lease["spec"]["leaseDurationSeconds"].as_u64().unwrap_or(0));
            if !lease.text("/spec/holderIdentity").is_empty() && self.observed.borrow().1.elapsed() < duration {
                return Ok(false);
            }
            let transitions = lease["spec"]["leaseTransitions"].as_i64().map_or(0, |count| count + 1);
            merge(
                &mut lease,
                &json!({"spec": {"holderIdentity": self.election.identity, "acquireTime": now, "leaseTransitions": transitions}}),
            );
        }
        merge(
            &mut lease,
            &json!({"spec": {"renewTime": now, "leaseDurationSeconds": self.election.lease_duration.as_secs_f64().ceil() as u64}}),
        );
        self.call(method, &lease).await.map(|_| true)
    }

    async fn call(&self, method: Method, lease: &Value) -> Result<Value, ApiError> {
        let name = if method == Method::POST { None } else { Some(&*self.election.name) };
        let body = if lease.is_null() { Vec::new() } else { lease.to_string().into_bytes() };
        let request = Request::builder().method(method).uri(object_path(
            "coordination.k8s.io/v1",
            "leases",
            Some(&self.election.namespace),
            name,
        ));
        let request = request
            .header(header::CONTENT_TYPE, "application/json")
            .body(body)
            .map_err(|error| ApiError::new(ApiErrorKind::Malformed, error.to_string()))?;
        let answer = self.cluster.connection.call_within(request, self.election.renew_deadline / 3).await?;
        serde_json::from_slice(&answer)
            .ok()
            .filter(Value::is_object)
            .ok_or_else(|| ApiError::new(ApiErrorKind::Transient, "the answer is not a Lease"))
    }
}
