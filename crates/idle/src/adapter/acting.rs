//! The reconciler's writes, and its waker.

use std::{
    collections::HashSet,
    fs::File,
    io::Read,
    net::{IpAddr, SocketAddr},
    path::Path,
    time::{Duration, Instant},
};

use jiff::Timestamp;
use leadsman_clients::{Error, kubernetes::Kube};
use leadsman_runtime::{Context, Entry, Report};

use super::{
    actor::Actor,
    observer::Observer,
    status::{Publisher, Status, WakerCounts},
    waker::{Counts, Page, Role, Waker, WakerEvent},
};
use crate::{Action, AppId, Config, Plan, Reason, Recommendation, Snapshot, WakeBy, WakerConfig};

/// The `source` label under which the waker's own failures show.
const WAKER: &str = "waker";
const MAX_TEMPLATE_BYTES: u64 = 1 << 20;
/// A plan is applied for this long. What is left is planned again, from fresh readings.
const PLAN_LIFETIME: Duration = Duration::from_secs(3);
/// The time between reconciles while an application falls asleep or wakes.
pub(super) const FOLLOW_UP: Duration = Duration::from_millis(500);

#[derive(Default)]
pub(super) struct Acting {
    waker: Option<Waker>,
    /// The failed wakes that have had their Event.
    failed_wakes: HashSet<AppId>,
}

impl WakerConfig {
    /// Where a standby passes wakes on to this process, for `Authority::by_lease`.
    pub fn advertised_socket(&self) -> Option<SocketAddr> {
        Some(SocketAddr::new(self.advertised_ip()?, self.socket()?.port()))
    }

    fn advertised_ip(&self) -> Option<IpAddr> {
        self.advertise_address.or_else(|| std::env::var("POD_IP").ok()?.parse().ok())
    }
}

impl Acting {
    /// Starts the waker if need be, and tells it who leads.
    pub(super) fn prepare(
        &mut self,
        config: &WakerConfig,
        context: &Context,
        observer: &Observer,
        report: &mut Report,
    ) {
        if context.told_to_act && self.waker.is_none() {
            let started = Waker::start(config, observer)
                .map_err(|error| format!("cannot listen on {}: {error}", config.listen_address));
            report.source(WAKER, &started);
            self.waker = started.ok();
        }
        let Some(waker) = &self.waker else { return };
        let standby = Role::Standby(context.leader_address);
        waker.set_role(context.permit.clone().map_or(standby, Role::Leader));
        let page = config.page_template.as_deref().map_or_else(|| Ok(Page::default()), read_page);
        report.source(WAKER, &page.map(|page| waker.set_page(page)));
    }

    /// Adds what only the waker knows.
    pub(super) fn complete(&self, snapshot: &mut Snapshot, config: &Config, report: &mut Report) {
        let Some(waker) = &self.waker else { return };
        waker.add_activity(snapshot);
        snapshot.waker = config.waker.advertised_ip();
        if config.rules.iter().any(|rule| rule.wake_by == WakeBy::EndpointSlice) {
            let lack = "nothing can sleep, since neither `idle.waker.advertiseAddress` nor POD_IP \
                        gives an address";
            report.source(WAKER, &snapshot.waker.ok_or(lack));
        }
    }

