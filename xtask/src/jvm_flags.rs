//! `cargo xtask jvm-flags`: asks real JDKs what they accept, and writes the table of
//! `leadsman-jvm-options`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::Path;

use anyhow::{Context, Result, bail};
use regex::Regex;

use crate::harness::{Jdk, ListedFlag, Tool};
use crate::workspace;

const TABLE: &str = "crates/jvm-options/src/flag_table.txt";

/// Refused while the options are parsed, so a run that ends with it judges those before it and
/// never boots.
const STOP: &str = "-Xmx0";
const STOPPED: &str = "Invalid maximum heap size: -Xmx0";

/// These warn only once all options are parsed.
const WARN_LATE: [&str; 2] = ["PrintGC", "PrintGCDetails"];

/// Flags of Java 7 and before that old files still hold. Java 8 skips them, and cannot be asked for
/// them in bulk.
#[rustfmt::skip]
const BEFORE_JAVA_8: [&str; 12] = [
    "CMSInitiatingPermOccupancyFraction", "CMSPermGenPrecleaningEnabled",
    "CMSPermGenSweepingEnabled", "CMSTriggerPermRatio", "HandlePromotionFailure",
    "MaxPermHeapExpansion", "MaxPermSize", "MinPermHeapExpansion", "PermSize",
    "UseCompressedStrings", "UseSplitVerifier", "UseStringCache",
];

/// Options that are not listed flags, each with a sample to try. A `*` stands for any ending.
#[rustfmt::skip]
const OPTIONS: &[(&str, &str)] = &[
    ("--add-exports=*", "java.base/sun.nio.ch=ALL-UNNAMED"), ("--add-modules=*", "java.sql"),
    ("--add-opens=*", "java.base/java.io=ALL-UNNAMED"), ("--add-reads=*", "java.sql=ALL-UNNAMED"),
    ("--class-path=*", "."), ("--disable-@files", ""), ("--enable-native-access=*", "ALL-UNNAMED"),
    ("--enable-preview", ""), ("--finalization=disabled", ""), ("--finalization=enabled", ""),
    ("--illegal-access=*", "other"), ("--illegal-access=debug", ""), ("--illegal-access=deny", ""),
    ("--illegal-access=permit", ""), ("--illegal-access=warn", ""),
    ("--illegal-native-access=allow", ""), ("--illegal-native-access=deny", ""),
    ("--illegal-native-access=warn", ""), ("--limit-modules=*", "java.base"),
    ("--module-path=*", "."), ("--patch-module=*", "java.sql=."), ("--show-module-resolution", ""),
    ("--show-version", ""), ("--sun-misc-unsafe-memory-access=allow", ""),
    ("--sun-misc-unsafe-memory-access=debug", ""), ("--sun-misc-unsafe-memory-access=deny", ""),
    ("--sun-misc-unsafe-memory-access=warn", ""), ("--upgrade-module-path=*", "."),
    ("-Djava.endorsed.dirs=*", "."), ("-Djava.ext.dirs=*", "."), ("-XX:Flags=*", "/dev/null"),
    ("-XX:VMOptionsFile=*", "/dev/null"), ("-Xbatch", ""), ("-Xbootclasspath/a:*", "."),
    ("-Xbootclasspath/p:*", "."), ("-Xcheck:jni", ""), ("-Xcomp", ""), ("-Xconcurrentio", ""),
    ("-Xconcgc", ""), ("-Xdebug", ""), ("-Xdiag", ""), ("-Xfuture", ""), ("-Xincgc", ""),
    ("-Xint", ""), ("-Xlog", ""), ("-Xlog:*", "gc"), ("-Xlog:async", ""), ("-Xlog:async:drop", ""),
    ("-Xlog:async:stall", ""), ("-Xlog:disable", ""), ("-Xloggc:*", "gc.log"), ("-Xmaxf*", "0.7"),
    ("-Xmaxjitcodesize*", "64m"), ("-Xminf*", "0.3"), ("-Xmixed", ""), ("-Xnoagent", ""),
    ("-Xnoclassgc", ""), ("-Xnoconcgc", ""), ("-Xoptimize", ""), ("-Xoss*", "1m"), ("-Xprof", ""),
    ("-Xrs", ""), ("-Xshare:auto", ""), ("-Xshare:off", ""), ("-XshowSettings*", ":vm"),
    ("-Xusealtsigs", ""), ("-Xverify", ""), ("-Xverify:all", ""), ("-Xverify:none", ""),
    ("-Xverify:remote", ""), ("-client", ""), ("-d64", ""), ("-da", ""), ("-da:*", "org..."),
    ("-disableassertions", ""), ("-disableassertions:*", "org..."),
    ("-disablesystemassertions", ""), ("-dsa", ""), ("-ea", ""), ("-ea:*", "org..."),
    ("-enableassertions", ""), ("-enableassertions:*", "org..."), ("-enablesystemassertions", ""),
    ("-esa", ""), ("-noverify", ""), ("-server", ""), ("-showversion", ""), ("-verbose*", ":gc"),
    ("-verify", ""), ("-verifyremote", ""),
];

