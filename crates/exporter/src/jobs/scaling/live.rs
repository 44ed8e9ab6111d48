//! The job on real servers.

use std::collections::{BTreeMap, BTreeSet};

use async_trait::async_trait;
use futures::future::join_all;
use leadsman_clients::{Error, kubernetes::state::Entry};
use leadsman_es_scaling::State;

use super::{NAME, status, watched::Watched};
use crate::{
    jobs::{Context, Job, Look, Report, records::Records},
    recommendations::Rows,
    sources::Kubernetes,
};

pub(crate) struct Live {
    context: Context,
    data_sets: BTreeMap<String, Watched>,
    records: Records<State>,
}

impl Live {
    pub(crate) fn new(context: &Context) -> Self {
        Self { context: context.clone(), data_sets: BTreeMap::new(), records: Records::default() }
    }

    /// The stored steps that this process will not carry on.
    fn orphans(&mut self, look: &Look, Kubernetes { store, .. }: &Kubernetes) -> Option<u32> {
        let is_orphan = |entry: &Entry<State>| {
            let Some(step) = entry.value().and_then(State::step) else { return false };
            let config = look
                .config
                .data_sets
                .iter()
                .find(|config| look.told_to_act && config.name == entry.name());
            config.is_none_or(|it| {
                it.cluster != step.cluster()
                    || it.stateful_set.as_deref() != Some(step.stateful_set())
            })
        };
        self.records.count(store, is_orphan)?.try_into().ok()
    }
}

#[async_trait]
impl Job for Live {
    fn name(&self) -> &'static str {
        NAME
    }

    async fn look(&mut self, look: &Look) -> Report {
        let mut report = Report::default();
        let configs = &look.config.data_sets;
        let kubernetes = look.kubernetes(&mut report).await;
        report.orphans = match &kubernetes {
            Some(Ok(kubernetes)) if !look.only_look => self.orphans(look, kubernetes),
            _ => None,
        };
        let used: BTreeSet<_> = configs.iter().map(|config| config.cluster.as_str()).collect();
        let clusters =
            look.config.clusters.iter().filter(|cluster| used.contains(cluster.name.as_str()));
        let clusters = join_all(clusters.map(async |cluster| {
            let client = look.sources.search(cluster);
            let seen = leadsman_es_scaling::adapter::observe_cluster(&client, look.now).await;
            (cluster, client, seen.map(std::sync::Arc::new))
        }));
        let clusters = clusters.await;
        clusters.iter().for_each(|(cluster, _, seen)| report.source(cluster.source(), seen));

        let mut known = std::mem::take(&mut self.data_sets);
        let mut rows = Vec::new();
        for config in configs {
            let watched = known.remove(&config.name).filter(|watched| watched.is_of(config));
            let watched = self
                .data_sets
                .entry(config.name.clone())
                .or_insert(watched.unwrap_or_else(|| Watched::new(config)));
            let cluster = clusters.iter().find(|(cluster, ..)| cluster.name == config.cluster);
            let cluster = match cluster {
                Some((_, client, seen)) => seen.clone().map(|seen| (client, seen)),
                None => Err(Error::Setup(format!("no cluster is named {}", config.cluster))),
            };
            rows.push(watched.look(config, cluster, kubernetes.as_ref(), look, &mut report).await);
        }
        Report { rows: Rows::DataSets(rows.into()), ..report }
    }

    fn routes(&self) -> axum::Router {
        status::live_route(self.context.clone())
    }

    #[cfg(feature = "act")]
    async fn release(&mut self, look: &Look) -> Vec<crate::history::Entry> {
        super::release::all(look).await
    }
}
