//! From the policy's decision to a resize that the zones and the cluster's settings allow.

use std::collections::BTreeMap;

use super::{
    groups::{Groups, Sizes},
    input::PlanInput,
    members::Split,
    operation::{Change, GroupChange, Proposal},
    recommendation::{LEVELLING, Recommendation},
    shrink::{Obstacle, Shrink, fitting_replicas},
};
use crate::{Advisor, Decision, Direction, Nodes, Reason, Replicas, Situation, text};

pub(super) struct Proposer<'a> {
    pub input: &'a PlanInput<'a>,
    pub groups: &'a Groups<'a>,
    pub advisor: &'a Advisor,
}

/// A recommendation, and the resize that carries it out.
pub(super) struct Advice {
    pub recommendation: Recommendation,
    pub proposal: Option<Proposal>,
}

impl<'a> Proposer<'a> {
    pub fn advise(&self, decision: &Decision) -> Result<Advice, Obstacle> {
        let advice = if decision.direction == Direction::None {
            self.level(decision)?
        } else if self.adds_anything(decision) {
            self.grow(decision.clone())?
        } else {
            self.shrink(decision)?
        };
        if let Some(proposal) = advice.proposal.as_ref().filter(|it| !it.grows()) {
            self.check_shrink(proposal)?;
        }
        Ok(advice)
    }

    fn adds_anything(&self, decision: &Decision) -> bool {
        decision.nodes > self.input.situation.nodes
            || self.replica_changes(decision).values().any(|change| change.rises())
    }

    /// Rounds the nodes up to a level size, and each added replica to a count that is accepted.
    fn grow(&self, mut decision: Decision) -> Result<Advice, Obstacle> {
        let PlanInput { config, snapshot, situation, .. } = self.input;
        let cluster = &snapshot.cluster;
        let wanted = decision.nodes;
        if wanted > situation.nodes || (wanted == situation.nodes && self.groups.are_uneven()) {
            decision.nodes = Nodes(self.groups.round_up(wanted.0));
        }
        let changes = self.replica_changes(&decision);
        let mut obstacle = None;
        for index in &cluster.indices {
            let Some(change) = changes.get(&index.name).filter(|it| it.rises()) else { continue };
            let rule = cluster.settings.replica_rule(index);
            let counted = situation.indices.iter().find(|it| it.name == index.name);
            let most = counted.map_or(change.to, |it| config.scaling.most_replicas(it).0);
            let most = most.min(decision.nodes.0.saturating_sub(1));
            let higher = change.to..=most.max(change.to);
            let mut counts = higher.chain((change.from..change.to).rev());
            let mut replicas = counts.find(|count| rule.allows(*count)).unwrap_or(change.from);
            if replicas == change.from {
                obstacle = Obstacle::forbidden(&index.name, change.to, rule);
            } else if decision.nodes <= situation.nodes {
                match fitting_replicas(cluster, index, replicas) {
                    Ok(fitting) => replicas = fitting,
                    Err(unplaceable) => {
                        replicas = change.from;
                        obstacle = Some(unplaceable);
                    }
                }
            }
            decision.index_replicas.insert(index.name.clone(), Replicas(replicas));
        }
        if let Some(obstacle) = obstacle.filter(|_| !self.adds_anything(&decision)) {
            return Err(obstacle);
        }
        // A resize only adds or only takes away. The rest is left to a later decision.
        let sizes = self.groups.sizes_for(decision.nodes.max(situation.nodes).0);
        let mut advice = self.advice(&decision, &sizes, self.rounding_note(wanted, &decision));
        if let Some(proposal) = &mut advice.proposal {
            proposal.replicas.retain(|_, change| change.rises());
            if !proposal.grows() {
                return Err(Obstacle::NoRoom { groups: self.groups_without_room() });
            }
        }
        Ok(advice)
    }

