//! What the binary adds to the node-upgrade job: its entries, its text and its demo.

mod demo;
pub(crate) mod view;

use leadsman_control::Problem;
use leadsman_node_upgrade::{
    Rollout,
    adapter::{self, RolloutConfig, SearchPods},
};

pub(crate) use self::demo::Demo;
use crate::config::{Cluster, Config};

pub(crate) fn problems(rollout: &Rollout, all: &[Rollout]) -> Vec<Problem> {
    [rollout.problems(), rollout.order_problems(all), adapter::job_problems(rollout)].concat()
}

pub(super) fn entries(config: &Config) -> Vec<(String, RolloutConfig)> {
    let search_pods = |cluster: &Cluster| {
        let pods = cluster.pods.as_ref()?;
        Some(SearchPods::new(&cluster.name, &pods.namespace, pods.selector.clone()))
    };
    let variable = |name| std::env::var(name).ok().filter(|value| !value.is_empty());
    let entry = |rollout: &Rollout| {
        let mut entry = RolloutConfig::new(rollout.clone());
        entry.rollouts = config.rollouts.clone();
        entry.limits = config.rollout_limits.clone();
        entry.search = config.clusters.iter().filter_map(search_pods).collect();
        entry.own_node = variable("NODE_NAME");
        entry.own_pod = variable("POD_NAME").or_else(|| variable("HOSTNAME"));
        (rollout.name.clone(), entry)
    };
    config.rollouts.iter().map(entry).collect()
}
