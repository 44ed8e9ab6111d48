//! What the job shows: rows, metrics and the table of `plan`.

use leadsman_idle::{Reason, Verdict};
use serde::Serialize;

use crate::{
    metrics::{Samples, declare},
    output::table,
};

declare! {
    QUIET = Gauge "leadsman_idle_seconds_since_last_hit" ["app_namespace", "kind", "app"]
        "The time since an awake application's last request. Absent while that is unknown.";
    ASLEEP = Gauge "leadsman_idle_asleep" ["app_namespace", "kind", "app"]
        "1 while an application's size is zero, and 0 otherwise.";
    RECLAIMABLE_CPU = Gauge "leadsman_idle_reclaimable_cpu_cores" ["app_namespace", "kind", "app"]
        "The CPU requests of an application that should sleep and does not yet; otherwise 0.";
    RECLAIMABLE_MEMORY = Gauge "leadsman_idle_reclaimable_memory_bytes" ["app_namespace", "kind", "app"]
        "The memory requests of an application that should sleep and does not yet; otherwise 0.";
    FREED_CPU = Gauge "leadsman_idle_freed_cpu_cores" ["app_namespace", "kind", "app"]
        "The CPU requests of an application that Leadsman has put to sleep; otherwise 0.";
    FREED_MEMORY = Gauge "leadsman_idle_freed_memory_bytes" ["app_namespace", "kind", "app"]
        "The memory requests of an application that Leadsman has put to sleep; otherwise 0.";
    WAKE_FAILED = Gauge "leadsman_idle_wake_failed" ["app_namespace", "kind", "app"]
        "1 while a woken application has had no ready pod for longer than its wakeTimeout.";
    WAKE_DURATION = Histogram "leadsman_idle_wake_duration_seconds" []
        "The time from the request that woke an application to its first ready pod.";
    WAKER_REQUESTS = Counter "leadsman_idle_waker_requests_total" ["outcome"]
        "Requests that the waker has answered, by what became of them.";
    WAKER_HELD = Gauge "leadsman_idle_waker_held_requests" [] "Requests that are waiting for an application to start.";
}

pub(super) const WAKE_BUCKETS: &[f64] =
    &[1.0, 2.0, 3.0, 5.0, 7.5, 10.0, 15.0, 20.0, 30.0, 45.0, 60.0, 120.0, 300.0];
/// How many applications the text report lists.
const MOST_LINES: usize = 100;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct AppRow {
    pub(crate) namespace: String,
    pub(crate) kind: &'static str,
    pub(crate) name: String,
    /// `None` once no rule selects it.
    pub(crate) rule: Option<String>,
    /// `awake`, `asleep` or `waking`.
    pub(crate) state: &'static str,
    pub(crate) seconds_since_last_hit: Option<u64>,
    /// `sleep`, `wake` or `none`.
    pub(crate) recommendation: &'static str,
    pub(crate) reason: &'static str,
    pub(crate) explanation: String,
    pub(crate) acting: bool,
    /// Its size when awake, and below, what it reserves at that size.
    pub(crate) replicas: u32,
    pub(crate) cpu_cores: f64,
    pub(crate) memory_bytes: u64,
    #[serde(skip)]
    wake_failed: bool,
}

impl AppRow {
    pub(super) fn new(verdict: &Verdict<'_>, acting: bool) -> Self {
        Self {
            namespace: verdict.app.namespace.to_string(),
            kind: verdict.app.kind.into(),
            name: verdict.app.name.to_string(),
            rule: verdict.rule.map(str::to_owned),
            state: verdict.state.into(),
            seconds_since_last_hit: verdict.quiet.map(|quiet| quiet.as_secs()),
            recommendation: verdict.recommendation.into(),
            reason: verdict.reason.code(),
            explanation: verdict.reason.to_string(),
            acting,
            replicas: verdict.replicas,
            cpu_cores: verdict.requests.millicores as f64 / 1000.0,
            memory_bytes: verdict.requests.bytes,
            wake_failed: matches!(verdict.reason, Reason::WakeFailed(..)),
        }
    }

    /// What someone else scaled to zero has no size, and so frees nothing.
    pub(crate) fn is_asleep(&self) -> bool {
        self.state == "asleep"
    }

