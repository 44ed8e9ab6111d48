//! The image, built by buildah from the Containerfile's last stage.
//!
//! A lab reaches no registry. So the binary under test stands in for the stage that compiles, and
//! this machine's copies of the libraries that it needs stand in for the base image.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::harness::{Lab, Run, step};
use crate::workspace::root;

pub(super) const REPOSITORY: &str = "lab.local/leadsman";
pub(super) const TAG: &str = env!("CARGO_PKG_VERSION");

/// What the real base image has to link against.
const BASE_LIBRARIES: &[&str] = &["ld-linux", "libc.so", "libm.so", "libgcc_s.so"];

/// Gives the path of the image's archive.
pub(super) fn build(lab: &Lab) -> Result<PathBuf> {
    let buildah = |words: &[&str]| {
        let mut command = Command::new("buildah");
        command
            .arg("--root")
            .arg(lab.path("buildah/root"))
            .arg("--runroot")
            .arg(lab.path("buildah/run"));
        command.arg("--storage-driver=vfs").args(words).current_dir(root()).text()
    };
    let binary = lab.binary()?;
    let base = buildah(&["from", "scratch"])?;
    for library in Command::new("ldd")
        .arg(&binary)
        .text()?
        .split_whitespace()
        .filter(|word| word.starts_with('/'))
    {
        ensure!(
            BASE_LIBRARIES.iter().any(|known| library.contains(known)),
            "the base image lacks {library}"
        );
        let file = Path::new(library).canonicalize()?;
        buildah(&["copy", base.trim(), file.to_str().context("not text")?, library])?;
    }
    buildah(&["commit", base.trim(), "localhost/base"])?;

    fs::create_dir_all(lab.path("stage/out/bin"))?;
    lab.share(&binary, "stage/out/bin/leadsman")?;
    let stage = format!("--build-context=build={}", lab.path("stage").display());
    let archive = lab.path("leadsman.tar");
    let _ = fs::remove_file(&archive);
    let tag = format!("--tag=docker-archive:{}:{REPOSITORY}:{TAG}", archive.display());
    let file = "--file=deploy/Containerfile";
    buildah(&[
        "build",
        file,
        "--pull-never",
        "--build-arg=RUNTIME=localhost/base",
        &stage,
        &tag,
        ".",
    ])?;
    step("the image is built");
    Ok(archive)
}