    /// Where the zones or the cluster's settings forbid the policy's step, it is asked for further
    /// steps, each with the CPU use that the last would lead to.
    fn shrink(&self, first: &Decision) -> Result<Advice, Obstacle> {
        const MOST_STEPS: usize = 8;
        let mut step = first.clone();
        let mut obstacle = None;
        for _ in 0..MOST_STEPS {
            let wanted = step.nodes;
            let mut decision = first.clone();
            decision.nodes = step.nodes;
            decision.index_replicas.clone_from(&step.index_replicas);
            match self.level_shrink(decision) {
                Ok(decision) => {
                    let sizes = self.groups.sizes_for(decision.nodes.0);
                    return Ok(self.advice(
                        &decision,
                        &sizes,
                        self.rounding_note(wanted, &decision),
                    ));
                }
                Err(found) => obstacle = obstacle.or(Some(found)),
            }
            let mut goal = self.input.situation.clone();
            step.apply_to(&mut goal);
            step = self.ask_policy(&goal);
            if step.direction != Direction::Down {
                break;
            }
        }
        // What would stop the policy's own step says more than that it is uneven.
        let raw = self.advice(first, &self.groups.sizes_for(first.nodes.0), None);
        raw.proposal.iter().try_for_each(|proposal| self.check_shrink(proposal))?;
        Err(obstacle.unwrap_or(Obstacle::ZonesUneven { nodes: first.nodes.0 }))
    }

    /// The same shrink, to the nearest size that leaves the zones level.
    fn level_shrink(&self, mut decision: Decision) -> Result<Decision, Obstacle> {
        let cluster = &self.input.snapshot.cluster;
        let changes = self.replica_changes(&decision);
        for index in &cluster.indices {
            let Some(change) = changes.get(&index.name) else { continue };
            let rule = cluster.settings.replica_rule(index);
            Obstacle::forbidden(&index.name, change.to, rule).map_or(Ok(()), Err)?;
        }
        let present = self.input.situation.nodes.0;
        if decision.nodes.0 < present {
            let mut sizes = (decision.nodes.0..present).map(|nodes| self.groups.round_up(nodes));
            let level =
                sizes.find(|nodes| *nodes < present && self.groups.keeps_zones_even(*nodes));
            decision.nodes = Nodes(level.ok_or(Obstacle::ZonesUneven { nodes: decision.nodes.0 })?);
        }
        Ok(decision)
    }

    /// With nothing else to do, uneven groups are levelled. The small ones grow first. The large
    /// ones then shrink if the policy is content with less, and otherwise the rest grow too.
    fn level(&self, decision: &Decision) -> Result<Advice, Obstacle> {
        let mut recommendation = Recommendation::of(decision.clone());
        recommendation.nodes = Nodes(self.input.members.count());
        let stay = Advice { recommendation, proposal: None };
        let zones = self.groups.zones();
        let is_content = matches!(decision.reason, Reason::Steady { .. } | Reason::AtFloor { .. });
        let is_possible = zones > 1 && self.input.members.have_all_joined();
        if !(self.groups.are_uneven() && is_possible && self.input.config.scaling.enabled) {
            return Ok(stay);
        }
        let nodes = self.groups.counted();
        let level = (nodes / zones).max(1);
        let mut sizes = self.groups.raised_to(level);
        if total(&sizes) == nodes {
            let lower = if nodes > level * zones { level * zones } else { nodes - 1 };
            let mut goal = self.input.situation.clone();
            goal.nodes = Nodes(lower);
            let cpu = self.input.sample_on(&self.split(&self.groups.sizes_for(lower)).staying);
            let is_enough = self.ask_policy(&goal).nodes <= goal.nodes
                && cpu.percent() <= Some(self.input.config.scaling.cpu_ceiling());
            if !is_enough {
                sizes = self.groups.raised_to(level + 1);
            } else if is_content {
                sizes = self.groups.sizes_for(lower);
            }
        }
        if total(&sizes) == nodes {
            return Ok(stay);
        }
        let direction = if total(&sizes) > nodes { Direction::Up } else { Direction::Down };
        let now = self.groups.all().iter().map(|it| format!("{} has {}", it.name, it.size));
        let recommendation = Recommendation {
            direction,
            nodes: Nodes(total(&sizes)),
            reason: LEVELLING,
            explanation: format!("The zones are uneven: {}.", text::few(now)),
            ..stay.recommendation
        };
        let proposal = self.proposal(&recommendation, &sizes, BTreeMap::new());
        Ok(Advice { recommendation, proposal: Some(proposal) })
    }

