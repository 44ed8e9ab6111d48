//! The demo's status page in Chromium.

use anyhow::{Result, ensure};
use serde_json::json;

use crate::harness::{Lab, Tab, Tool, holds_for, step, wait_until};
use crate::scenario::Scenario;

pub(super) const SCENARIOS: &[Scenario] = &[Scenario::new(
    "page",
    "the demo's status page: whole, live, narrow, dark, and honest when cut off",
    page,
)
.needs(&[Tool::Chromium])
.in_ci()];

const CHART: &str = "document.querySelector('path.cpu').getAttribute('d')";
const NAMES: &str =
    "[...document.querySelectorAll('#applications td.name')].map(cell => cell.textContent)";

fn page(lab: &Lab) -> Result<()> {
    let mut demo = lab.leadsman().subcommand("demo").start()?;
    let mut tab = lab.browser().tab(&demo.url)?;
    let parts = [
        "#data-sets path.cpu",
        "#rollouts .grid li",
        "#applications td",
        "#jvm td",
        "#history td",
        ".acting",
    ];
    tab.wait_until(
        "every job is on the page",
        &format!("{}.every(part => document.querySelector(part))", json!(parts)),
    )?;
    ensure!(tab.eval("document.querySelector('main h2').textContent")? == "Now");
    let foreign = "performance.getEntriesByType('resource').filter(it => \
                   !it.name.startsWith(location.origin)).length";
    ensure!(tab.eval(foreign)? == 0, "the page fetches from elsewhere");

    stays_live(&mut tab)?;
    finds_an_application(&mut tab)?;
    fits_and_follows_the_colour_scheme(&mut tab)?;

    for (name, browser) in [
        ("page-wide", lab.browser().window(1280, 2400)),
        ("page-wide-dark", lab.browser().window(1280, 2400).dark()),
        ("page-narrow", lab.browser().window(500, 3600)),
    ] {
        browser.screenshot(&demo.url, name)?;
    }

    ensure!(tab.eval("document.getElementById('lost').hidden")? == true);
    ensure!(demo.terminate()?.success());
    tab.wait_until("it says that it is out of date", "!document.getElementById('lost').hidden")
}

fn stays_live(tab: &mut Tab) -> Result<()> {
    let before = tab.eval(&format!("window.neverReloaded = true; {CHART}"))?;
    wait_until("the chart moves on", 60, || Ok(tab.eval(CHART)? != before))?;
    ensure!(tab.eval("window.neverReloaded")? == true);

    tab.eval("document.getElementById('live').click()")?;
    // A fetch may be under way.
    wait_until("it can be held still", 60, || {
        let held = tab.eval(CHART)?;
        Ok(holds_for("the chart stands", 7, || Ok(tab.eval(CHART)? == held)).is_ok())
    })?;
    tab.eval("document.getElementById('live').click()").map(drop)
}

fn finds_an_application(tab: &mut Tab) -> Result<()> {
    let all = tab.eval(NAMES)?;
    ensure!(all[1].is_string(), "{all}");
    let before = tab.eval(&format!("document.querySelector('[name=find]').focus(); {CHART}"))?;
    tab.call("Input.insertText", json!({"text": all[1]}))?;
    wait_until("an update passes while a name is typed", 60, || Ok(tab.eval(CHART)? != before))?;
    tab.eval("document.activeElement.form.submit()")?;
    tab.wait_until("the search leaves that application", &format!("{NAMES}.join() == {}", all[1]))
}

fn fits_and_follows_the_colour_scheme(tab: &mut Tab) -> Result<()> {
    for width in [360, 760, 1280] {
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        tab.call("Emulation.setDeviceMetricsOverride", screen)?;
        let overflow = tab.eval("document.documentElement.scrollWidth - innerWidth")?;
        ensure!(overflow == 0, "at {width} pixels it is {overflow} too wide");
    }
    let mut background = |scheme: &str| {
        tab.call(
            "Emulation.setEmulatedMedia",
            json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}),
        )?;
        tab.eval("getComputedStyle(document.body).backgroundColor")
    };
    ensure!(background("light")? != background("dark")?);
    step("it fits narrow screens, and has a dark scheme");
    Ok(())
}
