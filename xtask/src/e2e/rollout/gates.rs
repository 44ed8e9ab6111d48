//! Everything that holds a rollout back, and what lets it go on.

use std::process::Output;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::fixture::{self, Executor, cordoned, wait_for_reason, wait_for_row, with};
use crate::harness::{
    Account, Kube, Lab, Launch, Leadsman, Prometheus, Rights, Run, holds_for, step, wait_until,
};

const RECORD: &str = "/api/v1/namespaces/default/configmaps/leadsman-rollout-os";
const WEB_PODS: &str = "/api/v1/namespaces/default/pods?labelSelector=app=web";

struct Stage {
    kube: Kube,
    account: Account,
    executor: Executor,
    /// Without `--act`.
    launch: Launch,
    rollout: Value,
}

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube(3)?;
    fixture::estate(&kube)?;
    let executor = Executor::install(lab, &kube, "default")?;
    let account = kube.account("leadsman", Rights::Acting)?;
    let mut rollout = with(
        &fixture::rollout("os", "{revision: first}")?,
        "{maxUnavailable: 2, gates: {budgets: false}}",
    )?;
    rollout["executor"]["attempts"] = 2.into();
    let launch = lab.leadsman().config(&fixture::config(&[]).to_string())?.account(&account);
    let stage = Stage { kube, account, executor, launch, rollout };

    let leadsman = stage.act()?;
    wait_until("it leads", 120, || Ok(leadsman.metrics()?.value("leadsman_leader", &[])? == 1.0))?;
    stage.bad_input(&leadsman)?;
    stage.prometheus_gate(lab, &leadsman)?;
    stage.unusable_state(&leadsman)?;
    stage.pause_and_stopped_kubelet(&leadsman)?;
    stage.disruption_budget(&leadsman)?;
    let leadsman = stage.halt(leadsman)?;
    stage.release(leadsman)
}

impl Stage {
    fn act(&self) -> Result<Leadsman> {
        self.launch.clone().args(&["--act", "node-upgrade"]).start()
    }

    fn configure(&self, rollouts: &[&Value]) -> Result<()> {
        self.launch.clone().config(&fixture::config(rollouts).to_string()).map(drop)
    }

    fn command(&self, words: &[&str]) -> Result<String> {
        self.launch.command(words)?.text()
    }

    fn ensure_no_node_touched(&self) -> Result<()> {
        let mut writes = self.kube.writes(&self.account.user)?;
        // A Job may check that the executor can start.
        writes.retain(|write| !["leases", "configmaps", "jobs"].contains(&write.resource.as_str()));
        ensure!(writes.is_empty(), "{writes:?}");
        Ok(())
    }

    /// Lets no web pod be evicted, or one at a time.
    fn protect_web(&self, wholly: bool) -> Result<()> {
        let path = "/apis/policy/v1/namespaces/default/poddisruptionbudgets/web";
        self.kube
            .patch(path, &json!({"spec": {"minAvailable": if wholly { 3 } else { 2 }}}))
            .map(drop)
    }

    fn bad_input(&self, leadsman: &Leadsman) -> Result<()> {
        let mut no_playbook = self.rollout.clone();
        no_playbook["executor"]["configMap"] = "upgrad".into();
        let changed = |changes| with(&self.rollout, changes);
        for (rollout, reason, words) in [
            (changed("nodeSelector: pool=typo")?, "no-nodes-selected", "pool=typo"),
            (no_playbook, "missing-config-map", "default/upgrad"),
            (
                changed("{maxUnavailable: 0, maxSurge: 1, standbySelector: pool=spare}")?,
                "no-standby",
                "standby",
            ),
            (changed("target: {kubeletVersion: v1.35.0}")?, "version-skew", "v1.34.3"),
        ] {
            self.configure(&[&rollout])?;
            let row = wait_for_reason(leadsman, reason)?;
            ensure!(
                row["state"] == "paused" && row["explanation"].to_string().contains(words),
                "{row}"
            );
        }
        self.configure(&[
            &self.rollout,
            &changed("{name: other, nodeSelector: kubernetes.io/hostname=worker-3}")?,
        ])?;
        wait_for_reason(leadsman, "overlapping-rollouts")?;

        self.configure(&[&changed("maxUnavailable: 0")?])?;
        let Output { status, stderr, .. } = self.launch.command(&["plan"])?.capture()?;
        let complaint = String::from_utf8_lossy(&stderr);
        ensure!(
            status.code() == Some(2) && complaint.contains("no node could ever start"),
            "{status}: {complaint}"
        );
        self.ensure_no_node_touched()
    }

    /// Leaves the rollout with a gate that Prometheus keeps open, and paused.
    fn prometheus_gate(&self, lab: &Lab, leadsman: &Leadsman) -> Result<()> {
        let _prometheus = lab.prometheus(&[])?;
        let gated = |query| {
            with(
                &self.rollout,
                &format!("gates: {{prometheus: {{uri: '{}', query: {query}}}}}", Prometheus::URL),
            )
        };
        for (query, reason) in
            [("vector(1)", "prometheus-firing"), ("vector(", "prometheus-unknown")]
        {
            self.configure(&[&gated(query)?])?;
            wait_for_reason(leadsman, reason)?;
        }
        self.command(&["pause", "os"])?;
        self.configure(&[&gated("vector(1) > 2")?])?;
        wait_for_row(leadsman, "only the pause holds it", |row| {
            row["reason"] == "paused" && row["gates"][1].is_null()
        })?;
        self.configure(&[&self.rollout])
    }

