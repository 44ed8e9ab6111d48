//! What the job shows: each application's state, the metrics, and lines of the history.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use leadsman_runtime::{Attention, Context, Decision, Entry, Report, metrics::Samples};
use prometheus::HistogramVec;
use serde::Serialize;

use super::metrics::*;
use crate::{Action, AppId, Config, Plan, Reason, Recommendation, Verdict, Warning};

/// The outcome of one reconcile.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Status {
    /// The applications. It is empty while Kubernetes cannot be read.
    pub apps: Arc<[AppStatus]>,
    totals: Option<Totals>,
    pub(super) waker: Option<WakerCounts>,
}

/// One application, as `/api/v1/recommendations` has it.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct AppStatus {
    /// Its namespace.
    pub namespace: String,
    /// Its workload's kind.
    pub kind: &'static str,
    /// Its workload's name.
    pub name: String,
    /// Its rule. `None` once no rule selects it.
    pub rule: Option<String>,
    /// Its group, if it has one.
    pub group: Option<String>,
    /// `awake`, `asleep` or `waking`.
    pub state: &'static str,
    /// The time since its last request, if it runs and that is known.
    pub seconds_since_last_hit: Option<u64>,
    /// `sleep`, `wake` or `none`.
    pub recommendation: &'static str,
    /// The code of its [`Reason`].
    pub reason: &'static str,
    /// The reason, for people.
    pub explanation: String,
    /// Its own warnings, and those of its rule.
    pub warnings: Vec<Warning>,
    /// The job is meant to act.
    pub acting: bool,
    /// Its size when awake.
    pub replicas: u32,
    /// The CPU that it requests at that size.
    pub cpu_cores: f64,
    /// The memory that it requests at that size.
    pub memory_bytes: u64,
}

#[derive(Clone, Debug)]
#[cfg_attr(not(feature = "act"), allow(dead_code))]
pub(super) struct WakerCounts {
    pub(super) answered: BTreeMap<&'static str, u64>,
    pub(super) held: usize,
}

#[derive(Clone, Debug)]
struct Totals {
    wake_times: HistogramVec,
    freed: BTreeMap<String, Freed>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Freed {
    core_seconds: f64,
    byte_seconds: f64,
}

/// Turns plans into statuses and lines of the history, and keeps the counters between them.
/// [`Reconciler`](super::Reconciler) has one; use your own to show a simulated world.
#[derive(Debug)]
pub struct Publisher {
    totals: Totals,
    counted_until: Option<Timestamp>,
}

impl Default for Publisher {
    fn default() -> Self {
        let wake_times = WAKE_DURATION.histogram(WAKE_BUCKETS);
        // Makes the series, so that the first wake shows as an increase.
        wake_times.with_label_values::<&str>(&[]);
        Self { totals: Totals { wake_times, freed: BTreeMap::new() }, counted_until: None }
    }
}

impl Publisher {
    /// The line of the history for a write.
    pub fn action(now: Timestamp, step: &Action<'_>) -> Entry {
        Entry::action(now, step.subject(), step.name(), step)
    }

    /// The line of the history for a wake by the waker.
    pub fn woken_by_request(now: Timestamp, app: &AppId) -> Entry {
        Entry::action(now, app.to_string(), "wake", "Wake: a request came.")
    }

    /// Notes how long a wake took.
    pub fn woke_in(&self, time: Duration) {
        self.totals.wake_times.with_label_values::<&str>(&[]).observe(time.as_secs_f64());
    }

    /// States the plan's decisions and `warnings`, those of the rules, in `report`.
    pub fn publish(
        &mut self,
        config: &Config,
        plan: &Plan<'_>,
        warnings: &[Warning],
        context: &Context,
        report: &mut Report,
    ) -> Status {
        let now = context.now;
        let acting = context.told_to_act;
        for verdict in plan.verdicts.iter().filter(|verdict| is_notable(verdict, acting)) {
            let reason = &verdict.reason;
            let entry = Entry::decision(now, verdict.app.to_string(), reason.code(), reason);
            report.decide(Decision::new(entry));
        }
        for warning in warnings.iter().chain(plan.verdicts.iter().flat_map(|it| &it.warnings)) {
            let Warning { subject, reason, explanation } = warning;
            let entry = Entry::decision(now, subject, reason, explanation);
            report.decide(Decision::new(entry).keyed(explanation));
        }
        self.count_freed(config, plan, now);
        let apps = plan.verdicts.iter().map(|verdict| AppStatus::new(verdict, warnings, acting));
        Status { apps: apps.collect(), ..self.without_apps() }
    }

    /// The counters alone, for a reconcile that has no plan.
    pub(super) fn without_apps(&self) -> Status {
        Status { totals: self.counted_until.map(|_| self.totals.clone()), ..Status::default() }
    }

