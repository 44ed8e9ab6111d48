//! The lab's Kubernetes cluster, as its administrator sees it.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::{HOST, Lab, Run, Search, Tool, http, step, wait_for};

/// `kubectl proxy`, with the administrator's rights.
const API: &str = "http://127.0.0.1:8001";

/// A running cluster.
#[derive(Clone)]
pub struct Kube {
    lab: Lab,
}

/// What a service account may do, with every kind of object in every namespace.
#[derive(Clone, Copy, Debug)]
pub enum Rights {
    /// Get, list and watch.
    ReadOnly,
    /// Anything. Use it too to show that nothing is written although it could be.
    Acting,
}

/// A StatefulSet of OpenSearch data nodes.
#[derive(Clone, Copy, Debug)]
pub struct DataNodes {
    /// Its name.
    pub name: &'static str,
    /// The zone of all its nodes. Without one, they alternate between two.
    pub zone: Option<&'static str>,
    /// How many it has at first.
    pub replicas: u64,
}

/// A service account to run Leadsman as.
#[derive(Clone, Debug)]
pub struct Account {
    /// Its name in the audit log.
    pub user: String,
    /// A kubeconfig with its token, for the namespace `default`.
    pub kubeconfig: PathBuf,
    /// The file that the kubeconfig reads the token from.
    pub token_file: PathBuf,
}

/// A line of the API server's audit log.
#[derive(Clone, Debug, PartialEq)]
pub struct ApiRequest {
    /// `list`, `watch`, `patch` and so on.
    pub verb: String,
    /// The plural, with any subresource: `leases`, `pods/eviction`.
    pub resource: String,
    /// Empty for an object of the whole cluster.
    pub namespace: String,
    /// Empty for a collection.
    pub name: String,
    /// The reply's status code.
    pub status: u64,
    /// The pod whose token was used, if any.
    pub pod: String,
}

impl Lab {
    /// Starts Kubernetes with the tainted node `control-plane` and the nodes `worker-N`, all on
    /// kubelet 1.33.
    pub fn kube(&self, workers: usize) -> Result<Kube> {
        self.kube_up(&workers.to_string())
    }

    /// Starts only a control plane, which is much cheaper. No pod will run.
    pub fn kube_without_nodes(&self) -> Result<Kube> {
        self.kube_up("none")
    }

    fn kube_up(&self, workers: &str) -> Result<Kube> {
        self.require(Tool::Kubernetes)?;
        step("starting Kubernetes");
        self.script("kube").args(["up", workers]).run()?;
        step("Kubernetes is up");
        Ok(Kube::attach(self))
    }
}

impl Kube {
    pub(crate) fn attach(lab: &Lab) -> Self {
        Self { lab: lab.clone() }
    }

    /// Runs kubectl with these words, split at spaces. For polling, [`Kube::get`] is far cheaper.
    pub fn kubectl(&self, words: &str) -> Result<String> {
        Command::new("kubectl").args(words.split_whitespace()).text()
    }

    /// Applies YAML or JSON text.
    pub fn apply(&self, manifest: &str) -> Result<()> {
        Command::new("kubectl")
            .args(["apply", "--validate=false", "-f", "-"])
            .input(manifest)?
            .text()
            .map(drop)
    }

    /// Applies a manifest in `xtask/lab`, such as `web.yaml`.
    pub fn apply_file(&self, name: &str) -> Result<()> {
        self.apply(&fs::read_to_string(Lab::source(name))?)
    }

    /// Starts a request to an API path, as the administrator.
    pub fn request(&self, method: &str, path: &str) -> http::Request {
        http::request(method, &format!("{API}{path}"))
    }

    /// Reads an API path, such as `/api/v1/nodes/worker-1`.
    pub fn get(&self, path: &str) -> Result<Value> {
        self.request("GET", path).send()?.ok()?.json()
    }

    /// The items of a collection, such as `/api/v1/pods?labelSelector=app=web`.
    pub fn list(&self, path: &str) -> Result<Vec<Value>> {
        Ok(serde_json::from_value(self.get(path)?["items"].take())?)
    }

    /// Sends a JSON merge patch to an API path.
    pub fn patch(&self, path: &str, patch: &Value) -> Result<Value> {
        let request =
            self.request("PATCH", path).header("content-type", "application/merge-patch+json");
        request.body(patch.to_string()).send()?.ok()?.json()
    }

