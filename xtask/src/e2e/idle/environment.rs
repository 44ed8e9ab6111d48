//! A whole preview environment, which sleeps and wakes as one.

use std::process::Command;
use std::thread;

use anyhow::{Result, ensure};

use super::site::{App, Site, answered, config, helm};
use super::traefik;
use crate::harness::{Lab, Launch, Leadsman, Run, holds_for, step, wait_until};

const NAMESPACE: &str = "pr-7";
const GATEWAY: &str = "pr-7-gateway";
const RULE: &str = "{name: previews, groupBy: namespace, idleAfter: 15s, activity: {podLog: {}}}";

/// A release of `xtask/lab/charts/preview`.
pub(crate) struct Preview<'a> {
    site: &'a Site,
    pub(crate) web: App,
    pub(crate) db: App,
}

pub(super) fn run(lab: &Lab) -> Result<()> {
    let site = Site::start(lab)?;
    let preview = Preview::deploy(&site, NAMESPACE, "enabled", "revision=1")?;
    let _traefik = traefik::start(lab, &[&traefik::gateway_flag(&site.kube)?])?;
    traefik::add_gateway(&site.kube, NAMESPACE)?;
    preview.web.wait_ready(1)?;
    let launch = site.leadsman(&config("", RULE))?.args(&["--act", "idle"]);
    let mut leadsman = launch.start()?;
    holds_for("a visitor keeps every member awake", 25, || {
        traefik::request(NAMESPACE, "GET", "/").send()?;
        Ok(preview.sizes()? == [1; 4])
    })?;

    wait_until("it falls asleep, although the worker calls", 240, || Ok(preview.web.size()? == 0))?;
    leadsman.kill()?;
    ensure!(matches!(preview.sizes()?, [1, 0, _, 0]), "the order of stopping is wrong");
    let leadsman = launch.start()?;
    preview.db.wait_asleep()?;
    ensure!(answered(&leadsman, "forwarded")? == 0.0 && preview.sizes()? == [0; 4]);
    step("after a kill while it falls asleep, the rest follows");

    for host in [NAMESPACE, GATEWAY] {
        traefik::wait_for_waker(host)?;
        expect_orders(host)?;
        ensure!(preview.sizes()?[..3] == [1; 3]);
        step(format!("one request for {host}.test wakes it and gets its data"));
        wait_until("the CronJob is resumed", 60, || Ok(preview.sizes()? == [1; 4]))?;
        preview.db.wait_asleep()?;
    }
    let freed = leadsman.metrics()?;
    for name in ["cpu_core", "memory_byte"] {
        let name = format!("leadsman_idle_freed_{name}_seconds_total");
        ensure!(freed.value(&name, &[("rule", "previews")])? > 0.0);
    }

    let _leadsman = kill_while_it_wakes(&preview, &launch, leadsman)?;
    let db = preview.db.url.replace("http://", "postgresql://lab@") + "/postgres";
    let orders = Command::new("psql").args([&db, "-Atc", "select item from orders"]).text()?;
    ensure!(orders.trim() == "two teas" && preview.sizes()?[..3] == [1; 3], "{orders}");
    step("psql wakes it, and its first connection succeeds");

    preview.db.wait_asleep()?;
    helm("preview", NAMESPACE, "revision=2")?;
    preview.web.wait_ready(1)?;
    ensure!(preview.sizes()? == [1; 4]);
    step("helm upgrade works while it sleeps, and wakes it");
    Ok(())
}

/// The request that was held dies with the process, but the wake that it began is finished.
fn kill_while_it_wakes(
    preview: &Preview<'_>,
    launch: &Launch,
    mut leadsman: Leadsman,
) -> Result<Leadsman> {
    traefik::wait_for_waker(NAMESPACE)?;
    thread::scope(|scope| {
        scope.spawn(|| expect_orders(NAMESPACE));
        wait_until("the database starts", 60, || Ok(preview.db.size()? == 1))?;
        leadsman.kill()
    })?;
    ensure!(preview.sizes()? == [1, 0, 0, 0], "the order of starting is wrong");
    // The Lease may take longer to pass than the rule's `idleAfter`.
    preview.db.annotate("leadsman/idle-after", Some("10m"))?;
    let leadsman = launch.start()?;
    wait_until("with no other request, the rest follows", 180, || Ok(preview.sizes()? == [1; 4]))?;
    wait_until("it serves its data", 60, || expect_orders(NAMESPACE).map(|()| true))?;
    preview.db.annotate("leadsman/idle-after", None)?;
    preview.db.wait_asleep()?;
    Ok(leadsman)
}

fn expect_orders(host: &str) -> Result<()> {
    let orders = traefik::request(host, "GET", "/orders").timeout(240).send()?.ok()?.text();
    ensure!(orders.trim() == "two teas", "{orders}");
    Ok(())
}

impl<'a> Preview<'a> {
    /// `opt` is the value of the namespace's label, and `values` are as for `helm --set`.
    pub(crate) fn deploy(
        site: &'a Site,
        namespace: &'static str,
        opt: &str,
        values: &str,
    ) -> Result<Self> {
        site.namespace(namespace, opt)?;
        helm("preview", namespace, values)?;
        let web = site.app(namespace, "deployments/web")?;
        Ok(Self { site, web, db: site.app(namespace, "statefulsets/db")? })
    }

    /// Those of the database, the web server and the worker, and 1 unless the CronJob is suspended.
    fn sizes(&self) -> Result<[u64; 4]> {
        let get = |group: &str, object: &str| {
            let namespace = self.web.namespace;
            self.site.kube.get(&format!("/apis/{group}/v1/namespaces/{namespace}/{object}"))
        };
        let worker = get("apps", "deployments/worker")?["spec"]["replicas"] == 1;
        let report = get("batch", "cronjobs/report")?["spec"]["suspend"] != true;
        Ok([self.db.size()?, self.web.size()?, worker.into(), report.into()])
    }
}
