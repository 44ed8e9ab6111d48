//! The common log format with what servers append to it, and Envoy's default format.

use jiff::tz::TimeZone;

use super::{
    entry::{Entry, present, target_among},
    time,
};

/// `[vhost:port] client identity user [time] "request" status bytes ["referrer" "agent" [more]]`
pub(super) fn common<'a>(line: &'a str, zone: &TimeZone) -> Option<Entry<'a>> {
    let (head, rest) = line.split_once("] \"")?;
    let (who, time) = head.rsplit_once('[')?;
    let (request, mut rest) = request_and_rest(rest)?;
    if !rest.starts_with('"') {
        let (bytes, after) = rest.split_once(' ').unwrap_or((rest, ""));
        rest = is_count(bytes).then_some(after)?;
    }
    let mut entry = Entry::new(time::read(time, zone)?, target_among(request));
    entry.host = virtual_host(who).and_then(present);
    if let Some(headers) = rest.strip_prefix('"') {
        // Some formats leave out the referrer.
        let rest = headers.split_once("\" \"").map_or(headers, |(_referrer, rest)| rest);
        let (agent, more) = rest.split_at(closing_quotes(rest).next()?);
        entry.agent = present(agent);
        if let Some(backend) = ingress_nginx_tail(more).or_else(|| traefik_tail(more)) {
            entry.upstream = present(backend.upstream);
            entry.address = present(backend.address);
        } else if more.matches('"').count() % 2 == 0 && !more.ends_with('"') {
            return None;
        }
    }
    Some(entry)
}

/// `[time] "request" status flags ... "forwarded-for" "agent" "id" "authority" "upstream host"
/// [Istio's additions]`
pub(super) fn envoy<'a>(line: &'a str, zone: &TimeZone) -> Option<Entry<'a>> {
    let (time, rest) = line.strip_prefix('[')?.split_once("] \"")?;
    let (request, rest) = request_and_rest(rest)?;
    let (quoted, more) = rest.rsplit_once('"')?;
    let mut fields = quoted.rsplitn(4, "\" \"");
    let address = fields.next()?;
    let host = fields.next()?;
    let _id = fields.next()?;
    let before = fields.next()?;
    let mut entry = Entry::new(time::read(time, zone)?, target_among(request));
    entry.agent = present(before.split_once("\" \"")?.1);
    entry.upstream = more.split_whitespace().next().and_then(present);
    entry.host = present(host);
    entry.address = present(address);
    Some(entry)
}

/// Splits at the quote that a status follows, since not every server escapes the quotes in a
/// request.
fn request_and_rest(text: &str) -> Option<(&str, &str)> {
    closing_quotes(text).find_map(|end| {
        let (status, rest) = text.get(end + 2..)?.split_once(' ')?;
        let status = status.trim_matches('"');
        (status.len() <= 3 && is_count(status)).then_some((&text[..end], rest))
    })
}

/// The quotes that could end a field: not escaped, and followed by a space or by nothing.
fn closing_quotes(text: &str) -> impl Iterator<Item = usize> {
    let bytes = text.as_bytes();
    memchr::memchr_iter(b'"', bytes).filter(move |&at| {
        let backslashes = bytes[..at].iter().rev().take_while(|&&byte| byte == b'\\').count();
        backslashes % 2 == 0 && bytes.get(at + 1).is_none_or(|&next| next == b' ')
    })
}

fn is_count(text: &str) -> bool {
    text == "-" || (!text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit()))
}

/// The first of `vhost client - user`. Other words in that place are a list of forwarded
/// addresses, or what syslog or `kubectl logs` put before the line.
fn virtual_host(who: &str) -> Option<&str> {
    let mut words = who.split(' ');
    let first = words.next()?;
    let client = words.next()?;
    let name = first.rsplit_once(':').map_or(first, |(name, _port)| name);
    let is_host = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte));
    (is_host && !first.ends_with(':') && client != "-" && words.next()? == "-").then_some(first)
}

/// Where a proxy sent a request.
struct Backend<'a> {
    upstream: &'a str,
    address: &'a str,
}

/// `" length seconds [upstream] [alternative] address ...`
fn ingress_nginx_tail(more: &str) -> Option<Backend<'_>> {
    let (before, after) = more.rsplit_once("] [")?;
    let (alternative, rest) = after.split_once("] ")?;
    let upstream = if alternative.is_empty() { before.rsplit_once(" [")?.1 } else { alternative };
    Some(Backend { upstream, address: rest.split([' ', ',']).next()? })
}

/// `" count "router" "server" 2ms`. A router's name tells no Service.
fn traefik_tail(more: &str) -> Option<Backend<'_>> {
    let (before, _milliseconds) = more.strip_suffix("ms")?.rsplit_once("\" ")?;
    Some(Backend { upstream: "", address: before.rsplit_once('"')?.1 })
}
