//! A sleeper's record once more, as a label: `kubectl rollout undo` replaces a Deployment's
//! annotations.

use jiff::Timestamp;

use crate::Record;

pub(super) const LABEL: &str = "leadsman/sleep-v1";
const SEPARATOR: &str = "-since-";

#[cfg(feature = "act")]
pub(super) fn encode(record: Record) -> Option<String> {
    let Record::Asleep { replicas, since } = record else { return None };
    Some(format!("{replicas}{SEPARATOR}{}", since.as_second()))
}

pub(super) fn decode(label: &str) -> Option<Record> {
    let (replicas, since) = label.split_once(SEPARATOR)?;
    let replicas = u32::try_from(replicas.parse::<i32>().ok()?).ok()?.try_into().ok()?;
    Some(Record::Asleep { replicas, since: Timestamp::from_second(since.parse().ok()?).ok()? })
}
