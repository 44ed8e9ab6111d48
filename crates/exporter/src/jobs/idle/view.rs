//! The table of `plan`.

use std::collections::BTreeSet;

use leadsman_idle::{Warning, adapter::AppStatus};

use crate::output::{printable, table};

/// How many applications the text report lists.
const MOST_LINES: usize = 100;
const MOST_WARNINGS: usize = 10;

/// The first few, each once, and those of rules first.
pub(crate) fn warnings(rows: &[AppStatus]) -> Vec<&Warning> {
    let all = rows.iter().flat_map(|row| &row.warnings);
    let sorted: BTreeSet<_> = all.map(|it| (it.subject.contains('/'), it)).collect();
    sorted.into_iter().map(|(_, warning)| warning).take(MOST_WARNINGS).collect()
}

pub(crate) fn for_people(rows: &[AppStatus]) -> String {
    let mut sorted: Vec<_> = rows.iter().collect();
    sorted.sort_by_key(|row| row.recommendation == "none");
    let line = |row: &&AppStatus| {
        let name = format!("{}/{}", row.namespace, row.name);
        let cpu = row.cpu_cores.to_string();
        let memory = gibibytes(row.memory_bytes as f64);
        [
            name,
            if row.is_stopped() { "stopped" } else { row.state }.to_owned(),
            row.recommendation.to_owned(),
            cpu,
            memory,
            row.explanation.clone(),
        ]
    };
    let header = ["APPLICATION", "STATE", "ADVICE", "CPU", "MEMORY", "WHY"];
    let mut text = table(header, sorted.iter().take(MOST_LINES).map(line));
    if rows.len() > MOST_LINES {
        text +=
            &format!("... and {} more; --output json gives them all\n", rows.len() - MOST_LINES);
    }
    let total = |counts: fn(&AppStatus) -> bool, verb: &str| {
        let add = |(apps, cpu, memory), row: &AppStatus| {
            (apps + 1, cpu + row.cpu_cores, memory + row.memory_bytes as f64)
        };
        let (apps, cpu, memory) = rows.iter().filter(|row| counts(row)).fold((0, 0.0, 0.0), add);
        (apps > 0).then(|| {
            format!("{apps} of {} {verb} {cpu:.1} cores and {}.\n", rows.len(), gibibytes(memory))
        })
    };
    let groups = rows.iter().filter_map(|row| Some((&row.namespace, row.group.as_ref()?)));
    let members = groups.clone().count();
    let groups = groups.collect::<BTreeSet<_>>().len();
    if groups > 0 {
        let plural = if groups == 1 { "" } else { "s" };
        text += &format!(
            "{members} of {} sleep and wake together, in {groups} group{plural}. A group's \
             CronJobs are suspended while it sleeps.\n",
            rows.len()
        );
    }
    text.extend(total(AppStatus::should_sleep, "should sleep, which would free"));
    text.extend(total(|row| row.is_asleep() && !row.is_stopped(), "asleep, which frees"));
    for Warning { subject, explanation, .. } in warnings(rows) {
        text += &(printable(&format!("Warning for {subject}: {explanation}")) + "\n");
    }
    text
}

fn gibibytes(bytes: f64) -> String {
    format!("{:.1} GiB", bytes / f64::from(1 << 30))
}

#[cfg(test)]
mod tests {
    use jiff::Timestamp;
    use leadsman_control::Period;
    use leadsman_idle::{
        ActivitySource, Config, Memory, Requests, Rule, Scrape, adapter::Publisher, plan,
        sim::World,
    };
    use leadsman_runtime::{Context, Report, Sources};

    use super::*;

    #[test]
    fn the_report_leads_with_what_should_sleep_and_sums_what_that_frees() {
        let start = Timestamp::UNIX_EPOCH;
        let now = Period::minutes(45).after(Timestamp::UNIX_EPOCH);
        let config = Config::new(vec![Rule::new(
            "all",
            Period::minutes(30),
            ActivitySource::Scrape(Scrape::default()),
        )]);
        let mut world = World::new(start, Period::ZERO);
        let used = world.deploy("a", "web", 1, Requests::new(250, 1 << 30));
        world.deploy("b", "web", 3, Requests::new(500, 1 << 30));
        world.tick(start);
        world.tick(now);
        world.visit(&used);
        world.tick(now);
        let plan = plan(&config, &Memory::default(), world.snapshot(), now);
        let context = Context::new(Sources::default());
        let status =
            Publisher::default().publish(&config, &plan, &[], &context, &mut Report::default());
        let expected = "\
APPLICATION  STATE  ADVICE  CPU   MEMORY   WHY
b/web        awake  sleep   1.5   3.0 GiB  No request for 45m, which is more than 30m.
a/web        awake  none    0.25  1.0 GiB  No request for 0s; it sleeps after 30m.
1 of 2 should sleep, which would free 1.5 cores and 3.0 GiB.
";
        assert_eq!(for_people(&status.apps), expected);
    }
}
