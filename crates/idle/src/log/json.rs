//! Access logs with one JSON object a line. Each server, and each team, has its own names for the
//! fields.

use std::borrow::Cow;

use serde_json::{Map, Value};

use super::entry::{Entry, present, target_of, time_of};

const TIME: &[&str] = &[
    "StartUTC",
    "time_iso8601",
    "time_local",
    "start_time",
    "time",
    "timestamp",
    "@timestamp",
    "msec",
    "ts",
];
const TARGET: &[&str] =
    &["RequestPath", "request_uri", "path", "uri", "url", "x-envoy-origin-path"];
const AGENT: &[&str] =
    &["request_User-Agent", "http_user_agent", "user_agent", "user-agent", "userAgent", "agent"];
const HOST: &[&str] =
    &["RequestHost", "host", "http_host", "vhost", "authority", ":authority", "server_name"];
const UPSTREAM: &[&str] = &["ServiceName", "proxy_upstream_name", "upstream_cluster"];
const ADDRESS: &[&str] = &["ServiceAddr", "upstream_addr", "upstream_host"];

/// A request, or the line that Docker's `json-file` driver wrapped.
pub(super) enum Object {
    Request(Entry<'static>),
    Wrapped(String),
}

pub(super) fn object(line: &str) -> Option<Object> {
    let mut fields: Map<String, Value> = serde_json::from_str(line).ok()?;
    if fields.contains_key("stream")
        && let Some(Value::String(inner)) = fields.remove("log")
    {
        return Some(Object::Wrapped(inner));
    }
    let time = TIME.iter().find_map(|key| match fields.get(*key)? {
        Value::String(text) => time_of(text),
        other => time_of(&other.to_string()),
    })?;
    let mut take = |keys: &[&str]| {
        keys.iter().find_map(|key| match fields.remove(*key)? {
            Value::String(text) => present(text),
            _ => None,
        })
    };
    let target =
        take(TARGET).or_else(|| Some(Cow::Owned(target_of(&take(&["request"])?)?.to_owned())))?;
    let agent = take(AGENT);
    let host = take(HOST);
    let upstream = take(UPSTREAM);
    let address = take(ADDRESS);
    Some(Object::Request(Entry { time, target, agent, host, upstream, address }))
}
