use super::*;

/// Under light load, with nothing to delay a shrink.
fn moves(policy: &str, from: &str, minutes: u32, campaigns: Value) -> Vec<String> {
    let mut bench = Bench::new(shop(
        json!({"policy": policy, "timeZone": "Europe/Berlin", "campaigns": campaigns,
        "scaleDownThresholdDurationSeconds": 0, "scaleDownCooldownSeconds": 0}),
    ));
    let start = from.parse().unwrap();
    bench.now = start;
    let time = |reconcile: u32| Period::minutes(reconcile.into()).after(start).strftime("%a %R");
    bench
        .moves(minutes, |it| it.under(1.0))
        .into_iter()
        .map(|(reconcile, nodes)| format!("{} {nodes}", time(reconcile)))
        .collect()
}

#[test]
fn under_every_policy_the_nodes_are_asked_for_a_start_delay_early() {
    let sale = json!([
        {
            "name": "sale", "from": "2026-03-03T12:00+03:00", "to": "2026-03-03T11:00",
            "minReplicas": 20,
        },
    ]);
    for policy in ["ladder", "target", "forecast"] {
        assert_eq!(
            moves(policy, "2026-03-02T00:00Z", 2880, sale.clone()),
            ["Tue 08:50 24", "Tue 10:00 18"],
            "{policy}"
        );
    }
}

#[test]
fn a_recurring_campaign_keeps_local_time_over_a_clock_change() {
    let nights = json!([
        {
            "name": "nights", "days": ["fri", "sun"], "from": "23:00", "to": "01:00",
            "minReplicas": 36,
        },
    ]);
    assert_eq!(
        moves("target", "2026-03-27T00:00Z", 5 * 1440, nights),
        ["Fri 21:50 36", "Sat 00:00 18", "Sun 20:50 36", "Sun 23:00 18"]
    );
}

#[test]
fn the_highest_floor_counts_and_may_lie_above_the_top_rung() {
    let both = json!([
        {"name": "day", "from": "09:00", "to": "17:00", "timeZone": "UTC", "minReplicas": 24},
        {"name": "noon", "from": "12:00", "to": "13:00", "timeZone": "UTC", "minReplicas": 60},
    ]);
    assert_eq!(
        moves("target", "2026-03-02T00:00Z", 1440, both),
        ["Mon 08:50 24", "Mon 11:50 60", "Mon 13:00 24", "Mon 17:00 18"]
    );
}

#[test]
fn a_campaign_needs_no_cpu_figure_and_sets_no_ceiling() {
    let always = json!([{"name": "always", "from": "00:00", "to": "24:00", "minReplicas": 24}]);
    let mut bench = Bench::new(shop(json!({"policy": "target", "campaigns": always})));
    assert_eq!(bench.reconcile(CpuSample::default()).nodes, Nodes(24));
    assert_eq!(bench.under(20.0).nodes, Nodes(36));
}
