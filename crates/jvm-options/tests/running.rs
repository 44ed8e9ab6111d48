//! The audit of running nodes.

use leadsman_jvm_options::{Code, Finding, Product, RunningCluster, Setup};
use serde_json::{Value, json};

const GIB: u64 = 1 << 30;

/// One node's part of both replies: a well-tuned data node with 4 of 8 GiB, and then these options.
fn node(options: &str) -> Value {
    let options = format!("-Xms4g -Xmx4g -XX:InitiatingHeapOccupancyPercent=30 {options}");
    json!({
        "roles": ["data"],
        "jvm": {
            "version": "21.0.10",
            "input_arguments": options.split_whitespace().collect::<Vec<_>>(),
            "mem": {"heap_max_in_bytes": 4 * GIB},
            "using_compressed_ordinary_object_pointers": "true",
        },
        "os": {"mem": {"total_in_bytes": 8 * GIB}, "cgroup": {"memory": {"limit_in_bytes": "max"}}},
        "breakers": {"parent": {"limit_size_in_bytes": 4 * GIB * 95 / 100, "tripped": 7}},
    })
}

fn with(mut node: Value, path: &str, value: Value) -> Value {
    *path.split('.').fold(&mut node, |part, key| &mut part[key]) = value;
    node
}

fn replying(reply: Value) -> RunningCluster {
    RunningCluster::new(
        &serde_json::from_value(reply.clone()).unwrap(),
        &serde_json::from_value(reply).unwrap(),
    )
}

/// The nodes are named a, b, c and so on.
fn cluster(nodes: impl IntoIterator<Item = Value>) -> RunningCluster {
    replying(json!({"nodes": ('a'..).map(String::from).zip(nodes).collect::<Value>()}))
}

fn codes(node: Value) -> Vec<Code> {
    cluster([node]).audit().into_iter().map(|finding| finding.code).collect()
}

fn told(findings: Vec<Finding>, code: Code) -> Vec<String> {
    let findings = findings.into_iter().filter(|finding| finding.code == code);
    findings
        .map(|finding| format!("{}: {}", finding.node.unwrap_or_default(), finding.message))
        .collect()
}

fn drift(nodes: impl IntoIterator<Item = Value>) -> Vec<String> {
    let drift = told(cluster(nodes).audit(), Code::Drift);
    drift
        .iter()
        .map(|line| line.replace(" it differs from the nodes with its roles:", ""))
        .collect()
}

#[test]
fn heap_bounds_are_compared_by_their_options_and_not_by_the_reported_heap() {
    assert_eq!(codes(node("-Xms2g")), [Code::UnequalHeap]);
    let parallel =
        with(node("-XX:+UseParallelGC"), "jvm.mem.heap_max_in_bytes", json!(4 * GIB - (170 << 20)));
    assert_eq!(codes(parallel), []);
}

#[test]
fn memory_is_the_smaller_of_the_machines_and_the_containers() {
    let limited = |limit: Value| codes(with(node(""), "os.cgroup.memory.limit_in_bytes", limit));
    assert_eq!(limited(json!((6 * GIB).to_string())), [Code::HeapAboveHalfMemory]);
    for unlimited in
        [json!("9223372036854771712"), json!("99999999999999999999999"), json!(-1), json!(null)]
    {
        assert_eq!(limited(unlimited), []);
    }
    assert_eq!(
        limited(json!((8 * GIB - (2 << 20)).to_string())),
        [],
        "half of it was rounded up to a region"
    );
}

#[test]
fn zgc_never_has_compressed_pointers() {
    let wide = with(node(""), "jvm.using_compressed_ordinary_object_pointers", json!("false"));
    assert_eq!(codes(wide.clone()), [Code::CompressedPointersLost]);
    assert_eq!(codes(with(wide, "jvm.gc_collectors", json!(["ZGC Cycles"]))), []);
}

#[test]
fn g1_is_weighed_against_the_breakers_own_limit() {
    let late = node("-XX:InitiatingHeapOccupancyPercent=45");
    let message = &told(cluster([late.clone()]).audit(), Code::G1LateForBreaker)[0];
    assert!(
        message.contains("(trips so far: 7)")
            && message.ends_with("=30 and -XX:G1ReservePercent=15"),
        "{message}"
    );

    assert_eq!(
        codes(with(late.clone(), "settings.indices.breaker.total.use_real_memory", json!("false"))),
        []
    );
    assert_eq!(codes(with(late, "jvm.gc_collectors", json!(["Copy", "MarkSweepCompact"]))), []);
    let strict = with(
        node("-XX:G1ReservePercent=25"),
        "breakers.parent.limit_size_in_bytes",
        json!(3 * GIB),
    );
    assert!(
        cluster([strict]).audit()[0].message.ends_with("raise indices.breaker.total.limit to 95%")
    );
}

#[test]
fn the_minority_is_named_with_what_it_has_instead() {
    let odd = with(
        node("-Xms3g -Xmx3g -XX:+UseParallelGC -XX:+UseNUMA"),
        "jvm.version",
        json!("1.8.0_472"),
    );
    assert_eq!(
        drift([node(""), odd, node("")]),
        ["b: the heap is 3 GiB, but 4 GiB on 2 of 3; the collector is Parallel, but G1 on 2 of \
          3; Java is 8, but 21 on 2 of 3; UseNUMA is on, but not set on 2 of 3"]
    );
}

