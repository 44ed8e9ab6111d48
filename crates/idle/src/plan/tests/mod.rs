mod groups;
mod installs;
mod schedules;

use std::sync::Arc;

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::{
    Activity, Backend, Busy, KeepAwake, PortRange, Record, Requests, WakeBy,
    fixtures::*,
    sim::{Visit, World, checker::Checker},
};

/// The planner acting on a world, with a plan every five seconds.
struct Run {
    config: Config,
    world: World,
    memory: Memory,
    second: u64,
    checker: Checker,
}

impl Run {
    fn of<const N: usize>(namespaces: [&str; N]) -> (Self, [AppId; N]) {
        let (world, apps) = world(namespaces);
        let checker = Checker::default();
        (Self { config: config(), world, memory: Memory::default(), second: 5, checker }, apps)
    }

    fn asleep() -> (Self, AppId) {
        let (mut run, [app]) = Self::of(["ada"]);
        assert_eq!(run.steps_in(100), "route sleep");
        (run, app)
    }

    fn steps_in(&mut self, seconds: u64) -> String {
        let mut names = Vec::new();
        for _ in 0..seconds / 5 {
            self.second += 5;
            self.world.tick(at(self.second));
            let snapshot = self.world.snapshot().clone();
            let plan = plan(&self.config, &self.memory, &snapshot, at(self.second));
            assert!(plan.steps.iter().all(|step| self.world.apply(step)));
            assert_eq!(self.checker.check(&snapshot, &self.world, &self.config), Ok(()));
            names.extend(plan.steps.iter().map(Action::name));
            self.memory = plan.memory;
        }
        names.join(" ")
    }

    fn verdicts(&self) -> String {
        let plan = plan(&self.config, &self.memory, self.world.snapshot(), at(self.second));
        let each = plan
            .verdicts
            .iter()
            .map(|one| format!("{} {} {}", one.state, one.recommendation, one.reason.code()));
        each.collect::<Vec<_>>().join(", ")
    }

    fn ports(&self) -> Vec<u16> {
        self.world
            .snapshot()
            .routes
            .iter()
            .flat_map(|route| route.ports.iter().map(|(_, port)| *port))
            .collect()
    }
}

#[test]
fn an_unused_application_sleeps_and_a_request_restores_its_size() {
    let (mut run, [app]) = Run::of(["ada"]);
    run.world.edit(&app, |workload| workload.replicas = 3);
    assert_eq!(run.steps_in(65), "");
    assert_eq!((run.steps_in(10).as_str(), run.verdicts().as_str()), ("route", "awake sleep idle"));
    assert_eq!(
        (run.steps_in(600).as_str(), run.verdicts().as_str()),
        ("sleep", "asleep none asleep")
    );
    let plan = plan(&run.config, &run.memory, run.world.snapshot(), at(run.second));
    assert_eq!(plan.verdicts[0].requests, Requests::new(1500, 3 << 30));

    assert_eq!([(); 2].map(|()| run.world.visit(&app)), [Visit::Woke, Visit::Held]);
    assert_eq!((run.steps_in(5).as_str(), run.verdicts().as_str()), ("", "waking none waking"));
    assert_eq!(run.steps_in(60), "unroute");
    assert_eq!(run.world.snapshot().pods.len(), 3);
}

#[test]
fn a_request_between_route_and_sleep_calls_the_sleep_off() {
    let (mut run, [app]) = Run::of(["ada"]);
    assert_eq!(run.steps_in(65), "route");
    assert_eq!(run.world.visit(&app), Visit::Served);
    assert_eq!(run.steps_in(60), "unroute");
}

