use std::{sync::Arc, time::Duration};

use futures::TryStreamExt;
use http_body_util::BodyExt;
use jiff::{SignedDuration, Timestamp, fmt::rfc2822::DateTimeParser};
use k8s_openapi::apimachinery::pkg::{apis::meta::v1::ListMeta, version::Info};
use kube::{Client, api::ListParams};
use serde::{Deserialize, de::DeserializeOwned};
use tokio::{sync::watch, time::Instant};

use super::{
    Object, Query,
    kubeconfig::{PinnedCluster, TIMEOUT, credential_error},
    object_path,
};
use crate::{Error, from_json};

/// A reply may take longer than [`TIMEOUT`] for as long as it comes at this rate.
const SLOWEST_BYTES_PER_SECOND: f64 = 32_768.0;
#[cfg(feature = "act")]
const WRITES_PER_SECOND: std::num::NonZeroU32 = std::num::NonZeroU32::new(50).unwrap();
const PAGE_SIZE: u32 = 500;
const MAX_REPLY_BYTES: usize = 96 << 20;
const MAX_CLOCK_DIFFERENCE: SignedDuration = SignedDuration::from_mins(5);

/// Reads one Kubernetes cluster, and cannot write to it. Clones share connections.
#[derive(Clone)]
pub struct Kube(pub(super) Arc<Shared>);

pub(super) struct Shared {
    /// Replaced after an outage, which tells every cache to list again.
    pub(super) client: watch::Sender<Client>,
    /// `None` for an embedder's own client, which is never rebuilt.
    pinned: Option<PinnedCluster>,
    namespace: String,
    /// By how much this machine's clock was ahead of the server's at its last answer.
    clock_lead: watch::Sender<SignedDuration>,
    #[cfg(feature = "act")]
    pub(super) write_rate: governor::DefaultDirectRateLimiter,
}

#[derive(Deserialize)]
struct Page<K> {
    metadata: ListMeta,
    items: Option<Vec<K>>,
}

impl Kube {
    /// Finds the cluster through `KUBECONFIG`, then the pod's service account. Sends no request.
    ///
    /// It stays with that cluster, whatever becomes of the kubeconfig or its current context.
    pub async fn from_environment() -> Result<Self, Error> {
        Self::pin(None).await
    }

    /// The same, for one context of the kubeconfig.
    pub async fn from_context(context: &str) -> Result<Self, Error> {
        Self::pin(Some(context)).await
    }

    /// Uses a client of your own, and its default namespace.
    ///
    /// Build it with `default_retry` off: retries hide the 429 with which a PodDisruptionBudget
    /// refuses an eviction, and make each refusal wait for its timeout.
    pub fn from_client(client: Client) -> Self {
        Self::new(client, None)
    }

    async fn pin(context: Option<&str>) -> Result<Self, Error> {
        let pinned = PinnedCluster::find(context).await?;
        Ok(Self::new(pinned.connect().await?, Some(pinned)))
    }

    fn new(client: Client, pinned: Option<PinnedCluster>) -> Self {
        Self(Arc::new(Shared {
            namespace: client.default_namespace().to_owned(),
            client: watch::Sender::new(client),
            pinned,
            clock_lead: watch::Sender::default(),
            #[cfg(feature = "act")]
            write_rate: governor::RateLimiter::direct(governor::Quota::per_second(
                WRITES_PER_SECOND,
            )),
        }))
    }

    /// The API server's address, unless the client is your own.
    pub fn server(&self) -> Option<String> {
        self.0.pinned.as_ref().map(PinnedCluster::server)
    }

    /// The kubeconfig's context, if the cluster was found there.
    pub fn context(&self) -> Option<&str> {
        self.0.pinned.as_ref()?.context()
    }

    /// The process's own namespace.
    pub fn namespace(&self) -> &str {
        &self.0.namespace
    }

    /// Asks the API server for its version, such as `v1.34.3`. Call it before trusting caches,
    /// since a server that hangs leaves a watch silent. After a failure, credentials are read again
    /// and the caches list afresh.
    pub async fn check(&self) -> Result<String, Error> {
        let version = self.get_json::<Info>("/version").await.and_then(|info| {
            let named = Some(info.git_version).filter(|version| !version.is_empty());
            named.ok_or_else(|| {
                Error::bad_reply("it names no version of Kubernetes; is a proxy in the way?")
            })
        });
        // A server that sheds load is there, and listing again would only add to its trouble.
        if version.as_ref().is_err_and(|error| error.status() != Some(429)) {
            let client = match &self.0.pinned {
                Some(pinned) => pinned.reconnect().await?,
                None => self.client(),
            };
            self.0.client.send_replace(client);
        }
        version
    }

    /// Fails if, at the server's last answer, its clock and this machine's were more than five
    /// minutes apart. Ages, deadlines and windows mean nothing then.
    pub fn check_clock(&self) -> Result<(), Error> {
        let lead = *self.0.clock_lead.borrow();
        if lead.abs() <= MAX_CLOCK_DIFFERENCE {
            return Ok(());
        }
        let minutes = (lead.abs().as_secs() + 30) / 60;
        let side = if lead.is_positive() { "ahead of" } else { "behind" };
        Err(Error::Setup(format!(
            "this machine's clock is {minutes} minutes {side} the API server's"
        )))
    }

