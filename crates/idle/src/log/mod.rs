//! Access logs: what a line says, and whether a person made that request.

mod entry;
mod fields;
mod format;
mod lines;
mod noise;
mod pattern;
mod tally;
#[cfg(test)]
mod tests;
mod text;
mod time;
mod traffic;
#[cfg(feature = "adapter")]
mod unparsed;

pub use entry::Entry;
pub use format::{Format, InvalidFormat};
pub use lines::{Line, Lines, MAX_LINE_BYTES};
pub use noise::Noise;
pub use tally::Tally;
pub use traffic::Traffic;
#[cfg(feature = "adapter")]
pub(crate) use unparsed::unparsed_use;
