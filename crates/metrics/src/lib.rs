#![doc = include_str!("../README.md")]

// A reply is streamed (`reply`) along the `tables` into columns of numbers (`table`). Those are
// written as text and compressed family by family (`text`), and only that is kept between polls.

#[cfg(feature = "adapter")]
pub mod adapter;
mod cluster_collector;
mod cluster_metrics;
mod collector;
mod config;
mod endpoint;
mod json;
mod outcome;
mod poll;
mod reply;
#[cfg(feature = "sim")]
pub mod sim;
mod splitter;
mod table;
mod tables;
pub mod text;

pub use self::{
    cluster_collector::ClusterCollector,
    cluster_metrics::{ClusterMetrics, families},
    config::{Collect, Pace},
};
