//! One StatefulSet's part in an operation, and the writes that set its size.

use serde::{Deserialize, Serialize};

use crate::{
    Action, Snapshot,
    plan::members::Member,
    snapshot::{OperatorCount, Owner, StatefulSet},
    text::without_namespace,
};

/// A count before and after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Change {
    pub from: u32,
    pub to: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub(crate) struct GroupChange {
    /// As `namespace/name`.
    pub stateful_set: String,
    pub nodes: Change,
    /// The generation of the object that holds its size, from before the operation changed that.
    /// A read that shows no later one is stale.
    pub generation: i64,
}

/// A group's change beside its StatefulSet as it is.
#[derive(Clone, Copy)]
pub(super) struct Group<'a> {
    pub change: &'a GroupChange,
    pub set: &'a StatefulSet,
}

impl Change {
    pub fn rises(self) -> bool {
        self.to > self.from
    }

    pub fn falls(self) -> bool {
        self.to < self.from
    }

    pub fn sum(groups: &[GroupChange]) -> Self {
        let sum = |of: fn(Self) -> u32| {
            groups.iter().map(|group| of(group.nodes)).fold(0, u32::saturating_add)
        };
        Self { from: sum(|it| it.from), to: sum(|it| it.to) }
    }
}

impl GroupChange {
    pub fn new(stateful_set: &str, nodes: Change) -> Self {
        Self { stateful_set: stateful_set.to_owned(), nodes, generation: 0 }
    }

    pub fn name(&self) -> &str {
        without_namespace(&self.stateful_set)
    }

    /// The change of the group that `member` is in.
    pub fn of(groups: &[Self], member: &Member) -> Option<Change> {
        groups.iter().find(|group| group.name() == member.group).map(|group| group.nodes)
    }

    /// Whether `member` is there after the change.
    pub fn keeps(groups: &[Self], member: &Member) -> bool {
        Self::of(groups, member).is_none_or(|nodes| member.position < nodes.to)
    }

    pub(super) fn find<'a>(&'a self, snapshot: &'a Snapshot) -> Option<Group<'a>> {
        snapshot.sets().find(|set| set.name == self.name()).map(|set| Group { change: self, set })
    }
}

impl Group<'_> {
    pub fn nodes(self) -> Change {
        self.change.nodes
    }

    /// Whether the read is from after the operation's write.
    pub fn has_moved_on(self) -> bool {
        self.set.size_generation() > self.change.generation
    }

    pub fn fence(self, is_alone: bool) -> Action {
        let revision = self.set.revision.clone();
        if is_alone {
            return Action::Fence { revision };
        }
        Action::FenceGroup { stateful_set: self.change.stateful_set.clone(), revision }
    }
}

/// The writes that bring each of `groups` to the size that `size` picks. The counts in one
/// operator's resource go in one write, since each write changes its generation.
pub(super) fn resize<'a>(
    groups: impl Iterator<Item = Group<'a>>,
    size: impl Fn(Change) -> u32,
    is_alone: bool,
) -> Vec<Action> {
    let mut actions = Vec::new();
    for group in groups {
        let nodes = size(group.nodes());
        let revision = group.set.revision.clone();
        match &group.set.owner {
            Owner::Operator(count) => {
                add_count(&mut actions, OperatorCount { nodes, ..OperatorCount::clone(count) });
            }
            _ if is_alone => actions.push(Action::Resize { revision, nodes }),
            _ => {
                let stateful_set = group.change.stateful_set.clone();
                actions.push(Action::ResizeGroup { stateful_set, revision, nodes });
            }
        }
    }
    actions
}

fn add_count(actions: &mut Vec<Action>, count: OperatorCount) {
    let same_resource = actions.iter_mut().find_map(|action| match action {
        Action::SetCounts { counts } if counts[0].path == count.path => Some(counts),
        _ => None,
    });
    match same_resource {
        Some(counts) => counts.push(count),
        None => actions.push(Action::SetCounts { counts: vec![count] }),
    }
}
