//! What `hits` knows, and its metrics.

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use jiff::Timestamp;
use leadsman_idle::log::{Format, Line, Noise, Tally};

use crate::metrics::{Samples, declare};

declare! {
    QUIET = Gauge "leadsman_seconds_since_last_hit" []
        "From `hits`: the time since the last request or lasting connection; before any, since the process started.";
    LINES = Counter "leadsman_hits_lines_total" ["kind"] "From `hits`: lines read, by kind: hit, noise or unreadable.";
    LOG_UP = Gauge "leadsman_hits_log_up" [] "From `hits`: 0 while the log, or the table of connections, cannot be read.";
    UNRECOGNISED = Gauge "leadsman_hits_seconds_since_unrecognised_log" []
        "From `hits`: the time since the last line, for as long as no line at all has been readable.";
    CONNECTIONS = Gauge "leadsman_hits_open_connections" [] "From `hits`: the connections open to --app-port.";
}

pub(super) struct Meter {
    format: Format,
    noise: Noise,
    /// Times are seconds after this, so that a jump of the wall clock ages nothing.
    start: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    tally: Tally,
    last_hit: Option<f64>,
    last_unreadable: Option<f64>,
    log_down: bool,
    /// `Some(None)` if they should be counted and cannot be.
    connections: Option<Option<usize>>,
}

impl Meter {
    pub(super) fn new(format: Format, noise: Noise) -> Self {
        Self { format, noise, start: Instant::now(), state: Mutex::default() }
    }

    pub(super) fn count(&self, line: Line<'_>) {
        let mut state = self.state();
        if let Some(time) = state.tally.count(line, &self.format, &self.noise) {
            let age = Timestamp::now().duration_since(time).as_secs_f64().max(0.0);
            state.hit_at(self.now() - age);
        }
        state.last_unreadable = (state.tally.unreadable == state.tally.lines).then(|| self.now());
    }

    /// Says whether that is a change.
    pub(super) fn set_log_up(&self, up: bool) -> bool {
        std::mem::replace(&mut self.state().log_down, !up) == up
    }

    pub(super) fn set_connections(&self, open: Option<usize>, one_has_lasted: bool) {
        let mut state = self.state();
        state.connections = Some(open);
        if one_has_lasted {
            state.hit_at(self.now());
        }
    }

    pub(super) fn tally(&self) -> Tally {
        self.state().tally
    }

    pub(super) fn samples(&self) -> Samples {
        let state = self.state();
        let mut samples = Samples::default();
        let since = |time: f64| ((self.now() - time) * 1000.0).round() / 1000.0;
        samples.set(&QUIET, &[], since(state.last_hit.unwrap_or(0.0)));
        let Tally { hits, noise, unreadable, .. } = state.tally;
        for (kind, count) in [("hit", hits), ("noise", noise), ("unreadable", unreadable)] {
            samples.set(&LINES, &[kind], count as f64);
        }
        samples.set(&LOG_UP, &[], u8::from(!state.log_down && state.connections != Some(None)));
        state
            .last_unreadable
            .into_iter()
            .for_each(|time| samples.set(&UNRECOGNISED, &[], since(time)));
        state
            .connections
            .flatten()
            .into_iter()
            .for_each(|open| samples.set(&CONNECTIONS, &[], open as f64));
        samples
    }

    fn now(&self) -> f64 {
        self.start.elapsed().as_secs_f64()
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn hit_at(&mut self, time: f64) {
        self.last_hit = Some(self.last_hit.map_or(time, |last| last.max(time)));
    }
}

#[cfg(test)]
mod tests {
    use leadsman_control::Period;

    use super::*;

    fn gauge(meter: &Meter, name: &str) -> Option<f64> {
        let text = String::from_utf8(meter.samples().text()).unwrap();
        text.lines().find_map(|line| line.strip_prefix(name)?.trim().parse().ok())
    }

    #[test]
    fn the_gauge_goes_by_a_hits_own_time_but_never_into_the_future() {
        let meter = Meter::new(Format::default(), Noise::default());
        let log = |time: Timestamp, path| {
            meter.count(Line::Text(&format!(r#"{{"time":"{time}","path":"{path}"}}"#)))
        };
        let hour = Period::minutes(60);
        let now = Timestamp::now();
        meter.count(Line::Text("starting"));
        assert!(gauge(&meter, UNRECOGNISED.name).is_some());
        log(hour.before(now), "/");
        log(now, "/healthz");
        assert!((3599.0..4000.0).contains(&gauge(&meter, QUIET.name).unwrap()));
        assert_eq!(gauge(&meter, UNRECOGNISED.name), None);
        log(hour.after(now), "/");
        assert!((0.0..400.0).contains(&gauge(&meter, QUIET.name).unwrap()));
    }
}
