use jiff::Timestamp;
use leadsman_control::{Period, Window};

use super::*;
use crate::{
    Action, Amount, Canary, JobTemplate, Phase, Rollout, State, Target, Version,
    mark::{Author, Cordon, Mark},
};

const MINUTE: Period = Period::minutes(1);
const DAY: Period = Period::minutes(24 * 60);

fn kubelets() -> Rollout {
    Rollout::new(
        "kubelets",
        Target::kubelet_version(Version::new(1, 34, 3)),
        JobTemplate::new("image"),
    )
}

fn random_world(seed: u64) -> World {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut scenario = Scenario {
        seed,
        faults: Faults::frequent(),
        pods_per_node: 2,
        ..Scenario::new(random.usize(3..=7))
    };
    scenario.executor_time = (MINUTE, Period::minutes(3));
    scenario.search_nodes = if random.bool() { random.usize(3..=scenario.workers) } else { 0 };
    let mut rollout = kubelets();
    rollout.target =
        [rollout.target, Target::revision("2"), Target::container_runtime("containerd")]
            [random.usize(..3)]
        .clone();
    rollout.max_unavailable =
        [Amount::Nodes(1), Amount::Nodes(2), Amount::Nodes(3), Amount::Percent(40)]
            [random.usize(..4)];
    rollout.max_parallel = Amount::Nodes(random.usize(1..=4));
    rollout.max_failed_nodes = Amount::Nodes(random.usize(1..=2));
    rollout.gates.max_not_ready_nodes = random.usize(..3);
    rollout.zone_by_zone = random.u8(..4) == 0;
    rollout.canary =
        (random.u8(..4) == 0).then(|| Canary::new(random.usize(1..=2), Period::minutes(5)));
    rollout.tests = vec![JobTemplate::new("test"); usize::from(random.u8(..4) == 0)];
    if random.u8(..4) == 0 {
        scenario.standby = 2;
        (rollout.standby_selector, rollout.max_surge) =
            ("pool=standby".parse().ok(), Amount::Nodes(random.usize(1..=2)));
        rollout.max_unavailable = Amount::Nodes(random.usize(..2));
    }
    if random.u8(..8) == 0 {
        let window = |from: &str, to: &str| {
            Window::new(vec![], from.parse().unwrap(), to.parse().unwrap(), Default::default())
        };
        rollout.windows = vec![window("23:00", "00:10"), window("00:25", "22:00")];
    }
    World::new(&scenario, rollout, Timestamp::UNIX_EPOCH)
}

#[test]
fn a_thousand_faulty_runs_pass_no_limit_and_end_clean() {
    let mut halts = 0;
    let mut pauses = 0;
    for seed in 0..1000 {
        let mut world = random_world(seed);
        let mut plan = world.reconcile(world.now());
        for minute in 1.. {
            // Outages end after an hour, and a person sees to failures every ten minutes.
            if minute == 60 {
                world.faults.outages = 0.0;
            }
            if minute % 10 == 0 && plan.nodes.iter().any(|node| node.phase == Phase::Failed) {
                halts += u32::from(plan.state == State::Halted);
                world.hold.resume();
            }
            plan = world.reconcile(MINUTE.after(world.now()));
            pauses += u32::from(plan.state == State::Paused);
            assert_eq!(world.violations(), [""; 0], "seed {seed}");
            if plan.state == State::Complete && world.leftovers().is_empty() {
                break;
            }
            assert!(minute < 300, "seed {seed} is stuck: {} {:?}", plan.reason, world.leftovers());
        }
    }
    assert!(
        halts > 100 && pauses > 1000,
        "the faults did not bite: {halts} halts, {pauses} paused plans"
    );
}

#[test]
fn a_fault_free_rollout_takes_at_most_a_tenth_more_than_its_limits_demand() {
    let mut rollout = kubelets();
    (rollout.max_unavailable, rollout.max_parallel) = (Amount::Percent(5), Amount::Percent(5));
    let mut world = World::new(
        &Scenario { pods_per_node: 2, ..Scenario::new(80) },
        rollout,
        Timestamp::UNIX_EPOCH,
    );
    assert_eq!(world.run(Period::seconds(15), DAY).state, State::Complete);
    let ratio = world.now().as_second() as f64 / world.least_time(4).as_secs() as f64;
    assert!((1.0..=1.1).contains(&ratio), "{ratio}");
    assert_eq!((world.violations(), world.leftovers()), (&[][..], vec![]));
}

#[test]
fn the_checker_objects_to_a_reckless_controller() {
    let mut world = World::new(
        &Scenario { search_nodes: 3, ..Scenario::new(3) },
        kubelets(),
        Timestamp::UNIX_EPOCH,
    );
    let snapshot = world.snapshot();
    for node in &snapshot.nodes[..3] {
        world.write(&Action::Cordon(Mark::put(
            node,
            None,
            Author { install: "", rollout: "kubelets" },
            Cordon::Ours,
        )));
    }
    for pod in snapshot.pods.iter().filter(|pod| pod.name.starts_with("search")) {
        let node = pod.node.clone().unwrap();
        let namespace = pod.profile.namespace.clone();
        world.write(&Action::Evict(crate::Eviction {
            node,
            namespace,
            pod: pod.name.clone(),
            uid: pod.uid.clone(),
        }));
    }
    let node = &world.snapshot().nodes[0];
    world.write(&Action::Return(Mark::of(node).unwrap().unwrap().undo(node)));
    for objection in [
        "maxUnavailable",
        "maxParallel",
        "hold the lock",
        "last copy",
        "half of the masters",
        "not changed",
    ] {
        assert!(
            world.violations().iter().any(|violation| violation.contains(objection)),
            "{objection}"
        );
    }
    assert!(world.leftovers().contains(&"worker-2 has the wrong cordon".to_owned()));
}
