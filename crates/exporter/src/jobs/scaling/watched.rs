//! One live data set, from look to look.

use std::{sync::Arc, time::Duration};

use leadsman_clients::{Error, kubernetes::state::Entry, search::SearchClient};
use leadsman_control::{DisruptionLock, Pause};
use leadsman_es_scaling::{
    CpuSource, DataSet, Obstacle, Plan, Snapshot, State,
    adapter::{StatefulSetWatch, add_shard_sizes},
    plan, plan_from_one_sample,
    snapshot::{Cluster, Owner},
};

use super::{
    journal::Journal,
    past::Filling,
    view::{DataSetRow, Note},
};
use crate::{
    jobs::{Look, Report, records::source_at_fault},
    sources::{KUBERNETES, Kubernetes},
};

const METRICS_API: &str = "metrics-api";
const INTERVAL_DURING_A_STEP: Duration = Duration::from_secs(5);

pub(super) struct Watched {
    /// The cluster, the StatefulSet and the node names that the memory below is about.
    identity: (String, Option<String>, Option<String>),
    watch: Option<StatefulSetWatch>,
    state: State,
    /// The revision of the stored state that `state` goes back to.
    revision: Option<String>,
    journal: Journal,
    filling: Filling,
}

/// What a data set with a StatefulSet is acted on through.
#[cfg_attr(not(feature = "act"), expect(dead_code))]
struct Handles<'a> {
    kubernetes: &'a Kubernetes,
    entry: Entry<State>,
}

impl Watched {
    pub(super) fn new(config: &DataSet) -> Self {
        let identity = (config.cluster.clone(), config.stateful_set.clone(), config.nodes.clone());
        Self {
            identity,
            watch: None,
            state: State::default(),
            revision: None,
            journal: Journal::default(),
            filling: Filling::default(),
        }
    }

    pub(super) fn is_of(&self, config: &DataSet) -> bool {
        let (cluster, stateful_set, nodes) = &self.identity;
        (cluster, stateful_set, nodes) == (&config.cluster, &config.stateful_set, &config.nodes)
    }

    pub(super) async fn look(
        &mut self,
        config: &DataSet,
        cluster: Result<(&SearchClient, Arc<Cluster>), Error>,
        kubernetes: Option<&Result<Kubernetes, Error>>,
        look: &Look,
        report: &mut Report,
    ) -> DataSetRow {
        let mut snapshot = Snapshot::default();
        let handles = match kubernetes.filter(|_| config.stateful_set.is_some()) {
            Some(Ok(kubernetes)) => {
                self.observe(config, kubernetes, &mut snapshot, look, report).await
            }
            Some(Err(error)) => Err(error.clone()),
            None => Ok(None),
        };
        self.filling.serve(config, self.state.advisor_mut(), look, report).await;
        let mut row = match handles.and_then(|handles| Ok((handles, cluster?))) {
            Ok((handles, (search, cluster))) => {
                snapshot.cluster = cluster;
                let (plan, row) = self.plan(config, &mut snapshot, search, look).await;
                self.act(config, &plan, &snapshot, handles.map(|it| (it, search)), look, report)
                    .await
                    .unwrap_or(row)
            }
            Err(error) => self.in_the_dark(config, &error, look),
        };
        let is_owned =
            snapshot.stateful_set.as_ref().is_some_and(|set| matches!(set.owner, Owner::Other(_)));
        row.acting = look.told_to_act && config.stateful_set.is_some() && !is_owned;
        row.paused = snapshot.hold.is_paused(look.now);
        if self.state.step().is_some() && look.permit.is_some() {
            report.again_in.get_or_insert(INTERVAL_DURING_A_STEP);
        }
        self.journal.publish(row, look.now, report)
    }

