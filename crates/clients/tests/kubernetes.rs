//! The watch cache, the writers, stored state and the Lease, through a client of the test's own.
#![cfg(all(feature = "kubernetes", feature = "act"))]

use std::time::Duration;

use fake_api_server::{FakeApiServer, Health};
use k8s_openapi::api::core::v1::Pod;
use leadsman_clients::{
    Error,
    kubernetes::{Kube, KubeWriter, Leadership, Query, state::Store},
};
use leadsman_control::{
    Claimant,
    Controller::{self, EsScaling, Idle, NodeUpgrade},
    DisruptionLock, Permit,
};
use serde_json::json;

const LEASE: &str = "/apis/coordination.k8s.io/v1/namespaces/ops/leases/leadsman";

fn cluster() -> (FakeApiServer, Kube) {
    let server = FakeApiServer::default();
    let kube = Kube::from_client(server.client());
    (server, kube)
}

fn pod_path(name: &str) -> String {
    format!("/api/v1/namespaces/shop/pods/{name}")
}

fn add_pod(server: &FakeApiServer, name: &str) {
    let metadata = json!({"labels": {"app": "web"}, "annotations": {"note": "x".repeat(4000)}});
    server.put(&pod_path(name), json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata}));
}

async fn seconds(count: u64) {
    tokio::time::sleep(Duration::from_secs(count)).await;
}

fn campaign(kube: &Kube, identity: &str, jobs: &[Controller]) -> Leadership {
    let store = Store::new(kube, "ops");
    let permit = Permit::to_change_live_systems();
    Leadership::campaign_for(jobs, &store, permit, "leadsman", identity, Duration::from_secs(15))
}

#[tokio::test(start_paused = true)]
async fn a_cache_lists_every_page_and_follows_changes() {
    let (server, kube) = cluster();
    (0..501).for_each(|number| add_pod(&server, &format!("web-{number}")));
    let cache = kube.watch(Query::<Pod>::all().labels("app=web"), |pod| pod.metadata.name);
    assert_eq!(cache.values().await.unwrap().len(), 501);

    server.delete(&pod_path("web-0"));
    server.delete(&pod_path("web-1"));
    add_pod(&server, "late");
    seconds(60).await;
    let names = cache.values().await.unwrap();
    assert_eq!((names.len(), names[0].as_str()), (500, "late"));
    let lists = server.requests().iter().filter(|request| request.contains("limit=")).count();
    assert_eq!(lists, 2, "a healthy watch needs no second list");
}

#[tokio::test(start_paused = true)]
async fn a_silent_watch_is_not_trusted_and_the_cache_recovers() {
    let (server, kube) = cluster();
    add_pod(&server, "web-0");
    let cache = kube.watch(Query::<Pod>::all(), |pod| pod.metadata.name);
    cache.listed().await;
    seconds(1).await;

    server.set_health(Health::Hanging);
    server.delete(&pod_path("web-0"));
    seconds(20).await;
    assert!(matches!(cache.read(|pods| pods.len()), Err(Error::Stale(_))));
    server.set_health(Health::Up);
    seconds(30).await;
    assert_eq!(cache.read(|pods| pods.len()), Ok(0));
}

#[tokio::test(start_paused = true)]
async fn a_page_may_take_long_on_a_slow_link_but_may_not_trickle() {
    let (server, kube) = cluster();
    (0..500).for_each(|number| add_pod(&server, &format!("web-{number}")));
    server.set_health(Health::Slow(64_000));
    let began = tokio::time::Instant::now();
    assert_eq!(kube.list(&Query::<Pod>::all()).await.unwrap().len(), 500);
    assert!(began.elapsed() > Duration::from_secs(30));

    server.set_health(Health::Slow(100));
    assert!(matches!(kube.list(&Query::<Pod>::all()).await, Err(Error::Timeout(_))));
}

