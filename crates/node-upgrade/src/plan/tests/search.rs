//! What a search cluster can spare.

use leadsman_control::{Claimant, Controller};

use super::*;
use crate::snapshot::{Member, SearchCluster, SearchView, Shard};

/// A green cluster with one member on each of the workers a to e. The first `masters` are
/// master-eligible.
fn cluster(masters: usize, shards: &[&[usize]]) -> Rig {
    let mut rig = Rig::new("abcde").at_once(5);
    rig.rollout.gates.capacity = false;
    let mut view = SearchView { green: true, ..SearchView::default() };
    for (member, node) in ["a", "b", "c", "d", "e"].into_iter().enumerate() {
        let name = rig.pod(&format!("search{member}"), node, |_| {}).name.clone();
        view.members.push(Member { name, address: None, master_eligible: member < masters });
    }
    view.shards = shards
        .iter()
        .map(|copies| Shard {
            name: "products[0]".into(),
            copies: copies.to_vec(),
            ..Shard::default()
        })
        .collect();
    let cluster = SearchCluster::new("search", "ns", "app=search".parse().unwrap());
    rig.snapshot.search.push(SearchCluster { view: Ok(view), ..cluster });
    rig
}

fn view(rig: &mut Rig) -> &mut SearchView {
    rig.snapshot.search[0].view.as_mut().unwrap()
}

#[test]
fn every_shard_keeps_a_copy_even_before_the_cluster_notices_a_drain() {
    let mut rig = cluster(0, &[&[0, 1], &[2, 3, 4]]);
    assert_eq!(rig.reconcile().batches, [vec!["a", "c", "d"], vec!["b", "e"]]);
    assert_eq!(
        (rig.settle().gates[0].code(), rig.cordoned()),
        ("last-shard-copy", vec!["a", "c", "d"])
    );
}

#[test]
fn a_shard_without_a_replica_or_a_lone_master_blocks_its_node() {
    let rig = cluster(1, &[&[4]]);
    assert_eq!([rig.why("a"), rig.why("e")], [["master-quorum"], ["last-shard-copy"]]);
    assert_eq!(rig.peek().batches, [["b", "c", "d"]]);
}

#[test]
fn fewer_than_half_of_the_masters_are_out() {
    for (masters, next) in [(2, "cde"), (3, "ade"), (4, "ae"), (5, "ab")] {
        assert_eq!(cluster(masters, &[]).peek().next.concat(), next, "{masters} masters");
    }
}

#[test]
fn nothing_starts_unless_the_cluster_is_known_green_whole_and_free() {
    let cases: [(&str, Change<Rig>); 5] = [
        ("search-not-green", |rig| view(rig).green = false),
        ("search-unknown", |rig| rig.snapshot.search[0].view = Err("no answer".into())),
        ("search-pod-away", |rig| drop(view(rig).members.pop())),
        ("search-pods-not-found", |rig| rig.snapshot.search[0].namespace = "typo".into()),
        ("budget-held", |rig| {
            rig.snapshot.search[0].budget_holder = Some(Claimant::new(Controller::EsScaling, "up"))
        }),
    ];
    for (code, change) in cases {
        let mut rig = cluster(0, &[]);
        change(&mut rig);
        rig.assert_paused(code);
        assert!(rig.peek().progress.claims().is_empty());
    }
}

#[test]
fn a_copy_that_is_lost_after_the_cordon_holds_the_eviction() {
    let mut rig = cluster(0, &[&[0, 1]]).at_once(1);
    rig.reconcile();
    view(&mut rig).shards[0].copies = vec![0];
    view(&mut rig).green = false;
    assert_eq!((rig.settle().reason.code(), rig.snapshot.pods.len()), ("last-shard-copy", 5));
    assert_eq!(rig.cordoned(), ["a"]);
}

/// Node a holds the members 0 and 5, and a rebalance is bringing 5 the copy on b.
fn rebalancing() -> Rig {
    let mut rig = cluster(0, &[&[0, 1]]);
    rig.rollout.node_selector = format!("{HOSTNAME}=a").parse().unwrap();
    let name = rig.pod("search5", "a", |_| {}).name.clone();
    view(&mut rig).members.push(Member { name, ..Member::default() });
    view(&mut rig).shards[0].relocating_to = vec![5];
    rig
}

