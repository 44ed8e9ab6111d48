//! The whole job: observe, plan and, given a permit, apply.

use std::{
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use futures::future::BoxFuture;
use jiff::Timestamp;
use leadsman_clients::{Error, kubernetes::Kube};
use leadsman_runtime::{Context, KUBERNETES, METRICS_API, ManagedResource, Report};

use super::{
    managed::ManagedResources,
    observer::{Observation, Observer},
    status::{Publisher, Status},
};
use crate::{Activity, Config, Memory, plan};

/// Reconciles that come before the interval is over take at most a fifth of the time, however large
/// the fleet.
const REST_PER_WORK: u32 = 4;

/// Looks after all the idle rules. Given a permit it puts applications to sleep and runs the waker.
///
/// It holds every guard: nothing sleeps under a wrong clock, on an old plan, without a fresh
/// reading of its activity, or before the waker listens for it.
#[derive(Default)]
pub struct Reconciler {
    /// Started only once there is a rule, or a sleeper to wake.
    observer: Option<Observer>,
    memory: Memory,
    publisher: Publisher,
    next_change: Option<BoxFuture<'static, ()>>,
    rest_until: Option<Instant>,
    #[cfg(feature = "act")]
    acting: super::acting::Acting,
}

#[derive(Default)]
struct SharedWatch(OnceLock<ManagedResources>);

impl SharedWatch {
    fn get(&self, kube: &Kube) -> &ManagedResources {
        self.0.get_or_init(|| ManagedResources::watch(kube))
    }
}

impl leadsman_runtime::Reconciler for Reconciler {
    const JOB: &'static str = "idle";
    type Config = Config;
    type Status = Status;

    async fn reconcile(
        &mut self,
        config: &Config,
        context: &Context,
        report: &mut Report,
    ) -> Status {
        if config.rules.is_empty() && !context.told_to_act {
            *self = Self::default();
            return Status::default();
        }
        let outcome = self.observe_and_apply(config, context, report).await;
        report.source(KUBERNETES, &outcome);
        let status = outcome.unwrap_or_else(|_| {
            report.keep_decisions();
            self.publisher.without_apps()
        });
        #[cfg(feature = "act")]
        let status = self.acting.report(status, &self.publisher, report);
        status
    }

    async fn changed(&mut self) {
        let Self { next_change, rest_until, .. } = self;
        tokio::time::sleep_until(rest_until.unwrap_or_else(Instant::now).into()).await;
        let in_the_cluster = async {
            match next_change {
                Some(change) => change.await,
                None => std::future::pending().await,
            }
            *next_change = None;
        };
        #[cfg(feature = "act")]
        tokio::select! {
            () = in_the_cluster => {}
            () = self.acting.changed() => {}
        }
        #[cfg(not(feature = "act"))]
        in_the_cluster.await;
    }

    async fn managed_resources(
        _: &[Arc<Config>],
        context: &Context,
    ) -> Option<Vec<ManagedResource>> {
        let store = context.sources.store().await.ok()?;
        context.sources.shared::<SharedWatch>().get(store.kube()).of(store.namespace()).await.ok()
    }

    #[cfg(feature = "act")]
    async fn release(configs: &[Arc<Config>], context: &Context) -> Vec<leadsman_runtime::Entry> {
        let Some(permit) = context.permit.clone() else { return Vec::new() };
        let config = Config::new(configs.iter().flat_map(|it| it.rules.clone()).collect());
        let released = async {
            let store = context.sources.store().await?;
            let actor = super::actor::Actor::new(store.kube(), permit);
            actor.for_install(store.namespace()).with_config(&config).release(context.now).await
        };
        let now = context.now;
        match released.await {
            Ok(undone) => undone.into_iter().map(|undone| undone.into_entry(now)).collect(),
            Err(error) => {
                let entry = leadsman_runtime::Entry::action(
                    now,
                    "applications",
                    "wake",
                    "Find the sleepers",
                );
                vec![entry.failed(error)]
            }
        }
    }
}

impl Reconciler {
    async fn observe_and_apply(
        &mut self,
        config: &Config,
        context: &Context,
        report: &mut Report,
    ) -> Result<Status, Error> {
        // Not `Context::kubernetes`, which fails under a wrong clock: sleepers must wake even then.
        let kubernetes = context.sources.kubernetes().await?;
        let kube = &kubernetes.kube;
        let install = kubernetes.store.namespace();
        if !context.only_once {
            let watch = context.sources.shared::<SharedWatch>();
            self.next_change = Some(Box::pin(watch.get(kube).next_change()));
            let is_unused = config.rules.is_empty() && self.observer.is_none();
            if is_unused && watch.get(kube).of(install).await.is_ok_and(|all| all.is_empty()) {
                return Ok(Status::default());
            }
        }

        let observer =
            self.observer.get_or_insert_with(|| Observer::new(kube).for_install(install));
        #[cfg(feature = "act")]
        self.acting.prepare(&config.waker, context, observer, report);
        // A little less than the interval, so that each regular reconcile reads afresh.
        let reuse: Duration = context.interval.duration().mul_f32(0.8);
        let Observation { mut snapshot, sources, metrics_api, kubelets, warnings } =
            observer.observe(config, reuse).await?;
        for (rule, outcome) in &sources {
            report.source(format!("activity/{rule}"), outcome);
        }
        metrics_api.iter().for_each(|outcome| report.source(METRICS_API, outcome));
        kubelets.iter().for_each(|outcome| report.source("kubelets", outcome));
        let clock = kube.check_clock();
        report.source(KUBERNETES, &clock);
        if let Err(error) = &clock {
            let unknown = Activity::Unknown(error.to_string());
            snapshot.activity.values_mut().for_each(|activity| activity.clone_from(&unknown));
        }
        #[cfg(feature = "act")]
        self.acting.complete(&mut snapshot, config, report);

        // Listing and reading may have taken a while.
        let mut context = context.clone();
        context.now = Timestamp::now();
        let began = Instant::now();
        let mut plan = plan(config, &self.memory, &snapshot, context.now);
        if clock.is_err() {
            // A sleep window needs no activity, and means nothing under a wrong clock.
            plan.steps.retain(|step| !matches!(step, crate::Action::Sleep(_)));
        }
        let status = self.publisher.publish(config, &plan, &warnings, &context, report);
        let rest = began.elapsed() * REST_PER_WORK;
        #[cfg(feature = "act")]
        if self.acting.apply(config, &mut plan, &snapshot, kube, &context, report).await {
            report.again_in(super::acting::FOLLOW_UP.max(rest));
        }
        self.memory = std::mem::take(&mut plan.memory);
        self.rest_until = Some(Instant::now() + rest);
        Ok(status)
    }
}
