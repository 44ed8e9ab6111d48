//! `leadsman jvm`, as people and pipelines run it.

use std::{fs, process::Command};

struct Answer {
    status: i32,
    out: String,
    errors: String,
}

fn jvm(command: &str, files: &[(&str, &str)], flags: &[&str]) -> Answer {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("jvm.options.d")).unwrap();
    files
        .iter()
        .for_each(|(name, contents)| fs::write(directory.path().join(name), contents).unwrap());
    let run = Command::new(env!("CARGO_BIN_EXE_leadsman"))
        .args([
            "jvm",
            command,
            "--config-dir=.",
            "--product=opensearch",
            "--product-version=3.5.0",
            "--java=25",
        ])
        .args(flags)
        .current_dir(&directory)
        .output()
        .unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Answer { status: run.status.code().unwrap(), out: text(run.stdout), errors: text(run.stderr) }
}

#[test]
fn resolve_shows_origins_marks_what_is_overridden_and_masks_secrets() {
    let files = [
        ("jvm.options", "-Xmx1g\n-Dtrust.password=hunter2"),
        ("jvm.options.d/heap.conf", "-Xmx9g"),
    ];
    let answer = jvm("resolve", &files, &["--java-opts", "-Xmx2g"]);

    let own_part = "\
jvm.options:1  -Xmx1g  (overridden)
jvm.options:2  -Dtrust.password=***
environment    -Xmx2g
ergonomics     -XX:MaxDirectMemorySize=1073741824

The heap is 2 GiB.
";
    assert!(answer.status == 0 && answer.out.ends_with(own_part), "{}", answer.out);
    assert!(answer.errors.contains("jvm.options.d/heap.conf is not read"));
    assert!(jvm("resolve", &files, &["--show-secrets", "--output=json"]).out.contains("hunter2"));
}

#[test]
fn check_exits_1_on_a_fatal_finding_and_resolve_only_on_a_malformed_line() {
    let statuses = |options| {
        ["resolve", "check"].map(|command| jvm(command, &[("jvm.options", options)], &[]).status)
    };
    assert_eq!(statuses("-Xmx2g\n-javaagent:agent/opensearch-agent.jar"), [0, 0]);
    assert_eq!(statuses("-XX:+UseConcMarkSweepGC"), [0, 1]);
    assert_eq!(statuses(" -Xmx2g"), [1, 1]);
}

#[test]
fn an_unknown_verdict_is_not_worded_as_a_start() {
    let files = [("jvm.options", "-javaagent:agent/opensearch-agent.jar\n-XX:UseSVE=0")];
    let answer = jvm("check", &files, &["--arch=arm64"]);
    assert!(answer.status == 0 && answer.out.contains("It is not known whether"), "{}", answer.out);
    assert_eq!(jvm("check", &files, &[]).status, 1);
}

#[test]
fn what_the_eye_would_miss_is_shown_and_cannot_steer_the_terminal() {
    let answer = jvm("check", &[("jvm.options", "\u{feff}-Xmx1g\n-X\u{1b}[2J")], &[]);
    assert!(
        answer.out.starts_with(r#"jvm.options:1: fatal [malformed-line]: "\u{feff}-Xmx1g""#),
        "{}",
        answer.out
    );
    assert!(!answer.out.contains('\u{1b}'));
}

#[test]
fn roles_may_be_written_as_in_the_nodes_settings_and_a_misspelt_one_is_noted() {
    let files = [("jvm.options", "-Xms6g\n-Xmx6g")];
    let check = |roles| jvm("check", &files, &["--memory=10g", "--roles", roles]);
    assert!(!check(r#"[ "cluster_manager" ]"#).out.contains("heap-above-half-memory"));
    let misspelt = check("cluster-manager");
    assert!(
        misspelt.out.contains("heap-above-half-memory")
            && misspelt.errors.contains("is `cluster_manager`")
    );
}

#[test]
fn wrong_usage_and_unusable_files_exit_2() {
    let huge = "#".repeat(600_000);
    for (files, flags, cause) in [
        (vec![], vec![], "./jvm.options: No such file"),
        (
            vec![("jvm.options", huge.as_str()), ("jvm.options.d/a.options", &huge)],
            vec![],
            "limit of 1 MiB",
        ),
        (vec![("jvm.options", "")], vec!["--memory=16"], "is a unit such as g missing?"),
        (vec![("jvm.options", "")], vec!["--es.uri=ada:hunter2@search"], "must start with http"),
    ] {
        let answer = jvm("check", &files, &flags);
        assert!(answer.status == 2 && answer.errors.contains(cause), "{}", answer.errors);
        assert!(!answer.errors.contains("hunter2"));
    }
}