#[test]
fn each_reason_to_stay_awake_is_named() {
    type Change = fn(&mut Run, &AppId);
    fn service(run: &mut Run) -> &mut crate::Service {
        Arc::make_mut(&mut run.world.snapshot_mut().services[0])
    }
    let cases: [(&str, Change); 19] = [
        ("activity-unknown", |run, _| run.world.snapshot_mut().activity.clear()),
        ("in-use", |run, app| {
            run.world
                .snapshot_mut()
                .activity
                .insert(app.clone(), Activity::Quiet(Period::seconds(60)));
        }),
        ("recently-started", |run, _| {
            Arc::make_mut(&mut run.world.snapshot_mut().pods[0]).created = at(90)
        }),
        ("not-ready", |run, _| run.world.snapshot_mut().pods.clear()),
        ("cpu-unknown", |run, _| run.config.rules[0].busy = Some(Busy::above("200m"))),
        ("keep-awake-annotation", |run, app| {
            run.world.edit(app, |it| it.keep_awake = KeepAwake::decode("yes"))
        }),
        ("keep-awake-window", |run, _| {
            run.config.rules[0].keep_awake =
                serde_json::from_str(r#"[{"from": "9:00", "to": "17:00"}]"#).unwrap();
        }),
        ("autoscaler", |run, app| {
            drop(run.world.snapshot_mut().autoscalers.insert(app.clone(), "web".into()))
        }),
        ("autoscaler", |run, app| {
            run.config.rules[0].sleep_autoscaled = true;
            run.world.snapshot_mut().autoscalers.insert(app.clone(), "keda-hpa-web".into());
            run.world.snapshot_mut().autoscaled_from_zero.insert(app.clone());
        }),
        ("controlled-by-operator", |run, app| {
            run.world.edit(app, |it| it.operator = Some("Grafana main".into()))
        }),
        ("in-use", |run, app| run.world.edit(app, |it| it.idle_after = Some(Period::minutes(2)))),
        ("would-lose-volumes", |run, app| run.world.edit(app, |it| it.loses_volumes = true)),
        ("cannot-be-woken", |run, _| run.world.snapshot_mut().services.clear()),
        ("cannot-be-woken", |run, _| {
            run.world.snapshot_mut().waker = run.world.snapshot().pods[0].address
        }),
        ("cannot-be-woken", |run, _| service(run).headless = true),
        ("cannot-be-woken", |run, _| service(run).ipv6 = true),
        ("cannot-be-woken", |run, _| service(run).ports[0].protocol = Some("UDP".into())),
        ("cannot-be-woken", |run, _| run.config.rules[0].wake_by = WakeBy::ErrorBackend),
        ("cannot-be-woken", |run, _| {
            let canary = run.world.deploy("ada", "canary", 1, Requests::default());
            run.world.edit(&canary, |it| drop(it.pod_labels.insert("app".into(), "web".into())));
        }),
    ];
    for (at_case, (code, change)) in cases.into_iter().enumerate() {
        let (mut run, [app]) = Run::of(["ada"]);
        run.second = 100;
        run.world.tick(at(100));
        assert_eq!(run.verdicts(), "awake sleep idle");
        change(&mut run, &app);
        assert!(
            run.verdicts().starts_with(&format!("awake none {code}")),
            "{at_case}: {}",
            run.verdicts()
        );
    }
}

#[test]
fn a_burst_of_cpu_counts_as_a_request_would() {
    let (mut run, [app]) = Run::of(["ada"]);
    run.config.rules[0].busy = Some(Busy::above("200m"));
    run.world.snapshot_mut().millicores.insert(app.clone(), 201);
    assert_eq!(run.steps_in(100), "");
    run.world.snapshot_mut().millicores.insert(app, 200);
    assert_eq!((run.steps_in(60).as_str(), run.verdicts().as_str()), ("", "awake none busy"));
    assert_eq!(run.steps_in(15), "route sleep");
}

#[test]
fn no_sleeper_is_stranded() {
    let changes: [fn(&mut Run, &AppId); 5] = [
        |run, app| {
            run.config.rules[0].idle_after = Period::minutes(60);
            run.world.edit(app, |it| it.template += 1);
        },
        |run, _| run.config.rules.clear(),
        |run, _| drop(run.world.snapshot_mut().namespaces.insert("ada".into(), Arc::default())),
        |run, _| run.world.snapshot_mut().services.clear(),
        |run, app| run.world.edit(app, |it| it.keep_awake = KeepAwake::Until(at(1000))),
    ];
    for change in changes {
        let (mut run, app) = Run::asleep();
        change(&mut run, &app);
        assert_eq!(run.steps_in(300), "wake unroute");
    }
}

#[test]
fn an_application_that_no_rule_selects_is_left_without_a_record() {
    let (mut run, _) = Run::asleep();
    run.config.rules.clear();
    assert_eq!(run.steps_in(400), "wake unroute forget");
}

#[test]
fn a_persons_scaling_stands() {
    let (mut run, app) = Run::asleep();
    run.world.edit(&app, |workload| workload.replicas = 2);
    assert_eq!(run.steps_in(20), "forget unroute");
    run.world.edit(&app, |workload| workload.replicas = 0);
    assert_eq!(
        (run.steps_in(100).as_str(), run.verdicts().as_str()),
        ("", "asleep none scaled-to-zero")
    );
    assert_eq!(run.world.visit(&app), Visit::Refused);
}

#[test]
fn an_unreadable_record_stops_every_write_for_its_application() {
    let (mut run, app) = Run::asleep();
    run.world
        .edit(&app, |workload| workload.record = Record::decode(r#"{"version": 9}"#).map(Some));
    run.config.rules.clear();
    assert_eq!(
        (run.steps_in(100).as_str(), run.verdicts().as_str()),
        ("", "asleep none unreadable-state")
    );
}

#[test]
fn a_wake_that_outlasts_its_timeout_has_failed() {
    let (mut run, app) = Run::asleep();
    run.world.visit(&app);
    run.steps_in(5);
    run.second += 300;
    assert_eq!(run.verdicts(), "waking none wake-failed");
}

#[test]
fn a_restart_long_after_a_wake_is_no_failed_wake() {
    let (mut run, app) = Run::asleep();
    run.config.rules[0].idle_after = Period::minutes(60);
    run.world.visit(&app);
    assert_eq!(run.steps_in(400), "unroute forget");
    run.world.snapshot_mut().pods.clear();
    assert_eq!(run.verdicts(), "awake none not-ready");
}

#[test]
fn the_route_stays_until_kubernetes_lists_a_pod() {
    let (mut run, app) = Run::asleep();
    run.world.snapshot_mut().unserved.insert(("ada".into(), "web".into()));
    run.world.visit(&app);
    assert_eq!(run.steps_in(30), "");
    run.world.snapshot_mut().unserved.clear();
    assert_eq!(run.steps_in(5), "unroute");
}

#[test]
fn the_error_backend_needs_no_route_and_no_address() {
    let (mut run, _) = Run::of(["ada"]);
    run.world.snapshot_mut().waker = None;
    assert_eq!((run.steps_in(100).as_str(), run.verdicts().as_str()), ("", "awake sleep idle"));
    run.config.rules[0].wake_by = WakeBy::ErrorBackend;
    run.world.snapshot_mut().backends.push(Backend::new("ada", "web", "").into());
    assert_eq!(run.steps_in(100), "sleep");
}

#[test]
fn a_route_follows_the_waker_and_leaves_a_port_that_will_not_open() {
    let (mut run, _) = Run::asleep();
    let before = run.ports();
    (run.memory, run.world.snapshot_mut().waker) = (Memory::default(), "192.0.2.2".parse().ok());
    assert_eq!((run.steps_in(20).as_str(), &run.ports()), ("route", &before));
    run.memory.avoid_port(before[0], at(run.second));
    assert_eq!(run.steps_in(20), "route");
    assert_ne!(run.ports(), before);
}

#[test]
fn a_freed_port_rests_before_another_gets_it() {
    let (mut run, [ada, _]) = Run::of(["ada", "bob"]);
    run.config.waker.ports = PortRange(20_000..=20_000);
    assert_eq!(run.steps_in(100), "route sleep");
    assert_eq!(run.verdicts(), "asleep none asleep, awake none cannot-be-woken");
    run.world.edit(&ada, |workload| workload.keep_awake = KeepAwake::Always);
    assert_eq!(run.steps_in(600), "wake unroute forget");
    assert_eq!(run.steps_in(60), "route sleep");
}

#[test]
fn a_route_that_claims_anothers_port_is_moved() {
    let (mut run, _) = Run::of(["ada", "bob"]);
    run.steps_in(100);
    let bobs = run.ports()[1];
    Arc::make_mut(&mut run.world.snapshot_mut().routes[0]).ports[0].1 = bobs;
    assert_eq!(run.steps_in(20), "route");
    assert_eq!(run.ports().iter().filter(|port| **port == bobs).count(), 1);
    assert_eq!(run.world.snapshot().routes[0].namespace, "bob");
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), cases: 64, ..ProptestConfig::default()
    })]

    /// Writes are lost, the process restarts, and visitors come at any moment.
    #[test]
    fn no_crash_loses_a_request_or_a_size(
        events in prop::collection::vec((0..40u8, any::<u8>()), 150),
        with_group: bool,
    ) {
        let (mut run, apps) = Run::of(["ada", "bob", "cy"]);
        if with_group {
            groups::add_members(&mut run);
        }
        run.config.waker.ports = PortRange(20_000..=20_004);
        run.config.rules[0].idle_after = Period::seconds(10);
        for (event, lost) in events {
            run.second += 5;
            run.world.tick(at(run.second));
            let snapshot = run.world.snapshot().clone();
            let plan = plan(&run.config, &run.memory, &snapshot, at(run.second));
            let made = plan.steps.iter().zip(0..).filter(|(_, bit)| lost >> (bit % 8) & 1 == 0);
            made.for_each(|(step, _)| _ = run.world.apply(step));
            prop_assert_eq!(run.checker.check(&snapshot, &run.world, &run.config), Ok(()));
            run.memory = if event == 39 { Memory::default() } else { plan.memory };
            if let Some(app) = apps.get(usize::from(event)) {
                prop_assert_ne!(run.world.visit(app), Visit::Refused);
            }
        }
        run.config.rules.clear();
        run.steps_in(30);
        let Snapshot { workloads, cron_jobs, .. } = run.world.snapshot();
        prop_assert!(workloads.iter().chain(cron_jobs).all(|workload| workload.replicas == 1));
        prop_assert_eq!(run.ports(), Vec::<u16>::new());
    }
}

