//! docs/metrics.md.

use super::product::{Metric, Product};
use super::{File, code, table};

const INTRODUCTION: &str = "\
# Metrics

`/metrics` serves these. A value that is not known has no series. Replicas publish the same \
                            gauges, so take their
`max without (instance, pod)`. [Alerts](alerts.md) are built on them.";

const CLUSTERS: &str = "\
## Search clusters

Each name begins with `elasticsearch_`, and each series has the label `cluster`. [The \
                        exporter](exporter.md) says which
collectors are on, and how these compare with elasticsearch_exporter's.";

/// Each section's heading, and how its names begin. A metric goes in the last section that fits.
const SECTIONS: &[(&str, &[&str])] = &[
    ("Leadsman itself", &[""]),
    ("Scaling", &["leadsman_scaling_"]),
    ("Node upgrades", &["leadsman_rollout_"]),
    ("Idle applications", &["leadsman_idle_"]),
    ("JVM options", &["leadsman_jvm_"]),
    ("Served by `leadsman hits`", &["leadsman_hits_", "leadsman_seconds_since_last_hit"]),
];

pub(super) fn page(product: &Product) -> File {
    let section = |metric: &Metric| {
        SECTIONS
            .iter()
            .rposition(|(_, starts)| starts.iter().any(|start| metric.name.starts_with(start)))
    };
    let mut paragraphs = vec![INTRODUCTION.to_owned()];
    for (at, (heading, _)) in SECTIONS.iter().enumerate() {
        let metrics = rows(product.metrics.iter().filter(|metric| section(metric) == Some(at)));
        paragraphs.extend((!metrics.is_empty()).then(|| format!("## {heading}\n\n{metrics}")));
    }
    let clusters = rows(&product.cluster_metrics);
    let summary =
        format!("<details><summary>All {} names</summary>", product.cluster_metrics.len());
    paragraphs.extend([CLUSTERS.into(), summary, clusters, "</details>".into()]);
    super::page("metrics", "the metrics' declarations", &paragraphs)
}

fn rows<'a>(metrics: impl IntoIterator<Item = &'a Metric>) -> String {
    let row = |Metric { name, kind, labels, help }: &Metric| {
        [
            code([name.trim_start_matches("elasticsearch_")]),
            kind.clone(),
            code(labels),
            help.clone(),
        ]
    };
    table(["Metric", "Type", "Labels", "Meaning"], metrics.into_iter().map(row))
}
