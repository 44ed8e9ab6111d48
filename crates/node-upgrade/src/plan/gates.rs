//! The gates that concern the rollout as a whole.

use super::fleet::Fleet;
use crate::{Progress, Reason};

/// Mistakes in what was asked for. They are worth saying even when no node is left to change.
pub(super) fn mistakes(fleet: &Fleet, selected: usize) -> Vec<Reason> {
    let rollout = fleet.rollout;
    let mut found: Vec<_> =
        rollout.problems().into_iter().map(Reason::InvalidConfiguration).collect();
    if selected == 0 {
        found.push(Reason::NoNodesSelected { selector: rollout.node_selector.to_string() });
    }
    let own = || {
        fleet
            .nodes()
            .filter(|(_, node)| rollout.selects(&node.labels) || rollout.is_standby(&node.labels))
    };
    for other in fleet.other_rollouts() {
        let shared =
            own().filter(|(_, node)| other.selects(&node.labels) || other.is_standby(&node.labels));
        let first = shared.map(|(_, node)| &node.name).min();
        found.extend(first.map(|node| Reason::OverlappingRollouts {
            node: node.clone(),
            other: other.name.clone(),
        }));
    }
    found.extend(own().find_map(|(node, _)| fleet.unreadable_mark(node)));
    found
}

/// What keeps every node from starting, a retry too.
pub(super) fn permission(fleet: &Fleet) -> Vec<Reason> {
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
    match (&snapshot.api_server, rollout.target.kubelet()) {
        (Err(cause), _) => closed.push(Reason::ApiServerNotReady { cause: cause.clone() }),
        (Ok(server), Some(target)) if !target.may_join(server) => {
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
        progress.phase_of(&fleet.node(node).name).is_some() || fleet.is_held_by_another(node)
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
    let pending: Vec<_> =
        fleet.unscheduled.iter().map(|resident| resident.pod).chain(slow).collect();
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
