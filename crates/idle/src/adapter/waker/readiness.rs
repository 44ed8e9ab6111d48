//! What a request for an application can expect at this moment.

use std::{
    net::{IpAddr, SocketAddr},
    num::NonZeroU32,
    sync::Arc,
};

use jiff::Timestamp;

use super::directory::{Destination, Group};
use crate::{
    AppId, Kind, Phase, Pod, TargetPort, Trouble, Workload,
    group::{self, Member},
};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Readiness {
    /// The caches are not current, or a sleep is being written.
    Unknown,
    Asleep,
    /// It has a size, and no ready pod.
    Starting {
        /// A pod has an address.
        placed: bool,
        trouble: Option<Trouble>,
        /// Its wake has outlasted the timeout.
        overdue: bool,
    },
    Ready(Vec<Arc<Pod>>),
    /// It is gone, or is not Leadsman's to wake.
    Off,
}

/// All the members of a group at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct GroupState {
    is_known: bool,
    members: Vec<(AppId, Readiness)>,
    /// How the members are that held requests wait for.
    awaited: Vec<Readiness>,
    /// The sleepers whose turn it is to start, with their sizes.
    pub(super) to_wake: Vec<(Arc<Workload>, NonZeroU32)>,
    addresses: Vec<IpAddr>,
}

impl GroupState {
    pub(super) fn unknown() -> Self {
        Self::default()
    }

    pub(super) fn of(
        group: &Group,
        workloads: &[(Arc<Workload>, Vec<Arc<Pod>>)],
        now: Timestamp,
    ) -> Self {
        let timeout = group.wake_timeout;
        let mut members = Vec::new();
        for (workload, pods) in workloads {
            let staying: Vec<&Pod> = pods.iter().map(|it| &**it).filter(|it| !it.leaving).collect();
            let ready_pods = staying.iter().filter(|pod| pod.is_ready()).count();
            members.push(Member {
                workload,
                phase: Phase::of(workload, &staying, timeout),
                ready_pods,
            });
        }
        let mut state = Self { is_known: true, ..Self::default() };
        for (member, (workload, pods)) in members.iter().zip(workloads) {
            let callers = pods.iter().filter(|pod| !pod.host_network && pod.finished.is_none());
            state
                .addresses
                .extend(callers.filter_map(|pod| pod.address).filter(|_| group.is_shared));
            // No request needs a CronJob, so the planner resumes those.
            let kind = workload.id.kind;
            if kind == Kind::CronJob {
                continue;
            }
            let staying = || pods.iter().filter(|pod| !pod.leaving);
            let starting = Readiness::Starting {
                placed: staying().any(|pod| pod.address.is_some()),
                trouble: staying().find_map(|pod| pod.trouble),
                overdue: match member.phase {
                    Phase::Waking { since } => timeout.after(since) < now,
                    _ => false,
                },
            };
            if group.is_shared && member.is_awaited(timeout, now) {
                let is_asleep = workload.replicas == 0;
                state.awaited.push(if is_asleep { Readiness::Asleep } else { starting.clone() });
            }
            let ready: Vec<_> = pods
                .iter()
                .filter(|pod| pod.is_ready() && pod.address.is_some())
                .cloned()
                .collect();
            let readiness = match member.phase {
                Phase::Asleep { replicas, .. } => {
                    if group::may_start(kind, &members, timeout, now) {
                        state.to_wake.push((Arc::clone(workload), replicas));
                    }
                    Readiness::Asleep
                }
                _ if workload.replicas == 0 => Readiness::Off,
                _ if ready.is_empty() => starting,
                _ => Readiness::Ready(ready),
            };
            state.members.push((workload.id.clone(), readiness));
        }
        state
    }

    /// Whether a connection from `ip` is a call between members.
    pub(super) fn has_pod_at(&self, ip: IpAddr) -> bool {
        self.addresses.contains(&ip.to_canonical())
    }

    pub(super) fn is_starting(&self) -> bool {
        self.awaited.iter().any(|member| matches!(member, Readiness::Starting { .. }))
    }

    /// Nothing is left to wake or to wait for.
    pub(super) fn is_settled(&self) -> bool {
        let is_done = |(_, it): &(_, Readiness)| matches!(it, Readiness::Ready(_) | Readiness::Off);
        self.is_known && self.awaited.is_empty() && self.members.iter().all(is_done)
    }

    /// How the workloads behind `to` are, whatever the rest of the group does.
    pub(super) fn of_destination(&self, to: &Destination) -> Readiness {
        if !self.is_known {
            return Readiness::Unknown;
        }
        let behind = self.members.iter().filter(|(id, _)| to.workloads.contains(id));
        behind.fold(Readiness::Off, |all, (_, one)| match (all, one) {
            (Readiness::Ready(pods), Readiness::Ready(more)) => {
                Readiness::Ready([&pods[..], more].concat())
            }
            (Readiness::Off, one) | (_, one @ Readiness::Ready(_)) => one.clone(),
            (all, _) => all,
        })
    }

    /// The same for a visitor, to whom it is ready only once its whole group is.
    pub(super) fn for_visitor(&self, to: &Destination) -> Readiness {
        let own = self.of_destination(to);
        let slowest = self.awaited.iter().max_by_key(|member| match member {
            Readiness::Starting { trouble, .. } => 1 + u8::from(trouble.is_some()),
            _ => 0,
        });
        match (&own, slowest) {
            (Readiness::Ready(_) | Readiness::Asleep, Some(slowest)) => slowest.clone(),
            _ => own,
        }
    }
}

impl Readiness {
    /// Waiting for it would be in vain.
    pub(super) fn is_hopeless(&self) -> bool {
        matches!(self, Self::Off | Self::Starting { overdue: true, .. })
    }

    pub(super) fn is_ready(&self) -> bool {
        matches!(self, Self::Ready(_))
    }

    /// Where its ready pods serve `target`.
    pub(super) fn addresses(&self, target: &TargetPort) -> Vec<SocketAddr> {
        let Self::Ready(pods) = self else { return Vec::new() };
        let port = |pod: &Pod| match target {
            TargetPort::Number(number) => Some(*number),
            TargetPort::Name(name) => {
                pod.ports.iter().find(|(known, _)| known == name).map(|(_, number)| *number)
            }
        };
        pods.iter().filter_map(|pod| Some(SocketAddr::new(pod.address?, port(pod)?))).collect()
    }
}
