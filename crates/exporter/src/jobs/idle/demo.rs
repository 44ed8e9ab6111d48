//! A notebook for each of a dozen teams, used in office hours and left running the rest of the
//! time.

use jiff::{Timestamp, tz::TimeZone};
use leadsman_control::Period;
use leadsman_idle::{
    Action, ActivitySource, AppId, Config, KeepAwake, Memory, Requests, Rule, Scrape,
    adapter::{Publisher, Status},
    plan,
    sim::{Visit, World},
};
use leadsman_runtime::{Context, Reconciler, Report};

const TEAMS: &str =
    "ads billing catalog checkout finance fraud growth logistics pricing ranking returns support";
const START_UP: Period = Period::seconds(12);

pub(crate) struct Demo {
    config: Config,
    world: World,
    memory: Memory,
    /// Each application, and when the present sitting of its user ends.
    users: Vec<(AppId, Timestamp)>,
    chance: fastrand::Rng,
    publisher: Publisher,
}

impl Demo {
    pub(crate) fn new(start: Timestamp) -> Self {
        let rule =
            Rule::new("notebooks", Period::minutes(30), ActivitySource::Scrape(Scrape::default()));
        let mut world = World::new(start, START_UP);
        let mut users = Vec::new();
        for (team, number) in TEAMS.split(' ').zip(0..) {
            let size = 1 + number % 3;
            let app = world.deploy(team, "notebook", 1, Requests::new(size * 1000, size << 32));
            users.push((app, Period::minutes(number * number).after(start)));
        }
        world.edit(&users[5].0, |workload| workload.keep_awake = KeepAwake::Always);
        let config = Config::new(vec![rule]);
        let chance = fastrand::Rng::with_seed(7);
        Self {
            config,
            world,
            memory: Memory::default(),
            users,
            chance,
            publisher: Publisher::default(),
        }
    }

    fn send_requests(&mut self, now: Timestamp, report: &mut Report) {
        let in_office_hours = (8..18).contains(&TimeZone::UTC.to_datetime(now).hour());
        let minutes_between_sittings = if in_office_hours { 300 } else { 3000 };
        for (app, sitting_ends) in &mut self.users {
            if *sitting_ends < now && self.chance.u32(..minutes_between_sittings) == 0 {
                *sitting_ends = Period::minutes(self.chance.u64(20..150)).after(now);
            }
            if now <= *sitting_ends && self.world.visit(app) == Visit::Woke {
                report.record(Publisher::woken_by_request(now, app));
                self.publisher.woke_in(START_UP.duration());
            }
        }
    }
}

impl Reconciler for Demo {
    const JOB: &'static str = leadsman_idle::adapter::Reconciler::JOB;
    type Config = ();
    type Status = Status;

    async fn reconcile(&mut self, (): &(), context: &Context, report: &mut Report) -> Status {
        let now = context.now;
        self.world.tick(now);
        self.send_requests(now, report);
        // A second tick at the same moment shows the requests, and starts the pods of what they
        // woke.
        self.world.tick(now);
        let snapshot = self.world.snapshot().clone();
        let plan = plan(&self.config, &self.memory, &snapshot, now);
        let status = self.publisher.publish(&self.config, &plan, &[], context, report);
        for step in &plan.steps {
            if self.world.apply(step) && matches!(step, Action::Sleep(_)) {
                report.record(Publisher::action(now, step));
            }
        }
        self.memory = plan.memory;
        status
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jobs::DEMO_STEP;

    #[tokio::test]
    async fn in_a_day_every_notebook_but_one_sleeps_and_several_are_woken() {
        let mut demo = Demo::new(Timestamp::UNIX_EPOCH);
        let mut context = Context::new(leadsman_runtime::Sources::default());
        context.now = Timestamp::UNIX_EPOCH;
        context.told_to_act = true;
        let mut report = Report::default();
        for _ in 0..24 * 60 {
            demo.reconcile(&(), &context, &mut report).await;
            context.now = DEMO_STEP.after(context.now);
        }
        let subjects = |code| {
            let entries = report.entries().filter(|entry| entry.code() == code);
            entries.map(|entry| &entry.subject).collect::<std::collections::HashSet<_>>().len()
        };
        assert_eq!(subjects("sleep"), 11);
        assert!(subjects("wake") >= 5);
    }
}
