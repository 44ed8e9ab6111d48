//! Which field of which reply feeds which metric.
//!
//! Names, labels and types are those of elasticsearch_exporter, oddities included, because
//! dashboards depend on them.

pub mod cluster;
pub mod index;
pub mod node;
pub mod node_identity;
pub mod settings;
pub mod snapshots;
