//! Leadsman acts on what the kubelets and OpenSearch measure, and the effect is measured in turn.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::load::{self, Customers};
use crate::harness::{
    Kube, KubeletCpu, Lab, Leadsman, Rights, Search, holds_for, step, wait_for, wait_until,
};

/// Small, so that five nodes fit on a machine with two cores.
const MILLICORES: u32 = 200;
const TARGET: f64 = 60.0;
const IDLE_INDICES: usize = 6;

const CONFIG: &str = "
interval: 5s
clusters: [{name: search, uri: 'http://198.18.255.20:9200', timeout: 30s}]
dataSets:
  - name: products
    cluster: search
    statefulSet: default/search-data
    warmUp: 45s
    scaling:
      policy: target
      targetCPU: 60
      minReplicas: 2
      maxReplicas: 5
      maxIndexReplicas: 4
      scaleUpThresholdDurationSeconds: 20s
      scaleDownThresholdDurationSeconds: 2m
      scaleDownCooldownSeconds: 0
      # The nodes share the machine's disk.
      diskUsagePercentScaledownWatermark: 0
      targetDiskPercent: 0
";

struct Site {
    kube: Kube,
    search: Search,
    cpu: KubeletCpu,
}

/// What the nodes and the customers saw over some time.
struct Measured {
    /// In percent of each node's limit, the busiest first.
    cpu: Vec<f64>,
    searches_a_second: f64,
    mean_latency: Duration,
    slow_latency: Duration,
}

pub(super) fn run(lab: &Lab) -> Result<()> {
    let site = Site::open(lab)?;
    let logging = load::writer(&site.search, "logs", 1, Duration::from_secs(2));
    let customers = Customers::start(&site.search, "products", 5.0);
    let before = site.load_until_busy(&customers)?;

    let account = site.kube.account("leadsman", Rights::Acting)?;
    let launch = lab.leadsman().config(CONFIG)?.account(&account);
    let leadsman = launch.args(&["--act", "es-scaling"]).start()?;
    let growth = wait_for("it grows for the searches", 300, || {
        let row = row(&leadsman)?;
        ensure!(row["direction"] == "up" && row["nodes"].as_u64() > Some(2), "{row}");
        Ok(row)
    })?;
    step(&growth["explanation"]);
    step(&growth["indexLoads"][0]);
    ensure!(growth["indexLoads"][0]["name"] == "products", "{growth}");
    let [change] = &growth["replicaChanges"].as_array().context("no changes")?[..] else {
        anyhow::bail!("one index's replicas should change: {growth}");
    };
    ensure!(change["index"] == "products", "{change}");

    let (settled, after) = site.settle(&leadsman, &customers)?;
    let nodes = site.nodes()?;
    step(format!(
        "on {nodes} nodes with {} replicas the busiest is at {:.0}%; it predicted {:.0}% for {} \
         nodes, and now has {:.0}%",
        site.replicas("products")?,
        after.cpu[0],
        number(&growth["predictedCpuPercent"])?,
        growth["nodes"],
        number(&settled["predictedCpuPercent"])?,
    ));
    ensure!(nodes > 2 && site.replicas("products")? > 1 && site.replicas("logs")? == 0);
    ensure!(after.searches_a_second > 0.85 * before.searches_a_second, "the load has fallen");
    ensure!(after.cpu[0] < 0.85 * before.cpu[0] && after.cpu[0] < 1.1 * TARGET, "CPU is high");
    ensure!(after.mean_latency < before.mean_latency, "the searches are no faster");

    step(format!("all {} searches succeeded", customers.stop()?));
    wait_for("it has come back down", 900, || {
        let row = row(&leadsman)?;
        ensure!(site.nodes()? == 2 && row["step"].is_null(), "{row}");
        Ok(())
    })?;
    ensure!(site.replicas("products")? == 1);
    logging.stop().all_succeeded()?;
    site.writes_add_no_replica(&leadsman)
}

impl Site {
    fn open(lab: &Lab) -> Result<Self> {
        // The kubelet's default. The lab's own is longer, to save CPU.
        lab.write("kubelet-housekeeping", "10s")?;
        let kube = lab.kube(1)?;
        let search = kube.limited_opensearch(2, MILLICORES)?;
        let cpu = kube.kubelet_cpu("role=data")?;
        for number in 0..IDLE_INDICES {
            let settings = json!({"hidden": true, "auto_expand_replicas": "0-1"});
            search.put(&format!("/.internal-{number}"), &json!({"settings": settings}))?;
        }
        load::stock(&search, "products", json!({"number_of_replicas": 1}), 400)?;
        let logs =
            json!({"number_of_shards": 2, "number_of_replicas": 0, "refresh_interval": "10s"});
        load::stock(&search, "logs", logs, 0)?;
        Ok(Self { kube, search, cpu })
    }

