//! Watching an operator drain and remove the nodes whose count was lowered.

use leadsman_control::Period;

use super::{Context, Group, Move, Operation, Phase, Reduction, drain};
use crate::{Action, Failure, Wait, plan::operation::group::resize, snapshot::Owner};

/// The API server gives a request up after a minute.
const LONGEST_REQUEST: Period = Period::seconds(90);

impl Reduction {
    /// Whether a request that got no answer could still land. It cannot be fenced off, since
    /// nothing in the operator's resource but the count may be changed.
    pub(super) fn may_still_be_lowered(
        &self,
        operation: &Operation,
        groups: &[Group],
        context: &Context,
    ) -> bool {
        let is_recent = |at| (at..LONGEST_REQUEST.after(at)).contains(&context.now);
        self.phase == Phase::Lowering
            && !matches!(operation.failure, Some(Failure::Refused(_)))
            && self.lowered_at.is_some_and(is_recent)
            && groups.iter().any(|group| group.set.requested() > group.nodes().to)
    }

    /// `None` if the operation is to be undone. Until the operator has removed the last node, the
    /// count can still be raised again.
    pub(super) fn watch_operator(
        &self,
        operation: &Operation,
        lowered: &[Group],
        context: &Context,
    ) -> Option<Move> {
        let left = |group: &Group| group.set.replicas.saturating_sub(group.nodes().to);
        let Some(unfinished) = lowered.iter().find(|group| left(group) > 0) else {
            return Some(self.see_off(operation, lowered, context));
        };
        if operation.failure.is_some() {
            return None;
        }
        let groups = operation.present_groups(context);
        if let Some(failure) = self.reason_to_stop(operation, &groups, context) {
            return Some(operation.undo(failure, context));
        }
        let copies = drain::copies_left(&context.members.departing, context);
        let reroute = copies.and_then(|wait| self.reroute_if_stalled(&wait, operation, context));
        let resource = unfinished.set.owner.operator()?.resource();
        let nodes = lowered.iter().map(left).sum();
        reroute
            .or_else(|| Some(operation.wait(Wait::OperatorDraining { resource, nodes }, context)))
    }
}

/// Puts back the counts that are still as the operation set them.
pub(super) fn raise_again(operation: &Operation, groups: &[Group]) -> Vec<Action> {
    let is_ours = |group: &Group| match &group.set.owner {
        Owner::Operator(count) => group.nodes().falls() && count.nodes == group.nodes().to,
        _ => false,
    };
    let ours = groups.iter().copied().filter(is_ours);
    resize(ours, |nodes| nodes.from, operation.groups.len() == 1)
}
