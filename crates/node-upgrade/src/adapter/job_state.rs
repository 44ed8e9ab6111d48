//! How far a Job has come, and why it failed or cannot start.

use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{Event, Pod},
};
use leadsman_clients::{
    Error,
    kubernetes::{Kube, Query, timestamp},
    path_segment,
};

use crate::snapshot::{ExecutorCheck, JobState};

/// On a Job and its pods: a fingerprint of the node's name, which may be too long for a label.
pub(super) const NODE_LABEL: &str = "leadsman/node";
pub(super) const CONTAINER: &str = "main";
const LOG_LINES: usize = 10;
/// Bounds the stored progress, in which each failed node keeps this much.
const LOG_CHARS: usize = 800;
/// The kubelet's reasons for a container that waits for something that a person must repair.
const CANNOT_START: [&str; 6] = [
    "ErrImagePull",
    "ImagePullBackOff",
    "ErrImageNeverPull",
    "InvalidImageName",
    "CreateContainerConfigError",
    "CreateContainerError",
];

pub(super) struct JobReading {
    pub state: JobState,
    /// Why its container does not start.
    pub stuck: Option<String>,
}

/// Only the two final conditions count. The numbers of failed and succeeded pods do not.
pub(super) fn state(job: &Job) -> JobState {
    let conditions = job.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let mut met = conditions.filter(|condition| condition.status == "True");
    let ended = met.find_map(|condition| match condition.type_.as_str() {
        "Complete" => Some(JobState::Complete),
        "Failed" => {
            let why = condition
                .message
                .as_deref()
                .or(condition.reason.as_deref())
                .unwrap_or("no reason given");
            Some(JobState::Failed(format!("{}.", why.trim_end_matches('.'))))
        }
        _ => None,
    });
    ended.unwrap_or(JobState::Running)
}

pub(super) async fn read(
    kube: &Kube,
    namespace: &str,
    name: &str,
) -> Result<Option<JobReading>, Error> {
    let Some(job) = kube.get::<Job>(Some(namespace), name).await? else { return Ok(None) };
    let mut reading = JobReading { state: state(&job), stuck: None };
    let has_ready_pod = job.status.is_some_and(|status| status.ready > Some(0));
    match &mut reading.state {
        JobState::Running if !has_ready_pod => {
            reading.stuck = why_stuck(kube, namespace, name).await?
        }
        JobState::Failed(why) => *why = describe_failure(kube, namespace, name, why).await?,
        _ => {}
    }
    Ok(Some(reading))
}

/// The check only asks whether a container can be made. Its command may be missing from the image.
pub(super) async fn read_check(
    kube: &Kube,
    namespace: &str,
    name: String,
) -> Result<ExecutorCheck, Error> {
    let Some(job) = kube.get::<Job>(Some(namespace), &name).await? else {
        return Ok(ExecutorCheck::Needed(name));
    };
    let mut conditions = job.status.iter().flat_map(|status| status.conditions.iter().flatten());
    if conditions.any(|condition| condition.reason.as_deref() == Some("DeadlineExceeded")) {
        let cause = format!("the Job {name} timed out. `leadsman resume` checks again.");
        return Ok(ExecutorCheck::Failed(cause));
    }
    if state(&job) != JobState::Running {
        return Ok(ExecutorCheck::NoObjection);
    }
    Ok(match why_stuck(kube, namespace, &name).await? {
        Some(cause) if cause.contains("executable file") => ExecutorCheck::NoObjection,
        Some(cause) => ExecutorCheck::Failed(cause),
        None => ExecutorCheck::Running(name),
    })
}

async fn last_pod(kube: &Kube, namespace: &str, job: &str) -> Result<Option<Pod>, Error> {
    let pods =
        kube.list(&Query::<Pod>::within(namespace).labels(format!("job-name={job}"))).await?;
    Ok(pods.into_iter().max_by_key(|pod| pod.metadata.creation_timestamp.as_ref().map(timestamp)))
}

