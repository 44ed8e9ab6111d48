//! Executors and tests as Kubernetes Jobs.

use k8s_openapi::api::batch::v1::Job;
use leadsman_clients::Error;
use serde_json::{Value, json};

use super::job_state::{CONTAINER, NODE_LABEL};
use crate::{
    JobTemplate, Launch, Rollout, Stage,
    names::{fingerprint, label_safe},
    snapshot::Query,
};

/// A finished Job stays this long: for people to read, and so that a late request cannot create it
/// again.
const DAY_SECONDS: u64 = 24 * 3600;
/// A check of the executor that has passed holds for this long.
const CHECK_KEPT_SECONDS: u64 = 3600;
/// A Job's deadline deletes its pod with the log, and a pod's own does not. So the pod's comes this
/// much sooner.
const HEAD_START_SECONDS: u64 = 60;

pub(super) fn manifest(rollout: &Rollout, launch: &Launch, namespace: &str) -> Result<Job, Error> {
    let unusable =
        |cause: String| Error::Setup(format!("cannot describe the Job {}: {cause}", launch.job));
    let template = match launch.stage {
        Stage::Test(position) => {
            rollout.tests.get(position).ok_or_else(|| unusable("there is no such test".into()))?
        }
        _ => &rollout.executor,
    };
    let mut pod = pod(template, launch, &rollout.target.to_string());
    let mut labels = json!({
        "app.kubernetes.io/managed-by": "leadsman", "leadsman/install": namespace,
        NODE_LABEL: fingerprint(&launch.node),
    });
    let mut spec = if launch.stage == Stage::Check {
        pod["containers"][0]["command"] = json!(["true"]);
        labels[NODE_LABEL] = "none".into();
        labels["leadsman/executor-check"] = label_safe(&rollout.name).into();
        json!({
            "backoffLimit": 0, "activeDeadlineSeconds": DAY_SECONDS,
            "ttlSecondsAfterFinished": CHECK_KEPT_SECONDS,
        })
    } else {
        pod["activeDeadlineSeconds"] = template.timeout.as_secs().into();
        labels["leadsman/rollout"] = label_safe(&rollout.name).into();
        attempts(template)
    };
    let annotations = json!({
        "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
        "karpenter.sh/do-not-disrupt": "true",
    });
    spec["template"] =
        json!({"metadata": {"labels": labels, "annotations": annotations}, "spec": pod});
    let metadata = json!({
        "name": launch.job, "namespace": namespace, "labels": labels,
        "annotations": {NODE_LABEL: launch.node},
    });
    serde_json::from_value(json!({"metadata": metadata, "spec": spec}))
        .map_err(|error| unusable(error.to_string()))
}

fn attempts(template: &JobTemplate) -> Value {
    let mut spec = json!({
        "backoffLimit": template.attempts.saturating_sub(1),
        "activeDeadlineSeconds": template.timeout.as_secs().saturating_add(HEAD_START_SECONDS),
        "ttlSecondsAfterFinished": DAY_SECONDS,
        // Two attempts must never work on the node at once.
        "podReplacementPolicy": "Failed",
    });
    // An attempt that SIGTERM or SIGKILL ended is the last, unless its pod was only moved out of
    // the way, or was on a node that it may itself have rebooted.
    if !template.on_node {
        let moved = json!([{"type": "DisruptionTarget", "status": "True"}]);
        spec["podFailurePolicy"] = json!({"rules": [
            {"action": "Count", "onPodConditions": moved},
            {"action": "FailJob", "onExitCodes": {"operator": "In", "values": [137, 143]}},
        ]});
    }
    spec
}

