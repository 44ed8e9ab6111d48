#![doc = include_str!("../README.md")]

#[cfg(feature = "adapter")]
pub mod adapter;
mod architecture;
mod argument;
mod assessment;
mod check;
mod finding;
mod flags;
mod heap;
mod launcher;
mod lines;
mod product;
mod resolution;
mod roles;
mod running;
mod secret;
mod setup;
mod size;
mod table;
mod tuning;

pub use architecture::Architecture;
pub use assessment::{Assessment, Verdict};
pub use finding::{Code, Finding, Severity};
pub use lines::LineError;
pub use product::{InvalidValue, Product, Version};
pub use resolution::{JvmOption, Origin, Resolution};
pub use roles::{Roles, UnknownRole};
pub use running::{NodesInfo, NodesStats, RunningCluster};
pub use setup::{Setup, TooLarge};
pub use size::Size;
