//! The reconciler and its writes, against an API server in memory.

use std::{sync::Arc, time::Duration};

use fake_api_server::FakeApiServer;
use leadsman_clients::kubernetes::{Kube, state::Store};
use leadsman_control::Permit;
use leadsman_runtime::{Context, Entry, Reconciler as _, Report, Sources};
use serde_json::{Value, json};

use super::*;
use crate::{Amount, JobTemplate, Rollout, Target};

const JOBS: &str = "/apis/batch/v1/namespaces/ops/jobs";
const WEB: &str = "/apis/apps/v1/namespaces/shop/deployments/web";
const LOCK: &str = "/api/v1/namespaces/ops/configmaps/leadsman-budget-search";
const RELEASED_MARK: &str = r#"{"format":1,"rollout":"os","cordon":"ours","found":{}}"#;

/// One install, in a cluster of the nodes a and b.
struct Install {
    server: FakeApiServer,
    context: Context,
}

fn config(name: &str, nodes: &str) -> RolloutConfig {
    let mut rollout = Rollout::new(name, Target::revision("2"), JobTemplate::new("image"));
    rollout.node_selector = format!("name in ({nodes})").parse().unwrap();
    rollout.executor.on_node = true;
    RolloutConfig::new(rollout)
}

impl Install {
    fn new() -> Self {
        let server = FakeApiServer::default();
        for name in ["a", "b"] {
            let status = json!({
                "conditions": [{"type": "Ready", "status": "True"}], "allocatable": {"pods": "9"},
            });
            let spec = json!({"taints": [{"key": "theirs", "effect": "PreferNoSchedule"}]});
            let node = json!({
                "kind": "Node", "metadata": {"labels": {"name": name}}, "spec": spec,
                "status": status,
            });
            server.put(&format!("/api/v1/nodes/{name}"), node);
        }
        Self::beside(&server, "ops")
    }

    fn beside(server: &FakeApiServer, namespace: &str) -> Self {
        let store = Store::new(&Kube::from_client(server.client()), namespace);
        let context = Context::new(Sources::new(store)).acting(Permit::to_change_live_systems());
        Self { server: server.clone(), context }
    }

    async fn reconcile(&self, config: &RolloutConfig) -> RolloutStatus {
        tokio::time::sleep(Duration::from_secs(1)).await;
        let mut report = Report::default();
        let status = Reconciler::default().reconcile(config, &self.context, &mut report).await;
        assert!(!report.entries().any(Entry::is_failure), "{report:?}");
        status
    }

    /// Reconciles a few times, and lets the check of the executor pass.
    async fn settle(&self, config: &RolloutConfig) -> RolloutStatus {
        for _ in 0..6 {
            self.reconcile(config).await;
            self.end_jobs("check-", "Complete").await;
        }
        self.reconcile(config).await
    }

    async fn jobs(&self, prefix: &str) -> Vec<String> {
        let kube = Kube::from_client(self.server.client());
        let list: Value = kube.get_json(JOBS).await.unwrap();
        let names = list["items"].as_array().unwrap().iter();
        let names = names.filter_map(|job| job["metadata"]["name"].as_str());
        names.filter(|name| name.starts_with(prefix)).map(str::to_owned).collect()
    }

    async fn end_jobs(&self, prefix: &str, condition: &str) {
        for name in self.jobs(prefix).await {
            let status = json!({"conditions": [{"type": condition, "status": "True"}]});
            self.edit(&format!("{JOBS}/{name}"), |job| job["status"] = status);
        }
    }

    async fn release(&self, configs: &[RolloutConfig]) -> Vec<Entry> {
        let configs: Vec<_> = configs.iter().cloned().map(Arc::new).collect();
        Reconciler::release(&configs, &self.context).await
    }

    fn edit(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let mut object = self.server.get(path).unwrap();
        change(&mut object);
        self.server.put(path, object);
    }

    fn node(&self, name: &str) -> Value {
        self.server.get(&format!("/api/v1/nodes/{name}")).unwrap()
    }

    fn cordoned(&self) -> String {
        ["a", "b"].into_iter().filter(|it| self.node(it)["spec"]["unschedulable"] == true).collect()
    }

