//! The job's writes, and its waker.

use std::{
    collections::HashSet,
    net::{IpAddr, SocketAddr},
    time::{Duration, Instant},
};

use jiff::Timestamp;
use k8s_openapi::api::coordination::v1::Lease;
use leadsman_clients::Error;
use leadsman_idle::{
    AppId, Plan, Reason, Snapshot, Step, WakeBy, WakerConfig,
    adapter::{Actor, Observer, Undone},
    waker::{News, Page, Role, Waker},
};
use leadsman_runtime::LEASE_NAME;

use super::{
    journal::{self, Journal},
    view::{WAKER_HELD, WAKER_REQUESTS},
};
use crate::{
    history::Entry,
    jobs::{Look, Report},
    output,
    sources::Kubernetes,
};

/// The `source` label under which the waker's own troubles show.
const WAKER: &str = "waker";
const MAX_TEMPLATE_BYTES: u64 = 1 << 20;
/// A plan is applied for this long. What is left is planned again, from fresh readings.
const PLAN_LIFETIME: Duration = Duration::from_secs(3);

#[derive(Default)]
pub(super) struct Acting {
    waker: Option<Waker>,
}

impl Acting {
    /// Starts the waker if need be, and tells it who leads.
    pub async fn prepare(
        &mut self,
        look: &Look,
        kubernetes: &Kubernetes,
        observer: &Observer,
        report: &mut Report,
    ) {
        let config = &look.config.idle.waker;
        if look.told_to_act && self.waker.is_none() {
            // Each port is a file, and container runtimes start with a soft limit as low as 1,024.
            drop(rlimit::increase_nofile_limit(u64::MAX));
            let started = Waker::start(config, observer);
            let started = started
                .map_err(|error| format!("cannot listen on {}: {error}", config.listen_address));
            report.source(WAKER, &started);
            self.waker = started.ok();
        }
        let Some(waker) = &self.waker else { return };
        waker.set_role(match look.permit.clone() {
            Some(permit) => Role::Leader(permit),
            None => Role::Standby(leaders_waker(kubernetes).await),
        });
        report.source(WAKER, &page(config).map(|page| waker.set_page(page)));
    }

    /// Adds what only the waker knows.
    pub fn complete(&self, snapshot: &mut Snapshot, look: &Look, report: &mut Report) {
        let (Some(waker), config) = (&self.waker, &look.config.idle) else { return };
        waker.add_activity(snapshot);
        snapshot.waker = advertised(&config.waker);
        if config.rules.iter().any(|rule| rule.wake_by == WakeBy::EndpointSlice) {
            let lack = "nothing can sleep, since neither `idle.waker.advertiseAddress` nor POD_IP \
                        gives an address";
            report.source(WAKER, &snapshot.waker.ok_or(lack));
        }
    }

    /// Opens the waker's ports and, as the leader, makes the writes. Says whether a look should
    /// follow soon.
    pub async fn apply(
        &mut self,
        plan: &mut Plan<'_>,
        snapshot: &Snapshot,
        failed_wakes: &[(&AppId, String)],
        (look, kubernetes): (&Look, &Kubernetes),
        report: &mut Report,
    ) -> bool {
        // A standby keeps open only what already points at it, as after a restart at the same
        // address.
        let doors = plan.doors.iter().filter(|door| door.in_use || look.permit.is_some());
        let shut = self
            .waker
            .as_mut()
            .map(|waker| waker.serve(&look.config.idle, snapshot, doors))
            .unwrap_or_default();
        for (door, error) in &shut {
            plan.memory.avoid_port(door.port, look.now);
            report.source(
                WAKER,
                &Err::<(), _>(format!("cannot listen on port {}: {error}", door.port)),
            );
        }
        let shut: HashSet<&AppId> = shut.iter().map(|(door, _)| door.app).collect();
        let Some(permit) = look.permit.clone() else { return false };

        let actor = Actor::new(&kubernetes.kube, permit);
        let began = Instant::now();
        let mut tried = 0;
        let mut failures = 0;
        for step in plan.steps.iter().take_while(|_| began.elapsed() < PLAN_LIFETIME) {
            let may = match step {
                Step::Route { app, .. } => !shut.contains(app),
                Step::Sleep(workload) => {
                    !shut.contains(&workload.id)
                        && self.waker.as_ref().is_some_and(|waker| waker.may_sleep(workload))
                }
                _ => true,
            };
            if may {
                let now = Timestamp::now();
                match actor.apply(step, now).await {
                    Ok(()) => report.history.push(journal::action(now, step)),
                    Err(error) if error.is_conflict() => {}
                    Err(Error::Revoked(_)) => return false,
                    Err(error) => {
                        report.history.push(journal::action(now, step).failed(error));
                        failures += 1;
                    }
                }
                tried += 1;
            }
        }
        for (app, why) in failed_wakes {
            for workload in snapshot.workloads.iter().filter(|workload| workload.id == **app) {
                actor.warn(workload, "WakeFailed", why).await;
            }
        }
        // Writes that only fail are tried again at the usual pace.
        tried > failures || (failures == 0 && is_in_transition(plan))
    }

