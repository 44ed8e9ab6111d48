//! The rollout planner at the size of Kubernetes' own limits: 5,000 nodes and 150,000 pods.

use anyhow::{Result, ensure};
use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_node_upgrade::sim::{Scenario as Fleet, World};
use leadsman_node_upgrade::{Amount, JobTemplate, Progress, Rollout, State, Target, Version, plan};

use super::{at_most, growth};
use crate::scenario::Scenario;

pub(super) const BENCHES: &[Scenario] = &[
    Scenario::without_lab(
        "rollout-planner",
        "one plan at 5,000 nodes and 150,000 pods, and at a tenth",
        planner,
    ),
    Scenario::without_lab(
        "rollout-pace",
        "a simulated rollout of 5,000 nodes against its least time",
        pace,
    ),
];

const NODES: usize = 5000;

fn rollout(at_once: Amount) -> Rollout {
    let mut rollout = Rollout::new(
        "kubelets",
        Target::kubelet_version(Version::new(1, 34, 3)),
        JobTemplate::new("image"),
    );
    (rollout.max_unavailable, rollout.max_parallel) = (at_once, at_once);
    rollout
}

/// The first plan is the dearest: it tries a drain of every node. A fifth of them run a search node
/// with 50 shards.
fn planner() -> Result<()> {
    let rollout = rollout(Amount::Percent(5));
    let now = Timestamp::UNIX_EPOCH;
    let snapshot = |nodes| {
        let mut fleet = Fleet::new(nodes);
        (fleet.pods_per_node, fleet.search_nodes, fleet.shards_per_search_node) =
            (30, nodes / 5, 25);
        World::new(&fleet, rollout.clone(), now).snapshot()
    };
    growth("a rollout's plan", NODES, snapshot, |snapshot| {
        let plan = plan(&rollout, &Progress::default(), snapshot, now);
        assert_eq!(plan.next.len(), plan.nodes.len() / 20, "{}", plan.reason);
        plan
    })
}

fn pace() -> Result<()> {
    const AT_ONCE: usize = 250;
    let mut fleet = Fleet::new(NODES);
    fleet.pods_per_node = 30;
    let mut world = World::new(&fleet, rollout(Amount::Nodes(AT_ONCE)), Timestamp::UNIX_EPOCH);
    let last = world.run(Period::seconds(15), Period::minutes(24 * 60));
    ensure!(last.state == State::Complete, "{}", last.reason);
    ensure!(world.violations().is_empty(), "{:?}", world.violations());
    ensure!(world.leftovers().is_empty(), "{:?}", world.leftovers());
    let taken = Period::between(Timestamp::UNIX_EPOCH, world.now());
    let least = world.least_time(AT_ONCE);
    println!("{NODES} nodes, {AT_ONCE} at once: {taken}, and at least {least}");
    at_most(
        "time over the least that the limits allow",
        taken.duration().div_duration_f64(least.duration()),
        1.1,
    )
}
