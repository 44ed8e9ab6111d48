//! Reads `leadsman hits` in each pod of an application.

use std::net::SocketAddr;

use leadsman_control::Period;

use super::{age::age, http};
use crate::{Activity, App, AppId, Pod};

const QUIET: &str = "leadsman_seconds_since_last_hit";
const LOG_UP: &str = "leadsman_hits_log_up";
const UNREAD: &str = "leadsman_hits_seconds_since_unrecognised_log";

/// The least of its pods' gauges, if every pod gives one.
pub(super) async fn activity(app: &App<'_>, port: u16) -> (AppId, Activity) {
    let mut least = Period::MAX;
    for pod in &app.pods {
        match quiet(pod, port).await {
            Ok(quiet) => least = least.min(quiet),
            Err(cause) => {
                return (
                    app.workload.id.clone(),
                    Activity::Unknown(format!("pod {}: {cause}", pod.name)),
                );
            }
        }
    }
    (app.workload.id.clone(), Activity::Quiet(least))
}

async fn quiet(pod: &Pod, port: u16) -> Result<Period, String> {
    let address = SocketAddr::new(pod.address.ok_or("it has no address yet")?, port);
    match http::get(&address.to_string(), "/metrics").await {
        Ok((status, body)) if status.is_success() => quiet_in(&String::from_utf8_lossy(&body)),
        Ok((status, _)) => Err(format!("port {port}: status {}", status.as_u16())),
        Err(error) => Err(format!("port {port}: {error}")),
    }
}

fn quiet_in(metrics: &str) -> Result<Period, String> {
    let values = |name: &'static str| {
        metrics.lines().filter_map(move |line| {
            let rest = line.strip_prefix(name).filter(|rest| rest.starts_with([' ', '{']))?;
            let value =
                rest.rsplit_once('}').map_or(rest, |(_, value)| value).split_whitespace().next();
            Some(value.and_then(|value| age(value.parse().ok()?)))
        })
    };
    if values(LOG_UP).any(|up| up == Some(Period::ZERO)) {
        return Err("`leadsman hits` cannot read its log".to_owned());
    }
    let quiet =
        values(QUIET).min().flatten().ok_or_else(|| format!("it gives no number for {QUIET}"))?;
    // While no line has ever been understood, any of them may have been a request.
    Ok(values(UNREAD).flatten().fold(quiet, Period::min))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_number_from_a_working_meter_counts() {
        let seconds = |text: String| quiet_in(&text).ok().map(Period::as_secs);
        assert_eq!(seconds(format!("# HELP {QUIET} 1\n{QUIET} 90.5\n{LOG_UP} 1\n")), Some(90));
        assert_eq!(
            seconds(format!("{QUIET}{{a=\"b c\"}} 90 1772356500000\n{QUIET}{{a=\"d\"}} 7\n")),
            Some(7)
        );
        assert_eq!(seconds(format!("{QUIET} 90\n{UNREAD} 4\n")), Some(4));
        for text in [
            "<html>".to_owned(),
            format!("{QUIET} NaN"),
            format!("{QUIET} +Inf"),
            format!("{QUIET}_x 9"),
            format!("{QUIET} 9\n{LOG_UP} 0"),
        ] {
            assert_eq!(seconds(text.clone()), None, "{text}");
        }
    }
}
