//! What Leadsman would do now, and why: the document of `plan` and of `/api/v1/recommendations`.

use std::sync::Arc;

use leadsman_es_scaling::adapter::DataSetStatus;
use leadsman_node_upgrade::adapter::RolloutStatus;
use leadsman_runtime::{Attention, SourceStatus, StatusStore};
use serde::Serialize;

use crate::{
    jobs::{idle, jvm, rollout, scaling},
    output::printable,
};

#[derive(Clone, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Recommendations {
    pub(crate) attention: Vec<Attention>,
    pub(crate) data_sets: Arc<[DataSetStatus]>,
    pub(crate) rollouts: Arc<[RolloutStatus]>,
    pub(crate) apps: Arc<[leadsman_idle::adapter::AppStatus]>,
    pub(crate) jvm: Arc<[leadsman_jvm_options::adapter::ClusterFinding]>,
    pub(crate) sources: Vec<SourceStatus>,
}

impl Recommendations {
    pub(crate) fn of(store: &StatusStore) -> Self {
        let idle = store.statuses::<leadsman_idle::adapter::Status>();
        Self {
            attention: store.attention(),
            data_sets: store.statuses().into_iter().map(Arc::unwrap_or_clone).collect(),
            rollouts: store.statuses().into_iter().map(Arc::unwrap_or_clone).collect(),
            apps: idle.first().map(|status| Arc::clone(&status.apps)).unwrap_or_default(),
            jvm: jvm::findings(store),
            sources: store.sources(),
        }
    }

    fn attention_for_people(&self) -> String {
        let lines = self.attention.iter().flat_map(|item| {
            let remedy = item.remedy.iter().map(|command| format!("    $ {command}"));
            [format!("  {}: {}", item.subject, item.explanation)].into_iter().chain(remedy)
        });
        lines.fold("NEEDS A PERSON\n".to_owned(), |text, line| text + &printable(&line) + "\n")
    }

    pub(crate) fn for_people(&self) -> String {
        let parts = [
            (!self.attention.is_empty()).then(|| self.attention_for_people()),
            (!self.data_sets.is_empty()).then(|| scaling::view::for_people(&self.data_sets)),
            (!self.rollouts.is_empty()).then(|| rollout::view::for_people(&self.rollouts)),
            (!self.apps.is_empty()).then(|| idle::view::for_people(&self.apps)),
            (!self.jvm.is_empty()).then(|| jvm::for_people(&self.jvm)),
        ];
        let text = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
        if !text.is_empty() {
            return text;
        }
        let nothing = "Nothing to recommend: no data set, rollout, application or JVM finding.";
        if self.sources.iter().any(|source| source.name.starts_with("activity/")) {
            return format!(
                "{nothing}\nNo idle rule selects a workload. By default, a namespace opts in with \
                 the label leadsman/idle=enabled."
            );
        }
        nothing.to_owned()
    }
}