async fn why_stuck(kube: &Kube, namespace: &str, job: &str) -> Result<Option<String>, Error> {
    let Some(pod) = last_pod(kube, namespace, job).await? else {
        return Ok(last_event(kube, namespace, job, "FailedCreate").await);
    };
    let status = pod.status.unwrap_or_default();
    let mut conditions = status.conditions.into_iter().flatten();
    if let Some(condition) = conditions.find(|it| it.reason.as_deref() == Some("Unschedulable")) {
        return Ok(Some(end_of(&condition.message.unwrap_or("no node takes its pod".into()))));
    }
    let mut containers = status.container_statuses.into_iter().flatten();
    let Some(waiting) = containers.find_map(|container| container.state?.waiting) else {
        return Ok(None);
    };
    let reason = waiting.reason.unwrap_or_default();
    if CANNOT_START.contains(&reason.as_str()) {
        return Ok(Some(end_of(&format!("{reason}: {}", waiting.message.unwrap_or_default()))));
    }
    Ok(last_event(kube, namespace, &pod.metadata.name.unwrap_or_default(), "FailedMount").await)
}

/// Kubernetes tells some causes only in Events. Without the right to read those, they stay unknown.
async fn last_event(kube: &Kube, namespace: &str, about: &str, reason: &str) -> Option<String> {
    let fields = format!("involvedObject.name={about},reason={reason}");
    let events = kube.list(&Query::<Event>::within(namespace).fields(fields)).await.ok()?;
    let last = events.into_iter().max_by_key(|event| event.last_timestamp.as_ref().map(timestamp));
    Some(end_of(&last?.message?))
}

async fn describe_failure(
    kube: &Kube,
    namespace: &str,
    job: &str,
    why: &str,
) -> Result<String, Error> {
    let Some(pod) = last_pod(kube, namespace, job).await? else {
        return Ok(format!("{why} No pod of it is left."));
    };
    let status = pod.status.as_ref();
    let timed_out =
        status.is_some_and(|status| status.reason.as_deref() == Some("DeadlineExceeded"));
    let why = if timed_out { "It ran past its timeout." } else { why };
    let never_ran = status.filter(|status| status.container_statuses.is_none());
    if let Some(message) = never_ran.and_then(|status| status.message.as_deref()) {
        return Ok(format!("{why} {}", end_of(message)));
    }
    Ok(match log(kube, namespace, pod).await {
        Ok(log) if log.trim().is_empty() => format!("{why} It left no log."),
        Ok(log) => format!("{why} Its log ends:\n{}", end_of(&log)),
        Err(error) => format!("{why} Its log cannot be read: {error}."),
    })
}

/// From the pod's status if it is there, since that needs neither a kubelet nor more rights.
async fn log(kube: &Kube, namespace: &str, pod: Pod) -> Result<String, Error> {
    let statuses = pod.status.and_then(|status| status.container_statuses).unwrap_or_default();
    let own = statuses.into_iter().find(|status| status.name == CONTAINER);
    if let Some(message) = own.and_then(|status| status.state?.terminated?.message) {
        return Ok(message);
    }
    let namespace = path_segment(namespace);
    let pod = path_segment(&pod.metadata.name.unwrap_or_default());
    let query = format!("container={CONTAINER}&tailLines={LOG_LINES}&limitBytes=262144");
    kube.get_text(&format!("/api/v1/namespaces/{namespace}/pods/{pod}/log?{query}")).await
}

fn end_of(log: &str) -> String {
    let lines: Vec<_> =
        log.lines().filter(|line| !line.trim().is_empty()).map(str::trim_end).collect();
    let text = lines[lines.len().saturating_sub(LOG_LINES)..].join("\n");
    let end = text.chars().skip(text.chars().count().saturating_sub(LOG_CHARS));
    end.map(|c| if c.is_control() && c != '\n' { ' ' } else { c }).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_job_ends_only_by_a_final_condition() {
        let with = |kind: &str, status: &str| {
            let conditions = json!([{"type": kind, "status": status, "reason": "Why"}]);
            let status = json!({"failed": 1, "succeeded": 1, "conditions": conditions});
            state(&serde_json::from_value(json!({"status": status})).unwrap())
        };
        assert_eq!(
            [with("Complete", "True"), with("Failed", "True")],
            [JobState::Complete, JobState::Failed("Why.".into())]
        );
        for (kind, status) in
            [("FailureTarget", "True"), ("SuccessCriteriaMet", "True"), ("Complete", "False")]
        {
            assert_eq!(with(kind, status), JobState::Running, "{kind}");
        }
    }

    #[test]
    fn the_end_of_a_log_is_short_and_cannot_steer_a_terminal() {
        assert_eq!(end_of("one\r\n\n\u{1b}[31mtwo\n"), "one\n [31mtwo");
        assert_eq!(
            end_of(&format!("{}!", "é".repeat(5000))),
            format!("{}!", "é".repeat(LOG_CHARS - 1))
        );
    }
}
