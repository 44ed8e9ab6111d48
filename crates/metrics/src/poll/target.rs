//! One poll by one collector: its requests, and the series that their replies give.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::{StreamExt, stream};
use leadsman_clients::Error;
use leadsman_clients::search::{ReplyStream, SearchClient};
use tokio::sync::{Semaphore, SemaphorePermit, watch};
use tokio::time::{Instant, timeout};

use crate::reply::{Failed, Parsed, Reader};
use crate::text::{Fragment, Labels};
use crate::{Collect, collector::Collector, endpoint::Endpoint, json::Json};

/// Listing a repository is slow work for the master.
const REQUESTS_AT_ONCE: usize = 4;
/// Reading a reply takes several times the memory of its compressed series. So replies that have
/// begun to arrive take turns, however many clusters there are.
static READERS: Semaphore = Semaphore::const_new(4);
/// A reply that has kept its reader waiting this long gives up its turn and is read without one, so
/// that a slow cluster does not hold up others.
const LONGEST_IDLE_TURN: Duration = Duration::from_millis(200);
const PANICKED: &str = "reading it panicked; please report this with the log";

/// Where the `cluster` label comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClusterLabel {
    /// This text.
    Fixed(String),
    /// The name that the cluster gives itself.
    #[cfg_attr(not(feature = "adapter"), expect(dead_code))]
    OwnName {
        /// The labels of other clusters.
        taken: Vec<String>,
        /// The label if its own name is taken.
        otherwise: String,
    },
}

/// A cluster to be polled.
pub(super) struct Target {
    pub(super) client: SearchClient,
    pub(super) collect: Collect,
    pub(super) label: ClusterLabel,
    /// What the last reply of `_cluster/health` said.
    pub(super) is_red: AtomicBool,
    name: watch::Sender<Option<String>>,
}

#[derive(Default)]
pub(super) struct Polled {
    /// The series from each request that succeeded.
    pub(super) series: BTreeMap<Endpoint, Arc<[Fragment]>>,
    /// The path of each request that failed, and why.
    pub(super) errors: Vec<(String, Error)>,
    pub(super) failed: Option<Failed>,
    pub(super) took: Duration,
}

impl Polled {
    pub(super) fn panicked() -> Self {
        Self { errors: vec![("/".to_owned(), Error::BadReply(PANICKED.into()))], ..Self::default() }
    }
}

impl Target {
    pub(super) fn new(client: SearchClient, collect: Collect, label: ClusterLabel) -> Self {
        let name = match &label {
            ClusterLabel::Fixed(name) => Some(name.clone()),
            ClusterLabel::OwnName { .. } => None,
        };
        Self { client, collect, label, is_red: false.into(), name: watch::Sender::new(name) }
    }

    /// The labels that all its series have.
    pub(super) fn labels(&self) -> Labels {
        let name = self.name.borrow();
        name.as_ref().map(|name| Labels::default().with("cluster", name)).unwrap_or_default()
    }

    pub(super) async fn poll(self: Arc<Self>, collector: Collector) -> Polled {
        let began = Instant::now();
        let mut polled = Polled::default();
        let mut endpoints = Endpoint::of(collector);
        while !endpoints.is_empty() {
            let asked = stream::iter(std::mem::take(&mut endpoints)).map(|endpoint| async {
                (Arc::clone(&self).ask(endpoint.clone()).await, endpoint)
            });
            let answers: Vec<_> = asked.buffer_unordered(REQUESTS_AT_ONCE).collect().await;
            for (answer, endpoint) in answers {
                match answer {
                    Ok(parsed) => {
                        polled.series.insert(endpoint, parsed.series);
                        polled.failed = parsed.failed.or(polled.failed);
                        endpoints.extend(parsed.further);
                    }
                    Err(error) => polled.errors.push((endpoint.path(&self.collect), error)),
                }
            }
        }
        Polled { took: began.elapsed(), ..polled }
    }

    async fn ask(self: Arc<Self>, endpoint: Endpoint) -> Result<Parsed, Error> {
        let query = endpoint.query(&self.collect);
        let query: Vec<_> = query.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let body = self.client.get_stream(&endpoint.path(&self.collect), &query).await?;
        if !endpoint.names_the_cluster() {
            // A request that will tell the name is under way. Should it fail, these series go
            // without.
            let mut name = self.name.subscribe();
            drop(timeout(self.client.connection().timeout, name.wait_for(Option::is_some)).await);
        }
        let mut turn = match endpoint {
            Endpoint::Health | Endpoint::Info => None,
            _ => READERS.acquire().await.ok(),
        };
        let is_health = endpoint == Endpoint::Health;
        let mut reader = Reader::new(endpoint, self.labels());
        read_all(body, &mut reader, &mut turn).await?;
        let written = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            self.finish(reader, is_health)
        });
        written.await.unwrap_or_else(|_| Err(PANICKED.to_owned())).map_err(Error::BadReply)
    }

    fn finish(&self, reader: Reader, is_health: bool) -> Result<Parsed, String> {
        let parsed = reader.finish(|reply| {
            self.learn_name(reply);
            if is_health {
                let is_red = reply.get("status").text().is_some_and(|status| status == "red");
                self.is_red.store(is_red, Ordering::Relaxed);
            }
            self.labels()
        });
        let mut parsed = parsed.map_err(|error| self.client.redact(&error))?;
        if let Some(cause) = parsed.failed.as_mut().and_then(|failed| failed.cause.as_mut()) {
            *cause = self.client.redact(cause);
        }
        Ok(parsed)
    }

    fn learn_name(&self, reply: Json<'_>) {
        if let ClusterLabel::OwnName { taken, otherwise } = &self.label
            && let Some(own) = reply.get("cluster_name").text()
        {
            let is_taken = taken.iter().any(|name| *name == own);
            self.name.send_replace(Some(if is_taken { otherwise.clone() } else { own.into() }));
        }
    }
}

async fn read_all(
    mut body: ReplyStream,
    reader: &mut Reader,
    turn: &mut Option<SemaphorePermit<'static>>,
) -> Result<(), Error> {
    let mut idle = Duration::ZERO;
    loop {
        let asked = Instant::now();
        let mut next = std::pin::pin!(body.chunk());
        let chunk = match timeout(LONGEST_IDLE_TURN.saturating_sub(idle), &mut next).await {
            Ok(chunk) => chunk,
            Err(_) => {
                *turn = None;
                next.await
            }
        };
        idle += asked.elapsed();
        let Some(chunk) = chunk? else { return Ok(()) };
        reader.push(&chunk).map_err(Error::BadReply)?;
    }
}
