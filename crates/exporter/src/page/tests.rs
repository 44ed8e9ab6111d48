use jiff::Timestamp;
use leadsman_es_scaling::Direction;

use super::*;
use crate::{
    engine::Authority,
    jobs::{self, DEMO_STEP, Look, Report},
    recommendations::Rows,
};

const MARKUP: &str = r#""><script>alert('x')</script>"#;

/// What the demo's jobs say after a few looks.
async fn demo() -> Recommendations {
    let mut all = Recommendations::default();
    for mut job in jobs::demo(Timestamp::UNIX_EPOCH) {
        let mut now = Timestamp::UNIX_EPOCH;
        for _ in 0..5 {
            let config = Arc::default();
            let sources = Arc::default();
            all.add(
                job.look(&Look {
                    now,
                    config,
                    sources,
                    told_to_act: true,
                    permit: None,
                    only_look: false,
                })
                .await
                .rows,
            );
            now = DEMO_STEP.after(now);
        }
    }
    all
}

fn board(reports: impl IntoIterator<Item = Report>) -> Board {
    let board = Board::new([], Authority::none(), |_| {});
    reports
        .into_iter()
        .zip(["a", "b", "c", "d", "e"])
        .for_each(|(report, job)| board.publish(job, report));
    board
}

fn page(rows: impl IntoIterator<Item = Rows>, filter: &Filter) -> String {
    render(
        &board(rows.into_iter().map(|rows| Report { rows, ..Report::default() })),
        filter,
        "/metrics",
    )
    .unwrap()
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
    let rows = [
        Rows::DataSets([data_set].into()),
        Rows::Rollouts([rollout].into()),
        Rows::Apps(vec![app; 60].into()),
        Rows::Jvm([finding].into()),
    ];
    let history = vec![Entry::decision(Timestamp::UNIX_EPOCH, MARKUP, "idle", MARKUP)];
    let mut failed = Report { history, ..Report::default() };
    failed.source(MARKUP, &Err::<(), _>(MARKUP));
    let board =
        board(rows.map(|rows| Report { rows, ..Report::default() }).into_iter().chain([failed]));
    board.set_config_errors(Some(MARKUP.to_owned()));

    let html = render(&board, &Filter { find: MARKUP.to_owned(), ..Filter::default() }, "/metrics")
        .unwrap();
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
    let rows = Rows::Apps((0..10_000).map(app).collect());
    let show = |filter: Filter| page([rows.clone()], &filter);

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
    let show = |row: &jobs::scaling::view::DataSetRow| {
        page([Rows::DataSets([row.clone()].into())], &Filter::default())
    };
    for (acting, mood) in [(false, ">would<"), (true, ">doing<")] {
        row.acting = acting;
        assert!(show(&row).contains(mood) && show(&row).contains("up from 18 to 24 nodes"));
    }
    row.direction = Direction::None;
    assert!(show(&row).contains("Nothing needs to change"));
    row.nodes = None;
    assert!(
        show(&row).contains("No advice for") && !show(&row).contains("Nothing needs to change")
    );
}
