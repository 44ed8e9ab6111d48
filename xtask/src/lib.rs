//! The tasks behind `cargo xtask`. CONTRIBUTING.md says how to run them and how to write a
//! scenario.

pub mod bench;
pub mod check;
pub mod conformance;
pub mod e2e;
pub mod fuzz;
pub mod generate;
pub mod harness;
pub mod jvm_flags;
pub mod lab_command;
pub mod scenario;
pub mod tally;
pub mod workspace;
