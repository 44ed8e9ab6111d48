//! The planner at work on simulated worlds.

mod checks;
mod faults;
mod growth;
mod input;
mod lived_in;
mod modes;
mod operator;
mod reduction;
mod zones;

use jiff::Timestamp;
use leadsman_control::Period;

use crate::{
    Action, DataSet, Nodes, Plan, Replicas, ResizeThrough, Scaling, Snapshot, State, plan,
    sim::{Checker, World},
    snapshot::Shard,
};

/// Quick to react, with ten minutes between steps in one direction.
fn scaling() -> Scaling {
    Scaling {
        min_replicas: Nodes(2),
        max_replicas: Nodes(8),
        max_index_replicas: Replicas(2),
        max_shards_per_node: 2,
        scale_up_threshold_duration_seconds: 0,
        scale_down_threshold_duration_seconds: 0,
        scale_up_cooldown_seconds: 600,
        scale_down_cooldown_seconds: 600,
        ..Scaling::default()
    }
}

fn one_shard_a_node() -> Scaling {
    Scaling { main_index_alias: Some("live".to_owned()), ..scaling() }
}

fn world(scaling: Scaling, nodes: u32) -> World {
    let mut config = DataSet::of_stateful_set("products", "search", "default/data", scaling);
    config.step_timeout = Period::minutes(20);
    World::new(&config, nodes, Timestamp::from_second(1_800_000_000).unwrap())
}

/// StatefulSets `zone0`, `zone1` and so on, of these sizes.
fn zoned_world(scaling: Scaling, sizes: &[u32], through: ResizeThrough) -> World {
    let plain = world(scaling, 0);
    let mut config = plain.config().clone();
    config.stateful_set = None;
    config.stateful_sets = (0..sizes.len()).map(|zone| format!("default/zone{zone}")).collect();
    config.resize_through = through;
    World::with_sizes(&config, sizes, plain.now())
}

/// A controller with no faults, on a world with the index `a` behind the alias `live`.
struct Fixture {
    world: World,
    state: State,
    /// The code of every write to the cluster or the StatefulSet so far.
    writes: Vec<&'static str>,
}

impl Fixture {
    fn new(scaling: Scaling, nodes: u32, primaries: u32, replicas: u32, cpu_percent: f64) -> Self {
        Self::on(world(scaling, nodes), primaries, replicas, cpu_percent)
    }

    fn on(mut world: World, primaries: u32, replicas: u32, cpu_percent: f64) -> Self {
        let nodes: u32 = world.sizes().iter().sum();
        world.add_index("a", primaries, replicas).aliases.push("live".to_owned());
        world.load = cpu_percent / 100.0 * f64::from(nodes);
        Self { world, state: State::default(), writes: Vec::new() }
    }

    /// Four nodes with a copy each, idle enough to go to two.
    fn idle() -> Self {
        Self::new(scaling(), 4, 2, 1, 15.0)
    }

    /// Puts each shard on these nodes, the primary on the first.
    fn place(&mut self, shards: &[&[u32]]) {
        let shard = |nodes: &&[u32]| {
            Shard::started_on(nodes.iter().map(|node| format!("data-{node}")), 100)
        };
        self.world.cluster_mut().indices[0].shards = shards.iter().map(shard).collect();
    }

    /// The plan for the world as `change` shows it. Nothing is applied.
    fn plan_with(&self, change: impl FnOnce(&mut Snapshot)) -> Plan {
        let mut snapshot = self.world.snapshot();
        change(&mut snapshot);
        plan(self.world.config(), &self.state, &snapshot, self.world.now())
    }

    fn plan(&self) -> Plan {
        self.plan_with(|_| {})
    }

    fn reconcile(&mut self) -> Plan {
        let plan = self.world.act(&mut self.state);
        let writes = plan.actions.iter().map(Action::code);
        self.writes.extend(
            writes.filter(|code| !["store", "claim-budget", "release-budget"].contains(code)),
        );
        plan
    }

    fn minutes(&mut self, minutes: u32) -> Plan {
        for _ in 0..minutes {
            self.reconcile();
            self.world.advance_to(Period::minutes(1).after(self.world.now()));
        }
        self.plan()
    }

    fn until(&mut self, phase: Option<&str>) {
        for _ in 0..60 {
            self.reconcile();
            if self.phase() == phase {
                return;
            }
            self.world.advance_to(Period::minutes(1).after(self.world.now()));
        }
        panic!("never reached {phase:?}: {:?}", self.plan());
    }

    /// Takes the step that is due from its beginning to its end, and checks that it left nothing
    /// behind.
    fn step(&mut self) {
        let checker = Checker::new(&self.world);
        self.reconcile();
        assert!(self.phase().is_some(), "no step began: {:?}", self.plan());
        self.until(None);
        checker.always(&self.world).unwrap();
    }

    fn phase(&self) -> Option<&'static str> {
        self.world.stored().step().map(|step| step.phase())
    }

    /// The nodes, and the replicas of the first index.
    fn size(&self) -> (u32, u32) {
        (self.world.stateful_set().replicas, self.world.cluster().indices[0].replicas)
    }

    fn excluded(&self) -> Option<&str> {
        self.world.cluster().settings.excluded_names.effective()
    }
}

fn waits(plan: &Plan) -> Option<&'static str> {
    plan.wait.as_ref().map(|wait| wait.code())
}