fn pod(template: &JobTemplate, launch: &Launch, target: &str) -> Value {
    let mut pod = if template.on_node || matches!(launch.stage, Stage::Test(_)) {
        json!({"nodeName": launch.node, "tolerations": [{"operator": "Exists"}]})
    } else {
        elsewhere(template, &launch.node)
    };
    let given = [
        ("NODE_NAME", launch.node.as_str()),
        ("NODE_ADDRESS", &launch.address),
        ("TARGET", target),
        ("NODE_BOOT_ID", &launch.boot_id),
    ];
    // Kubernetes would expand `$(NAME)` in a value, and reads `$$` as `$`.
    let given = given.map(|(name, value)| json!({"name": name, "value": value.replace('$', "$$")}));
    let mut volumes = template.volumes.clone();
    let mut mounts = template.volume_mounts.clone();
    let mut security = template.security_context.clone();
    if let Some(name) = &template.config_map {
        volumes
            .push(json!({"name": "playbook", "configMap": {"name": name, "defaultMode": 0o555}}));
        mounts.push(json!({"name": "playbook", "mountPath": "/playbook", "readOnly": true}));
    }
    if template.on_node {
        volumes.push(json!({"name": "host", "hostPath": {"path": "/"}}));
        mounts.push(json!({"name": "host", "mountPath": "/host"}));
        if let Some(keys) = security.get_or_insert(json!({})).as_object_mut() {
            keys.entry("privileged").or_insert(true.into());
        }
        pod["hostPID"] = true.into();
        pod["hostNetwork"] = true.into();
    }
    pod["restartPolicy"] = "Never".into();
    pod["volumes"] = volumes.into();
    pod["imagePullSecrets"] = json!(template.image_pull_secrets);
    pod["serviceAccountName"] = json!(template.service_account_name);
    pod["automountServiceAccountToken"] = template.service_account_name.is_some().into();
    pod["containers"] = json!([{
        "name": CONTAINER, "image": template.image, "command": template.command,
        "env": ([&given, &template.env[..]].concat()), "volumeMounts": mounts,
        "resources": template.resources, "securityContext": security,
        "terminationMessagePolicy": "FallbackToLogsOnError",
    }]);
    pod
}

fn elsewhere(template: &JobTemplate, node: &str) -> Value {
    let not_here = json!([{"key": Query::NODE_NAME, "operator": "NotIn", "values": [node]}]);
    let with_role = |role| {
        let has_role = json!([{"key": role, "operator": "Exists"}]);
        json!({"matchFields": not_here, "matchExpressions": has_role})
    };
    let terms = match template.node_selector {
        Some(_) => json!([{"matchFields": not_here}]),
        None => json!(JobTemplate::DEFAULT_ROLES.map(with_role)),
    };
    let required = json!({"nodeSelectorTerms": terms});
    json!({
        "nodeSelector": template.node_selector,
        "tolerations": template.executor_placement().tolerations,
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": required}},
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::snapshot::Node;

    fn spec(executor: Value, stage: Stage) -> Value {
        let written = json!({
            "name": "更新", "target": {"revision": "$(HOME)"}, "executor": executor,
            "tests": [{"image": "t"}],
        });
        let launch = Launch::new(&Node { name: "n".into(), ..Node::default() }, "j", stage);
        let job = manifest(&serde_json::from_value(written).unwrap(), &launch, "ops").unwrap();
        assert!(job.metadata.labels.iter().flatten().all(|(_, value)| value.is_ascii()));
        json!(job)["spec"].take()
    }

    #[test]
    fn an_executor_avoids_its_node_and_a_test_runs_on_it() {
        let executor = spec(json!({"image": "i", "configMap": "play"}), Stage::Executor);
        let pod = &executor["template"]["spec"];
        let affinity = pod["affinity"].to_string();
        assert!(affinity.contains(r#"control-plane","operator":"Exists""#), "{affinity}");
        assert!(affinity.contains(r#""operator":"NotIn","values":["n"]"#));
        assert_eq!(pod["containers"][0]["env"][2], json!({"name": "TARGET", "value": "$$(HOME)"}));
        assert_eq!([&executor["backoffLimit"], &executor["activeDeadlineSeconds"]], [2, 1860]);
        assert_eq!(pod["activeDeadlineSeconds"], 1800);
        let annotations = &executor["template"]["metadata"]["annotations"];
        assert_eq!(annotations["karpenter.sh/do-not-disrupt"], "true");
        assert_eq!(
            spec(json!({"image": "i"}), Stage::Test(0))["template"]["spec"]["nodeName"],
            "n"
        );
    }

    #[test]
    fn on_its_node_an_executor_is_privileged_and_tried_again_after_a_reboot() {
        let executor = spec(json!({"image": "i", "onNode": true}), Stage::Executor);
        let pod = &executor["template"]["spec"];
        assert_eq!(pod["nodeName"], "n");
        assert_eq!(pod["containers"][0]["securityContext"]["privileged"], true);
        assert_eq!(executor["podFailurePolicy"], Value::Null);
    }

    #[test]
    fn a_check_never_runs_the_executors_command() {
        for command in [json!([]), json!(["reboot"])] {
            let check = spec(json!({"image": "i", "command": command}), Stage::Check);
            assert_eq!(check["template"]["spec"]["containers"][0]["command"], json!(["true"]));
        }
    }
}
