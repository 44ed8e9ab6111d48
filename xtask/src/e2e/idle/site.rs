//! Copies of one application, each named `web` in a namespace of its own: nginx, with `leadsman
//! hits` on its log. Helm deploys them, and each has an Ingress for `NAMESPACE.test`.

use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::origin::{self, Origin};
use crate::harness::{
    Account, HOST, Kube, Lab, Launch, Leadsman, Rights, Run, http, wait_for, wait_until,
};

pub(super) const KEEP_AWAKE: &str = "leadsman/keep-awake";

pub(crate) struct Site {
    pub(crate) kube: Kube,
    pub(crate) origin: Origin,
    pub(crate) account: Account,
    lab: Lab,
}

#[derive(Clone)]
pub(crate) struct App {
    pub(crate) namespace: &'static str,
    /// Its Service.
    pub(crate) url: String,
    workload: String,
    kube: Kube,
}

/// A configuration with a reconcile each second, this waker, and these rules.
pub(crate) fn config(waker: &str, rules: &str) -> String {
    format!("interval: 1s\nidle:\n  waker: {{{waker}}}\n  rules: [{rules}]\n")
}

pub(crate) fn scraping_rule(keys: &str) -> String {
    format!("{{name: all, activity: {{scrape: {{port: 9115}}}}, {keys}}}")
}

/// Installs or upgrades a chart of `xtask/lab/charts`, as the release `web`. `values` are as for
/// `--set`, and add to those that the release has.
pub(crate) fn helm(chart: &str, namespace: &str, values: &str) -> Result<()> {
    let mut helm = Command::new("helm");
    helm.args(["upgrade", "--install", "--reuse-values", "web"]);
    helm.arg(Lab::source("charts").join(chart)).args(["--namespace", namespace, "--set", values]);
    helm.text().map(drop)
}

/// How many requests the waker has answered in this way.
pub(crate) fn answered(leadsman: &Leadsman, outcome: &str) -> Result<f64> {
    leadsman.metrics()?.value("leadsman_idle_waker_requests_total", &[("outcome", outcome)])
}

pub(crate) fn wait_held(leadsman: &Leadsman, requests: u32) -> Result<()> {
    wait_for(&format!("the waker holds {requests}"), 120, || {
        let held = leadsman.metrics()?.value("leadsman_idle_waker_held_requests", &[])?;
        ensure!(held == f64::from(requests), "it holds {held}");
        Ok(())
    })
}

impl Site {
    pub(crate) fn start(lab: &Lab) -> Result<Self> {
        Self::on(lab, lab.kube(1)?)
    }

    pub(crate) fn on(lab: &Lab, kube: Kube) -> Result<Self> {
        lab.share(&lab.binary()?, "leadsman")?;
        let account = kube.account("leadsman", Rights::Acting)?;
        Ok(Self { kube, origin: Origin::start()?, account, lab: lab.clone() })
    }

    pub(crate) fn leadsman(&self, config: &str) -> Result<Launch> {
        Ok(self.lab.leadsman().config(config)?.account(&self.account).env("POD_IP", HOST))
    }

    /// `opt` is the value of its label `leadsman/idle`.
    pub(crate) fn namespace(&self, name: &str, opt: &str) -> Result<()> {
        let metadata = json!({"name": name, "labels": {"leadsman/idle": opt, "team": name}});
        let object = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata});
        self.kube.apply(&object.to_string())
    }

    /// A workload that is there already, such as `statefulsets/db`, with a Service of its name.
    pub(crate) fn app(&self, namespace: &'static str, workload: &str) -> Result<App> {
        let name = workload.rsplit('/').next().unwrap_or_default();
        let url = self.kube.service_url(namespace, name)?;
        Ok(App { namespace, url, workload: workload.to_owned(), kube: self.kube.clone() })
    }

    /// A Deployment that has opted in.
    pub(crate) fn deploy(&self, namespace: &'static str, replicas: u32) -> Result<App> {
        self.deploy_as(namespace, "Deployment", replicas, "enabled", 0)
    }

    /// `opt` is the value of the namespace's label. Each pod takes `start_up` seconds before it
    /// listens.
    pub(crate) fn deploy_as(
        &self,
        namespace: &'static str,
        kind: &str,
        replicas: u32,
        opt: &str,
        start_up: u32,
    ) -> Result<App> {
        let temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
            .map(|kind| format!("{kind}_temp_path /tmp/{kind};"));
        let nginx = format!(
            "daemon off; master_process off; pid /tmp/pid; events {{ worker_connections 1024; }}
             http {{ {} access_log /tmp/access.log; client_max_body_size 0;
               server {{ listen 8080; location / {{
                 proxy_pass http://{HOST}:{}; proxy_http_version 1.1;
                 proxy_set_header X-App {namespace}; proxy_set_header Host $http_host;
                 proxy_set_header Upgrade $http_upgrade; }} }} }}",
            temporary.join(" "),
            origin::PORT,
        );
        self.lab.write(&format!("{namespace}.conf"), nginx)?;
        self.namespace(namespace, opt)?;
        let values = format!("kind={kind},replicas={replicas},startUp={start_up}");
        helm("app", namespace, &values)?;
        self.app(namespace, &format!("{}s/web", kind.to_lowercase()))
    }

    /// How often Leadsman has changed the application's workload. A change of size takes two
    /// writes, since the second gives up the field.
    pub(crate) fn writes_to(&self, app: &App) -> Result<usize> {
        let writes = self.kube.writes(&self.account.user)?;
        let own = writes.iter().filter(|write| {
            write.namespace == app.namespace && app.workload.starts_with(&write.resource)
        });
        Ok(own.filter(|write| write.status == 200).count())
    }
}