    fn put_record(&self, kind: &str, name: &str, state: impl ToString) {
        let record = json!({
            "kind": "ConfigMap", "metadata": {"labels": {"leadsman/state": kind}},
            "data": {"version": "1", "name": name, "state": state.to_string()},
        });
        self.server
            .put(&format!("/api/v1/namespaces/ops/configmaps/leadsman-{kind}-{name}"), record);
    }

    /// As the last release leaves it: the node a, which has a search pod, is in this phase.
    fn put_released_state(&self, phase: &str) {
        self.edit("/api/v1/nodes/a", |node| {
            node["metadata"]["annotations"] = json!({"leadsman/rollout": RELEASED_MARK});
            node["spec"]["unschedulable"] = true.into();
        });
        let now = self.context.now;
        let node = json!({
            "phase": phase, "since": now, "clock": now, "extended": false, "tries": 1,
            "standby": false, "changed": false, "job": null, "testsPassed": 0, "failure": null,
            "search": [{"cluster": "search", "pod": "search-0", "master": false}],
        });
        let progress = json!({
            "target": "2", "halted": false, "resumes": 0, "finished": 0, "zone": null,
            "lastStartOrEnd": now, "soakFrom": null, "nodes": {"a": node},
        });
        self.put_record("rollout", "os", progress);
        self.put_record(
            "budget",
            "search",
            json!({"holder": {"controller": "node-upgrade", "name": "os"}}),
        );
    }

    fn is_locked(&self) -> bool {
        self.server.get(LOCK).unwrap()["data"]["state"].as_str().unwrap().contains("node-upgrade")
    }

    fn put_web_pod(&self, name: &str, node: &str) {
        let owner = json!({
            "apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-1", "uid": "r",
            "controller": true,
        });
        let metadata =
            json!({"uid": name, "labels": {"pod-template-hash": "1"}, "ownerReferences": [owner]});
        let pod = json!({
            "kind": "Pod", "metadata": metadata, "spec": {"nodeName": node, "containers": []},
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
        });
        self.server.put(&format!("/api/v1/namespaces/shop/pods/{name}"), pod);
    }
}

#[tokio::test(start_paused = true)]
async fn without_a_permit_nothing_is_written() {
    let mut install = Install::new();
    install.context = Context::new(Arc::clone(&install.context.sources));
    assert_eq!(install.settle(&config("os", "a,b")).await.next, ["a"]);
    assert_eq!(install.server.writes(), [""; 0]);
}

#[tokio::test(start_paused = true)]
async fn a_rollout_with_a_japanese_name_ends_and_leaves_only_its_revision() {
    let install = Install::new();
    let config = config("週次のオペレーティングシステム更新作業", "a,b");
    install.settle(&config).await;
    assert_eq!(install.node("b")["spec"]["taints"][1]["value"], "ops");
    for node in ["a", "b"] {
        assert_eq!(install.cordoned(), node);
        install.end_jobs("", "Complete").await;
        install.settle(&config).await;
    }
    assert_eq!(install.reconcile(&config).await.state, Some("complete"));
    let node = install.node("b");
    assert_eq!(node["spec"]["taints"].as_array().unwrap().len(), 1);
    let keys: Vec<_> = node["metadata"]["annotations"].as_object().unwrap().keys().collect();
    assert!(
        matches!(keys[..], [key] if key.starts_with("revision.") && key.is_ascii()),
        "{keys:?}"
    );
}

#[tokio::test(start_paused = true)]
async fn an_image_that_cannot_be_pulled_is_named_before_any_cordon() {
    let install = Install::new();
    let config = config("os", "a");
    install.reconcile(&config).await;
    let waiting = json!({"waiting": {"reason": "ImagePullBackOff", "message": "no such image"}});
    let pod = json!({
        "kind": "Pod", "metadata": {"labels": {"job-name": install.jobs("check-").await[0]}},
        "status": {"containerStatuses": [{"name": "main", "state": waiting}]},
    });
    install.server.put("/api/v1/namespaces/ops/pods/check", pod);
    let status = install.reconcile(&config).await;
    assert!(status.explanation.ends_with("no such image"), "{}", status.explanation);
    assert_eq!((status.reason, install.cordoned().as_str()), ("executor-cannot-start", ""));
}