#[test]
fn the_checker_catches_a_planner_that_breaks_a_promise() {
    type Fault = fn(&mut Run, &AppId);
    fn sleep(run: &mut Run, app: &AppId) {
        let workloads = run.world.snapshot().workloads.clone();
        run.world.apply(&Action::Sleep(workloads.iter().find(|it| it.id == *app).unwrap()));
    }
    let faults: [(&str, Fault); 5] = [
        ("no route", |run, app| {
            run.world.snapshot_mut().routes.clear();
            sleep(run, app);
        }),
        ("in use", |run, app| {
            run.world.visit(app);
            sleep(run, app);
        }),
        ("size", |run, app| run.world.edit(app, |workload| workload.replicas = 0)),
        ("still runs", |run, _| sleep(run, &AppId::new("ada", Kind::StatefulSet, "db"))),
        ("share a port", |run, _| {
            let port = run.ports()[1];
            Arc::make_mut(&mut run.world.snapshot_mut().routes[0]).ports[0].1 = port;
        }),
    ];
    for (complaint, fault) in faults {
        let (mut run, [app]) = Run::of(["ada"]);
        groups::add_members(&mut run);
        while run.ports().is_empty() {
            run.steps_in(5);
        }
        let before = run.world.snapshot().clone();
        fault(&mut run, &app);
        let found = run.checker.check(&before, &run.world, &run.config).unwrap_err();
        assert!(found.contains(complaint), "{complaint}: {found}");
    }
}

