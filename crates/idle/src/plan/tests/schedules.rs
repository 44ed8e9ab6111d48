use super::*;
use crate::ActivitySource;

/// It sleeps from the second minute to the twentieth, and has no source.
fn scheduled() -> (Run, AppId) {
    let (mut run, [app]) = Run::of(["ada"]);
    let rule = &mut run.config.rules[0];
    rule.sleep_during = serde_json::from_str(r#"[{"from": "12:02", "to": "12:20"}]"#).unwrap();
    rule.activity = ActivitySource::None;
    rule.idle_after = Period::minutes(7);
    (run, app)
}

/// The simulated source would report each start as a request.
fn steps_in(run: &mut Run, seconds: u64) -> String {
    let mut names = Vec::new();
    for _ in 0..seconds / 5 {
        run.second += 5;
        run.world.tick(at(run.second));
        run.world.snapshot_mut().activity.clear();
        let snapshot = run.world.snapshot().clone();
        let plan = plan(&run.config, &run.memory, &snapshot, at(run.second));
        names.extend(plan.steps.iter().filter(|step| run.world.apply(step)).map(Action::name));
        run.memory = plan.memory;
    }
    names.join(" ")
}

#[test]
fn it_sleeps_for_the_window_and_a_request_wakes_it_for_a_while() {
    let (mut run, app) = scheduled();
    assert_eq!(steps_in(&mut run, 110), "");
    assert_eq!(run.verdicts(), "awake none outside-sleep-window");
    assert_eq!(steps_in(&mut run, 20), "route sleep");
    assert_eq!(run.world.visit(&app), Visit::Woke);
    assert_eq!(steps_in(&mut run, 420), "unroute");
    assert_eq!(steps_in(&mut run, 600), "route sleep");
    assert_eq!(steps_in(&mut run, 100), "wake unroute");
}

#[test]
fn a_deploy_in_the_window_gets_that_while_too() {
    let (mut run, app) = scheduled();
    steps_in(&mut run, 200);
    run.world.edit(&app, |workload| workload.replicas = 2);
    assert_eq!(steps_in(&mut run, 400), "wake unroute");
    assert_eq!(run.world.snapshot().pods.len(), 2);
}

#[test]
fn a_workload_with_no_service_sleeps_by_the_clock() {
    let (mut run, _) = scheduled();
    run.world.snapshot_mut().services.clear();
    assert_eq!(steps_in(&mut run, 1300), "sleep wake");
}

#[test]
fn known_use_outweighs_the_window() {
    let (mut run, app) = scheduled();
    run.config.rules[0].activity = config().rules.remove(0).activity;
    run.steps_in(100);
    run.world.visit(&app);
    assert_eq!((run.steps_in(400), run.verdicts()), ("".into(), "awake none in-use".into()));
}
