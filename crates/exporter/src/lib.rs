#![doc = include_str!("../README.md")]

mod cli;
mod commands;
mod compat_flags;
mod config;
mod connection_flags;
mod exposition;
mod failure;
mod jobs;
mod logging;
mod output;
mod page;
mod recommendations;
mod server;
mod signals;
mod status;
mod usage;
mod yaml;

pub use cli::main;
