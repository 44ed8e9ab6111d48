use std::fs;

use serde_json::Value;

use crate::{Ended, run};

const STATE: &str = "{nodes: 4, indices: [{name: a, primaries: 2, replicas: 1}],
    scaling: {minReplicas: 2, maxReplicas: 8, maxIndexReplicas: 3, policy: target}}";

/// A day that is busy from 08:00 to 18:00.
fn day() -> String {
    (0..24)
        .map(|hour| {
            format!("2026-03-01 {hour:02}:00,{}\n", if (8..18).contains(&hour) { 400 } else { 50 })
        })
        .collect()
}

fn backtest(flags: &str, trace: impl AsRef<[u8]>) -> Ended {
    let state = tempfile::NamedTempFile::new().unwrap();
    fs::write(&state, STATE).unwrap();
    run(
        &format!("backtest --trace - --node-capacity 100 {} {flags}", state.path().display()),
        trace,
    )
}

#[test]
fn the_json_has_its_fixed_fields_and_the_policy_costs_less_than_static() {
    let ended = backtest("--output json", day());
    let result: Value = serde_json::from_str(&ended.stdout).expect(&ended.stderr);
    let [own, fixed, optimal, _, ups, downs] = [
        "nodeHours",
        "staticNodeHours",
        "optimalNodeHours",
        "minutesOverloaded",
        "scaleUps",
        "scaleDowns",
    ]
    .map(|field| result[field].as_f64().expect(field));
    assert!(optimal < fixed && own < fixed && ups > 0.0 && downs > 0.0, "{result}");
    assert!(
        result["steps"][0]["time"] == "2026-03-01T00:00:00Z" && result["steps"][0]["nodes"] == 4,
        "{result}"
    );
}

#[test]
fn a_spreadsheets_encodings_give_the_same_answer() {
    let clean = backtest("--output json", day()).stdout;
    let windows = [b"Zeit,Gr\xf6\xdfe\n", day().as_bytes()].concat();
    let wide: Vec<u8> =
        format!("\u{feff}{}", day()).encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert!(clean.contains("nodeHours"));
    assert_eq!(
        [windows, wide].map(|trace| backtest("--output json", trace).stdout),
        [clean.clone(), clean]
    );
}

#[test]
fn a_value_that_is_no_number_names_its_line() {
    backtest("", day().replacen(",400", ",many", 1)).is_refusal("line 9");
}

#[test]
fn the_chart_draws_load_capacity_and_overload() {
    let chart = tempfile::NamedTempFile::new().unwrap();
    assert_eq!(backtest(&format!("--chart {}", chart.path().display()), day()).code, Some(0));
    let svg = fs::read_to_string(chart).unwrap().to_lowercase();
    assert!(
        ["<svg", "load", "capacity", "overload", "</svg>"].iter().all(|word| svg.contains(word)),
        "{svg}"
    );
}
