#![doc = include_str!("../README.md")]

mod address;
mod error;
#[cfg(feature = "kubernetes")]
pub mod kubernetes;
pub mod prometheus;
pub mod search;
mod transport;

use address::is_this_machine;
pub use address::{parse_address, path_segment, without_secrets};
pub use error::Error;

#[cfg(feature = "kubernetes")]
fn from_json<T: serde::de::DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(|error| match body.trim_ascii_start().first() {
        Some(b'<') => Error::html_page(),
        _ => Error::bad_reply(error),
    })
}