struct Probe<'a> {
    jdk: Jdk,
    scratch: &'a Path,
    listed: BTreeMap<String, ListedFlag>,
    /// As `LOW..HIGH`. Java 8 lists none.
    ranges: BTreeMap<String, String>,
}

impl<'a> Probe<'a> {
    fn new(jdk: Jdk, scratch: &'a Path) -> Result<Self> {
        let mut probe = Self { jdk, scratch, listed: jdk.flags(scratch)?, ranges: BTreeMap::new() };
        let range = Regex::new(r"(?m)^ *\w+ +(\w+) +\[ *(\S+) +\.\.\. +(\S+) *\]")?;
        // The largest double is printed with all its 309 digits.
        let short = |bound: &str| match bound.parse::<f64>() {
            Ok(decimal) if bound.contains('.') => format!("{decimal:?}"),
            _ => bound.to_owned(),
        };
        for found in range.captures_iter(&probe.unlocked(["-XX:+PrintFlagsRanges", "-version"])?) {
            probe
                .ranges
                .insert(found[1].into(), format!("{}..{}", short(&found[2]), short(&found[3])));
        }
        Ok(probe)
    }

    fn unlocked<'b>(&self, arguments: impl IntoIterator<Item = &'b str>) -> Result<String> {
        Ok(self.jdk.run(self.scratch, Jdk::UNLOCK.into_iter().chain(arguments))?.output)
    }

    fn describe(&self, name: &str, flag: &ListedFlag, warns: bool) -> String {
        let kind = match flag.kind.as_str() {
            "bool" => "switch",
            "ccstr" => "text",
            "ccstrlist" => "list",
            "double" => "decimal",
            "int" => "i32",
            "uint" => "u32",
            "intx" => "i64",
            _ => "u64",
        };
        let parts = [
            Some(kind),
            flag.lock,
            warns.then_some("warns"),
            self.ranges.get(name).map(String::as_str),
        ];
        parts.into_iter().flatten().collect::<Vec<_>>().join(",")
    }

    /// Removed flags that are still ignored. No listing shows them, but their names are strings of
    /// the library.
    fn ignored(&self) -> Result<BTreeSet<String>> {
        let library = std::fs::read(self.jdk.library()).context("reading libjvm.so")?;
        let word = Regex::new(r"^[A-Z]\w{3,70}$")?;
        let strings =
            library.split(|byte| *byte == 0).filter_map(|bytes| str::from_utf8(bytes).ok());
        // The linker stores a string that is the end of another only once.
        let endings = strings.filter(|text| word.is_match(text)).flat_map(|text| {
            text.match_indices(|c: char| c.is_ascii_uppercase())
                .map(move |(start, _)| &text[start..])
        });
        let names: BTreeSet<_> = endings.filter(|name| !self.listed.contains_key(*name)).collect();
        let options: Vec<_> = names.into_iter().map(|name| format!("-XX:-{name}")).collect();
        let warning = Regex::new(r"(?i)ignoring option (\w+)")?;
        let mut ignored = BTreeSet::new();
        for batch in options.chunks(2000) {
            let batch = batch.iter().map(String::as_str);
            let output = self.unlocked(
                ["-XX:+IgnoreUnrecognizedVMOptions"].into_iter().chain(batch).chain([STOP]),
            )?;
            ignored.extend(warning.captures_iter(&output).map(|found| found[1].to_owned()));
        }
        Ok(ignored)
    }

    /// `borrowed` is how another JDK would have the flag written.
    fn flag(&self, name: &str, borrowed: &str) -> Result<String> {
        let listed = self.listed.get(name);
        let sample = listed.map_or_else(|| borrowed.to_owned(), |flag| sample(name, flag));
        let boots = WARN_LATE.contains(&name);
        let output = self.unlocked([sample.as_str(), if boots { "-version" } else { STOP }])?;
        let accepted = boots || output.contains(STOPPED);
        let warns = output.to_lowercase().contains("warning");
        Ok(match listed {
            _ if output.to_lowercase().contains("ignoring option") => "ignored".into(),
            Some(listed) => self.describe(name, listed, warns),
            None if accepted => verdict(true, warns),
            None if output.contains("Unrecognized VM option")
                || output.contains("debug version") =>
            {
                "-".into()
            }
            None => bail!("JDK {} neither took nor refused {sample}: {output}", self.jdk.0),
        })
    }

    fn option(&self, sample: &str) -> Result<String> {
        let run = self.jdk.run(self.scratch, ["-Xmx32m", sample, "-version"])?;
        // `-Xlog` prints lines at every level, and those are not about the option.
        let warns = sample != "-Xlog" && run.output.to_lowercase().contains("warning");
        Ok(verdict(run.succeeded, warns))
    }

    fn modules(&self) -> Result<Vec<String>> {
        let run = self.jdk.run(self.scratch, ["--list-modules"])?;
        Ok(run.output.lines().filter_map(|line| Some(line.split_once('@')?.0.to_owned())).collect())
    }

    fn log_tags(&self) -> Result<Vec<String>> {
        let help = self.jdk.run(self.scratch, ["-Xlog:help"])?.output;
        let tags = help.lines().skip_while(|line| !line.starts_with("Available log tags")).nth(1);
        Ok(tags
            .into_iter()
            .flat_map(|line| line.split(','))
            .map(|tag| tag.trim().to_owned())
            .collect())
    }
}

