use super::*;

fn errors(text: &str) -> Vec<String> {
    let errors = Origin::default().parse(&text.into()).err().unwrap_or_default();
    errors.iter().map(|error| format!("{} {}: {}", error.line, error.key, error.message)).collect()
}

#[test]
fn an_empty_file_and_empty_sections_are_valid() {
    for text in ["", "# nothing\n", "---\n", "clusters:\n", "\u{feff}interval: 5s\r\n", "{}"] {
        assert_eq!(errors(text), [""; 0], "{text:?}");
    }
}

#[test]
fn every_error_is_listed_once_with_its_line() {
    let text = "\
intervall: 15s
clusters:
  - 7
  - name: a
    url: http://a
    timeout: 5
    username: u
  - uri: ftp://b
    insecureSkipVerify: perhaps
  - {name: a, uri: 'http://a', pods: {}}
";
    assert_eq!(
        errors(text),
        [
            "1 intervall: unknown key; the nearest known one is `interval`",
            "3 clusters[0]: expected keys with values, found integer `7`",
            "4 clusters[1].passwordFile: is required with `username`",
            "5 clusters[1].url: unknown key; the nearest known one is `uri`",
            "6 clusters[1].timeout: \"5\" is not a length of time with a unit, such as 15s, 1h30m \
             or 2d (at most 10 years)",
            "8 clusters[2].uri: must start with http:// or https://",
            "8 clusters[2]: the key `name` is required",
            "9 clusters[2].insecureSkipVerify: expected true or false, found string \"perhaps\"",
            "10 clusters[3].pods: the key `namespace` is required",
            "10 clusters[3].pods: the key `selector` is required",
            "10 clusters[3].name: `a` is the name of an earlier entry too",
        ]
    );
}

#[test]
fn a_syntax_error_or_a_repeated_key_names_its_line() {
    assert!(errors("interval: 5s\nclusters: [\n  - a\n")[0].starts_with("3 "));
    assert!(errors("interval: 5s\ninterval: 6s\n")[0].starts_with("2 "));
}

#[test]
fn a_password_in_a_broken_uri_is_not_quoted() {
    let errors = errors("clusters: [{name: a, uri: 'http://u:hunter2@bad host'}]");
    assert!(errors.len() == 1 && !errors[0].contains("hunter2"), "{errors:?}");
}

#[test]
fn a_secret_in_the_wrong_place_is_not_quoted() {
    let mistakes =
        ["env: ['PW=hunter2']", "env: PW=hunter2", "env: [{PW=hunter2}]", "command: login hunter2"];
    for mistake in mistakes {
        let rollout = ROLLOUT.replace("image: i", &format!("image: i, {mistake}"));
        let errors = errors(&format!("rollouts: [{rollout}}}]"));
        assert!(!errors.is_empty() && !errors.concat().contains("hunter2"), "{errors:?}");
    }
}

#[test]
fn the_state_namespace_is_found_in_a_broken_file() {
    for text in ["stateNamespace: ops\nrolouts: []", "a: [\nstateNamespace: 'ops' # here\n  b: c"] {
        assert_eq!(crate::yaml::top_level_text(text, "stateNamespace").as_deref(), Some("ops"));
    }
}

#[test]
fn anchors_and_merges_work() {
    let text = "clusters:\n  - &a {name: a, uri: 'http://a', timeout: 9s}\n  - {<<: *a, name: b}\n";
    let config = Origin::default().parse(&text.into()).ok().unwrap();
    assert_eq!(config.cluster("b").unwrap().connection().timeout.as_secs(), 9);
}

#[test]
fn runaway_aliases_and_nesting_are_refused() {
    let level = |n: u32| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(9));
    let laughs = format!("a0: &a0 [x]\n{}", (1..12).map(level).collect::<String>());
    let long_laughs = format!("a: &a {}\nb: [{}]", "x".repeat(100_000), "*a,".repeat(10_000));
    for text in [laughs, long_laughs, format!("interval: {}{}", "[".repeat(5000), "]".repeat(5000))]
    {
        let errors = errors(&text);
        assert!(errors.len() == 1 && errors[0].contains(" : "), "{errors:?}");
    }
}

