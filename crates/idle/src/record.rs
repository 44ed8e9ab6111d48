//! The one thing that is stored: an annotation on the workload, written together with its size.

use std::num::NonZeroU32;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const VERSION: u64 = 1;

/// What Leadsman last did to a workload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "state", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Record {
    /// It was scaled to zero.
    Asleep {
        /// Its size before that.
        replicas: NonZeroU32,
        /// When.
        since: Timestamp,
    },
    /// Its size was restored.
    Woken {
        /// When.
        since: Timestamp,
    },
}

/// An annotation that is corrupt, or from a newer release. It is never overwritten.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("its annotation {key} {0}", key = Record::ANNOTATION)]
pub struct UnreadableRecord(String);

impl Record {
    /// The annotation's key.
    pub const ANNOTATION: &str = "leadsman/sleep";
    /// A label that is `true` on sleepers, so that they can be listed.
    pub const LABEL: &str = "leadsman/asleep";

    /// A label that names the install which made the record, by its state namespace.
    pub const INSTALL_LABEL: &str = "leadsman/install";

    /// Reads the annotation's value.
    pub fn decode(text: &str) -> Result<Self, UnreadableRecord> {
        let corrupt = |cause: &str| UnreadableRecord(format!("is corrupt ({cause})"));
        let value: serde_json::Value =
            serde_json::from_str(text).map_err(|_| corrupt("not JSON"))?;
        match value["version"].as_u64() {
            Some(VERSION) => match serde_json::from_value(value) {
                Ok(Self::Asleep { replicas, .. }) if i32::try_from(replicas.get()).is_err() => {
                    Err(corrupt("too many replicas"))
                }
                read => read.map_err(|_| corrupt("a field is missing or invalid")),
            },
            Some(version) if version > VERSION => Err(UnreadableRecord(format!(
                "has format {version}, from a newer release of Leadsman"
            ))),
            _ => Err(corrupt("no format version")),
        }
    }

    /// The annotation's value.
    pub fn encode(&self) -> String {
        let mut value = serde_json::json!(self);
        value["version"] = VERSION.into();
        value.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn format_1_stays_readable() {
        let since = "2026-03-01T09:15:00Z".parse().unwrap();
        for (text, record) in [
            (
                r#"{"replicas":3,"since":"2026-03-01T09:15:00Z","state":"asleep","version":1}"#,
                Record::Asleep { replicas: NonZeroU32::new(3).unwrap(), since },
            ),
            (
                r#"{"since":"2026-03-01T09:15:00Z","state":"woken","version":1}"#,
                Record::Woken { since },
            ),
        ] {
            assert_eq!(Record::decode(text), Ok(record));
            assert_eq!(Record::decode(&record.encode()), Ok(record));
        }
    }

    #[test]
    fn anything_else_says_what_is_wrong() {
        let sized = |size: &str| {
            let rest = r#""version":1,"state":"asleep","since":"2026-03-01T09:15:00Z""#;
            format!(r#"{{{rest},"replicas":{size}}}"#)
        };
        for (text, cause) in [
            ("3".to_owned(), "no format version"),
            ("{".to_owned(), "not JSON"),
            (r#"{"version":2}"#.to_owned(), "newer release"),
            (sized("0"), "invalid"),
            (sized("4000000000"), "too many"),
        ] {
            assert!(Record::decode(&text).unwrap_err().to_string().contains(cause), "{text}");
        }
    }
}
