//! The loop, on reconcilers that do as their configuration says.

use std::{sync::Arc, time::Duration};

use fake_api_server::FakeApiServer;
use leadsman_clients::kubernetes::{Kube, state::Store};
use leadsman_control::{Controller, Permit};
use leadsman_runtime::{
    Authority, Context, Entry, ManagedResource, Reconciler, Report, Runtime, Sources, Status,
    StatusStore,
};

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Work,
    Hang,
    Panic,
    Fail,
}

#[derive(Default)]
struct Scripted {
    reconciles: u32,
}

struct Reconciles(u32);

impl Status for Reconciles {}

impl Reconciler for Scripted {
    const JOB: &'static str = "es-scaling";
    type Config = Script;
    type Status = Reconciles;

    async fn reconcile(
        &mut self,
        script: &Script,
        context: &Context,
        report: &mut Report,
    ) -> Reconciles {
        self.reconciles += 1;
        context.kubernetes(report).await.unwrap();
        match script {
            Script::Hang => std::future::pending().await,
            Script::Panic => panic!("as scripted"),
            Script::Fail => report.source("cluster/a", &Err::<(), _>("refused")),
            Script::Work => report.source("cluster/a", &Ok::<_, &str>(())),
        }
        if context.permit.is_some() {
            (0..600).for_each(|n| report.record(Entry::action(context.now, "a", "resize", n)));
        }
        Reconciles(self.reconciles)
    }

    async fn managed_resources(
        configs: &[Arc<Script>],
        _: &Context,
    ) -> Option<Vec<ManagedResource>> {
        Some(vec![ManagedResource::new("a resize", !configs.is_empty())])
    }
}

fn runtime(server: &FakeApiServer, authority: Authority) -> Runtime {
    let store = Store::new(&Kube::from_client(server.client()), "ops");
    Runtime::new(Sources::new(store), StatusStore::new(authority))
}

fn acting() -> Authority {
    Authority::by_permit(&[Controller::EsScaling], Permit::to_change_live_systems())
}

async fn run(runtime: &mut Runtime, entries: &[(&str, Script)], seconds: u64) {
    runtime.configure::<Scripted>(entries.iter().map(|(name, script)| (name.to_string(), *script)));
    tokio::time::sleep(Duration::from_secs(seconds)).await;
}

fn reconciles(runtime: &Runtime) -> Vec<u32> {
    runtime.status().statuses::<Reconciles>().iter().map(|status| status.0).collect()
}

fn metrics(runtime: &Runtime) -> String {
    let registry = prometheus::Registry::new();
    registry.register(Box::new(runtime.status().clone())).unwrap();
    prometheus::TextEncoder::new().encode_to_string(&registry.gather()).unwrap()
}

#[tokio::test(start_paused = true)]
async fn a_reconciler_that_hangs_or_panics_shows_and_holds_up_no_other() {
    let server = FakeApiServer::default();
    let runtime = &mut runtime(&server, Authority::default());
    run(runtime, &[("a", Script::Hang), ("b", Script::Panic), ("c", Script::Work)], 301).await;

    assert_eq!(reconciles(runtime), [21]);
    assert!(!runtime.status().is_complete());
    let metrics = metrics(runtime);
    assert!(metrics.contains("running_reconcile_seconds{controller=\"es-scaling\"} 301\n"));
    assert!(metrics.contains("leadsman_source_up{source=\"job/es-scaling\"} 0\n"));
    assert_eq!(server.requests().len(), 21, "one check of the API server serves all");
}

#[tokio::test(start_paused = true)]
async fn an_entry_keeps_its_reconciler_until_it_is_removed() {
    let runtime = &mut runtime(&FakeApiServer::default(), Authority::default());
    run(runtime, &[("a", Script::Work), ("b", Script::Fail)], 1).await;
    let source = runtime.status().sources().remove(0);
    assert_eq!((source.up, source.error.as_deref()), (false, Some("refused")));

    run(runtime, &[("c", Script::Work), ("a", Script::Work)], 1).await;
    assert_eq!(reconciles(runtime), [1, 2]);
    let source = runtime.status().sources().remove(0);
    assert!(source.up && source.last_success.is_some());
}

#[tokio::test(start_paused = true)]
async fn what_no_acting_entry_looks_after_is_an_orphan() {
    let orphans = |runtime: &Runtime| runtime.status().orphans("es-scaling").unwrap().len();
    let advising = &mut runtime(&FakeApiServer::default(), Authority::default());
    run(advising, &[("a", Script::Work)], 1).await;
    assert_eq!(orphans(advising), 1);

    let acting = &mut runtime(&FakeApiServer::default(), acting());
    run(acting, &[("a", Script::Work)], 1).await;
    assert_eq!(orphans(acting), 0);
    run(acting, &[], 1).await;
    assert_eq!(orphans(acting), 1);
}

#[tokio::test(start_paused = true)]
async fn history_is_bounded_and_newest_first_while_counts_go_on() {
    let runtime = &mut runtime(&FakeApiServer::default(), acting());
    run(runtime, &[("a", Script::Work)], 16).await;
    let history = runtime.status().history(usize::MAX);
    assert_eq!((history.len(), history[0].explanation.as_str()), (1000, "599"));
    let counted = r#"{action="resize",controller="es-scaling",result="success"} 1200"#;
    assert!(metrics(runtime).contains(counted));
}
