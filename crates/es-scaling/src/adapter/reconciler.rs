//! One live data set, from one reconcile to the next.

use std::{sync::Arc, time::Duration};

use leadsman_clients::{Error, kubernetes::state::Entry};
use leadsman_control::Controller;
use leadsman_runtime::{
    Context, KUBERNETES, Kubernetes, METRICS_API, ManagedResource, RecordWatch, Report, Sources,
    cluster_source, source_at_fault,
};

use super::{
    DataSetStatus, JOB, Note, ShadowStatus,
    backfill::Backfill,
    measuring::Measuring,
    observer::stall_cause,
    readings::{Reading, Readings},
    reporter::Reporter,
    watches::Watches,
};
use crate::{
    CpuSource, DataSet, Mode, Obstacle, Plan, Requests, Shadow, Situation, SizingWarning, Snapshot,
    State, Wait, plan, plan_from_one_sample, snapshot::Owner,
};

const INTERVAL_DURING_A_RESIZE: Duration = Duration::from_secs(5);

/// Sizes one data set: it observes, plans and, given a permit, resizes.
#[derive(Default)]
pub struct Reconciler {
    /// The cluster and the nodes that the fields below are about.
    subject: Option<Subject>,
    watches: Option<Watches>,
    readings: Option<Arc<Readings>>,
    state: State,
    /// The revision of the stored state that `state` goes back to.
    revision: Option<String>,
    /// Why the cluster did not move the copy that a stalled drain last named.
    stall_cause: Option<String>,
    reporter: Reporter,
    backfill: Backfill,
    measuring: Measuring,
    shadow: Shadow,
}

#[derive(PartialEq)]
struct Subject {
    name: String,
    cluster: String,
    stateful_sets: Vec<String>,
    nodes: Option<String>,
}

/// What a plan is made from, and applied through.
#[cfg_attr(not(feature = "act"), expect(dead_code))]
struct Observation {
    readings: Arc<Readings>,
    reading: Reading,
    /// Absent for a data set that can only be advised.
    record: Option<Record>,
}

#[cfg_attr(not(feature = "act"), expect(dead_code))]
struct Record {
    kubernetes: Kubernetes,
    entry: Entry<State>,
}

impl leadsman_runtime::Reconciler for Reconciler {
    const JOB: &'static str = JOB;
    type Config = DataSet;
    type Status = DataSetStatus;

    async fn reconcile(
        &mut self,
        config: &DataSet,
        context: &Context,
        report: &mut Report,
    ) -> DataSetStatus {
        let subject = Some(Subject::of(config));
        if self.subject != subject {
            *self = Self { subject, ..Self::default() };
        }
        let mut snapshot = Snapshot::default();
        let observation = self.observe(config, &mut snapshot, context, report).await;
        self.backfill.offer(config, self.state.advisor_mut(), context, report).await;
        let mut status = match observation {
            Ok(observation) => {
                let plan = self.plan(config, &mut snapshot, &observation, context).await;
                self.shadow.follow(config, &plan, context.interval, context.now);
                #[cfg(feature = "act")]
                self.act(config, &plan, &snapshot, observation, context, report).await;
                DataSetStatus::planned(config, &plan, &self.state)
            }
            Err(error) => self.without_source(config, &error, context),
        };
        let is_owned = snapshot
            .sets()
            .any(|set| matches!(set.owner, Owner::Other(_) | Owner::UnusableOperator(_)));
        let may_act = config.uses_kubernetes() && config.mode != Mode::Advise && !is_owned;
        status.acting = context.told_to_act && may_act;
        status.shadow = ShadowStatus::of(config, &self.shadow).filter(|_| !context.only_once);
        let unbounded = SizingWarning::unbounded(&config.scaling).filter(|_| status.acting);
        let unmeasured = self.measuring.warning(&snapshot).filter(|_| status.nodes.is_some());
        let warnings = unbounded.into_iter().chain(unmeasured);
        status.warnings.extend(warnings.map(|it| Note::new(it.code, it.explanation)));
        status.paused = snapshot.hold.is_paused(context.now);
        if self.state.step().is_some() && context.permit.is_some() {
            report.again_in(INTERVAL_DURING_A_RESIZE);
        }
        self.reporter.publish(status, context.now, report)
    }

    async fn managed_resources(
        configs: &[Arc<DataSet>],
        context: &Context,
    ) -> Option<Vec<ManagedResource>> {
        let store = context.sources.store().await.ok()?;
        let records = context.sources.shared::<RecordWatch<State>>().all(store).await.ok()?;
        let resource = |entry: Entry<State>| {
            let operation = entry.value()?.step()?;
            let is_configured =
                configs.iter().any(|it| it.name == entry.name() && operation.is_of(it));
            Some(ManagedResource::new(format!("the resize of {}", entry.name()), is_configured))
        };
        Some(records.into_iter().flatten().filter_map(resource).collect())
    }

