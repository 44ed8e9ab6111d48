//! How a snapshot is read, and what keeps a recommendation from being carried out.

use leadsman_control::{Claimant, Controller};

use super::*;
use crate::{
    Direction, plan_from_one_sample,
    snapshot::{CpuFigure, Index, Node, Owner, Pod},
};

fn with_pods(fixture: &Fixture, count: usize, change: impl Fn(&mut Pod)) -> Plan {
    fixture.plan_with(|it| {
        it.stateful_set.as_mut().unwrap().pods.values_mut().take(count).for_each(change)
    })
}

#[test]
fn high_load_needs_half_the_figures_and_low_load_all() {
    let reason = |fixture: &Fixture, silent| {
        with_pods(fixture, silent, |pod| pod.cpu = None).recommendation.reason
    };
    let busy = Fixture::new(scaling(), 4, 2, 1, 90.0);
    assert_eq!([reason(&busy, 2), reason(&busy, 3)], ["cpu-high", "cpu-unknown"]);
    assert_eq!(
        [reason(&Fixture::idle(), 0), reason(&Fixture::idle(), 1)],
        ["cpu-low", "cpu-unknown"]
    );
}

#[test]
fn a_pod_that_is_warming_up_or_not_ready_is_left_out() {
    let fixture = Fixture::idle();
    let ready_for = |seconds| {
        let now = fixture.world.now();
        let since = Period::seconds(seconds).before(fixture.world.now());
        with_pods(&fixture, 3, |pod| *pod = Pod::ready(since, Some(CpuFigure::new(300.0, now))))
            .cpu_percent
    };
    assert_eq!([ready_for(119), ready_for(120)], [Some(15.0), Some(300.0)]);
    assert_eq!(
        with_pods(&fixture, 1, |pod| pod.ready_since = None).recommendation.reason,
        "pod-not-ready"
    );
}

#[test]
fn a_failed_reading_breaks_a_streak_of_low_load() {
    let mut fixture = Fixture::new(
        Scaling { scale_down_threshold_duration_seconds: 180, ..scaling() },
        4,
        2,
        1,
        15.0,
    );
    assert_eq!(fixture.minutes(3).recommendation.direction, Direction::Down);
    fixture.state.note_failed_reading(fixture.world.config(), fixture.world.now());
    assert_eq!(fixture.plan().recommendation.reason, "not-sustained");
}

#[test]
fn samples_are_stored_while_they_count_and_a_calm_data_set_writes_nothing() {
    let mut fixture = Fixture::new(
        Scaling { scale_up_threshold_duration_seconds: 300, ..scaling() },
        4,
        2,
        1,
        30.0,
    );
    assert_eq!(fixture.minutes(3).actions, []);
    fixture.world.load = 3.0;
    assert_eq!(fixture.minutes(4).recommendation.reason, "not-sustained");
    fixture.state = fixture.world.stored().clone();
    assert_eq!(fixture.minutes(1).recommendation.reason, "cpu-high");
}

#[test]
fn indices_that_are_special_or_reach_outside_keep_their_replicas() {
    let mut fixture = Fixture::new(Scaling { min_shards_per_node: 2, ..scaling() }, 4, 2, 1, 90.0);
    fixture.world.add_index(".tasks", 1, 1).keeps_replicas = true;
    let cluster = fixture.world.cluster_mut();
    cluster.nodes.push(Node::data("warm-0"));
    cluster.indices.push(Index::new("shared", vec![Shard::started_on(["data-3", "warm-0"], 1)]));
    cluster.indices.push(Index::new("elsewhere", vec![Shard::started_on(["warm-0"], 1)]));
    let replicas = fixture.plan().recommendation.index_replicas;
    assert_eq!(serde_json::to_string(&replicas).unwrap(), r#"{".tasks":1,"a":2,"shared":1}"#);
}

#[test]
fn nodes_chosen_by_name_are_advised_from_their_own_cpu() {
    let mut fixture = Fixture::idle();
    let now = fixture.world.now();
    let cluster = fixture.world.cluster_mut();
    cluster.nodes.iter_mut().for_each(|node| node.cpu = Some(CpuFigure::new(70.0, now)));
    cluster.nodes.push_mut(Node::data("data-manager")).holds_data = false;
    let advise = |patterns| {
        let config = DataSet::of_nodes("products", "search", patterns, Scaling::default());
        plan_from_one_sample(
            &config,
            &State::default(),
            &Snapshot::of(fixture.world.cluster().clone()),
            now,
        )
    };
    let plan = advise("data-*");
    assert_eq!((plan.current_nodes, plan.recommendation.nodes), (Nodes(4), Nodes(6)));
    assert_eq!((waits(&plan), plan.actions), (Some("no-stateful-set"), Vec::new()));
    assert_eq!(advise("date-*").recommendation.reason, "no-nodes");
}

#[test]
fn an_owner_or_a_pause_stops_every_step_and_the_budget_only_a_shrink() {
    let idle = Fixture::idle();
    let busy = Fixture::new(scaling(), 4, 2, 1, 90.0);
    let both = |change: &dyn Fn(&mut Snapshot)| {
        let plans = [idle.plan_with(change), busy.plan_with(change)];
        assert_eq!(
            plans.each_ref().map(|plan| plan.recommendation.direction),
            [Direction::Down, Direction::Up]
        );
        plans.each_ref().map(waits)
    };
    let owned = |owner: Owner| both(&|it| it.stateful_set.as_mut().unwrap().owner = owner.clone());
    assert_eq!(
        owned(Owner::Other("Elasticsearch search".to_owned())),
        [Some("owned-elsewhere"); 2]
    );
    assert_eq!(owned(Owner::Unknown("forbidden".to_owned())), [Some("owner-unknown"); 2]);
    assert_eq!(both(&|it| it.hold.pause(None)), [Some("paused"); 2]);
    let rollout = Claimant::new(Controller::NodeUpgrade, "kubelet");
    assert_eq!(both(&|it| it.budget.claim(&rollout).unwrap()), [Some("budget-held"), None]);
}

#[test]
fn what_others_have_done_is_warned_of() {
    let mut fixture = Fixture::idle();
    let settings = &mut fixture.world.cluster_mut().settings;
    settings.excluded_names.persistent = Some("data-3,gone".to_owned());
    settings.rebalance.transient = Some("NONE".to_owned());
    let plan = fixture.plan_with(|snapshot| {
        let set = snapshot.stateful_set.as_mut().unwrap();
        (set.replicas_managers, set.leftover_volumes) =
            (vec!["helm".to_owned()], vec!["disk-data-4".to_owned()]);
    });
    let codes: Vec<_> = plan.warnings.iter().map(|warning| warning.code()).collect();
    assert_eq!(
        codes,
        ["replicas-managed-elsewhere", "volumes-left-behind", "nodes-excluded", "rebalancing-off"]
    );
}
