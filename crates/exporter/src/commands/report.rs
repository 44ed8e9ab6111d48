//! `leadsman report`

use jiff::Timestamp;
use leadsman_clients::{prometheus::PrometheusClient, without_secrets};
use leadsman_control::Period;
use leadsman_es_scaling::adapter::{SavingsReport, read_savings};
use leadsman_idle::adapter::{Freed, read_freed};
use serde_json::json;
use url::Url;

use crate::{
    failure::{Failure, Outcome},
    output::{OutputFlag, printable, table},
};

const LONGEST: Period = Period::minutes(3 * 366 * 24 * 60);

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    /// The Prometheus server that scrapes Leadsman
    #[arg(long, value_name = "URL", value_parser = leadsman_clients::parse_address)]
    prometheus: Url,
    /// How far back to look
    #[arg(long, value_name = "PERIOD", default_value = "30d")]
    last: Period,
    /// Where that period ends, such as 2026-03-01T00:00Z [default: now]
    #[arg(long, value_name = "TIME")]
    until: Option<Timestamp>,
    /// PromQL label matchers that choose one install of several, such as job="leadsman"
    #[arg(long = "match", value_name = "MATCHERS", default_value = "", hide_default_value = true)]
    matchers: String,
    #[command(flatten)]
    output: OutputFlag,
}

pub(crate) async fn run(args: Args) -> Outcome {
    if !(Period::minutes(1)..=LONGEST).contains(&args.last) {
        return Err(Failure::invalid(format!("--last must be from 1m to {LONGEST}")));
    }
    let end = args.until.unwrap_or_else(Timestamp::now);
    let period = args.last.before(end)..=end;
    let client = PrometheusClient::new(args.prometheus.clone())?;
    let address = without_secrets(&args.prometheus);
    let matchers = args.matchers.trim().trim_start_matches('{').trim_end_matches('}');
    let (data_sets, rules) = futures::try_join!(
        read_savings(&client, matchers, &period),
        read_freed(&client, matchers, &period)
    )
    .map_err(|error| Failure::bad(printable(&format!("{address}: {error}"))))?;
    if data_sets.is_empty() && rules.is_empty() {
        return Err(Failure::bad(format!(
            "{address} has none of Leadsman's counters for those {}. Does it scrape a `leadsman \
             run` that has a data set or an idle rule?",
            args.last
        )));
    }
    let result = json!({"from": period.start(), "to": end, "dataSets": data_sets, "idle": rules});
    args.output.print(&result, || {
        let heading = format!("The {} up to {}.\n", args.last, end.strftime("%F %R UTC"));
        heading + &of_data_sets(&data_sets) + &of_rules(&rules)
    })
}

fn of_data_sets(all: &[SavingsReport]) -> String {
    if all.is_empty() {
        return String::new();
    }
    let amount = |node_hours: f64, money: Option<f64>| match money {
        Some(money) => format!("{} ({})", figure(node_hours), rounded(money, 2)),
        None => figure(node_hours),
    };
    let row = |it: &SavingsReport| {
        [
            it.name.clone(),
            figure(it.savings.hours),
            figure(it.savings.actual_node_hours),
            figure(it.savings.shadow_node_hours),
            amount(it.would_save_node_hours, it.would_save_money),
            figure(it.savings.minutes_at_risk),
            amount(it.saved_node_hours, it.saved_money),
        ]
    };
    let header =
        ["DATA SET", "HOURS SEEN", "ACTUAL", "SHADOW", "WOULD SAVE", "MINUTES AT RISK", "SAVED"];
    format!(
        "\n{}\nAmounts are node-hours, with money in brackets. The shadow is the size that \
         following the advice\nwould have given, and at risk is when that was too small. Saved is \
         what real resizes took off the\nlargest size in the period.\n",
        table(header, all.iter().map(row))
    )
}

fn of_rules(all: &[Freed]) -> String {
    if all.is_empty() {
        return String::new();
    }
    let row = |it: &Freed| {
        let what = it
            .rule
            .as_ref()
            .map_or("idle, but left awake".to_owned(), |it| format!("asleep under {it}"));
        [what, figure(it.cpu_core_hours), figure(it.memory_gibibyte_hours)]
    };
    format!("\n{}", table(["APPLICATIONS", "CORE-HOURS", "GIB-HOURS"], all.iter().map(row)))
}

fn figure(value: f64) -> String {
    rounded(value, if value.abs() < 10.0 { 2 } else { 0 })
}

fn rounded(value: f64, decimals: usize) -> String {
    let text = format!("{value:.decimals$}");
    if text == "-0.00" { "0.00".to_owned() } else { text }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_figure_has_a_sign_only_if_it_has_a_size() {
        let figures = [-0.001, -0.0, -0.01, 12.4].map(super::figure);
        assert_eq!(figures, ["0.00", "0.00", "-0.01", "12"]);
    }
}
