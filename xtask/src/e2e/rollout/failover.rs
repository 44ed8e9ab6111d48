//! Two replicas, with a fault in the middle of each node. Then a surge, and an executor that hangs.

use anyhow::{Result, bail, ensure};
use serde_json::{Value, json};

use super::fixture::{self, Executor, cordoned, wait_for_reason, with};
use crate::harness::{
    Account, Kube, Lab, Launch, Leadsman, Rights, Traffic, holds_for, step, wait_for, wait_until,
};

/// A drain leaves it alone, and the built-in tests wait for it.
const AGENT: &str = "---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {
  selector: {matchLabels: {app: agent}}, template: {metadata: {labels: {app: agent}}, spec: {
    terminationGracePeriodSeconds: 0, containers: [{name: main, image: 'lab.local/busybox:1'}]}}}}
";

struct Replica {
    account: Account,
    launch: Launch,
    server: Leadsman,
}

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube(3)?;
    kube.apply(AGENT)?;
    let traffic = Traffic::get(&fixture::estate(&kube)?);
    let executor = Executor::install(lab, &kube, "default")?;
    let test = "tests: [{image: 'lab.local/busybox:1', command: [test, -n, $(NODE_ADDRESS)]}]";
    let rollout = with(&fixture::rollout("os", "{revision: first}")?, test)?;
    let cordons = fixture::watch_cordons(&kube, 1);
    let mut replicas = kill_the_leader_in_an_executor(lab, &kube, &executor, &rollout)?;

    freeze_in_a_drain(&kube, &executor, &mut replicas)?;
    step(format!("{} requests, and none failed", traffic.stop().all_succeeded()?));
    let node = executor.wait_for_run(3)?;
    lose_the_api_server(&kube, &replicas[0].server)?;
    register_anew(&kube, &node, &executor, &replicas[0].server)?;

    fixture::wait_for_the_end(&replicas[0].server, "first")?;
    cordons.stop().all_succeeded()?;
    fixture::ensure_left_clean(&kube, &[])?;
    ensure!(
        executor.runs()? == ["worker-2 first", "worker-3 first", "worker-1 first"],
        "{:?}",
        executor.runs()?
    );
    ensure_each_node_was_tested(&kube)?;

    let [survivor, mut spare] = replicas;
    spare.server.terminate()?;
    surge(&kube, &survivor)?;
    hang(&executor, &survivor)
}

/// The first fault of [`run`] alone, on one node.
pub(super) fn leader(lab: &Lab) -> Result<()> {
    let kube = lab.kube(1)?;
    let executor = Executor::install(lab, &kube, "default")?;
    let rollout = fixture::rollout("os", "{revision: first}")?;
    let [replica, _other] = kill_the_leader_in_an_executor(lab, &kube, &executor, &rollout)?;
    fixture::wait_for_the_end(&replica.server, "first")?;
    ensure!(executor.runs()? == ["worker-1 first"], "{:?}", executor.runs()?);
    fixture::ensure_left_clean(&kube, &[])
}

fn kill_the_leader_in_an_executor(
    lab: &Lab,
    kube: &Kube,
    executor: &Executor,
    rollout: &Value,
) -> Result<[Replica; 2]> {
    executor.hold(true)?;
    let start = |name| -> Result<Replica> {
        let account = kube.account(name, Rights::Acting)?;
        let launch = lab.leadsman().config(&fixture::config(&[rollout]).to_string())?;
        let launch = launch.account(&account).args(&["--act", "node-upgrade"]);
        Ok(Replica { server: launch.start()?, account, launch })
    };
    let mut replicas = [start("one")?, start("two")?];
    executor.wait_for_run(1)?;
    let [leader, other] = by_rank(&mut replicas)?;
    leader.server.kill()?;
    wait_until("the other replica takes over from a dead leader", 120, || other.leads())?;
    leader.server = leader.launch.start()?;
    executor.hold(false)?;
    Ok(replicas)
}

impl Replica {
    fn leads(&self) -> Result<bool> {
        Ok(self.server.metrics()?.value("leadsman_leader", &[])? == 1.0)
    }
}

/// The leader, and then the other.
fn by_rank([first, second]: &mut [Replica; 2]) -> Result<[&mut Replica; 2]> {
    let first_leads =
        wait_for("exactly one replica leads", 120, || match (first.leads()?, second.leads()?) {
            (first, second) if first != second => Ok(first),
            both => bail!("{both:?}"),
        })?;
    Ok(if first_leads { [first, second] } else { [second, first] })
}

