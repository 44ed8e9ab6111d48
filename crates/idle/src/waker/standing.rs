//! What a request for an application can expect at this moment.

use std::{net::SocketAddr, num::NonZeroU32, sync::Arc};

use jiff::Timestamp;
use leadsman_control::Period;

use crate::{Phase, Pod, TargetPort, Trouble, Workload};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Standing {
    /// The caches are not current, or a sleep is being written.
    Unknown,
    Asleep(Arc<Workload>, NonZeroU32),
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

impl Standing {
    pub(super) fn of(
        workload: Arc<Workload>,
        pods: &[Arc<Pod>],
        wake_timeout: Period,
        now: Timestamp,
    ) -> Self {
        let staying: Vec<&Pod> = pods.iter().map(|pod| &**pod).filter(|pod| !pod.leaving).collect();
        let phase = Phase::of(&workload, &staying, wake_timeout);
        let ready: Vec<_> =
            pods.iter().filter(|pod| pod.is_ready() && pod.address.is_some()).cloned().collect();
        match phase {
            Phase::Asleep { replicas, .. } => Self::Asleep(workload, replicas),
            _ if workload.replicas == 0 => Self::Off,
            _ if !ready.is_empty() => Self::Ready(ready),
            _ => Self::Starting {
                placed: staying.iter().any(|pod| pod.address.is_some()),
                trouble: staying.iter().find_map(|pod| pod.trouble),
                overdue: matches!(phase, Phase::Waking { since } if wake_timeout.after(since) < now),
            },
        }
    }

    /// Waiting for it would be in vain.
    pub(super) fn is_hopeless(&self) -> bool {
        matches!(self, Self::Off | Self::Starting { overdue: true, .. })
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
