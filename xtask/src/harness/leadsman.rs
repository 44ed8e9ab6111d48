//! The binary under test, as a server and as a command.

use std::ffi::OsString;
use std::ops::{Deref, DerefMut};
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicU16, Ordering};

use anyhow::{Result, bail};
use serde_json::Value;

use super::{Account, Lab, Metrics, Process, http, wait_for};
use crate::workspace;

/// How to start a server. Keep it, and start it again after a kill: it has the same port and files.
#[derive(Clone)]
pub struct Launch {
    lab: Lab,
    port: u16,
    subcommand: String,
    args: Vec<String>,
    env: Vec<(String, OsString)>,
    config: Option<PathBuf>,
    is_previous_release: bool,
}

impl Lab {
    /// `leadsman run` on a port of its own, from 9114 up, with no access to Kubernetes yet.
    pub fn leadsman(&self) -> Launch {
        static NEXT_PORT: AtomicU16 = AtomicU16::new(9114);
        // Leaves room for the product's other default ports, 9115 and 9116.
        let port = NEXT_PORT.fetch_add(10, Ordering::Relaxed);
        Launch {
            lab: self.clone(),
            port,
            subcommand: "run".into(),
            args: vec![],
            env: vec![],
            config: None,
            is_previous_release: false,
        }
    }

    /// The binary under test.
    pub fn binary(&self) -> Result<PathBuf> {
        workspace::leadsman(false)
    }
}

impl Launch {
    /// Writes the configuration file. A later call, on any clone, rewrites the file that the server
    /// watches.
    pub fn config(self, yaml: &str) -> Result<Self> {
        let path = self.lab.write(&format!("leadsman-{}.yaml", self.port), yaml)?;
        Ok(Self { config: Some(path), ..self })
    }

    /// Serves with `demo` or `hits` in place of `run`.
    pub fn subcommand(self, name: &str) -> Self {
        Self { subcommand: name.to_owned(), ..self }
    }

    /// Runs the last release in place of the binary under test.
    pub fn previous_release(self) -> Self {
        Self { is_previous_release: true, ..self }
    }

    /// Adds arguments for the server.
    pub fn args(mut self, args: &[&str]) -> Self {
        self.args.extend(args.iter().map(|&arg| arg.to_owned()));
        self
    }

    /// Sets a variable.
    pub fn env(mut self, name: &str, value: impl Into<OsString>) -> Self {
        self.env.push((name.to_owned(), value.into()));
        self
    }

    /// Reaches Kubernetes as this account.
    pub fn account(self, account: &Account) -> Self {
        self.env("KUBECONFIG", &account.kubeconfig)
    }

    /// A command such as `["plan", "--output", "json"]`, with this configuration and environment.
    pub fn command(&self, args: &[&str]) -> Result<Command> {
        let mut command = Command::new(match self.is_previous_release {
            true => workspace::previous_leadsman()?,
            false => self.lab.binary()?,
        });
        // The scenario's own kubeconfig is the administrator's, whose requests the audit log leaves
        // out.
        command
            .args(args)
            .env("KUBECONFIG", self.lab.path("no-kubeconfig"))
            .env("AWS_EC2_METADATA_DISABLED", "true")
            .envs(self.env.iter().cloned());
        if let Some(config) = &self.config {
            command.arg("--config").arg(config);
        }
        Ok(command)
    }

    /// Starts the server without waiting for it.
    pub fn spawn(&self) -> Result<Leadsman> {
        let mut command = self.command(&[&self.subcommand])?;
        command.arg(format!("--web.listen-address=:{}", self.port)).args(&self.args);
        let process = self.lab.spawn("leadsman", &mut command)?;
        Ok(Leadsman { url: format!("http://127.0.0.1:{}", self.port), process })
    }

    /// Starts the server, and waits for the end of its first reconcile.
    pub fn start(&self) -> Result<Leadsman> {
        let mut server = self.spawn()?;
        let ready = if self.subcommand == "hits" { "/metrics" } else { "/readyz" };
        let exit =
            wait_for(&format!("leadsman {} answers", self.subcommand), 180, || {
                match server.exited()? {
                    Some(status) => Ok(Some(status)),
                    None => server.get(ready)?.ok().map(|_| None),
                }
            })?;
        match exit {
            Some(status) => bail!("leadsman ended at once, with {status}: {}", server.log()?),
            None => Ok(server),
        }
    }
}

/// A running server. It is also a [`Process`], to kill, freeze, measure or read the log of.
pub struct Leadsman {
    /// Its address, with no slash at the end.
    pub url: String,
    process: Process,
}

impl Leadsman {
    /// GETs a route.
    pub fn get(&self, path: &str) -> Result<http::Reply> {
        http::get(&format!("{}{path}", self.url))
    }

    /// GETs a route that must answer 2xx with JSON.
    pub fn json(&self, path: &str) -> Result<Value> {
        self.get(path)?.ok()?.json()
    }

    /// `/api/v1/recommendations`.
    pub fn recommendations(&self) -> Result<Value> {
        self.json("/api/v1/recommendations")
    }

    /// Scrapes it.
    pub fn metrics(&self) -> Result<Metrics> {
        Metrics::scrape(&format!("{}/metrics", self.url))
    }
}

impl Deref for Leadsman {
    type Target = Process;

    fn deref(&self) -> &Process {
        &self.process
    }
}

impl DerefMut for Leadsman {
    fn deref_mut(&mut self) -> &mut Process {
        &mut self.process
    }
}