#[test]
fn a_node_with_two_members_waits_while_a_copy_relocates_to_it() {
    let mut rig = rebalancing();
    assert_eq!((rig.settle().reason.code(), rig.cordoned()), ("shard-relocating", vec![]));
    assert!(!rig.peek().nodes.iter().any(|node| node.blocked), "it ends by itself");
    view(&mut rig).shards[0].relocating_to = vec![2];
    rig.settle();
    assert_eq!(rig.cordoned(), ["a"]);
}

#[test]
fn a_relocation_that_begins_after_the_cordon_holds_the_eviction() {
    let mut rig = rebalancing();
    view(&mut rig).shards[0].relocating_to = vec![];
    rig.reconcile();
    view(&mut rig).shards[0].relocating_to = vec![5];
    assert_eq!((rig.settle().reason.code(), rig.snapshot.pods.len()), ("shard-relocating", 6));
}

#[test]
fn a_node_that_gets_every_copy_after_the_cordon_is_uncordoned_and_frees_the_lock() {
    let mut rig = rebalancing();
    view(&mut rig).shards[0].relocating_to = vec![];
    rig.reconcile();
    assert_eq!(rig.cordoned(), ["a"]);
    view(&mut rig).shards[0].copies = vec![0, 5];
    let plan = rig.settle();
    assert_eq!((plan.reason.code(), rig.snapshot.pods.len()), ("last-shard-copy", 6));
    assert!(rig.cordoned().is_empty() && plan.progress.claims().is_empty());
    assert_eq!(plan.progress.finished, 0);
    view(&mut rig).shards[0].copies = vec![0, 1];
    rig.settle();
    assert_eq!((rig.cordoned(), rig.snapshot.pods.len()), (vec!["a"], 4));
}

#[test]
fn a_relocation_to_the_only_member_that_leaves_matters_only_without_a_replica() {
    for (copies, cordoned) in [(&[1][..], vec![]), (&[1, 2], vec!["a"])] {
        let mut rig = cluster(0, &[copies]);
        rig.rollout.node_selector = format!("{HOSTNAME}=a").parse().unwrap();
        view(&mut rig).shards[0].relocating_to = vec![0];
        rig.settle();
        assert_eq!(rig.cordoned(), cordoned);
    }
}

#[test]
fn the_node_is_uncordoned_on_its_own_tests_and_the_slot_waits_for_green() {
    let mut rig = cluster(0, &[&[0, 1]]).at_once(1);
    rig.rollout.node_selector = format!("{HOSTNAME}=a").parse().unwrap();
    rig.settle();
    view(&mut rig).green = false;
    rig.pod("search0", "a", |_| {}).state = PodState::Pending;
    assert_eq!((rig.upgrade("a").reason.code(), rig.cordoned()), ("search-not-green", vec![]));
    view(&mut rig).green = true;
    assert_eq!(
        (rig.reconcile().reason.code(), rig.progress.claims()),
        ("search-pod-away", ["search"].into())
    );
    Arc::make_mut(rig.snapshot.pods.last_mut().unwrap()).state = PodState::Ready;
    assert_eq!((rig.reconcile().state, rig.progress.claims()), (State::Complete, [].into()));
}

#[test]
fn a_cluster_that_is_renamed_keeps_its_claim_and_its_nodes_counted_as_gone() {
    for is_released_format in [false, true] {
        let mut rig = cluster(0, &[&[0, 1], &[0, 2], &[0, 3], &[0, 4]]);
        rig.reconcile();
        if is_released_format {
            rig.progress.nodes.get_mut("a").unwrap().search[0].pods = None;
        }
        rig.snapshot.search[0].name = "renamed".into();
        assert_eq!(rig.settle().progress.claims(), ["renamed"].into());
        assert_eq!(rig.cordoned(), ["a"]);
    }
}
