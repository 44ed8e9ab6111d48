//! Whether a node would start, and what it is told.

use leadsman_jvm_options::{
    Architecture, Assessment, Code, Finding, Origin, Product, Setup, Severity, Verdict,
};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

const SOUND: &str = "-Xms1g\n-Xmx1g\n-XX:InitiatingHeapOccupancyPercent=30";
const AGENT: &str = "21-:-javaagent:agent/opensearch-agent.jar";

/// A release that runs on this Java, with sound options and then these.
fn node(java: u32, options: &str) -> Setup {
    let version = if java < 21 { "1.3.20" } else { "3.5.0" };
    let setup = Setup::new(Product::OpenSearch, version.parse().unwrap(), java);
    setup
        .file("jvm.options", format!("{SOUND}\n{AGENT}"))
        .file("jvm.options.d/site.options", options)
}

fn findings(java: u32, options: &str) -> Vec<Finding> {
    node(java, options).check().unwrap()
}

/// For Java 8, 11, 17, 21 and 25: `.` starts, `w` starts with a warning, `F` does not start.
fn verdicts(options: &str) -> String {
    let verdict = |java| match findings(java, options).first().map(|finding| finding.severity) {
        None => '.',
        Some(Severity::Fatal) => 'F',
        Some(_) => 'w',
    };
    [8, 11, 17, 21, 25].map(verdict).iter().collect()
}

#[test]
fn options_come_and_go_with_java() {
    for (expected, options) in [
        (".wFFF", "-XX:+UseConcMarkSweepGC"),
        ("wwFFF", "-XX:PermSize=64m"),
        (".FFFF", "-XX:+PrintGCDateStamps"),
        (".wwww", "-Xloggc:gc.log"),
        ("..wFF", "-XX:-UseBiasedLocking"),
        ("F.www", "--illegal-access=deny"),
        ("FFF.w", "-XX:-ZGenerational"),
        ("FFFF.", "-XX:+UseCompactObjectHeaders"),
        ("FF...", "--add-modules=jdk.incubator.vector"),
        ("F..FF", "-Xlog:biasedlocking"),
        (".F..F", "-Djava.security.manager=allow"),
        (".FFFF", "-Djava.ext.dirs=lib"),
    ] {
        assert_eq!(verdicts(options), expected, "{options}");
    }
}

#[test]
fn values_are_judged_as_each_java_parses_them() {
    for (expected, options) in [
        ("F....", "-XX:MaxGCPauseMillis=0x10"),
        ("F....", "-XX:MaxRAMPercentage=50"),
        ("FFF..", "-XX:MaxRAMPercentage=.5"),
        (".FFFF", "-XX:G1ReservePercent=60"),
        (".....", "-XX:ActiveProcessorCount=-1"),
        (".....", "-XX:HeapDumpPath:="),
        ("FFFFF", "-XX:MaxGCPauseMillis=-0"),
        ("FFFFF", "-XX:MaxDirectMemorySize=99999999999t"),
        ("FFFFF", "-Xmx1gb\n-Xmx1g"),
        (".....", "-Xss1k\n-Xss1m"),
        ("FFFFF", "-XX:+IgnoreUnrecognizedVMOptions\n-XX:MaxHeapSize=0\n-Xmx1g"),
        ("FFFFF", "-XX:ObjectAlignmentInBytes=24"),
    ] {
        assert_eq!(verdicts(options), expected, "{options}");
    }
}

#[test]
fn options_bear_on_each_other() {
    for (expected, options) in [
        ("wwwww", "-Xfoo\n-XX:+Foo\n-XX:+IgnoreUnrecognizedVMOptions"),
        ("FFFFF", "-XX:+IgnoreUnrecognizedVMOptions\n-XX:+Foo\n-XX:-IgnoreUnrecognizedVMOptions"),
        ("wFFFF", "-XX:+IgnoreUnrecognizedVMOptions\n-XX:MaxGCPauseMillis=200ms"),
        (".....", "-XX:+UnlockExperimentalVMOptions\n-XX:G1NewSizePercent=10"),
        ("FFFFF", "-XX:G1NewSizePercent=10\n-XX:+UnlockExperimentalVMOptions"),
        (".FFFF", "-XX:-UseG1GC"),
        ("wwwww", "-XX:+UseG1GC\n-XX:+UseSerialGC\n-XX:-UseG1GC"),
        ("..FFF", "-XX:+UseParallelGC\n-XX:+UseParallelOldGC"),
        ("FFFFF", "-XX:ParallelGCThreads=0"),
        ("wwwww", "-XX:ParallelGCThreads=0\n-XX:+UseSerialGC"),
        ("FFF..", "-XX:+UseG1GC\n-XX:ConcGCThreads=8\n-XX:ParallelGCThreads=2"),
        ("FFFFF", "-XX:CICompilerCount=1"),
        (".....", "-XX:CICompilerCount=1\n-XX:TieredStopAtLevel=1"),
        ("FFFFF", "-XX:SoftMaxHeapSize=2g"),
    ] {
        assert_eq!(verdicts(options), expected, "{options}");
    }
}

