//! A search cluster's reply, read as if every endpoint had sent it: into metrics, and into the JVM
//! audit.
#![no_main]
#![allow(dead_code)]

// The binary's modules are compiled here without its HTTP stack. This stands in for the one
// function they need of it.
extern crate self as leadsman_clients;
fn path_segment(name: &str) -> String {
    name.to_owned()
}

#[path = "../../crates/exporter/src/collect"]
mod collect {
    pub mod endpoint;
    pub mod json;
    mod nodes;
    pub mod page;
    mod settings;
    mod snapshots;
    mod table;
    mod tables;

    /// What requests are made from, which replies never see.
    mod config {
        pub struct Collect {
            pub index_patterns: Vec<String>,
            pub node_selector: Option<String>,
            pub task_actions: String,
        }
    }
}

/// Sections as plain text, so that no time goes into compressing them.
mod exposition {
    #[derive(Clone, Debug, Default)]
    pub struct Section(pub Vec<u8>);

    pub struct SectionWriter(Section);

    impl SectionWriter {
        pub fn new() -> Self {
            Self(Section::default())
        }

        pub fn write(&mut self, text: &[u8]) {
            self.0.0.extend(text);
        }

        pub fn finish(&mut self) -> Section {
            std::mem::take(&mut self.0)
        }
    }
}

use std::collections::HashSet;

use collect::endpoint::Endpoint::{self, *};
use collect::json::Json;
use collect::page::{Labels, Sheet, assemble};
use leadsman_jvm_options::{Product, RunningCluster, Setup, Version};

libfuzzer_sys::fuzz_target!(|body: &[u8]| {
    let Ok(reply) = Json::parse(body) else { return };
    #[rustfmt::skip]
    let endpoints = [
        Info, Health, HealthReport, Nodes, Indices, NodeShards, Shards, Aliases, IndexSettings, IndexMappings,
        ClusterSettings, Repositories, Snapshots { repository: "backups".into() }, DataStreams, SlmStats, SlmStatus,
        IlmIndices, IlmStatus, Tasks,
    ];
    endpoints.iter().for_each(|endpoint| scrape(endpoint, reply));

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
fn scrape(endpoint: &Endpoint, reply: Json<'_>) {
    let mut sheet = Sheet::default();
    if endpoint.read(reply, &Labels::default().with("cluster", "search"), &mut sheet).is_err() {
        return;
    }
    let text = assemble(&sheet.finish()).into_iter().flat_map(|section| section.0).collect();
    let text = String::from_utf8(text).unwrap();
    let mut seen = HashSet::new();
    for line in text.split_terminator('\n').filter(|line| !line.starts_with("# ")) {
        let (series, value) = line.rsplit_once(' ').expect(line);
        assert!(
            series.starts_with("elasticsearch_") && series.ends_with("\"}"),
            "{endpoint:?}: {line}"
        );
        assert!(value.parse::<f64>().is_ok(), "{endpoint:?}: {line}");
        assert!(seen.insert(series), "{endpoint:?} gives {series} twice");
    }
}
