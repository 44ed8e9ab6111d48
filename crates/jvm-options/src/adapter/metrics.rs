//! What the audit publishes.

leadsman_runtime::declare_metrics! {
    FINDING = Gauge "leadsman_jvm_finding" ["cluster", "name", "code", "severity"]
        "1 for each finding on a node's JVM. `name` is empty if it is about the whole cluster.";
}
