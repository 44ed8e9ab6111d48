//! One reading by one collector: its requests, and the series that their replies give.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::{StreamExt, stream};
use leadsman_clients::{Error, search::SearchClient};
use tokio::sync::watch;

use super::collector::Collector;
use super::config::Collect;
use super::endpoint::Endpoint;
use super::json::Json;
use super::page::{Labels, Piece, Sheet};

/// Listing a repository is slow work for the master.
const REQUESTS_AT_ONCE: usize = 4;

/// Where a cluster's label comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Naming {
    Configured(String),
    /// The name that the cluster gives itself, unless another cluster has `taken` it.
    Own {
        taken: Vec<String>,
        otherwise: String,
    },
}

/// A cluster to be read.
pub struct Target {
    pub client: SearchClient,
    pub collect: Collect,
    pub naming: Naming,
    label: watch::Sender<Option<String>>,
}

#[derive(Default)]
pub struct Reading {
    /// The series from each request that succeeded.
    pub series: BTreeMap<Endpoint, Vec<Piece>>,
    /// The path of each request that failed, and why.
    pub failures: Vec<(String, Error)>,
    pub took: Duration,
}

impl Target {
    pub fn new(client: SearchClient, collect: Collect, naming: Naming) -> Self {
        let label = match &naming {
            Naming::Configured(name) => Some(name.clone()),
            Naming::Own { .. } => None,
        };
        Self { client, collect, naming, label: watch::Sender::new(label) }
    }

    /// The labels that all its series have.
    pub fn labels(&self) -> Labels {
        self.label
            .borrow()
            .as_ref()
            .map(|name| Labels::default().with("cluster", name))
            .unwrap_or_default()
    }

    pub async fn read(self: Arc<Self>, collector: Collector) -> Reading {
        let began = Instant::now();
        let mut reading = Reading::default();
        let mut endpoints = collector.endpoints();
        while !endpoints.is_empty() {
            let asked = stream::iter(std::mem::take(&mut endpoints));
            let asked = asked.map(|endpoint| async {
                (Arc::clone(&self).ask(endpoint.clone()).await, endpoint)
            });
            for (outcome, endpoint) in
                asked.buffer_unordered(REQUESTS_AT_ONCE).collect::<Vec<_>>().await
            {
                match outcome {
                    Ok((pieces, further)) => {
                        reading.series.insert(endpoint, pieces);
                        endpoints.extend(further);
                    }
                    Err(error) => reading.failures.push((endpoint.path(&self.collect), error)),
                }
            }
        }
        Reading { took: began.elapsed(), ..reading }
    }

    async fn ask(
        self: Arc<Self>,
        endpoint: Endpoint,
    ) -> Result<(Vec<Piece>, Vec<Endpoint>), Error> {
        let query = endpoint.query(&self.collect);
        let query: Vec<_> = query.iter().map(|(name, value)| (*name, value.as_str())).collect();
        let body = self.client.get(&endpoint.path(&self.collect), &query).await?;
        if !endpoint.names_the_cluster() {
            // A request that will tell the name is under way. Should it fail, these series go
            // without.
            let mut label = self.label.subscribe();
            let patience = self.client.connection().timeout;
            drop(tokio::time::timeout(patience, label.wait_for(Option::is_some)).await);
        }
        let written = tokio::task::spawn_blocking(move || self.write(&endpoint, &body)).await;
        written
            .unwrap_or_else(|_| Err("reading it panicked; please report this".to_owned()))
            .map_err(Error::BadReply)
    }

    fn write(
        &self,
        endpoint: &Endpoint,
        body: &Bytes,
    ) -> Result<(Vec<Piece>, Vec<Endpoint>), String> {
        let reply = Json::parse(body).map_err(|error| error.to_string())?;
        if let Naming::Own { taken, otherwise } = &self.naming
            && endpoint.names_the_cluster()
            && let Some(own) = reply.get("cluster_name").text()
        {
            let name = if taken.iter().any(|name| *name == own) {
                otherwise.clone()
            } else {
                own.into_owned()
            };
            self.label.send_replace(Some(name));
        }
        let mut sheet = Sheet::default();
        let further = endpoint.read(reply, &self.labels(), &mut sheet)?;
        Ok((sheet.finish(), further))
    }
}
