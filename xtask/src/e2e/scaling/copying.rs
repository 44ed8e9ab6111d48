//! What going from six nodes and two replicas to four and one copies, by hand and by Leadsman.

use std::collections::BTreeMap;
use std::fmt;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::fixture::{EXCLUSION, LOW, REBALANCE, SearchFixture, THEIR_EXCLUSION, is_scaling};
use crate::harness::{Launch, Leadsman, Run, step, wait_until};

const LEAVING: [&str; 2] = ["search-data-5", "search-data-4"];

/// The recoveries that have begun since it was made. Poll it, for one is forgotten when its copy
/// moves on.
struct Meter<'a> {
    fixture: &'a SearchFixture,
    began: Instant,
    earlier: BTreeMap<String, u64>,
    seen: BTreeMap<String, u64>,
    took: Duration,
}

impl<'a> Meter<'a> {
    fn start(fixture: &'a SearchFixture) -> Result<Self> {
        Ok(Self {
            fixture,
            earlier: recoveries(fixture)?,
            began: Instant::now(),
            seen: BTreeMap::new(),
            took: Duration::ZERO,
        })
    }

    fn poll(&mut self) -> Result<()> {
        self.seen.extend(
            recoveries(self.fixture)?.into_iter().filter(|(id, _)| !self.earlier.contains_key(id)),
        );
        Ok(())
    }

    fn until(&mut self, what: &str, mut done: impl FnMut() -> Result<bool>) -> Result<()> {
        wait_until(what, 600, || done().and_then(|done| self.poll().map(|()| done)))?;
        self.took = self.began.elapsed();
        Ok(())
    }
}

impl fmt::Display for Meter<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let megabytes = self.seen.values().sum::<u64>() as f64 / 1e6;
        write!(f, "{} shard copies, {megabytes:.1} MB, {:.1?}", self.seen.len(), self.took)
    }
}

fn recoveries(fixture: &SearchFixture) -> Result<BTreeMap<String, u64>> {
    let path = "/_cat/recovery/products?format=json&bytes=b&h=shard,target_node,start_time_millis,\
                bytes_recovered";
    let rows: Vec<BTreeMap<String, String>> = serde_json::from_value(fixture.search.get(path)?)?;
    let entry = |mut row: BTreeMap<_, String>| {
        let bytes = row.remove("bytes_recovered").context("no size")?.parse()?;
        Ok((format!("{row:?}"), bytes))
    };
    rows.into_iter().map(entry).collect()
}

/// The data set is paused, and each leaving node holds a replica of a different shard.
pub(super) fn compare(fixture: &SearchFixture, launch: &Launch, leadsman: &Leadsman) -> Result<()> {
    step(format!("by hand, with two replicas leaving: {}", by_hand(fixture)?));
    hand_a_primary_to_a_leaving_node(fixture)?;
    step(format!("by hand, with a replica and a primary leaving: {}", by_hand(fixture)?));
    hand_a_primary_to_a_leaving_node(fixture)?;

    fixture.cpu.set(LOW);
    super::fixture::shows(leadsman, "/direction", "down")?;
    let mut meter = Meter::start(fixture)?;
    launch.command(&["resume", "products"])?.run()?;
    meter.until("the StatefulSet is lowered", || Ok(fixture.nodes()? == 4))?;
    ensure!(
        is_scaling(leadsman)? || fixture.setting(EXCLUSION)? == THEIR_EXCLUSION,
        "the status hides the step"
    );
    fixture.settles_at(leadsman, 4, 1)?;
    fixture.search.wait_for_green()?;
    meter.poll()?;
    step(format!("by Leadsman, with a replica and a primary leaving: {meter}"));
    ensure!(meter.seen.len() == 1, "it copied more or less than the primary: {:?}", meter.seen);
    Ok(())
}

/// Drops a replica and drains one node at a time, and then puts everything back. No pod is removed,
/// which would only add to the time.
fn by_hand(fixture: &SearchFixture) -> Result<String> {
    one_full_set_is_leaving(fixture)?;
    let mut meter = Meter::start(fixture)?;
    fixture.search.put("/products/_settings", &json!({"number_of_replicas": 1}))?;
    for drained in 1..=LEAVING.len() {
        fixture.set(EXCLUSION, format!("{THEIR_EXCLUSION},{}", LEAVING[..drained].join(",")))?;
        let node = LEAVING[drained - 1];
        meter.until(&format!("{node} is empty"), || {
            Ok(!json!(fixture.copies()?).to_string().contains(node))
        })?;
    }
    fixture.search.wait_for_green()?;
    meter.poll()?;
    fixture.set(REBALANCE, "none")?;
    fixture.set(EXCLUSION, THEIR_EXCLUSION)?;
    fixture.search.put("/products/_settings", &json!({"number_of_replicas": 2}))?;
    fixture.search.wait_for_green()?;
    fixture.set(REBALANCE, Value::Null)?;
    fixture.search.wait_for_green()?;
    Ok(meter.to_string())
}

pub(super) fn one_full_set_is_leaving(fixture: &SearchFixture) -> Result<()> {
    let copies = fixture.copies()?;
    let leaving = copies.iter().filter(|copy| LEAVING.iter().any(|node| copy["node"] == *node));
    let mut shards: Vec<_> = leaving.filter_map(|copy| copy["shard"].as_str()).collect();
    shards.sort_unstable();
    ensure!(shards == ["0", "1"], "{}", json!(copies));
    Ok(())
}

fn hand_a_primary_to_a_leaving_node(fixture: &SearchFixture) -> Result<()> {
    let copies = fixture.copies()?;
    let replica = copies
        .iter()
        .find(|copy| copy["node"] == LEAVING[0])
        .context("the leaving node is empty")?;
    let primary =
        copies.iter().find(|copy| copy["shard"] == replica["shard"] && copy["prirep"] == "p");
    let index = &replica["index"];
    let shard = &replica["shard"];
    let from = &primary.context("no primary")?["node"];
    fixture.set("cluster.routing.allocation.enable", "none")?;
    let commands = json!([
        {"cancel": {"index": index, "shard": shard, "node": LEAVING[0]}},
        {"move": {"index": index, "shard": shard, "from_node": from, "to_node": LEAVING[0]}},
    ]);
    fixture
        .search
        .post("/_cluster/reroute?filter_path=acknowledged", &json!({"commands": commands}))?;
    wait_until("a leaving node holds a primary", 300, || {
        Ok(fixture.copies()?.iter().any(|copy| copy["node"] == LEAVING[0] && copy["prirep"] == "p"))
    })?;
    fixture.set("cluster.routing.allocation.enable", Value::Null)?;
    fixture.search.wait_for_green()?;
    one_full_set_is_leaving(fixture)
}