#[test]
fn a_fatal_finding_names_its_line_and_says_what_to_write() {
    for (option, code, advice) in [
        ("-XX:+UseG1CG", Code::UnknownOption, "did you mean UseG1GC?"),
        ("-XX:+alwayspretouch", Code::UnknownOption, "did you mean AlwaysPreTouch?"),
        ("-X:+UseG1GC", Code::UnknownOption, "did you mean -XX:+UseG1GC?"),
        ("-xmx2g", Code::UnknownOption, "did you mean -Xmx2g?"),
        ("--add-open=a/b=c", Code::UnknownOption, "did you mean --add-opens=?"),
        ("-Xlog:gc+agee", Code::UnknownOption, "did you mean age?"),
        ("-XX:+UseConcMarkSweepGC", Code::RemovedOption, "with the prefix 8-13:"),
        ("-XX:+PrintTenuringDistribution", Code::RemovedOption, "write -Xlog:gc+age=trace"),
        ("-XX:+UseCompactObjectHeaders", Code::OptionTooNew, "with the prefix 24-:"),
        ("-Xmx1.5GB", Code::InvalidValue, "write -Xmx1536m"),
        ("-Xmx${HEAP}", Code::InvalidValue, "variables are not expanded"),
        ("-XX:MaxMetaspaceSize=256", Code::InvalidValue, "is a unit such as m or g missing?"),
        ("-XX:UseG1GC=false", Code::InvalidValue, "write -XX:-UseG1GC"),
        ("-XX:G1ReservePercent=25%", Code::InvalidValue, "write -XX:G1ReservePercent=25"),
        ("-Xlog:gc:file=a:uptim", Code::InvalidValue, "did you mean uptime?"),
        (
            "-XX:+DebugNonSafepoints",
            Code::LockedOption,
            "write -XX:+UnlockDiagnosticVMOptions before it",
        ),
        ("-XX:+UseG1GC\u{a0}", Code::StrayText, "the invisible character U+00A0"),
        ("-XX:+UseG1GC # fast", Code::StrayText, "write -XX:+UseG1GC alone on the line"),
        ("--add-opens a/b=c", Code::StrayText, "write --add-opens=VALUE"),
        ("-Dname=two words", Code::StrayText, "splits the option at its blanks"),
        ("-Xmx512m", Code::ConflictingBounds, "write -Xms512m and -Xmx512m"),
        ("\u{feff}-Xss1m", Code::MalformedLine, "byte order mark"),
    ] {
        let found = findings(21, &format!("# site\n{option}"));
        let [finding] = found.as_slice() else { panic!("{option}: {found:?}") };
        assert_eq!((finding.severity, finding.code), (Severity::Fatal, code), "{option}");
        assert_eq!(
            (finding.file.as_deref(), finding.line),
            (Some("jvm.options.d/site.options"), Some(2))
        );
        assert!(finding.message.contains(advice), "{option}: {}", finding.message);
    }
}

#[test]
fn a_java_that_was_not_probed_is_known_by_its_neighbours_and_by_listed_changes() {
    // For Java 11 to 20, where `?` is unverified.
    for (expected, option) in [
        ("..........", ""),
        ("wwwwFFFFFF", "-XX:+UseConcMarkSweepGC"),
        ("...wFFFFFF", "-XX:CMSInitiatingOccupancyFraction=75"),
        ("wwFFFFFFFF", "-XX:+AggressiveOpts"),
        ("FFFF......", "-XX:+UseZGC"),
        ("FFFFF.....", "--add-modules=jdk.incubator.vector"),
        ("FFFFFFFFFF", "-XX:+PrintGCDateStamps"),
        ("FFFFFFFFFF", "-XX:+UseG1CG"),
        ("w?????FFFF", "-XX:PermSize=64m"),
    ] {
        let verdict = |java| match findings(java, option).first() {
            None => '.',
            Some(finding) if finding.severity == Severity::Fatal => 'F',
            Some(finding) if finding.code == Code::Unverified => '?',
            Some(_) => 'w',
        };
        assert_eq!((11..=20).map(verdict).collect::<String>(), expected, "{option}");
    }
    let message = &findings(16, "-XX:+UseConcMarkSweepGC")[0].message;
    assert!(message.starts_with("Java 16 no longer has UseConcMarkSweepGC, which Java 14"));
}

