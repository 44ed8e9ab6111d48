use std::collections::BTreeMap;

use k8s_openapi::{api::core::v1 as core, apimachinery::pkg::api::resource::Quantity};
use leadsman_control::quantity;

use super::selectors::node_queries;
use crate::{
    mark,
    snapshot::{Node, Query, Resources, Taint, Volume},
};

pub(in crate::adapter) const PENDING_TAINT_PREFIX: &str = "upgrade-pending.leadsman/";

#[derive(Clone, Debug)]
pub(in crate::adapter) struct BoundVolume {
    pub claim: String,
    pub volume: Volume,
    /// The nodes that can reach it, if not all can.
    pub reach: Option<Vec<Query>>,
}

pub(in crate::adapter) fn node(node: core::Node) -> Node {
    let meta = node.metadata;
    let spec = node.spec.unwrap_or_default();
    let status = node.status.unwrap_or_default();
    let info = status.node_info.unwrap_or_default();
    let addresses = status.addresses.unwrap_or_default();
    let address = addresses.into_iter().min_by_key(|address| address.type_ != "InternalIP");
    let pending_taints = spec.taints.iter().flatten().filter_map(|taint| {
        let rollout = taint.key.strip_prefix(PENDING_TAINT_PREFIX)?;
        Some((rollout.to_owned(), taint.value.clone().unwrap_or_default()))
    });
    let pending_taints = pending_taints.collect();
    let taints =
        spec.taints.into_iter().flatten().filter(|taint| taint.effect != "PreferNoSchedule");
    let taint = |taint: core::Taint| Taint {
        key: taint.key,
        value: taint.value.unwrap_or_default(),
        effect: taint.effect,
    };
    Node {
        name: meta.name.unwrap_or_default(),
        resource_version: meta.resource_version.unwrap_or_default(),
        labels: meta.labels.unwrap_or_default(),
        annotations: meta
            .annotations
            .into_iter()
            .flatten()
            .filter(|(key, _)| mark::is_relevant(key))
            .collect(),
        address: address.map(|address| address.address).unwrap_or_default(),
        ready: status
            .conditions
            .iter()
            .flatten()
            .any(|condition| condition.type_ == "Ready" && condition.status == "True"),
        unschedulable: spec.unschedulable.unwrap_or(false),
        taints: taints.map(taint).collect(),
        allocatable: resources(status.allocatable.as_ref(), 0),
        kubelet_version: info.kubelet_version,
        container_runtime: info.container_runtime_version,
        boot_id: info.boot_id,
        attached_volumes: status.volumes_attached.into_iter().flatten().map(|it| it.name).collect(),
        pending_taints,
    }
}

pub(in crate::adapter) fn volume(volume: core::PersistentVolume) -> Option<BoundVolume> {
    // A released volume still names its old claim, which may by now be bound to another.
    volume.status?.phase.filter(|phase| phase == "Bound")?;
    let spec = volume.spec?;
    let claim = spec.claim_ref?;
    let attachment = |csi: core::CSIPersistentVolumeSource| {
        format!("kubernetes.io/csi/{}^{}", csi.driver, csi.volume_handle)
    };
    let reach = spec.node_affinity.and_then(|affinity| affinity.required);
    Some(BoundVolume {
        claim: format!("{}/{}", claim.namespace?, claim.name?),
        volume: Volume {
            shared: spec.access_modes.iter().flatten().any(|mode| mode.ends_with("Many")),
            attachment: spec.csi.map(attachment),
        },
        reach: reach.map(|nodes| node_queries(nodes, &Query::default())),
    })
}

pub(super) fn resources(
    amounts: Option<&BTreeMap<String, Quantity>>,
    if_unreadable: u64,
) -> Resources {
    let mut resources = Resources::default();
    for (name, Quantity(text)) in amounts.into_iter().flatten() {
        let amount = if name == "cpu" { quantity::millicores(text) } else { quantity::units(text) };
        match (name.as_str(), amount.unwrap_or(if_unreadable)) {
            (_, 0) => {}
            ("cpu", amount) => resources.millicores = amount,
            ("memory", amount) => resources.memory = amount,
            ("pods", amount) => resources.pods = amount,
            (_, amount) => drop(resources.other.insert(name.clone(), amount)),
        }
    }
    resources
}
