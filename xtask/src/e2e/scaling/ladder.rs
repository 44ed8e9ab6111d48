//! From advice to automation, on one or two data nodes.

use std::fs;

use anyhow::{Result, ensure};
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::fixture::{
    self, HIGH, LOW, STATE, STATEFUL_SET, SearchFixture, fill, is_scaling, leads, shows,
};
use crate::harness::{Lab, Launch, Leadsman, Rights, Run, holds_for, step, wait_for, wait_until};

const BOUNDS: &str =
    "minIndexReplicas: 0, maxIndexReplicas: 0, maxShardsPerNode: 8, scaleDownCPUBoundary: 28";
const LOW_WATERMARK: &str = "cluster.routing.allocation.disk.watermark.low";
const PROXY: &str = "http://127.0.0.1:8200";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let fixture = SearchFixture::empty(lab, 1)?;
    fixture.create("products-1", 0, json!({"products": {}}))?;
    fill(&fixture.search, "products", 200)?;
    fixture.cpu.set(HIGH);
    advice_writes_nothing(lab, &fixture)?;

    let account = fixture.kube.account("acting", Rights::Acting)?;
    let launch = lab.leadsman().account(&account).config(&fixture::config(
        &fixture.search.url,
        "20m",
        BOUNDS,
    ))?;
    launch.command(&["pause", "products"])?.text()?;
    let leadsman = launch.clone().args(&["--act", "es-scaling"]).start()?;
    it_defers_to_others(&fixture, &leadsman)?;

    let customers = fixture.customers();
    let pipeline = fixture.pipeline();
    launch.command(&["resume", "products"])?.text()?;
    wait_until("the StatefulSet is raised", 120, || Ok(fixture.nodes()? == 2))?;
    ensure!(is_scaling(&leadsman)?, "the status does not show the step");
    it_waits_out_a_hung_api_server(&fixture, &leadsman)?;
    fixture.settles_at(&leadsman, 2, 0)?;
    second_node_serves(&fixture)?;
    ensure!(leadsman.metrics()?.value("leadsman_scaling_at_ceiling", &[])? == 1.0);

    the_cluster_holds_back_a_shrink(&fixture, &launch, &leadsman)?;
    add_indices_like_a_plugins(&fixture)?;
    bad_replies_stop_the_data_set(lab, &fixture, &launch, &leadsman)?;
    unusable_state_stops_the_data_set(&fixture, &launch, &leadsman)?;
    fixture.settles_at(&leadsman, 1, 0)?;
    fixture.search.wait_for_nodes(2)?;
    fixture.search.wait_for_green()?;
    fixture.search.request("DELETE", "/everywhere,closed").send()?.ok()?;
    wait_until("it warns of the volume that is left", 60, || {
        Ok(fixture::row(&leadsman)?["warnings"].to_string().contains("volumes-left-behind"))
    })?;
    let events = fixture
        .kube
        .list("/api/v1/namespaces/default/events?fieldSelector=reason=ScalingFinished")?;
    ensure!(
        events.len() == 2 && events[0]["involvedObject"]["name"] == "search-data",
        "{}",
        json!(events)
    );

    new_nodes_are_master_eligible(&fixture)?;
    a_campaign_finds_its_nodes_serving(&fixture, launch.clone(), &leadsman)?;
    step(format!("none of {} searches failed", customers.stop().all_succeeded()?));
    fixture.has_lost_nothing(pipeline)?;
    launch.config(&fixture::config(&fixture.search.url, "20m", BOUNDS))?;
    step(&shows(&leadsman, "/reason", "master-eligible")?["explanation"]);
    Ok(())
}

