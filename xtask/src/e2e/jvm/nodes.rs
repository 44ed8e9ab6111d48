//! The configurations that OpenSearch ships with, and nodes that run on them.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::{Checked, OPENSEARCH_2, OPENSEARCH_3, check};
use crate::harness::{Lab, Run, step, wait_for};
use crate::workspace;

/// What `xtask/lab/opensearch-node` gives every node.
const LAB_OPTIONS: &str = "-Xms512m -Xmx512m -XX:TieredStopAtLevel=1 -XX:-AlwaysPreTouch \
                           -XX:SharedArchiveFile=classes.jsa";
const SECRET: &str = "hunter2";

pub(super) fn stock() -> Result<()> {
    let leadsman = workspace::leadsman(false)?;
    for (release, javas) in [(OPENSEARCH_2, [11, 17, 21].as_slice()), (OPENSEARCH_3, &[21, 25])] {
        for java in javas {
            let checked = check(
                &leadsman,
                &release.home().join("config"),
                release.version,
                *java,
                &["--memory=4g"],
            )?;
            ensure!(
                checked.starts && checked.findings.is_empty(),
                "{release:?} on {java}: {:?}",
                checked.findings
            );
        }
    }
    let upgraded =
        check(&leadsman, &OPENSEARCH_2.home().join("config"), OPENSEARCH_2.version, 25, &[])?;
    ensure!(
        !upgraded.starts && upgraded.findings[0].code == "security-manager",
        "{:?}",
        upgraded.findings
    );
    Ok(())
}

pub(super) fn audit(lab: &Lab) -> Result<()> {
    let search = lab.search_unstarted(3);
    let password = format!("-Djavax.net.ssl.trustStorePassword={SECRET}");
    search.start(1, &[])?;
    search.start(2, &[])?;
    search
        .start(3, &["-Xms256m", "-Xmx600m", "-XX:InitiatingHeapOccupancyPercent=45", &password])?;
    search.wait_for_nodes(3)?;

    step("the node with other options is named, in the server and in `plan`");
    let launch = lab
        .leadsman()
        .config(&format!("interval: 500ms\nclusters: [{{name: search, uri: '{}'}}]", search.url))?;
    let server = launch.start()?;
    let expected = ["search-3 unequal-heap", "search-3 g1-late-for-breaker", "search-3 drift"];
    let rows = wait_for("the findings are published", 120, || {
        let rows = server.recommendations()?["jvm"].take();
        ensure!(named(&rows) == expected, "{rows}");
        Ok(rows)
    })?;
    let drift = rows[2]["message"].to_string();
    ensure!(
        drift.contains("the heap is 600 MiB, but 512 MiB") && drift.contains("is 45, but 30"),
        "{drift}"
    );
    let labels =
        [("cluster", "search"), ("name", "search-3"), ("code", "drift"), ("severity", "warning")];
    ensure!(server.metrics()?.value("leadsman_jvm_finding", &labels)? == 1.0);
    let plan =
        wait_for("`plan` succeeds", 120, || launch.command(&["plan", "--output=json"])?.json())?;
    ensure!(named(&plan["jvm"]) == expected, "{plan}");
    for route in ["/", "/metrics", "/api/v1/recommendations", "/api/v1/history"] {
        ensure!(!server.get(route)?.text().contains(SECRET), "{route} shows the password");
    }

    step("the files explain a node, until they are edited");
    // The lab gives each node's logs a folder of its own, so this copy is just that of node 2.
    let options = fs::read(search.config_folder(2).join("jvm.options"))?;
    let config = lab.write("config/jvm.options", options)?.with_file_name("");
    let compare = || -> Result<Checked> {
        let flags = ["--es.uri", &search.url, "--java-opts", LAB_OPTIONS, "--roles", "data"];
        check(&lab.binary()?, &config, OPENSEARCH_3.version, 25, &flags)
    };
    let unedited = pending(compare()?);
    ensure!(unedited.len() == 1 && unedited[0].starts_with("search-3"), "{unedited:?}");
    ensure!(
        unedited[0].contains("changes -Xmx600m to -Xmx512m") && !unedited[0].contains(SECRET),
        "{unedited:?}"
    );
    lab.write("config/jvm.options.d/reserve.options", "-XX:G1ReservePercent=20\n")?;
    let edited = pending(compare()?);
    let change = "files changes -XX:G1ReservePercent=25 to -XX:G1ReservePercent=20";
    ensure!(
        edited.len() == 2 && edited[0].starts_with("search-2") && edited[0].ends_with(change),
        "{edited:?}"
    );

    step("the findings go with the node");
    search.signal(3, "KILL")?;
    wait_for("no finding is left", 180, || {
        let rows = server.recommendations()?["jvm"].take();
        let series = server.metrics()?.sum("leadsman_jvm_finding", &[]);
        let cleared = server.json("/api/v1/history")?.to_string().contains("finding-cleared");
        ensure!(named(&rows).is_empty() && series == 0.0 && cleared, "{rows}");
        Ok(())
    })
}

fn named(rows: &Value) -> Vec<String> {
    let text = |row: &Value, field| row[field].as_str().unwrap_or_default().to_owned();
    rows.as_array()
        .into_iter()
        .flatten()
        .map(|row| format!("{} {}", text(row, "node"), text(row, "code")))
        .collect()
}

fn pending(checked: Checked) -> Vec<String> {
    let pending = checked.findings.into_iter().filter(|finding| finding.code == "restart-pending");
    pending
        .map(|finding| format!("{}: {}", finding.node.unwrap_or_default(), finding.message))
        .collect()
}
