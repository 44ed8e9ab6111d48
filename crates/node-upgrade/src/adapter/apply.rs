//! The order of a plan's writes, and what each refusal means.

use std::{collections::BTreeMap, time::Duration};

use async_trait::async_trait;
use leadsman_clients::Error;
use leadsman_control::Claimant;
use tokio::time::Instant;

use crate::{Action, Eviction, Launch, NodeEdit, PendingTaint, Plan, Progress, Resize, Stage};

/// After this long a plan is too old to act on. The next one takes up what is left.
const PLAN_LIFETIME: Duration = Duration::from_secs(20);

/// What became of one action.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// The action.
    pub step: Action,
    /// How it went.
    pub outcome: Outcome,
}

/// How a write went.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// It was made.
    Done,
    /// It was not needed: the pod is gone, or the Job exists.
    Needless,
    /// It has to wait, for this ordinary reason. A later plan asks again.
    Deferred(String),
    /// It failed.
    Failed(Error),
}

/// The requests that applying makes.
#[cfg_attr(test, mockall::automock)]
#[async_trait]
pub(super) trait Requests: Send {
    /// Takes or frees a disruption lock, if it is still as it was observed.
    async fn set_claim(&mut self, cluster: &str, held: bool) -> Result<(), Error>;
    /// Stores the progress, if it is still as it was observed.
    async fn store(&mut self, progress: &Progress) -> Result<(), Error>;
    async fn edit(&mut self, edit: &NodeEdit) -> Result<(), Error>;
    async fn evict(&mut self, eviction: &Eviction) -> Result<(), Error>;
    async fn set_taint(&mut self, taint: &PendingTaint, present: bool) -> Result<(), Error>;
    async fn resize(&mut self, resize: &Resize) -> Result<(), Error>;
    /// Asks the server, past every cache, why no executor may start for the node.
    async fn objection(&mut self, launch: &Launch) -> Result<Option<String>, Error>;
    async fn create(&mut self, launch: &Launch) -> Result<(), Error>;
}

/// Who holds each search cluster's disruption lock.
pub(super) type Holders = BTreeMap<String, Option<Claimant>>;

/// Claims, then the progress, then the locks that are no longer needed, then the actions. Cut off
/// anywhere, this leaves no action without its record and no record without its claim.
pub(super) async fn apply(
    requests: &mut impl Requests,
    claimant: &Claimant,
    holders: &Holders,
    plan: &Plan,
    observed: Instant,
) -> Result<Vec<Applied>, Error> {
    let is_expired = || observed.elapsed() > PLAN_LIFETIME;
    if is_expired() {
        return Ok(Vec::new());
    }
    let claims = plan.progress.claims();
    for (cluster, holder) in holders {
        if claims.contains(cluster.as_str()) && holder.is_none() {
            requests.set_claim(cluster, true).await?;
        }
    }
    requests.store(&plan.progress).await?;
    for (cluster, holder) in holders {
        if !claims.contains(cluster.as_str()) && holder.as_ref() == Some(claimant) {
            requests.set_claim(cluster, false).await?;
        }
    }

    // Evictions can be many, and must not keep a node from its return to service.
    let mut actions: Vec<_> = plan.steps.iter().collect();
    actions.sort_by_key(|action| match action {
        Action::Evict(_) => 1,
        Action::Taint(_) | Action::Untaint(_) => 2,
        _ => 0,
    });
    let mut applied = Vec::new();
    for action in actions.into_iter().take_while(|_| !is_expired()) {
        let outcome = take(requests, action).await;
        let is_cut_off = matches!(&outcome, Outcome::Failed(error) if error.status().is_none());
        applied.push(Applied { step: action.clone(), outcome });
        if is_cut_off {
            break;
        }
    }
    Ok(applied)
}