#[test]
fn the_verdict_says_when_it_is_not_known() {
    let verdict = |setup: Setup| Assessment::new(&setup, None).unwrap().verdict;
    assert_eq!(verdict(node(25, "")), Verdict::WouldStart);
    assert_eq!(verdict(node(26, "")), Verdict::Unknown);
    assert_eq!(verdict(node(26, "-XX:+UseSomethingNew")), Verdict::Unknown);
    assert_eq!(verdict(node(26, "-XX:+UseConcMarkSweepGC")), Verdict::WouldNotStart);
    let future = Setup::new(Product::OpenSearch, "8.19.3".parse().unwrap(), 21);
    assert_eq!(verdict(future.file("jvm.options", AGENT)), Verdict::Unknown);
}

#[test]
fn a_jvm_that_starts_is_not_yet_a_node_that_starts() {
    use {Code::*, Product::*};
    let allow = "18-:-Djava.security.manager=allow";
    for (product, version, java, options, expected) in [
        (OpenSearch, "3.1.0", 21, "", Some(MissingAgent)),
        (OpenSearch, "3.1.0", 21, "-javaagent:apm.jar", Some(MissingAgent)),
        (OpenSearch, "3.1.0", 21, "25-:-javaagent:opensearch-agent.jar", Some(MissingAgent)),
        (OpenSearch, "3.1.0", 21, "-XX:VMOptionsFile=more", None),
        (OpenSearch, "2.19.1", 17, "-XX:MaxDirectMemorySize=0", Some(NotEnoughMemory)),
        (OpenSearch, "1.1.0", 21, "", Some(SecurityManager)),
        (Elasticsearch, "7.10.2", 17, "", None),
        (Elasticsearch, "7.10.2", 18, "", Some(SecurityManager)),
        (Elasticsearch, "7.10.2", 18, allow, None),
        (Elasticsearch, "7.10.2", 24, "", Some(SecurityManager)),
        (Elasticsearch, "7.17.9", 19, "", None),
        (Elasticsearch, "7.17.9", 17, "-Djava.security.manager=disallow", Some(SecurityManager)),
        (Elasticsearch, "9.1.0", 24, "-XX:+DisableAttachMechanism", Some(MissingAgent)),
        (Elasticsearch, "8.17.0", 23, "-XX:+DisableAttachMechanism", None),
        (Elasticsearch, "8.17.0", 23, "-XX:OnOutOfMemoryError=kill -9 %p", Some(BootstrapCheck)),
        (Elasticsearch, "8.17.0", 23, "-Xms4g\n-Xmx4g", Some(NotEnoughMemory)),
        (Elasticsearch, "8.17.0", 23, "-Xms1g\n-Xmx8g", None),
        (Elasticsearch, "8.17.0", 23, "-Xms8g\n-Xmx8g\n-XX:-AlwaysPreTouch", None),
        (Elasticsearch, "8.17.0", 23, "-Des.total_memory_bytes=17179869184", Some(NotEnoughMemory)),
        (Elasticsearch, "8.17.0", 23, "-Des.total_memory_bytes=2g", Some(InvalidValue)),
    ] {
        let setup = Setup::new(product, version.parse().unwrap(), java);
        let setup = setup.memory("4g".parse().unwrap()).file("jvm.options", options);
        let found = setup.check().unwrap().into_iter();
        let fatal: Vec<_> = found.filter(|it| it.severity == Severity::Fatal).collect();
        let codes: Vec<_> = fatal.iter().map(|finding| finding.code).collect();
        assert_eq!(codes, expected.as_slice(), "{product} {version} on {java}: {options}");
    }
}

#[test]
fn elasticsearch_sizes_its_heap_from_the_memory_that_it_is_told() {
    let heap = |version: &str| {
        let setup = Setup::new(Product::Elasticsearch, version.parse().unwrap(), 21)
            .java_opts("-Des.total_memory_bytes=1 -Des.total_memory_bytes=8589934592");
        let limited = setup.clone().memory("32g".parse().unwrap());
        [setup, limited].map(|setup| setup.resolve().unwrap().heap_bytes)
    };
    assert_eq!(heap("8.11.0"), [Some(4 << 30); 2]);
    assert_eq!(heap("7.17.9"), [None, Some(16 << 30)]);
}