    fn ask_policy(&self, goal: &Situation) -> Decision {
        let PlanInput { config, now, .. } = self.input;
        let cpu = self.input.sample_on(&self.split(&self.groups.sizes_for(goal.nodes.0)).staying);
        self.advisor.advise_once(&config.scaling, goal, cpu, *now)
    }

    fn split(&self, sizes: &Sizes) -> Split<'a> {
        self.input.members.split(|member| Some(&member.position) < sizes.get(member.group))
    }

    fn check_shrink(&self, proposal: &Proposal) -> Result<(), Obstacle> {
        let PlanInput { config, snapshot, members, .. } = self.input;
        if let Some(set) = snapshot.sets().find(|set| set.is_updating) {
            return Err(Obstacle::RollingUpdate { stateful_set: set.name.clone() });
        }
        let split = members.split(|member| GroupChange::keeps(&proposal.groups, member));
        let replicas = proposal.replicas.iter().map(|(index, change)| (index.clone(), change.to));
        let shrink = Shrink {
            cluster: &snapshot.cluster,
            members,
            replicas: &replicas.collect(),
            projected_cpu: self.input.sample_on(&split.staying).percent(),
            cpu_ceiling: config.scaling.cpu_ceiling(),
            split,
        };
        shrink.check()
    }

    fn groups_without_room(&self) -> Vec<String> {
        let full = self.groups.all().iter().filter(|group| group.pending > 0);
        full.map(|group| group.name.to_owned()).collect()
    }

    fn rounding_note(&self, wanted: Nodes, decision: &Decision) -> Option<String> {
        let zones = self.groups.zones();
        (decision.nodes != wanted && decision.nodes.0.is_multiple_of(zones)).then(|| {
            format!(
                " {} instead of {wanted} keep {zones} zones level.",
                text::nodes(decision.nodes.0)
            )
        })
    }

    fn advice(&self, decision: &Decision, sizes: &Sizes, note: Option<String>) -> Advice {
        let cpu = self.input.sample(self.input.members.all());
        let predicted = self.input.predicted_cpu(decision.nodes, &decision.index_replicas, cpu);
        let decision = &decision.restated(&self.input.situation, predicted);
        let mut recommendation = Recommendation::of(decision.clone());
        recommendation.explanation.extend(note);
        if self.groups.all().len() > 1 {
            recommendation.nodes = Nodes(total(sizes));
        }
        let proposal = self.proposal(&recommendation, sizes, self.replica_changes(decision));
        Advice { recommendation, proposal: Some(proposal) }
    }

    fn proposal(
        &self,
        recommendation: &Recommendation,
        sizes: &Sizes,
        replicas: BTreeMap<String, Change>,
    ) -> Proposal {
        let config = self.input.config;
        let names = config.stateful_set_names();
        let groups = self.groups.all().iter().map(|group| {
            let full_name = names.iter().find(|it| text::without_namespace(it) == group.name);
            let nodes = Change { from: group.size, to: sizes[group.name] };
            GroupChange::new(full_name.unwrap_or(&group.name), nodes)
        });
        Proposal {
            cluster: config.cluster.clone(),
            through: config.resize_through,
            groups: groups.collect(),
            reason: recommendation.reason.to_owned(),
            explanation: recommendation.explanation.clone(),
            replicas,
        }
    }

    fn replica_changes(&self, decision: &Decision) -> BTreeMap<String, Change> {
        let changes = self.input.situation.indices.iter().filter_map(|index| {
            let to =
                decision.index_replicas.get(&index.name).filter(|to| **to != index.replicas)?;
            Some((index.name.clone(), Change { from: index.replicas.0, to: to.0 }))
        });
        changes.collect()
    }
}

fn total(sizes: &Sizes) -> u32 {
    sizes.values().sum()
}