    /// Opens the waker's ports and, as the leader, makes the writes. Says whether another reconcile
    /// should follow soon.
    pub(super) async fn apply(
        &mut self,
        config: &Config,
        plan: &mut Plan<'_>,
        snapshot: &Snapshot,
        kube: &Kube,
        context: &Context,
        report: &mut Report,
    ) -> bool {
        // A standby keeps open only what already points at it, as after a restart at the same
        // address.
        let ports = plan.doors.iter().filter(|port| port.in_use || context.permit.is_some());
        let closed = self.waker.as_mut().map(|waker| waker.serve(config, snapshot, ports));
        let mut unreachable = HashSet::new();
        for (port, error) in closed.into_iter().flatten() {
            plan.memory.avoid_port(port.port, context.now);
            let failure = format!("cannot listen on port {}: {error}", port.port);
            report.source(WAKER, &Err::<(), _>(failure));
            unreachable.insert(port.app);
        }
        let Some(permit) = context.permit.clone() else { return false };

        let mut actor = Actor::new(kube, permit);
        actor.install.clone_from(&snapshot.install);
        let began = Instant::now();
        let mut tried = 0;
        let mut failures = 0;
        for step in plan.steps.iter().take_while(|_| began.elapsed() < PLAN_LIFETIME) {
            let may = match step {
                Action::Route { app, .. } => !unreachable.contains(app),
                Action::Sleep(workload) => {
                    !unreachable.contains(&workload.id)
                        && self.waker.as_ref().is_some_and(|waker| waker.may_sleep(workload))
                }
                _ => true,
            };
            if may {
                let now = Timestamp::now();
                match actor.apply(step, now).await {
                    Ok(()) => report.record(Publisher::action(now, step)),
                    Err(error) if error.is_conflict() => {}
                    Err(Error::Revoked(_)) => return false,
                    Err(error) => {
                        report.record(Publisher::action(now, step).failed(error));
                        failures += 1;
                    }
                }
                tried += 1;
            }
        }
        self.warn_of_failed_wakes(&actor, plan, snapshot).await;
        // Writes that only fail are tried again at the usual pace.
        tried > failures || (failures == 0 && is_in_transition(plan))
    }

    async fn warn_of_failed_wakes(&mut self, actor: &Actor, plan: &Plan<'_>, snapshot: &Snapshot) {
        let earlier = std::mem::take(&mut self.failed_wakes);
        for verdict in &plan.verdicts {
            if !matches!(verdict.reason, Reason::WakeFailed(..)) {
                continue;
            }
            self.failed_wakes.insert(verdict.app.clone());
            if !earlier.contains(verdict.app)
                && let Some(workload) = snapshot.workloads.iter().find(|it| it.id == *verdict.app)
            {
                actor.warn(workload, "WakeFailed", &verdict.reason.to_string()).await;
            }
        }
    }

    /// Adds what the waker has done since the last reconcile.
    pub(super) fn report(
        &self,
        mut status: Status,
        publisher: &Publisher,
        report: &mut Report,
    ) -> Status {
        let Some(waker) = &self.waker else { return status };
        for event in waker.take_events() {
            match event {
                WakerEvent::Woke(app, outcome) => {
                    let entry = Publisher::woken_by_request(Timestamp::now(), &app);
                    report.record(outcome.err().into_iter().fold(entry, Entry::failed));
                }
                WakerEvent::Ready(_, after) => publisher.woke_in(after),
            }
        }
        let Counts { answered, held } = waker.counts();
        status.waker = Some(WakerCounts { answered, held });
        status
    }

    pub(super) async fn changed(&self) {
        match &self.waker {
            Some(waker) => waker.changed().await,
            None => std::future::pending().await,
        }
    }
}

/// Whether an application waits its turn to start or stop, is starting, or runs with the waker
/// still in its Service.
fn is_in_transition(plan: &Plan<'_>) -> bool {
    let routed: HashSet<&AppId> =
        plan.doors.iter().filter(|port| port.in_use).map(|port| port.app).collect();
    plan.verdicts.iter().any(|verdict| match verdict.reason {
        Reason::Asleep(_) | Reason::WakeFailed(..) | Reason::NotReady => false,
        Reason::Waking(_) if verdict.group.is_some() => true,
        _ if verdict.recommendation == Recommendation::Wake => true,
        Reason::Idle(..) | Reason::SleepWindow if verdict.group.is_some() => !routed.is_empty(),
        _ => routed.contains(verdict.app),
    })
}

fn read_page(path: &Path) -> Result<Page, String> {
    let read = || -> Result<Page, Box<dyn std::error::Error>> {
        // Opening a pipe would block.
        if !path.metadata()?.is_file() {
            return Err("it is not a regular file".into());
        }
        let mut bytes = Vec::new();
        File::open(path)?.take(MAX_TEMPLATE_BYTES + 1).read_to_end(&mut bytes)?;
        if bytes.len() as u64 > MAX_TEMPLATE_BYTES {
            return Err("it is larger than the limit of 1 MiB".into());
        }
        let text = String::from_utf8(bytes).map_err(|_| "it is not UTF-8; save it as that")?;
        Ok(Page::from_template(&text)?)
    };
    read().map_err(|error| format!("{}: {error}", path.display()))
}
