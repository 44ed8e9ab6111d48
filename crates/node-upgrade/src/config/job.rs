use std::{fmt, marker::PhantomData};

use leadsman_control::{Labels, Period, Problem};
use serde::{Deserialize, Deserializer, de};
use serde_json::Value;

use super::checks::failed;
use crate::names::is_name;
use crate::objects::{
    node::{CONTROL_PLANE, CONTROL_PLANE_ROLES, MASTER},
    pod::{Placement, Toleration},
    query::{Operator, Query},
};

/// Kubernetes refuses a pod's deadline that does not fit in 31 bits.
const LONGEST_SECONDS: u64 = 30 * 24 * 3600;

/// A Job to run for each node. It gets `NODE_NAME`, `NODE_ADDRESS`, `NODE_BOOT_ID` and `TARGET` in
/// its environment.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[non_exhaustive]
pub struct JobTemplate {
    /// The container's image.
    pub image: String,
    /// The command and its arguments. The image's own if empty.
    #[serde(default, deserialize_with = "command")]
    pub command: Vec<String>,
    /// Whether it runs on the node that it changes: privileged, in the node's process and network
    /// namespaces, with the node's root at `/host`.
    #[serde(default)]
    pub on_node: bool,
    /// A ConfigMap in the state namespace, mounted at `/playbook`.
    pub config_map: Option<String>,
    /// How often to try before the node fails. Default: 3.
    #[serde(default = "three")]
    pub attempts: u16,
    /// The time for all attempts together, give or take a minute. Default: 30m.
    #[serde(default = "half_an_hour")]
    pub timeout: Period,
    /// More variables, as in a container.
    #[serde(default, deserialize_with = "env")]
    pub env: Vec<Value>,
    /// As in a pod.
    #[serde(default)]
    pub volumes: Vec<Value>,
    /// As in a container.
    #[serde(default)]
    pub volume_mounts: Vec<Value>,
    /// As in a container.
    pub resources: Option<Value>,
    /// As in a container.
    pub security_context: Option<Value>,
    /// As in a pod.
    #[serde(default)]
    pub image_pull_secrets: Vec<Value>,
    /// As in a pod. Without one, the Job gets no token for the API server.
    pub service_account_name: Option<String>,
    /// Where an executor may run: by default on the control plane, and with `{}` anywhere. A test
    /// runs on its node.
    pub node_selector: Option<Labels>,
    /// As in a pod. An executor also tolerates the control plane's taint, and a test every taint.
    #[serde(default)]
    pub tolerations: Vec<Toleration>,
}

/// Serde's own error would quote a value of the wrong shape, and this one may hold a password.
fn unquoted<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
    advice: &'static str,
) -> Result<Vec<T>, D::Error> {
    struct List<T>(&'static str, PhantomData<T>);

    impl<'de, T: Deserialize<'de>> de::Visitor<'de> for List<T> {
        type Value = Vec<T>;

        fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.write_str("a list")
        }

        fn visit_seq<A: de::SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
            Vec::deserialize(de::value::SeqAccessDeserializer::new(items))
        }

        fn visit_unit<E: de::Error>(self) -> Result<Vec<T>, E> {
            Ok(Vec::new())
        }

        fn visit_str<E: de::Error>(self, _: &str) -> Result<Vec<T>, E> {
            Err(E::custom(self.0))
        }
    }

    deserializer.deserialize_any(List(advice, PhantomData))
}

fn command<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<String>, D::Error> {
    unquoted(deserializer, "write a list of words, such as [sh, -c, SCRIPT]")
}

fn env<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Value>, D::Error> {
    unquoted(deserializer, "write a list, such as [{name: NAME, value: VALUE}]")
}

fn three() -> u16 {
    3
}

fn half_an_hour() -> Period {
    Period::minutes(30)
}

