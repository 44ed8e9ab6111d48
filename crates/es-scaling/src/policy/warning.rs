//! Settings that are valid but unlikely to do what was meant, and loads that need a person.

use std::{collections::BTreeMap, fmt};

use jiff::Timestamp;
use leadsman_control::Problem;

use super::{
    Index, Policy, Replicas, Scaling, Situation,
    bounds::Matcher,
    layout::Layout,
    rungs::Rungs,
    signals::{self, MOST_REJECTED},
};
use crate::text::few;

const ONLY_LADDER: [&str; 4] =
    ["scaleUpCPUBoundary", "scaleDownCPUBoundary", "scaleUpCooldownSeconds", "scaleDownOrder"];

/// Something about a data set's sizing that people should see to. It stops no move.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct SizingWarning {
    /// Its name in metrics and JSON.
    pub code: &'static str,
    /// What is the matter, and what to do.
    pub explanation: String,
}

impl SizingWarning {
    pub(crate) fn new(code: &'static str, explanation: impl Into<String>) -> Self {
        Self { code, explanation: explanation.into() }
    }

    /// For a data set that is acted on with no ceiling.
    pub fn unbounded(scaling: &Scaling) -> Option<Self> {
        let text = "maxReplicas is not set, so nothing limits what this data set may cost.";
        (scaling.enabled && scaling.max_replicas.0 == 0).then(|| Self::new("no-max-replicas", text))
    }

    /// The warnings about `situation` under these settings, and about going to `index_replicas`.
    pub fn all(
        scaling: &Scaling,
        situation: &Situation,
        index_replicas: &BTreeMap<String, Replicas>,
    ) -> Vec<Self> {
        let Ok(layout) = Layout::of(scaling, situation) else { return Vec::new() };
        let mut warnings = Vec::new();
        let unmatched = Matcher::of(scaling).unmatched(&situation.indices);
        if !unmatched.is_empty() {
            let patterns = few(unmatched.iter().map(|pattern| format!("{pattern:?}")));
            let text = format!("Under `indices`, {patterns} matches no ordinary index here.");
            warnings.push(Self::new("indices-unmatched", text));
        }
        let loses_all =
            |it: &&Index| it.replicas.0 > 0 && index_replicas.get(&it.name) == Some(&Replicas(0));
        let bare: Vec<_> = situation.indices.iter().filter(loses_all).map(|it| &it.name).collect();
        if !bare.is_empty() {
            let text = format!(
                "This takes the last replica of {}, so one lost node would lose data. \
                 minIndexReplicas: 1 keeps it.",
                few(bare.iter().map(|name| format!("{name:?}")))
            );
            warnings.push(Self::new("last-replica", text));
        }
        if let Some(reason) = signals::full_disk(&layout) {
            warnings.push(Self::new(reason.code(), reason.to_string()));
        }
        if let Some(percent) = signals::rejected_percent(&layout).filter(|it| *it > MOST_REJECTED) {
            let reason = super::Reason::SearchesRejected { percent };
            warnings.push(Self::new(reason.code(), reason.to_string()));
        }
        warnings.extend(flapping(&layout));
        warnings
    }
}

impl fmt::Display for SizingWarning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.explanation)
    }
}

/// A step that multiplies the nodes by more than the boundaries' ratio carries CPU from one to
/// beyond the other.
fn flapping(layout: &Layout) -> Option<SizingWarning> {
    let scaling = layout.scaling;
    let up = scaling.scale_up_cpu_boundary;
    let down = scaling.scale_down_cpu_boundary;
    if scaling.policy != Policy::Ladder {
        return None;
    }
    let nodes = layout.nodes();
    let next = Rungs::of(layout).covering(f64::from(nodes.0) + 1.0).nodes.min(layout.doubled());
    let after = up * f64::from(nodes.0) / f64::from(next.0.max(1));
    (next > nodes && after < down).then(|| {
        let text = format!(
            "The step from {nodes} to {next} nodes takes CPU from scaleUpCPUBoundary ({up}%) to \
             {after:.0}%, below scaleDownCPUBoundary ({down}%), so the ladder would want to undo \
             it. Move the boundaries apart."
        );
        SizingWarning::new("boundaries-too-close", text)
    })
}

impl Scaling {
    /// Settings that are valid, but unlikely to do what was meant as of `now`.
    pub fn warnings(&self, now: Timestamp) -> Vec<Problem> {
        let mut warnings = Vec::new();
        let is_ladder = self.policy == Policy::Ladder;
        for key in &self.written {
            let ignored_by = match *key {
                "targetCPU" if is_ladder => Some("policy: ladder"),
                "scaleDownOrder" | "minShardsPerNode" | "maxShardsPerNode"
                    if self.alias().is_some() && self.is_other_than_one_shard(key) =>
                {
                    Some("mainIndexAlias")
                }
                _ if is_ladder || !ONLY_LADDER.contains(key) => None,
                _ if self.policy == Policy::Target => Some("policy: target"),
                _ => Some("policy: forecast"),
            };
            let message = ignored_by.map(|cause| format!("has no effect under `{cause}`"));
            warnings.extend(message.map(|message| Problem::new(*key, message)));
        }
        let up = self.scale_up_cpu_boundary;
        let down = self.scale_down_cpu_boundary;
        // Few data sets have steps finer than a fifth of their nodes.
        if is_ladder && down > 0.8 * up {
            let message = format!(
                "{down} is so close to scaleUpCPUBoundary ({up}) that a step up will call for a \
                 step down; half of it is safe"
            );
            warnings.push(Problem::new("scaleDownCPUBoundary", message));
        }
        for (position, campaign) in self.campaigns.iter().enumerate() {
            if campaign.current_or_next(&self.time_zone, now).is_none() {
                let message = format!("the campaign {:?} is in the past", campaign.name);
                warnings.push(Problem::new(format!("campaigns[{position}].to"), message));
            }
        }
        warnings
    }

    /// The keys that a file needs to give these settings: those that were written or differ from
    /// their defaults, less those that the policy ignores.
    pub fn needed_keys(&self) -> serde_json::Map<String, serde_json::Value> {
        let [own, defaults] = [self, &Self::default()].map(|it| serde_json::json!(it));
        let mut keys = own.as_object().cloned().unwrap_or_default();
        keys.retain(|key, value| {
            let is_ignored = self.policy != Policy::Ladder && ONLY_LADDER.contains(&key.as_str());
            !is_ignored && (self.written.contains(&key.as_str()) || *value != defaults[key])
        });
        keys
    }

    /// es-operator's manifests spell out one shard a node beside the alias, which is no mistake.
    fn is_other_than_one_shard(&self, key: &str) -> bool {
        match key {
            "minShardsPerNode" => self.min_shards_per_node != 1,
            "maxShardsPerNode" => self.max_shards_per_node != 1,
            _ => true,
        }
    }
}
