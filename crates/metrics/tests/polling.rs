//! Polls of servers on loopback that answer, stall and fail.

use std::{convert::Infallible, time::Duration};

use axum::{Router, body::Body, extract::Request};
use futures::{StreamExt, stream};
use leadsman_clients::search::{Connection, SearchClient};
use leadsman_control::Period;
use leadsman_metrics::{ClusterCollector, Collect, Pace};
use prometheus::{Registry, TextEncoder};
use tokio::net::TcpListener;

/// A cluster with one node that does not answer. If it `stalls`, its statistics never end.
async fn cluster(stalls: bool) -> Connection {
    let answer = move |request: Request| async move {
        let reply = match request.uri().path() {
            "/" => r#"{"cluster_name": "own", "version": {"number": "3.5.0"}}"#,
            "/_cluster/health" => r#"{"cluster_name": "own", "number_of_nodes": 2}"#,
            _ if stalls => {
                let begun = stream::iter([Ok::<_, Infallible>("{")]);
                return Body::from_stream(begun.chain(stream::pending()));
            }
            "/_nodes/stats" => r#"{"_nodes": {"failed": 1}, "nodes": {"a": {"name": "a"}}}"#,
            "/_all/_stats" => r#"{"indices": {"logs": {"total": {"docs": {"count": 7}}}}}"#,
            _ => "{}",
        };
        Body::from(reply)
    };
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future());
    let mut connection = Connection::new(address.parse().unwrap());
    connection.timeout = Duration::from_secs(3600);
    connection
}

fn with_indices() -> Collect {
    let mut collect = Collect::default();
    collect.indices = Pace::Usual;
    collect
}

async fn wait_for(line: &str, scrape: impl Fn() -> String) -> String {
    for _ in 0..3000 {
        let text = scrape();
        if text.lines().any(|found| found == line) {
            return text;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("no {line} in {}", scrape());
}

#[tokio::test]
async fn clusters_share_a_registry_and_stalled_replies_hold_up_no_other() {
    let registry = Registry::new();
    let register = async |name: &str, stalls| {
        let client = SearchClient::new(cluster(stalls).await);
        let collector = ClusterCollector::start(name, client, with_indices(), Period::seconds(15));
        registry.register(Box::new(collector))
    };
    for name in ["stalled", "stalled-too"] {
        register(name, true).await.unwrap();
    }
    tokio::time::sleep(Duration::from_millis(100)).await;
    register("a", false).await.unwrap();
    register("b", false).await.unwrap();
    assert!(register("a", false).await.is_err());

    let scrape = || TextEncoder::new().encode_to_string(&registry.gather()).unwrap();
    wait_for(r#"elasticsearch_indices_docs_total{cluster="a",index="logs"} 7"#, scrape).await;
    wait_for(r#"elasticsearch_indices_docs_total{cluster="b",index="logs"} 7"#, scrape).await;
    let failed = r#"elasticsearch_scrape_failed_nodes{cluster="b",collector="nodes"} 1"#;
    let text = wait_for(failed, scrape).await;
    assert_eq!(text.matches("# TYPE elasticsearch_indices_docs_total ").count(), 1);
}

#[cfg(feature = "adapter")]
#[tokio::test]
async fn under_the_runtime_each_cluster_is_polled_on_its_own() {
    use leadsman_metrics::adapter::{Cluster, ClusterLabel, Reconciler};
    use leadsman_metrics::{ClusterMetrics, text};
    use leadsman_runtime::{Authority, Runtime, Sources, StatusStore};

    let sources = Sources::default();
    let stalled = ("stalled".to_owned(), cluster(true).await);
    sources.set_search_clusters([stalled, ("fine".to_owned(), cluster(false).await)]);
    let store = StatusStore::new(Authority::default());
    let mut runtime = Runtime::new(sources, store.clone());
    let mut fine = Cluster::new("fine", with_indices());
    fine.label = ClusterLabel::OwnName { taken: vec![], otherwise: "fine".to_owned() };
    let clusters = [Cluster::new("stalled", with_indices()), fine];
    runtime.configure::<Reconciler>(clusters.map(|cluster| (cluster.name.clone(), cluster)));

    let scrape = || {
        let statuses = store.statuses::<ClusterMetrics>();
        let sections = ClusterMetrics::sections(statuses.iter().map(|status| &**status));
        String::from_utf8(text::plain(sections).flatten().collect()).unwrap()
    };
    wait_for(r#"elasticsearch_indices_docs_total{cluster="own",index="logs"} 7"#, scrape).await;
    assert!(store.sources().iter().any(|source| source.name == "cluster/fine" && source.up));
}
