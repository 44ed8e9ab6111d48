//! `leadsman approve` and `leadsman scale`

use jiff::Timestamp;
use leadsman_clients::kubernetes::state::Store;
use leadsman_control::{Controller, Period};
use leadsman_es_scaling::{DataSet, Mode, Nodes, Requests, State};
use serde_json::json;

use super::install::InstallFlags;
use crate::{
    failure::{Failure, Outcome},
    output::{OutputFlag, printable},
    yaml,
};

#[derive(clap::Args)]
struct Target {
    /// The data set
    name: String,
    #[command(flatten)]
    install: InstallFlags,
    #[command(flatten)]
    output: OutputFlag,
}

#[derive(clap::Args)]
pub(crate) struct ApproveArgs {
    #[command(flatten)]
    target: Target,
    /// Approve it only if it still leads to this many nodes
    #[arg(long, value_name = "N")]
    nodes: Option<u32>,
}

#[derive(clap::Args)]
pub(crate) struct ScaleArgs {
    #[command(flatten)]
    target: Target,
    /// The fewest nodes. Load may still take it higher
    #[arg(long, value_name = "N", required_unless_present = "clear", requires = "length")]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=100_000))]
    nodes: Option<u32>,
    /// For how long, such as 2h
    #[arg(long = "for", value_name = "PERIOD")]
    length: Option<Period>,
    /// End an earlier `scale` now
    #[arg(long, conflicts_with_all = ["nodes", "length"])]
    clear: bool,
}

struct Found {
    store: Store,
    /// `None` without a configuration.
    config: Option<DataSet>,
    /// `None` if no acting Leadsman has stored anything about it.
    state: Option<State>,
}

pub(crate) async fn approve(ApproveArgs { target, nodes }: ApproveArgs) -> Outcome {
    let permit = super::persons_permit("approve")?;
    let name = &target.name;
    let found = target.find().await?;
    let Some(resize) = found.state.as_ref().and_then(State::pending) else {
        return Err(Failure::bad(format!(
            "no resize of `{name}` waits for approval. One does only while it is advised, the data \
             set has `mode: approve`, and Leadsman runs with `--act es-scaling`"
        )));
    };
    let changes = printable(&resize.changes);
    if nodes.is_some_and(|nodes| nodes != resize.nodes.0) {
        return Err(Failure::bad(format!("the advice has changed, and is now: {changes}")));
    }
    super::update(&found.store, permit, name, |it: &mut Requests| it.approve(resize)).await?;
    found.warn_if_paused(name).await?;
    let result = json!({"name": name, "nodes": resize.nodes, "changes": resize.changes});
    target.output.print(&result, || {
        format!("Approved: {changes}. The approval lapses if the advice changes first.")
    })
}

pub(crate) async fn scale(ScaleArgs { target, nodes, length, .. }: ScaleArgs) -> Outcome {
    let permit = super::persons_permit("scale")?;
    let name = &target.name;
    let now = Timestamp::now();
    let found = target.find().await?;
    let Some((nodes, length)) = nodes.zip(length) else {
        let clear = |requests: &mut Requests| requests.clear_floor(now);
        let had_one = super::update(&found.store, permit, name, clear).await?;
        let text = if had_one { "follows its load again" } else { "had no floor to clear" };
        let result = json!({"name": name, "nodes": null, "until": null});
        return target.output.print(&result, || format!("{name} {text}."));
    };
    found.check_floor(name, nodes, length)?;
    let until = length.after(now);
    let set = |requests: &mut Requests| requests.set_floor(Nodes(nodes), until);
    super::update(&found.store, permit, name, set).await?;
    found.warn_if_paused(name).await?;
    target.output.print(&json!({"name": name, "nodes": nodes, "until": until}), || {
        let unit = if nodes == 1 { "node" } else { "nodes" };
        format!("{name} gets at least {nodes} {unit} until {until:.0}, from the next reconcile on.")
    })
}

impl Target {
    async fn find(&self) -> Result<Found, Failure> {
        let name = &self.name;
        let install = self.install.load();
        let all = install.config.iter().flat_map(|config| &config.data_sets);
        let resizable = all.filter(|data_set| data_set.uses_kubernetes());
        let config = resizable.clone().find(|data_set| data_set.name == *name).cloned();
        if install.config.is_some() && config.is_none() {
            let hint = yaml::nearest(name, resizable.map(|data_set| data_set.name.as_str()))
                .map_or_else(String::new, |name| format!("; the nearest is `{name}`"));
            let text = format!("no data set on a StatefulSet is named `{name}`{hint}");
            return Err(Failure::invalid(text));
        }
        let store = install.kubernetes().await?.store;
        let state = store.load::<State>(name).await?.value().cloned();
        if config.is_none() && state.is_none() {
            return Err(Failure::invalid(format!(
                "no data set named `{name}` has been acted on here; check the name, or give \
                 --config"
            )));
        }
        Ok(Found { store, config, state })
    }
}

impl Found {
    fn check_floor(&self, name: &str, nodes: u32, length: Period) -> Outcome {
        if length == Period::ZERO {
            return Err(Failure::invalid("--for must be longer than zero"));
        }
        let Some(DataSet { mode, scaling, .. }) = &self.config else { return Ok(()) };
        let most = scaling.max_replicas.0;
        if most > 0 && nodes > most {
            return Err(Failure::invalid(format!("--nodes {nodes} is above maxReplicas ({most})")));
        }
        if *mode == Mode::Advise || !scaling.enabled || self.state.is_none() {
            eprintln!(
                "warning: nothing resizes {name} yet. That needs `--act es-scaling`, and neither \
                 `mode: advise` nor `enabled: false`"
            );
        }
        Ok(())
    }

    async fn warn_if_paused(&self, name: &str) -> Outcome {
        if self.store.pause(Controller::EsScaling, name).await?.is_paused(Timestamp::now()) {
            eprintln!("warning: {name} is paused, so nothing changes until `leadsman resume`");
        }
        Ok(())
    }
}
