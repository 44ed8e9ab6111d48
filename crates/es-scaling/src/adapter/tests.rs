//! The whole reconciler, on an API server in memory and a search cluster that only answers.

use std::sync::{Arc, Mutex};

use axum::{Json, Router, extract::Request};
use fake_api_server::FakeApiServer;
use leadsman_clients::{
    kubernetes::{Kube, state::Store},
    search::Connection,
};
use leadsman_control::Permit;
use leadsman_runtime::{Context, Reconciler as _, Report, Sources};
use serde_json::{Value, json};

use super::{Activity, DataSetStatus, Reconciler};
use crate::{DataSet, Nodes, Replicas, ResizeThrough, Scaling};

const SETS: &str = "/apis/apps/v1/namespaces/default/statefulsets";
const CONFIG_MAPS: &str = "/api/v1/namespaces/default/configmaps";
const NODES: [&str; 4] = ["s-es-hot-0", "s-es-hot-1", "s-es-warm-0", "s-es-warm-1"];

struct Fixture {
    api: FakeApiServer,
    context: Context,
    connection: Connection,
    search_requests: Arc<Mutex<Vec<String>>>,
}

/// Each node is idle, and holds the one shard of an index that is named after it.
fn search_reply(path: &str) -> Value {
    let each = |value: &dyn Fn(&str) -> Value| NODES.map(|node| (node, value(node))).into_iter();
    let stats = json!({
        "roles": ["data"], "process": {"cpu": {"percent": 5}},
        "fs": {"total": {"total_in_bytes": 1000, "available_in_bytes": 900}},
        "indices": {"search": {"open_contexts": 0}},
    });
    let shards = |copy: Value| json!({"shards": {"0": [copy]}});
    match path {
        "/_cluster/settings" => json!({"defaults": {
            "cluster.routing.rebalance.enable": "all",
            "cluster.routing.allocation.disk.watermark.low": "85%",
        }}),
        "/_stats/store" => {
            let size =
                |node: &str| json!({"routing": {"node": node}, "store": {"size_in_bytes": 1}});
            json!({"indices": each(&|node| shards(size(node))).collect::<Value>()})
        }
        _ if path.starts_with("/_all/_settings") => {
            each(&|_| json!({"settings": {"index.number_of_replicas": "0"}})).collect()
        }
        _ if path.starts_with("/_nodes") => {
            json!({"nodes": each(&|_| stats.clone()).collect::<Value>()})
        }
        _ if path.starts_with("/_cluster/state") => {
            let copy = |node: &str| json!({"state": "STARTED", "primary": true, "node": node});
            json!({
                "nodes": each(&|node| json!({"name": node})).collect::<Value>(),
                "routing_table": {"indices": each(&|node| shards(copy(node))).collect::<Value>()},
            })
        }
        _ => json!({}),
    }
}

/// A data set of two nodes that must come to `nodes`.
fn data_set(tier: &str, nodes: u32) -> DataSet {
    let scaling = Scaling {
        min_replicas: Nodes(nodes),
        max_replicas: Nodes(nodes),
        min_index_replicas: Replicas(0),
        ..Scaling::default()
    };
    let mut config =
        DataSet::of_stateful_set(tier, "search", &format!("default/s-es-{tier}"), scaling);
    config.cpu_source = Some(crate::CpuSource::Elasticsearch);
    config
}

impl Fixture {
    async fn new() -> Self {
        let api = FakeApiServer::default();
        for name in ["s-es-hot", "s-es-warm"] {
            let set =
                json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "spec": {"replicas": 2}});
            api.put(&format!("{SETS}/{name}"), set);
        }
        let ready = json!({
            "type": "Ready", "status": "True", "lastTransitionTime": "2020-01-01T00:00:00Z",
        });
        for pod in NODES {
            let object = json!({"spec": {"nodeName": "a"}, "status": {"conditions": [ready]}});
            api.put(&format!("/api/v1/namespaces/default/pods/{pod}"), object);
        }
        let search_requests = Arc::<Mutex<Vec<String>>>::default();
        let log = Arc::clone(&search_requests);
        let router = Router::new().fallback(async move |request: Request| {
            log.lock().unwrap().push(format!("{} {}", request.method(), request.uri().path()));
            Json(search_reply(request.uri().path()))
        });
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let uri = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, router).into_future());
        let connection = Connection::new(uri.parse().unwrap());
        let sources = Sources::new(Store::new(&Kube::from_client(api.client()), "default"));
        sources.set_search_clusters([("search".to_owned(), connection.clone())]);
        let context = Context::new(sources).acting(Permit::to_change_live_systems());
        Self { api, context, connection, search_requests }
    }

    async fn reconcile(&self, config: &DataSet) -> DataSetStatus {
        Reconciler::default().reconcile(config, &self.context, &mut Report::default()).await
    }

    fn search_requests(&self, start: &str) -> usize {
        self.search_requests.lock().unwrap().iter().filter(|it| it.starts_with(start)).count()
    }

    fn lock_holder(&self, cluster: &str) -> Value {
        let record = self.api.get(&format!("{CONFIG_MAPS}/leadsman-budget-{cluster}")).unwrap();
        let lock: Value = serde_json::from_str(record["data"]["state"].as_str().unwrap()).unwrap();
        lock["holder"]["name"].clone()
    }
}

