//! A search cluster's reply, read as if every endpoint had sent it: into metrics, and into the JVM
//! audit.
#![no_main]

use std::collections::HashSet;

use leadsman_jvm_options::{Product, RunningCluster, Setup, Version};
use leadsman_metrics::{ClusterMetrics, sim, text};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    sim::read_as_every_reply(body).for_each(|metrics| scrape(&metrics));

    if let (Ok(info), Ok(stats)) = (serde_json::from_slice(body), serde_json::from_slice(body)) {
        let cluster = RunningCluster::new(&info, &stats);
        let setup = Setup::new(Product::OpenSearch, Version::new(3, 5, 0), 25);
        let setup =
            setup.file("jvm.options", "-Xmx1g\n-Djava.io.tmpdir=${OPENSEARCH_TMPDIR}/a\n-Xlog:gc");
        for finding in cluster.audit().into_iter().chain(cluster.compare(&setup).unwrap()) {
            assert!(finding.node.is_none_or(|node| cluster.node_names().any(|name| name == node)));
        }
    }
});

/// Prometheus drops a whole scrape over one broken line, and a series that is there twice is an
/// error too.
fn scrape(metrics: &ClusterMetrics) {
    let text = text::plain(ClusterMetrics::sections([metrics])).flatten().collect();
    let text = String::from_utf8(text).unwrap();
    let mut seen = HashSet::new();
    for line in text.split_terminator('\n').filter(|line| !line.starts_with("# ")) {
        let (series, value) = line.rsplit_once(' ').expect(line);
        assert!(
            series.starts_with("elasticsearch_") && series.ends_with("\"}"),
            "{line}"
        );
        assert!(value.parse::<f64>().is_ok(), "{line}");
        assert!(seen.insert(series), "{series} is there twice");
    }
}