fn advice_writes_nothing(lab: &Lab, fixture: &SearchFixture) -> Result<()> {
    let log = lab.path("search-requests.log");
    let location = format!(
        "location / {{ access_log {}; proxy_pass {}; }}",
        log.display(),
        fixture.search.url
    );
    let _proxy = lab.nginx(8200, &format!("server {{ listen 8200; {location} }}"))?;
    for (name, rights) in [("reader", Rights::ReadOnly), ("could-write", Rights::Acting)] {
        let account = fixture.kube.account(name, rights)?;
        let launch =
            lab.leadsman().account(&account).config(&fixture::config(PROXY, "20m", BOUNDS))?;
        let leadsman = launch.start()?;
        let row = shows(&leadsman, "/direction", "up")?;
        ensure!(
            row["nodes"] == 2 && row["cpuPercent"] == f64::from(HIGH) && row["acting"] == false,
            "{row}"
        );
        ensure!(row["warnings"][0]["reason"] == "replicas-managed-elsewhere", "{row}");
        holds_for("it only advises", 3, || Ok(fixture.nodes()? == 1 && !is_scaling(&leadsman)?))?;
        let plan: Value =
            serde_json::from_str(&launch.command(&["plan", "--output", "json"])?.text()?)?;
        ensure!(plan["dataSets"][0]["nodes"] == 2, "{plan}");
        let reads = fixture.kube.requests(&account.user)?.len();
        let writes = fixture.kube.writes(&account.user)?;
        ensure!(reads > 0 && writes.is_empty(), "{reads} requests, with the writes {writes:?}");
        step(format!("{name} sent the API server {reads} requests and no write"));
    }
    let log = fs::read_to_string(log)?;
    ensure!(!log.is_empty() && log.lines().all(|line| line.contains("\"GET /")), "{log}");
    step(format!("the search cluster got {} requests and no write", log.lines().count()));
    Ok(())
}

fn it_defers_to_others(fixture: &SearchFixture, leadsman: &Leadsman) -> Result<()> {
    shows(leadsman, "/waiting/reason", "paused")?;
    let status = leadsman.json("/scaling/status")?;
    ensure!(
        status == json!({"ActiveScalingContinues": false, "ScalingDisabled": true}),
        "{status}"
    );
    fixture.kube.kubectl("autoscale statefulset search-data --min 1 --max 1")?;
    shows(leadsman, "/waiting/reason", "owned-elsewhere")?;
    fixture.kube.kubectl("delete horizontalpodautoscaler search-data")?;
    ensure!(
        fixture.kube.get(STATEFUL_SET)?["metadata"]["generation"] == 1,
        "the StatefulSet was changed"
    );
    Ok(())
}

fn it_waits_out_a_hung_api_server(fixture: &SearchFixture, leadsman: &Leadsman) -> Result<()> {
    fixture.kube.signal_api("STOP")?;
    ensure!(
        leadsman.get("/scaling/status")?.status == 503 && !leads(leadsman)?,
        "it goes by what it knew before"
    );
    shows(leadsman, "/reason", "source-down")?;
    fixture.kube.signal_api("CONT")
}

fn second_node_serves(fixture: &SearchFixture) -> Result<()> {
    wait_until("the new node serves a shard", 300, || {
        Ok(fixture
            .copies()?
            .iter()
            .any(|copy| copy["node"] == "search-data-1" && copy["state"] == "STARTED"))
    })
}

fn new_nodes_are_master_eligible(fixture: &SearchFixture) -> Result<()> {
    let on_delete =
        json!({"spec": {"updateStrategy": {"type": "OnDelete", "rollingUpdate": null}}});
    fixture.kube.patch(STATEFUL_SET, &on_delete)?;
    fixture
        .kube
        .kubectl(
            "set env statefulset/search-data --containers opensearch ROLE=data,cluster_manager",
        )
        .map(drop)
}

/// Load stays low throughout.
fn a_campaign_finds_its_nodes_serving(
    fixture: &SearchFixture,
    launch: Launch,
    leadsman: &Leadsman,
) -> Result<()> {
    let delay = SignedDuration::from_mins(10);
    let notice = SignedDuration::from_secs(12);
    let opens = Timestamp::from_second(Timestamp::now().as_second())? + delay + notice;
    let campaign =
        format!("{{name: sale, from: '{opens}', to: '{}', minReplicas: 2}}", opens + delay);
    launch.config(&fixture::config(
        &fixture.search.url,
        "20m",
        &format!("{BOUNDS}, nodeStartDelay: 10m, campaigns: [{campaign}]"),
    ))?;
    wait_until("the campaign raises the StatefulSet", 120, || Ok(fixture.nodes()? == 2))?;
    let lead = opens.duration_since(Timestamp::now());
    ensure!(lead < delay + notice / 3, "the nodes were asked for {lead:#} ahead");
    fixture.settles_at(leadsman, 2, 0)?;
    second_node_serves(fixture)?;
    let spare = opens.duration_since(Timestamp::now());
    ensure!(spare.is_positive(), "the campaign has opened");
    step(format!(
        "asked for {} s before the campaign opens, serving {} s before",
        lead.as_secs(),
        spare.as_secs()
    ));
    shows(leadsman, "/reason", "campaign").map(drop)
}

