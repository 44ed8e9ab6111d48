//! The checkout, and Cargo on it.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::{env, fs};

use anyhow::{Context, Result};
use serde_json::Value;

use crate::harness::Run;

/// Names a `leadsman` binary to test in place of building one.
pub const BINARY_VARIABLE: &str = "LEADSMAN_BIN";
/// Names a binary of the last release, in place of building one.
pub const PREVIOUS_BINARY_VARIABLE: &str = "LEADSMAN_PREVIOUS_BIN";
/// The commit of the last release.
pub const PREVIOUS_RELEASE: &str = "e3cb72e";

/// The top of the checkout.
pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is in a workspace")
}

/// The folder of cases and schemas that is kept outside the repository: the one that
/// `LEADSMAN_DATA` names, or else `../shared/data`.
pub fn data() -> Result<PathBuf> {
    let named = env::var_os("LEADSMAN_DATA").map(PathBuf::from);
    let folder = named.unwrap_or_else(|| root().join("../shared/data"));
    folder.canonicalize().with_context(|| format!("{}: set LEADSMAN_DATA", folder.display()))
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
    let profile = if release { "--profile=release" } else { "--profile=dev" };
    build_target(package, &["--bin", package, profile])
}

/// A program in `examples`: the one beside `LEADSMAN_BIN`, or else a fresh build.
pub fn example(name: &str) -> Result<PathBuf> {
    let beside = named_by(BINARY_VARIABLE).transpose()?.map(|it| it.with_file_name("examples"));
    match beside.map(|folder| folder.join(name)).filter(|path| path.exists()) {
        Some(path) => Ok(path),
        None => build_target("leadsman-examples", &["--example", name]),
    }
}

fn build_target(package: &str, target: &[&str]) -> Result<PathBuf> {
    let messages = cargo()
        .args(["build", "--quiet", "--message-format=json-render-diagnostics"])
        .args(["--package", package])
        .args(target)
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
    named_by(BINARY_VARIABLE).unwrap_or_else(|| build("leadsman", release))
}

/// The last release's binary, for scenarios that upgrade from it: the one that
/// `LEADSMAN_PREVIOUS_BIN` names, or else one built from the git history.
pub fn previous_leadsman() -> Result<PathBuf> {
    static BUILDING: Mutex<()> = Mutex::new(());
    if let Some(binary) = named_by(PREVIOUS_BINARY_VARIABLE) {
        return binary;
    }
    let _one_at_a_time = BUILDING.lock();
    let source = previous_source()?;
    let binary = source.join("target/debug/leadsman");
    if !binary.exists() {
        cargo()
            .args(["build", "--quiet", "--locked", "--package=leadsman", "--target-dir=target"])
            .current_dir(&source)
            .run()?;
    }
    Ok(binary)
}

/// The last release's source, unpacked from the git history.
pub fn previous_source() -> Result<PathBuf> {
    let source = root().join("target").join(PREVIOUS_RELEASE);
    if !source.join("Cargo.lock").exists() {
        let archive = source.with_extension("tar");
        fs::create_dir_all(&source)?;
        let mut git = Command::new("git");
        git.args(["archive", PREVIOUS_RELEASE, "--output"]).arg(&archive).current_dir(root());
        git.run().context("the git history lacks the last release; is this a shallow clone?")?;
        Command::new("tar").arg("-xf").arg(&archive).current_dir(&source).run()?;
    }
    Ok(source)
}

fn named_by(variable: &str) -> Option<Result<PathBuf>> {
    let path = PathBuf::from(env::var_os(variable)?);
    Some(path.canonicalize().with_context(|| format!("{variable}={}", path.display())))
}
