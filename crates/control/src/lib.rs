#![doc = include_str!("../README.md")]

mod controller;
mod disruption_lock;
mod pause;
mod period;
mod permit;
mod problem;
pub mod quantity;
mod selector;
mod text;
mod window;

pub use controller::Controller;
pub use disruption_lock::{Claimant, DisruptionLock};
pub use pause::{Pause, Pauses};
pub use period::Period;
pub use permit::{Permit, Revoked};
pub use problem::{InvalidValue, Problem};
pub use selector::{Labels, Selector};
pub use window::{Day, TimeOfDay, Window, Zone};

/// The former name of [`DisruptionLock`].
#[deprecated(note = "renamed to `DisruptionLock`")]
pub type Budget = DisruptionLock;

/// The former name of [`Pause`].
#[deprecated(note = "renamed to `Pause`")]
pub type Hold = Pause;
