//! The rollout planner at the size of Kubernetes' own limits: 5,000 nodes and 150,000 pods.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_node_upgrade::sim::{Scenario as Fleet, World};
use leadsman_node_upgrade::{
    Amount, JobTemplate, Planner, Progress, Rollout, Snapshot, State, Target, Version, plan,
};

use super::{at_most, growth};
use crate::harness::Run;
use crate::scenario::Scenario;
use crate::workspace;

pub(super) const BENCHES: &[Scenario] = &[
    Scenario::without_lab(
        "rollout-planner",
        "one plan at 5,000 nodes and 150,000 pods, and at a tenth",
        planner,
    ),
    Scenario::without_lab(
        "rollout-against-release",
        "that plan, beside the last release's",
        against_release,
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
    rollout.max_unavailable = at_once;
    rollout.max_parallel = at_once;
    rollout
}

/// A fifth of the nodes run a search node with 50 shards.
fn snapshot(nodes: usize) -> Snapshot {
    let mut fleet = Fleet::new(nodes);
    fleet.pods_per_node = 30;
    fleet.search_nodes = nodes / 5;
    fleet.shards_per_search_node = 25;
    World::new(&fleet, rollout(Amount::Percent(5)), Timestamp::UNIX_EPOCH).snapshot()
}

/// A rollout's first plan is its dearest: it reports on every node.
fn planner() -> Result<()> {
    let rollout = rollout(Amount::Percent(5));
    let now = Timestamp::UNIX_EPOCH;
    growth("a rollout's plan", NODES, snapshot, |snapshot| {
        let plan = plan(&rollout, &Progress::default(), snapshot, now);
        assert_eq!(plan.next.len(), plan.nodes.len() / 20, "{}", plan.reason);
        plan
    })
}

/// A reconciler keeps its planner, so that is what counts. One pod in a hundred changes between
/// plans. The three take turns, and each has its best of several rounds.
fn against_release() -> Result<()> {
    let mut release = start_probe()?;
    let mut answers = BufReader::new(release.stdout.take().context("no output")?).lines();
    let mut questions = release.stdin.take().context("no input")?;
    let rollout = rollout(Amount::Percent(5));
    let mut snapshot = snapshot(NODES);
    let mut kept = Planner::default();
    let mut best = [f64::MAX; 3];
    for round in 0..8 {
        writeln!(questions)?;
        let released = answers.next().context("the probe has ended")??.parse()?;
        for pod in snapshot.pods.iter_mut().skip(round).step_by(100) {
            Arc::make_mut(pod).uid.push('+');
        }
        let time = |planner: &mut Planner| {
            let start = Instant::now();
            let plan =
                planner.plan(&rollout, &Progress::default(), &snapshot, Timestamp::UNIX_EPOCH);
            assert_eq!(plan.next.len(), NODES / 20, "{}", plan.reason);
            start.elapsed().as_secs_f64()
        };
        let times = [released, time(&mut Planner::default()), time(&mut kept)];
        best.iter_mut().zip(times).for_each(|(best, time)| *best = best.min(time));
    }
    drop(questions);
    release.wait()?;
    let [released, new, kept] = best.map(|seconds| seconds * 1000.0);
    println!(
        "the last release {released:.0} ms, a new planner {new:.0} ms, a kept one {kept:.0} ms"
    );
    at_most("a kept planner's time over the last release's", kept / released, 0.2)
}

/// Builds the probe in the same profile as this program.
fn start_probe() -> Result<Child> {
    let source = workspace::previous_source()?;
    let examples = source.join("crates/node-upgrade/examples");
    fs::create_dir_all(&examples)?;
    fs::write(examples.join("time_plan.rs"), include_str!("../../probes/time_plan.rs"))?;
    let (profile, folder) =
        if cfg!(debug_assertions) { ("dev", "debug") } else { ("release", "release") };
    workspace::cargo()
        .args(["build", "--quiet", "--locked", "--target-dir=target", "--profile", profile])
        .args(["--package=leadsman-node-upgrade", "--features=sim", "--example=time_plan"])
        .current_dir(&source)
        .run()?;
    let mut probe = Command::new(source.join("target").join(folder).join("examples/time_plan"));
    Ok(probe.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?)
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
