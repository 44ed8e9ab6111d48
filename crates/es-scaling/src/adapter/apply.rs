//! Actions as requests.

use std::collections::BTreeMap;

use async_trait::async_trait;
use leadsman_clients::{Error, path_segment};
use leadsman_search::{Edit, Layered, Settings};
use serde_json::{Value, json};

use crate::{Action, Cancel, Milestone, Plan, State, action::HELD, snapshot::OperatorCount};

/// The cluster refuses a request line of more than 4 kB.
const LONGEST_PATH: usize = 3000;
const INDEX_ALLOCATION: &str = "index.routing.allocation.enable";
const INDEX_REPLICAS: &str = "index.number_of_replicas";
const FENCE_ANNOTATION: &str = "leadsman/fence";

#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub(super) trait Servers: Send {
    /// Fails once the plan has expired.
    fn check_age(&self) -> Result<(), Error>;
    async fn store(&mut self, state: &State) -> Result<(), Error>;
    async fn claim_lock(&mut self) -> Result<(), Error>;
    async fn release_lock(&mut self) -> Result<(), Error>;
    /// The name of this install, for marks that others can see.
    fn install(&self) -> String;
    /// The StatefulSet of a data set that has one.
    fn only_stateful_set(&self) -> String;
    /// Gives the new revision.
    async fn patch_stateful_set(
        &mut self,
        stateful_set: &str,
        revision: &str,
        patch: Value,
    ) -> Result<String, Error>;
    async fn set_counts(&mut self, counts: &[OperatorCount]) -> Result<(), Error>;
    async fn cluster_setting(&mut self, key: &str) -> Result<Layered, Error>;
    async fn put_cluster_settings(&mut self, body: Value) -> Result<(), Error>;
    async fn put_index_settings(&mut self, indices: &str, body: Value) -> Result<(), Error>;
    async fn reroute(&mut self, body: Value) -> Result<(), Error>;
}

/// How far a plan got.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Applied {
    /// The state for the next plan.
    pub state: State,
    /// How many of the plan's actions were made.
    pub made: usize,
    /// Why the next one failed. It may have been made all the same.
    pub error: Option<Error>,
    /// What that meant for the step, each after so many actions.
    pub milestones: Vec<(usize, Milestone)>,
}

pub(super) async fn apply(plan: &Plan, servers: &mut impl Servers) -> Applied {
    let mut applied =
        Applied { state: plan.state.clone(), made: 0, error: None, milestones: Vec::new() };
    for action in &plan.actions {
        if let Err(error) = make(action, servers).await {
            let undoing =
                definite_refusal(&error).and_then(|it| applied.state.after_refusal(action, it));
            // If this is not stored, the write is tried again and meets the same refusal.
            if let Some(undoing) = undoing
                && servers.store(&undoing).await.is_ok()
            {
                applied.state = undoing;
            }
            return Applied { error: Some(error), ..applied };
        }
        if let Action::Store(stored) = action {
            applied
                .milestones
                .extend(stored.milestone_since(&applied.state).map(|it| (applied.made, it)));
            applied.state.clone_from(stored);
        }
        applied.made += 1;
    }
    applied
}

/// The server's reason, if sending the same request again would be of no use. An index that a full
/// disk has made read-only refuses with 429.
fn definite_refusal(error: &Error) -> Option<&str> {
    match error {
        Error::Refused { status: 400 | 403 | 405 | 422, message } => Some(message),
        Error::Refused { status: 429, message } if message.contains("blocked by") => Some(message),
        _ => None,
    }
}

