//! One data set over a StatefulSet in each of two zones, under forced and balanced awareness.

use std::collections::BTreeSet;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::fixture::{self, ACT, HIGH, LOW, RECOVERIES, SearchFixture, fill, is_scaling, shows};
use crate::harness::{DataNodes, Lab, Rights, Traffic, step, wait_until};

const SCALING: &str = "mainIndexAlias: products, minIndexReplicas: 1, maxIndexReplicas: 3";
const AWARENESS: &str = "cluster.routing.allocation.awareness";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let groups = [
        DataNodes { name: "search-a", zone: Some("a"), replicas: 2 },
        DataNodes { name: "search-b", zone: Some("b"), replicas: 1 },
    ];
    let fixture = SearchFixture::with_groups(lab, &groups)?;
    fixture.create_with("products-1", json!({"number_of_shards": 1}), json!({"products": {}}))?;
    fill(&fixture.search, "products", 200)?;
    fixture.set(&format!("{AWARENESS}.force.zone.values"), "a,b")?;
    fixture.set(&format!("{AWARENESS}.balance"), true)?;
    let config = fixture::config(&fixture.search.url, "30m", SCALING).replace(
        "statefulSet: default/search-data",
        "statefulSets: [default/search-a, default/search-b]",
    );
    let account = fixture.kube.account("leadsman", Rights::Acting)?;
    let launch = lab.leadsman().account(&account).config(&config)?.args(ACT);
    let customers = fixture.customers();
    let pipeline = fixture.pipeline();
    let watch = every_replicated_shard_is_in_both_zones(&fixture);

    let mut leadsman = launch.start()?;
    fixture.settles_at(&leadsman, 4, 3)?;
    ensure!(fixture.sizes()? == [2, 2], "the uneven start is not levelled");

    // With recoveries off, whatever is on the leaving nodes keeps the drain open for the kill.
    let settings = json!({"number_of_shards": 4, "number_of_replicas": 1});
    fixture.search.put("/orders", &json!({"settings": settings}))?;
    fixture.search.wait_for_green()?;
    fixture.set(RECOVERIES, 0)?;
    fixture.cpu.set(LOW);
    step(&shows(&leadsman, "/waiting/reason", "drain-stalled")?["explanation"]);
    leadsman.kill()?;
    fixture.set(RECOVERIES, Value::Null)?;
    let mut leadsman = launch.start()?;
    fixture.settles_at(&leadsman, 2, 1)?;
    ensure!(fixture.sizes()? == [1, 1], "the zones are uneven");

    fixture.cpu.set(HIGH);
    wait_until("a StatefulSet is raised", 300, || Ok(fixture.nodes()? != 2))?;
    leadsman.kill()?;
    let leadsman = launch.start()?;
    ensure!(is_scaling(&leadsman)?, "the kill missed the resize");
    fixture.settles_at(&leadsman, 4, 3)?;
    ensure!(fixture.sizes()? == [2, 2], "the zones are uneven");

    let readings = watch.stop().all_succeeded()?;
    step(format!("every replicated shard served in both zones, in each of {readings} readings"));
    step(format!("none of {} searches failed", customers.stop().all_succeeded()?));
    fixture.has_lost_nothing(pipeline)
}

/// It covers the searched index and the data stream. The logs have no replica.
fn every_replicated_shard_is_in_both_zones(fixture: &SearchFixture) -> Traffic {
    let search = fixture.search.clone();
    Traffic::start(Duration::from_millis(300), move |_| {
        for index in ["products", "events"] {
            let copies = search.get(&format!("/_cat/shards/{index}?format=json&h=state,node"))?;
            let serves =
                |copy: &&Value| copy["state"] == "STARTED" || copy["state"] == "RELOCATING";
            let serving = copies.as_array().into_iter().flatten().filter(serves);
            let zones: BTreeSet<_> =
                serving.filter_map(|copy| copy["node"].as_str()?.split('-').nth(1)).collect();
            ensure!(zones.len() == 2, "{index}: {copies}");
        }
        Ok(())
    })
}
