//! Several processes with one state namespace: other jobs, other releases, and people's commands.

use anyhow::{Context, Result, ensure};

use crate::harness::{
    Account, Kube, Lab, Launch, Leadsman, Rights, Run, holds_for, step, wait_until,
};

const LEASE_SECONDS: u64 = 8;
/// Twenty characters, which take 60 bytes.
const LONG_NAME: &str = "本番環境の商品検索クラスターのデータ集合";
const NAME: &str = "products";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube_without_nodes()?;
    let account = kube.account("leadsman", Rights::Acting)?;
    share_the_lease(lab, &account)?;
    pause_one_of_two_namesakes(lab, &kube, &account)
}

fn share_the_lease(lab: &Lab, account: &Account) -> Result<()> {
    let config = format!("interval: 1s\nleaseDuration: {LEASE_SECONDS}s\n");
    let acting = |job: &str| -> Result<Launch> {
        Ok(lab.leadsman().config(&config)?.account(account).args(&["--act", job]))
    };
    let released = acting("node-upgrade")?.previous_release();

    let mut old = released.start()?;
    only_these_lead("the last release leads", &[&old], &[])?;
    let mut upgrader = acting("node-upgrade")?.start()?;
    only_these_lead("its successor stands by", &[&old], &[&upgrader])?;
    old.kill()?;
    only_these_lead("and takes over", &[&upgrader], &[])?;

    let mut scaler = acting("es-scaling")?.start()?;
    let mut standby = acting("node-upgrade")?.start()?;
    let old = released.start()?;
    only_these_lead("each job has one leader", &[&upgrader, &scaler], &[&standby, &old])?;
    upgrader.kill()?;
    only_these_lead("one job fails over alone", &[&standby, &scaler], &[&old])?;
    standby.terminate()?;
    only_these_lead("the last release waits for every job", &[&scaler], &[&old])?;
    scaler.terminate()?;
    only_these_lead("and then gets the Lease back", &[&old], &[])
}

fn only_these_lead(what: &str, leaders: &[&Leadsman], others: &[&Leadsman]) -> Result<()> {
    let count = |processes: &[&Leadsman]| -> Result<usize> {
        let values = processes.iter().map(|it| it.metrics()?.value("leadsman_leader", &[]));
        Ok(values.sum::<Result<f64>>()? as usize)
    };
    wait_until("the leaders have the Lease", 120, || Ok(count(leaders)? == leaders.len()))?;
    let seconds = if others.is_empty() { 0 } else { LEASE_SECONDS * 3 / 2 };
    holds_for(what, seconds, || Ok(count(others)? == 0))
}

fn pause_one_of_two_namesakes(lab: &Lab, kube: &Kube, account: &Account) -> Result<()> {
    let config = format!(
        "
interval: 1s
clusters:
  - {{name: search, uri: 'http://127.0.0.1:1', pods: {{namespace: default, selector: app=search}}}}
dataSets:
  - {{name: {NAME}, cluster: search, statefulSet: default/search-data}}
  - {{name: {LONG_NAME}, cluster: search, statefulSet: default/other-data}}
rollouts:
  - name: {NAME}
    target: {{revision: next}}
    executor: {{image: lab.local/busybox:1, command: ['true']}}
"
    );
    kube.apply("apiVersion: v1\nkind: Node\nmetadata: {name: worker}")?;
    let launch = lab.leadsman().config(&config)?.account(account);
    let leadsman = launch.start()?;
    // Its state is `paused` throughout, since its node has no kubelet.
    let is_paused = || {
        let gates = leadsman.recommendations()?["rollouts"][0]["gates"].take();
        Ok(gates.as_array().context("no gates")?.iter().any(|gate| gate["reason"] == "paused"))
    };

    launch.command(&["pause", LONG_NAME])?.text()?;
    let records = kube.list("/api/v1/configmaps?labelSelector=leadsman/state=hold")?;
    ensure!(records.len() == 1, "a long Japanese name was not stored: {records:?}");
    launch.command(&["pause", NAME])?.text()?;
    wait_until("the rollout pauses", 60, is_paused)?;
    let unclear = launch.command(&["resume", NAME])?.capture()?;
    let complaint = String::from_utf8(unclear.stderr)?;
    ensure!(!unclear.status.success() && complaint.contains("--job"), "{complaint}");
    launch.command(&["resume", NAME, "--job=es-scaling"])?.text()?;
    holds_for("resuming the data set leaves the rollout paused", 5, is_paused)?;
    launch.command(&["resume", NAME, "--job=node-upgrade"])?.text()?;
    wait_until("resuming the rollout does not", 60, || Ok(!is_paused()?))?;

    step("the configuration gets a typo");
    let launch = launch.config(&config.replace("executor", "exceutor"))?;
    launch.command(&["pause", NAME])?.text()?;
    wait_until("`pause` still works", 60, is_paused)
}