    /// Adds what the waker has done since the last look.
    pub fn report(&self, journal: &Journal, report: &mut Report) {
        let Some(waker) = &self.waker else { return };
        for news in waker.take_news() {
            match news {
                News::Woke(app, outcome) => {
                    let entry = journal::woken_by_request(Timestamp::now(), &app);
                    report.history.push(outcome.err().into_iter().fold(entry, Entry::failed));
                }
                News::Ready(_, after) => journal.woke_in(after.as_secs_f64()),
                _ => {}
            }
        }
        let counts = waker.counts();
        for (outcome, count) in counts.answered {
            report.samples.set(&WAKER_REQUESTS, &[outcome], count as f64);
        }
        report.samples.set(&WAKER_HELD, &[], counts.held as f64);
    }

    pub async fn changed(&self) {
        match &self.waker {
            Some(waker) => waker.changed().await,
            None => std::future::pending().await,
        }
    }
}

/// Whether an application is starting, or runs with the waker still in its Service.
fn is_in_transition(plan: &Plan<'_>) -> bool {
    let routed: HashSet<&AppId> =
        plan.doors.iter().filter(|door| door.in_use).map(|door| door.app).collect();
    plan.verdicts.iter().filter(|verdict| routed.contains(verdict.app)).any(|verdict| {
        !matches!(verdict.reason, Reason::Asleep(_) | Reason::WakeFailed(..) | Reason::NotReady)
    })
}

fn advertised(config: &WakerConfig) -> Option<IpAddr> {
    config.advertise_address.or_else(|| std::env::var("POD_IP").ok()?.parse().ok())
}

/// Where a standby passes wakes on to this process.
pub(crate) fn waker_address(config: &WakerConfig) -> Option<SocketAddr> {
    Some(SocketAddr::new(advertised(config)?, config.socket()?.port()))
}

async fn leaders_waker(kubernetes: &Kubernetes) -> Option<SocketAddr> {
    let lease: Lease =
        kubernetes.kube.get(Some(kubernetes.store.namespace()), LEASE_NAME).await.ok()??;
    lease.spec?.holder_identity?.rsplit_once('@')?.1.parse().ok()
}

fn page(config: &WakerConfig) -> Result<Page, String> {
    let Some(path) = &config.page_template else { return Ok(Page::default()) };
    let template = output::read_text(path, MAX_TEMPLATE_BYTES)
        .map_err(|failure| failure.message().to_owned())?;
    Page::from_template(&template).map_err(|error| format!("{}: {error}", path.display()))
}

pub(super) async fn release(look: &Look) -> Vec<Entry> {
    let Some(permit) = look.permit.clone() else { return Vec::new() };
    let released = async { Actor::new(look.sources.kube().await?, permit).release(look.now).await };
    match released.await {
        Ok(undone) => undone.into_iter().map(|undone| entry(look.now, undone)).collect(),
        Err(error) => {
            vec![Entry::action(look.now, "applications", "wake", "Find the sleepers").failed(error)]
        }
    }
}

pub(crate) fn entry(now: Timestamp, Undone { subject, action, what, result, .. }: Undone) -> Entry {
    let entry = Entry::action(now, subject, action, what).by(super::NAME);
    result.err().into_iter().fold(entry, Entry::failed)
}
