use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::future::BoxFuture;
use jiff::Timestamp;
use leadsman_clients::Error;
use leadsman_idle::{
    Activity, Memory, Reason, State,
    adapter::{Holdings, Observation, Observer},
    plan,
};

use super::journal::Journal;
use crate::{
    jobs::{Job, Look, Report},
    sources::{KUBERNETES, Kubernetes},
};

/// Looks that come before the interval is over take at most a fifth of the time, however large the
/// fleet.
const REST_PER_WORK: u32 = 4;
const FOLLOW_UP: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(crate) struct Live {
    holdings: Option<Holdings>,
    /// Started only once there is a rule, or a sleeper to wake.
    observer: Option<Observer>,
    memory: Memory,
    journal: Journal,
    next_change: Option<BoxFuture<'static, ()>>,
    rest_until: Option<Instant>,
    #[cfg(feature = "act")]
    acting: super::acting::Acting,
}

#[async_trait]
impl Job for Live {
    fn name(&self) -> &'static str {
        super::NAME
    }

    async fn look(&mut self, look: &Look) -> Report {
        let mut report = Report::default();
        if look.config.idle.rules.is_empty() && look.only_look {
            return report;
        }
        // Not `Look::kubernetes`, which fails under a wrong clock: sleepers must still be woken
        // then.
        if look.told_to_act || look.config.uses_kubernetes() {
            let outcome = async {
                self.attend(look, &look.sources.kubernetes(&look.config).await?, &mut report).await
            }
            .await;
            report.source(KUBERNETES, &outcome);
        }
        #[cfg(feature = "act")]
        self.acting.report(&self.journal, &mut report);
        report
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

    #[cfg(feature = "act")]
    async fn release(&mut self, look: &Look) -> Vec<crate::history::Entry> {
        super::acting::release(look).await
    }
}

impl Live {
    async fn attend(
        &mut self,
        look: &Look,
        kubernetes: &Kubernetes,
        report: &mut Report,
    ) -> Result<(), Error> {
        let config = &look.config.idle;
        let holdings = self.holdings.get_or_insert_with(|| Holdings::watch(&kubernetes.kube));
        self.next_change = Some(Box::pin(holdings.next_change()));
        let held = holdings.count().await.ok();
        report.orphans = held
            .filter(|held| !look.told_to_act || *held == 0)
            .and_then(|held| held.try_into().ok());
        let has_sleepers_to_wake = look.told_to_act && held != Some(0);
        if config.rules.is_empty() && !has_sleepers_to_wake && self.observer.is_none() {
            return Ok(());
        }

        let observer = self.observer.get_or_insert_with(|| Observer::new(&kubernetes.kube));
        #[cfg(feature = "act")]
        self.acting.prepare(look, kubernetes, observer, report).await;
        // A little less than the interval, so that each regular look reads afresh.
        let reuse = look.config.interval.duration().mul_f32(0.8);
        let Observation { mut snapshot, sources, metrics_api, .. } =
            observer.observe(config, reuse).await?;
        sources
            .iter()
            .for_each(|(rule, outcome)| report.source(format!("activity/{rule}"), outcome));
        metrics_api.iter().for_each(|outcome| report.source("metrics-api", outcome));
        let clock = kubernetes.kube.check_clock();
        report.source(KUBERNETES, &clock);
        if let Err(error) = clock {
            snapshot
                .activity
                .values_mut()
                .for_each(|activity| *activity = Activity::Unknown(error.to_string()));
        }
        #[cfg(feature = "act")]
        self.acting.complete(&mut snapshot, look, report);

        // Listing and scraping may have taken a while.
        let now = Timestamp::now();
        let began = Instant::now();
        let mut plan = plan(config, &self.memory, &snapshot, now);
        let failed_wakes = self.journal.publish(&plan, look.told_to_act, now, report);
        let rest = began.elapsed() * REST_PER_WORK;
        if look.told_to_act {
            let untended = plan.verdicts.iter().filter(|verdict| {
                matches!(verdict.reason, Reason::UnreadableState(_))
                    || (verdict.rule.is_none() && verdict.state == State::Asleep)
            });
            report.orphans = untended.count().try_into().ok();
        }
        #[cfg(feature = "act")]
        let is_unfinished = self
            .acting
            .apply(&mut plan, &snapshot, &failed_wakes, (look, kubernetes), report)
            .await;
        #[cfg(not(feature = "act"))]
        let is_unfinished = {
            drop(failed_wakes);
            false
        };
        self.memory = std::mem::take(&mut plan.memory);
        self.rest_until = Some(Instant::now() + rest);
        report.again_in = is_unfinished.then_some(FOLLOW_UP.max(rest));
        Ok(())
    }
}
