//! All three jobs acting on one cluster, while their process is killed again and again.

use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::e2e::idle::site::{App, Site};
use crate::e2e::rollout::fixture::{self, Executor};
use crate::e2e::rollout::search::{homes, watch_health, watch_overlaps};
use crate::harness::{Cpu, Kube, Lab, Launch, Leadsman, Search, Traffic, step, wait_for};

const LENGTH: Duration = Duration::from_secs(20 * 60);
const DATA: &str = "/apis/apps/v1/namespaces/default/statefulsets/search-data";
const FEWEST_NODES: u64 = 3;
const MOST_NODES: u64 = 4;
const THEIR_SETTING: (&str, &str) = ("cluster.routing.allocation.exclude._name", "retired-1");

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube(3)?;
    let search = kube.opensearch(FEWEST_NODES)?;
    search
        .put("/products", &json!({"settings": {"number_of_shards": 6, "number_of_replicas": 1}}))?;
    search.put("/_cluster/settings", &json!({"persistent": {THEIR_SETTING.0: THEIR_SETTING.1}}))?;
    search.wait_for_green()?;
    let site = Site::on(lab, kube.clone())?;
    let apps = [site.deploy("ada", 2)?, site.deploy("bob", 2)?];
    let cpu = kube.cpu("role=data", 30)?;
    let executor = Executor::install(lab, &kube, "default")?;

    let watches = [
        ("the search cluster is not red", watch_health(&search)),
        ("at most one node is cordoned", fixture::watch_cordons(&kube, 1)),
        ("no scale-down beside a drain", watch_overlaps(&kube, &search, homes(&kube)?)),
        ("the data nodes are within bounds", watch_bounds(&kube)),
        ("a visitor is served", visit(&apps)),
    ];
    let (indexing, acknowledged) = index(&search);
    let launch = site.leadsman("")?.args(&["--act", "es-scaling,node-upgrade,idle"]);
    let mut storm = Storm {
        launch,
        search: &search,
        kube: &kube,
        cpu: &cpu,
        revision: 1,
        sizes: vec![FEWEST_NODES],
    };
    let leadsman = storm.rage()?;

    for (what, watch) in watches {
        step(format!("{what}: {} times", watch.stop().all_succeeded()?));
    }
    let sleeps = (site.writes_to(&apps[0])? + site.writes_to(&apps[1])?) / 4;
    let resizes = storm.sizes.len() - 1;
    let upgrades = executor.runs()?.len();
    step(format!("{resizes} resizes, {upgrades} node upgrades and {sleeps} sleeps"));
    ensure!(
        resizes >= 2 && upgrades >= 3 && sleeps >= 2,
        "a job had too little to do for this to show anything"
    );

    // A fourth data node shares a machine, which rightly is not drained while it holds both copies
    // of a shard.
    cpu.set(5);
    storm.configure(false)?;
    fixture::wait_for_the_end(&leadsman, &storm.target())?;
    wait_for("nothing is left cordoned, excluded or stranded", 600, || {
        is_left_clean(&kube, &search, &apps)
    })?;
    indexing.stop();
    has_every_document(&search, &acknowledged.lock().expect("no panic under the lock"))
}

/// Keeps every job busy, and kills the process.
struct Storm<'a> {
    launch: Launch,
    search: &'a Search,
    kube: &'a Kube,
    cpu: &'a Cpu,
    revision: u32,
    /// Each size that the data nodes have had.
    sizes: Vec<u64>,
}

