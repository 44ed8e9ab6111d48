use super::*;

fn run_as(run: &mut Run, install: &str) {
    run.world.snapshot_mut().install = Some(install.to_owned());
}

#[test]
fn another_installs_sleeper_is_left_alone() {
    let (mut run, _) = Run::of(["ada"]);
    run_as(&mut run, "blue");
    assert_eq!(run.steps_in(100), "route sleep");
    run_as(&mut run, "green");
    run.world.snapshot_mut().waker = "192.0.2.2".parse().ok();
    assert_eq!((run.steps_in(20), run.verdicts()), ("".into(), "asleep none other-install".into()));
    run.config.rules.clear();
    assert_eq!((run.steps_in(20), run.verdicts()), ("".into(), "".into()));
    run_as(&mut run, "blue");
    assert_eq!(run.steps_in(20), "route wake unroute");
}

#[test]
fn a_sleeper_with_no_name_belongs_to_the_install_that_selects_it() {
    let (mut run, app) = Run::asleep();
    run.world.edit(&app, |workload| workload.size_is_managed = true);
    run_as(&mut run, "blue");
    let rules = std::mem::take(&mut run.config.rules);
    assert_eq!(run.steps_in(20), "");
    run.config.rules = rules;
    assert_eq!(run.steps_in(20), "route adopt release-field");
    run.config.rules.clear();
    assert_eq!(run.steps_in(20), "wake unroute");
}
