#![doc = include_str!("../README.md")]

mod cli;
mod collect;
mod commands;
mod config;
mod connection_flags;
mod exposition;
mod failure;
mod history;
mod jobs;
mod logging;
mod metrics;
mod output;
mod page;
mod peer_flags;
mod recommendations;
mod server;
mod signals;
mod sources;
mod status;
mod usage;
mod yaml;

pub use cli::main;
