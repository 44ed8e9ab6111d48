use jiff::Timestamp;
use leadsman_es_scaling::Direction;

use leadsman_runtime::{
    Authority, Context, Reconciler, Report, Runner, Sources, Status, StatusStore,
};

use super::*;
use crate::jobs;

const MARKUP: &str = r#""><script>alert('x')</script>"#;

/// What the demo's jobs say after a few steps.
async fn demo() -> Recommendations {
    let store = StatusStore::announcing(Authority::default(), |_| {});
    let mut simulation = jobs::demo(Timestamp::UNIX_EPOCH, &store);
    for _ in 0..5 {
        simulation.step().await;
    }
    Recommendations::of(&store)
}

fn page(all: &Recommendations, filter: &Filter) -> String {
    let status = ProcessStatus::new(StatusStore::new(Authority::default()));
    render(&status, all, filter, "/metrics").unwrap()
}

/// Puts markup into the history and the sources.
struct Hostile;

impl Status for Hostile {}

impl Reconciler for Hostile {
    const JOB: &'static str = "idle";
    type Config = ();
    type Status = Self;

    async fn reconcile(&mut self, (): &(), context: &Context, report: &mut Report) -> Self {
        report.record(Entry::decision(context.now, MARKUP, "idle", MARKUP));
        report.source(MARKUP, &Err::<(), _>(MARKUP));
        Self
    }
}

#[tokio::test]
async fn text_from_elsewhere_stays_text() {
    let all = demo().await;
    let mut data_set = all.data_sets[0].clone();
    let mut rollout = all.rollouts[0].clone();
    let mut app = all.apps[0].clone();
    let mut finding = all.jvm[0].clone();
    let texts = [
        [&mut data_set.name, &mut data_set.cluster, &mut data_set.explanation],
        [&mut rollout.name, &mut rollout.target, &mut rollout.nodes[0].name],
        [&mut app.namespace, &mut app.name, &mut app.explanation],
        [&mut finding.cluster, &mut finding.message, &mut rollout.explanation],
    ];
    texts.into_iter().flatten().for_each(|text| *text = MARKUP.to_owned());
    let status = ProcessStatus::new(StatusStore::new(Authority::default()));
    status.set_config_errors(Some(MARKUP.to_owned()));
    let mut runner = Runner::new(Hostile, &status.store);
    runner.reconcile(&(), &Context::new(Sources::default())).await;
    let all = Recommendations {
        data_sets: [data_set].into(),
        rollouts: [rollout].into(),
        apps: vec![app; 60].into(),
        jvm: [finding].into(),
        ..status.recommendations()
    };

    let filter = Filter { find: MARKUP.to_owned(), ..Filter::default() };
    let html = render(&status, &all, &filter, "/metrics").unwrap();
    assert!(html.contains("&#60;script&#62;alert") && html.contains("find=%22%3E%3Cscript"));
    assert!(!html.contains("<script>"));
}

#[tokio::test]
async fn ten_thousand_applications_make_a_short_page_that_reaches_each() {
    let model = demo().await.apps[0].clone();
    let app = |n: u64| {
        let mut app = model.clone();
        (app.namespace, app.name, app.seconds_since_last_hit) =
            (format!("user-{n}"), "web".to_owned(), Some(n));
        (app.state, app.recommendation) = ("awake", if n >= 6000 { "sleep" } else { "none" });
        (app.cpu_cores, app.memory_bytes, app.acting) = (0.5, 1 << 30, false);
        app
    };
    let all =
        Recommendations { apps: (0..10_000).map(app).collect(), ..Recommendations::default() };
    let show = |filter: Filter| page(&all, &filter);

    let first = show(Filter::default());
    assert!(first.len() < 30_000, "{}", first.len());
    assert!(first.contains("Put 4000 applications to sleep, freeing 2000 CPU, 4000 GiB"));
    assert!(first.contains(">user-9999/web<") && first.contains("page 1 of 400"));
    assert!(show(Filter { page: usize::MAX, ..Filter::default() }).contains(">user-0/web<"));
    assert!(
        show(Filter { find: " User-77/".to_owned(), ..Filter::default() })
            .contains("<span>1 application<")
    );
    assert!(
        show(Filter { state: "awake".to_owned(), ..Filter::default() })
            .contains("6000 applications, page")
    );
}

#[tokio::test]
async fn advice_is_told_from_action_and_unknown_from_steady() {
    let mut row = demo().await.data_sets[0].clone();
    (row.direction, row.current_nodes, row.nodes, row.waiting) =
        (Direction::Up, Some(18), Some(24), None);
    let show = |row: &leadsman_es_scaling::adapter::DataSetStatus| {
        let data_sets = [row.clone()].into();
        page(&Recommendations { data_sets, ..Recommendations::default() }, &Filter::default())
    };
    for (acting, mood) in [(false, ">would<"), (true, ">doing<")] {
        row.acting = acting;
        assert!(show(&row).contains(mood) && show(&row).contains("up from 18 to 24 nodes"));
    }
    row.direction = Direction::None;
    assert!(show(&row).contains("Nothing needs to change"));
    let red = leadsman_runtime::Attention::new("search", "cluster-red", "It is red.");
    let all = Recommendations {
        data_sets: [row.clone()].into(),
        attention: vec![red],
        ..Recommendations::default()
    };
    let html = page(&all, &Filter::default());
    assert!(html.contains("It is red.") && !html.contains("Nothing needs to change"));
    row.nodes = None;
    assert!(
        show(&row).contains("No advice for") && !show(&row).contains("Nothing needs to change")
    );
}

#[tokio::test]
async fn a_large_rollout_names_its_nodes_and_counts_the_blocked_apart() {
    let mut rollout = demo().await.rollouts[0].clone();
    let node = |n| {
        let mut node = rollout.nodes[0].clone();
        node.name = format!("node-{n}");
        node.phase = leadsman_node_upgrade::Phase::Pending;
        node.blocked = n < 2;
        node
    };
    rollout.nodes = (0..60).map(node).collect();
    let all = Recommendations { rollouts: [rollout].into(), ..Recommendations::default() };
    let html = page(&all, &Filter::default());
    assert!([">2 blocked<", ">58 pending<", ", node-59<"].iter().all(|part| html.contains(part)));
}

#[tokio::test]
async fn what_others_scaled_to_zero_is_not_counted_as_asleep() {
    let mut app = demo().await.apps[0].clone();
    app.state = "asleep";
    app.reason = "scaled-to-zero";
    app.recommendation = "none";
    let filter = Filter::parse("page=&order=size&%ff");
    let apps = [app];
    assert_eq!((Apps::new(&apps, &filter).asleep.apps, apps::state(&apps[0])), (0, "stopped"));
}