    /// One object, as it is now. `namespace` is `None` for kinds that have none.
    pub async fn get<K: Object>(
        &self,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<K>, Error> {
        match self.get_json::<K>(&object_path::<K>(namespace, name)).await {
            Err(error) if error.is_not_found() => Ok(None),
            // Every field of an object is optional, so any JSON at all reads as one.
            Ok(found) if found.meta().name.as_deref() != Some(name) => {
                Err(Error::bad_reply(format!("it is not the {} {name}", K::kind(&()))))
            }
            found => found.map(Some),
        }
    }

    /// The objects as they are now, fetched page by page.
    pub async fn list<K: Object>(&self, query: &Query<K>) -> Result<Vec<K>, Error> {
        let mut objects = Vec::new();
        self.for_each(query, |object| objects.push(object)).await?;
        Ok(objects)
    }

    /// Hands over the objects with one page in memory at a time, and gives the list's
    /// `resourceVersion`.
    pub(super) async fn for_each<K: Object>(
        &self,
        query: &Query<K>,
        mut take: impl FnMut(K),
    ) -> Result<String, Error> {
        let collection = kube::core::Request::new(query.api(self.client()).resource_url());
        let mut parameters =
            ListParams::default().labels(&query.labels).fields(&query.fields).limit(PAGE_SIZE);
        loop {
            let request = collection.list(&parameters).map_err(invalid_request)?;
            let Page { metadata, items } = self.get_json(&request.uri().to_string()).await?;
            items.into_iter().flatten().for_each(&mut take);
            parameters.continue_token = metadata.continue_.filter(|token| !token.is_empty());
            if parameters.continue_token.is_none() {
                return metadata
                    .resource_version
                    .ok_or_else(|| Error::bad_reply("it is not a list"));
            }
        }
    }

    /// The body of any `GET`, such as a pod's log or `/readyz`.
    pub async fn get_text(&self, path_and_query: &str) -> Result<String, Error> {
        let body = self.send(http::Request::get(path_and_query), Vec::new()).await?;
        Ok(String::from_utf8_lossy(&body).into_owned())
    }

    /// Any `GET`, read into the fields of `T`: for APIs that cannot be watched, such as the metrics
    /// API.
    pub async fn get_json<T: DeserializeOwned>(&self, path_and_query: &str) -> Result<T, Error> {
        from_json(&self.send(http::Request::get(path_and_query), Vec::new()).await?)
    }

    pub(super) async fn send(
        &self,
        request: http::request::Builder,
        body: Vec<u8>,
    ) -> Result<Vec<u8>, Error> {
        let (status, body) = self.exchange(request.body(body).map_err(invalid_request)?).await?;
        if status.is_success() {
            return Ok(body);
        }
        let reply: serde_json::Value = serde_json::from_slice(&body).unwrap_or_default();
        match reply["message"].as_str() {
            // A proxy's 404 does not show that an object is gone.
            None if status == http::StatusCode::NOT_FOUND => {
                Err(Error::bad_reply("status 404, but the API is not served"))
            }
            message => Err(Error::refused(status.as_u16(), message)),
        }
    }

    async fn exchange(
        &self,
        request: http::Request<Vec<u8>>,
    ) -> Result<(http::StatusCode, Vec<u8>), Error> {
        let began = Instant::now();
        let client = self.client();
        let reply = before(began + TIMEOUT, client.send(request.map(Into::into))).await?;
        let (head, body) = reply.into_parts();
        let date = head
            .headers
            .get(http::header::DATE)
            .and_then(|date| DateTimeParser::new().parse_timestamp(date).ok());
        date.inspect(|date| {
            _ = self.0.clock_lead.send_replace(Timestamp::now().duration_since(*date))
        });
        let mut chunks = body.into_data_stream();
        let mut whole = Vec::new();
        loop {
            let earned = Duration::from_secs_f64(whole.len() as f64 / SLOWEST_BYTES_PER_SECOND);
            let deadline = (began + earned).min(Instant::now()) + TIMEOUT;
            let Some(chunk) = before(deadline, chunks.try_next()).await? else { break };
            if whole.len() + chunk.len() > MAX_REPLY_BYTES {
                return Err(Error::too_large(MAX_REPLY_BYTES));
            }
            whole.extend_from_slice(&chunk);
        }
        Ok((head.status, whole))
    }

    fn client(&self) -> Client {
        self.0.client.borrow().clone()
    }
}

async fn before<T>(
    deadline: Instant,
    work: impl Future<Output = Result<T, kube::Error>>,
) -> Result<T, Error> {
    let outcome = tokio::time::timeout_at(deadline, work).await;
    outcome.map_err(|_| Error::Timeout(TIMEOUT))?.map_err(plain_error)
}

fn invalid_request(error: impl std::fmt::Display) -> Error {
    Error::Setup(format!("not a valid request: {error}"))
}

pub(super) fn plain_error(error: kube::Error) -> Error {
    match error {
        // The crate puts a body that is no Status into the message, whole.
        kube::Error::Api(status) if status.reason.contains(' ') => {
            Error::refused(status.code, None)
        }
        kube::Error::Api(status) => Error::refused(status.code, Some(&status.message)),
        kube::Error::SerdeError(error) => Error::bad_reply(error),
        other => credential_error(&other, None).unwrap_or_else(|| Error::unreachable(&other)),
    }
}

impl std::fmt::Debug for Kube {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Kube").field("namespace", &self.0.namespace).finish_non_exhaustive()
    }
}
