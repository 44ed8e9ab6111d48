//! Real JDKs, and the flags that each lists.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::{Run, Tool};

/// One major release of OpenJDK.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Jdk(pub u8);

/// How one run of `java` ended.
pub struct JavaRun {
    /// Whether it exited 0.
    pub succeeded: bool,
    /// Standard output, then standard error.
    pub output: String,
}

/// A flag as `-XX:+PrintFlagsFinal` lists it.
pub struct ListedFlag {
    /// Its type in HotSpot's words, such as `uintx`.
    pub kind: String,
    /// Its value.
    pub value: String,
    /// Whether the JVM chose that value for this machine.
    pub ergonomic: bool,
    /// `experimental` or `diagnostic`.
    pub lock: Option<&'static str>,
}

impl ListedFlag {
    /// The option that sets the flag to the value that it has.
    pub fn restated(&self, name: &str) -> String {
        match (self.kind.as_str(), self.value.as_str()) {
            ("bool", "true") => format!("-XX:+{name}"),
            ("bool", _) => format!("-XX:-{name}"),
            (_, value) => format!("-XX:{name}={value}"),
        }
    }
}

impl Jdk {
    /// The releases that the flag table covers: all from 8 that conda-forge has.
    #[rustfmt::skip]
    pub const ALL: [Self; 11] = [
        Self(8), Self(9), Self(10), Self(11), Self(17), Self(20), Self(21), Self(22), Self(23),
        Self(24), Self(25),
    ];
    /// The options that open every flag.
    pub const UNLOCK: [&str; 2] =
        ["-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions"];

    /// What installs it.
    pub const fn tool(self) -> Tool {
        Tool::Jdk(self.0)
    }

    /// What `JAVA_HOME` is for it.
    pub fn home(self) -> PathBuf {
        self.tool().prefix().join(if self.0 < 11 { "" } else { "lib/jvm" })
    }

    /// The library that holds the virtual machine.
    pub fn library(self) -> PathBuf {
        let folder = if self.0 == 8 { "jre/lib/amd64" } else { "lib" };
        self.home().join(folder).join("server/libjvm.so")
    }

    /// `java` in `directory`, where options may leave logs, with no variable that would add
    /// options.
    pub fn java(self, directory: &Path) -> Command {
        let mut java = Command::new(self.tool().prefix().join("bin/java"));
        java.current_dir(directory).env_clear().env("LC_ALL", "C.UTF-8").stdin(Stdio::null());
        java
    }

    /// Runs `java` to its end.
    pub fn run<'a>(
        self,
        directory: &Path,
        arguments: impl IntoIterator<Item = &'a str>,
    ) -> Result<JavaRun> {
        let run = self.java(directory).args(arguments).capture()?;
        let output = String::from_utf8_lossy(&[run.stdout, run.stderr].concat()).into_owned();
        Ok(JavaRun { succeeded: run.status.success(), output })
    }

    /// Every flag that it lists, by name.
    pub fn flags(self, directory: &Path) -> Result<BTreeMap<String, ListedFlag>> {
        let listing = self
            .run(directory, Self::UNLOCK.into_iter().chain(["-XX:+PrintFlagsFinal", "-version"]))?;
        let line = Regex::new(r"(?m)^ *(\w+) +(\w+) +(:?)= (\S*) *(\{.*)$")
            .context("the pattern of a flag")?;
        let flag = |found: regex::Captures<'_>| {
            let lock =
                ["experimental", "diagnostic"].into_iter().find(|lock| found[5].contains(lock));
            let ergonomic = !found[3].is_empty() || found[5].contains("ergonomic");
            (
                found[2].to_owned(),
                ListedFlag { kind: found[1].into(), value: found[4].into(), ergonomic, lock },
            )
        };
        let flags: BTreeMap<_, _> = line.captures_iter(&listing.output).map(flag).collect();
        ensure!(flags.len() > 500, "JDK {} listed only {} flags", self.0, flags.len());
        Ok(flags)
    }
}