#[tokio::test]
async fn a_write_needs_its_precondition_and_its_permit() {
    let (server, kube) = cluster();
    add_pod(&server, "web-0");
    let permit = Permit::to_change_live_systems();
    let writer = KubeWriter::new(&kube, permit.clone());
    let label = || json!({"metadata": {"labels": {"tier": "front"}}});
    let patch = |version| writer.patch::<Pod>(Some("shop"), "web-0", version, label());

    assert!(patch("1").await.unwrap().metadata.labels.unwrap().contains_key("tier"));
    assert!(patch("1").await.unwrap_err().is_conflict());
    assert!(writer.delete::<Pod>(Some("shop"), "web-0", "1").await.unwrap_err().is_conflict());
    assert!(writer.evict("shop", "web-0", "another").await.unwrap_err().is_conflict());

    let sent = server.writes().len();
    assert!(matches!(patch("").await, Err(Error::Setup(_))));
    let revoked = KubeWriter::new(&kube, permit.only_while(|| false));
    assert!(matches!(revoked.evict("shop", "web-0", "uid-1").await, Err(Error::Revoked(_))));
    assert_eq!(server.writes().len(), sent);

    writer.evict("shop", "web-0", "uid-1").await.unwrap();
    assert_eq!(server.get(&pod_path("web-0")), None);
}

#[tokio::test]
async fn of_two_writers_of_one_record_the_later_loses() {
    let (_server, kube) = cluster();
    let store = Store::new(&kube, "ops");
    let writer = KubeWriter::new(&kube, Permit::to_change_live_systems());
    let claimed_by = |job| {
        let mut lock = DisruptionLock::default();
        lock.claim(&Claimant::new(job, "a")).unwrap();
        lock
    };
    let mut first = store.load("search").await.unwrap();
    let mut second = store.load("search").await.unwrap();
    store.save(&writer, &mut first, claimed_by(EsScaling)).await.unwrap();
    let late = store.save(&writer, &mut second, claimed_by(NodeUpgrade)).await;
    assert!(late.unwrap_err().is_conflict());
    assert_eq!(store.disruption_lock("search").await, Ok(claimed_by(EsScaling)));
}

#[tokio::test(start_paused = true)]
async fn a_standby_takes_over_only_after_the_leaders_permit_has_ended() {
    let (_server, kube) = cluster();
    let first = campaign(&kube, "first", &[EsScaling, Idle]);
    seconds(1).await;
    let second = campaign(&kube, "second", &[Idle]);
    seconds(60).await;
    assert!(second.permit().is_none());
    assert_eq!(second.leader(Idle).as_deref(), Some("first"));

    let permit = first.permit().unwrap();
    drop(first);
    for _ in 0..30 {
        seconds(1).await;
        assert!(permit.check().is_err() || second.permit().is_none());
    }
    assert!(second.permit().is_some());
}

#[tokio::test(start_paused = true)]
async fn a_permit_from_before_an_outage_stays_ended() {
    let (server, kube) = cluster();
    let leader = campaign(&kube, "only", &[Idle]);
    seconds(1).await;
    let permit = leader.permit().unwrap();
    server.set_health(Health::Refusing(403));
    seconds(11).await;
    assert_eq!(leader.error().and_then(|error| error.status()), Some(403));
    server.set_health(Health::Up);
    seconds(5).await;
    assert!(leader.permit().is_some() && permit.check().is_err());
}

#[tokio::test(start_paused = true)]
async fn installs_with_different_jobs_lead_together() {
    let (server, kube) = cluster();
    let scaling = campaign(&kube, "scaling", &[EsScaling]);
    let idle = campaign(&kube, "idle", &[Idle]);
    seconds(1).await;
    let standby = campaign(&kube, "standby", &[EsScaling]);
    let permits = [scaling.permit().unwrap(), idle.permit().unwrap()];
    seconds(120).await;
    assert!(permits.iter().all(|permit| permit.check().is_ok()) && standby.permit().is_none());

    // The other job's renewals must not keep a dead leader's place.
    drop(scaling);
    seconds(25).await;
    assert!(standby.permit().is_some() && permits[1].check().is_ok());

    idle.step_down().await;
    assert_eq!(server.get(LEASE).unwrap()["spec"]["holderIdentity"], "standby");
    standby.step_down().await;
    assert_eq!(server.get(LEASE).unwrap()["spec"].get("holderIdentity"), None);
}

#[tokio::test(start_paused = true)]
async fn a_holder_that_names_no_jobs_has_them_all() {
    let (server, kube) = cluster();
    let new = campaign(&kube, "new", &[Idle]);
    seconds(1).await;
    // As the first release takes a Lease: it sets the spec, and keeps the annotations.
    for _ in 0..30 {
        let mut lease = server.get(LEASE).unwrap();
        lease["spec"] = json!({"holderIdentity": "old", "leaseDurationSeconds": 15});
        server.put(LEASE, lease);
        seconds(3).await;
        assert!(new.permit().is_none());
    }
    seconds(20).await;
    assert!(new.permit().is_some());
}
