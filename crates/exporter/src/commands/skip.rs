//! `leadsman skip` and `leadsman resume --node`

use k8s_openapi::api::core::v1::Node;
use leadsman_clients::kubernetes::state::Store;
use leadsman_node_upgrade::{NodeRequests, Progress};
use serde_json::json;

use super::install::InstallFlags;
use crate::{
    failure::{Failure, Outcome},
    output::OutputFlag,
    yaml,
};

#[derive(clap::Args)]
pub(crate) struct Args {
    /// The rollout
    pub(super) rollout: String,
    /// The node
    pub(super) node: String,
    #[command(flatten)]
    pub(super) install: InstallFlags,
    #[command(flatten)]
    pub(super) output: OutputFlag,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let Args { rollout, node, output, .. } = &args;
    let permit = super::persons_permit("skip")?;
    super::update(&args.store().await?, permit, rollout, |requests: &mut NodeRequests| {
        requests.skip(node)
    })
    .await?;
    output.print(&json!({"name": rollout, "node": node, "skipped": true}), || {
        format!(
            "{rollout} leaves {node} out. An executor that is running finishes, and a node that \
             one has failed on stays cordoned."
        )
    })
}

pub(super) async fn resume(args: Args) -> Outcome {
    let Args { rollout, node, output, .. } = &args;
    let permit = super::persons_permit("resume")?;
    super::update(&args.store().await?, permit, rollout, |requests: &mut NodeRequests| {
        requests.resume(node)
    })
    .await?;
    output.print(&json!({"name": rollout, "node": node, "skipped": false}), || {
        format!("{rollout} takes {node} up again, if it had failed or was skipped.")
    })
}

impl Args {
    /// Checks both names, since a mistyped one would let the node be drained after all.
    async fn store(&self) -> Result<Store, Failure> {
        let Self { rollout, node, .. } = self;
        let install = self.install.load();
        let configured =
            install.config.iter().flat_map(|it| &it.rollouts).map(|it| it.name.as_str());
        if install.config.is_some() && !configured.clone().any(|name| name == rollout) {
            let hint = yaml::nearest(rollout, configured)
                .map_or_else(String::new, |name| format!("; the nearest is `{name}`"));
            return Err(Failure::invalid(format!("no rollout is named `{rollout}`{hint}")));
        }
        let store = install.kubernetes().await?.store;
        let record = store.load::<Progress>(rollout).await?;
        if install.config.is_none() && record.value().is_none() {
            return Err(Failure::invalid(format!(
                "no rollout named `{rollout}` has run here; check the name, or give --config"
            )));
        }
        let requests = store.load::<NodeRequests>(rollout).await?;
        let is_known = record.value().is_some_and(|progress| progress.phase_of(node).is_some())
            || requests.value().is_some_and(|requests| requests.is_skipped(node));
        if !is_known && store.kube().get::<Node>(None, node).await?.is_none() {
            return Err(Failure::invalid(format!("no node is named `{node}`")));
        }
        Ok(store)
    }
}
