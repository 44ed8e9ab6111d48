//! The `leadsman/` annotations that owners write, and the mistakes in them.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;
use leadsman_control::Period;

use super::meta::annotation;
use crate::{KeepAwake, Record, Service};

pub(super) const OPT_IN: &str = "leadsman/idle";
const IDLE_AFTER: &str = "leadsman/idle-after";
/// Those that Leadsman's jobs write on workloads themselves.
const OWN: [&str; 3] = [Record::ANNOTATION, "leadsman/fence", "leadsman/surge"];
const MOST_PROBLEMS: usize = 5;

pub(super) fn idle_after(meta: &ObjectMeta) -> Option<Period> {
    annotation(meta, IDLE_AFTER)?.parse().ok().filter(|period| *period >= Period::seconds(1))
}

pub(super) fn of_workload(meta: &ObjectMeta, template: Option<&ObjectMeta>) -> Vec<String> {
    let problem = |(key, value): (&str, &str)| {
        let cause = match key {
            IDLE_AFTER if idle_after(meta).is_none() => {
                "is not a length of time such as 8h, so the rule's idleAfter counts"
            }
            KeepAwake::ANNOTATION if !is_keep_awake(value) => {
                "is not true, false or a time such as 2026-03-01T18:00:00Z, so it counts as true"
            }
            OPT_IN if value != "enabled" => {
                "has no effect unless it is `enabled`; to stay awake, use leadsman/keep-awake"
            }
            IDLE_AFTER | KeepAwake::ANNOTATION | OPT_IN => return None,
            _ if OWN.contains(&key) => return None,
            _ => "is unknown; there are leadsman/idle-after, leadsman/keep-awake and leadsman/idle",
        };
        Some(format!("The annotation {key} {cause}."))
    };
    let misplaced = template.into_iter().flat_map(ours).map(|(key, _)| {
        format!("The annotation {key} has no effect on the pod template; put it on the workload.")
    });
    ours(meta).filter_map(problem).chain(misplaced).take(MOST_PROBLEMS).collect()
}

/// For a Service that is not ignored, so that none of its annotations has an effect.
pub(super) fn of_service(meta: &ObjectMeta) -> Vec<String> {
    let name = meta.name.as_deref().unwrap_or_default();
    let known = Service::ANNOTATION;
    let problem = |(key, _)| {
        format!("The annotation {key} of Service {name} has no effect; only `{known}: ignore` has.")
    };
    ours(meta).map(problem).take(MOST_PROBLEMS).collect()
}

pub(crate) fn of_namespace(meta: &ObjectMeta) -> Vec<String> {
    let name = meta.name.as_deref().unwrap_or_default();
    let problem = |(key, _)| {
        format!("The annotation {key} has no effect on the namespace {name}; put it on a workload.")
    };
    ours(meta).map(problem).take(MOST_PROBLEMS).collect()
}

fn is_keep_awake(value: &str) -> bool {
    let value = value.trim();
    value.to_ascii_lowercase().parse::<bool>().is_ok() || value.parse::<Timestamp>().is_ok()
}

fn ours(meta: &ObjectMeta) -> impl Iterator<Item = (&str, &str)> {
    let all = meta.annotations.iter().flatten().map(|(key, value)| (&**key, &**value));
    all.filter(|(key, _)| key.starts_with("leadsman/"))
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn each_mistake_is_named() {
        for (key, value, expected) in [
            ("leadsman/idle-after", "8h", ""),
            ("leadsman/keep-awake", "True", ""),
            ("other/idle-after", "8", ""),
            ("leadsman/idle-after", "8", "not a length of time"),
            ("leadsman/idle-after", "0s", "not a length of time"),
            ("leadsman/keep-awake", "friday", "counts as true"),
            ("leadsman/idle", "disabled", "no effect"),
            ("leadsman/keepawake", "true", "is unknown"),
        ] {
            let meta = from_value(json!({"annotations": {key: value}})).unwrap();
            let found = of_workload(&meta, None).concat();
            assert!(found.contains(expected) && found.is_empty() == expected.is_empty(), "{found}");
        }
    }
}
