use serde_json::{Value, json};

use crate::run;

const VALID: &str =
    "interval: 30s\nclusters:\n  - name: search\n    uri: http://search.invalid:9200\n";
const WRONG: &str = "intervall: 30s\nclusters:\n  - name: search\n    uri: \
     ftp://search.invalid\n    timeout: soon\n";

#[test]
fn a_valid_file_passes_however_it_was_saved() {
    let comments = "    # a remark\n".repeat(500);
    for text in [
        VALID.to_owned(),
        VALID.replace('\n', "\r\n"),
        format!("\u{feff}{VALID}"),
        format!("---\n{VALID}...\n"),
        VALID.replace("clusters:\n", &format!("clusters:\n{comments}")),
        json!({"clusters": [{"name": "search", "uri": "http://search.invalid"}]}).to_string(),
    ] {
        let ended = run("check-config -", &text);
        assert_eq!((ended.code, ended.stderr.as_str()), (Some(0), ""), "{text:.200}");
    }
}

#[test]
fn every_error_has_its_line_in_text_and_in_json() {
    let ended = run("check-config -", WRONG);
    for error in
        ["-:1: intervall: unknown key; the nearest known one is `interval`", "-:4: ", "-:5: "]
    {
        ended.is_refusal(error);
    }
    let ended = run("check-config - --output json", WRONG);
    let result: Value = serde_json::from_str(&ended.stdout).unwrap();
    let lines: Vec<_> =
        result["errors"].as_array().unwrap().iter().map(|error| &error["line"]).collect();
    assert_eq!(
        (ended.code, json!(lines), &result["valid"]),
        (Some(2), json!([1, 4, 5]), &json!(false))
    );
}

#[test]
fn the_files_of_a_directory_are_joined_and_an_error_names_its_own_file() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    let check = || run(&format!("check-config {}", folder.path().display()), "");
    check().is_refusal("has no .yaml");

    let data_set =
        |name: &str| format!("dataSets:\n  - {{name: {name}, cluster: search, nodes: a}}\n");
    write("platform.yaml", VALID);
    write("shop.YML", &format!("interval: 30s\n{}", data_set("shop")));
    write("team.yaml", &data_set("logs"));
    write(".team.yaml", WRONG);
    write("README.md", "Each team has a file.");
    assert_eq!(check().code, Some(0), "{}", check().stderr);

    write("team.yaml", &data_set("shop"));
    check().is_refusal("team.yaml:2: dataSets[0].name: `shop` is the name of an earlier entry");
    write("team.yaml", "\ninterval: 1m");
    check().is_refusal("team.yaml:2: interval: an earlier file gives it another value");
    write("team.yaml", "dataSets: [");
    check().is_refusal("team.yaml:1: ");
}

#[test]
fn run_and_plan_refuse_the_same_file() {
    for command in ["run", "plan", ""] {
        run(&format!("{command} --config -"), WRONG).is_refusal("-:5: ");
    }
}

#[test]
fn a_file_that_cannot_be_read_is_refused_with_the_cause() {
    run("check-config /no/such.yaml", "").is_refusal("/no/such.yaml: No such file");
    run("check-config -", b"interval: 15s\n# caf\xe9\n").is_refusal("line 2 is not UTF-8");
    run("check-config -", "#".repeat(5 << 20)).is_refusal("limit of 4 MiB");
}

#[test]
fn no_number_overflows() {
    for value in [
        "99999999999999999999s",
        "9223372036854775807d",
        "1e400",
        "-1s",
        ".nan",
        "18446744073709551615",
    ] {
        run("check-config -", format!("interval: {value}")).is_refusal("-:1: ");
    }
}
