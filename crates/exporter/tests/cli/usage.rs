use std::net::TcpListener;

use serde_json::Value;

use crate::run;

#[test]
fn help_and_the_version_go_to_standard_output() {
    for (flag, word) in
        [("--help", "check-config"), ("-h", "--es.uri"), ("--version", env!("CARGO_PKG_VERSION"))]
    {
        let ended = run(flag, "");
        assert!(ended.code == Some(0) && ended.stdout.contains(word), "{flag}: {}", ended.stdout);
    }
}

#[test]
fn wrong_usage_exits_2_and_names_the_word() {
    for (words, named) in [
        ("chek-config", "check-config"),
        ("--es.indexes", "--es.indexes"),
        ("--act everything", "everything"),
        ("--interval 1ms", "interval"),
        ("--es.uri search.invalid:9200", "http"),
        ("--es.timeout soon", "--es.timeout"),
        ("--web.telemetry-path /healthz", "--web.telemetry-path"),
        ("--config - --aws.region eu-west-1", "--aws.region"),
        ("backtest --prometheus http://ada:hunter2@a:port --query up", "***@a:port"),
        ("--config - --web.config.file /no/web.yaml", "/no/web.yaml"),
        ("--config - --web.listen-address 9114", "9114"),
        ("--config - --es.indices", "--es.uri"),
        ("--es.uri https://search.invalid --es.ca /no/ca.crt", "/no/ca.crt"),
    ] {
        run(words, "").is_refusal(named);
    }
}

#[test]
fn a_cluster_that_does_not_answer_makes_plan_exit_1_and_keeps_its_password() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let uri = format!("http://ada:hunter2@{}", silent.local_addr().unwrap());
    let ended = run(&format!("plan --es.uri {uri} --es.timeout 100ms --output json"), "");
    let plan: Value = serde_json::from_str(&ended.stdout).unwrap();
    assert_eq!((ended.code, plan["sources"][0]["up"].as_bool()), (Some(1), Some(false)));
    assert!(
        ended.stderr.contains("no answer within")
            && !(ended.stdout + &ended.stderr).contains("hunter2")
    );
}

#[test]
fn a_port_in_use_exits_1() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let ended =
        run(&format!("--config - --web.listen-address {}", taken.local_addr().unwrap()), "");
    assert!(ended.code == Some(1) && ended.stderr.contains("cannot listen on"), "{}", ended.stderr);
}

#[test]
fn a_word_from_a_list_is_read_in_any_letter_case() {
    let answer = |load: &str, order: &str| {
        let indices = "[{name: a, primaries: 6, replicas: 3}]";
        run(
            "what-if -",
            format!(
                "{{load: {load}, scaling: {{scaleDownOrder: {order}}}, nodes: 24, indices: \
                 {indices}}}"
            ),
        )
    };
    let clean = answer("low", "replicasFirst");
    assert_eq!((clean.code, answer("LOW", "ReplicasFirst").stdout), (Some(0), clean.stdout));
}

#[test]
#[cfg(feature = "act")]
fn a_proxy_to_kubernetes_is_for_other_machines_and_its_password_is_not_shown() {
    let folder = tempfile::tempdir().unwrap();
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let proxy = format!("ftp://ada:secret@{closed}");
    let complaint = |own_proxy: Option<&str>, variable: &str| {
        let server = format!("http://{closed}");
        let config = serde_json::json!({
            "clusters": [{"name": "a", "cluster": {"server": server, "proxy-url": own_proxy}}],
            "contexts": [{"name": "a", "context": {"cluster": "a"}}], "current-context": "a",
        });
        let path = folder.path().join("kubeconfig");
        std::fs::write(&path, config.to_string()).unwrap();
        let output = crate::leadsman("wake --all --config /dev/null")
            .env("KUBECONFIG", path)
            .env(variable, &proxy)
            .output()
            .unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    let passed_over = complaint(None, "HTTPS_PROXY");
    let refused = complaint(Some(&proxy), "UNRELATED");
    assert!(passed_over.contains("connection failed"), "{passed_over}");
    assert!(
        refused.contains("must begin with http://") && !refused.contains("secret"),
        "{refused}"
    );
}

#[test]
#[cfg(not(feature = "act"))]
fn without_the_feature_everything_that_writes_is_refused() {
    for words in ["--act idle", "pause a", "resume a", "wake --all", "release"] {
        run(&format!("{words} --config -"), "").is_refusal("without the `act` feature");
    }
}
