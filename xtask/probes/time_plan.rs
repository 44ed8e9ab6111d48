//! Built inside the last release, for the benchmark `rollout-against-release`. For each line of
//! input it makes the benchmark's plan, and prints the seconds that this took.

use std::{hint::black_box, time::Instant};

use leadsman_node_upgrade::{
    Amount, JobTemplate, Progress, Rollout, Target, Version, plan,
    sim::{Scenario, World},
};

fn main() {
    let target = Target::kubelet_version(Version::new(1, 34, 3));
    let mut rollout = Rollout::new("kubelets", target, JobTemplate::new("image"));
    rollout.max_unavailable = Amount::Percent(5);
    rollout.max_parallel = Amount::Percent(5);
    let mut fleet = Scenario::new(5000);
    fleet.pods_per_node = 30;
    fleet.search_nodes = 1000;
    fleet.shards_per_search_node = 25;
    let now = jiff::Timestamp::UNIX_EPOCH;
    let snapshot = World::new(&fleet, rollout.clone(), now).snapshot();
    for _ in std::io::stdin().lines() {
        let start = Instant::now();
        let plan = black_box(plan(&rollout, &Progress::default(), &snapshot, now));
        println!("{}", start.elapsed().as_secs_f64());
        assert_eq!(plan.next.len(), 250);
    }
}
