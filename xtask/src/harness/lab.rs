//! A lab: a folder, a network of its own, and the tools installed for it.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::{Process, Run};
use crate::workspace;

/// Something that `xtask/lab/install` can install.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Tool {
    /// What every lab needs: `ip`, `curl`, `jq` and `openssl`.
    Network,
    /// The control plane, kubelets, containerd, kubectl and Helm.
    Kubernetes,
    /// OpenSearch 2 with its JDK.
    OpenSearch2,
    /// OpenSearch 3 with its JDK; also what the pods of `opensearch.yaml` run.
    OpenSearch3,
    /// `prometheus-elasticsearch-exporter`, and Python for `magnify`.
    PeerExporter,
    /// `prometheus` and `promtool`.
    Prometheus,
    /// `nginx`.
    Nginx,
    /// `apache2`, with its modules in `/usr/lib/apache2/modules`.
    Apache,
    /// `haproxy`, and under its prefix `bin/caddy` and `bin/jupyter-server`.
    LogWriters,
    /// `chromium`.
    Chromium,
    /// `ansible-playbook`, under `/usr`, so that pods can run it.
    Ansible,
    /// `buildah`.
    Buildah,
    /// `faketime`, and its library for moving a process's clock.
    Faketime,
    /// A JDK by its major version, with `bin/java` under its prefix.
    Jdk(u8),
    /// Traefik, with `bin/traefik` under its prefix.
    Traefik,
    /// PostgreSQL under `/usr/lib/postgresql`, `psql` and Python, all of which pods can run.
    Postgresql,
    /// shellcheck, ruff and mypy.
    Linters,
}

impl Tool {
    fn name(self) -> String {
        match self {
            Self::OpenSearch2 => "opensearch-2".into(),
            Self::OpenSearch3 => "opensearch-3".into(),
            Self::PeerExporter => "peer-exporter".into(),
            Self::LogWriters => "log-writers".into(),
            Self::Jdk(major) => format!("jdk-{major}"),
            other => format!("{other:?}").to_lowercase(),
        }
    }

    /// Where an OpenSearch, a JDK or the linters are. The rest are on a scenario's `PATH`.
    pub fn prefix(self) -> PathBuf {
        let home = || env::home_dir().unwrap_or_default().join(".cache/lab-tools");
        env::var_os("LAB_TOOLS").map_or_else(home, PathBuf::from).join(self.name())
    }

    /// Installs those that are missing.
    pub fn install(tools: &[Self]) -> Result<()> {
        if tools.is_empty() {
            return Ok(());
        }
        let mut install = Command::new(Lab::source("install"));
        install
            .args(tools.iter().map(|tool| tool.name()))
            .run()
            .context("this machine cannot install what is needed")
    }
}

/// The lab that a scenario runs in. Its runner takes it down afterwards, with every process in its
/// network.
#[derive(Clone)]
pub struct Lab {
    name: String,
    tools: &'static [Tool],
}

impl Lab {
    pub(crate) fn named(name: &str) -> Self {
        Self { name: name.to_owned(), tools: &[] }
    }

    pub(crate) fn with_tools(self, tools: &'static [Tool]) -> Self {
        Self { tools, ..self }
    }

    /// A tool that happens to be installed here would be missing on a new machine.
    pub(super) fn require(&self, tool: Tool) -> Result<()> {
        ensure!(self.tools.contains(&tool), "add Tool::{tool:?} to the scenario's `needs`");
        Ok(())
    }

    /// Labs are named after the checkout, so that two checkouts never meet.
    pub(crate) fn checkout_name() -> String {
        let folder = workspace::root().file_name().unwrap_or_default().to_string_lossy();
        folder
            .trim_start_matches(|c: char| !c.is_ascii_alphanumeric())
            .replace(|c: char| !c.is_ascii_alphanumeric(), "-")
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A script or manifest in `xtask/lab`.
    pub fn source(name: &str) -> PathBuf {
        workspace::root().join("xtask/lab").join(name)
    }

    /// A script in `xtask/lab`, aimed at this lab.
    pub fn script(&self, name: &str) -> Command {
        let mut command = Command::new(Self::source(name));
        command.env("LAB", &self.name);
        command
    }

    pub(super) fn state(&self) -> PathBuf {
        env::var_os("LAB_HOME")
            .map_or_else(|| "/tmp/leadsman-lab".into(), PathBuf::from)
            .join(&self.name)
    }

    /// A path in the scenario's scratch folder. Every node has that folder at `/run/lab-files`.
    pub fn path(&self, name: &str) -> PathBuf {
        self.state().join("files").join(name)
    }

    /// Writes a scratch file, with its folders, and gives its path. A reader never sees half of it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path(name);
        let draft = path.with_added_extension("draft");
        fs::create_dir_all(path.parent().context("a file has a folder")?)?;
        fs::write(&draft, contents)?;
        fs::rename(&draft, &path)?;
        Ok(path)
    }

    /// Puts a file into the scratch folder, where pods can mount it.
    pub fn share(&self, file: &Path, name: &str) -> Result<PathBuf> {
        let path = self.path(name);
        let _ = fs::remove_file(&path);
        fs::hard_link(file, &path).or_else(|_| fs::copy(file, &path).map(drop))?;
        Ok(path)
    }

    /// A path that outlives the lab, under `target/lab`: for screenshots and the like.
    pub fn artifact(&self, name: &str) -> Result<PathBuf> {
        let folder = workspace::root().join("target/lab");
        fs::create_dir_all(&folder)?;
        Ok(folder.join(name))
    }

    /// Starts a server. The end of its log is printed if the scenario fails.
    pub fn spawn(&self, name: &str, command: &mut Command) -> Result<Process> {
        let logs = (1..).map(|n| self.state().join(format!("logs/{name}.{n}.log")));
        let unused = logs.into_iter().find(|log| !log.exists()).context("no log name is free")?;
        Process::spawn(command, &unused)
    }
}
