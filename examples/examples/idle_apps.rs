//! Runs the idle planner against a simulated cluster: an application sleeps, and a request wakes
//! it.

use jiff::Timestamp;
use leadsman_control::Period;
use leadsman_idle::{ActivitySource, Config, Memory, Requests, Rule, Scrape, plan, sim::World};

fn main() {
    let rule =
        Rule::new("notebooks", Period::minutes(30), ActivitySource::Scrape(Scrape::default()));
    let config = Config::new(vec![rule]);
    let mut memory = Memory::default();
    let mut world = World::new(Timestamp::UNIX_EPOCH, Period::seconds(20));
    let notebook = world.deploy("ada", "notebook", 2, Requests::new(2000, 8 << 30));

    for minute in 0..60 {
        let now = Period::minutes(minute).after(Timestamp::UNIX_EPOCH);
        world.tick(now);
        if minute == 45 {
            println!("minute {minute}: a request: {:?}", world.visit(&notebook));
        }
        let snapshot = world.snapshot().clone();
        let plan = plan(&config, &memory, &snapshot, now);
        for step in &plan.steps {
            println!(
                "minute {minute}: {}: {step} ({})",
                step.subject(),
                plan.verdicts[0].reason.code()
            );
            world.apply(step);
        }
        memory = plan.memory;
    }
}
