//! Is the pre-flight report true? Seeded fleets are drained under a scheduler that knows requests,
//! affinity, spread and ports, and shares no code with the planner.

mod api;
mod cluster;

use std::collections::BTreeSet;

use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_node_upgrade::{
    Amount, JobTemplate, NodeReport, Phase, Planner, Progress, Rollout, State, Target, plan,
};

use self::{api::Api, cluster::Cluster};

const FLEETS: u64 = 300;

fn rollout() -> Rollout {
    let mut rollout = Rollout::new("os", Target::revision("2"), JobTemplate::new("image"));
    rollout.executor.on_node = true;
    rollout.drain.steer_pods = false;
    rollout.drain.timeout = Period::minutes(30);
    rollout
}

/// Warnings that a pod will be interrupted or evicted once cast no doubt on the drain.
fn is_clear(node: &NodeReport) -> bool {
    node.reasons.is_empty() && node.warnings.iter().all(|it| it.code() != "tight-fit")
}

#[derive(Default)]
struct Run {
    /// The nodes that were clear when they started.
    clear: BTreeSet<String>,
    failed: BTreeSet<String>,
    /// A pod had nowhere to go when a drain was over.
    stranded_a_pod: bool,
    /// The fewest ready pods of an application with several and no budget fell by more than one.
    lost_two_pods: bool,
}

fn run(mut api: Api, rollout: &Rollout, compares_planners: bool) -> Run {
    let mut run = Run::default();
    let mut planner = Planner::default();
    let mut progress = Progress::default();
    for minute in 0..300 {
        let now = Period::minutes(minute).after(Timestamp::UNIX_EPOCH);
        let snapshot = api.snapshot();
        let made = planner.plan(rollout, &progress, &snapshot, now);
        if compares_planners {
            assert_eq!(made, plan(rollout, &progress, &snapshot, now));
        }
        for node in &made.nodes {
            if made.next.contains(&node.name) && is_clear(node) {
                run.clear.insert(node.name.clone());
            }
            run.failed.extend(node.failure.as_ref().map(|_| node.name.clone()));
            let has_homeless = || api.cluster.pods.iter().any(|pod| pod.machine.is_none());
            run.stranded_a_pod |= node.phase == Phase::Returning && has_homeless();
        }
        made.steps.iter().for_each(|action| api.perform(action));
        let cluster = &mut api.cluster;
        run.lost_two_pods |= cluster.apps.iter().enumerate().any(|(number, app)| {
            app.max_unavailable.is_none() && cluster.ready(number) + 1 < app.replicas
        });
        let is_at_rest = cluster.pods.iter().all(|pod| pod.ready);
        cluster.tick();
        if matches!(made.state, State::Complete | State::Halted)
            || (made.state == State::Paused && is_at_rest)
        {
            break;
        }
        progress = made.progress;
    }
    run
}

/// Drains each node that the first report calls clear. Gives their number, and those that went ill.
fn drain_each_clear_node(seed: u64, rollout: &Rollout) -> (usize, Vec<String>) {
    let mut api = Api::new(Cluster::random(seed));
    let report = plan(rollout, &Progress::default(), &api.snapshot(), Timestamp::UNIX_EPOCH);
    let clear: Vec<_> = report.nodes.into_iter().filter(is_clear).map(|node| node.name).collect();
    let goes_ill = |node: &String| {
        let mut rollout = rollout.clone();
        rollout.node_selector = format!("Host={node}").parse().unwrap();
        let run = run(api.clone(), &rollout, false);
        !run.clear.contains(node) || !run.failed.is_empty() || run.stranded_a_pod
    };
    (clear.len(), clear.into_iter().filter(goes_ill).collect())
}

#[test]
fn a_node_that_the_report_calls_clear_drains_and_all_its_pods_find_a_place() {
    let mut clear = 0;
    let mut nodes = 0;
    for seed in 0..FLEETS {
        let (drained, went_ill) = drain_each_clear_node(seed, &rollout());
        assert_eq!(went_ill, [""; 0], "seed {seed}");
        clear += drained;
        nodes += Cluster::random(seed).machines.len();
    }
    println!("{clear} of {nodes} nodes were clear");
    assert!(2 * clear > nodes && 10 * clear < 9 * nodes, "{clear} of {nodes} nodes were clear");
}

#[test]
fn in_whole_rollouts_no_node_that_starts_clear_fails_its_drain() {
    let mut clear = 0;
    for seed in 0..FLEETS {
        let mut rollout = rollout();
        rollout.max_parallel = Amount::Nodes(1 + seed as usize % 3);
        rollout.max_unavailable = rollout.max_parallel;
        let run = run(Api::new(Cluster::random(seed)), &rollout, seed % 10 == 0);
        assert!(run.failed.is_disjoint(&run.clear), "seed {seed}: {:?}", run.failed);
        assert!(!run.lost_two_pods, "seed {seed}");
        clear += run.clear.len();
    }
    println!("{clear} nodes started clear");
    assert!(clear > 2 * FLEETS as usize, "{clear}");
}

#[test]
fn without_the_capacity_gate_the_same_fleets_go_ill() {
    let mut rollout = rollout();
    rollout.gates.capacity = false;
    let went_ill: usize = (0..30).map(|seed| drain_each_clear_node(seed, &rollout).1.len()).sum();
    assert!(went_ill > 10, "{went_ill}");
}
