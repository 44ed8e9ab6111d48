//! Seeded option files: mostly sound, with the mistakes that people make and some that they might.

use std::collections::BTreeMap;

use fastrand::Rng;

use super::AGENT;
use crate::harness::{Jdk, ListedFlag};

/// Each starts on every JDK.
#[rustfmt::skip]
const SOUND: &[&str] = &[
    "-XX:+HeapDumpOnOutOfMemoryError", "-XX:HeapDumpPath=${OPENSEARCH_TMPDIR}/dumps",
    "-XX:ErrorFile=logs/err%p.log", "-XX:+ExitOnOutOfMemoryError", "-XX:-AlwaysPreTouch",
    "-XX:+UseStringDeduplication", "-XX:MaxGCPauseMillis=150", "-XX:G1ReservePercent=25",
    "-XX:InitiatingHeapOccupancyPercent=30", "-XX:MaxDirectMemorySize=48m", "-Xss512k",
    "-XX:MaxDirectMemorySize=0", "-XX:NativeMemoryTracking=summary", "-XX:ActiveProcessorCount=2",
    "-server", "-ea", "-XX:MaxMetaspaceSize=128M", "-XX:+DisableExplicitGC",
    "-Djava.io.tmpdir=${OPENSEARCH_TMPDIR}", "-Dflag", "-Dempty=",
    "-Dpolicy=${OPENSEARCH_PATH_CONF}/a:${OPENSEARCH_PATH_CONF}/b", "-Dhome=${HOME}",
    "-Dother=${ES_TMPDIR}", "-Dcolour=#fff", "-Dcity=Malmö", "-Dtrust.password=x",
    "-XX:+UnlockExperimentalVMOptions", "-Xshare:off", "-XX:+UnlockDiagnosticVMOptions",
    "-XX:G1HeapRegionSize=4m", "-XX:G1HeapRegionSize=5m", "-XX:G1HeapRegionSize=8M",
];

/// Each starts on some JDKs, or beside some other options.
#[rustfmt::skip]
const CONDITIONAL: &[&str] = &[
    "-XX:+UseG1GC", "-XX:-UseG1GC", "-XX:+UseParallelGC", "-XX:+UseSerialGC", "-XX:-UseSerialGC",
    "-XX:+UseZGC", "-XX:+UseShenandoahGC", "-XX:+UseConcMarkSweepGC", "-XX:+UseParNewGC",
    "-XX:+UseParallelOldGC", "-XX:+AggressiveOpts", "-XX:CMSInitiatingOccupancyFraction=75",
    "-XX:+UseCMSInitiatingOccupancyOnly", "-XX:PermSize=64m", "-XX:MaxPermSize=256m",
    "-XX:-UseSplitVerifier", "-XX:+PrintGCDetails", "-XX:+PrintGCDateStamps", "-Xloggc:gc.log",
    "-XX:+PrintTenuringDistribution", "-XX:GCLogFileSize=64m", "-XX:-UseBiasedLocking",
    "-XX:-ZGenerational", "-XX:+UseCompactObjectHeaders", "-XX:G1NewSizePercent=10",
    "-XX:G1NewSizePercent=70", "-XX:G1MaxNewSizePercent=80", "-XX:+DebugNonSafepoints",
    "-XX:-UnlockExperimentalVMOptions", "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+IgnoreUnrecognizedVMOptions", "-XX:-IgnoreUnrecognizedVMOptions",
    "-XX:MaxGCPauseMillis=0x40", "-XX:MaxRAMPercentage=30", "-XX:MaxRAMPercentage=30.5",
    "-XX:MaxRAMPercentage=30.", "-XX:MaxHeapFreeRatio=30", "-XX:MinHeapFreeRatio=20", "-Xss200k",
    "-Xverify:none", "-noverify", "-d64", "-Xincgc", "-Xms0", "-Xms56m", "--illegal-access=deny",
    "--add-opens=java.base/java.nio=ALL-UNNAMED", "--add-modules=jdk.incubator.vector",
    "--add-modules=java.sql,jdk.scripting.nashorn", "--enable-native-access=ALL-UNNAMED",
    "--finalization=enabled", "--sun-misc-unsafe-memory-access=allow",
    "-Djava.security.manager=allow", "-Djava.ext.dirs=lib", "-Xlog:async",
    "-Xlog:gc*,gc+age=trace,safepoint:file=gc.log:utctime,pid,tags:filecount=32,filesize=64m",
    "-Xlog:disable", "-Xlog:biasedlocking=off", "-Xlog:GC=Off:stderr:none",
    "-Xlog:gc=off:stderr::filecount=2", "-Da=1 -Db=2", "--add-opens java.base/java.io=ALL-UNNAMED",
    "-Dtrailing=1  ", "-Da=1 -Xmx72m", "-XX:OnError=echo -Da", "-XX:CICompilerCount=1",
    "-XX:-TieredCompilation", "-XX:ParallelGCThreads=0", "-XX:ObjectAlignmentInBytes=24",
];

