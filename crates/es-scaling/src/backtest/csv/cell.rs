use crate::backtest::trace::TraceError;

/// The text of a time or a load, and its line.
#[derive(Clone, Copy)]
pub(super) struct Cell<'a> {
    pub line: u64,
    pub text: &'a str,
}

impl Cell<'_> {
    /// An error that reads `SUBJECT "text" PROBLEM`.
    pub fn error(self, subject: &str, problem: &str) -> TraceError {
        let message = format!("{subject} {} {problem}", quoted(self.text));
        TraceError::at(self.line, message.trim_start())
    }
}

/// A cell for a message: short, and with nothing that steers a terminal.
pub(super) fn quoted(text: &str) -> String {
    format!("{:?}", text.chars().take(60).collect::<String>())
}
