//! `jvm check` against the real thing: OpenSearch's launcher for the list, a JVM for the verdict
//! and the heap, and for some cases a whole node.

use std::collections::BTreeMap;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, fs, thread};

use anyhow::{Context, Result, bail, ensure};
use fastrand::Rng;
use regex::Regex;

use super::generate::{Generator, Input, Listings};
use super::startup::Node;
use super::{Checked, OPENSEARCH_2, OPENSEARCH_3, Place, Release, check};
use crate::harness::{Jdk, Run, step};
use crate::workspace;

pub(super) const QUICK_SHARE: u64 = 60;

/// A node takes far longer to start than a JVM, so only one case in this many is made for one. It
/// shares no factor with the number of targets.
const NODE_EVERY: u64 = 7;

/// Case N runs on target N, round and round. No launcher in the lab runs on a Java before 11, so
/// there only the JVM judges.
const TARGETS: [(Option<Release>, Jdk); 16] = [
    (Some(OPENSEARCH_2), Jdk(11)),
    (Some(OPENSEARCH_2), Jdk(17)),
    (Some(OPENSEARCH_2), Jdk(21)),
    (Some(OPENSEARCH_3), Jdk(21)),
    (Some(OPENSEARCH_3), Jdk(25)),
    (None, Jdk(8)),
    (Some(OPENSEARCH_2), Jdk(20)),
    (Some(OPENSEARCH_3), Jdk(22)),
    (Some(OPENSEARCH_2), Jdk(25)),
    (Some(OPENSEARCH_3), Jdk(23)),
    (Some(OPENSEARCH_3), Jdk(24)),
    (None, Jdk(9)),
    (Some(OPENSEARCH_2), Jdk(23)),
    (None, Jdk(10)),
    (Some(OPENSEARCH_2), Jdk(17)),
    (Some(OPENSEARCH_3), Jdk(25)),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Outcome {
    JvmStarted,
    NodeStarted,
    RefusedByNode,
    RefusedByJvm,
    MalformedLines,
    Disagreed,
}

pub(super) fn run(cases: u64) -> Result<()> {
    let number = |name, default| {
        env::var(name).map_or(Ok(default), |text| text.parse::<u64>().context(name))
    };
    let first = number("JVM_SEED", 0)?;
    let cases = number("JVM_CASES", cases)?;
    let leadsman = workspace::leadsman(false)?;
    let scratch = tempfile::tempdir()?;
    let listings = Jdk::ALL
        .into_iter()
        .map(|jdk| Ok((jdk, jdk.flags(scratch.path())?)))
        .collect::<Result<Listings>>()?;

    let next = AtomicU64::new(0);
    let outcomes = Mutex::new(BTreeMap::<_, u64>::new());
    let work = || {
        while let done = next.fetch_add(1, Ordering::Relaxed)
            && done < cases
        {
            let case = Case::new(first.wrapping_add(done), &listings, scratch.path());
            let outcome = case.compare(&leadsman).unwrap_or_else(|error| {
                println!(
                    "JVM_SEED={} on Java {}: {error:#}\n{:?}",
                    case.seed, case.jdk.0, case.input
                );
                Outcome::Disagreed
            });
            *outcomes.lock().expect("no panic under the lock").entry(outcome).or_default() += 1;
            if done % 100 == 99 {
                step(format!("{} cases", done + 1));
            }
        }
    };
    thread::scope(|scope| {
        (0..thread::available_parallelism().map_or(1, usize::from))
            .for_each(|_| drop(scope.spawn(work)))
    });

    let outcomes = outcomes.into_inner()?;
    step(format!("{cases} cases from seed {first}: {outcomes:?}"));
    ensure!(!outcomes.contains_key(&Outcome::Disagreed), "some cases disagree");
    ensure!(cases < QUICK_SHARE || outcomes.len() == 5, "the cases did not reach every outcome");
    Ok(())
}

struct Case {
    seed: u64,
    release: Option<Release>,
    jdk: Jdk,
    input: Input,
    starts_node: bool,
    /// Its configuration, temporary and working directory.
    directory: PathBuf,
}

enum Launched {
    List(String),
    Malformed(Vec<Place>),
    JvmRefused(String),
}

impl Case {
    fn new(seed: u64, listings: &Listings, scratch: &Path) -> Self {
        let (release, jdk) = TARGETS[(seed % TARGETS.len() as u64) as usize];
        let starts_node = release.is_some() && seed.is_multiple_of(NODE_EVERY);
        let mut generator = Generator { rng: Rng::with_seed(seed), jdk, listings };
        let needs_agent = release.is_some_and(|it| it.version == OPENSEARCH_3.version);
        let input = if starts_node { generator.node_input(needs_agent) } else { generator.input() };
        Self { seed, release, jdk, input, starts_node, directory: scratch.join(seed.to_string()) }
    }

    fn compare(&self, leadsman: &Path) -> Result<Outcome> {
        fs::create_dir_all(self.directory.join("jvm.options.d"))?;
        // The JVM loads the agent before it prints its version.
        symlink(OPENSEARCH_3.home().join("agent"), self.directory.join("agent"))?;
        self.input
            .files
            .iter()
            .try_for_each(|(name, contents)| fs::write(self.directory.join(name), contents))?;
        let tmp = self.directory.to_string_lossy();
        let flags = ["--show-secrets", "--tmp-dir", &tmp, "--java-opts", &self.input.java_opts];
        let version = self.release.map_or("1.3.20", |release| release.version);
        let ours = check(leadsman, &self.directory, version, self.jdk.0, &flags)?;
        let options: Vec<_> = ours.options.iter().map(|listed| listed.option.as_str()).collect();

        let launched = match self.release {
            Some(release) => self.launch(release)?,
            None => {
                match self.jdk.run(&self.directory, options.iter().copied().chain(["-version"]))? {
                    unsplit if unsplit.succeeded => Launched::List(options.join(" ")),
                    unsplit => Launched::JvmRefused(unsplit.output),
                }
            }
        };
        if let Launched::Malformed(places) = launched {
            // The launcher stops at the first file with errors.
            let in_first_file =
                ours.errors.iter().take_while(|error| error.file == ours.errors[0].file);
            ensure!(
                in_first_file.eq(&places) && !ours.starts,
                "the launcher refuses {places:?}, we {:?}",
                ours.errors
            );
            return Ok(Outcome::MalformedLines);
        }
        ensure!(ours.errors.is_empty(), "only we refuse {:?}", ours.errors);
        match launched {
            Launched::List(list) => {
                ensure!(
                    list == options.join(" "),
                    "the launcher lists\n{list}\nand we\n{}",
                    options.join(" ")
                );
                self.start(&list, &ours)
            }
            Launched::JvmRefused(why) if ours.jvm_starts() => {
                bail!("we say that it starts, and the launcher's JVM: {why}")
            }
            _ => Ok(Outcome::RefusedByJvm),
        }
    }

    fn launch(&self, release: Release) -> Result<Launched> {
        let jars = ["opensearch-launchers", "java-version-checker"].map(|name| {
            release.home().join(format!("lib/{name}-{}-SNAPSHOT.jar", release.version))
        });
        let run = (self.jdk.java(&self.directory))
            .args(["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-XX:-UsePerfData", "-cp"])
            .arg(env::join_paths(jars)?)
            .arg("org.opensearch.tools.launchers.JvmOptionsParser")
            .arg(&self.directory)
            .envs([
                ("OPENSEARCH_TMPDIR", &self.directory),
                ("OPENSEARCH_PATH_CONF", &self.directory),
            ])
            .env("OPENSEARCH_JAVA_OPTS", &self.input.java_opts)
            .capture()?;
        let list = String::from_utf8(run.stdout)?;
        let complaint = String::from_utf8_lossy(&run.stderr);
        if run.status.success() {
            return Ok(Launched::List(list.trim_end_matches('\n').into()));
        }
        if complaint.contains("starting java failed") {
            return Ok(Launched::JvmRefused(complaint.into()));
        }
        let place =
            Regex::new(r"option in \[[^\]]*/(jvm\.options[^\]]*)\] on line number \[([0-9]+)\]")?;
        let places = place
            .captures_iter(&complaint)
            .map(|found| Ok(Place { file: found[1].into(), line: found[2].parse()? }));
        let places = places.collect::<Result<Vec<_>>>()?;
        ensure!(!places.is_empty(), "the launcher failed: {complaint}");
        Ok(Launched::Malformed(places))
    }

    /// Starts a JVM as the start script does, which leaves the list unquoted.
    fn start(&self, list: &str, ours: &Checked) -> Result<Outcome> {
        let words = list.split([' ', '\t', '\n']).filter(|word| !word.is_empty());
        let run =
            self.jdk.run(&self.directory, words.chain(["-XX:+PrintFlagsFinal", "-version"]))?;
        if !run.succeeded {
            let complaint: Vec<_> =
                run.output.lines().filter(|line| !line.contains('{')).take(8).collect();
            ensure!(!ours.jvm_starts(), "we say that it starts, and the JVM: {complaint:?}");
            return Ok(Outcome::RefusedByJvm);
        }
        ensure!(ours.jvm_starts(), "it starts, and we find {:?}", ours.findings);
        let heap = run
            .output
            .lines()
            .find_map(|line| line.split_once(" MaxHeapSize ")?.1.split_whitespace().nth(1));
        let heap = heap.context("the JVM did not list its heap")?.parse()?;
        ensure!(
            ours.heap_bytes == Some(heap),
            "the heap is {heap}, and we say {:?}",
            ours.heap_bytes
        );
        match self.release.filter(|_| self.starts_node) {
            Some(release) => self.start_node(release, ours),
            None => Ok(Outcome::JvmStarted),
        }
    }

    fn start_node(&self, release: Release, ours: &Checked) -> Result<Outcome> {
        let Self { jdk, directory: config, input, .. } = self;
        let node = Node { release, jdk: *jdk, config, java_opts: &input.java_opts, cgroup: None };
        let start = node.start()?;
        ensure!(start.succeeded == ours.starts, "we find {:?}, and {}", ours.findings, start.log);
        Ok(if start.succeeded { Outcome::NodeStarted } else { Outcome::RefusedByNode })
    }
}
