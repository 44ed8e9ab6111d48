//! Prometheus text, held compressed.

mod parse;
mod section;
mod series;

pub(crate) use self::parse::gather;
#[cfg(test)]
pub(crate) use self::section::text_of;
pub use self::section::{Section, gzip, plain};
pub use self::series::{Family, Kind, PREFIX};
pub(crate) use self::series::{Fragment, Labels, SeriesWriter, assemble};
