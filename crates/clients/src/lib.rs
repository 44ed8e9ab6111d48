#![doc = include_str!("../README.md")]

mod error;
#[cfg(feature = "kubernetes")]
pub mod kubernetes;
pub mod prometheus;
pub mod search;

pub use error::Error;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::de::DeserializeOwned;
use url::Host;

/// A name or an index pattern as one segment of a URL's path.
pub fn path_segment(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'*').remove(b',');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A URL without its user name, password and query, fit for logs and labels.
pub fn without_secrets(url: &url::Url) -> url::Url {
    let mut url = url.clone();
    // These fail only for URLs that cannot hold credentials.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url
}

/// `HTTP_PROXY` names a way to other machines, and credentials for this one must not go there.
fn is_this_machine(uri: &url::Url) -> bool {
    match uri.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

fn from_json<T: DeserializeOwned>(body: &[u8]) -> Result<T, Error> {
    serde_json::from_slice(body).map_err(|error| match body.trim_ascii_start().first() {
        Some(b'<') => Error::html_page(),
        _ => Error::bad_reply(error),
    })
}