    #[cfg(feature = "act")]
    async fn release(_: &[Arc<DataSet>], context: &Context) -> Vec<leadsman_runtime::Entry> {
        super::release::all(context).await
    }
}

/// A live data set as the policy sees it, with the indices' loads measured over a few seconds.
pub async fn read_situation(
    config: &DataSet,
    sources: impl Into<Arc<Sources>>,
) -> Result<Situation, String> {
    const MEASURED_FOR: Duration = Duration::from_secs(5);
    let sources = sources.into();
    let mut reconciler = Reconciler::default();
    let mut read = async || {
        let context = Context::new(Arc::clone(&sources));
        let mut snapshot = Snapshot::default();
        let mut report = Report::default();
        let observed = reconciler.observe(config, &mut snapshot, &context, &mut report).await;
        observed.map_err(|error| error.to_string())?;
        let plan = plan(config, &State::default(), &snapshot, context.now);
        match plan.obstacle {
            Some(Obstacle::NoNodes | Obstacle::StatefulSetMissing) => {
                Err(plan.recommendation.explanation)
            }
            _ => Ok(plan.situation),
        }
    };
    read().await?;
    tokio::time::sleep(MEASURED_FOR).await;
    read().await
}

impl Subject {
    fn of(config: &DataSet) -> Self {
        Self {
            name: config.name.clone(),
            cluster: config.cluster.clone(),
            stateful_sets: config.stateful_set_names().into_iter().map(str::to_owned).collect(),
            nodes: config.nodes.clone(),
        }
    }
}

impl Reconciler {
    /// The search cluster is read last, so that a slow metrics API cannot make its reading old.
    async fn observe(
        &mut self,
        config: &DataSet,
        snapshot: &mut Snapshot,
        context: &Context,
        report: &mut Report,
    ) -> Result<Observation, Error> {
        let record = if config.uses_kubernetes() {
            self.observe_kubernetes(config, snapshot, context, report).await
        } else {
            Ok(None)
        };
        let readings = Readings::of(&config.cluster, &context.sources)?;
        self.readings = Some(Arc::clone(&readings));
        let queried = self.measuring.read(config, &readings, context, report).await;
        let reading = readings.cluster(self.max_age(context), context.now).await;
        report.source(cluster_source(&config.cluster), &reading);
        let observation = Observation { record: record?, reading: reading?, readings };
        snapshot.cluster = Arc::clone(&observation.reading.cluster);
        self.measuring.add_to(config, snapshot, queried, context, report);
        Ok(observation)
    }

    /// How old another data set's reading may be. A resize under way takes none.
    fn max_age(&self, context: &Context) -> Duration {
        if self.state.step().is_some() { Duration::ZERO } else { context.interval.duration() / 2 }
    }

    /// Fills in what Kubernetes knows, and takes up the stored state if someone else has written
    /// it.
    async fn observe_kubernetes(
        &mut self,
        config: &DataSet,
        snapshot: &mut Snapshot,
        context: &Context,
        report: &mut Report,
    ) -> Result<Option<Record>, Error> {
        let kubernetes = context.kubernetes(report).await?;
        let watches = self.watches.get_or_insert_with(|| Watches::start(&kubernetes.kube, config));
        let outcome = watches.read(config, snapshot).await;
        report.source(KUBERNETES, &outcome);
        outcome?;
        if snapshot.sets().next().is_some()
            && config.effective_cpu_source() == CpuSource::MetricsApi
        {
            report.source(METRICS_API, &watches.add_cpu(snapshot).await);
        }
        let records = futures::try_join!(
            kubernetes.store.load::<State>(&config.name),
            kubernetes.store.pause(Controller::EsScaling, &config.name),
            kubernetes.store.disruption_lock(&config.cluster),
            kubernetes.store.load::<Requests>(&config.name),
        );
        let entry;
        let requests;
        (entry, snapshot.hold, snapshot.budget, requests) = match records {
            Ok(records) => records,
            // Advice is still worth giving where Leadsman may not read ConfigMaps.
            Err(error) if error.status() == Some(403) && !context.told_to_act => return Ok(None),
            Err(error) => {
                report.source(source_at_fault(&config.name, &error), &Err::<(), _>(&error));
                return Err(error);
            }
        };
        snapshot.requests = requests.value().cloned().unwrap_or_default();
        if entry.revision() != self.revision.as_deref() {
            self.state = entry.value().cloned().unwrap_or_default();
            self.revision = entry.revision().map(str::to_owned);
        }
        Ok(Some(Record { kubernetes, entry }))
    }