impl App {
    pub(crate) fn patch(&self, patch: &Value) -> Result<Value> {
        self.kube.patch(&self.path(), patch)
    }

    /// Sets an annotation of its workload, or removes it.
    pub(crate) fn annotate(&self, key: &str, value: Option<&str>) -> Result<()> {
        self.patch(&json!({"metadata": {"annotations": {key: value}}})).map(drop)
    }

    pub(crate) fn object(&self) -> Result<Value> {
        self.kube.get(&self.path())
    }

    pub(crate) fn size(&self) -> Result<u64> {
        self.object()?["spec"]["replicas"].as_u64().context("it has no size")
    }

    pub(crate) fn pods(&self) -> Result<Vec<Value>> {
        self.kube.list(&format!("/api/v1/namespaces/{}/pods", self.namespace))
    }

    /// The address and port that Leadsman's EndpointSlice gives, if there is one.
    pub(crate) fn route(&self) -> Result<Option<String>> {
        let slices = self.kube.list(&format!(
            "/apis/discovery.k8s.io/v1/namespaces/{}/endpointslices",
            self.namespace
        ))?;
        let own = slices.iter().find(|slice| slice["metadata"]["name"] == "web-leadsman");
        let address = |slice: &Value| {
            slice["endpoints"][0]["addresses"][0].as_str().unwrap_or_default().to_owned()
        };
        Ok(own.map(|slice| format!("{}:{}", address(slice), slice["ports"][0]["port"])))
    }

    pub(crate) fn wait_ready(&self, replicas: u64) -> Result<()> {
        self.kube.wait_ready(self.namespace, &self.workload, replicas)
    }

    /// Waits until its size is zero and its pods are gone.
    pub(crate) fn wait_asleep(&self) -> Result<()> {
        wait_until(&format!("{} is asleep", self.namespace), 240, || {
            Ok(self.size()? == 0
                && self.pods()?.iter().all(|pod| pod["status"]["phase"] == "Succeeded"))
        })
    }

    /// Waits until a probe of its Service, which wakes nothing, is answered by a waker.
    pub(crate) fn wait_for_waker(&self) -> Result<()> {
        wait_until(&format!("a waker answers for {}", self.namespace), 180, || {
            let reply = http::request("GET", &format!("{}/healthz", self.url)).timeout(3).send()?;
            Ok(reply.status == 503 && reply.header("leadsman-waker").is_some())
        })
    }

    /// Sends a request, which must be answered by this application.
    pub(crate) fn expect_answer(&self, request: http::Request) -> Result<()> {
        let page = request.timeout(240).send()?.ok()?.text();
        ensure!(
            page.starts_with(&format!("<p>{}</p>", self.namespace)),
            "{} got {page}",
            self.namespace
        );
        Ok(())
    }

    pub(crate) fn request(&self, method: &str, target: &str) -> http::Request {
        http::request(method, &format!("{}{target}", self.url))
    }

    /// Waits until its row in the recommendations has this reason, and gives the row.
    pub(crate) fn wait_reason(&self, leadsman: &Leadsman, reason: &str) -> Result<Value> {
        wait_for(&format!("{} has the reason {reason}", self.namespace), 180, || {
            let all = leadsman.recommendations()?;
            let row = all["apps"].as_array().into_iter().flatten().find(|row| {
                row["namespace"] == self.namespace
                    && row["name"].as_str().is_some_and(|name| self.workload.ends_with(name))
            });
            row.filter(|row| row["reason"] == reason).cloned().with_context(|| all.to_string())
        })
    }

    fn path(&self) -> String {
        format!("/apis/apps/v1/namespaces/{}/{}", self.namespace, self.workload)
    }
}