/// Each is refused everywhere, unless unrecognized options are ignored.
#[rustfmt::skip]
const BROKEN: &[&str] = &[
    "-Xmx1gb", "-Xmx0.5g", "-Xmx=64m", "-Xmx64", "-Xmx", "-Xmx0", "-Xms512", "-xmx64m", "-Xmx64m ",
    "-Xmx64m # small", "-Xms32m -Xmx64m", "-Xmx${HEAP}", "-Xss1k", "-Xss2g", "-Xmn0", "-XX:UseG1GC",
    "-XX:UseG1GC=true", "-XX:+UseG1GC=true", "-XX:+useg1gc", "-XX:+AlwaysPreTouch\t",
    "-XX:+AlwaysPreTouch\u{a0}", "-XX+UseG1GC", "-XX:", "-", "--", "-Xfoo", "--foo",
    "-XX:+MaxGCPauseMillis", "-XX:MaxGCPauseMillis", "-XX:MaxGCPauseMillis=",
    "-XX:MaxGCPauseMillis=200ms", "-XX:MaxGCPauseMillis=-1", "-XX:MaxGCPauseMillis=1.5",
    "-XX:MaxGCPauseMillis = 200", "-XX:+HeapDumpPath", "-XX:MaxDirectMemorySize=1gb",
    "-XX:ReservedCodeCacheSize=240", "-XX:ReservedCodeCacheSize=3g", "-Dname=two words",
    "-XX:MaxMetaspaceSize=256", "-XX:NativeMemoryTracking=on", "-XX:MaxRAMPercentage=30%",
    "-Dname=1 # why", "-XX:OnOutOfMemoryError=\"kill -9 %p\"",
    "-XX:MaxGCPauseMillis=99999999999999999999", "-Xlog:gcc", "-Xlog:gc=verbose",
    "-Xlog:gc:file=gc.log:date", "-Xlog:gc:file=gc.log::filesize=64mb", "-Xlog:gc:path=gc.log",
    "--add-modules=jdk.none", "--add-opens=java.base/java.io", "--add-opens", "-XX:MaxHeapSize=0",
];

/// Java 8 lists no ranges, so these are for the others.
const OUT_OF_RANGE: &[&str] = &[
    "-XX:G1ReservePercent=51",
    "-XX:InitiatingHeapOccupancyPercent=101",
    "-XX:MaxRAMPercentage=100.5",
    "-XX:MaxGCPauseMillis=0",
    "-XX:G1HeapRegionSize=1g",
];

#[rustfmt::skip]
const MALFORMED: &[&str] = &[
    " -Dindented=1", "\t# indented", "XX:+UseG1GC", "\u{feff}-Dmark=1", "\u{a0}", "–Xss1m",
    "\"-Xss1m\"", "21-17:-Da=1", "2147483648:-Da=1", "8-2147483648:-Da=1", "17:", "17: -Da=1",
    "17 :-Da=1", "1.8:-Da=1", "8-11-17:-Da=1", ":-Da=1", "8,11:-Da=1", "7:Da=1", "-Da=\u{2028}",
    "7:-Da=\u{85}", "// note", "١٧:-Da=1",
];

const SKIPPED: &[&str] = &["", "", "# note", "#-Xmx1gb", "## é", " ", "\t \u{b}\u{c}"];

#[rustfmt::skip]
const DROP_INS: &[&str] = &[
    "a.options", "B.options", "10-x.options", "2-x.options", ".hidden.options", ".options",
    "two words.options", "a.options.bak", "c.OPTIONS", "README",
];

/// The flags that each JDK lists.
pub(super) type Listings = BTreeMap<Jdk, BTreeMap<String, ListedFlag>>;

#[derive(Debug)]
pub(super) struct Input {
    pub(super) files: BTreeMap<String, String>,
    pub(super) java_opts: String,
}

pub(super) struct Generator<'a> {
    pub(super) rng: Rng,
    pub(super) jdk: Jdk,
    pub(super) listings: &'a Listings,
}

