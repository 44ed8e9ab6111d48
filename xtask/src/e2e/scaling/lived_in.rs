//! A shrink from four nodes to two on a cluster that is in use: write quorums, scrolls, a snapshot.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::fixture::{self, ACT, LOW, SearchFixture, fill, shows};
use crate::harness::{Lab, Launch, Leadsman, Rights, Run, holds_for, step, wait_until};

const SCALING: &str = "mainIndexAlias: products, minIndexReplicas: 0, maxIndexReplicas: 1";
const QUORUM: &str = "index.write.wait_for_active_shards";
const LEAVING: [&str; 2] = ["search-data-2", "search-data-3"];

pub(super) fn run(lab: &Lab) -> Result<()> {
    let fixture = SearchFixture::open(lab, 4)?;
    let settings = json!({"number_of_shards": 2, "replication.type": "SEGMENT", QUORUM: 2});
    fixture.create_with("products-1", settings, json!({"products": {}}))?;
    fill(&fixture.search, "products", 400)?;
    put_a_primary_on_a_leaving_node(&fixture)?;
    let config = fixture::config(&fixture.search.url, "30m", SCALING);
    let config = config.replace("    warmUp", "    searchContextTimeout: 60s\n    warmUp");
    let account = fixture.kube.account("leadsman", Rights::Acting)?;
    let launch = lab.leadsman().account(&account).config(&config)?;
    let leadsman = launch.clone().args(ACT).start()?;
    fixture.cpu.set(LOW);
    a_refusal_is_undone_at_once(&fixture, &leadsman)?;
    a_snapshot_and_scrolls_stay_whole(&fixture, &launch, &leadsman)?;
    let warnings = fixture::row(&leadsman)?["warnings"].take();
    ensure!(warnings[0]["reason"] == "replicas-managed-elsewhere", "{warnings}");
    Ok(())
}

fn put_a_primary_on_a_leaving_node(fixture: &SearchFixture) -> Result<()> {
    // Nothing else may move it away again before the drain.
    let settings = json!({"routing.rebalance.enable": "none"});
    fixture.search.put("/products/_settings", &settings)?;
    fixture.search.wait_for_green()?;
    let copies = fixture.copies()?;
    let primary = copies.iter().find(|it| it["prirep"] == "p").context("no primary")?;
    let from = primary["node"].as_str().context("the primary has no node")?;
    if let Some(zone) = ["search-data-0", "search-data-1"].iter().position(|node| *node == from) {
        let index = &primary["index"];
        let shard = &primary["shard"];
        let to = LEAVING[zone];
        let command = json!({"index": index, "shard": shard, "from_node": from, "to_node": to});
        let reroute = json!({"commands": [{"move": command}]});
        fixture.search.post("/_cluster/reroute?filter_path=acknowledged", &reroute)?;
    }
    fixture.search.wait_for_green()
}

/// The quorum first forbids the shrink, and is then set again behind Leadsman's back.
fn a_refusal_is_undone_at_once(fixture: &SearchFixture, leadsman: &Leadsman) -> Result<()> {
    let quorum = |copies: u32| fixture.search.put("/products/_settings", &json!({QUORUM: copies}));
    let scroll = fixture.search.open_scroll("products", "_primary")?;
    holds_for("a count that the write quorum forbids is not proposed", 10, || {
        Ok(fixture::row(leadsman)?["direction"] == "none")
    })?;
    step(&fixture::row(leadsman)?["explanation"]);
    quorum(1)?;
    step(&shows(leadsman, "/waiting/reason", "searches-open")?["waiting"]["explanation"]);
    quorum(2)?;
    scroll.is_whole()?;
    step(&shows(leadsman, "/stuck/reason", "refused")?["stuck"]["explanation"]);
    fixture.settles_at(leadsman, 4, 1)?;
    fixture.search.wait_for_green()?;
    fixture.search.put("/products/_doc/after-the-refusal?timeout=5s", &json!({}))?;
    quorum(1)?;
    put_a_primary_on_a_leaving_node(fixture)
}

fn a_snapshot_and_scrolls_stay_whole(
    fixture: &SearchFixture,
    launch: &Launch,
    leadsman: &Leadsman,
) -> Result<()> {
    let search = &fixture.search;
    let customers = fixture.customers();
    let pipeline = fixture.pipeline();
    let earlier_scroll = search.open_scroll("products", "_primary")?;
    let snapshot = search.slow_snapshot("products-1", 100)?;
    launch.command(&["resume", "products"])?.run()?;
    shows(leadsman, "/waiting/reason", "searches-open")?;
    fixture.is_unexcluded()?;
    earlier_scroll.is_whole()?;

    wait_until("the drain names the shard that the snapshot holds", 300, || {
        let wait = fixture::row(leadsman)?["waiting"]["explanation"].to_string();
        Ok(wait.contains("products-1[") && wait.contains("snapshot"))
    })?;
    step(&shows(leadsman, "/waiting/reason", "drain-stalled")?["waiting"]["explanation"]);
    let later_scroll = search.open_scroll("products", "_primary")?;
    shows(leadsman, "/waiting/reason", "searches-open")?;
    let is_leaving = |copy: &Value| LEAVING.iter().any(|node| copy["node"] == *node);
    ensure!(!fixture.copies()?.iter().any(is_leaving), "the drain has not ended");
    holds_for("the emptied nodes stay for the scroll", 10, || Ok(fixture.nodes()? == 4))?;
    later_scroll.is_whole()?;

    fixture.settles_at(leadsman, 2, 0)?;
    step(format!("none of {} searches failed", customers.stop().all_succeeded()?));
    fixture.has_lost_nothing(pipeline)?;
    snapshot.is_restorable()
}