impl Storm<'_> {
    fn rage(&mut self) -> Result<Leadsman> {
        self.configure(true)?;
        let began = Instant::now();
        let mut random = fastrand::Rng::with_seed(1);
        for kills in 1.. {
            let mut leadsman = self.launch.start()?;
            let life = Instant::now() + Duration::from_secs(random.u64(35..80));
            while Instant::now() < life {
                self.give_work(&leadsman)?;
                sleep(Duration::from_secs(1));
            }
            let rows = leadsman.recommendations()?;
            leadsman.kill()?;
            step(format!(
                "kill {kills}, at {} and {}",
                rows["dataSets"][0]["reason"], rows["rollouts"][0]["reason"]
            ));
            if began.elapsed() >= LENGTH {
                break;
            }
        }
        self.launch.start()
    }

    fn give_work(&mut self, leadsman: &Leadsman) -> Result<()> {
        let rollout = leadsman.recommendations()?["rollouts"][0].take();
        ensure!(rollout["state"] != "halted", "{rollout}");
        if rollout["state"] == "complete" && rollout["target"] == self.target() {
            self.revision += 1;
            self.configure(true)?;
        }
        let size = size(self.kube)?;
        self.sizes.push(size);
        self.sizes.dedup();
        self.cpu.set(if size == FEWEST_NODES { 90 } else { 5 });
        Ok(())
    }

    fn target(&self) -> String {
        format!("r{}", self.revision)
    }

    fn configure(&self, may_sleep: bool) -> Result<()> {
        let mut config = fixture::config(&[&fixture::rollout(
            "os",
            &format!("{{revision: {}}}", self.target()),
        )?]);
        let pods = json!({"namespace": "default", "selector": "app=search"});
        config["clusters"] = json!([{"name": "search", "uri": self.search.url, "pods": pods}]);
        config["dataSets"] = json!([
            {
                "name": "products", "cluster": "search", "statefulSet": "default/search-data",
                "warmUp": "0s",
                "scaling": {
                    "minReplicas": FEWEST_NODES, "maxReplicas": MOST_NODES, "minIndexReplicas": 1,
                    "maxIndexReplicas": 1, "minShardsPerNode": 3, "maxShardsPerNode": 4,
                    "diskUsagePercentScaledownWatermark": 100,
                    "scaleUpThresholdDurationSeconds": 10, "scaleDownThresholdDurationSeconds": 10,
                    "scaleUpCooldownSeconds": 240, "scaleDownCooldownSeconds": 240,
                },
            },
        ]);
        let rule =
            json!({"name": "all", "idleAfter": "15s", "activity": {"scrape": {"port": 9115}}});
        config["idle"] = json!({"rules": Vec::from_iter(may_sleep.then_some(rule))});
        self.launch.clone().config(&config.to_string()).map(drop)
    }
}

fn size(kube: &Kube) -> Result<u64> {
    Ok(serde_json::from_value(kube.get(DATA)?["spec"]["replicas"].take())?)
}

fn watch_bounds(kube: &Kube) -> Traffic {
    let kube = kube.clone();
    Traffic::start(Duration::from_secs(1), move |_| {
        let size = size(&kube)?;
        ensure!((FEWEST_NODES..=MOST_NODES).contains(&size), "there are {size}");
        Ok(())
    })
}

/// A kill cuts the connections that the waker holds, so a visitor may have to try again.
fn visit(apps: &[App; 2]) -> Traffic {
    let apps = apps.clone();
    Traffic::start(Duration::from_secs(40), move |number| {
        let app = &apps[usize::from(number % 2 == 1)];
        wait_for(&format!("{} answers", app.namespace), 240, || {
            app.expect_answer(app.request("GET", "/visit"))
        })
    })
}

/// Also gives the ids that were acknowledged.
fn index(search: &Search) -> (Traffic, Arc<Mutex<Vec<String>>>) {
    let search = search.clone();
    let acknowledged = Arc::new(Mutex::new(Vec::new()));
    let shared = Arc::clone(&acknowledged);
    let traffic = Traffic::start(Duration::from_millis(300), move |number| {
        search.put(&format!("/products/_doc/{number}"), &json!({"number": number}))?;
        shared.lock().expect("no panic under the lock").push(number.to_string());
        Ok(())
    });
    (traffic, acknowledged)
}

fn has_every_document(search: &Search, ids: &[String]) -> Result<()> {
    search.wait_for_green()?;
    search.request("POST", "/products/_refresh").send()?.ok()?;
    let found =
        search.post("/products/_count", &json!({"query": {"ids": {"values": ids}}}))?["count"]
            .take();
    ensure!(
        !ids.is_empty() && found == ids.len(),
        "{found} of {} acknowledged documents are there",
        ids.len()
    );
    step(format!("all {found} acknowledged documents are there"));
    Ok(())
}

fn is_left_clean(kube: &Kube, search: &Search, apps: &[App]) -> Result<()> {
    fixture::ensure_left_clean(kube, &[])?;
    let settings = search.get("/_cluster/settings?flat_settings")?;
    ensure!(
        settings == json!({"persistent": {THEIR_SETTING.0: THEIR_SETTING.1}, "transient": {}}),
        "{settings}"
    );
    let index = search.get("/products/_settings/index.routing.allocation.enable")?;
    ensure!(index == json!({}), "{index}");
    let budgets =
        kube.list("/api/v1/namespaces/default/configmaps?labelSelector=leadsman/state=budget")?;
    let is_free = |budget: &Value| budget["data"]["state"] == r#"{"holder":null}"#;
    ensure!(budgets.len() == 1 && is_free(&budgets[0]), "{budgets:?}");
    for app in apps {
        let object = app.object()?;
        let is_awake = object["status"]["readyReplicas"] == 2 && app.route()?.is_none();
        ensure!(
            is_awake && object["metadata"]["annotations"]["leadsman/sleep"].is_null(),
            "{object}"
        );
    }
    Ok(())
}
