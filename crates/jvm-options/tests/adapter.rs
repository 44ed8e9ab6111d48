//! The reconciler, against a server that gives a cluster's replies.
#![cfg(feature = "adapter")]

use std::sync::{Arc, Mutex};

use axum::{Json, Router, extract::State, http::StatusCode};
use leadsman_clients::search::Connection;
use leadsman_jvm_options::adapter::{Config, Reconciler};
use leadsman_runtime::{Context, Reconciler as _, Report, Sources};
use serde_json::{Map, Value, json};

const TUNED: &str = "-Xms1g -Xmx1g -XX:InitiatingHeapOccupancyPercent=30";
const UNEQUAL: &str = "-Xms512m -Xmx1g -XX:InitiatingHeapOccupancyPercent=30";

#[derive(Default)]
struct Server {
    status: StatusCode,
    options: &'static str,
    requests: usize,
}

struct Fixture {
    server: Arc<Mutex<Server>>,
    context: Context,
    config: Config,
    reconciler: Reconciler,
}

#[derive(Debug, Default, PartialEq)]
struct Outcome {
    findings: Vec<String>,
    history: Vec<String>,
    is_down: bool,
}

/// One body serves as the nodes' information and as their statistics.
async fn reply(State(server): State<Arc<Mutex<Server>>>) -> (StatusCode, Json<Value>) {
    let mut server = server.lock().unwrap();
    server.requests += 1;
    let options: Vec<_> = server.options.split(' ').collect();
    let node = json!({
        "jvm": {"version": "21.0.10", "input_arguments": options},
        "os": {"mem": {"total_in_bytes": 4_u64 << 30}},
    });
    let nodes: Map<_, _> = ["a", "b"].map(|id| (id.to_owned(), node.clone())).into_iter().collect();
    (server.status, Json(json!({"cluster_name": "reported", "nodes": nodes})))
}

impl Fixture {
    async fn new() -> Self {
        let server = Arc::<Mutex<Server>>::default();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let uri = format!("http://{}", listener.local_addr().unwrap()).parse().unwrap();
        let routes = Router::new().fallback(reply).with_state(Arc::clone(&server));
        tokio::spawn(async { axum::serve(listener, routes).await });
        let sources = Sources::default();
        sources.set_search_clusters([("shop".to_owned(), Connection::new(uri))]);
        let context = Context::new(sources);
        Self { server, context, config: Config::new("shop"), reconciler: Reconciler::default() }
    }

    async fn reconcile(&mut self, status: StatusCode, options: &'static str) -> Outcome {
        *self.server.lock().unwrap() = Server { status, options, requests: 0 };
        let mut report = Report::default();
        let status = self.reconciler.reconcile(&self.config, &self.context, &mut report).await;
        let findings = status.findings.iter().map(|it| format!("{} {}", it.cluster, it.code));
        Outcome {
            findings: findings.collect(),
            history: report.entries().map(|it| format!("{}: {}", it.subject, it.code())).collect(),
            is_down: report.failures().count() > 0,
        }
    }
}

#[tokio::test]
async fn a_finding_enters_the_history_once_even_across_an_outage() {
    let mut fixture = Fixture::new().await;
    fixture.context.interval = leadsman_control::Period::seconds(0);

    let found = fixture.reconcile(StatusCode::OK, UNEQUAL).await;
    assert_eq!(found.findings, ["shop unequal-heap"; 2]);
    assert_eq!(found.history, ["a and 1 more: unequal-heap"]);

    let down = fixture.reconcile(StatusCode::UNAUTHORIZED, UNEQUAL).await;
    assert_eq!(down, Outcome { is_down: true, ..Outcome::default() });
    let back = fixture.reconcile(StatusCode::OK, UNEQUAL).await;
    assert_eq!(back, Outcome { history: Vec::new(), ..found });

    let mended = fixture.reconcile(StatusCode::OK, TUNED).await;
    assert_eq!(mended.history, ["a and 1 more: finding-cleared"]);
}

#[tokio::test]
async fn an_audit_is_repeated_early_only_after_a_failure_or_a_new_configuration() {
    let mut fixture = Fixture::new().await;
    assert!(fixture.reconcile(StatusCode::UNAUTHORIZED, UNEQUAL).await.is_down);
    assert_eq!(fixture.reconcile(StatusCode::OK, UNEQUAL).await.findings.len(), 2);
    assert_eq!(fixture.reconcile(StatusCode::OK, TUNED).await.findings.len(), 2);
    assert_eq!(fixture.server.lock().unwrap().requests, 0);

    fixture.config.uses_reported_name = true;
    let renamed = fixture.reconcile(StatusCode::OK, UNEQUAL).await;
    assert_eq!(renamed.findings, ["reported unequal-heap"; 2]);
}

#[tokio::test]
async fn a_cluster_that_withholds_the_apis_is_up_and_unverified() {
    let outcome = Fixture::new().await.reconcile(StatusCode::FORBIDDEN, TUNED).await;
    assert_eq!(outcome.findings, ["shop unverified"]);
    assert!(!outcome.is_down);
}