#[tokio::test]
async fn it_writes_only_with_a_permit() {
    let mut fixture = Fixture::new().await;
    let permit = fixture.context.permit.take();
    let config = data_set("hot", 3);
    assert_eq!(fixture.reconcile(&config).await.next, ["Set the StatefulSet's size to 3"]);
    assert_eq!(fixture.api.writes(), [""; 0]);

    fixture.context.permit = permit;
    assert_eq!(fixture.reconcile(&config).await.step.unwrap().phase, "joining");
    assert_eq!(fixture.api.get(&format!("{SETS}/s-es-hot")).unwrap()["spec"]["replicas"], 3);
    let activity = Activity::read(&config, &fixture.context.sources).await;
    assert_eq!(activity, Ok(Activity::new(true, false)));
}

#[tokio::test]
async fn the_data_sets_of_a_cluster_share_one_reading_of_it_and_of_its_sizes() {
    let mut fixture = Fixture::new().await;
    fixture.context.permit = None;
    let mut reconcilers = [Reconciler::default(), Reconciler::default()];
    for (reconciler, tier) in reconcilers.iter_mut().zip(["hot", "warm"]) {
        let mut report = Report::default();
        let status = reconciler.reconcile(&data_set(tier, 1), &fixture.context, &mut report).await;
        assert_eq!(status.nodes, Some(1), "{status:?}");
    }
    assert_eq!(fixture.search_requests("GET /_cluster/state"), 1);
    assert_eq!(fixture.search_requests("GET /_stats/store"), 1);
}

#[tokio::test]
async fn release_ends_a_resize_that_is_no_longer_configured() {
    let fixture = Fixture::new().await;
    assert_eq!(fixture.reconcile(&data_set("hot", 1)).await.step.unwrap().phase, "draining");
    assert_eq!(fixture.lock_holder("search"), "hot");
    let managed = Reconciler::managed_resources(&[], &fixture.context).await.unwrap();
    assert!(matches!(&managed[..], [resize] if !resize.is_configured));

    let history = Reconciler::release(&[], &fixture.context).await;
    assert_eq!(history.last().unwrap().code(), "scaling-given-up", "{history:?}");
    assert_eq!(fixture.lock_holder("search"), Value::Null);
}

#[tokio::test]
async fn release_fails_over_a_corrupt_record_and_leaves_its_lock() {
    let fixture = Fixture::new().await;
    fixture.reconcile(&data_set("hot", 1)).await;
    let path = format!("{CONFIG_MAPS}/leadsman-scaling-hot");
    let mut record = fixture.api.get(&path).unwrap();
    record["data"]["state"] = "{".into();
    fixture.api.put(&path, record);
    let history = Reconciler::release(&[], &fixture.context).await;
    assert!(matches!(&history[..], [entry] if entry.is_failure()), "{history:?}");
    assert_eq!(fixture.lock_holder("search"), "hot");
}

#[tokio::test]
async fn a_resize_and_its_lock_follow_a_renamed_cluster() {
    let fixture = Fixture::new().await;
    let mut config = data_set("hot", 1);
    fixture.reconcile(&config).await;
    config.cluster = "renamed".to_owned();
    let clusters = [("renamed".to_owned(), fixture.connection.clone())];
    fixture.context.sources.set_search_clusters(clusters);
    fixture.reconcile(&config).await;
    assert_eq!(
        [fixture.lock_holder("search"), fixture.lock_holder("renamed")],
        [Value::Null, json!("hot")]
    );
    assert_ne!(fixture.reconcile(&config).await.waiting.map(|it| it.reason), Some("other-target"));
}

#[tokio::test]
async fn what_an_operator_cannot_be_asked_gives_a_reason_and_no_write() {
    const ECK: (&str, &str, &str) =
        ("elasticsearch.k8s.elastic.co/v1", "Elasticsearch", "elasticsearches");
    const OPENSEARCH: (&str, &str, &str) =
        ("opensearch.opster.io/v1", "OpenSearchCluster", "opensearchclusters");
    const ES_OPERATOR: (&str, &str, &str) =
        ("zalando.org/v1", "ElasticsearchDataSet", "elasticsearchdatasets");
    let pools = json!({"nodePools": [{"component": "es-hot", "replicas": 2}]});
    let cases = [
        (("example.com/v1", "Elasticsearch", "others"), "s", json!({}), "only ECK"),
        (ECK, "s", json!({"nodeSets": [{"name": "warm", "count": 2}]}), "no entry for s-es-hot"),
        (ECK, "s", json!({"nodeSets": [{"name": "hot", "count": -1}]}), "is not a count"),
        (OPENSEARCH, "s", pools, "smartScaler"),
        (ES_OPERATOR, "s-es-hot", json!({"replicas": 2, "skipDraining": true}), "skipDraining"),
        (ES_OPERATOR, "s-es-hot", json!({"scaling": {"enabled": true}}), "The autoscaling of"),
    ];
    for ((api_version, kind, plural), name, spec, cause) in cases {
        let fixture = Fixture::new().await;
        let owner = json!({
            "apiVersion": api_version, "kind": kind, "name": name, "uid": "1", "controller": true,
        });
        let set = json!({"metadata": {"ownerReferences": [owner]}, "spec": {"replicas": 2}});
        fixture.api.put(&format!("{SETS}/s-es-hot"), set);
        let path = format!("/apis/{api_version}/namespaces/default/{plural}/{name}");
        fixture.api.put(&path, json!({"spec": spec}));
        let config = DataSet { resize_through: ResizeThrough::Operator, ..data_set("hot", 1) };
        let wait = fixture.reconcile(&config).await.waiting.unwrap().explanation;
        assert!(wait.contains(cause), "{wait}");
        assert!(fixture.api.writes().iter().all(|write| write.contains("/configmaps")));
        assert_eq!(fixture.search_requests("PUT"), 0);
    }
}