async fn take(requests: &mut impl Requests, action: &Action) -> Outcome {
    let result = match action {
        Action::Cordon(edit) | Action::Surge(edit) | Action::Return(edit) => {
            requests.edit(edit).await
        }
        Action::Evict(eviction) => requests.evict(eviction).await,
        Action::Taint(taint) => requests.set_taint(taint, true).await,
        Action::Untaint(taint) => requests.set_taint(taint, false).await,
        Action::ScaleUp(resize) | Action::ScaleBack(resize) => requests.resize(resize).await,
        Action::Launch(launch) if launch.stage == Stage::Executor => {
            match requests.objection(launch).await {
                Ok(None) => requests.create(launch).await,
                Ok(Some(objection)) => return Outcome::Deferred(objection),
                Err(error) => return Outcome::Failed(error),
            }
        }
        Action::Launch(launch) => requests.create(launch).await,
    };
    let Err(error) = result else { return Outcome::Done };
    match (action, error.status()) {
        (Action::Evict(_), Some(404 | 409)) | (Action::Launch(_), Some(409)) => Outcome::Needless,
        (Action::Launch(_), Some(404)) => Outcome::Failed(error),
        (_, Some(404 | 409 | 429)) => Outcome::Deferred(error.to_string()),
        _ => Outcome::Failed(error),
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;
    use jiff::Timestamp;
    use leadsman_control::{Controller, Revoked};
    use mockall::Sequence;

    use super::*;
    use crate::{
        JobTemplate, Rollout, Target,
        sim::{Scenario, World},
    };

    fn refused(status: u16) -> Error {
        Error::Refused { status, message: "no".into() }
    }

    /// The plan that starts a node with a search pod.
    fn first_plan() -> Plan {
        let mut rollout = Rollout::new("os", Target::revision("1"), JobTemplate::new("image"));
        rollout.drain.steer_pods = false;
        let scenario = Scenario { search_nodes: 3, ..Scenario::new(3) };
        World::new(&scenario, rollout, Timestamp::UNIX_EPOCH).reconcile(Timestamp::UNIX_EPOCH)
    }

    fn run(
        requests: &mut MockRequests,
        holder: Option<Controller>,
        plan: &Plan,
    ) -> Result<Vec<Applied>, Error> {
        let holders = [("search".into(), holder.map(|job| Claimant::new(job, "os")))].into();
        let claimant = Claimant::new(Controller::NodeUpgrade, "os");
        block_on(apply(requests, &claimant, &holders, plan, Instant::now()))
    }

    #[test]
    fn a_plan_that_has_expired_writes_nothing() {
        let claimant = Claimant::new(Controller::NodeUpgrade, "os");
        let observed = Instant::now() - 2 * PLAN_LIFETIME;
        let mut requests = MockRequests::new();
        let holders = Holders::new();
        assert_eq!(
            block_on(apply(&mut requests, &claimant, &holders, &first_plan(), observed)),
            Ok(vec![])
        );
    }

    fn eviction() -> Action {
        Action::Evict(Eviction {
            node: "n".into(),
            namespace: "ns".into(),
            pod: "p".into(),
            uid: "1".into(),
        })
    }

    fn executor() -> Action {
        Action::Launch(Launch {
            node: "n".into(),
            address: String::new(),
            job: "j".into(),
            stage: Stage::Executor,
            boot_id: String::new(),
        })
    }

    #[test]
    fn the_claim_comes_before_the_record_and_the_record_before_the_cordon() {
        let plan = first_plan();
        let mut requests = MockRequests::new();
        let mut order = Sequence::new();
        let claim = requests.expect_set_claim().withf(|cluster, held| cluster == "search" && *held);
        claim.once().in_sequence(&mut order).return_const(Ok(()));
        requests.expect_store().once().in_sequence(&mut order).return_const(Ok(()));
        requests.expect_edit().once().in_sequence(&mut order).return_const(Ok(()));
        assert_eq!(run(&mut requests, None, &plan).unwrap()[0].outcome, Outcome::Done);
    }

    #[test]
    fn a_lost_race_for_the_lock_or_the_record_ends_the_plan_with_no_action() {
        let plan = first_plan();
        for (claim, stores) in [(Err(refused(409)), 0), (Ok(()), 1)] {
            let mut requests = MockRequests::new();
            requests.expect_set_claim().once().return_const(claim);
            requests.expect_store().times(stores).return_const(Err(refused(409)));
            assert_eq!(run(&mut requests, None, &plan), Err(refused(409)));
        }
    }

    #[test]
    fn a_lock_is_freed_after_the_record_and_only_by_its_holder() {
        let plan = first_plan();
        let plan = Plan { progress: Progress::default(), steps: vec![], ..plan };
        for (holder, releases) in [(Controller::NodeUpgrade, 1), (Controller::EsScaling, 0)] {
            let mut requests = MockRequests::new();
            let mut order = Sequence::new();
            requests.expect_store().once().in_sequence(&mut order).return_const(Ok(()));
            requests
                .expect_set_claim()
                .withf(|_, held| !held)
                .times(releases)
                .in_sequence(&mut order)
                .return_const(Ok(()));
            assert_eq!(run(&mut requests, Some(holder), &plan), Ok(vec![]));
        }
    }

    #[test]
    fn each_answer_to_an_eviction_has_its_meaning() {
        let deferred = Outcome::Deferred(refused(429).to_string());
        for (status, meaning) in [
            (404, Outcome::Needless),
            (409, Outcome::Needless),
            (429, deferred),
            (500, Outcome::Failed(refused(500))),
        ] {
            let mut requests = MockRequests::new();
            requests.expect_evict().once().return_const(Err(refused(status)));
            assert_eq!(block_on(take(&mut requests, &eviction())), meaning);
        }
    }

    #[test]
    fn no_executor_starts_unless_the_server_confirms_the_drain() {
        for answer in [Ok(Some("a pod is left".to_owned())), Err(refused(403))] {
            let mut requests = MockRequests::new();
            requests.expect_objection().once().return_const(answer);
            requests.expect_create().never();
            assert_ne!(block_on(take(&mut requests, &executor())), Outcome::Done);
        }
        let mut requests = MockRequests::new();
        requests.expect_objection().return_const(Ok(None));
        requests.expect_create().once().return_const(Err(refused(409)));
        assert_eq!(block_on(take(&mut requests, &executor())), Outcome::Needless);
    }

    #[test]
    fn a_refusal_spares_the_other_steps_but_silence_or_a_lost_lease_ends_them() {
        let plan = first_plan();
        let plan = Plan { steps: vec![eviction(); 3], ..plan };
        for (error, tried) in
            [(refused(500), 3), (Error::Timeout(PLAN_LIFETIME), 1), (Revoked.into(), 1)]
        {
            let mut requests = MockRequests::new();
            requests.expect_store().return_const(Ok(()));
            requests.expect_evict().times(tried).return_const(Err(error));
            assert_eq!(
                run(&mut requests, Some(Controller::NodeUpgrade), &plan).unwrap().len(),
                tried
            );
        }
    }
}
