//! What keeps a resize from beginning, although the cluster could bear it.

use jiff::Timestamp;
use leadsman_control::Period;

use super::{groups::Groups, input::PlanInput, operation::Proposal};
use crate::{
    Direction, Mode, ResizeThrough, State, Wait,
    snapshot::{Owner, StatefulSet},
    state::Setback,
};

/// The wait after a drain was given up for a cause that passes by itself.
const BRIEF_BACKOFF: Period = Period::minutes(1);

/// Growth needs neither the disruption lock nor a healthy cluster: it may be what the cluster
/// lacks.
pub(super) fn wait_before(
    proposal: &Proposal,
    input: &PlanInput,
    groups: &Groups,
    state: &State,
) -> Option<Wait> {
    let PlanInput { config, snapshot, members, now, .. } = input;
    if !config.uses_kubernetes() {
        return Some(Wait::NoStatefulSet);
    }
    if let Some(wait) = snapshot.sets().find_map(|set| wait_for_owner(set, proposal)) {
        return Some(wait);
    }
    match config.mode {
        Mode::Advise => return Some(Wait::AdviseOnly),
        Mode::GrowOnly if !proposal.grows() => return Some(Wait::GrowOnly),
        _ if state.pending().is_some_and(|it| !snapshot.requests.approves(it)) => {
            return Some(Wait::AwaitingApproval);
        }
        _ => {}
    }
    if snapshot.hold.is_paused(*now) {
        return Some(Wait::Paused { until: snapshot.hold.until() });
    }
    if proposal.grows() && groups.all().iter().all(|group| group.pending > 0) {
        return members.all().last().map(|last| Wait::PodUnscheduled { pod: last.name.clone() });
    }
    let direction = if proposal.grows() { Direction::Up } else { Direction::Down };
    let setback = state.setback.as_ref().filter(|setback| setback.direction == direction);
    if let Some(until) = setback.and_then(|setback| backoff(setback, input)) {
        return Some(Wait::BackingOff { until });
    }
    let rival =
        snapshot.budget.holder().filter(|it| **it != config.claimant() && !proposal.grows());
    rival.map(|holder| Wait::BudgetHeld { holder: holder.clone() })
}

fn wait_for_owner(set: &StatefulSet, proposal: &Proposal) -> Option<Wait> {
    let through_operator = proposal.through == ResizeThrough::Operator;
    let unusable = |cause: String| Some(Wait::OperatorUnusable { cause });
    match &set.owner {
        Owner::Nobody if through_operator => unusable(format!("no operator owns {}", set.name)),
        Owner::Nobody => None,
        Owner::Unknown(cause) => Some(Wait::OwnerUnknown { cause: cause.clone() }),
        Owner::Other(owner) => Some(Wait::OwnedElsewhere { owner: owner.clone() }),
        Owner::UnusableOperator(cause) => unusable(cause.clone()),
        Owner::Operator(count) if !through_operator => {
            Some(Wait::OwnedElsewhere { owner: count.resource() })
        }
        Owner::Operator(count) => {
            let is_behind = count.nodes > set.replicas;
            if is_behind || (count.nodes < set.replicas && !proposal.grows()) {
                Some(Wait::OperatorBusy { resource: count.resource() })
            } else if !count.drains && proposal.nodes().to < proposal.nodes().from {
                Some(Wait::OperatorWouldNotDrain { resource: count.resource() })
            } else {
                None
            }
        }
    }
}

/// When the next attempt is due, if that is still to come.
pub(super) fn backoff(setback: &Setback, input: &PlanInput) -> Option<Timestamp> {
    let timeout = input.config.step_timeout;
    let pause = match setback.direction {
        _ if setback.failure.needs_attention() => timeout,
        Direction::Down => BRIEF_BACKOFF.min(timeout),
        Direction::Up | Direction::None => Period::ZERO,
    };
    Some(pause.after(setback.at)).filter(|until| (setback.at..*until).contains(&input.now))
}
