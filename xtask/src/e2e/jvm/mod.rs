//! JVM options, against OpenSearch's launchers, real JVMs and running nodes.

mod differential;
mod generate;
mod nodes;
mod startup;

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::harness::{Run, Tool};
use crate::scenario::Scenario;

const LAUNCHERS_AND_JDKS: &[Tool] = &[
    Tool::OpenSearch2,
    Tool::OpenSearch3,
    Tool::Jdk(8),
    Tool::Jdk(9),
    Tool::Jdk(10),
    Tool::Jdk(11),
    Tool::Jdk(17),
    Tool::Jdk(20),
    Tool::Jdk(21),
    Tool::Jdk(22),
    Tool::Jdk(23),
    Tool::Jdk(24),
    Tool::Jdk(25),
];

pub(super) const SCENARIOS: &[Scenario] = &[
    Scenario::without_lab(
        "jvm-differential",
        "generated option files, against the real launchers, JVMs and nodes; JVM_CASES and \
         JVM_SEED choose them",
        || differential::run(differential::QUICK_SHARE),
    )
    .needs(LAUNCHERS_AND_JDKS)
    .in_ci(),
    Scenario::without_lab("jvm-differential-long", "the same with 1,000 cases", || {
        differential::run(1000)
    })
    .needs(LAUNCHERS_AND_JDKS)
    .by_name_only()
    .limit_minutes(120),
    Scenario::without_lab(
        "jvm-startup",
        "options that the JVM accepts and a real node does not, under a memory limit",
        startup::rules,
    )
    .needs(LAUNCHERS_AND_JDKS),
    Scenario::without_lab(
        "jvm-stock",
        "the configurations that OpenSearch ships with",
        nodes::stock,
    )
    .needs(&[Tool::OpenSearch2, Tool::OpenSearch3])
    .in_ci(),
    Scenario::new(
        "jvm-audit",
        "drift, bad tuning and an edit that waits for a restart, on running nodes",
        nodes::audit,
    )
    .needs(&[Tool::OpenSearch3]),
];

/// An OpenSearch release that the lab has.
#[derive(Clone, Copy, Debug)]
struct Release {
    version: &'static str,
    tool: Tool,
}

const OPENSEARCH_2: Release = Release { version: "2.19.1", tool: Tool::OpenSearch2 };
const OPENSEARCH_3: Release = Release { version: "3.5.0", tool: Tool::OpenSearch3 };

const AGENT: &str = "-javaagent:agent/opensearch-agent.jar";

impl Release {
    fn home(self) -> PathBuf {
        self.tool.prefix().join("libexec/opensearch")
    }
}

/// What `jvm check` prints.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Checked {
    options: Vec<Listed>,
    heap_bytes: Option<u64>,
    errors: Vec<Place>,
    findings: Vec<Finding>,
    /// Whether it exited 0.
    #[serde(skip)]
    starts: bool,
}

impl Checked {
    fn fatal_codes(&self) -> impl Iterator<Item = &str> {
        self.findings.iter().filter(|it| it.severity == "fatal").map(|it| it.code.as_str())
    }

    /// Whether nothing is fatal but what shows only once the node's own code runs.
    fn jvm_starts(&self) -> bool {
        let later = ["bootstrap-check", "missing-agent", "not-enough-memory"];
        self.fatal_codes().all(|code| later.contains(&code))
    }
}

#[derive(Debug, Deserialize)]
struct Listed {
    option: String,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Place {
    file: String,
    line: u64,
}

#[derive(Debug, Deserialize)]
struct Finding {
    code: String,
    severity: String,
    node: Option<String>,
    message: String,
}

fn check(
    leadsman: &Path,
    config: &Path,
    version: &str,
    java: u8,
    more: &[&str],
) -> Result<Checked> {
    let run = Command::new(leadsman)
        .args([
            "jvm",
            "check",
            "--output=json",
            "--product=opensearch",
            "--product-version",
            version,
        ])
        .args(["--java", &java.to_string(), "--config-dir"])
        .arg(config)
        .args(more)
        .capture()?;
    let checked = serde_json::from_slice(&run.stdout)
        .with_context(|| String::from_utf8_lossy(&run.stderr).into_owned())?;
    Ok(Checked { starts: run.status.success(), ..checked })
}