fn verdict(accepted: bool, warns: bool) -> String {
    match (accepted, warns) {
        (false, _) => "-",
        (true, false) => "ok",
        (true, true) => "ok,warns",
    }
    .into()
}

/// The option that tries a flag. A switch is turned on, since some warn only then.
fn sample(name: &str, flag: &ListedFlag) -> String {
    if flag.kind == "bool" { format!("-XX:+{name}") } else { flag.restated(name) }
}

/// Installs and probes each JDK, and rewrites the table.
pub fn run() -> Result<()> {
    Tool::install(&Jdk::ALL.map(Jdk::tool))?;
    let scratch = tempfile::tempdir()?;
    let probes = Jdk::ALL
        .into_iter()
        .map(|jdk| Probe::new(jdk, scratch.path()))
        .collect::<Result<Vec<_>>>()?;

    let mut samples =
        BTreeMap::from(BEFORE_JAVA_8.map(|name| (name.to_owned(), format!("-XX:-{name}"))));
    for probe in &probes {
        for name in probe.ignored()? {
            samples.entry(name.clone()).or_insert(format!("-XX:-{name}"));
        }
        samples.extend(probe.listed.iter().map(|(name, flag)| (name.clone(), sample(name, flag))));
    }

    let mut rows = BTreeMap::<(&str, String), [Option<String>; Jdk::ALL.len()]>::new();
    for (column, probe) in probes.iter().enumerate() {
        eprintln!(
            "probing JDK {} with {} flags and {} other options",
            probe.jdk.0,
            samples.len(),
            OPTIONS.len()
        );
        let mut set = |section, name: &str, cell| {
            rows.entry((section, name.into())).or_default()[column] = Some(cell)
        };
        for (name, sample) in &samples {
            set("flag", name, probe.flag(name, sample)?);
        }
        for (pattern, ending) in OPTIONS {
            set("option", pattern, probe.option(&pattern.replace('*', ending))?);
        }
        probe.modules()?.iter().for_each(|module| set("module", module, "ok".into()));
        probe.log_tags()?.iter().for_each(|tag| set("tag", tag, "ok".into()));
    }

    let mut table = String::from(
        "# Generated by `cargo xtask jvm-flags` from OpenJDK on Linux, x86-64. `-` is refused; \
         `=` is as on the left.\n",
    );
    writeln!(table, "section name {}", Jdk::ALL.map(|jdk| jdk.0.to_string()).join(" "))?;
    for ((section, name), cells) in rows {
        write!(table, "{section} {name}")?;
        for (column, cell) in cells.iter().enumerate() {
            let repeated = column > 0 && cells[column - 1] == *cell;
            write!(table, " {}", if repeated { "=" } else { cell.as_deref().unwrap_or("-") })?;
        }
        table.push('\n');
    }
    std::fs::write(workspace::root().join(TABLE), table).context(TABLE)
}
