//! The gates that concern the rollout as a whole.

use super::{fleet::Fleet, rollouts};
use crate::{Progress, Reason, snapshot::Node};

/// Mistakes in what was asked for. They are worth saying even when no node is left to change.
pub(super) fn mistakes(fleet: &Fleet, selected: usize) -> Vec<Reason> {
    let rollout = fleet.rollout;
    let mut found: Vec<_> =
        rollout.problems().into_iter().map(Reason::InvalidConfiguration).collect();
    if selected == 0 {
        found.push(Reason::NoNodesSelected { selector: rollout.node_selector.to_string() });
    }
    found.extend(rollouts::overlapping(fleet));
    let unreadable = |(position, node): (usize, &Node)| {
        fleet.unreadable_mark(position).filter(|_| rollout.concerns(&node.labels))
    };
    found.extend(fleet.nodes().find_map(unreadable));
    found
}

/// What keeps every node from starting, a retry too.
pub(super) fn permission(fleet: &Fleet, has_control_plane: bool) -> Vec<Reason> {
    let Fleet { rollout, snapshot, now, .. } = *fleet;
    let mut closed = Vec::new();
    if snapshot.hold.is_paused(now) {
        closed.push(Reason::Paused { until: snapshot.hold.until() });
    }
    closed.extend(
        snapshot
            .missing_config_maps
            .iter()
            .map(|name| Reason::MissingConfigMap { name: name.clone() }),
    );
    let accounts = snapshot.missing_service_accounts.iter();
    closed.extend(accounts.map(|name| Reason::MissingServiceAccount { name: name.clone() }));
    match (&snapshot.api_server, rollout.target.kubelet()) {
        (Err(cause), _) => closed.push(Reason::ApiServerNotReady { cause: cause.clone() }),
        (Ok(server), Some(target)) if !target.may_join(server, has_control_plane) => {
            closed.push(Reason::VersionSkew { target: target.clone(), server: server.clone() });
        }
        _ => {}
    }
    if !rollout.windows.is_empty() && !rollout.windows.iter().any(|window| window.contains(now)) {
        let opens =
            rollout.windows.iter().filter_map(|window| Some(window.current_or_next(now)?.0)).min();
        closed.push(Reason::OutsideWindow { opens });
    }
    closed
}

/// What keeps a node that is in service from being taken out.
pub(super) fn health(fleet: &Fleet, progress: &Progress) -> Vec<Reason> {
    let gates = &fleet.rollout.gates;
    let is_excused = |node: usize| {
        progress.phase_of(&fleet.node(node).name).is_some() || fleet.other_holder(node).is_some()
    };
    let mut closed = Vec::new();

    let not_ready = fleet.nodes().filter(|(position, node)| !node.ready && !is_excused(*position));
    let not_ready: Vec<_> = not_ready.map(|(_, node)| &node.name).collect();
    let limit = gates.max_not_ready_nodes;
    if let Some(example) = not_ready.iter().min().filter(|_| not_ready.len() > limit) {
        closed.push(Reason::NodesNotReady {
            count: not_ready.len(),
            limit,
            example: example.to_string(),
        });
    }

    let slow = fleet.slow.iter().filter(|(node, _)| !is_excused(*node)).map(|(_, pod)| *pod);
    let pending: Vec<_> = fleet.unscheduled.iter().map(|it| it.pod).chain(slow).collect();
    let limit = gates.max_pending_pods;
    if let Some(example) =
        pending.iter().min_by_key(|pod| (pod.created, &pod.name)).filter(|_| pending.len() > limit)
    {
        closed.push(Reason::PodsPending {
            count: pending.len(),
            limit,
            example: example.to_string(),
        });
    }

    match gates.prometheus.as_ref().map(|_| &fleet.snapshot.alarms) {
        None | Some(Ok(0)) => {}
        Some(Ok(series)) => closed.push(Reason::PrometheusFiring { series: *series }),
        Some(Err(cause)) => closed.push(Reason::PrometheusUnknown { cause: cause.clone() }),
    }

    let unseen =
        fleet.snapshot.search.iter().zip(&fleet.search_pods).filter(|(_, pods)| pods.is_empty());
    closed.extend(
        unseen.map(|(cluster, _)| Reason::SearchPodsNotFound { cluster: cluster.name.clone() }),
    );
    closed
}
