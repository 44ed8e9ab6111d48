use std::borrow::Cow;

use jiff::Timestamp;

/// One request, as a line of an access log tells it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry<'a> {
    /// The line's own time.
    pub time: Timestamp,
    /// The path with its query, escaped as the server logged it.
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
    pub(super) fn new(time: Timestamp, target: impl Into<Cow<'a, str>>) -> Self {
        Self { time, target: target.into(), agent: None, host: None, upstream: None, address: None }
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

/// A time in the common log format, in RFC 3339, or in seconds or milliseconds since 1970.
pub(super) fn time_of(text: &str) -> Option<Timestamp> {
    if text.as_bytes().get(2) == Some(&b'/') {
        return Timestamp::strptime("%d/%b/%Y:%H:%M:%S%.f %z", text).ok();
    }
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    match (whole.parse(), whole.len()) {
        _ if !fraction.bytes().all(|byte| byte.is_ascii_digit()) => text.parse().ok(),
        (Ok(seconds), 10) => Timestamp::from_second(seconds).ok(),
        (Ok(milliseconds), 13) => Timestamp::from_millisecond(milliseconds).ok(),
        _ => text.parse().ok(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_to_write_a_time_gives_the_same_instant() {
        let expected = Timestamp::from_second(1_772_356_500).ok();
        for text in [
            "01/Mar/2026:12:15:00 +0300",
            "2026-03-01T04:15:00-05:00",
            "1772356500.25",
            "1772356500000",
        ] {
            assert_eq!(time_of(text), expected, "{text}");
        }
    }

    #[test]
    fn a_time_without_an_offset_is_not_guessed_at() {
        for text in
            ["01/Mar/2026:12:15:00", "2026-03-01 09:15:00", "200", "31/Feb/2026:12:15:00 +0000"]
        {
            assert_eq!(time_of(text), None, "{text}");
        }
    }
}
