//! Real nodes, since a JVM that starts is not yet a node that starts.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, process};

use anyhow::{Context, Result, ensure};

use super::{AGENT, OPENSEARCH_2, OPENSEARCH_3, Release, check};
use crate::harness::{Jdk, Process, Run, step, wait_for};
use crate::workspace;

const SETTINGS: &str = "discovery.type: single-node\nhttp.port: 0\ntransport.port: 0\n";
const BASE: &str = "-Xms200m\n-Xmx200m\n-XX:TieredStopAtLevel=1";
const MEMORY_LIMIT: &str = "600m";

/// One node of the lab's lean distribution, on loopback.
pub(super) struct Node<'a> {
    pub(super) release: Release,
    pub(super) jdk: Jdk,
    /// It holds the option files, and is also the node's temporary directory.
    pub(super) config: &'a Path,
    pub(super) java_opts: &'a str,
    pub(super) cgroup: Option<&'a Path>,
}

/// How a node's start ended.
pub(super) struct Start {
    pub(super) succeeded: bool,
    pub(super) log: String,
}

impl Node<'_> {
    /// Runs it through its own start script until it says that it has started, or exits.
    pub(super) fn start(&self) -> Result<Start> {
        let home = tempfile::tempdir()?;
        self.install(home.path())?;
        let mut command = Command::new("sh");
        let join = self.cgroup.map(|cgroup| cgroup.join("cgroup.procs"));
        // OpenSearch refuses to run as root.
        command
            .args(["-ec", r#"echo $$ >"$0"; exec "$@""#])
            .arg(join.unwrap_or("/dev/null".into()))
            .args(["unshare", "--user", "--map-user=1000", "--map-group=1000"])
            .arg(home.path().join("bin/opensearch"))
            .env("OPENSEARCH_JAVA_HOME", self.jdk.home())
            .envs([("OPENSEARCH_PATH_CONF", self.config), ("OPENSEARCH_TMPDIR", self.config)])
            .env("OPENSEARCH_JAVA_OPTS", self.java_opts)
            .env("LC_ALL", "C.UTF-8")
            .stdin(Stdio::null());
        let mut node = Process::spawn(&mut command, &home.path().join("output"))?;
        wait_for("the node starts or exits", 300, || {
            let has_exited = node.exited()?.is_some();
            let log = node.log()?;
            let succeeded = log.lines().any(|line| line.ends_with("] started"));
            ensure!(succeeded || has_exited, "{log}");
            Ok(Start { succeeded, log })
        })
    }

    /// Options may write into a node's home, so each gets its own.
    fn install(&self, home: &Path) -> Result<()> {
        let lean = self.release.tool.prefix().join("lean");
        Command::new("cp").arg("-r").arg(lean.join("bin")).arg(home).run()?;
        for folder in ["agent", "lib", "modules", "plugins"] {
            symlink(lean.join(folder), home.join(folder))?;
        }
        fs::create_dir(home.join("logs"))?;
        fs::copy(lean.join("config/log4j2.properties"), self.config.join("log4j2.properties"))?;
        Ok(fs::write(self.config.join("opensearch.yml"), SETTINGS)?)
    }
}

/// Options that the JVM accepts, the finding that they must get, and the node's own complaint.
struct Case {
    release: Release,
    java: u8,
    options: &'static [&'static str],
    code: Option<&'static str>,
    log: &'static str,
}

const fn starts(release: Release, java: u8, options: &'static [&'static str]) -> Case {
    Case { release, java, options, code: None, log: "] started" }
}

const fn fails(case: Case, code: &'static str, log: &'static str) -> Case {
    Case { code: Some(code), log, ..case }
}

#[rustfmt::skip]
const CASES: &[Case] = &[
    starts(OPENSEARCH_3, 25, &[AGENT]),
    starts(OPENSEARCH_2, 23, &[]),
    fails(starts(OPENSEARCH_3, 25, &[]), "missing-agent", "AgentPolicy"),
    fails(
        starts(OPENSEARCH_2, 21, &["-Djava.security.manager=disallow"]),
        "security-manager", "UnsupportedOperationException",
    ),
    fails(
        starts(OPENSEARCH_2, 17, &["-Djava.security.manager"]),
        "security-manager", "access denied",
    ),
    fails(
        starts(OPENSEARCH_3, 24, &[AGENT, "-XX:OnOutOfMemoryError=true"]),
        "bootstrap-check", "requires forking",
    ),
    fails(starts(OPENSEARCH_2, 11, &["-Xms8m", "-Xmx8m"]), "not-enough-memory", "OutOfMemoryError"),
    fails(
        starts(OPENSEARCH_3, 21, &[AGENT, "-XX:MaxMetaspaceSize=32m"]),
        "not-enough-memory", "Metaspace",
    ),
    fails(
        starts(OPENSEARCH_3, 23, &[AGENT, "-XX:MaxDirectMemorySize=0"]),
        "not-enough-memory", "direct buffer memory",
    ),
    starts(OPENSEARCH_3, 24, &[AGENT, "-XX:MaxDirectMemorySize=0"]),
    fails(starts(OPENSEARCH_3, 25, &[AGENT, "-Xms1g", "-Xmx1g"]), "not-enough-memory", ""),
    starts(OPENSEARCH_3, 25, &[AGENT, "-Xms1g", "-Xmx1g", "-XX:-AlwaysPreTouch", "-Xmn64m"]),
];

/// A memory limit, as a container has.
struct Cgroup(PathBuf);

impl Cgroup {
    fn new() -> Result<Self> {
        let path = PathBuf::from(format!("/sys/fs/cgroup/memory/leadsman-jvm-{}", process::id()));
        fs::create_dir(&path).context("a memory limit needs root and cgroup v1")?;
        let cgroup = Self(path);
        fs::write(cgroup.0.join("memory.limit_in_bytes"), MEMORY_LIMIT)?;
        fs::write(cgroup.0.join("memory.swappiness"), "0")?;
        Ok(cgroup)
    }
}

impl Drop for Cgroup {
    fn drop(&mut self) {
        let _ = fs::remove_dir(&self.0);
    }
}

pub(super) fn rules() -> Result<()> {
    let leadsman = workspace::leadsman(false)?;
    let cgroup = Cgroup::new()?;
    for Case { release, java, options, code, log } in CASES {
        step(format!("OpenSearch {} on Java {java} with {options:?}", release.version));
        let folder = tempfile::tempdir()?;
        let config = folder.path();
        fs::write(config.join("jvm.options"), format!("{BASE}\n{}\n", options.join("\n")))?;
        let ours = check(&leadsman, config, release.version, *java, &["--memory", MEMORY_LIMIT])?;
        let fatal: Vec<_> = ours.fatal_codes().collect();
        ensure!(fatal == code.as_slice(), "{:?}", ours.findings);

        let cgroup = Some(cgroup.0.as_path());
        let node = Node { release: *release, jdk: Jdk(*java), config, java_opts: "", cgroup };
        let start = node.start()?;
        ensure!(start.succeeded == code.is_none() && start.log.contains(log), "{}", start.log);
    }
    Ok(())
}