    /// Waits until a workload such as `deployments/web` has exactly this many pods, all ready.
    pub fn wait_ready(&self, namespace: &str, workload: &str, replicas: u64) -> Result<()> {
        wait_for(&format!("{namespace}/{workload} has {replicas} ready"), 600, || {
            let status =
                &self.get(&format!("/apis/apps/v1/namespaces/{namespace}/{workload}"))?["status"];
            let count = |key: &str| status[key].as_u64().unwrap_or(0);
            ensure!(
                count("replicas") == replicas && count("readyReplicas") == replicas,
                "{status}"
            );
            Ok(())
        })
    }

    /// The URL of a Service's first port. The lab has no DNS.
    pub fn service_url(&self, namespace: &str, name: &str) -> Result<String> {
        let spec = &self.get(&format!("/api/v1/namespaces/{namespace}/services/{name}"))?["spec"];
        Ok(format!(
            "http://{}:{}",
            spec["clusterIP"].as_str().context("no cluster IP")?,
            spec["ports"][0]["port"]
        ))
    }

    /// Starts `web.yaml` in `default`, and gives its Service's URL once that answers.
    pub fn web(&self) -> Result<String> {
        self.apply_file("web.yaml")?;
        self.wait_ready("default", "deployments/web", 3)?;
        let url = self.service_url("default", "web")?;
        wait_for("the web Service answers", 120, || {
            http::request("GET", &url).timeout(3).send()?.ok()
        })?;
        Ok(url)
    }

    /// Starts `opensearch.yaml` in `default`: `search-manager`, and `search-data` with this many
    /// pods.
    pub fn opensearch(&self, data_nodes: u64) -> Result<Search> {
        self.opensearch_of(&[DataNodes { name: "search-data", zone: None, replicas: data_nodes }])
    }

    /// The same, with these StatefulSets in place of `search-data`.
    pub fn opensearch_of(&self, groups: &[DataNodes]) -> Result<Search> {
        self.start_opensearch(fs::read_to_string(Lab::source("opensearch.yaml"))?, groups)
    }

    /// The same, with data nodes that request this much CPU and may use no more.
    pub fn limited_opensearch(&self, data_nodes: u64, millicores: u32) -> Result<Search> {
        let role = "              env: [{name: ROLE, value: data}";
        let limit = format!("              resources: {{limits: {{cpu: {millicores}m}}}}\n{role}");
        let manifest = fs::read_to_string(Lab::source("opensearch.yaml"))?;
        ensure!(manifest.contains(role), "opensearch.yaml has no data container to limit");
        let group = DataNodes { name: "search-data", zone: None, replicas: data_nodes };
        self.start_opensearch(manifest.replace(role, &limit), &[group])
    }

    fn start_opensearch(&self, mut manifest: String, groups: &[DataNodes]) -> Result<Search> {
        self.lab.require(Tool::OpenSearch3)?;
        let data = manifest.split_off(manifest.rfind("  - apiVersion").context("no StatefulSet")?);
        for DataNodes { name, zone, replicas } in groups {
            let zone = format!("{{name: ZONE, value: '{}'}}, *pod-ip", zone.unwrap_or_default());
            manifest += &data
                .replace("search-data", name)
                .replace("replicas: 2", &format!("replicas: {replicas}"))
                .replace("role: data}", &format!("role: data, group: {name}}}"))
                .replace("*pod-ip", &zone);
        }
        self.apply(&manifest)?;
        for group in groups {
            self.wait_ready("default", &format!("statefulsets/{}", group.name), group.replicas)?;
        }
        let search = Search::at("http://198.18.255.20:9200");
        search.wait_for_nodes(groups.iter().map(|group| group.replicas).sum::<u64>() + 1)?;
        Ok(search)
    }

    /// Gives a node's kubelet an order: `stop`, `start`, or the version to restart on, `1.33` or
    /// `1.34`.
    pub fn kubelet(&self, node: &str, order: &str) -> Result<()> {
        self.lab.script("kube").args(["kubelet", node, order]).run()
    }

    /// A node's own folder, which its pods see at `/run/lab-nodes/NODE`. Static pods go in its
    /// `manifests`.
    pub fn node_folder(&self, node: &str) -> PathBuf {
        self.lab.state().join("kube").join(node)
    }

    /// Creates a node's `/run/reboot-required`, as a package manager would.
    pub fn require_reboot(&self, node: &str) -> Result<()> {
        let process = fs::read_to_string(self.lab.state().join("pids").join(node))?;
        Ok(fs::write(format!("/proc/{}/root/run/reboot-required", process.trim()), "")?)
    }

