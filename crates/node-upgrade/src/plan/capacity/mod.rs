//! Whether a node's pods have somewhere to go.

mod gate;
mod hosts;
mod margin;
mod topology;

pub(super) use self::gate::CapacityGate;
