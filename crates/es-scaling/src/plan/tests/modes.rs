//! The steps between advice and automation.

use super::*;
use crate::Mode;

fn in_mode(mode: Mode, nodes: u32, cpu_percent: f64) -> Fixture {
    let plain = world(scaling(), nodes);
    let config = DataSet { mode, ..plain.config().clone() };
    Fixture::on(World::new(&config, nodes, plain.now()), 2, 1, cpu_percent)
}

fn approve(fixture: &mut Fixture) {
    let pending = fixture.world.stored().pending().cloned().unwrap();
    fixture.world.requests.approve(&pending);
}

#[test]
fn advise_changes_nothing_and_grow_only_never_shrinks() {
    let mut advised = in_mode(Mode::Advise, 2, 60.0);
    assert_eq!((waits(&advised.minutes(5)), advised.writes.len()), (Some("advise-only"), 0));
    let mut growing = in_mode(Mode::GrowOnly, 2, 60.0);
    growing.minutes(10);
    growing.world.load = 0.1;
    assert_eq!((waits(&growing.minutes(30)), growing.size().0), (Some("grow-only"), 4));
}

#[test]
fn an_approval_is_for_one_resize() {
    let mut fixture = in_mode(Mode::Approve, 2, 200.0);
    assert_eq!((waits(&fixture.minutes(5)), fixture.writes.len()), (Some("awaiting-approval"), 0));
    approve(&mut fixture);
    assert_eq!((waits(&fixture.minutes(40)), fixture.size().0), (Some("awaiting-approval"), 4));
}

#[test]
fn an_approval_lapses_when_the_advice_changes_even_if_that_comes_back() {
    let mut fixture = in_mode(Mode::Approve, 2, 60.0);
    fixture.minutes(2);
    approve(&mut fixture);
    fixture.world.load = 0.6;
    fixture.minutes(1);
    assert_eq!(fixture.world.stored().pending(), None);
    fixture.world.load = 1.2;
    assert_eq!((waits(&fixture.minutes(5)), fixture.writes.len()), (Some("awaiting-approval"), 0));
}

#[test]
fn a_floor_by_hand_needs_no_approval_and_holds_until_its_time() {
    for (asked, nodes) in [(3, 3), (5, 5), (20, 8)] {
        let mut fixture = in_mode(Mode::Approve, 2, 5.0);
        fixture
            .world
            .requests
            .set_floor(Nodes(asked), Period::minutes(60).after(fixture.world.now()));
        assert_eq!(fixture.reconcile().recommendation.reason, "floor-by-hand");
        assert_eq!((waits(&fixture.minutes(58)), fixture.size().0), (None, nodes));
        assert_eq!(waits(&fixture.minutes(3)), Some("awaiting-approval"));
    }
}
