//! The order of a plan's writes, and what each refusal means.

use std::time::{Duration, Instant};

use async_trait::async_trait;
use leadsman_clients::Error;

use crate::{
    Eviction, Launch, NodeEdit, Plan, Progress, Rollout, Stage, Step, snapshot::SearchCluster,
};

/// After this long a plan is too old to act on. The next one takes up what is left.
const SHELF_LIFE: Duration = Duration::from_secs(20);

/// What became of one step.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Applied {
    /// The step.
    pub step: Step,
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
    /// Takes or frees a budget, if it is still as it was observed.
    async fn set_claim(&mut self, cluster: &str, held: bool) -> Result<(), Error>;
    /// Stores the progress, if it is still as it was observed.
    async fn store(&mut self, progress: &Progress) -> Result<(), Error>;
    async fn edit(&mut self, edit: &NodeEdit) -> Result<(), Error>;
    async fn evict(&mut self, eviction: &Eviction) -> Result<(), Error>;
    /// Asks the server, past every cache, why no executor may start for the node.
    async fn objection(&mut self, launch: &Launch) -> Result<Option<String>, Error>;
    async fn create(&mut self, launch: &Launch) -> Result<(), Error>;
}

/// Claims, then the progress, then the steps, then the budgets that are no longer needed. Cut off
/// anywhere, this leaves no step without its record and no record without its claim.
pub(super) async fn apply(
    requests: &mut impl Requests,
    rollout: &Rollout,
    search: &[SearchCluster],
    plan: &Plan,
) -> Result<Vec<Applied>, Error> {
    let claims = plan.progress.claims();
    let began = Instant::now();
    let is_needed = |cluster: &SearchCluster| claims.contains(cluster.name.as_str());
    for cluster in
        search.iter().filter(|cluster| is_needed(cluster) && cluster.budget_holder.is_none())
    {
        requests.set_claim(&cluster.name, true).await?;
    }
    requests.store(&plan.progress).await?;

    // Evictions can be many, and must not keep a node from its return to service.
    let mut steps: Vec<_> = plan.steps.iter().collect();
    steps.sort_by_key(|step| matches!(step, Step::Evict(_)));
    let mut applied = Vec::new();
    for step in steps {
        let outcome = take(requests, step).await;
        let is_cut_off = matches!(&outcome, Outcome::Failed(error) if error.status().is_none());
        applied.push(Applied { step: step.clone(), outcome });
        if is_cut_off || began.elapsed() > SHELF_LIFE {
            return Ok(applied);
        }
    }

    let claimant = Some(rollout.claimant());
    for cluster in
        search.iter().filter(|cluster| !is_needed(cluster) && cluster.budget_holder == claimant)
    {
        match requests.set_claim(&cluster.name, false).await {
            // The steps are reported first. The next look tries again.
            Err(error) if applied.is_empty() => return Err(error),
            _ => {}
        }
    }
    Ok(applied)
}

async fn take(requests: &mut impl Requests, step: &Step) -> Outcome {
    let result = match step {
        Step::Cordon(edit) | Step::Surge(edit) | Step::Return(edit) => requests.edit(edit).await,
        Step::Evict(eviction) => requests.evict(eviction).await,
        Step::Launch(launch) if launch.stage == Stage::Executor => {
            match requests.objection(launch).await {
                Ok(None) => requests.create(launch).await,
                Ok(Some(objection)) => return Outcome::Deferred(objection),
                Err(error) => return Outcome::Failed(error),
            }
        }
        Step::Launch(launch) => requests.create(launch).await,
    };
    let Err(error) = result else { return Outcome::Done };
    match (step, error.status()) {
        (Step::Evict(_), Some(404 | 409)) | (Step::Launch(_), Some(409)) => Outcome::Needless,
        (Step::Launch(_), Some(404)) => Outcome::Failed(error),
        (_, Some(404 | 409 | 429)) => Outcome::Deferred(error.to_string()),
        _ => Outcome::Failed(error),
    }
}