async fn make(action: &Action, servers: &mut impl Servers) -> Result<(), Error> {
    // The other writes do no harm when late, and a long run of them must be able to finish.
    if let Action::Resize { .. }
    | Action::ResizeGroup { .. }
    | Action::SetCounts { .. }
    | Action::CancelCopies { .. } = action
    {
        servers.check_age()?;
    }
    match action {
        Action::Store(state) => servers.store(state).await,
        Action::ClaimBudget => servers.claim_lock().await,
        Action::ReleaseBudget => servers.release_lock().await,
        Action::Resize { revision, nodes } => {
            resize(&servers.only_stateful_set(), revision, *nodes, servers).await
        }
        Action::ResizeGroup { stateful_set, revision, nodes } => {
            resize(stateful_set, revision, *nodes, servers).await
        }
        Action::Fence { revision } => fence(&servers.only_stateful_set(), revision, servers).await,
        Action::FenceGroup { stateful_set, revision } => {
            fence(stateful_set, revision, servers).await
        }
        Action::SetCounts { counts } => servers.set_counts(counts).await,
        Action::Reroute => servers.reroute(json!({})).await,
        Action::FreezeRebalancing { found } => {
            edit(servers, Settings::REBALANCE, |now| now.freezing(found)).await
        }
        Action::RestoreRebalancing { found } => {
            edit(servers, Settings::REBALANCE, |now| now.thawing(found)).await
        }
        Action::Exclude { nodes } => {
            edit(servers, Settings::EXCLUDED_NAMES, |now| now.adding(nodes)).await
        }
        Action::RemoveExclusion { nodes, found } => {
            edit(servers, Settings::EXCLUDED_NAMES, |now| now.removing(nodes, found)).await
        }
        Action::HoldAllocation { indices } => {
            set_on_indices(
                servers,
                INDEX_ALLOCATION,
                indices.iter().map(|index| (index, HELD)).collect(),
            )
            .await
        }
        Action::RestoreAllocation { found } => {
            set_on_indices(servers, INDEX_ALLOCATION, found.iter().collect()).await
        }
        Action::SetReplicas { replicas } => {
            set_on_indices(servers, INDEX_REPLICAS, replicas.iter().collect()).await
        }
        Action::CancelCopies { copies } => {
            // Without `allow_primary`, the cluster refuses a copy that was promoted meanwhile.
            let command = |Cancel { index, shard, node, .. }: &Cancel| {
                let copy = json!({"index": index, "shard": shard, "node": node});
                json!({"cancel": copy})
            };
            let commands: Value = copies.iter().map(command).collect();
            servers.reroute(json!({"commands": commands})).await
        }
    }
}

async fn resize(
    set: &str,
    revision: &str,
    nodes: u32,
    servers: &mut impl Servers,
) -> Result<(), Error> {
    servers.patch_stateful_set(set, revision, json!({"spec": {"replicas": nodes}})).await.map(drop)
}

async fn fence(set: &str, revision: &str, servers: &mut impl Servers) -> Result<(), Error> {
    let annotation = |value: Value| json!({"metadata": {"annotations": {FENCE_ANNOTATION: value}}});
    let mark = format!("{}/{revision}", servers.install());
    let fenced = servers.patch_stateful_set(set, revision, annotation(mark.into())).await?;
    servers.patch_stateful_set(set, &fenced, annotation(Value::Null)).await.map(drop)
}

/// Cluster settings take no precondition, so they are read just before they are written.
async fn edit(
    servers: &mut impl Servers,
    key: &str,
    edits: impl FnOnce(&Layered) -> Vec<Edit>,
) -> Result<(), Error> {
    let edits = edits(&servers.cluster_setting(key).await?);
    if edits.is_empty() {
        return Ok(());
    }
    let layers = edits.into_iter().map(|edit| (<&str>::from(edit.layer), json!({key: edit.value})));
    servers.put_cluster_settings(layers.collect()).await
}

/// As few requests as there are values, and as the length of a URL allows.
async fn set_on_indices<V: Ord + serde::Serialize>(
    servers: &mut impl Servers,
    key: &str,
    values: Vec<(&String, V)>,
) -> Result<(), Error> {
    let mut batches: BTreeMap<V, Vec<String>> = BTreeMap::new();
    for (index, value) in values {
        let index = path_segment(index);
        let lists = batches.entry(value).or_default();
        match lists.last_mut().filter(|list| list.len() + index.len() < LONGEST_PATH) {
            Some(list) => list.extend([",", &index]),
            None => lists.push(index),
        }
    }
    for (value, lists) in batches {
        for list in lists {
            servers.put_index_settings(&list, json!({key: value})).await?;
        }
    }
    Ok(())
}

#[cfg(all(test, feature = "sim"))]
mod tests {
    use futures::executor::block_on;
    use jiff::Timestamp;
    use leadsman_control::Revoked;
    use mockall::{Sequence, predicate::eq};

    use super::*;
    use crate::{DataSet, Nodes, Scaling, plan, sim::World};

