//! The example that embeds the metrics, on a real cluster.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::harness::{Lab, Metrics, Run, step, wait_for};
use crate::workspace;

pub(super) fn run(lab: &Lab) -> Result<()> {
    let search = lab.search(3, 1)?;
    search.put("/products/_doc/1?refresh=true", &json!({"title": "a thing"}))?;
    let mut example = Command::new(workspace::example("metrics_in_own_registry")?);
    example.arg("http://127.0.1.1:9200");
    // The example keeps the default timeout, which a node that has just started may miss.
    wait_for("the example serves the cluster's series and its own", 120, || {
        let metrics = Metrics::parse(&example.text()?)?;
        let index = [("cluster", "shop"), ("index", "products")];
        ensure!(metrics.value("elasticsearch_indices_docs_primary", &index)? == 1.0);
        ensure!(metrics.value("elasticsearch_scrape_failed_nodes", &[])? == 0.0);
        ensure!(metrics.value("elasticsearch_scrape_failed_shards", &[])? == 0.0);
        ensure!(metrics.value("shop_orders_total", &[])? == 1.0);
        Ok(metrics)
    })
    .map(|metrics| step(format!("{} series", metrics.samples.len())))
}
