//! Executors and tests as Kubernetes Jobs.

use k8s_openapi::api::{
    batch::v1::Job,
    core::v1::{
        EnvVar, LocalObjectReference, Pod, ResourceRequirements, SecurityContext, Volume,
        VolumeMount,
    },
};
use leadsman_clients::{
    Error,
    kubernetes::{Kube, Query},
    path_segment,
};
use leadsman_control::Problem;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::{Rollout, snapshot::JobState};

/// On a Job and its pods: a fingerprint of the node's name, which may itself be too long for a
/// label.
pub(super) const NODE_LABEL: &str = "leadsman/node";
const CONTAINER: &str = "main";
const LOG_LINES: usize = 10;
/// Bounds the stored progress, in which each failed node keeps this much.
const LOG_CHARS: usize = 800;

/// What Kubernetes would refuse, or drop in silence, in the parts of a rollout's Jobs that are
/// written as in a pod.
pub fn job_problems(rollout: &Rollout) -> Vec<Problem> {
    let mut problems = Vec::new();
    for (path, job) in rollout.jobs() {
        let found = [
            each::<EnvVar>("env", &job.env),
            each::<Volume>("volumes", &job.volumes),
            each::<VolumeMount>("volumeMounts", &job.volume_mounts),
            each::<LocalObjectReference>("imagePullSecrets", &job.image_pull_secrets),
            job.resources
                .iter()
                .filter_map(|value| misread::<ResourceRequirements>("resources", value))
                .collect(),
            job.security_context
                .iter()
                .filter_map(|value| misread::<SecurityContext>("securityContext", value))
                .collect(),
        ];
        problems.extend(found.into_iter().flatten().map(|problem| problem.within(&path)));
    }
    problems
}

fn each<T: Serialize + DeserializeOwned>(key: &str, values: &[Value]) -> Vec<Problem> {
    values
        .iter()
        .enumerate()
        .filter_map(|(at, value)| misread::<T>(&format!("{key}[{at}]"), value))
        .collect()
}

fn misread<T: Serialize + DeserializeOwned>(path: &str, written: &Value) -> Option<Problem> {
    match T::deserialize(written) {
        Ok(read) => difference(written, &json!(read)).map(|problem| problem.within(path)),
        Err(error) if error.to_string().ends_with("expected a string") => Some(Problem::new(
            path,
            "Kubernetes takes only text here; put numbers, true and false in quotes",
        )),
        // YAML 1.2, unlike kubectl, does not take a leading 0 for octal.
        Err(error) if error.to_string().contains("floating point") => Some(Problem::new(
            path,
            "Kubernetes takes a whole number here; write the mode 0400 as 0o400 or 256",
        )),
        Err(error) => Some(Problem::new(path, error.to_string())),
    }
}

/// The first key that reading lost, or had to make up.
fn difference(written: &Value, read: &Value) -> Option<Problem> {
    match (written, read) {
        (Value::Object(written), Value::Object(read)) => {
            let lost =
                written.iter().filter(|(_, value)| !value.is_null()).find_map(|(key, value)| {
                    match read.get(key) {
                        Some(kept) => Some(difference(value, kept)?.within(key)),
                        None => Some(Problem::new(key, "Kubernetes has no such key here")),
                    }
                });
            lost.or_else(|| {
                read.keys()
                    .find(|key| !written.contains_key(*key))
                    .map(|key| Problem::new(key, "is required"))
            })
        }
        (Value::Array(written), Value::Array(read)) => {
            let mut pairs = written.iter().zip(read).enumerate();
            pairs.find_map(|(at, (written, read))| {
                Some(difference(written, read)?.within(&format!("[{at}]")))
            })
        }
        _ => None,
    }
}

