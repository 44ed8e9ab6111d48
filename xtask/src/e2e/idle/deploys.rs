//! Others who write to a sleeper: deploys, a second install, and a person in a hurry.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use super::site::{App, KEEP_AWAKE, Site, helm};
use crate::harness::{Lab, Launch, Run, holds_for, step, wait_until};

pub(super) fn run(lab: &Lab) -> Result<()> {
    let site = Site::start(lab)?;
    let ada = site.deploy("ada", 1)?;
    let bob = site.deploy_as("bob", "StatefulSet", 1, "enabled", 0)?;
    let install = |state_namespace: &str, team: &str, waker: &str| {
        site.leadsman(&format!(
            "interval: 1s\nstateNamespace: {state_namespace}\nidle:\n  waker: {{{waker}}}\n  \
             rules: [{{name: all, namespaceSelector: team={team}, idleAfter: 5s, \
             activity: {{scrape: {{}}}}}}]\n"
        ))
    };
    let blue = install("default", "ada", "")?;
    let green = install("kube-public", "bob", "listenAddress: ':9216', ports: 30000-30099")?;
    let start = |launch: &Launch| launch.clone().args(&["--act", "idle"]).start();
    let servers = [start(&blue)?, start(&green)?];
    ada.wait_asleep()?;
    bob.wait_asleep()?;
    holds_for("two installs leave each other's sleepers alone", 5, || {
        Ok(ada.size()? + bob.size()? == 0 && ada.route()?.is_some() && bob.route()?.is_some())
    })?;

    deploys(&site, &ada, &bob)?;
    let early = blue.command(&["release"])?.capture()?;
    let log = String::from_utf8_lossy(&early.stderr);
    ensure!(log.contains("holds the Lease"), "release does not warn of the leader: {log}");
    wait_until("the leader puts it back to sleep", 120, || Ok(ada.size()? == 0))?;
    drop(servers);
    blue.command(&["release"])?.run()?;
    ensure!((ada.size()?, bob.size()?) == (1, 0), "release woke the other install's sleeper");
    helm("app", "ada", "replicas=2")?;
    step("release undoes only its own, and a deploy works after it");
    wake_without_a_usable_file(lab, &site, &bob)
}

fn deploys(site: &Site, ada: &App, bob: &App) -> Result<()> {
    helm("app", "ada", "revision=2")?;
    ensure!(ada.size()? == 1);
    let spec = json!({"replicas": 1});
    let metadata = json!({"namespace": "bob", "name": "web"});
    let object =
        json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": spec});
    let mut apply = Command::new("kubectl");
    apply.args(["apply", "--server-side", "-f", "-"]).input(object.to_string())?.text()?;
    ensure!(bob.size()? == 1);
    step("helm upgrade and server-side apply work on a sleeper");

    ada.wait_asleep()?;
    ada.wait_for_waker()?;
    ada.expect_answer(ada.request("GET", "/"))?;
    ada.annotate(KEEP_AWAKE, Some("true"))?;
    helm("app", "ada", "replicas=2")?;
    helm("app", "ada", "replicas=1")?;
    ada.annotate(KEEP_AWAKE, None)?;
    step("helm upgrade changes the size of one that was woken");

    bob.wait_asleep()?;
    site.kube.kubectl("-n bob set env statefulset/web NEW=1")?;
    wait_until("a new pod template wakes a sleeper", 60, || Ok(bob.size()? == 1))?;
    ada.wait_asleep()?;
    bob.wait_asleep()
}

fn wake_without_a_usable_file(lab: &Lab, site: &Site, bob: &App) -> Result<()> {
    let asleep = bob.object()?;
    let marks = &asleep["metadata"];
    let no_file = lab.leadsman().account(&site.account);
    let typo = |namespace| site.leadsman(&format!("stateNamespace: {namespace}\nidel: {{}}\n"));
    typo("default")?.command(&["wake", "--all"])?.run()?;
    ensure!(bob.size()? == 0, "it woke the other install's sleeper");
    for (launch, what) in
        [(&no_file, "--all"), (&typo("kube-public")?, "--all"), (&typo("default")?, "bob/web")]
    {
        let metadata = json!({"labels": marks["labels"], "annotations": marks["annotations"]});
        bob.patch(&json!({"metadata": metadata, "spec": {"replicas": 0}}))?;
        launch.command(&["wake", what])?.run()?;
        ensure!(bob.size()? == 1 && bob.route()?.is_none(), "wake {what} left it asleep");
    }
    step("wake works with no file, and with a typo in it");
    Ok(())
}
