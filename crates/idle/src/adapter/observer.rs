use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use leadsman_clients::{Error, kubernetes::Kube};

use super::{
    activity::{Millicores, NetworkMeter, Source, busiest_pods},
    cluster::Cluster,
};
use crate::{App, Config, Snapshot, Warning};

/// Makes snapshots of a real cluster. It lists each kind once and then watches it, and it cannot
/// write.
#[derive(Debug)]
pub struct Observer {
    pub(super) cluster: Arc<Cluster>,
    pub(super) install: Option<String>,
    sources: HashMap<String, Source>,
    network: NetworkMeter,
    cpu: Option<(Instant, Result<Millicores, Error>)>,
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
    /// Likewise for the kubelets' network counters.
    pub kubelets: Option<Result<(), String>>,
    /// The weaknesses of the rules and their sources.
    pub warnings: Vec<Warning>,
}

impl Observer {
    /// Starts the watches.
    pub fn new(kube: &Kube) -> Self {
        Self {
            cluster: Arc::new(Cluster::watch(kube)),
            install: None,
            sources: HashMap::new(),
            network: NetworkMeter::default(),
            cpu: None,
        }
    }

    /// The same, for the install with this state namespace. Plans and the waker then leave other
    /// installs' sleepers alone.
    #[must_use]
    pub fn for_install(self, state_namespace: &str) -> Self {
        Self { install: Some(state_namespace.to_owned()), ..self }
    }

    /// The cluster now. Activity and CPU readings younger than `reuse` are not taken again, except
    /// the activity of an application that is about to sleep. A source that fails leaves its
    /// applications unknown, and is no error.
    pub async fn observe(
        &mut self,
        config: &Config,
        reuse: Duration,
    ) -> Result<Observation, Error> {
        let cluster = &*self.cluster;
        let has_groups = config.rules.iter().any(|rule| rule.group_by.is_some());
        let mut snapshot = cluster.snapshot(has_groups).await?;
        snapshot.install.clone_from(&self.install);
        let mut by_rule: HashMap<&str, Vec<App<'_>>> = HashMap::new();
        for app in snapshot.apps(config) {
            let Some(rule) = app.rule else { continue };
            by_rule.entry(&rule.name).or_default().push(app);
        }
        let all = || by_rule.values().flatten();

        let mut earlier = std::mem::take(&mut self.sources);
        let readings = config.rules.iter().map(|rule| {
            let known = earlier.remove(&rule.name).filter(|source| source.serves(rule));
            let mut source = known.unwrap_or_else(|| Source::of(rule));
            let apps = by_rule.get(rule.name.as_str()).map_or(&[][..], Vec::as_slice);
            async move {
                source.refresh(cluster, rule, apps, reuse).await;
                (rule.name.clone(), source)
            }
        });
        let readings = futures::future::join_all(readings);
        let metered: Vec<_> = all().filter(|app| NetworkMeter::measures(app)).collect();
        let cpu = async {
            if config.rules.iter().all(|rule| rule.busy.is_none()) {
                self.cpu = None;
            } else if self.cpu.as_ref().is_none_or(|(taken, _)| taken.elapsed() >= reuse) {
                let limited = all().filter(|app| app.rule.is_some_and(|rule| rule.busy.is_some()));
                let began = Instant::now();
                self.cpu = Some((began, busiest_pods(&cluster.kube, limited.collect()).await));
            }
        };
        let network = self.network.refresh(&cluster.kube, &metered, reuse);
        let (sources, (), ()) = tokio::join!(readings, cpu, network);
        self.sources = sources.into_iter().collect();

        let mut activity = self.sources.values().flat_map(Source::activity).collect();
        self.network.add_to(&mut activity, &metered);
        snapshot.activity = activity;
        let cpu = self.cpu.as_ref().map(|(_, cpu)| cpu.clone());
        let uses_kubelets = config.rules.iter().any(|rule| rule.network.is_some());
        let health = |(rule, source): (&String, &Source)| (rule.clone(), source.health());
        Ok(Observation {
            metrics_api: cpu.map(|cpu| cpu.map(|millicores| snapshot.millicores = millicores)),
            kubelets: uses_kubelets.then(|| self.network.health()),
            sources: self.sources.iter().map(health).collect(),
            warnings: self.warnings(config),
            snapshot,
        })
    }

    fn warnings(&self, config: &Config) -> Vec<Warning> {
        let mut all = Vec::new();
        for rule in &config.rules {
            all.extend(rule.warnings());
            all.extend(self.sources.get(&rule.name).and_then(Source::warning));
            let misplaced = self.cluster.namespace_problems(&rule.namespace_selector);
            all.extend(
                misplaced.iter().map(|it| Warning::of_rule(&rule.name, "bad-annotation", it)),
            );
            all.extend(self.cluster.classes_error().map(|error| {
                let explanation = format!(
                    "An ingress controller that ignores the waker may go unnoticed: {error}."
                );
                Warning::of_rule(&rule.name, "ingress-classes-unknown", &explanation)
            }));
        }
        all
    }
}