/// Hidden ones with a shard on the leaving node, which must not hold back the shrink.
fn add_indices_like_a_plugins(fixture: &SearchFixture) -> Result<()> {
    fixture.search.put(
        "/everywhere",
        &json!({"settings": {"hidden": true, "auto_expand_replicas": "0-all"}}),
    )?;
    fixture.search.put(
        "/closed",
        &json!({"settings": {"hidden": true, "number_of_shards": 2, "number_of_replicas": 0}}),
    )?;
    fixture.search.wait_for_green()?;
    fixture.search.request("POST", "/closed/_close").send()?.ok()?;
    fixture.search.wait_for_green()
}

/// A shrink is due all the while. It finds the data set paused, and leaves it so.
fn bad_replies_stop_the_data_set(
    lab: &Lab,
    fixture: &SearchFixture,
    launch: &Launch,
    leadsman: &Leadsman,
) -> Result<()> {
    for (reply, cause) in [
        ("return 429;", "429"),
        ("default_type text/html; return 200 '<html>Sign in</html>';", "HTML page"),
        (r#"default_type application/json; return 200 '{"nodes": {';"#, "unusable reply"),
    ] {
        let _proxy =
            lab.nginx(8200, &format!("server {{ listen 8200; location / {{ {reply} }} }}"))?;
        launch.clone().config(&fixture::config(PROXY, "20m", BOUNDS))?;
        wait_until(&format!("the cluster's reply is refused: {cause}"), 60, || {
            let row = fixture::row(leadsman)?;
            Ok(row["reason"] == "source-down" && row["explanation"].to_string().contains(cause))
        })?;
        launch.command(&["resume", "products"])?.text()?;
        holds_for("no step is begun", 4, || Ok(fixture.nodes()? == 2 && !is_scaling(leadsman)?))?;
        launch.command(&["pause", "products"])?.text()?;
    }
    launch.clone().config(&fixture::config(&fixture.search.url, "20m", BOUNDS))?;
    shows(leadsman, "/reason", "cpu-low").map(drop)
}

/// A step is due all the while, and begins when the record is deleted.
fn unusable_state_stops_the_data_set(
    fixture: &SearchFixture,
    launch: &Launch,
    leadsman: &Leadsman,
) -> Result<()> {
    let cases = [
        (json!({"version": "99"}), "has format 99, from a newer release"),
        (json!({"version": "1", "state": "{\"advisor\":{\"lastU"}), "is corrupt"),
    ];
    for (data, cause) in cases {
        let changed = fixture.kube.patch(STATE, &json!({"data": data}))?;
        launch.command(&["resume", "products"])?.text()?;
        wait_for(&format!("it says that the state {cause}"), 60, || {
            let row = fixture::row(leadsman)?;
            ensure!(
                row["reason"] == "unusable-state" && row["explanation"].to_string().contains(cause),
                "{row}"
            );
            Ok(())
        })?;
        holds_for("nothing is changed, and the status is unknown", 4, || {
            Ok(fixture.kube.get(STATE)? == changed
                && fixture.nodes()? == 2
                && leadsman.get("/scaling/status")?.status == 503)
        })?;
    }
    ensure!(
        launch.command(&["release"])?.output()?.status.code() == Some(1),
        "`release` passed over corrupt state"
    );
    ensure!(leadsman.log()?.contains("from a newer release"), "the log does not tell of it");
    ensure!(leadsman.metrics()?.value("leadsman_source_up", &[("source", "kubernetes")])? == 1.0);
    fixture.kube.request("DELETE", STATE).send()?.ok().map(drop)
}

/// A shrink is due, and each of these holds it back in turn. It leaves the data set paused.
fn the_cluster_holds_back_a_shrink(
    fixture: &SearchFixture,
    launch: &Launch,
    leadsman: &Leadsman,
) -> Result<()> {
    let index = |key: &str, value: Value| {
        fixture.search.put("/products/_settings", &json!({key: value})).map(drop)
    };
    let held_by =
        |reason: &str| shows(leadsman, "/reason", reason).map(|row| step(&row["explanation"]));
    launch.command(&["pause", "products"])?.text()?;
    fixture.cpu.set(25);
    held_by("projected-cpu")?;
    fixture.cpu.set(LOW);
    index("routing.allocation.total_shards_per_node", json!(1))?;
    held_by("unplaceable")?;
    fixture.set(LOW_WATERMARK, "1%")?;
    index("routing.allocation.total_shards_per_node", Value::Null)?;
    held_by("projected-disk")?;
    fixture.set(LOW_WATERMARK, Value::Null)?;
    held_by("cpu-low")
}
