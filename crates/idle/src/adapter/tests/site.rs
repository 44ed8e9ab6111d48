//! The namespace `ada`, whose pods are ports of this machine, and a reconciler that acts on it.

use std::{
    net::TcpListener,
    sync::atomic::{AtomicU16, Ordering},
    time::{Duration, Instant},
};

use fake_api_server::FakeApiServer;
use leadsman_clients::kubernetes::{Kube, state::Store};
use leadsman_control::Permit;
use leadsman_runtime::{Context, Reconciler as _, Report, Sources};
use serde_json::{Value, json};

use crate::{
    Config,
    adapter::{Reconciler, Status},
};

pub(super) const WEB: &str = "/apis/apps/v1/namespaces/ada/deployments/web";
pub(super) const DB: &str = "/apis/apps/v1/namespaces/ada/statefulsets/db";
pub(super) const SLICES: &str = "/apis/discovery.k8s.io/v1/namespaces/ada/endpointslices";
pub(super) const ASLEEP: &str =
    r#"{"version":1,"state":"asleep","replicas":2,"since":"2020-03-01T09:15:00Z"}"#;

pub(super) struct Site {
    pub(super) server: FakeApiServer,
    pub(super) config: Config,
    pub(super) context: Context,
    pub(super) reconciler: Reconciler,
    pub(super) error_backend: u16,
}

impl Site {
    /// Its rule has these keys, and otherwise lets everything sleep at all hours.
    pub(super) fn new(keys: Value) -> Self {
        static NEXT_RANGE: AtomicU16 = AtomicU16::new(21_000);
        let first = NEXT_RANGE.fetch_add(100, Ordering::Relaxed);
        let error_backend = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut rule = json!({"name": "all", "sleepDuring": [{"from": "0:00", "to": "0:00"}]});
        rule.as_object_mut().unwrap().extend(keys.as_object().cloned().unwrap());
        let waker = json!({
            "listenAddress": format!("127.0.0.1:{error_backend}"), "advertiseAddress": "192.0.2.1",
            "ports": format!("{first}-{}", first + 99),
        });
        let server = FakeApiServer::default();
        let labels = json!({"leadsman/idle": "enabled"});
        server.put("/api/v1/namespaces/ada", json!({"metadata": {"labels": labels}}));
        Self {
            config: serde_json::from_value(json!({"waker": waker, "rules": [rule]})).unwrap(),
            context: context(&server, "blue"),
            reconciler: Reconciler::default(),
            server,
            error_backend,
        }
    }

    /// A workload of two replicas with no pod, and a Service for `port` on its pods.
    pub(super) fn deploy(&self, path: &str, port: u16) {
        let name = path.rsplit('/').next().unwrap();
        let kind = if path == DB { "StatefulSet" } else { "Deployment" };
        let labels = json!({"app": name});
        let template = json!({"metadata": {"labels": labels}, "spec": {"containers": []}});
        let spec = json!({"replicas": 2, "selector": {}, "template": template});
        self.server.put(path, json!({"kind": kind, "spec": spec}));
        let port_name = if path == DB { "postgres" } else { "http" };
        let ports = json!([{"name": port_name, "port": 80, "targetPort": port}]);
        let service = json!({"spec": {"selector": labels, "ports": ports}});
        self.server.put(&format!("/api/v1/namespaces/ada/services/{name}"), service);
    }

    /// As the first release left it.
    pub(super) fn deploy_asleep(&self, path: &str, port: u16) {
        self.deploy(path, port);
        self.edit(path, |workload| {
            workload["spec"]["replicas"] = 0.into();
            workload["metadata"]["annotations"] = json!({"leadsman/sleep": ASLEEP});
            workload["metadata"]["labels"] = json!({"leadsman/asleep": "true"});
        });
    }

    pub(super) fn edit(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let mut object = self.server.get(path).unwrap();
        change(&mut object);
        self.server.put(path, object);
    }

    /// Gives `web` or `db` two ready pods at this address.
    pub(super) fn start_pods(&self, name: &str, ip: &str) {
        let (kind, owner) =
            if name == "db" { ("StatefulSet", "db") } else { ("ReplicaSet", "web-5d8") };
        let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": owner, "uid": "1",
                           "controller": true});
        let pod = json!({
            "metadata": {"creationTimestamp": "2020-03-01T09:00:00Z", "ownerReferences": [owner],
                         "labels": {"pod-template-hash": "5d8"}},
            "spec": {"containers": [{"name": name}]},
            "status": {"podIP": ip, "conditions": [{"type": "Ready", "status": "True"}]},
        });
        for number in 0..2 {
            self.server.put(&format!("/api/v1/namespaces/ada/pods/{name}-{number}"), pod.clone());
        }
        let slice = json!({
            "metadata": {"labels": {"kubernetes.io/service-name": name}},
            "addressType": "IPv4", "endpoints": [{"addresses": [ip]}],
        });
        self.server.put(&format!("{SLICES}/{name}-abcde"), slice);
    }

    pub(super) fn size(&self, path: &str) -> u64 {
        self.server.get(path).unwrap()["spec"]["replicas"].as_u64().unwrap()
    }

    /// The waker's port for a Service.
    pub(super) fn route(&self, service: &str) -> Option<u16> {
        let slice = self.server.get(&format!("{SLICES}/{service}-leadsman"))?;
        slice["ports"][0]["port"].as_u64()?.try_into().ok()
    }

    pub(super) async fn reconcile(&mut self) -> Status {
        self.reconciler.reconcile(&self.config, &self.context, &mut Report::default()).await
    }

    pub(super) async fn reconcile_until(&mut self, condition: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        loop {
            let status = self.reconcile().await;
            // Lets the caches catch up.
            tokio::time::sleep(Duration::from_millis(50)).await;
            if condition(self) {
                return;
            }
            assert!(began.elapsed().as_secs() < 60, "{:?}", status.apps);
        }
    }

    /// Waits without a reconcile, for what the waker does by itself.
    pub(super) async fn until(&self, condition: impl Fn(&Self) -> bool) {
        let began = Instant::now();
        while !condition(self) {
            assert!(began.elapsed().as_secs() < 60, "{:?}", self.server.writes());
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    }
}

pub(super) fn context(server: &FakeApiServer, install: &str) -> Context {
    let store = Store::new(&Kube::from_client(server.client()), install);
    Context::new(Sources::new(store)).acting(Permit::to_change_live_systems())
}