#[test]
fn a_number_or_a_switch_in_quotes_counts_as_one() {
    let text = "clusters: [{name: a, uri: 'http://a', insecureSkipVerify: 'true'}]
dataSets: [{name: b, cluster: a, nodes: '*', scaling: {minReplicas: '3', maxReplicas: '9'}}]";
    assert!(
        Origin::default().parse(&text.into()).ok().unwrap().clusters[0].connection().skip_verify
    );
    for wrong in ["'-3'", "three", "'3,5'", "'10'"] {
        assert_eq!(errors(&text.replace("'3'", wrong)).len(), 1, "{wrong}");
    }
}

#[test]
fn a_no_break_space_is_named_at_its_own_line() {
    assert!(
        errors("interval:\u{a0}5s\nleaseDuration: 9s\n")[0].starts_with("1 : a no-break space")
    );
}

#[test]
fn a_cluster_on_kubernetes_needs_its_pods_once_there_is_a_rollout() {
    let text = |pods: &str| {
        format!(
            "clusters: [{{name: a, uri: 'http://a', {pods}}}]
dataSets: [{{name: a, cluster: a, statefulSet: default/a}}]
rollouts: [{ROLLOUT}}}]"
        )
    };
    assert_eq!(errors(&text("pods: {namespace: default, selector: app=a}")), [""; 0]);
    let expected = "2 dataSets[0].cluster: give `a` its `pods`";
    assert!(matches!(&errors(&text(""))[..], [error] if error.starts_with(expected)));
}

const ROLLOUT: &str =
    "{name: r, nodeSelector: a=b, target: {kubeletVersion: v1.34.3}, executor: {image: i}";

#[test]
fn a_namespace_or_an_address_that_no_server_would_take_is_an_error() {
    let text = format!(
        "stateNamespace: My Space
rollouts: [{ROLLOUT}, gates: {{prometheus: {{uri: 'http://a b', query: \
         up}}}}}}]
idle: {{rules: [{{name: a, idleAfter: 1h, activity: {{prometheus: {{uri: 'http://a:b', \
         query: up}}}}}}]}}"
    );
    let errors = errors(&text);
    let keys: Vec<_> = errors.iter().filter_map(|error| error.split(':').next()).collect();
    assert_eq!(
        keys,
        [
            "1 stateNamespace",
            "2 rollouts[0].gates.prometheus.uri",
            "3 idle.rules[0].activity.prometheus.uri"
        ]
    );
}

#[test]
fn a_quantity_may_be_a_bare_number() {
    let rule = "{name: a, idleAfter: 1h, activity: {scrape: {}}, busy: {cpu: 0.5}}";
    let config = Origin::default().parse(
        &format!("idle: {{waker: {{maxHeldBytes: 4096}}, rules: [{rule}]}}").as_str().into(),
    );
    let idle = config.ok().unwrap().idle;
    assert_eq!(
        (&*idle.waker.max_held_bytes, &*idle.rules[0].busy.as_ref().unwrap().cpu),
        ("4096", "0.5")
    );
}

#[test]
fn mistakes_in_collect_are_named_with_their_key() {
    let long = format!("indexPatterns: [{}]", vec!["logs-2026-*"; 100].join(", "));
    for (text, key, words) in [
        ("snapshots: 10m", "snapshots", "{every: 10m}"),
        ("snapshots: {every: 10}", "snapshots.every", "with a unit"),
        ("indexPatterns: [a, '..']", "indexPatterns[1]", "a name or a pattern"),
        ("indexPatterns: [-a, b]", "indexPatterns", "before it excludes"),
        ("indexPatterns: ['a, b']", "indexPatterns", "spaces"),
        ("nodeSelector: ''", "nodeSelector", "a name or a pattern"),
        (&long, "indexPatterns", "at most 800 bytes"),
    ] {
        let errors = crate::yaml::parse(text, leadsman_metrics::Collect::problems).unwrap_err();
        assert!(errors[0].key == key && errors[0].message.contains(words), "{text}: {errors:?}");
    }
}
