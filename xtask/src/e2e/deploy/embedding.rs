//! The example that embeds a whole controller.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::harness::{Lab, Process, Rights, step, wait_until};
use crate::workspace;

const STATE: &str = "/api/v1/namespaces/default/configmaps/leadsman-scaling-products";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let example = workspace::example("scale_with_own_client")?;
    let kube = lab.kube(1)?;
    let search = kube.opensearch(1)?;
    let settings = json!({"settings": {"number_of_shards": 2, "number_of_replicas": 0}});
    search.put("/products", &settings)?;
    let _cpu = kube.cpu("role=data", 40)?;
    let account = kube.account("embedder", Rights::Acting)?;
    let start = |flags: &[&str]| {
        let mut command = Command::new(&example);
        command.env("KUBECONFIG", &account.kubeconfig);
        lab.spawn("example", command.args([&search.url, "default/search-data", "2"]).args(flags))
    };

    let mut advising = start(&[])?;
    wait_until("it advises", 120, || Ok(advising.log()?.contains("Should go up to 2 nodes")))?;
    ends_with(&mut advising, "products has 1 of the 2 nodes that it needs.")?;
    let writes = kube.writes(&account.user)?;
    ensure!(writes.is_empty(), "it wrote without --act: {writes:?}");

    let mut acting = start(&["--act"])?;
    kube.wait_ready("default", "statefulsets/search-data", 2)?;
    wait_until("it reports the end of the resize", 600, || {
        let events = "/api/v1/namespaces/default/events?fieldSelector=reason=ScalingFinished";
        Ok(!kube.list(events)?.is_empty())
    })?;
    kube.get(STATE)?;
    let shards = search.get("/_cat/shards/products?format=json&h=node")?;
    ensure!(shards[0] != shards[1], "the new node serves nothing: {shards}");
    ends_with(&mut acting, "products has 2 of the 2 nodes that it needs.")
}

fn ends_with(example: &mut Process, last_line: &str) -> Result<()> {
    example.signal("INT")?;
    wait_until("it ends", 60, || Ok(example.exited()?.is_some_and(|status| status.success())))?;
    let output = example.log()?;
    step(&output);
    ensure!(output.contains(last_line), "no {last_line:?} in its output");
    Ok(())
}
