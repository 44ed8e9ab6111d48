//! Adds a search cluster's metrics to a program's own `prometheus` registry, and prints one scrape.
//!
//! ```sh
//! cargo run --example metrics_in_own_registry -- http://localhost:9200
//! ```

use anyhow::{Context, anyhow};
use leadsman_clients::parse_address;
use leadsman_clients::search::{Connection, SearchClient};
use leadsman_control::Period;
use leadsman_metrics::{ClusterCollector, Collect, Pace};
use prometheus::{IntCounter, Registry, TextEncoder};

#[tokio::main]
async fn main() -> anyhow::Result<()> {
    let address = std::env::args().nth(1).context("usage: metrics_in_own_registry URL")?;
    let address = parse_address(&address).map_err(|problem| anyhow!("the address {problem}"))?;

    let registry = Registry::new();
    let orders = IntCounter::new("shop_orders_total", "Orders taken.")?;
    registry.register(Box::new(orders.clone()))?;
    orders.inc();

    let mut collect = Collect::default();
    collect.indices = Pace::Usual;
    let client = SearchClient::new(Connection::new(address));
    let cluster = ClusterCollector::start("shop", client, collect, Period::seconds(15));
    registry.register(Box::new(cluster.clone()))?;

    // A server would not wait: until the first poll ends, its scrapes only lack these series.
    cluster.health().await.map_err(|cause| anyhow!("the cluster does not answer: {cause}"))?;
    print!("{}", TextEncoder::new().encode_to_string(&registry.gather())?);
    Ok(())
}
