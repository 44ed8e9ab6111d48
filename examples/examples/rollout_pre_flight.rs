//! Asks the rollout planner what it would do to a small fleet, and what stands in its way.

use anyhow::ensure;
use leadsman_node_upgrade::snapshot::{Node, Owner, Pod, PodState, Profile, Resources};
use leadsman_node_upgrade::{
    Amount, JobTemplate, Progress, Rollout, Snapshot, Target, Version, plan,
};

fn main() -> anyhow::Result<()> {
    let version = Version::new(1, 34, 3);
    let mut executor = JobTemplate::new("registry.example.com/leadsman-executor:1");
    executor.node_selector = Some(Default::default());
    let mut rollout =
        Rollout::new("kubelet-1-34", Target::kubelet_version(version.clone()), executor);
    (rollout.max_unavailable, rollout.max_parallel) = (Amount::Percent(40), Amount::Nodes(2));

    let mut snapshot = Snapshot::new(version);
    for number in 1..=6 {
        let mut node = Node::default();
        (node.name, node.kubelet_version, node.ready) =
            (format!("worker-{number}"), "v1.33.4".into(), true);
        node.allocatable = Resources::new(4000, 16 << 30, 110);
        snapshot.nodes.push(node.into());
    }
    for (name, node, owner) in
        [("web-1", "worker-1", Owner::Controller), ("debug", "worker-3", Owner::Nobody)]
    {
        let mut pod = Pod::default();
        let mut profile = Profile::default();
        (profile.namespace, profile.owner, profile.requests) =
            ("shop".into(), owner, Resources::new(500, 1 << 30, 1));
        (pod.name, pod.node, pod.state, pod.profile) =
            (name.into(), Some(node.into()), PodState::Ready, profile.into());
        snapshot.pods.push(pod.into());
    }

    let plan = plan(&rollout, &Progress::default(), &snapshot, jiff::Timestamp::now());
    println!("{}", plan.reason);
    for (number, batch) in (1..).zip(&plan.batches) {
        println!("batch {number}: {}", batch.join(", "));
    }
    for reason in plan.nodes.iter().filter(|node| node.blocked).flat_map(|node| &node.reasons) {
        println!("blocked: {reason}");
    }
    ensure!(plan.batches.concat().len() == 5, "every node but worker-3 has a batch");
    Ok(())
}
