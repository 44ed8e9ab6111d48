//! The `elasticsearch_*` metrics of every configured cluster.
//!
//! A reply is read in place (`json`) along the `tables`, into columns (`table`) that are written as
//! text and compressed family by family (`page`). Between looks only that compressed text is held.

mod collector;
pub mod config;
mod demo;
mod endpoint;
mod job;
mod json;
mod nodes;
mod page;
mod reading;
mod settings;
mod slot;
mod snapshots;
mod table;
mod tables;
#[cfg(test)]
mod tests;
mod watch;

pub(crate) use self::{
    collector::families, config::Collect, demo::Simulated, job::Collecting, page::PREFIX,
};

const NAME: &str = "collect";