#[cfg(feature = "act")]
pub(super) fn manifest(
    rollout: &Rollout,
    launch: &crate::Launch,
    namespace: &str,
) -> Result<Job, Error> {
    use crate::{Stage, progress::fingerprint, snapshot::Query};

    /// A finished Job stays this long: for people to read, and so that a late request cannot create
    /// it again.
    const KEPT_SECONDS: u32 = 24 * 3600;
    /// A Job's deadline deletes its pod with the log, and a pod's own does not. So the pod's comes
    /// this much sooner.
    const HEAD_START_SECONDS: u64 = 60;

    let unusable =
        |cause: String| Error::Setup(format!("cannot describe the Job {}: {cause}", launch.job));
    let (template, mut pod) = match launch.stage {
        Stage::Executor => {
            let elsewhere = json!({"matchFields": [{"key": Query::NODE_NAME, "operator": "NotIn", "values": [launch.node]}]});
            let pod = json!({
                "nodeSelector": rollout.executor.executor_nodes(),
                "tolerations": rollout.executor.executor_placement().tolerations,
                "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [elsewhere]}}},
            });
            (&rollout.executor, pod)
        }
        Stage::Test(position) => {
            let test = rollout
                .tests
                .get(position)
                .ok_or_else(|| unusable("there is no such test".into()))?;
            (test, json!({"nodeName": launch.node, "tolerations": [{"operator": "Exists"}]}))
        }
    };
    let given = [
        ("NODE_NAME", &launch.node),
        ("NODE_ADDRESS", &launch.address),
        ("TARGET", &rollout.target.to_string()),
    ];
    // Kubernetes would expand `$(NAME)` in a value, and reads `$$` as `$`.
    let given = given.map(|(name, value)| json!({"name": name, "value": value.replace('$', "$$")}));
    let mut volumes = template.volumes.clone();
    let mut mounts = template.volume_mounts.clone();
    if let Some(name) = &template.config_map {
        volumes
            .push(json!({"name": "playbook", "configMap": {"name": name, "defaultMode": 0o555}}));
        mounts.push(json!({"name": "playbook", "mountPath": "/playbook", "readOnly": true}));
    }
    pod["restartPolicy"] = "Never".into();
    pod["activeDeadlineSeconds"] = template.timeout.as_secs().into();
    pod["volumes"] = volumes.into();
    pod["imagePullSecrets"] = json!(template.image_pull_secrets);
    pod["serviceAccountName"] = json!(template.service_account_name);
    pod["automountServiceAccountToken"] = template.service_account_name.is_some().into();
    pod["containers"] = json!([{
        "name": CONTAINER, "image": template.image, "command": template.command, "env": ([&given, &template.env[..]].concat()),
        "volumeMounts": mounts, "resources": template.resources, "securityContext": template.security_context,
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }]);
    let labels = json!({
        "app.kubernetes.io/managed-by": "leadsman", "leadsman/rollout": rollout.name, NODE_LABEL: fingerprint(&launch.node),
    });
    let job = json!({
        "metadata": {"name": launch.job, "namespace": namespace, "labels": labels, "annotations": {NODE_LABEL: launch.node}},
        "spec": {
            "backoffLimit": template.attempts.saturating_sub(1),
            "activeDeadlineSeconds": template.timeout.as_secs().saturating_add(HEAD_START_SECONDS),
            // An attempt that SIGTERM or SIGKILL ended is the last, unless its pod was only moved
            // out of the way.
            "podFailurePolicy": {"rules": [
                {"action": "Count", "onPodConditions": [{"type": "DisruptionTarget", "status": "True"}]},
                {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [137, 143]}},
            ]},
            "ttlSecondsAfterFinished": KEPT_SECONDS,
            // Two attempts must never work on the node at once.
            "podReplacementPolicy": "Failed",
            "template": {"metadata": {"labels": labels}, "spec": pod},
        },
    });
    serde_json::from_value(job).map_err(|error| unusable(error.to_string()))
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
) -> Result<Option<JobState>, Error> {
    let why = match kube.get::<Job>(Some(namespace), name).await?.as_ref().map(state) {
        Some(JobState::Failed(why)) => why,
        other => return Ok(other),
    };
    let pods =
        kube.list(&Query::<Pod>::within(namespace).labels(format!("job-name={name}"))).await?;
    let Some(pod) = pods.into_iter().max_by_key(|pod| pod.metadata.creation_timestamp.clone())
    else {
        return Ok(Some(JobState::Failed(format!("{why} No pod of it is left."))));
    };
    let timed_out = pod
        .status
        .as_ref()
        .is_some_and(|status| status.reason.as_deref() == Some("DeadlineExceeded"));
    let why = if timed_out { "It ran past its timeout." } else { &why };
    let never_ran = pod.status.as_ref().filter(|status| status.container_statuses.is_none());
    if let Some(message) = never_ran.and_then(|status| status.message.as_deref()) {
        return Ok(Some(JobState::Failed(format!("{why} {}", end_of(message)))));
    }
    Ok(Some(JobState::Failed(match log(kube, namespace, pod).await {
        Ok(log) if log.trim().is_empty() => format!("{why} It left no log."),
        Ok(log) => format!("{why} Its log ends:\n{}", end_of(&log)),
        Err(error) => format!("{why} Its log cannot be read: {error}."),
    })))
}

