//! Lines of named fields: JSON and logfmt. Each server, and each team, has its own names.

use std::{
    collections::{HashMap, VecDeque},
    sync::LazyLock,
};

use jiff::tz::TimeZone;
use regex::Regex;
use serde_json::{Map, Value};

use super::{
    entry::{Entry, UNKNOWN_TARGET, present, target_of},
    time::{self, LogTime},
};

// Names are in lower case without punctuation, so that `user_agent` is also `User-Agent`. Each
// list is in order of preference.
const TIME: &str = "startutc timeiso8601 timelocal starttime time timestamp msec ts startedat \
                    edgestarttimestamp datetime asctime date t";
const TARGET: &str = "requestpath requesturi path uri url xenvoyoriginpath requesturl urloriginal \
                      urlpath urlfull target clientrequesturi csuristem originalurl";
const REQUEST_LINE: &str = "request requestline req";
const AGENT: &str = "requestuseragent httpuseragent useragent agent useragentoriginal ua \
                     clientrequestuseragent csuseragent";
const HOST: &str = "requesthost host httphost vhost authority servername urldomain \
                    clientrequesthost";
const UPSTREAM: &str = "ServiceName proxyupstreamname upstreamcluster";
const ADDRESS: &str = "serviceaddr upstreamaddr upstreamhost";
const STATUS: &str = "status statuscode responsecode downstreamstatus responsestatus \
                      responsestatuscode resstatuscode";
const METHOD: &str = "method requestmethod httpmethod";
const BYTES: &str = "bytessent bytesreceived bodybytessent bytesread";

/// Objects whose fields are about the request, and count as if they stood at the top.
const CONTAINERS: &str =
    "request req http httprequest headers attributes fields properties jsonpayload";
const LONGEST_NAME: usize = 64;
/// Traefik's name for the upstream. In other spellings it is the logging program's own name.
const TRAEFIK_SERVICE: &str = "ServiceName";

/// A line's fields by name. A null is empty text.
#[derive(Default)]
pub(super) struct Fields(HashMap<String, String>);

impl Fields {
    /// From a JSON object, even an invalid one: a template such as nginx's `log_format` leaves
    /// `\x22`, `502, 200` or nothing where a value belongs. `None` if the line was cut off.
    pub(super) fn of_json(line: &str) -> Option<Self> {
        static PAIR: LazyLock<Regex> = LazyLock::new(|| {
            let pair = r#""([^"]+)"\s*:\s*\[?(?:"((?:[^"\\]|\\.)*)"|([^\s,{}"]*))"#;
            Regex::new(pair).expect("a fixed pattern")
        });
        match serde_json::from_str(line) {
            Ok(object) => Some(Self::flattened(object)),
            Err(_) if line.trim_end_matches(',').ends_with('}') => Some(Self::scan(&PAIR, line)),
            Err(_) => None,
        }
    }

    /// From `name=value name="a value"`.
    pub(super) fn of_logfmt(line: &str) -> Self {
        static PAIR: LazyLock<Regex> = LazyLock::new(|| {
            let pair = r#"(?:^| )([A-Za-z0-9_.@-]+)=(?:"((?:[^"\\]|\\.)*)"|([^ ]*))"#;
            Regex::new(pair).expect("a fixed pattern")
        });
        Self::scan(&PAIR, line)
    }

    fn scan(pair: &Regex, line: &str) -> Self {
        let mut fields = Self::default();
        for found in pair.captures_iter(line) {
            let bare = found.get(3).filter(|value| value.as_str() != "null");
            let value = found.get(2).or(bare).map_or("", |value| value.as_str());
            fields.add(&found[1], value.to_owned());
        }
        fields
    }

    /// Level by level, so that the outer of two fields with one name counts.
    fn flattened(object: Map<String, Value>) -> Self {
        let mut fields = Self::default();
        let mut queue = VecDeque::from_iter(object);
        while let Some((key, value)) = queue.pop_front() {
            match value {
                _ if key.len() > LONGEST_NAME => {}
                Value::Object(inner) => queue.extend(
                    inner.into_iter().map(|(name, value)| (format!("{key}.{name}"), value)),
                ),
                Value::Array(values) => queue.extend(values.into_iter().next().map(|it| (key, it))),
                Value::String(text) => fields.add(&key, text),
                Value::Null => fields.add(&key, String::new()),
                other => fields.add(&key, other.to_string()),
            }
        }
        fields
    }

    fn add(&mut self, mut key: &str, value: String) {
        while let Some((outer, inner)) = key.split_once('.')
            && CONTAINERS.split(' ').any(|name| name == normalized(outer))
        {
            key = inner;
        }
        let name = if key == TRAEFIK_SERVICE { key.to_owned() } else { normalized(key) };
        let known = self.0.entry(name).or_default();
        if known.is_empty() {
            *known = value;
        }
    }

    fn values(&self, names: &'static str) -> impl Iterator<Item = &str> {
        names.split(' ').filter_map(|name| Some(self.0.get(name)?.as_str()))
    }

    fn first(&self, names: &'static str) -> Option<&str> {
        self.values(names).find(|value| present(*value).is_some())
    }

    /// The line that Docker's `json-file` driver wrapped.
    pub(super) fn wrapped_line(&self) -> Option<&str> {
        self.first("stream").and(self.values("log").next())
    }

    pub(super) fn time(&self, zone: &TimeZone) -> Option<LogTime> {
        self.values(TIME).find_map(|text| time::read(text, zone))
    }

    /// `None` if the fields are about something else than a request or a connection.
    pub(super) fn entry(&self, zone: &TimeZone) -> Option<Entry<'_>> {
        let mut entry = Entry::new(self.time(zone)?, self.target()?);
        entry.agent = self.first(AGENT).map(Into::into);
        entry.host = self.first(HOST).map(Into::into);
        entry.upstream = self.first(UPSTREAM).map(Into::into);
        entry.address = self.first(ADDRESS).map(Into::into);
        Some(entry)
    }

    fn target(&self) -> Option<&str> {
        let given = self.first(TARGET).or_else(|| target_of(self.first(REQUEST_LINE)?));
        if given.is_some() {
            return given;
        }
        let status = self.values(STATUS).find_map(|status| status.parse::<u16>().ok());
        let has_status = status.is_some_and(|status| (100..600).contains(&status));
        let has = |names| self.values(names).next().is_some();
        if !has_status && ![METHOD, BYTES, UPSTREAM, ADDRESS].into_iter().any(has) {
            return None;
        }
        let never_asked = matches!(status, Some(400 | 408)) && self.first(METHOD).is_none();
        let is_empty_connection =
            !has_status && has(BYTES) && self.values(BYTES).all(|bytes| bytes == "0");
        Some(if never_asked || is_empty_connection { "" } else { UNKNOWN_TARGET })
    }
}

fn normalized(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}
