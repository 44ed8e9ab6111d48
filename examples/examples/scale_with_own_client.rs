//! Runs the scaling controller in your own program, on your own `kube::Client`.
//!
//! Usage: `scale_with_own_client URI NAMESPACE/STATEFULSET MIN_NODES [--act]`. It advises, or with
//! `--act` resizes, until Ctrl-C.

use std::time::Duration;

use anyhow::{Result, bail};
use leadsman_clients::{
    kubernetes::{Kube, state::Store},
    search::Connection,
};
use leadsman_control::{Controller, Period, Permit};
use leadsman_es_scaling::{
    DataSet, Nodes, Scaling,
    adapter::{DataSetStatus, Reconciler},
};
use leadsman_runtime::{Authority, Runtime, Sources, StatusStore};

const LEASE_DURATION: Duration = Duration::from_secs(15);

#[tokio::main]
async fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [uri, stateful_set, min_nodes, flags @ ..] = arguments.as_slice() else {
        bail!("usage: scale_with_own_client URI NAMESPACE/STATEFULSET MIN_NODES [--act]");
    };

    let mut config = kube::Config::infer().await?;
    config.default_retry = false;
    let kube = Kube::from_client(config.try_into()?);
    let store = Store::new(&kube, kube.namespace());

    // The Lease keeps other replicas of this program, and Leadsman itself, from acting as well.
    let authority = if flags == ["--act"] {
        let permit = Permit::to_change_live_systems();
        Authority::by_lease(&[Controller::EsScaling], permit, &store, LEASE_DURATION, None)
    } else {
        Authority::default()
    };
    let status = StatusStore::announcing(authority, |entry| println!("{}", entry.explanation));

    let sources = Sources::new(store);
    sources.set_search_clusters([("search".to_owned(), Connection::new(uri.parse()?))]);
    let mut scaling = Scaling::default();
    scaling.min_replicas = Nodes(min_nodes.parse()?);
    let data_set = DataSet::of_stateful_set("products", "search", stateful_set, scaling);

    let mut runtime = Runtime::new(sources, status.clone());
    runtime.set_interval(Period::seconds(5));
    runtime.configure::<Reconciler>([(data_set.name.clone(), data_set)]);

    tokio::signal::ctrl_c().await?;
    for data_set in status.statuses::<DataSetStatus>() {
        if let Some((has, needs)) = data_set.current_nodes.zip(data_set.nodes) {
            println!("{} has {has} of the {needs} nodes that it needs.", data_set.name);
        }
    }
    runtime.stop().await;
    Ok(())
}
