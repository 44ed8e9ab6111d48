//! What the tests share.

use jiff::Timestamp;
use leadsman_control::Period;

use crate::{ActivitySource, AppId, Config, Requests, Rule, Scrape, sim::World};

/// So many seconds after noon on a Monday.
pub(crate) fn at(second: u64) -> Timestamp {
    Period::seconds(second).after("2026-03-02T12:00:00Z".parse().unwrap())
}

/// Sleep after a minute.
pub(crate) fn config() -> Config {
    Config::new(vec![Rule::new(
        "all",
        Period::seconds(60),
        ActivitySource::Scrape(Scrape::default()),
    )])
}

/// One application named `web` in each namespace, with one pod that was ready at second 5.
pub(crate) fn world<const N: usize>(namespaces: [&str; N]) -> (World, [AppId; N]) {
    let mut world = World::new(at(0), Period::seconds(5));
    let apps =
        namespaces.map(|namespace| world.deploy(namespace, "web", 1, Requests::new(500, 1 << 30)));
    world.tick(at(0));
    world.tick(at(5));
    (world, apps)
}