    /// Imports an image archive on every node.
    pub fn import_image(&self, archive: &Path) -> Result<()> {
        self.lab.script("kube").arg("image").arg(archive).run()
    }

    /// Kills the API server. etcd keeps the objects.
    pub fn stop_api(&self) -> Result<()> {
        self.lab.script("kube").args(["api", "stop"]).run()
    }

    /// Starts the API server again, and waits until it is ready.
    pub fn start_api(&self) -> Result<()> {
        self.lab.script("kube").args(["api", "start"]).run()
    }

    /// Signals the API server: `STOP` makes it hang until `CONT`.
    pub fn signal_api(&self, signal: &str) -> Result<()> {
        self.lab.script("kube").args(["api", "signal", signal]).run()
    }

    /// Makes a service account in `default`. A second call for the name replaces its rights and its
    /// token.
    pub fn account(&self, name: &str, rights: Rights) -> Result<Account> {
        let verbs = match rights {
            Rights::ReadOnly => "get, list, watch",
            Rights::Acting => "'*'",
        };
        self.apply(&format!(
            "
apiVersion: v1
kind: ServiceAccount
metadata: {{name: {name}}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {{name: lab-{name}}}
rules: [{{apiGroups: ['*'], resources: ['*'], verbs: [{verbs}]}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {{name: lab-{name}}}
roleRef: {{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: lab-{name}}}
subjects: [{{kind: ServiceAccount, namespace: default, name: {name}}}]
"
        ))?;
        let request = self
            .request("POST", &format!("/api/v1/namespaces/default/serviceaccounts/{name}/token"));
        let reply =
            request.json(&json!({"spec": {"expirationSeconds": 86400}})).send()?.ok()?.json()?;
        let token_file = self.lab.write(
            &format!("{name}.token"),
            reply["status"]["token"].as_str().context("no token")?,
        )?;
        let server = format!("https://{HOST}:6443");
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "lab",
            "clusters": [
                {
                    "name": "lab",
                    "cluster": {
                        "server": server,
                        "certificate-authority": self.lab.state().join("kube/ca.crt"),
                    },
                },
            ],
            "users": [{"name": name, "user": {"tokenFile": token_file}}],
            "contexts": [
                {
                    "name": "lab",
                    "context": {"cluster": "lab", "user": name, "namespace": "default"},
                },
            ],
        });
        let kubeconfig = self.lab.write(&format!("{name}.kubeconfig"), config.to_string())?;
        Ok(Account {
            user: format!("system:serviceaccount:default:{name}"),
            kubeconfig,
            token_file,
        })
    }

    /// Every request that a user has made, oldest first. A watch counts once, when it starts.
    pub fn requests(&self, user: &str) -> Result<Vec<ApiRequest>> {
        let log = fs::read_to_string(self.lab.state().join("kube/audit.log"))?;
        // The last line may be half written.
        let events = log
            .lines()
            .filter(|line| line.contains(user))
            .filter_map(|line| serde_json::from_str(line).ok());
        let counts =
            |event: &Value| (event["verb"] == "watch") == (event["stage"] == "ResponseStarted");
        let own = events.filter(|event: &Value| event["user"]["username"] == user && counts(event));
        Ok(own.map(|event| ApiRequest::from_audit(&event)).collect())
    }

    /// The requests of a user that were not reads, refused ones included.
    pub fn writes(&self, user: &str) -> Result<Vec<ApiRequest>> {
        let mut requests = self.requests(user)?;
        requests.retain(|request| !["get", "list", "watch"].contains(&request.verb.as_str()));
        Ok(requests)
    }
}

impl ApiRequest {
    fn from_audit(event: &Value) -> Self {
        let object = |key: &str| event["objectRef"][key].as_str().unwrap_or_default().to_owned();
        let pod = &event["user"]["extra"]["authentication.kubernetes.io/pod-name"][0];
        Self {
            pod: pod.as_str().unwrap_or_default().to_owned(),
            verb: event["verb"].as_str().unwrap_or_default().to_owned(),
            resource: format!("{}/{}", object("resource"), object("subresource"))
                .trim_end_matches('/')
                .to_owned(),
            namespace: object("namespace"),
            name: object("name"),
            status: event["responseStatus"]["code"].as_u64().unwrap_or_default(),
        }
    }
}