    /// Store, claim the budget, exclude `data-2`, store.
    fn drain() -> Plan {
        let scaling = Scaling { max_replicas: Nodes(2), ..Scaling::default() };
        let config = DataSet::of_stateful_set("products", "search", "default/data", scaling);
        let mut world = World::new(&config, 3, Timestamp::UNIX_EPOCH);
        world.add_index("products", 3, 1);
        plan(&config, &State::default(), &world.snapshot(), world.now())
    }

    fn up_to_the_exclusion() -> MockServers {
        let mut servers = MockServers::new();
        let mut order = Sequence::new();
        servers.expect_store().once().in_sequence(&mut order).return_const(Ok(()));
        servers.expect_claim_lock().once().in_sequence(&mut order).return_const(Ok(()));
        servers
    }

    #[test]
    fn nothing_is_changed_unless_the_intent_was_stored() {
        for error in
            [Error::Refused { status: 409, message: "taken over".into() }, Error::Revoked(Revoked)]
        {
            let mut servers = MockServers::new();
            servers.expect_store().once().return_const(Err(error.clone()));
            let applied = block_on(apply(&drain(), &mut servers));
            assert_eq!((applied.made, applied.error, applied.state.step()), (0, Some(error), None));
        }
    }

    #[test]
    fn an_exclusion_list_that_cannot_be_read_is_not_written() {
        let mut servers = up_to_the_exclusion();
        servers
            .expect_cluster_setting()
            .once()
            .return_const(Err(Error::BadReply("cut short".into())));
        assert_eq!(block_on(apply(&drain(), &mut servers)).made, 2);
    }

    #[test]
    fn an_exclusion_joins_the_present_list_and_is_not_recorded_without_a_reply() {
        let mut servers = up_to_the_exclusion();
        let mut present = Layered::default();
        present.transient = Some("theirs".into());
        servers.expect_cluster_setting().once().return_const(Ok(present));
        let body = json!({"transient": {Settings::EXCLUDED_NAMES: "theirs,data-2"}});
        servers
            .expect_put_cluster_settings()
            .with(eq(body))
            .once()
            .return_const(Err(Error::Unreachable("reset".into())));
        let applied = block_on(apply(&drain(), &mut servers));
        assert_eq!(applied.state.step().map(|step| step.phase()), Some("excluding"));
        assert!(matches!(applied.milestones[..], [(0, Milestone::Began(_))]));
    }

    #[test]
    fn a_definite_refusal_is_stored_as_a_failure_and_a_passing_one_is_not() {
        let cases = [(400, "no", true), (429, "blocked by: disk", true), (429, "busy", false)];
        for (status, message, is_definite) in cases {
            let mut servers = up_to_the_exclusion();
            servers.expect_cluster_setting().return_const(Ok(Layered::default()));
            let refusal = Error::Refused { status, message: message.into() };
            servers.expect_put_cluster_settings().return_const(Err(refusal));
            servers.expect_store().times(usize::from(is_definite)).return_const(Ok(()));
            let applied = block_on(apply(&drain(), &mut servers));
            assert_eq!(
                applied.state.step().unwrap().phase() == "undoing",
                is_definite,
                "{message}"
            );
        }
    }

    #[test]
    fn an_expired_plan_removes_no_node_and_no_copy() {
        let resize = Action::Resize { revision: "1".into(), nodes: 2 };
        for action in [resize, Action::CancelCopies { copies: Vec::new() }] {
            let mut servers = MockServers::new();
            servers.expect_check_age().return_const(Err(Error::Stale("old".into())));
            assert_eq!(block_on(make(&action, &mut servers)), Err(Error::Stale("old".into())));
        }
    }

    #[test]
    fn thousands_of_indices_go_in_batches_up_to_the_first_failure() {
        let replicas = (0..2000).map(|number| (format!("logs+{number:04}"), 1)).collect();
        let mut servers = MockServers::new();
        let fits = |indices: &str, _: &Value| {
            indices.len() <= LONGEST_PATH && indices.starts_with("logs%2B")
        };
        servers.expect_put_index_settings().withf(fits).times(3).return_const(Ok(()));
        servers.expect_put_index_settings().once().return_const(Err(Error::Revoked(Revoked)));
        assert_eq!(
            block_on(make(&Action::SetReplicas { replicas }, &mut servers)),
            Err(Error::Revoked(Revoked))
        );
    }
}