    fn count_freed(&mut self, config: &Config, plan: &Plan<'_>, now: Timestamp) {
        let since = self.counted_until.replace(now).unwrap_or(now);
        let elapsed = now.duration_since(since).as_secs_f64().max(0.0);
        let mut earlier = std::mem::take(&mut self.totals.freed);
        let kept = |name: &String| (name.clone(), earlier.remove(name).unwrap_or_default());
        self.totals.freed = config.rules.iter().map(|rule| &rule.name).map(kept).collect();
        for verdict in &plan.verdicts {
            let freed = verdict.rule.and_then(|rule| self.totals.freed.get_mut(rule));
            let (Reason::Asleep(length), Some(freed)) = (&verdict.reason, freed) else { continue };
            let seconds = elapsed.min(length.as_secs() as f64);
            freed.core_seconds += seconds * verdict.requests.millicores as f64 / 1000.0;
            freed.byte_seconds += seconds * verdict.requests.bytes as f64;
        }
    }
}

/// When the job acts, the line of the sleep itself tells that an application was idle.
fn is_notable(verdict: &Verdict<'_>, acting: bool) -> bool {
    match verdict.recommendation {
        Recommendation::Sleep => !acting,
        Recommendation::Wake => true,
        Recommendation::None => {
            matches!(verdict.reason, Reason::WakeFailed(..) | Reason::UnreadableState(_))
        }
    }
}

impl AppStatus {
    fn new(verdict: &Verdict<'_>, warnings: &[Warning], acting: bool) -> Self {
        let of_rule = warnings.iter().filter(|it| it.subject.strip_prefix("rule ") == verdict.rule);
        Self {
            namespace: verdict.app.namespace.to_string(),
            kind: verdict.app.kind.into(),
            name: verdict.app.name.to_string(),
            rule: verdict.rule.map(str::to_owned),
            group: verdict.group.map(str::to_owned),
            state: verdict.state.into(),
            seconds_since_last_hit: verdict.quiet.map(|quiet| quiet.as_secs()),
            recommendation: verdict.recommendation.into(),
            reason: verdict.reason.code(),
            explanation: verdict.reason.to_string(),
            warnings: verdict.warnings.iter().chain(of_rule).cloned().collect(),
            acting,
            replicas: verdict.replicas,
            cpu_cores: verdict.requests.millicores as f64 / 1000.0,
            memory_bytes: verdict.requests.bytes,
        }
    }

    /// Whether its size is zero. What someone else scaled to zero has no size, and frees nothing.
    pub fn is_asleep(&self) -> bool {
        self.state == "asleep"
    }

    /// Whether someone other than Leadsman scaled it to zero, so that no request wakes it.
    pub fn is_stopped(&self) -> bool {
        self.reason == "scaled-to-zero"
    }

    /// Whether it is awake and idle.
    pub fn should_sleep(&self) -> bool {
        self.recommendation == "sleep"
    }

    fn measure(&self, samples: &mut Samples) {
        let labels = [self.namespace.as_str(), self.kind, &self.name];
        if let Some(seconds) = self.seconds_since_last_hit {
            samples.set(&QUIET, &labels, seconds as f64);
        }
        samples.set(&ASLEEP, &labels, u8::from(self.is_asleep()));
        samples.set(&WAKE_FAILED, &labels, u8::from(self.reason == "wake-failed"));
        for (counts, cpu, memory) in [
            (self.should_sleep(), &RECLAIMABLE_CPU, &RECLAIMABLE_MEMORY),
            (self.is_asleep() && self.reason != "other-install", &FREED_CPU, &FREED_MEMORY),
        ] {
            samples.set(cpu, &labels, if counts { self.cpu_cores } else { 0.0 });
            samples.set(memory, &labels, if counts { self.memory_bytes as f64 } else { 0.0 });
        }
    }
}

impl leadsman_runtime::Status for Status {
    fn attention(&self) -> Vec<Attention> {
        const MOST_APPS: usize = 10;
        let item = |app: &AppStatus| {
            let object = format!("{}/{}", app.kind.to_lowercase(), app.name);
            Attention::new(format!("{}/{}", app.namespace, app.name), app.reason, &app.explanation)
                .with_command(&["kubectl", "-n", &app.namespace, "describe", &object])
        };
        let is_broken =
            |app: &&AppStatus| ["wake-failed", "unreadable-state"].contains(&app.reason);
        self.apps.iter().filter(is_broken).take(MOST_APPS).map(item).collect()
    }

    fn measure(&self, samples: &mut Samples) {
        self.apps.iter().for_each(|app| app.measure(samples));
        if let Some(Totals { wake_times, freed }) = &self.totals {
            samples.include(wake_times);
            for (rule, freed) in freed {
                samples.set(&FREED_CPU_TOTAL, &[rule], freed.core_seconds);
                samples.set(&FREED_MEMORY_TOTAL, &[rule], freed.byte_seconds);
            }
        }
        if let Some(WakerCounts { answered, held }) = &self.waker {
            for (outcome, count) in answered {
                samples.set(&WAKER_REQUESTS, &[outcome], *count as f64);
            }
            samples.set(&WAKER_HELD, &[], *held as f64);
        }
    }
}
