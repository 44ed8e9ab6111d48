//! Measures how long one application has been unused, from its access log and its connections.
//! This is the library behind `leadsman hits`.

mod connections;
mod input;
mod meter;
pub mod metrics;

pub use self::meter::Meter;
