//! Leadsman as the chart's two pods: advising, then acting in one job at a time.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::helm::{self, NAME, USER, helm};
use super::image;
use crate::harness::{Kube, Lab, Metrics, Search, http, step, wait_for, wait_until};

const CONFIG: &str = r#"
interval: 2s
clusters:
  - name: search
    uri: http://198.18.255.20:9200
    pods: {namespace: default, selector: app=search}
    username: leadsman
    passwordFile: /etc/leadsman/secrets/login/password
    timeout: 30s
dataSets:
  - name: products
    cluster: search
    statefulSet: default/search-data
    warmUp: 1s
    scaling:
      {minReplicas: 1, maxReplicas: 2, minIndexReplicas: 0, maxIndexReplicas: 0,
       minShardsPerNode: 1, maxShardsPerNode: 2,
       scaleUpCPUBoundary: 60, scaleUpThresholdDurationSeconds: 4, scaleUpCooldownSeconds: 4,
       scaleDownCPUBoundary: 20, scaleDownThresholdDurationSeconds: 4, scaleDownCooldownSeconds: 4,
       diskUsagePercentScaledownWatermark: 0}
rollouts:
  - name: kubelet
    target: {kubeletVersion: v1.34.3}
    executor:
      image: lab.local/busybox:1
      command: [sh, -c, 'echo 1.34 >/nodes/$NODE_NAME/kubelet-version']
      volumes: [{name: nodes, hostPath: {path: /run/lab-nodes}}]
      volumeMounts: [{name: nodes, mountPath: /nodes}]
idle:
  rules:
    - {name: notebooks, workloadSelector: app=notebook, idleAfter: 15s,
       activity: {scrape: {port: 9115}}}
"#;

