use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use leadsman_clients::{Error, kubernetes::Kube};

use super::{activity::Source, cluster::Cluster, cpu};
use crate::{App, Config, Snapshot};

/// Makes snapshots of a real cluster. It lists each kind once and then watches it, and it cannot
/// write.
#[derive(Debug)]
pub struct Observer {
    pub(crate) cluster: Arc<Cluster>,
    sources: HashMap<String, Source>,
    cpu: Option<(Instant, Result<cpu::Millicores, Error>)>,
}

/// A snapshot, and how each source fared.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Observation {
    /// What the planner needs, but for the waker's address.
    pub snapshot: Snapshot,
    /// For each rule by name, why its source of activity failed, if it did.
    pub sources: Vec<(String, Result<(), String>)>,
    /// Likewise for the metrics API, if a rule needs it.
    pub metrics_api: Option<Result<(), Error>>,
}

impl Observer {
    /// Starts the watches.
    pub fn new(kube: &Kube) -> Self {
        Self { cluster: Arc::new(Cluster::watch(kube)), sources: HashMap::new(), cpu: None }
    }

    /// The cluster now. Activity and CPU readings younger than `reuse` are not taken again, except
    /// the activity of an application that is about to sleep. A source that fails leaves its
    /// applications unknown, and is no error.
    pub async fn observe(
        &mut self,
        config: &Config,
        reuse: Duration,
    ) -> Result<Observation, Error> {
        let mut snapshot = self.cluster.snapshot().await?;
        let apps = snapshot.apps(config);
        let mut by_rule: HashMap<&str, Vec<App<'_>>> = HashMap::new();
        for app in apps {
            app.rule
                .into_iter()
                .for_each(|rule| by_rule.entry(&rule.name).or_default().push(app.clone()));
        }

        let mut earlier = std::mem::take(&mut self.sources);
        let readings = config.rules.iter().map(|rule| {
            let known = earlier.remove(&rule.name).filter(|source| source.serves(rule));
            let mut source = known.unwrap_or_else(|| Source::of(rule));
            let apps = by_rule.get(rule.name.as_str()).map_or(&[][..], Vec::as_slice);
            async move {
                source.refresh(rule, apps, reuse).await;
                (rule.name.clone(), source)
            }
        });
        self.sources = futures::future::join_all(readings).await.into_iter().collect();

        if config.rules.iter().all(|rule| rule.busy.is_none()) {
            self.cpu = None;
        } else if self.cpu.as_ref().is_none_or(|(taken, _)| taken.elapsed() >= reuse) {
            let limited = by_rule
                .values()
                .flatten()
                .filter(|app| app.rule.is_some_and(|rule| rule.busy.is_some()));
            self.cpu = Some((
                Instant::now(),
                cpu::busiest_pods(&self.cluster.kube, limited.collect()).await,
            ));
        }

        snapshot.activity = self.sources.values().flat_map(Source::activity).collect();
        let cpu = self.cpu.as_ref().map(|(_, cpu)| cpu.clone());
        Ok(Observation {
            metrics_api: cpu.map(|cpu| cpu.map(|millicores| snapshot.millicores = millicores)),
            sources: self
                .sources
                .iter()
                .map(|(rule, source)| (rule.clone(), source.health()))
                .collect(),
            snapshot,
        })
    }
}