#[test]
fn sizes_that_follow_from_the_heap_are_told_as_shares_of_it() {
    let usual = || node("-XX:MaxDirectMemorySize=2g");
    assert_eq!(
        drift([usual(), node("-Xms1g -XX:MaxDirectMemorySize=1g"), usual()]),
        ["b: InitialHeapSize is 1 GiB, but the whole heap on 2 of 3; MaxDirectMemorySize is 1 \
          GiB, but half the heap on 2 of 3"]
    );
}

#[test]
fn order_spelling_paths_properties_and_other_roles_are_no_drift() {
    let one = node(
        "-XX:+UseNUMA -Xss1m -XX:HeapDumpPath=data -XX:ErrorFile=/a -Xlog:gc:/a -Da=1 \
         -XX:OnError=a",
    );
    let two = node(
        "-XX:-UseNUMA -XX:ThreadStackSize=1024 -Xmx4096m -XX:+UseG1GC -XX:+UseNUMA \
         -XX:HeapDumpPath=b",
    );
    assert_eq!(drift([one, two, with(node("-Xms1g -Xmx1g"), "roles", json!(["master"]))]), [""; 0]);
}

#[test]
fn the_rest_of_the_cluster_breaks_a_tie_or_else_both_sides_drift() {
    let pair = [node("-XX:G1ReservePercent=25"), node("-XX:G1ReservePercent=20")];
    assert_eq!(drift(pair.clone()).len(), 2);
    let master = with(pair[0].clone(), "roles", json!(["master"]));
    assert_eq!(
        drift(pair.into_iter().chain([master])),
        ["b: G1ReservePercent is 20, but 25 on 1 of 2"]
    );
}

#[test]
fn what_is_not_known_is_said_and_not_passed() {
    assert_eq!(codes(json!({"name": "a"})), [Code::Unverified]);
    assert_eq!(codes(with(node(""), "os", json!({}))), [Code::Unverified]);
    assert_eq!(replying(json!({})).audit()[0].code, Code::Unverified);
    let partial = replying(json!({"_nodes": {"failed": 2}, "nodes": {"a": node("")}}));
    assert_eq!(
        told(partial.audit(), Code::Unverified),
        [": 2 of the nodes did not answer, and were not audited"]
    );
}

fn files(product: Product, version: &str, contents: &str) -> Setup {
    Setup::new(product, version.parse().unwrap(), 21).file("jvm.options", contents)
}

/// A node that was started from `setup`, by a script that adds options of its own.
fn started(setup: Setup, added: &[&str]) -> Value {
    let resolution = setup.tmp_dir("/tmp/n-42").memory("8g".parse().unwrap()).resolve().unwrap();
    let options = resolution.options.iter().map(|option| option.option.as_str());
    with(node(""), "jvm.input_arguments", options.chain(added.iter().copied()).collect())
}

#[test]
fn an_edit_shows_until_the_node_restarts_and_no_property_value_with_it() {
    let setup = |contents| files(Product::OpenSearch, "3.5.0", contents);
    let before = "-Xmx4g\n-Dtmp=${OPENSEARCH_TMPDIR}/x\n-Xlog:gc:${OPENSEARCH_TMPDIR}/gc\n\
                  -Dpin=1234\n-XX:+UseNUMA";
    let cluster =
        cluster([started(setup(before), &["-Xshare:auto", "-Dopensearch.path.home=/opt"])]);
    assert_eq!(cluster.compare(&setup(before)).unwrap(), []);
    assert_eq!(cluster.compare(&setup(before).java_opts("-Xmx4096m -server")).unwrap(), []);

    let after = before
        .replace("4g", "2g")
        .replace("1234", "4321")
        .replace("-XX:+UseNUMA", "-javaagent:a.jar=id=5");
    assert_eq!(
        told(cluster.compare(&setup(&after)).unwrap(), Code::RestartPending),
        ["a: unless OPENSEARCH_JAVA_OPTS accounts for it, a restart with these files changes \
          -Xmx4g to -Xmx2g; changes the value of -Dpin; adds -javaagent:a.jar; drops \
          -XX:+UseNUMA; changes -XX:MaxDirectMemorySize=2147483648 to \
          -XX:MaxDirectMemorySize=1073741824"]
    );
}

#[test]
fn each_node_is_compared_with_its_own_automatic_heap_and_only_if_it_has_the_roles() {
    let setup = files(Product::Elasticsearch, "8.19.3", "-XX:+UseG1GC");
    let added =
        ["-Des.distribution.type=docker", "-XX:ReplayDataFile=logs/r", "--add-modules=jdk.net"];
    let master = with(started(setup.clone().roles(["master"]), &added), "roles", json!(["master"]));
    let cluster = cluster([started(setup.clone(), &added), master]);
    assert_eq!(cluster.compare(&setup).unwrap(), []);

    let edited = setup.java_opts("-Da=1");
    assert_eq!(cluster.compare(&edited).unwrap().len(), 2);
    assert_eq!(
        cluster.compare(&edited.clone().roles(["master"])).unwrap()[0].node.as_deref(),
        Some("b")
    );
    assert_eq!(cluster.compare(&edited.roles(["ml"])).unwrap()[0].code, Code::Unverified);
}
