//! `cargo xtask check`: everything that can be told without running the product against a server.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::generate;
use crate::harness::{Run, Tool};
use crate::tally::Tally;
use crate::workspace::{cargo, document, root};

type Check = fn() -> Result<()>;

const CHECKS: &[(&str, Check)] = &[
    ("format", format),
    ("scripts", scripts),
    ("python", python),
    ("purity", purity),
    ("clippy", clippy),
    ("read-only", read_only),
    ("latest-kubernetes", latest_kubernetes),
    ("docs", document),
    ("generated", generate::check),
];

const PURE_CRATES: &[&str] =
    &["control", "es-scaling", "idle", "jvm-options", "node-upgrade", "search"];

/// Crates that bring a runtime, the network or a cluster with them.
const IMPURE_DEPENDENCIES: &[&str] = &[
    "elasticsearch",
    "hyper",
    "k8s-openapi",
    "kube",
    "leadsman-clients",
    "mio",
    "reqwest",
    "socket2",
    "tokio",
];

/// Runs the named checks, or all.
pub fn run(names: &[String]) -> Result<()> {
    let known: Vec<_> = CHECKS.iter().map(|(name, _)| *name).collect();
    for name in names {
        ensure!(
            known.contains(&name.as_str()),
            "no check is named {name}; there are {}",
            known.join(", ")
        );
    }
    let mut tally = Tally::default();
    for (name, check) in CHECKS
        .iter()
        .filter(|(name, _)| names.is_empty() || names.iter().any(|asked| asked == name))
    {
        tally.record(name, check());
    }
    tally.finish()
}

fn format() -> Result<()> {
    cargo().args(["fmt", "--all", "--check"]).run()?;
    // rustfmt leaves comments, strings and some macros as long as they are.
    let mut search = Command::new("git");
    search.current_dir(root()).args(["grep", "--line-number", "--perl-regexp", "(*UTF8)^.{101,}$"]);
    let found = search.args(["--", "*.rs"]).output()?;
    let lines = String::from_utf8_lossy(&found.stdout);
    ensure!(lines.is_empty(), "these lines pass 100 columns:\n{lines}");
    ensure!(found.status.code() == Some(1), "{}", String::from_utf8_lossy(&found.stderr));
    Ok(())
}

fn clippy() -> Result<()> {
    cargo()
        .args(["clippy", "--locked", "--workspace", "--all-targets", "--", "-D", "warnings"])
        .run()
}

fn read_only() -> Result<()> {
    cargo()
        .args(["clippy", "--package", "leadsman", "--no-default-features", "--", "-D", "warnings"])
        .run()
}

/// The workspace builds with the earliest version of `k8s-openapi`; an embedder may pick any.
fn latest_kubernetes() -> Result<()> {
    let jobs = ["es-scaling", "idle", "node-upgrade"];
    cargo()
        .args(["clippy", "--features=k8s-openapi/latest,act"])
        .args(jobs.map(|job| format!("--package=leadsman-{job}")))
        .args(["--", "-D", "warnings"])
        .run()
}

/// With default features the algorithm crates reach no I/O crate, and their own code calls no
/// clock, file or socket.
fn purity() -> Result<()> {
    let packages: Vec<_> =
        PURE_CRATES.iter().map(|name| format!("--package=leadsman-{name}")).collect();
    let tree = cargo()
        .args(["tree", "--edges=normal", "--prefix=none", "--format={p}"])
        .args(&packages)
        .text()?;
    let names = tree.lines().filter_map(|line| line.split(' ').next());
    let impure: BTreeSet<_> = names.filter(|name| IMPURE_DEPENDENCIES.contains(name)).collect();
    ensure!(impure.is_empty(), "the algorithm crates depend on {impure:?} by default");
    cargo()
        .arg("clippy")
        .args(&packages)
        .args(["--", "-D", "warnings"])
        .env("CLIPPY_CONF_DIR", root().join("xtask/purity"))
        .run()
}

fn scripts() -> Result<()> {
    let scripts = files_for(&["bash", "sh"], "sh")?;
    linter("shellcheck")?
        .args(["--external-sources", "--source-path=SCRIPTDIR"])
        .args(scripts)
        .run()
}

fn python() -> Result<()> {
    for program in files_for(&["python3"], "py")? {
        linter("ruff")?.args(["check", "--quiet", "--no-cache"]).arg(&program).run()?;
        linter("ruff")?
            .args(["format", "--quiet", "--no-cache", "--diff", "--line-length=100"])
            .arg(&program)
            .run()?;
        linter("mypy")?.args(["--strict", "--cache-dir=target/mypy"]).arg(&program).run()?;
    }
    Ok(())
}

fn linter(name: &str) -> Result<Command> {
    Tool::install(&[Tool::Linters])?;
    let mut command = Command::new(Tool::Linters.prefix().join("bin").join(name));
    command.current_dir(root());
    Ok(command)
}

/// The tracked files that have this extension, or whose first line names one of these interpreters.
fn files_for(interpreters: &[&str], extension: &str) -> Result<Vec<PathBuf>> {
    let tracked = Command::new("git").args(["ls-files", "-z"]).current_dir(root()).text()?;
    let is_wanted = |path: &PathBuf| {
        let text = fs::read_to_string(path).unwrap_or_default();
        let interpreter =
            text.lines().next().and_then(|line| line.strip_prefix("#!")?.rsplit(['/', ' ']).next());
        interpreter.is_some_and(|name| interpreters.contains(&name))
            || path.extension().is_some_and(|e| e == extension)
    };
    Ok(tracked.split_terminator('\0').map(|path| root().join(path)).filter(is_wanted).collect())
}
