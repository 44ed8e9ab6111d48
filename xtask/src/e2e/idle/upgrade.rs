//! The last release is killed with one application asleep, one waking and one falling asleep.

use anyhow::{Result, ensure};

use super::site::{KEEP_AWAKE, Site, config, helm, scraping_rule};
use crate::harness::{Lab, step, wait_until};

pub(super) fn run(lab: &Lab) -> Result<()> {
    let site = Site::start(lab)?;
    let asleep = site.deploy("ada", 2)?;
    let waking = site.deploy("bob", 1)?;
    let falling = site.deploy_as("cy", "StatefulSet", 1, "enabled", 0)?;
    falling.annotate(KEEP_AWAKE, Some("true"))?;
    let launch =
        site.leadsman(&config("", &scraping_rule("idleAfter: 5s")))?.args(&["--act", "idle"]);
    let mut previous = launch.clone().previous_release().start()?;
    asleep.wait_asleep()?;
    waking.wait_asleep()?;
    let refusal = helm("app", "ada", "revision=2").err().map(|error| format!("{error:#}"));
    ensure!(refusal.is_some_and(|error| error.contains(".spec.replicas")), "Helm met no conflict");

    site.origin.set_ready("bob", false);
    waking.wait_for_waker()?;
    waking.request("GET", "/").header("accept", "text/html").send()?;
    wait_until("bob is waking", 60, || Ok(waking.size()? == 1))?;
    falling.annotate(KEEP_AWAKE, None)?;
    wait_until("cy is routed", 120, || Ok(falling.route()?.is_some()))?;
    previous.kill()?;
    ensure!(falling.size()? == 1, "the kill came too late");

    let leadsman = launch.start()?;
    falling.wait_asleep()?;
    waking.wait_reason(&leadsman, "waking")?;
    site.origin.set_ready("bob", true);
    wait_until("bob's wake is finished", 120, || Ok(waking.route()?.is_none()))?;
    ensure!(asleep.object()?["metadata"]["labels"]["leadsman/install"] == "default");
    asleep.expect_answer(asleep.request("GET", "/"))?;
    falling.expect_answer(falling.request("GET", "/"))?;
    ensure!(asleep.size()? == 2);
    helm("app", "ada", "replicas=1")?;
    step("the new binary finishes all three, and Helm works again");
    Ok(())
}