    /// Finds the rate of searches that this machine's two nodes carry well above the target.
    fn load_until_busy(&self, customers: &Customers) -> Result<Measured> {
        let mut rate = 5.0;
        for _ in 0..8 {
            let measured = self.measure(customers, 30)?;
            let mean = measured.cpu.iter().sum::<f64>() / 2.0;
            if (74.0..96.0).contains(&mean) && measured.searches_a_second > 0.9 * rate {
                return Ok(measured);
            }
            rate = measured.searches_a_second * (88.0 / mean).min(3.0);
            customers.set_rate(rate);
        }
        anyhow::bail!(
            "no rate of searches keeps the nodes between 74% and 96%; is the machine too busy?"
        )
    }

    /// Waits until a whole minute has passed at one size, and measures that minute.
    fn settle(&self, leadsman: &Leadsman, customers: &Customers) -> Result<(Value, Measured)> {
        for _ in 0..4 {
            let first = wait_for("it rests at a larger size", 900, || {
                let row = row(leadsman)?;
                let is_warm = leadsman.metrics()?.value("leadsman_scaling_load_nodes", &[]).is_ok();
                let is_cool = number(&row["busiestCpuPercent"])? <= TARGET;
                ensure!(row["step"].is_null() && is_warm && is_cool, "{row}");
                Ok(row)
            })?;
            let measured = self.measure(customers, 60)?;
            let last = row(leadsman)?;
            if last["step"].is_null() && last["currentNodes"] == first["currentNodes"] {
                return Ok((last, measured));
            }
        }
        anyhow::bail!("it does not come to rest")
    }

    fn writes_add_no_replica(&self, leadsman: &Leadsman) -> Result<()> {
        let writers = [0, 1].map(|_| load::writer(&self.search, "logs", 20, Duration::ZERO));
        let busy = wait_for("the writes take the nodes over the target", 300, || {
            let row = row(leadsman)?;
            let logs = &row["indexLoads"][0];
            ensure!(logs["name"] == "logs" && number(&logs["indexingLoad"])? > 1.2, "{row}");
            ensure!(row["reason"] == "at-ceiling" || row["direction"] == "up", "{row}");
            Ok(row)
        })?;
        step(&busy["explanation"]);
        holds_for("no index gets a replica", 45, || {
            let is_advised = row(leadsman)?["replicaChanges"] != json!([]);
            Ok(!is_advised && self.replicas("logs")? == 0 && self.replicas("products")? == 1)
        })?;
        writers.into_iter().try_for_each(|writer| writer.stop().all_succeeded().map(drop))
    }

    fn measure(&self, customers: &Customers, seconds: i64) -> Result<Measured> {
        let stale = self.cpu.counters();
        let have_advanced = |since: &std::collections::BTreeMap<String, (i64, f64)>, millis| {
            let now = self.cpu.counters();
            let advanced = |(pod, at): (&String, &(i64, f64))| {
                now.get(pod).is_none_or(|now| now.0 - at.0 >= millis)
            };
            Ok(!since.is_empty() && since.iter().all(advanced))
        };
        wait_until("the kubelet has read the pods anew", 120, || have_advanced(&stale, 1))?;
        let first = self.cpu.counters();
        let began = Instant::now();
        customers.take_latencies();
        wait_until("the measurement is over", 240, || have_advanced(&first, 1000 * seconds))?;
        let latencies = customers.take_latencies();
        ensure!(!latencies.is_empty(), "no search was answered");
        let cpu = self.cpu.counters().into_iter().filter_map(|(pod, (millis, used))| {
            let (since, earlier) = first.get(&pod)?;
            Some(1e8 * (used - earlier) / (millis - since) as f64 / f64::from(MILLICORES))
        });
        let mut measured = Measured {
            cpu: cpu.collect(),
            searches_a_second: latencies.len() as f64 / began.elapsed().as_secs_f64(),
            mean_latency: latencies.iter().sum::<Duration>() / latencies.len() as u32,
            slow_latency: latencies[latencies.len() * 95 / 100],
        };
        measured.cpu.sort_by(|a, b| b.total_cmp(a));
        step(format!(
            "{:.1} searches a second take {:.0?} on average and {:.0?} at the 95th percentile; CPU \
             is {:.0?}%",
            measured.searches_a_second, measured.mean_latency, measured.slow_latency, measured.cpu
        ));
        Ok(measured)
    }

    fn nodes(&self) -> Result<u64> {
        let set = self.kube.get("/apis/apps/v1/namespaces/default/statefulsets/search-data")?;
        set["spec"]["replicas"].as_u64().context("no size")
    }

    fn replicas(&self, index: &str) -> Result<u32> {
        let reply = self.search.get(&format!("/{index}/_settings?flat_settings=true"))?;
        let count = reply[index]["settings"]["index.number_of_replicas"].as_str();
        Ok(count.context("no replica count")?.parse()?)
    }
}

pub(super) fn row(leadsman: &Leadsman) -> Result<Value> {
    Ok(leadsman.recommendations()?["dataSets"][0].take())
}

pub(super) fn number(value: &Value) -> Result<f64> {
    value.as_f64().with_context(|| format!("{value} is no number"))
}
