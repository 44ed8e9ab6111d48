//! A day in the life of a rollout: a canary, a kubelet that stops, an executor that fails, and a
//! person who resumes.

use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_node_upgrade::{
    Action, Amount, Canary, JobTemplate, Rollout, State, Target, Version,
    adapter::{self, RolloutStatus},
    sim::{Scenario, World},
};
use leadsman_runtime::{Context, Reconciler, Report};

const DAY: Period = Period::minutes(24 * 60);
const KUBELET_STOPS_AFTER: Period = Period::minutes(5 * 60);
const OUTAGE: Period = Period::minutes(90);
/// How long a halt goes unanswered.
const RESPONSE_TIME: Period = Period::minutes(90);

pub(crate) struct Demo {
    world: World,
    day_began: Timestamp,
    kubelet_stopped: bool,
    halted_at: Option<Timestamp>,
}

impl Demo {
    pub(crate) fn new(start: Timestamp) -> Self {
        let target = Target::kubelet_version(Version::new(1, 34, 3));
        let mut rollout =
            Rollout::new("kubelet-1-34", target, JobTemplate::new("kubeadm-executor"));
        rollout.max_unavailable = Amount::Nodes(3);
        rollout.max_parallel = Amount::Nodes(3);
        rollout.canary = Some(Canary::new(1, Period::minutes(45)));
        rollout.zone_by_zone = true;
        let mut scenario = Scenario::new(24);
        scenario.search_nodes = 5;
        scenario.pod_time = Period::minutes(4);
        scenario.executor_time = (Period::minutes(30), Period::minutes(55));
        scenario.reboot_time = Period::minutes(6);
        scenario.recovery_time = Period::minutes(15);
        rollout.drain.timeout = Period::minutes(60);
        let mut world = World::new(&scenario, rollout, start);
        world.fail_executor("worker-17", "fatal: [worker-17]: FAILED! => No space left on device");
        Self { world, day_began: start, kubelet_stopped: false, halted_at: None }
    }

    fn stage_events(&mut self, now: Timestamp) {
        if DAY.after(self.day_began) <= now {
            *self = Self::new(now);
        }
        if KUBELET_STOPS_AFTER.after(self.day_began) <= now
            && !std::mem::replace(&mut self.kubelet_stopped, true)
        {
            self.world.stop_kubelet("worker-09", OUTAGE);
        }
        if self.halted_at.take_if(|since| RESPONSE_TIME.after(*since) <= now).is_some() {
            self.world.hold.resume();
        }
    }
}

impl Reconciler for Demo {
    const JOB: &'static str = adapter::Reconciler::JOB;
    type Config = ();
    type Status = RolloutStatus;

    async fn reconcile(
        &mut self,
        (): &(),
        context: &Context,
        report: &mut Report,
    ) -> RolloutStatus {
        self.stage_events(context.now);
        let plan = self.world.reconcile(context.now);
        if plan.state == State::Halted {
            self.halted_at.get_or_insert(context.now);
        }
        let mut status = RolloutStatus::new(&self.world.rollout, &plan, context.now);
        status.acting = true;
        status.add_decisions(report);
        // A line for every eviction would drown the other jobs' stories.
        let told = plan.steps.iter().filter(|action| matches!(action, Action::Return(_)));
        told.for_each(|action| report.record(status.entry(action)));
        status
    }
}

#[cfg(test)]
mod tests {
    use leadsman_runtime::Sources;

    use super::*;
    use crate::jobs::DEMO_STEP;

    #[tokio::test]
    async fn one_day_shows_a_soak_a_pause_a_halt_and_the_end() {
        let mut demo = Demo::new(Timestamp::UNIX_EPOCH);
        let mut context = Context::new(Sources::default());
        context.now = Timestamp::UNIX_EPOCH;
        let mut story = Vec::new();
        while context.now < DAY.after(Timestamp::UNIX_EPOCH) {
            story.push(demo.reconcile(&(), &context, &mut Report::default()).await.reason);
            context.now = DEMO_STEP.after(context.now);
        }
        story.dedup();
        story.retain(|reason| {
            ["canary-soak", "nodes-not-ready", "halted", "complete"].contains(reason)
        });
        assert_eq!(story, ["canary-soak", "nodes-not-ready", "halted", "complete"]);
        assert_eq!((demo.world.violations(), demo.world.leftovers()), (&[][..], vec![]));
    }
}