    /// Fills in what Kubernetes knows, and takes up the stored state if someone else has written
    /// it.
    async fn observe<'a>(
        &mut self,
        config: &DataSet,
        kubernetes: &'a Kubernetes,
        snapshot: &mut Snapshot,
        look: &Look,
        report: &mut Report,
    ) -> Result<Option<Handles<'a>>, Error> {
        let Kubernetes { kube, store, .. } = kubernetes;
        let name = config.stateful_set.as_deref().unwrap_or_default();
        let watch = self.watch.get_or_insert_with(|| StatefulSetWatch::start(kube, name));
        let records = futures::try_join!(
            store.load(&config.name),
            store.pause(leadsman_control::Controller::EsScaling, &config.name),
            store.disruption_lock(&config.cluster)
        );
        let records = match records {
            // Advice is still worth giving where Leadsman may not read ConfigMaps.
            Err(error) if error.status() == Some(403) && !look.told_to_act => {
                Ok((None, Pause::default(), DisruptionLock::default()))
            }
            other => {
                other.map(|(entry, hold, budget): (Entry<State>, _, _)| (Some(entry), hold, budget))
            }
        };
        let seen = match records {
            Ok(records) => watch.read().await.map(|set| (records, set)),
            Err(error) => Err(error),
        };
        let source = seen
            .as_ref()
            .err()
            .map_or(KUBERNETES.to_owned(), |error| source_at_fault(&config.name, error));
        report.source(source, &seen);
        let entry;
        ((entry, snapshot.hold, snapshot.budget), snapshot.stateful_set) = seen?;
        if let Some(set) = &mut snapshot.stateful_set
            && config.effective_cpu_source() == CpuSource::MetricsApi
        {
            report.source(METRICS_API, &watch.add_cpu(set).await);
        }
        if let Some(entry) =
            entry.as_ref().filter(|entry| entry.revision() != self.revision.as_deref())
        {
            self.state = entry.value().cloned().unwrap_or_default();
            self.revision = entry.revision().map(str::to_owned);
        }
        Ok(entry.map(|entry| Handles { kubernetes, entry }))
    }

    async fn plan(
        &mut self,
        config: &DataSet,
        snapshot: &mut Snapshot,
        search: &SearchClient,
        look: &Look,
    ) -> (Plan, DataSetRow) {
        self.state.advisor_mut().set_interval(look.config.interval);
        let planner = if look.only_look { plan_from_one_sample } else { plan };
        let mut plan = planner(config, &self.state, snapshot, look.now);
        if matches!(plan.obstacle, Some(Obstacle::ShardSizeUnknown { .. })) {
            match add_shard_sizes(search, Arc::make_mut(&mut snapshot.cluster)).await {
                Ok(()) => plan = planner(config, &self.state, snapshot, look.now),
                Err(error) => {
                    plan.recommendation.explanation += &format!(" Asking for it failed: {error}.")
                }
            }
        }
        self.state.clone_from(&plan.state);
        let mut row = DataSetRow::planned(config, &plan, &self.state);
        if look.only_look && plan.reason.is_some() && plan.cpu_percent.is_some() {
            row.explanation += " This is one look, whose CPU sample is taken to hold.";
        }
        (plan, row)
    }

    /// The row after acting, if there was anything to do and leave to do it.
    #[cfg(feature = "act")]
    async fn act(
        &mut self,
        config: &DataSet,
        plan: &Plan,
        snapshot: &Snapshot,
        handles: Option<(Handles<'_>, &SearchClient)>,
        look: &Look,
        report: &mut Report,
    ) -> Option<DataSetRow> {
        let (Handles { kubernetes: Kubernetes { kube, store, .. }, mut entry }, search) = handles?;
        let mut writer = leadsman_es_scaling::adapter::Writer::new(
            look.permit.as_ref()?,
            config,
            search,
            kube,
            store,
            &mut entry,
        );
        let applied = writer.apply(plan, snapshot).await;
        report.history.extend(super::deeds::history(&config.name, plan, &applied));
        let phase = |state: &State| state.step().map(|step| step.phase());
        if applied.error.is_none() && phase(&applied.state) != phase(&self.state) {
            report.again_in = Some(Duration::ZERO);
        }
        (self.state, self.revision) = (applied.state, entry.revision().map(str::to_owned));
        Some(DataSetRow::planned(config, plan, &self.state))
    }

    #[cfg(not(feature = "act"))]
    async fn act(
        &self,
        _: &DataSet,
        _: &Plan,
        _: &Snapshot,
        _: Option<(Handles<'_>, &SearchClient)>,
        _: &Look,
        _: &mut Report,
    ) -> Option<DataSetRow> {
        None
    }

    fn in_the_dark(&mut self, config: &DataSet, error: &Error, look: &Look) -> DataSetRow {
        self.state.note_failed_look(config, look.now);
        let is_state = matches!(error, Error::UnusableState(_));
        let cause = Note::new(
            if is_state { "unusable-state" } else { "source-down" },
            format!("No advice: {error}."),
        );
        let overdue = self
            .state
            .step()
            .is_some_and(|step| config.step_timeout.after(step.started()) < look.now);
        DataSetRow {
            stuck: (overdue || is_state).then(|| cause.clone()),
            ..DataSetRow::unknown(config, &self.state, cause)
        }
    }
}
