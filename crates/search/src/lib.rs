#![doc = include_str!("../README.md")]

mod cluster;
mod edits;
mod filters;
mod index;
mod list;
mod node;
mod outage;
mod replicas;
pub mod reply;
mod settings;

pub use cluster::Cluster;
pub use edits::Edit;
pub use filters::NodeFilters;
pub use index::{Index, Placement, Shard, ShardCopy};
pub use list::entries;
pub use node::{CpuFigure, Disk, Node, SearchContexts};
pub use outage::{Outage, Quorum};
pub use replicas::ReplicaRule;
pub use settings::{Layer, Layered, Settings, Watermark};