#[tokio::test(start_paused = true)]
async fn rollouts_that_plan_at_the_same_moment_keep_their_joint_limit() {
    let install = Install::new();
    let mut configs = [config("one", "a"), config("two", "b")];
    let all: Vec<_> = configs.iter().map(|it| it.rollout.clone()).collect();
    for config in &mut configs {
        config.rollouts = all.clone();
        config.limits.max_unavailable = Some(Amount::Nodes(1));
    }
    install.server.set_health(fake_api_server::Health::Slow(1 << 20));
    for _ in 0..4 {
        tokio::join!(install.reconcile(&configs[0]), install.reconcile(&configs[1]));
        install.end_jobs("check-", "Complete").await;
    }
    assert_eq!(install.cordoned().len(), 1);
}

#[tokio::test(start_paused = true)]
async fn another_install_neither_works_on_a_held_node_nor_releases_it() {
    let ops = Install::new();
    ops.settle(&config("os", "a")).await;
    let held = ops.node("a");
    let dev = Install::beside(&ops.server, "dev");
    assert_eq!(dev.settle(&config("os", "a")).await.reason, "held-by-another-install");
    assert!(dev.release(&[config("os", "a")]).await.is_empty());
    assert_eq!(ops.node("a"), held);
}

#[tokio::test(start_paused = true)]
async fn a_mark_of_the_released_format_is_released_by_the_install_that_selects_its_node() {
    let ops = Install::new();
    ops.put_released_state("draining");
    Install::beside(&ops.server, "dev").release(&[config("os", "b")]).await;
    assert_eq!(ops.cordoned(), "a");
    ops.release(&[config("os", "a")]).await;
    assert_eq!((ops.cordoned().as_str(), ops.is_locked()), ("", false));
}

#[tokio::test(start_paused = true)]
async fn a_drain_that_the_last_release_began_is_finished_and_its_lock_freed() {
    let install = Install::new();
    install.put_released_state("draining");
    install.settle(&config("os", "a")).await;
    assert!(install.is_locked());
    install.end_jobs("os-a", "Complete").await;
    assert_eq!(install.settle(&config("os", "a")).await.state, Some("complete"));
    assert_eq!((install.cordoned().as_str(), install.is_locked()), ("", false));
}

#[tokio::test(start_paused = true)]
async fn release_unmarks_a_failed_node_and_keeps_the_lock_until_it_is_back() {
    let install = Install::new();
    install.put_released_state("failed");
    for _ in 0..2 {
        install.release(&[]).await;
        assert_eq!((install.cordoned().as_str(), install.is_locked()), ("a", true));
        assert_eq!(install.node("a")["metadata"]["annotations"], json!({}));
    }
    install.edit("/api/v1/nodes/a", |node| node["spec"]["unschedulable"] = false.into());
    install.release(&[]).await;
    assert!(!install.is_locked());
}

#[tokio::test(start_paused = true)]
async fn release_fails_over_a_corrupt_record_and_frees_nothing_of_it() {
    let install = Install::new();
    install.put_released_state("draining");
    install.put_record("rollout", "os", "{");
    let entries = install.release(&[config("os", "a")]).await;
    assert!(entries[0].is_failure() && entries[0].explanation.contains("corrupt"), "{entries:?}");
    assert_eq!((install.cordoned().as_str(), install.is_locked()), ("a", true));
}

#[tokio::test(start_paused = true)]
async fn a_surge_is_undone_by_the_drain_or_by_release() {
    for is_released in [false, true] {
        let install = Install::new();
        let managers = json!([{"manager": "helm"}, {"manager": "leadsman"}]);
        let spec = json!({"replicas": 1, "selector": {}, "template": {}});
        let web =
            json!({"kind": "Deployment", "metadata": {"managedFields": managers}, "spec": spec});
        install.server.put(WEB, web);
        install.put_web_pod("old", "a");
        let mut config = config("os", "a");
        config.rollout.drain.surge_singletons = true;
        assert_eq!(install.settle(&config).await.reason, "awaiting-second-pod");
        assert_eq!(install.server.get(WEB).unwrap()["spec"]["replicas"], 2);
        if is_released {
            install.release(&[]).await;
        } else {
            install.put_web_pod("new", "b");
            assert_eq!(install.settle(&config).await.reason, "job-running");
        }
        let web = install.server.get(WEB).unwrap();
        assert!(web["spec"]["replicas"] == 1 && !web.to_string().contains("leadsman"), "{web}");
    }
}
