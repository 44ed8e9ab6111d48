//! Checks the parts of a Job's template that are written as in a pod.

use k8s_openapi::api::core::v1::{
    EnvVar, LocalObjectReference, ResourceRequirements, SecurityContext, Volume, VolumeMount,
};
use leadsman_control::Problem;
use serde::{Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use crate::Rollout;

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
        // Serde's message would quote the text, which may be `PASSWORD=...`.
        Err(error) if error.to_string().contains("invalid type: string") => Some(Problem::new(
            path,
            "text stands where Kubernetes takes keys or a number; write it as in a pod, such as \
             {name: NAME, value: VALUE}",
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

#[cfg(test)]
mod tests {
    use super::*;

    fn rollout(executor: Value) -> Rollout {
        let written = json!({"name": "os", "target": {"revision": "1"}, "executor": executor});
        serde_json::from_value(written).unwrap()
    }

    #[test]
    fn a_mistyped_variable_is_not_quoted() {
        let problems = job_problems(&rollout(json!({"image": "i", "env": ["PW=hunter2"]})));
        assert!(
            problems.len() == 1 && !problems[0].to_string().contains("hunter2"),
            "{problems:?}"
        );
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
}