/// The leader sleeps from the second node's cordon until the third node's executor runs, and leaves
/// that one held.
fn freeze_in_a_drain(kube: &Kube, executor: &Executor, replicas: &mut [Replica; 2]) -> Result<()> {
    let wait_for_cordon = |node: &str| {
        wait_until(&format!("{node} is cordoned"), 600, || Ok(cordoned(kube)? == [node]))
    };
    wait_for_cordon("worker-3")?;
    let [leader, other] = by_rank(replicas)?;
    leader.server.signal("STOP")?;
    wait_until("the other replica takes over from a frozen leader", 120, || other.leads())?;
    wait_for_cordon("worker-1")?;
    executor.hold(true)?;
    executor.wait_for_run(3)?;

    let before = kube.writes(&leader.account.user)?.len();
    leader.server.signal("CONT")?;
    wait_for_reason(&leader.server, "job-running")?;
    holds_for("the thawed replica stands by", 6, || Ok(!leader.leads()? && other.leads()?))?;
    // A request that was on its way at the freeze may still arrive. Its precondition must refuse
    // it.
    let mut late = kube.writes(&leader.account.user)?.split_off(before);
    late.retain(|write| write.status < 300 && write.resource != "events");
    ensure!(late.is_empty(), "the thawed replica wrote {late:?}");
    Ok(())
}

fn lose_the_api_server(kube: &Kube, leadsman: &Leadsman) -> Result<()> {
    let outage = |begin: &dyn Fn() -> Result<()>, end: &dyn Fn() -> Result<()>| {
        begin()?;
        let row = wait_for_reason(leadsman, "source-down")?;
        ensure!(row["state"].is_null() && row["next"] == json!([]), "{row}");
        ensure!(
            leadsman.metrics()?.value("leadsman_source_up", &[("source", "kubernetes")])? == 0.0
        );
        end()?;
        wait_for_reason(leadsman, "job-running").map(drop)
    };
    outage(&|| kube.signal_api("STOP"), &|| kube.signal_api("CONT"))?;
    outage(&|| kube.stop_api(), &|| kube.start_api())
}

/// As when an executor installs the machine afresh: its node comes back with no cordon and no mark.
fn register_anew(kube: &Kube, node: &str, executor: &Executor, leadsman: &Leadsman) -> Result<()> {
    kube.kubelet(node, "stop")?;
    kube.kubectl(&format!("delete node {node}"))?;
    executor.hold(false)?;
    wait_for_reason(leadsman, "node-absent")?;
    kube.kubelet(node, "start")
}

fn ensure_each_node_was_tested(kube: &Kube) -> Result<()> {
    let jobs = kube.list(fixture::JOBS)?;
    let passed = jobs.iter().filter(|job| job["status"]["succeeded"] == 1);
    let places: Vec<_> =
        passed.filter_map(|job| job["spec"]["template"]["spec"]["nodeName"].as_str()).collect();
    ensure!(places == ["worker-1", "worker-2", "worker-3"], "tests passed on {places:?}");
    Ok(())
}

/// With `maxUnavailable: 0`, two of the three workers are in service at every moment.
fn surge(kube: &Kube, replica: &Replica) -> Result<()> {
    kube.wait_ready("default", "deployments/web", 3)?;
    kube.patch("/api/v1/nodes/worker-3", &json!({"metadata": {"labels": {"pool": "standby"}}}))?;
    kube.kubectl("drain worker-3 --ignore-daemonsets --timeout 300s")?;
    let cordons = fixture::watch_cordons(kube, 1);
    let limits = "{maxUnavailable: 0, maxSurge: 1, standbySelector: pool=standby}";
    let rollout: Value = with(&fixture::rollout("os", "{revision: second}")?, limits)?;
    replica.launch.clone().config(&fixture::config(&[&rollout]).to_string())?;
    wait_until("the standby node serves while another is out", 600, || {
        Ok(cordoned(kube)? == ["worker-2"])
    })?;
    fixture::wait_for_the_end(&replica.server, "second")?;
    cordons.stop().all_succeeded()?;
    let guests =
        kube.list("/api/v1/pods?labelSelector=app=web&fieldSelector=spec.nodeName=worker-3")?;
    ensure!(guests.is_empty(), "the standby node still has pods");
    fixture::ensure_left_clean(kube, &["worker-3"])
}

fn hang(executor: &Executor, replica: &Replica) -> Result<()> {
    let before = executor.runs()?.len();
    executor.hold(true)?;
    let mut rollout =
        with(&fixture::rollout("os", "{revision: third}")?, "nodeSelector: pool=standby")?;
    rollout["executor"]["timeout"] = "20s".into();
    replica.launch.clone().config(&fixture::config(&[&rollout]).to_string())?;
    let why = wait_for_reason(&replica.server, "halted")?["explanation"].to_string();
    ensure!(why.contains("past its timeout") && why.contains("preparing worker-3"), "{why}");
    ensure!(executor.runs()?.len() == before + 1, "an executor that hung was tried again");
    Ok(())
}