#[cfg(test)]
mod tests {
    use futures::executor::block_on;
    use jiff::Timestamp;
    use leadsman_control::{Claimant, Controller, Revoked};
    use mockall::Sequence;

    use super::*;
    use crate::{
        JobTemplate, Target,
        sim::{Scenario, World},
    };

    fn refused(status: u16) -> Error {
        Error::Refused { status, message: "no".into() }
    }

    /// The plan that starts a node with a search pod.
    fn first_plan() -> (Rollout, Vec<SearchCluster>, Plan) {
        let rollout = Rollout::new("os", Target::revision("1"), JobTemplate::new("image"));
        let mut world = World::new(
            &Scenario { search_nodes: 3, ..Scenario::new(3) },
            rollout.clone(),
            Timestamp::UNIX_EPOCH,
        );
        (rollout, world.snapshot().search, world.look(Timestamp::UNIX_EPOCH))
    }

    fn eviction() -> Step {
        Step::Evict(Eviction {
            node: "n".into(),
            namespace: "ns".into(),
            pod: "p".into(),
            uid: "1".into(),
        })
    }

    fn executor() -> Step {
        Step::Launch(Launch {
            node: "n".into(),
            address: String::new(),
            job: "j".into(),
            stage: Stage::Executor,
        })
    }

    #[test]
    fn the_claim_comes_before_the_record_and_the_record_before_the_cordon() {
        let ((rollout, search, plan), mut requests, mut order) =
            (first_plan(), MockRequests::new(), Sequence::new());
        let claim = requests.expect_set_claim().withf(|cluster, held| cluster == "search" && *held);
        claim.once().in_sequence(&mut order).return_const(Ok(()));
        requests.expect_store().once().in_sequence(&mut order).return_const(Ok(()));
        requests.expect_edit().once().in_sequence(&mut order).return_const(Ok(()));
        assert_eq!(
            block_on(apply(&mut requests, &rollout, &search, &plan)).unwrap()[0].outcome,
            Outcome::Done
        );
    }

    #[test]
    fn a_lost_race_for_the_budget_or_the_record_ends_the_look_with_no_step() {
        let (rollout, search, plan) = first_plan();
        for (claim, stores) in [(Err(refused(409)), 0), (Ok(()), 1)] {
            let mut requests = MockRequests::new();
            requests.expect_set_claim().once().return_const(claim);
            requests.expect_store().times(stores).return_const(Err(refused(409)));
            assert_eq!(block_on(apply(&mut requests, &rollout, &search, &plan)), Err(refused(409)));
        }
    }

    #[test]
    fn a_budget_is_freed_after_the_record_and_only_by_its_holder() {
        let (rollout, mut search, plan) = first_plan();
        let plan = Plan { progress: Progress::default(), steps: vec![], ..plan };
        for (holder, releases) in
            [(rollout.claimant(), 1), (Claimant::new(Controller::EsScaling, "os"), 0)]
        {
            search[0].budget_holder = Some(holder);
            let mut requests = MockRequests::new();
            let mut order = Sequence::new();
            requests.expect_store().once().in_sequence(&mut order).return_const(Ok(()));
            requests
                .expect_set_claim()
                .withf(|_, held| !held)
                .times(releases)
                .in_sequence(&mut order)
                .return_const(Ok(()));
            assert_eq!(block_on(apply(&mut requests, &rollout, &search, &plan)), Ok(vec![]));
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
        let (rollout, _, plan) = first_plan();
        let plan = Plan { steps: vec![eviction(); 3], ..plan };
        for (error, tried) in
            [(refused(500), 3), (Error::Timeout(SHELF_LIFE), 1), (Revoked.into(), 1)]
        {
            let mut requests = MockRequests::new();
            requests.expect_store().return_const(Ok(()));
            requests.expect_evict().times(tried).return_const(Err(error));
            assert_eq!(block_on(apply(&mut requests, &rollout, &[], &plan)).unwrap().len(), tried);
        }
    }
}
