//! Commands that finish, and servers that run until they are dropped.

use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Output, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

/// Ways to run a command to its end. All but [`Run::capture`] fail unless it exits 0.
pub trait Run {
    /// With its output on ours.
    fn run(&mut self) -> Result<()>;
    /// Gives its standard output.
    fn text(&mut self) -> Result<String>;
    /// Gives its standard output as JSON.
    fn json(&mut self) -> Result<Value>;
    /// Gives its status and output, whatever they are.
    fn capture(&mut self) -> Result<Output>;
    /// Sets what it will read on standard input.
    fn input(&mut self, bytes: impl AsRef<[u8]>) -> Result<&mut Self>;
}

fn describe(command: &Command) -> String {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    format!("`{}`", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        let status = self.status().with_context(|| describe(self))?;
        ensure!(status.success(), "{}: {status}", describe(self));
        Ok(())
    }

    fn text(&mut self) -> Result<String> {
        let Output { status, stdout, stderr } = self.capture()?;
        let complaint = String::from_utf8_lossy(if stderr.is_empty() { &stdout } else { &stderr });
        ensure!(status.success(), "{}: {status}: {}", describe(self), complaint.trim());
        Ok(String::from_utf8(stdout)?)
    }

    fn json(&mut self) -> Result<Value> {
        serde_json::from_str(&self.text()?).with_context(|| describe(self))
    }

    fn capture(&mut self) -> Result<Output> {
        self.output().with_context(|| describe(self))
    }

    fn input(&mut self, bytes: impl AsRef<[u8]>) -> Result<&mut Self> {
        let mut file = tempfile::tempfile()?;
        file.write_all(bytes.as_ref())?;
        file.rewind()?;
        Ok(self.stdin(file))
    }
}

/// A running program with its output in a file. Dropping it kills it.
pub struct Process {
    child: Child,
    log: PathBuf,
}

impl Process {
    /// Starts a command. Its standard input is ours unless the command says otherwise.
    pub fn spawn(command: &mut Command, log: &Path) -> Result<Self> {
        let file = File::create(log).with_context(|| log.display().to_string())?;
        let child = command
            .stdout(file.try_clone()?)
            .stderr(file)
            .spawn()
            .with_context(|| describe(command))?;
        Ok(Self { child, log: log.to_owned() })
    }

    /// Its process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// All that it has printed.
    pub fn log(&self) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(&self.log)?).into_owned())
    }

    /// How it ended, if it has.
    pub fn exited(&mut self) -> Result<Option<ExitStatus>> {
        Ok(self.child.try_wait()?)
    }

    /// Sends a signal by name: `STOP`, `CONT`, `HUP`.
    pub fn signal(&mut self, name: &str) -> Result<()> {
        ensure!(
            self.exited()?.is_none(),
            "the process has already ended; see {}",
            self.log.display()
        );
        Command::new("sh")
            .args(["-c", &format!("kill -s {name} {}", self.id())])
            .stdin(Stdio::null())
            .run()
    }

    /// `kill -9`.
    pub fn kill(&mut self) -> Result<()> {
        self.child.kill()?;
        self.child.wait()?;
        Ok(())
    }

    /// Sends SIGTERM, and waits for the end.
    pub fn terminate(&mut self) -> Result<ExitStatus> {
        self.signal("TERM")?;
        let start = Instant::now();
        loop {
            if let Some(status) = self.exited()? {
                return Ok(status);
            }
            ensure!(start.elapsed().as_secs() < 60, "still running a minute after SIGTERM");
            sleep(Duration::from_millis(20));
        }
    }

    /// The CPU time that it has used, to a hundredth of a second.
    pub fn cpu_time(&self) -> Result<Duration> {
        let stat = fs::read_to_string(format!("/proc/{}/stat", self.id()))?;
        let (_, fields) = stat.rsplit_once(") ").context("no command name in /proc/PID/stat")?;
        let user_and_system = fields.split(' ').skip(11).take(2).map(str::parse::<u64>);
        Ok(Duration::from_millis(10 * user_and_system.sum::<Result<u64, _>>()?))
    }

    /// Its resident memory now, in bytes.
    pub fn memory(&self) -> Result<u64> {
        self.status_bytes("VmRSS:")
    }

    /// The most resident memory that it has had, in bytes.
    pub fn peak_memory(&self) -> Result<u64> {
        self.status_bytes("VmHWM:")
    }

    fn status_bytes(&self, key: &str) -> Result<u64> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.id()))?;
        let kilobytes =
            status.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next());
        Ok(1024 * kilobytes.context("the process has ended")?.parse::<u64>()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.kill();
    }
}
