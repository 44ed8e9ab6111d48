//! Real Chromium, headless.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};

use super::{Lab, Run, Tab, Tool, step};

/// Opens one page a call, each time with a new profile in the scratch folder.
#[derive(Clone)]
pub struct Browser {
    lab: Lab,
    flags: Vec<String>,
}

impl Lab {
    /// A browser with a window of 1280 by 900.
    pub fn browser(&self) -> Browser {
        Browser { lab: self.clone(), flags: Vec::new() }.window(1280, 900)
    }
}

impl Browser {
    /// Sets the window's size.
    pub fn window(self, width: u32, height: u32) -> Self {
        self.flag(&format!("--window-size={width},{height}"))
    }

    /// Prefers the dark colour scheme.
    pub fn dark(self) -> Self {
        self.flag("--blink-settings=preferredColorScheme=0")
    }

    /// Lets the page's timers and reloads run for this much of the page's time, which skips ahead
    /// when it is idle.
    pub fn run_for(self, seconds: u64) -> Self {
        self.flag(&format!("--virtual-time-budget={}", seconds * 1000))
    }

    /// Adds one of Chromium's flags.
    pub fn flag(mut self, flag: &str) -> Self {
        self.flags.push(flag.to_owned());
        self
    }

    /// The document after its scripts have run.
    pub fn dom(&self, url: &str) -> Result<String> {
        self.open(url, "--dump-dom")
    }

    /// Saves a picture as `target/lab/NAME.png`.
    pub fn screenshot(&self, url: &str, name: &str) -> Result<PathBuf> {
        let path = self.lab.artifact(&format!("{name}.png"))?;
        let _ = std::fs::remove_file(&path);
        self.open(url, &format!("--screenshot={}", path.display()))?;
        ensure!(path.exists(), "Chromium took no picture of {url}");
        step(format!("saved {}", path.display()));
        Ok(path)
    }

    /// Opens a page that stays open, to run scripts in.
    pub fn tab(&self, url: &str) -> Result<Tab> {
        // Chromium takes commands on descriptor 3 and answers on 4.
        let mut command = Command::new("sh");
        self.chromium(command.args([
            "-c",
            r#"exec "$@" --remote-debugging-pipe 3<&0 4>&1 >/dev/null 2>&1"#,
            "sh",
        ]))?;
        Tab::open(&mut command, url)
    }

    fn open(&self, url: &str, action: &str) -> Result<String> {
        self.chromium(Command::new("timeout").arg("180"))?.args([action, url]).text()
    }

    /// Appends Chromium's command line to a command that runs it.
    fn chromium<'a>(&self, command: &'a mut Command) -> Result<&'a mut Command> {
        self.lab.require(Tool::Chromium)?;
        let profile = tempfile::tempdir_in(self.lab.path(""))?.keep();
        Ok(command
            .args(["chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run"])
            .args([
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--hide-scrollbars",
            ])
            // A lab runs as root, and Chromium's sandbox refuses that.
            .arg("--no-sandbox")
            .arg(format!("--user-data-dir={}", profile.display()))
            .args(&self.flags))
    }
}
