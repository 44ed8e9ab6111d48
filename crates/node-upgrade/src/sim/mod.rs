//! A simulated cluster that runs the real planner, with a checker that judges every write.

mod checker;
mod cluster;
mod faults;
mod kubelets;
mod scenario;
mod search;
#[cfg(test)]
mod tests;
mod world;

pub use self::{faults::Faults, scenario::Scenario, world::World};