#[test]
fn what_sends_traffic_straight_to_pods_keeps_them_awake() {
    let verdict = |controller: &str, change: fn(&mut crate::Service, &mut Backend)| {
        let (mut run, _) = Run::of(["ada"]);
        let snapshot = run.world.snapshot_mut();
        let mut backend = Backend::new("ada", "web", "");
        change(Arc::make_mut(&mut snapshot.services[0]), &mut backend);
        snapshot.ingress_controllers.insert(String::new(), controller.to_owned());
        snapshot.backends.push(backend.into());
        run.steps_in(100);
        run.verdicts()
    };
    let refused = "awake none cannot-be-woken";
    let asleep = "asleep none asleep";
    assert_eq!(verdict("nginx.org/ingress-controller", |_, _| {}), refused);
    assert_eq!(verdict("nginx.org/ingress-controller", |_, to| to.uses_cluster_ip = true), asleep);
    assert_eq!(verdict("ingress.k8s.aws/alb", |_, _| {}), refused);
    assert_eq!(verdict("ingress.k8s.aws/alb", |it, _| it.has_node_ports = true), asleep);
    assert_eq!(verdict("", |it, _| it.neg_for_ingress = true), refused);
    assert_eq!(verdict("traefik.io/ingress-controller", |it, _| it.neg_for_ingress = true), asleep);
}

#[test]
fn any_tcp_port_gets_a_route_unless_it_is_ignored() {
    let (mut run, [app]) = Run::of(["ada"]);
    let port = |name, number| crate::ServicePort::new(name, number, TargetPort::Number(number));
    let dns = crate::ServicePort { protocol: Some("UDP".into()), ..port("dns", 53) };
    Arc::make_mut(&mut run.world.snapshot_mut().services[0]).ports =
        vec![port("postgres", 5432), port("metrics", 9187), dns];
    run.config.rules[0].ignore_ports = vec!["metrics".into(), "53".into()];
    run.config.rules[0].sleep_autoscaled = true;
    run.world.snapshot_mut().autoscalers.insert(app, "web".into());
    assert_eq!(run.steps_in(100), "route sleep");
    assert_eq!(run.world.snapshot().routes[0].ports, [("postgres".to_owned(), run.ports()[0])]);
}