impl Generator<'_> {
    pub(super) fn input(&mut self) -> Input {
        let heap = self.heap();
        let mut files = BTreeMap::from([("jvm.options".to_owned(), self.file(heap))]);
        for _ in 0..self.rng.usize(0..3) {
            let name = format!("jvm.options.d/{}", self.pick(DROP_INS));
            files.insert(name, self.file(Vec::new()));
        }
        let mut java_opts = String::new();
        for _ in 0..self.rng.usize(0..3) {
            java_opts += &(self.option() + self.pick(&[" ", "  ", "\t", "\n"]));
        }
        Input { files, java_opts }
    }

    /// With a heap that a node fits into, and fewer mistakes, so that most get past the JVM.
    pub(super) fn node_input(&mut self, needs_agent: bool) -> Input {
        let mut lines = vec!["-Xms200m", "-Xmx200m", "-XX:TieredStopAtLevel=1"];
        if needs_agent && self.rng.u8(..3) > 0 {
            lines.push(AGENT);
        }
        let last = if self.rng.bool() { CONDITIONAL } else { SOUND };
        lines.extend([SOUND, SOUND, SOUND, last].map(|stock| self.pick(stock)));
        if self.rng.u8(..5) == 0 {
            lines.push(self.pick(&["-XX:OnError=true", "-XX:OnOutOfMemoryError=true"]));
        }
        let files = BTreeMap::from([("jvm.options".to_owned(), lines.join("\n"))]);
        Input { files, java_opts: self.pick(SOUND).to_owned() }
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.rng.usize(..choices.len())]
    }

    /// Only the initial heap is touched, so a small one keeps a launch cheap whatever the maximum.
    fn heap(&mut self) -> Vec<String> {
        let maximum = match self.rng.u8(..6) {
            0 => return vec![format!("-XX:MaxRAM={}m", self.rng.u32(160..1500))],
            1 => format!("-XX:MaxHeapSize={}K", self.rng.u32(50_000..200_000)),
            2 | 3 => format!("-Xmx{}m", self.rng.u32(200..20_000)),
            _ => format!("-Xmx{}M", self.rng.u32(48..200)),
        };
        vec![format!("-Xms{}m", self.rng.u32(24..52)), maximum]
    }

    fn file(&mut self, mut lines: Vec<String>) -> String {
        for _ in 0..self.rng.usize(0..6) {
            lines.push(match self.rng.u8(..100) {
                // Without a launcher there is nothing to compare a malformed line with.
                0..3 if self.jdk >= Jdk(11) => self.pick(MALFORMED).into(),
                0..20 => self.pick(SKIPPED).into(),
                20..45 => self.prefix() + &self.option(),
                _ => self.option(),
            });
        }
        let end = self.pick(&["\n", "\n", "\r\n", "\r"]);
        lines.join(end) + if self.rng.bool() { end } else { "" }
    }

    fn prefix(&mut self) -> String {
        let near = self.rng.u8(self.jdk.0 - 2..=self.jdk.0 + 2);
        match self.rng.u8(..5) {
            0 => format!("{near}:"),
            1 => format!("{near}-:"),
            2 => format!("{}-{near}:", self.rng.u8(..=near)),
            3 => format!("{near}-{}:", self.rng.u8(near..=near + 3)),
            _ => format!("0{near}-2147483647:"),
        }
    }

    fn option(&mut self) -> String {
        match self.rng.u8(..100) {
            0..4 => self.pick(BROKEN).into(),
            4 if self.jdk != Jdk(8) => self.pick(OUT_OF_RANGE).into(),
            5 => {
                let mut misspelt = self.listed_flag();
                misspelt.insert(self.rng.usize(6..8), 'q');
                misspelt
            }
            6..16 => self.listed_flag(),
            16..40 => self.pick(CONDITIONAL).into(),
            _ => self.pick(SOUND).into(),
        }
    }

    /// Any flag of any JDK at its default, which tries the whole table and no rule between flags.
    fn listed_flag(&mut self) -> String {
        loop {
            let listing = &self.listings[&Jdk::ALL[self.rng.usize(..Jdk::ALL.len())]];
            let Some((name, theirs)) = self.rng.choice(listing) else { continue };
            let flag = self.listings[&self.jdk].get(name).unwrap_or(theirs);
            if !flag.ergonomic && !flag.kind.starts_with("ccstr") && !name.contains("RAM") {
                return flag.restated(name);
            }
        }
    }
}
