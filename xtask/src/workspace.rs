//! The checkout, and Cargo on it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::harness::Run;

/// Names a `leadsman` binary to test in place of building one.
pub const BINARY_VARIABLE: &str = "LEADSMAN_BIN";

/// The top of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in a workspace")
}

/// The Cargo that started this program, at the top of the checkout.
pub fn cargo() -> Command {
    let mut cargo = Command::new(env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    // `cargo run` describes this package in the environment. Build scripts watch those variables,
    // and would run again.
    for (name, _) in env::vars_os() {
        if name.to_str().is_some_and(|name| {
            name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")
        }) {
            cargo.env_remove(name);
        }
    }
    cargo.current_dir(root());
    cargo
}

/// Runs rustdoc on every library, with the features that the binary uses, and fails on a warning.
pub fn document() -> Result<()> {
    cargo()
        .args(["doc", "--workspace", "--lib", "--no-deps"])
        .env("RUSTDOCFLAGS", "-D warnings")
        .run()
}

/// Builds a package's binary of the same name, and returns its path.
pub fn build(package: &str, release: bool) -> Result<PathBuf> {
    let messages = cargo()
        .args([
            "build",
            "--quiet",
            "--message-format=json-render-diagnostics",
            "--package",
            package,
            "--bin",
            package,
        ])
        .args(release.then_some("--release"))
        .stderr(Stdio::inherit())
        .text()?;
    let executable = |line| {
        Some(PathBuf::from(serde_json::from_str::<Value>(line).ok()?["executable"].as_str()?))
    };
    messages
        .lines()
        .rev()
        .find_map(executable)
        .with_context(|| format!("Cargo built no binary for {package}"))
}

/// The `leadsman` binary under test: the one that `LEADSMAN_BIN` names, or else a fresh build.
pub fn leadsman(release: bool) -> Result<PathBuf> {
    match env::var_os(BINARY_VARIABLE) {
        Some(path) => Path::new(&path)
            .canonicalize()
            .with_context(|| format!("{BINARY_VARIABLE}={}", path.display())),
        None => build("leadsman", release),
    }
}
