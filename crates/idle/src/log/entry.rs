use std::borrow::Cow;

use jiff::Timestamp;

use super::time::LogTime;

/// The target of a request or connection whose path the log does not give.
pub(super) const UNKNOWN_TARGET: &str = "-";

/// One request, as a line of an access log tells it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// The line's own time.
    pub time: Timestamp,
    /// Whether the line has no offset, so that `time` is right only if the server is in the
    /// [format's zone](super::Format::in_zone).
    pub time_is_local: bool,
    /// The path or URL with its query, escaped as the server logged it. It is empty if the client
    /// asked for nothing, and `-` if the log does not say, as for a TCP connection.
    pub target: Cow<'a, str>,
    /// The `User-Agent` header.
    pub agent: Option<Cow<'a, str>>,
    /// The host that was asked for, perhaps with a port.
    pub host: Option<Cow<'a, str>>,
    /// The proxy's name for the Service behind it, such as `ada-web-80`.
    pub upstream: Option<Cow<'a, str>>,
    /// The address that the proxy sent it to.
    pub address: Option<Cow<'a, str>>,
}

impl<'a> Entry<'a> {
    pub(super) fn new(time: LogTime, target: impl Into<Cow<'a, str>>) -> Self {
        Self {
            time: time.instant,
            time_is_local: time.is_local,
            target: target.into(),
            agent: None,
            host: None,
            upstream: None,
            address: None,
        }
    }

    /// When to count a request that is read from a live log at `now`: never in the future, and at
    /// `now` if the line has no offset. A server in another zone would otherwise seem hours idle.
    pub fn time_when_read_at(&self, now: Timestamp) -> Timestamp {
        if self.time_is_local { now } else { self.time.min(now) }
    }

    pub(super) fn into_owned(self) -> Entry<'static> {
        let own = |field: Cow<'_, str>| Cow::Owned(field.into_owned());
        Entry {
            time: self.time,
            time_is_local: self.time_is_local,
            target: own(self.target),
            agent: self.agent.map(own),
            host: self.host.map(own),
            upstream: self.upstream.map(own),
            address: self.address.map(own),
        }
    }
}

/// A field's value, unless it is a server's way to say that there is none.
pub(super) fn present<'a>(value: impl Into<Cow<'a, str>>) -> Option<Cow<'a, str>> {
    Some(value.into()).filter(|value| !matches!(&**value, "" | "-"))
}

/// The target in `GET /path HTTP/1.1`. `None` if the client sent no request line.
pub(super) fn target_of(request: &str) -> Option<&str> {
    let (method, rest) = request.split_once(' ')?;
    let is_method =
        !method.is_empty() && method.bytes().all(|byte| byte.is_ascii_uppercase() || byte == b'-');
    is_method.then(|| rest.rsplit_once(" HTTP/").map_or(rest, |(target, _)| target))
}

/// The target in the place of a request line, where some formats put more fields or only the path.
/// It is empty if the client asked for nothing.
pub(super) fn target_among(request: &str) -> &str {
    let path = || request.split([' ', '"']).find(|word| word.starts_with('/'));
    target_of(request).or_else(path).unwrap_or_default()
}
