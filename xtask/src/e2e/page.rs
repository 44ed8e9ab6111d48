//! The demo's status page in Chromium.

use anyhow::{Context, Result, ensure};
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
        "#attention li",
        "#data-sets .saving",
    ];
    tab.wait_until(
        "every job is on the page",
        &format!("{}.every(part => document.querySelector(part))", json!(parts)),
    )?;
    ensure!(tab.eval("document.querySelector('main h2').textContent")? == "Needs a person");
    let foreign = "performance.getEntriesByType('resource').filter(it => \
                   !it.name.startsWith(location.origin)).length";
    ensure!(tab.eval(foreign)? == 0, "the page fetches from elsewhere");

    stays_live(&mut tab)?;
    updates_under_focus_and_selection(&mut tab)?;
    charts_are_labelled_and_can_be_read(&mut tab)?;
    findings_need_no_colour(&mut tab)?;
    ensure!(demo.get("/?page=&order=x")?.status == 200);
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
    tab.eval("scrollTo(0, document.body.scrollHeight)")?;
    tab.wait_until("it says that it is out of date", "!document.getElementById('lost').hidden")?;
    let notice = tab.eval(
        "(it => [scrollY > 0, it.getBoundingClientRect().top >= 0, \
         /as of .* UTC/.test(it.textContent)])(document.getElementById('lost'))",
    )?;
    ensure!(notice == json!([true, true, true]), "the notice is off screen or undated: {notice}");
    Ok(())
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

fn updates_under_focus_and_selection(tab: &mut Tab) -> Result<()> {
    for (what, section, begin, check) in [
        (
            "a focused link",
            "history",
            "(window.held = $('#history a')).focus()",
            "document.activeElement == held",
        ),
        (
            "text being typed",
            "applications",
            "(window.held = $('[name=find]')).focus(); held.value = 'not'",
            "document.activeElement == held && held.value == 'not'",
        ),
        (
            "selected text",
            "data-sets",
            "document.activeElement.blur(); getSelection().selectAllChildren($('#data-sets h3'))",
            "getSelection().toString().trim() == 'reviews'",
        ),
    ] {
        tab.eval("window.$ = it => document.querySelector(it); 0")?;
        tab.wait_until("the history says that it has more", "!!$('#history a')")?;
        let text = format!("$('#{section}').textContent");
        let before = tab.eval(&format!("{begin}; {text}"))?;
        wait_until(&format!("the section updates under {what}"), 60, || {
            Ok(tab.eval(&text)? != before)
        })?;
        ensure!(tab.eval(check)? == true, "an update lost {what}");
    }
    tab.eval("getSelection().empty(); $('[name=find]').value = ''").map(drop)
}

/// How far the worst label's middle is from the place of its time, in pixels.
const LABEL_ERROR: &str = "(chart => {
    const points = JSON.parse(chart.dataset.points), first = points[0][0], last = points.at(-1)[0];
    const plot = chart.querySelector('svg').getBoundingClientRect();
    const errors = [...chart.querySelectorAll('text.time')].map(label => {
        const [hours, minutes] = label.textContent.split(':').map(Number);
        const since = ((hours * 3600 + minutes * 60 - first) % 86400 + 86400) % 86400;
        const box = label.getBoundingClientRect();
        return Math.abs(box.left + box.width / 2 - plot.left - plot.width * since / (last - first));
    });
    return errors.length > 1 && chart.querySelector('text.date') ? Math.max(...errors) : 999;
})($('.chart'))";

fn charts_are_labelled_and_can_be_read(tab: &mut Tab) -> Result<()> {
    let error = tab.eval(LABEL_ERROR)?;
    ensure!(error.as_f64().is_some_and(|pixels| pixels < 2.0), "a time label is {error} px out");
    let readout = "$('.chart output').textContent";
    tab.eval("$('#live').click(); $('.chart').focus()")?;
    let newest = tab.eval(readout)?;
    ensure!(newest.as_str().is_some_and(|text| text.contains("18 nodes")), "on focus: {newest}");
    let place = tab.eval(
        "(it => [it.left + it.width / 4, it.top + 9])($('.chart svg').getBoundingClientRect())",
    )?;
    let x = &place[0];
    let y = &place[1];
    tab.call("Input.dispatchMouseEvent", json!({"type": "mouseMoved", "x": x, "y": y}))?;
    tab.wait_until("hovering gives other values", &format!("{readout} != {newest}"))?;
    let hovered = tab.eval(readout)?;
    let finger = json!({"x": x.as_f64().map(|x| x + 100.0), "y": y});
    tab.call("Input.dispatchTouchEvent", json!({"type": "touchStart", "touchPoints": [finger]}))?;
    tab.call("Input.dispatchTouchEvent", json!({"type": "touchEnd", "touchPoints": []}))?;
    tab.wait_until("so does a tap", &format!("{readout} != {hovered}"))?;
    tab.eval("$('#live').click()").map(drop)
}

fn findings_need_no_colour(tab: &mut Tab) -> Result<()> {
    ensure!(tab.eval("/^(warning|fatal): /.test($('#jvm .tag').textContent)")? == true);
    let mut broken = 0;
    for width in (360..700).step_by(20) {
        let screen =
            json!({"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": false});
        tab.call("Emulation.setDeviceMetricsOverride", screen)?;
        let heights =
            tab.eval("[...document.querySelectorAll('#jvm .option')].map(it => it.offsetHeight)")?;
        let heights =
            heights.as_array().filter(|all| !all.is_empty()).context("no option is shown")?;
        broken += heights.iter().filter(|height| height.as_u64() > Some(30)).count();
    }
    ensure!(broken == 0, "an option breaks across lines");
    Ok(())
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
        let headings = "document.querySelector('.loads thead')?.offsetHeight > 0";
        tab.wait_until(&format!("at {width} pixels the loads have headings"), headings)?;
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