#[test]
fn a_flag_of_another_processor_is_refused_by_name() {
    let first = |architecture, option| {
        let found = node(21, option).architecture(architecture).check().unwrap();
        found.into_iter().next().map(|finding| (finding.code, finding.message))
    };
    let (code, message) = first(Architecture::X86_64, "-XX:UseSVE=0").unwrap();
    assert!(code == Code::OtherArchitecture && message.contains("only on aarch64"), "{message}");
    assert_eq!(first(Architecture::Aarch64, "-XX:UseAVX=2").unwrap().0, Code::OtherArchitecture);
    assert_eq!(first(Architecture::Aarch64, "-XX:UseSVE=0").unwrap().0, Code::Unverified);
    assert_eq!(first(Architecture::X86_64, "-XX:UseAVX=2"), None);
}

#[test]
fn the_product_must_suit_the_java() {
    let fatal = |product, version: &str, java| {
        let found = Setup::new(product, version.parse().unwrap(), java).check().unwrap();
        found
            .into_iter()
            .find(|finding| finding.severity == Severity::Fatal)
            .map(|finding| (finding.code, finding.origin))
    };
    assert_eq!(
        fatal(Product::OpenSearch, "2.19.1", 24),
        Some((Code::SecurityManager, Some(Origin::System)))
    );
    assert_eq!(
        fatal(Product::Elasticsearch, "8.17.0", 25),
        Some((Code::SecurityManager, Some(Origin::System)))
    );
    assert_eq!(fatal(Product::Elasticsearch, "8.18.0", 25), None);
    assert_eq!(fatal(Product::OpenSearch, "3.5.0", 17), Some((Code::JavaTooOld, None)));
}

#[test]
fn blanks_in_a_value_are_safe_only_where_no_shell_splits_them() {
    let elasticsearch = Setup::new(Product::Elasticsearch, "8.19.3".parse().unwrap(), 21);
    assert_eq!(elasticsearch.file("jvm.options", "-Dname=two words").check().unwrap(), []);
    assert_eq!(
        node(21, "-Dname=ends  ")
            .java_opts("--add-opens java.base/java.io=ALL-UNNAMED")
            .check()
            .unwrap(),
        []
    );
    assert_eq!(node(21, "").java_opts("17:-Da=1").check().unwrap()[0].code, Code::StrayText);
}

#[test]
fn what_would_hurt_a_running_node_is_a_warning() {
    let codes = |options, roles: &str| -> Vec<Code> {
        let setup = node(21, options).memory("64g".parse().unwrap()).roles([roles]);
        setup.check().unwrap().into_iter().map(|finding| finding.code).collect()
    };
    assert_eq!(codes("-Xmx1024m", "data"), []);
    assert_eq!(codes("-Xmx2g", "data"), [Code::UnequalHeap]);
    assert_eq!(codes("-Xms31g\n-Xmx31g", "data"), []);
    assert_eq!(codes("-Xms32g\n-Xmx32g", "data"), [Code::CompressedPointersLost]);
    assert_eq!(codes("-Xms36g\n-Xmx36g\n-XX:+UseZGC", "data"), [Code::HeapAboveHalfMemory]);
    assert_eq!(codes("-Xms36g\n-Xmx36g\n-XX:+UseZGC", "cluster_manager"), []);
    assert_eq!(codes("-XX:InitiatingHeapOccupancyPercent=34", "data"), []);
    assert_eq!(codes("-XX:InitiatingHeapOccupancyPercent=35", "data"), [Code::G1LateForBreaker]);
    assert_eq!(codes("-XX:G1ReservePercent=5", "data"), [Code::G1LateForBreaker]);
}

#[test]
fn no_finding_holds_a_secret() {
    let options =
        "-Dpassword=hunter2 hunter2\n -Dapi.key=hunter2\n-dtoken=hunter2\n-XX:Secret=hunter2 # x";
    let found = findings(21, options);
    assert_eq!(found.len(), 4);
    assert!(!format!("{found:?} {:?}", node(21, options)).contains("hunter2"), "{found:?}");
}

fn line() -> impl Strategy<Value = String> {
    let flag = "-XX:[+-]?(UseG1GC|G1HeapRegionSize|MaxRAM|MaxRAMPercentage|\
                ObjectAlignmentInBytes|G1ReservePercent)";
    prop::string::string_regex(&format!(
        "([0-9]{{1,2}}-?:)?(-Xm[xsn]|-Xlog:|{flag}=?)[0-9]{{0,20}}[kmgt .é]?"
    ))
    .unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(6), cases: 128, ..ProptestConfig::default()
    })]

    #[test]
    fn line_ends_and_comments_change_no_verdict(
        lines in prop::collection::vec(line(), 0..6),
        java in 8u32..28,
    ) {
        let told = |separator| -> Vec<_> {
            let found = findings(java, &lines.join(separator));
            found.into_iter().map(|finding| (finding.option, finding.message)).collect()
        };
        prop_assert_eq!(told("\n"), told("\r\n# note\r\t\n"));
    }
}
