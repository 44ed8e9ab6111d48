use super::*;
use crate::{GroupBy, Workload};

fn id(kind: Kind, name: &str) -> AppId {
    AppId::new("ada", kind, name)
}

/// Gives `ada/web` a worker with no Service, a database with a headless one too, and a CronJob.
pub(super) fn add_members(run: &mut Run) {
    run.config.rules[0].group_by = Some(GroupBy::Namespace);
    run.world.deploy("ada", "worker", 1, Requests::default());
    run.world.snapshot_mut().services.pop();
    let db = run.world.deploy("ada", "db", 1, Requests::default());
    run.world.edit(&db, |workload| workload.id.kind = Kind::StatefulSet);
    let snapshot = run.world.snapshot_mut();
    let service = Arc::make_mut(snapshot.services.last_mut().unwrap());
    service.ports[0].name = "postgres".to_owned();
    let headless = crate::Service { name: "db-pods".into(), headless: true, ..service.clone() };
    snapshot.services.push(headless.into());
    let report = Workload::new(id(Kind::CronJob, "report"), 1, Default::default());
    snapshot.cron_jobs.push(report.into());
}

fn group() -> (Run, AppId) {
    let (mut run, [web]) = Run::of(["ada"]);
    add_members(&mut run);
    (run, web)
}

/// The members that are up, each time that changes.
fn stages(run: &mut Run, seconds: u64) -> Vec<String> {
    let mut stages = Vec::new();
    for _ in 0..seconds / 5 {
        run.memory = Memory { routed_since: run.memory.routed_since.clone(), ..Memory::default() };
        run.steps_in(5);
        let Snapshot { workloads, cron_jobs, .. } = run.world.snapshot();
        let up = workloads.iter().chain(cron_jobs).filter(|workload| workload.replicas > 0);
        stages.push(up.map(|workload| &*workload.id.name).collect::<Vec<_>>().join(" "));
    }
    stages.dedup();
    stages
}

#[test]
fn stateful_sets_stop_last_and_start_first() {
    let (mut run, web) = group();
    assert_eq!(stages(&mut run, 200), ["web worker db report", "web worker db", "db", ""]);
    assert_eq!(run.ports().len(), 2);
    run.world.edit(&web, |workload| workload.keep_awake = KeepAwake::Always);
    assert_eq!(stages(&mut run, 200), ["db", "web worker db", "web worker db report"]);
    assert_eq!(run.ports(), [0; 0]);
}

#[test]
fn one_member_that_must_be_awake_keeps_all_awake_and_is_named() {
    let (mut run, _) = group();
    run.world.edit(&id(Kind::CronJob, "report"), |job| job.has_active_job = true);
    assert_eq!(run.steps_in(200), "");
    let plan = plan(&run.config, &run.memory, run.world.snapshot(), at(run.second));
    assert_eq!(
        plan.verdicts[0].reason.to_string(),
        "Its group is kept awake by CronJob report. One of its Jobs is running."
    );
}

#[test]
fn a_wake_of_any_member_at_any_stage_brings_back_the_rest() {
    for seconds in [80, 85, 90, 200] {
        for woken in [id(Kind::Deployment, "web"), id(Kind::StatefulSet, "db")] {
            let (mut run, _) = group();
            run.steps_in(seconds);
            run.world.visit(&woken);
            assert_eq!(stages(&mut run, 40).pop().unwrap(), "web worker db report", "{seconds}");
        }
    }
}

#[test]
fn what_a_person_stopped_stays_stopped() {
    let (mut run, web) = group();
    run.world.edit(&id(Kind::CronJob, "report"), |job| job.replicas = 0);
    run.world.edit(&id(Kind::Deployment, "worker"), |worker| worker.replicas = 0);
    assert_eq!(stages(&mut run, 200), ["web db", "db", ""]);
    run.world.visit(&web);
    assert_eq!(stages(&mut run, 40), ["web db"]);
}

#[test]
fn a_stateful_set_that_never_gets_ready_holds_up_the_rest_for_half_the_timeout() {
    let (mut run, web) = group();
    run.steps_in(200);
    run.world.edit(&web, |workload| workload.keep_awake = KeepAwake::Always);
    assert_eq!(run.steps_in(5), "wake");
    let wakes = |second| {
        let plan = plan(&run.config, &run.memory, run.world.snapshot(), at(second));
        plan.steps.iter().filter(|step| step.name() == "wake").count()
    };
    assert_eq!([wakes(run.second + 149), wakes(run.second + 150)], [0, 2]);
}

#[test]
fn a_label_makes_one_group_for_each_value() {
    let (mut run, web) = group();
    run.config.rules[0].group_by = Some(GroupBy::Label("release".to_owned()));
    for (app, release) in [(&web, "a"), (&id(Kind::Deployment, "worker"), "a")] {
        run.world.edit(app, |it| drop(it.labels.insert("release".into(), release.into())));
    }
    // The database is alone now, so its headless Service counts; and the CronJob is in no group.
    assert_eq!(stages(&mut run, 200).pop().unwrap(), "db report");
}