    fn unusable_state(&self, leadsman: &Leadsman) -> Result<()> {
        let sound = self.kube.get(RECORD)?["data"].take();
        for (version, state, words) in
            [("3", "{}", "from a newer release"), ("1", "{\"target\":", "is corrupt")]
        {
            let spoilt =
                self.kube.patch(RECORD, &json!({"data": {"version": version, "state": state}}))?;
            wait_for_row(leadsman, &format!("it says that the state {words}"), |row| {
                row["reason"] == "unusable-state" && row["explanation"].to_string().contains(words)
            })?;
            self.command(&["resume", "os"])?;
            holds_for("the record is left as it is", 3, || Ok(self.kube.get(RECORD)? == spoilt))?;
        }
        self.command(&["pause", "os"])?;
        self.kube.patch(RECORD, &json!({"data": sound}))?;
        wait_for_reason(leadsman, "paused")?;
        self.ensure_no_node_touched()
    }

    fn pause_and_stopped_kubelet(&self, leadsman: &Leadsman) -> Result<()> {
        self.protect_web(true)?;
        self.kube.kubectl("cordon worker-2")?;
        self.kube.kubelet("worker-3", "stop")?;
        wait_for_row(leadsman, "the health gate closes", |row| {
            row["gates"][1]["reason"] == "nodes-not-ready"
        })?;
        self.command(&["pause", "os", "--for", "2s"])?;
        let row = wait_for_reason(leadsman, "nodes-not-ready")?;
        ensure!(row["state"] == "paused", "{row}");
        ensure!(
            leadsman
                .metrics()?
                .value("leadsman_rollout_waiting", &[("reason", "nodes-not-ready")])?
                == 1.0
        );
        holds_for("no node starts", 3, || self.ensure_no_node_touched().map(|()| true))?;
        self.kube.kubelet("worker-3", "start")?;
        wait_for_row(leadsman, "it goes on by itself", |row| row["state"] == "running").map(drop)
    }

    fn disruption_budget(&self, leadsman: &Leadsman) -> Result<()> {
        wait_for_reason(leadsman, "budget-never-allows")?;
        self.kube.wait_ready("default", "deployments/web", 3)?;
        let names = || -> Result<Vec<Value>> {
            Ok(self
                .kube
                .list(WEB_PODS)?
                .into_iter()
                .map(|mut pod| pod["metadata"]["name"].take())
                .collect())
        };
        let pods = names()?;
        let runs = self.executor.runs()?;
        holds_for("the budget holds the drain", 8, || {
            Ok(names()? == pods && self.executor.runs()? == runs)
        })?;
        ensure!(
            leadsman
                .metrics()?
                .value("leadsman_rollout_phase_seconds", &[("phase", "draining")])?
                >= 5.0
        );
        Ok(())
    }

    fn halt(&self, mut leadsman: Leadsman) -> Result<Leadsman> {
        let before = self.executor.runs()?.len();
        self.executor.fail(true)?;
        self.protect_web(false)?;
        let row = wait_for_reason(&leadsman, "halted")?;
        step(&row["explanation"]);
        ensure!(row["explanation"].to_string().contains("no space left on device"), "{row}");
        ensure!(
            self.executor.runs()?.len() == before + 2,
            "not two attempts: {:?}",
            self.executor.runs()?
        );
        let failed = self.executor.wait_for_run(before + 1)?;
        let held = cordoned(&self.kube)?;
        ensure!(held.contains(&failed), "{failed} is not cordoned");

        self.executor.fail(false)?;
        leadsman.kill()?;
        let released = self.command(&["release"])?;
        ensure!(released.contains("kept") && released.contains("stays cordoned"), "{released}");
        let leadsman = self.act()?;
        wait_until("it leads again", 120, || {
            Ok(leadsman.metrics()?.value("leadsman_leader", &[])? == 1.0)
        })?;
        holds_for("the halt outlives the process", 5, || {
            let is_halted =
                leadsman.metrics()?.value("leadsman_rollout_state", &[("state", "halted")])? == 1.0;
            Ok(is_halted
                && cordoned(&self.kube)? == held
                && self.executor.runs()?.len() == before + 2)
        })?;

        self.command(&["resume", "os"])?;
        wait_for_row(&leadsman, "the halt is cleared", |row| row["state"] != "halted")?;
        fixture::wait_for_the_end(&leadsman, "first")?;
        ensure!(self.executor.runs()?.len() == 5, "{:?}", self.executor.runs()?);
        fixture::ensure_left_clean(&self.kube, &["worker-2"])
            .context("a person's cordon is kept")?;
        Ok(leadsman)
    }

    fn release(&self, mut leadsman: Leadsman) -> Result<()> {
        self.kube.wait_ready("default", "deployments/web", 3)?;
        self.protect_web(true)?;
        self.configure(&[&with(&self.rollout, "target: {revision: second}")?])?;
        wait_for_reason(&leadsman, "budget-never-allows")?;
        leadsman.terminate()?;
        ensure!(cordoned(&self.kube)?.len() == 2);
        let adviser = self.launch.start()?;
        let orphans =
            || adviser.metrics()?.value("leadsman_orphans", &[("controller", "node-upgrade")]);
        wait_until("without --act the cordon is an orphan", 60, || Ok(orphans()? == 1.0))?;
        println!("{}", self.command(&["release"])?);
        wait_until("nothing is held", 60, || Ok(orphans()? == 0.0))?;
        fixture::ensure_left_clean(&self.kube, &["worker-2"])
    }
}