/// An application with `leadsman hits` beside it, from the same image.
const NOTEBOOK: &str = r#"
apiVersion: apps/v1
kind: Deployment
metadata: {name: notebook, labels: &labels {app: notebook}}
spec:
  selector: {matchLabels: *labels}
  template:
    metadata: {labels: *labels}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
        - name: web
          image: lab.local/busybox:1
          command: [sh, -c, 'touch /logs/access.log; echo awake >/tmp/index.html;
                             exec httpd -f -p 8080 -h /tmp']
          ports: [{name: http, containerPort: 8080}]
          readinessProbe: {httpGet: {port: http}, periodSeconds: 1, timeoutSeconds: 5}
          volumeMounts: &mounts [{name: logs, mountPath: /logs}]
        - {name: hits, image: "IMAGE", args: [hits, /logs/access.log], volumeMounts: *mounts}
      volumes: [{name: logs, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata: {name: notebook}
spec: {selector: {app: notebook}, ports: [{name: http, port: 80, targetPort: http}]}
"#;

struct Release {
    kube: Kube,
    values: Value,
}

pub(super) fn run(lab: &Lab) -> Result<()> {
    let archive = image::build(lab)?;
    let kube = lab.kube(2)?;
    kube.import_image(&archive)?;
    helm::make_namespace(&kube)?;
    kube.kubectl(&format!(
        "--namespace {NAME} create secret generic login --from-literal password=hush"
    ))?;
    kube.kubectl("label namespace default leadsman/idle=enabled")?;
    kube.apply(&NOTEBOOK.replace("IMAGE", &format!("{}:{}", image::REPOSITORY, image::TAG)))?;
    let search = kube.opensearch(1)?;
    search
        .put("/products", &json!({"settings": {"number_of_shards": 2, "number_of_replicas": 0}}))?;
    search.post("/products/_doc?refresh=true", &json!({"name": "lead line"}))?;

    let config: Value = serde_saphyr::from_str(CONFIG)?;
    let values = json!({
        "image": {"repository": image::REPOSITORY}, "replicaCount": 2, "secrets": ["login"],
        "config": config,
    });
    let mut release = Release { kube, values };
    release.advises_then_scales(&search)?;
    release.sleeps_wakes_and_releases()?;
    release.upgrades_nodes()?;
    release.survives_a_wrong_configuration()?;
    helm::uninstall()
}

impl Release {
    /// Gives the pods these jobs, and waits until only the new pods are left.
    fn act(&mut self, jobs: &[&str]) -> Result<()> {
        self.none_was_refused()?;
        self.values["act"] = json!(jobs);
        helm(&["upgrade", "--install", "--wait", "--timeout=10m", NAME], &self.values)?;
        self.kube.wait_ready(NAME, "deployments/leadsman", 2)?;
        wait_until(&format!("two pods run with act {jobs:?}"), 120, || Ok(self.pods()?.len() == 2))
    }

    fn pods(&self) -> Result<Vec<Value>> {
        self.kube.list(&format!("/api/v1/namespaces/{NAME}/pods"))
    }

    fn get(&self, path: &str) -> Result<http::Reply> {
        http::request("GET", &(self.kube.service_url(NAME, NAME)? + path)).timeout(5).send()?.ok()
    }

    fn recommendations(&self) -> Result<Value> {
        self.get("/api/v1/recommendations")?.json()
    }

    /// A metric's sum over the pods.
    fn sum(&self, metric: &str) -> Result<f64> {
        let of_pod = |pod: &Value| {
            let address = pod["status"]["podIP"].as_str().context("no address")?;
            Ok(Metrics::scrape(&format!("http://{address}:9114/metrics"))?.sum(metric, &[]))
        };
        self.pods()?.iter().map(of_pod).sum()
    }

    fn size(&self, workload: &str) -> Result<Value> {
        Ok(self.kube.get(&format!("/apis/apps/v1/namespaces/default/{workload}"))?["spec"]
            ["replicas"]
            .take())
    }

    /// Runs the binary in a pod, as docs/install.md says.
    fn exec(&self, words: &str) -> Result<String> {
        self.kube.kubectl(&format!(
            "-n {NAME} exec deploy/{NAME} -- leadsman {words} --config \
             /etc/leadsman/config/leadsman.yaml"
        ))
    }

    /// Helm takes a dropped job's rights away before its pods have gone, so only the present pods'
    /// requests count.
    fn none_was_refused(&self) -> Result<()> {
        let mut requests = self.kube.requests(USER)?;
        let pods = self.pods()?;
        requests.retain(|request| {
            request.status == 403 && pods.iter().any(|pod| pod["metadata"]["name"] == request.pod)
        });
        ensure!(requests.is_empty(), "the chart lacks rights: {requests:?}");
        Ok(())
    }

    fn advises_then_scales(&mut self, search: &Search) -> Result<()> {
        let cpu = self.kube.cpu("role=data", 90)?;
        self.act(&[])?;
        wait_for("it advises in all three jobs", 180, || {
            let advice = self.recommendations()?;
            let set = &advice["dataSets"][0];
            let rollout = &advice["rollouts"][0];
            let app = &advice["apps"][0];
            let nodes = rollout["nodes"].as_array().map(Vec::len);
            ensure!(
                set["nodes"] == 2 && nodes == Some(2) && app["recommendation"] == "sleep",
                "{advice}"
            );
            Ok(())
        })?;
        ensure!(self.get("/metrics")?.text().contains("elasticsearch_cluster_health_status"));
        ensure!(self.exec("plan")?.contains("products"));
        let requests = self.kube.requests(USER)?;
        let writes = self.kube.writes(USER)?;
        ensure!(
            requests.iter().any(|request| !request.pod.is_empty()),
            "the audit log names no pod"
        );
        ensure!(writes.is_empty(), "it wrote while advising: {writes:?}");

        self.act(&["es-scaling"])?;
        wait_until("one of the two leads", 120, || Ok(self.sum("leadsman_leader")? == 1.0))?;
        self.kube.wait_ready("default", "statefulsets/search-data", 2)?;
        search.wait_for_nodes(3)?;
        cpu.set(5);
        self.kube.wait_ready("default", "statefulsets/search-data", 1)?;
        wait_until("the scale-down is over", 180, || {
            Ok(self.sum("leadsman_scaling_in_progress")? == 0.0)
        })?;
        search.wait_for_green()?;
        ensure!(search.get("/products/_count")?["count"] == 1, "the document is lost");
        ensure!(self.size("deployments/notebook")? == 1, "a job that only advises has acted");
        self.exec("pause products")?;
        self.exec("resume products")?;
        Ok(())
    }

    fn sleeps_wakes_and_releases(&mut self) -> Result<()> {
        self.values["config"]["clusters"] = json!([]);
        self.values["config"]["dataSets"] = json!([]);
        self.act(&["idle"])?;
        self.kube.kubectl("delete statefulsets --all --wait=false")?;
        let asleep = |release: &Self| {
            wait_until("the notebook sleeps", 180, || {
                Ok(release.kube.list("/api/v1/pods?labelSelector=app=notebook")?.is_empty())
            })
        };
        asleep(self)?;
        let reply = http::request("GET", &self.kube.service_url("default", "notebook")?)
            .timeout(180)
            .send()?
            .ok()?;
        ensure!(reply.text() == "awake\n", "{reply:?}");
        step("a request to its Service wakes it, and is answered");
        asleep(self)?;

        self.values["rbac"] = json!({"alsoGrant": ["idle"]});
        self.act(&[])?;
        wait_until("the sleeper is an orphan", 120, || Ok(self.sum("leadsman_orphans")? > 0.0))?;
        self.exec("release")?;
        ensure!(self.size("deployments/notebook")? == 1, "`release` left it asleep");
        self.kube.kubectl("delete deployment notebook")?;
        self.values["rbac"] = json!({});
        Ok(())
    }

    fn upgrades_nodes(&mut self) -> Result<()> {
        // The executor mounts a host path, which the release's own namespace forbids.
        self.values["config"]["stateNamespace"] = "default".into();
        let earlier = self.kube.writes(USER)?.len();
        self.act(&["node-upgrade"])?;
        wait_for("both workers are upgraded, although Leadsman runs on them", 600, || {
            let rollout = &self.recommendations()?["rollouts"][0];
            ensure!(rollout["state"] == "complete", "{rollout}");
            Ok(())
        })?;
        for name in ["worker-1", "worker-2"] {
            let node = self.kube.get(&format!("/api/v1/nodes/{name}"))?;
            let version = &node["status"]["nodeInfo"]["kubeletVersion"];
            ensure!(
                version == "v1.34.3" && node["spec"]["unschedulable"] != true,
                "{name}: {version} {}",
                node["spec"]
            );
        }
        let writes = self.kube.writes(USER)?.split_off(earlier);
        ensure!(
            writes.iter().any(|write| write.resource == "pods/eviction" && write.namespace == NAME)
        );
        let refused: Vec<_> = writes
            .iter()
            .filter(|write| write.status == 403 && write.resource != "leases")
            .collect();
        ensure!(refused.is_empty(), "the chart lacks rights: {refused:?}");
        self.none_was_refused()
    }

    fn survives_a_wrong_configuration(&mut self) -> Result<()> {
        self.values["config"]["intervall"] = "2s".into();
        helm::install(&self.values)?;
        wait_until("a new pod's status names the wrong key", 180, || {
            let names_it =
                |pod: &Value| pod["status"]["containerStatuses"].to_string().contains("intervall");
            Ok(self.pods()?.iter().any(names_it))
        })?;
        let status = &self
            .kube
            .get(&format!("/apis/apps/v1/namespaces/{NAME}/deployments/{NAME}"))?["status"];
        ensure!(status["readyReplicas"].as_u64() >= Some(2), "an old pod has gone: {status}");
        Ok(())
    }
}
