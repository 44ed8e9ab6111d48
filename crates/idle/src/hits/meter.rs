use std::{
    collections::BTreeMap,
    sync::{Mutex, MutexGuard, PoisonError},
    time::Instant,
};

use jiff::Timestamp;
use leadsman_runtime::metrics::Samples;

use super::metrics::{CONNECTIONS, LINES, LOG_UP, QUIET, UNRECOGNISED};
use crate::log::{self, Format, Line, Noise, Tally};

/// Explaining a line costs more than reading it, and a log's first lines tell enough.
const MOST_EXPLAINED_LINES: u64 = 1000;

/// What one application's log and connections have shown. Share it between the threads that feed it
/// and the one that serves its metrics.
#[derive(Debug)]
pub struct Meter {
    format: Format,
    noise: Noise,
    /// Times are seconds after this, so that a jump of the wall clock ages nothing.
    start: Instant,
    state: Mutex<State>,
}

#[derive(Debug, Default)]
struct State {
    tally: Tally,
    last_hit: Option<f64>,
    /// Only for as long as no line has been readable.
    last_unreadable: Option<f64>,
    /// How many of the first lines were unreadable for each cause.
    causes: BTreeMap<String, u64>,
    log_down: bool,
    connections: Connections,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum Connections {
    #[default]
    NotWatched,
    Unknown,
    Open(usize),
}

impl Meter {
    /// The application counts as last used now, until the log shows a hit.
    pub fn new(format: Format, noise: Noise) -> Self {
        Self { format, noise, start: Instant::now(), state: Mutex::default() }
    }

    /// Takes in one line.
    pub fn count(&self, line: Line<'_>) {
        let mut state = self.state();
        let unreadable = state.tally.unreadable;
        if let Some(hit) = state.tally.count_entry(line, &self.format, &self.noise) {
            let now = Timestamp::now();
            let age = now.duration_since(hit.time_when_read_at(now)).as_secs_f64();
            state.hit_at(self.now() - age);
        } else if state.tally.unreadable > unreadable
            && let Line::Text(text) = line
            && log::unparsed_use(text, &self.noise) == Some(true)
        {
            state.hit_at(self.now());
        }
        let none_readable = state.tally.unreadable == state.tally.lines;
        state.last_unreadable = none_readable.then(|| self.now());
        if none_readable && state.tally.lines <= MOST_EXPLAINED_LINES {
            *state.causes.entry(self.format.why_unreadable(line)).or_default() += 1;
        }
    }

    /// The counts so far.
    pub fn tally(&self) -> Tally {
        self.state().tally
    }

    /// If there have been lines and none was readable, the commonest cause and what to do.
    pub fn why_unreadable(&self) -> Option<String> {
        let state = self.state();
        state.last_unreadable?;
        let (cause, _) = state.causes.iter().max_by_key(|(_, count)| **count)?;
        Some(format!("no line of the log is readable; most often, {cause}"))
    }

    /// The values of its [metrics](super::metrics).
    pub fn samples(&self) -> Samples {
        let state = self.state();
        let mut samples = Samples::default();
        let since = |time: f64| ((self.now() - time) * 1000.0).round() / 1000.0;
        samples.set(&QUIET, &[], since(state.last_hit.unwrap_or(0.0)));
        let Tally { hits, noise, unreadable, .. } = state.tally;
        for (kind, count) in [("hit", hits), ("noise", noise), ("unreadable", unreadable)] {
            samples.set(&LINES, &[kind], count as f64);
        }
        let is_up = !state.log_down && state.connections != Connections::Unknown;
        samples.set(&LOG_UP, &[], u8::from(is_up));
        if let Some(time) = state.last_unreadable {
            samples.set(&UNRECOGNISED, &[], since(time));
        }
        if let Connections::Open(count) = state.connections {
            samples.set(&CONNECTIONS, &[], count as f64);
        }
        samples
    }

    /// Says whether that is a change.
    pub(super) fn set_log_up(&self, up: bool) -> bool {
        std::mem::replace(&mut self.state().log_down, !up) == up
    }

    pub(super) fn set_connections(&self, connections: Connections, one_has_lasted: bool) {
        let mut state = self.state();
        state.connections = connections;
        if one_has_lasted {
            state.hit_at(self.now());
        }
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

    fn log(meter: &Meter, time: impl std::fmt::Display, path: &str) {
        meter.count(Line::Text(&format!(r#"{{"time":"{time}","path":"{path}"}}"#)));
    }

    #[test]
    fn a_request_that_cannot_be_parsed_is_a_hit_now() {
        let meter = Meter::new(Format::default(), Noise::default());
        log(&meter, Period::minutes(60).before(Timestamp::now()), "/");
        meter.count(Line::Text("GET /healthz took 1ms"));
        assert!(gauge(&meter, QUIET.name) > Some(3000.0));
        meter.count(Line::Text("GET /cart took 3ms"));
        assert!(gauge(&meter, QUIET.name) < Some(3000.0));
    }

    #[test]
    fn the_gauge_goes_by_a_hits_own_time_but_never_into_the_future() {
        let meter = Meter::new(Format::default(), Noise::default());
        let hour = Period::minutes(60);
        let now = Timestamp::now();
        meter.count(Line::Text("starting"));
        assert!(gauge(&meter, UNRECOGNISED.name).is_some());
        log(&meter, hour.before(now), "/");
        log(&meter, now, "/healthz");
        assert!((3599.0..4000.0).contains(&gauge(&meter, QUIET.name).unwrap()));
        assert_eq!(gauge(&meter, UNRECOGNISED.name), None);
        log(&meter, hour.after(now), "/");
        assert!((0.0..400.0).contains(&gauge(&meter, QUIET.name).unwrap()));
    }

    #[test]
    fn a_server_in_a_zone_behind_ours_does_not_seem_idle() {
        let meter = Meter::new(Format::default(), Noise::default());
        log(&meter, Period::minutes(480).before(Timestamp::now()).strftime("%F %T"), "/");
        assert_eq!(meter.tally().hits, 1);
        assert!(gauge(&meter, QUIET.name).unwrap() < 400.0);
    }

    #[test]
    fn the_commonest_cause_is_told_until_a_line_is_read() {
        let meter = Meter::new(Format::default(), Noise::default());
        assert_eq!(meter.why_unreadable(), None);
        meter.read_to_end(&b"starting\n{\"path\":\"/a\"}\n{\"path\":\"/b\"}\n"[..]).unwrap();
        assert!(meter.why_unreadable().unwrap().contains("JSON with no readable time"));
        log(&meter, Timestamp::now(), "/healthz");
        assert_eq!(meter.why_unreadable(), None);
    }
}