/// From the pod's status if it is there, since that needs neither a kubelet nor leave to read logs.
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
    use super::*;

    fn rollout(executor: Value) -> Rollout {
        let written = json!({"name": "os", "target": {"revision": "$(HOME)"}, "executor": executor, "tests": [{"image": "t"}]});
        serde_json::from_value(written).unwrap()
    }

    #[test]
    fn mistakes_in_the_parts_of_a_pod_are_found_at_their_keys() {
        let executor = json!({
            "image": "i", "env": [{"name": "A", "value": "1"}, {"name": "B", "value": 1.34}],
            "volumes": [{"name": "v", "hostPath": {"paht": "/"}}], "volumeMounts": [{"name": "v"}],
        });
        let paths: Vec<_> =
            job_problems(&rollout(executor)).into_iter().map(|problem| problem.path).collect();
        assert_eq!(
            paths,
            [
                "executor.env[1]",
                "executor.volumes[0].hostPath.paht",
                "executor.volumeMounts[0].mountPath"
            ]
        );
    }

    #[cfg(feature = "act")]
    #[test]
    fn an_executor_avoids_its_node_and_a_test_runs_on_it() {
        let spec = |stage| {
            let launch = crate::Launch {
                node: "n".into(),
                address: "10.0.0.1".into(),
                job: "j".into(),
                stage,
            };
            json!(
                manifest(&rollout(json!({"image": "i", "configMap": "play"})), &launch, "ops")
                    .unwrap()
            )["spec"]
                .take()
        };
        let executor = spec(crate::Stage::Executor);
        let test = spec(crate::Stage::Test(0));
        let pod = &executor["template"]["spec"];
        assert_eq!(pod["nodeSelector"], json!({"node-role.kubernetes.io/control-plane": ""}));
        assert!(pod["affinity"].to_string().contains(r#""operator":"NotIn","values":["n"]"#));
        assert_eq!(pod["containers"][0]["env"][2], json!({"name": "TARGET", "value": "$$(HOME)"}));
        assert_eq!(
            (&executor["backoffLimit"], &executor["activeDeadlineSeconds"]),
            (&json!(2), &json!(1860))
        );
        assert_eq!(pod["activeDeadlineSeconds"], 1800);
        assert_eq!(test["template"]["spec"]["nodeName"], "n");
    }

    #[test]
    fn a_job_ends_only_by_a_final_condition() {
        let with = |kind: &str, status: &str| {
            let status = json!({"failed": 1, "succeeded": 1, "conditions": [{"type": kind, "status": status, "reason": "Why"}]});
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