impl JobTemplate {
    /// A Job that runs the image's own command.
    pub fn new(image: impl Into<String>) -> Self {
        Self {
            image: image.into(),
            command: Vec::new(),
            on_node: false,
            config_map: None,
            attempts: three(),
            timeout: half_an_hour(),
            env: Vec::new(),
            volumes: Vec::new(),
            volume_mounts: Vec::new(),
            resources: None,
            security_context: None,
            image_pull_secrets: Vec::new(),
            service_account_name: None,
            node_selector: None,
            tolerations: Vec::new(),
        }
    }

    /// Without a `nodeSelector`, a node needs one of these labels. Its value differs between
    /// distributions.
    pub(crate) const DEFAULT_ROLES: [&str; 2] = [CONTROL_PLANE, MASTER];

    pub(crate) fn executor_placement(&self) -> Placement {
        let mut tolerations = self.tolerations.clone();
        tolerations.extend(CONTROL_PLANE_ROLES.map(Toleration::of));
        let any_of = match &self.node_selector {
            Some(labels) => vec![Query::labels(labels.clone())],
            None => {
                // The taint that k3s and RKE2 recommend for their servers.
                tolerations.push(Toleration::of("CriticalAddonsOnly"));
                let has = |role| Query::default().and(role, Operator::Exists, Vec::new());
                Self::DEFAULT_ROLES.map(has).into()
            }
        };
        Placement { any_of, tolerations }
    }

    pub(super) fn problems(&self) -> Vec<Problem> {
        let has =
            |list: &[Value], key: &str, value: &str| list.iter().any(|item| item[key] == value);
        let misnamed =
            |name: &Option<String>| name.as_ref().is_some_and(|name| !is_name(name, 253, "-."));
        let playbook = self.config_map.is_some();
        let mounts_a_volume = |mount: &Value| match mount["name"].as_str() {
            Some(name) => {
                has(&self.volumes, "name", name)
                    || (playbook && name == "playbook")
                    || (self.on_node && name == "host")
            }
            None => false,
        };
        let bare_name =
            "write a name alone, in lower case; it is looked for in the state namespace";
        failed([
            (
                self.image.is_empty() || self.image.contains(char::is_whitespace),
                "image",
                "write an image's name",
            ),
            (
                self.on_node && self.node_selector.is_some(),
                "nodeSelector",
                "with onNode it runs on the node that it changes; leave this out",
            ),
            (
                self.on_node && has(&self.volumes, "name", "host"),
                "volumes",
                "onNode takes the name host",
            ),
            (
                self.on_node && has(&self.volume_mounts, "mountPath", "/host"),
                "volumeMounts",
                "onNode takes /host",
            ),
            (
                self.env
                    .iter()
                    .any(|it| it["name"].as_str().is_some_and(|name| name.contains('='))),
                "env",
                "a name cannot hold =; write {name: NAME, value: VALUE}",
            ),
            (self.attempts == 0, "attempts", "write 1 or more"),
            (
                !(1..=LONGEST_SECONDS).contains(&self.timeout.as_secs()),
                "timeout",
                "write from 1s to 30 days",
            ),
            (misnamed(&self.config_map), "configMap", bare_name),
            (misnamed(&self.service_account_name), "serviceAccountName", bare_name),
            (
                ["NODE_NAME", "NODE_ADDRESS", "TARGET"]
                    .iter()
                    .any(|name| has(&self.env, "name", name)),
                "env",
                "NODE_NAME, NODE_ADDRESS and TARGET are set for each node; leave them out",
            ),
            (
                !self.tolerations.iter().all(Toleration::is_valid),
                "tolerations",
                "an operator is Equal or Exists, and an effect is NoSchedule, PreferNoSchedule or \
                 NoExecute",
            ),
            (
                playbook && has(&self.volumes, "name", "playbook"),
                "volumes",
                "configMap takes the name playbook",
            ),
            (
                playbook && has(&self.volume_mounts, "mountPath", "/playbook"),
                "volumeMounts",
                "configMap takes /playbook",
            ),
            (
                !self.volume_mounts.iter().all(mounts_a_volume),
                "volumeMounts",
                "each must name one of the volumes",
            ),
        ])
    }
}
