//! The image, built by buildah from the Containerfile's last stage.
//!
//! A lab reaches no registry. So a static link of this checkout stands in for the stage that
//! compiles, and an empty image for the base.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use crate::e2e::exporter::stand_in::{response, serve};
use crate::harness::{Lab, Metrics, Run, step, wait_for};
use crate::workspace::{self, root};

pub(super) const REPOSITORY: &str = "lab.local/leadsman";
pub(super) const TAG: &str = env!("CARGO_PKG_VERSION");

/// Flags of the kind that the community's chart for elasticsearch_exporter passes.
const CHART_FLAGS: &str = "--log.format=logfmt --log.level=info --es.all --es.indices \
    --es.indices_settings --es.indices_mappings --es.shards --collector.snapshots --es.timeout=30s \
    --web.listen-address=:9108 --web.telemetry-path=/metrics";

/// Gives the path of the image's archive.
pub(super) fn build(lab: &Lab) -> Result<PathBuf> {
    let stage = lab.path("stage");
    let _ = fs::remove_dir_all(&stage);
    fs::create_dir_all(stage.join("out/bin"))?;
    link_statically(lab, &stage.join("out/bin/leadsman"))?;
    std::os::unix::fs::symlink("leadsman", stage.join("out/bin/elasticsearch_exporter"))?;

    let archive = lab.path("leadsman.tar");
    let _ = fs::remove_file(&archive);
    buildah(lab)
        .args(["build", "--file=deploy/Containerfile", "--pull-never"])
        .arg("--build-arg=RUNTIME=scratch")
        .arg(format!("--build-context=build={}", stage.display()))
        .arg(format!("--tag=docker-archive:{}:{REPOSITORY}:{TAG}", archive.display()))
        .arg(".")
        .text()?;
    step("the image is built");
    Ok(archive)
}

/// Runs the image's program by its other name, with no library and no file but `/etc/hosts`.
pub(super) fn run(lab: &Lab) -> Result<()> {
    let image = format!("docker-archive:{}", build(lab)?.display());
    let container = buildah(lab).args(["from", "--quiet", &image]).text()?;
    let files = PathBuf::from(buildah(lab).args(["mount", container.trim()]).text()?.trim());
    ensure!(!files.join("lib").exists() && !files.join("usr/lib").exists());
    fs::create_dir_all(files.join("etc"))?;
    fs::write(files.join("etc/hosts"), "127.0.0.1 search\n")?;
    let inside = |program: &str| {
        let mut command = Command::new("chroot");
        command.arg("--userspec=65532:65532").arg(&files).arg(program);
        command
    };

    let hit = r#"192.0.2.1 - - [01/Mar/2026:09:15:00 +0000] "GET / HTTP/1.1" 200 5 "-" "Firefox""#;
    let mut hits = inside("/usr/local/bin/leadsman");
    ensure!(hits.args(["hits", "--once"]).input(format!("{hit}\n"))?.json()?["hits"] == 1);
    step("`hits` runs with no library");

    let health = json!({"cluster_name": "c", "number_of_nodes": 7}).to_string();
    let cluster = serve(move |_| Ok(response(200, "application/json", health.as_bytes())))?;
    let mut exporter = inside("elasticsearch_exporter");
    exporter.arg(format!("--es.uri={}", cluster.replace("127.0.0.1", "search")));
    exporter.args(CHART_FLAGS.split_whitespace());
    let _exporter = lab.spawn("elasticsearch_exporter", &mut exporter)?;
    wait_for("as elasticsearch_exporter, it finds the cluster by name", 60, || {
        let metrics = Metrics::scrape("http://127.0.0.1:9108/metrics")?;
        ensure!(metrics.value("elasticsearch_cluster_health_number_of_nodes", &[])? == 7.0);
        Ok(())
    })
}

/// As the Containerfile does, but unoptimised. A binary under test that is static already serves.
fn link_statically(lab: &Lab, to: &Path) -> Result<()> {
    let libraries = Command::new("ldd").arg(lab.binary()?).capture()?.stdout;
    if !String::from_utf8_lossy(&libraries).contains("libc.so") {
        return Ok(fs::copy(lab.binary()?, to).map(drop)?);
    }
    workspace::cargo()
        .args(["rustc", "--offline", "--quiet", "--package=leadsman", "--bin=leadsman", "--"])
        .args(["-Ctarget-feature=+crt-static", &format!("--emit=link={}", to.display())])
        .text()
        .map(drop)
}

fn buildah(lab: &Lab) -> Command {
    let mut command = Command::new("buildah");
    command.arg("--root").arg(lab.path("buildah/root"));
    command.arg("--runroot").arg(lab.path("buildah/run"));
    command.arg("--storage-driver=vfs").current_dir(root());
    command
}
