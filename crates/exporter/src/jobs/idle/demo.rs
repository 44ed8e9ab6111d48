//! A notebook for each of a dozen teams, used in office hours and left running the rest of the
//! time.

use async_trait::async_trait;
use jiff::{Timestamp, tz::TimeZone};
use leadsman_control::Period;
use leadsman_idle::{
    ActivitySource, AppId, Config, KeepAwake, Memory, Requests, Rule, Scrape, Step, plan,
    sim::{Visit, World},
};

use super::journal::{self, Journal};
use crate::jobs::{Job, Look, Report};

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
    journal: Journal,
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
            journal: Journal::default(),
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
                report.history.push(journal::woken_by_request(now, app));
                self.journal.woke_in(START_UP.as_secs() as f64);
            }
        }
    }
}

#[async_trait]
impl Job for Demo {
    fn name(&self) -> &'static str {
        super::NAME
    }

    async fn look(&mut self, look: &Look) -> Report {
        let mut report = Report { orphans: Some(0), ..Report::default() };
        self.world.tick(look.now);
        self.send_requests(look.now, &mut report);
        // A second tick at the same moment shows the requests, and starts the pods of what they
        // woke.
        self.world.tick(look.now);
        let snapshot = self.world.snapshot().clone();
        let plan = plan(&self.config, &self.memory, &snapshot, look.now);
        self.journal.publish(&plan, true, look.now, &mut report);
        let made = plan.steps.iter().filter(|step| self.world.apply(step));
        report.history.extend(
            made.filter(|step| matches!(step, Step::Sleep(_)))
                .map(|step| journal::action(look.now, step)),
        );
        self.memory = plan.memory;
        report
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::jobs::DEMO_STEP;

    #[tokio::test]
    async fn in_a_day_every_notebook_but_one_sleeps_and_several_are_woken() {
        let mut demo = Demo::new(Timestamp::UNIX_EPOCH);
        let mut look = Look {
            now: Timestamp::UNIX_EPOCH,
            config: crate::config::Config::default().into(),
            sources: Default::default(),
            told_to_act: true,
            permit: None,
            only_look: false,
        };
        let mut story = Vec::new();
        for _ in 0..24 * 60 {
            story.extend(demo.look(&look).await.history);
            look.now = DEMO_STEP.after(look.now);
        }
        let subjects = |code| {
            let entries = story.iter().filter(|entry| entry.code() == code);
            entries.map(|entry| &entry.subject).collect::<std::collections::HashSet<_>>().len()
        };
        assert_eq!(subjects("sleep"), 11);
        assert!(subjects("wake") >= 5);
    }
}
