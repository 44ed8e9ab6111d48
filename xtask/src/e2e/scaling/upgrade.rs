//! Resizes that the last release began are finished by this one.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::fixture::{
    self, ACT, HIGH, LOW, REBALANCE, RECOVERIES, STATE, SearchFixture, fill, is_scaling, shows,
};
use crate::harness::{Lab, Leadsman, Rights, wait_until};

const SCALING: &str = "mainIndexAlias: products, minIndexReplicas: 0, maxIndexReplicas: 1";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let fixture = SearchFixture::open(lab, 2)?;
    fixture.create("products-1", 0, json!({"products": {}}))?;
    fill(&fixture.search, "products", 200)?;
    let account = fixture.kube.account("leadsman", Rights::Acting)?;
    let config = fixture::config(&fixture.search.url, "30m", SCALING);
    let launch = lab.leadsman().account(&account).config(&config)?.args(ACT);
    let version = || anyhow::Ok(fixture.kube.get(STATE)?["data"]["version"].take());
    let upgrade = |mut previous: Leadsman| {
        previous.kill()?;
        ensure!(version()? == "1", "the last release did not store format 1");
        let leadsman = launch.start()?;
        ensure!(is_scaling(&leadsman)?, "the resize is not taken up");
        Ok(leadsman)
    };
    let pipeline = fixture.pipeline();

    let previous = launch.clone().previous_release().start()?;
    fixture.cpu.set(HIGH);
    wait_until("the last release raises the StatefulSet", 120, || Ok(fixture.nodes()? == 4))?;
    ensure!(fixture.setting(REBALANCE)? == "none");
    let mut leadsman = upgrade(previous)?;
    fixture.settles_at(&leadsman, 4, 1)?;
    ensure!(version()? == "2");
    leadsman.terminate()?;

    // The last release cannot read format 2, so it begins afresh.
    fixture.kube.request("DELETE", STATE).send()?.ok()?;
    fixture.search.wait_for_green()?;
    fixture.set(RECOVERIES, 0)?;
    let previous = launch.clone().previous_release().start()?;
    fixture.cpu.set(LOW);
    shows(&previous, "/waiting/reason", "draining")?;
    let leadsman = upgrade(previous)?;
    fixture.set(RECOVERIES, Value::Null)?;
    fixture.settles_at(&leadsman, 2, 0)?;
    fixture.has_lost_nothing(pipeline)
}
