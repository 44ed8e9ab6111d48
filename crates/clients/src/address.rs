//! Servers' addresses, which may hold passwords.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::{Host, Url};

const CUT_PASSWORD: &str = "seems to have a password with `/`, `?`, `#` or `\\` in it; \
    percent-encode those as %2F, %3F, %23 and %5C, and an `@` in the path as %40";

/// Reads the address of a search cluster or a Prometheus server.
///
/// The error follows the name of a flag or key, and never quotes the text.
pub fn parse_address(text: &str) -> Result<Url, String> {
    let scheme = text.trim_start().split_once("://").map(|(scheme, _)| scheme.to_lowercase());
    if !matches!(scheme.as_deref(), Some("http" | "https")) {
        return Err("must start with http:// or https://".to_owned());
    }
    if has_cut_password(text) {
        return Err(CUT_PASSWORD.to_owned());
    }
    Url::parse(text).map_err(|error| format!("is not a URL: {error}"))
}

/// Whether an `@` comes after the character that ends the host. The user name would then be taken
/// for the host, and the rest of the password for a path.
fn has_cut_password(text: &str) -> bool {
    let after_scheme = text.split_once("://").map_or(text, |(_, rest)| rest);
    after_scheme.rsplit_once('@').is_some_and(|(login, _)| {
        login.contains(['/', '?', '#', '\\']) && login.contains([':', '#'])
    })
}

/// A name or an index pattern as one segment of a URL's path.
pub fn path_segment(text: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'*').remove(b',');
    utf8_percent_encode(text, RESERVED).to_string()
}

/// A URL without its user name, password and query, fit for logs and labels.
pub fn without_secrets(url: &Url) -> Url {
    let mut url = url.clone();
    // These fail only for URLs that cannot hold credentials.
    let _ = (url.set_username(""), url.set_password(None));
    url.set_query(None);
    url.set_fragment(None);
    url
}

/// `HTTP_PROXY` names a way to other machines, and credentials for this one must not go there.
pub(crate) fn is_this_machine(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_password_that_would_be_cut_is_refused_and_not_quoted() {
        for login in [
            "ada:hunter2#",
            "ada:hunter2/x",
            "ada:9200/hunter2",
            "ada:80/hunter2",
            "ada:/hunter2",
            "ada:?hunter2",
            "ada:1\\hunter2",
            "ada:blue@hunter2#",
            "ada:blue@hunter2/x",
            "hunter2#token",
        ] {
            let error = parse_address(&format!("https://{login}@search:9200/")).unwrap_err();
            assert!(error.contains("percent-encode") && !error.contains("hunter2"), "{login}");
        }
    }

    #[test]
    fn other_mistakes_are_not_quoted_either() {
        for text in ["ada:hunter2@search", "ftp://ada:hunter2@a", "http://ada:hunter2@a:port"] {
            assert!(!parse_address(text).unwrap_err().contains("hunter2"), "{text}");
        }
    }

    #[test]
    fn sound_addresses_are_read() {
        for text in [
            "http://ada:p%2Fw%23@search:9200/prefix",
            "HTTPS://ada@example.org:p@ss@search",
            "http://search/tenants/@shop",
            "http://search:9200/tenants/%40shop?token=1",
        ] {
            assert_eq!(parse_address(text).unwrap().host_str(), Some("search"), "{text}");
        }
    }
}
