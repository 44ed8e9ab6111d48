//! Progress on standard error, once a run has proved long.

use std::{
    fmt::Display,
    io::IsTerminal,
    time::{Duration, Instant},
};

const QUIET_START: Duration = Duration::from_secs(1);
const CLEAR_LINE: &str = "\r\x1b[K";

pub(super) struct Progress {
    replays: usize,
    due: Instant,
    on_terminal: bool,
    shown: bool,
}

impl Progress {
    pub(super) fn new(replays: usize) -> Self {
        Self {
            replays,
            due: Instant::now() + QUIET_START,
            on_terminal: std::io::stderr().is_terminal(),
            shown: false,
        }
    }

    pub(super) fn show(&mut self, position: usize, strategy: impl Display, share: f64) {
        if Instant::now() < self.due {
            return;
        }
        let line = format!(
            "Replaying {strategy} ({} of {}): {:.0}%",
            position + 1,
            self.replays,
            100.0 * share
        );
        // A terminal rewrites one line, and a log gets few.
        let (before, after, pause) =
            if self.on_terminal { (CLEAR_LINE, "", 100) } else { ("", "\n", 5000) };
        eprint!("{before}{line}{after}");
        (self.due, self.shown) = (Instant::now() + Duration::from_millis(pause), true);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.shown && self.on_terminal {
            eprint!("{CLEAR_LINE}");
        }
    }
}