    pub(crate) fn should_sleep(&self) -> bool {
        self.recommendation == "sleep"
    }

    pub(super) fn measure(&self, samples: &mut Samples) {
        let labels = [self.namespace.as_str(), self.kind, &self.name];
        if let Some(seconds) = self.seconds_since_last_hit {
            samples.set(&QUIET, &labels, seconds as f64);
        }
        samples.set(&ASLEEP, &labels, u8::from(self.is_asleep()));
        samples.set(&WAKE_FAILED, &labels, u8::from(self.wake_failed));
        for (counts, cpu, memory) in [
            (self.should_sleep(), &RECLAIMABLE_CPU, &RECLAIMABLE_MEMORY),
            (self.is_asleep(), &FREED_CPU, &FREED_MEMORY),
        ] {
            samples.set(cpu, &labels, if counts { self.cpu_cores } else { 0.0 });
            samples.set(memory, &labels, if counts { self.memory_bytes as f64 } else { 0.0 });
        }
    }
}

pub(crate) fn for_people(rows: &[AppRow]) -> String {
    let mut sorted: Vec<_> = rows.iter().collect();
    sorted.sort_by_key(|row| row.recommendation == "none");
    let line = |row: &&AppRow| {
        let name = format!("{}/{}", row.namespace, row.name);
        let cpu = row.cpu_cores.to_string();
        let memory = gibibytes(row.memory_bytes as f64);
        [
            name,
            row.state.to_owned(),
            row.recommendation.to_owned(),
            cpu,
            memory,
            row.explanation.clone(),
        ]
    };
    let header = ["APPLICATION", "STATE", "ADVICE", "CPU", "MEMORY", "WHY"];
    let mut text = table(header, sorted.iter().take(MOST_LINES).map(line));
    if rows.len() > MOST_LINES {
        text +=
            &format!("... and {} more; --output json gives them all\n", rows.len() - MOST_LINES);
    }
    let total = |counts: fn(&AppRow) -> bool, verb: &str| {
        let add = |(apps, cpu, memory), row: &AppRow| {
            (apps + 1, cpu + row.cpu_cores, memory + row.memory_bytes as f64)
        };
        let (apps, cpu, memory) = rows.iter().filter(|row| counts(row)).fold((0, 0.0, 0.0), add);
        (apps > 0).then(|| {
            format!("{apps} of {} {verb} {cpu:.1} cores and {}.\n", rows.len(), gibibytes(memory))
        })
    };
    text.extend(total(AppRow::should_sleep, "should sleep, which would free"));
    text.extend(total(AppRow::is_asleep, "asleep, which frees"));
    text
}

fn gibibytes(bytes: f64) -> String {
    format!("{:.1} GiB", bytes / f64::from(1 << 30))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use leadsman_control::Period;
    use leadsman_idle::{ActivitySource, Config, Memory, Requests, Rule, Scrape, plan, sim::World};

    use super::*;

    #[test]
    fn the_report_leads_with_what_should_sleep_and_sums_what_that_frees() {
        let start = Timestamp::UNIX_EPOCH;
        let now = Period::minutes(45).after(Timestamp::UNIX_EPOCH);
        let config = Config::new(vec![Rule::new(
            "all",
            Period::minutes(30),
            ActivitySource::Scrape(Scrape::default()),
        )]);
        let mut world = World::new(start, Period::ZERO);
        let used = world.deploy("a", "web", 1, Requests::new(250, 1 << 30));
        world.deploy("b", "web", 3, Requests::new(500, 1 << 30));
        world.tick(start);
        world.tick(now);
        world.visit(&used);
        world.tick(now);
        let plan = plan(&config, &Memory::default(), world.snapshot(), now);
        let rows: Vec<_> =
            plan.verdicts.iter().map(|verdict| AppRow::new(verdict, false)).collect();
        let expected = "\
APPLICATION  STATE  ADVICE  CPU   MEMORY   WHY
b/web        awake  sleep   1.5   3.0 GiB  No request for 45m, which is more than 30m.
a/web        awake  none    0.25  1.0 GiB  The last request was 0s ago; it sleeps after 30m.
1 of 2 should sleep, which would free 1.5 cores and 3.0 GiB.
";
        assert_eq!(for_people(&rows), expected);
    }
}
