//! The planner: nodes under way move on first, and then new ones start as far as gates and limits
//! allow.

mod amounts;
mod capacity;
mod catch_up;
mod domains;
mod drain;
mod estimate;
mod eviction;
mod fleet;
mod gates;
mod index;
mod limits;
mod node_upgrade;
mod planner;
mod preflight;
mod queue;
mod report;
mod rollouts;
mod search_gate;
mod start;
mod steering;
mod summary;
#[cfg(test)]
mod tests;
mod workloads;

pub use self::{
    planner::{Planner, plan},
    report::{NodeReport, Plan, State},
};