    async fn plan(
        &mut self,
        config: &DataSet,
        snapshot: &mut Snapshot,
        observation: &Observation,
        context: &Context,
    ) -> Plan {
        self.state.advisor_mut().set_interval(context.interval);
        let planner = if context.only_once { plan_from_one_sample } else { plan };
        // The last cause is known beforehand, so that a drain which times out now can quote it.
        snapshot.stall_cause = self.stall_cause.take().filter(|_| self.state.step().is_some());
        let mut plan = planner(config, &self.state, snapshot, context.now);
        if let Some(wait @ Wait::DrainStalled { .. }) = &plan.wait {
            snapshot.stall_cause = stall_cause(&observation.readings.search, wait).await;
            plan = planner(config, &self.state, snapshot, context.now);
        }
        self.stall_cause.clone_from(&snapshot.stall_cause);
        if matches!(plan.obstacle, Some(Obstacle::ShardSizeUnknown { .. })) {
            match observation.readings.sizes(self.max_age(context)).await {
                Ok(sizes) => {
                    sizes.add_to(Arc::make_mut(&mut snapshot.cluster));
                    plan = planner(config, &self.state, snapshot, context.now);
                }
                Err(error) => {
                    plan.recommendation.explanation += &format!(" Asking for it failed: {error}.");
                }
            }
        }
        if context.only_once && plan.reason.is_some() && plan.cpu_percent.is_some() {
            plan.recommendation.explanation += " Based on one CPU sample.";
        }
        self.state.clone_from(&plan.state);
        plan
    }

    #[cfg(feature = "act")]
    async fn act(
        &mut self,
        config: &DataSet,
        plan: &Plan,
        snapshot: &Snapshot,
        observation: Observation,
        context: &Context,
        report: &mut Report,
    ) {
        let Observation { readings, reading, record } = observation;
        let Some(Record { kubernetes, mut entry }) = record else { return };
        let Some(permit) = &context.permit else { return };
        let Kubernetes { kube, store, .. } = &kubernetes;
        let mut writer =
            super::Writer::new(permit, config, &readings.search, kube, store, &mut entry);
        if let Some(old) = self.former_cluster_name(config, snapshot, context) {
            let text =
                format!("Move the resize from the cluster name {old} to {}.", config.cluster);
            let entry = leadsman_runtime::Entry::action(context.now, &config.name, "store", text);
            report.record(match writer.follow_rename(&self.state).await {
                Ok(()) => entry,
                Err(error) => entry.failed(error),
            });
            return;
        }
        let applied = writer.observed_at(reading.began).apply(plan, snapshot).await;
        if plan.actions.iter().any(crate::Action::changes_the_cluster) {
            readings.note_write();
        }
        for entry in super::audit::entries(&config.name, plan, &applied) {
            report.record(entry);
        }
        let phase = |state: &State| state.step().map(|operation| operation.phase());
        let is_undoing = applied.state.step().is_some_and(|it| it.failure.is_some());
        if (applied.error.is_none() || is_undoing) && phase(&applied.state) != phase(&self.state) {
            report.again_in(Duration::ZERO);
        }
        self.state = applied.state;
        self.revision = entry.revision().map(str::to_owned);
    }

    /// The name under which a resize began, if its cluster has been renamed since: that name is
    /// gone from the configuration, and the cluster now named has the same pods as its nodes.
    #[cfg(feature = "act")]
    fn former_cluster_name(
        &self,
        config: &DataSet,
        snapshot: &Snapshot,
        context: &Context,
    ) -> Option<&str> {
        let operation = self.state.step().filter(|it| it.has_nodes_of(config))?;
        let is_member = |name: &str| snapshot.sets().any(|set| set.position(name).is_some());
        let is_renamed = context.sources.search(operation.cluster()).is_err()
            && snapshot.cluster.nodes.iter().any(|node| is_member(&node.name));
        is_renamed.then(|| operation.cluster())
    }

    fn without_source(
        &mut self,
        config: &DataSet,
        error: &Error,
        context: &Context,
    ) -> DataSetStatus {
        self.state.note_failed_reading(config, context.now);
        let is_state = matches!(error, Error::UnusableState(_));
        let reason = if is_state { "unusable-state" } else { "source-down" };
        let cause = Note::new(reason, format!("No advice: {error}."));
        let due = self.state.step().map(|it| config.step_timeout.after(it.started()));
        let is_overdue = due.is_some_and(|due| due < context.now);
        DataSetStatus {
            stuck: (is_overdue || is_state).then(|| cause.clone()),
            ..DataSetStatus::unknown(config, &self.state, cause)
        }
    }
}
