//! The promises that every plan must keep, stated with none of the planner's code.

use std::collections::{HashMap, HashSet};

use super::World;
use crate::{AppId, Config, Kind, Record, Snapshot, WakeBy, Workload};

/// Remembers the size that each sleeper had.
#[derive(Default)]
pub(crate) struct Checker {
    sizes: HashMap<AppId, u32>,
}

impl Checker {
    /// Judges the writes that turned `before` into `world`. It knows only the first rule.
    pub(crate) fn check(
        &mut self,
        before: &Snapshot,
        world: &World,
        config: &Config,
    ) -> Result<(), String> {
        let after = world.snapshot();
        let mut ports = HashSet::new();
        if !after.routes.iter().flat_map(|route| &route.ports).all(|(_, port)| ports.insert(port)) {
            return Err("two routes share a port".to_owned());
        }
        for (old, new) in before.workloads.iter().zip(&after.workloads) {
            let id = &new.id;
            if old.replicas > 0 && new.replicas == 0 {
                self.sizes.insert(id.clone(), old.replicas);
                check_sleep(old, new, world, config).map_err(|why| format!("{id} slept, {why}"))?;
            } else if old.replicas != new.replicas && self.sizes.get(id) != Some(&new.replicas) {
                return Err(format!("{id} was given a size that it never had"));
            }
        }
        Ok(())
    }
}

fn check_sleep(
    old: &Workload,
    new: &Workload,
    world: &World,
    config: &Config,
) -> Result<(), &'static str> {
    let rule = config.rules.first().ok_or("but there is no rule")?;
    let now = world.snapshot();
    let namespace = &new.id.namespace;
    let is_saved = matches!(new.record, Ok(Some(Record::Asleep { replicas, .. }))
        if replicas.get() == old.replicas);
    let has_route = |name: &str| {
        let mut routes = now.routes.iter().filter(|route| route.address == now.waker);
        routes.any(|route| *route.namespace == **namespace && route.service == name)
    };
    let lacks_route = now.services.iter().any(|service| {
        let is_its_own = *service.namespace == **namespace && *service.name == *new.id.name;
        is_its_own && !service.headless && !has_route(&service.name)
    });
    let is_in_use = world.last_hits.iter().any(|(app, hit)| {
        let is_related = *app == new.id || (rule.group_by.is_some() && app.namespace == *namespace);
        is_related && world.now.duration_since(*hit).unsigned_abs() <= rule.idle_after.duration()
    });
    let has_client = now
        .pods
        .iter()
        .any(|pod| pod.app.namespace == *namespace && pod.app.kind == Kind::Deployment);
    if !is_saved {
        Err("but its size was not saved")
    } else if lacks_route && rule.wake_by == WakeBy::EndpointSlice {
        Err("but it has no route to the waker")
    } else if is_in_use && rule.sleep_during.is_empty() {
        Err("but it is in use")
    } else if new.id.kind == Kind::StatefulSet && rule.group_by.is_some() && has_client {
        Err("but a Deployment of its group still runs")
    } else {
        Ok(())
    }
}
