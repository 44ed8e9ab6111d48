//! How a command ends badly.

use std::{fmt::Display, process::ExitCode};

pub(crate) type Outcome = Result<(), Failure>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Failure {
    /// Wrong usage, or an invalid configuration or input file. Exit status 2.
    Invalid(String),
    /// The command ran and the answer is bad. Exit status 1. The text is empty if the output has
    /// said why.
    Bad(String),
}

impl Failure {
    pub(crate) fn invalid(cause: impl Display) -> Self {
        Self::Invalid(cause.to_string())
    }

    pub(crate) fn bad(cause: impl Display) -> Self {
        Self::Bad(cause.to_string())
    }

    pub(crate) fn message(&self) -> &str {
        let (Self::Invalid(message) | Self::Bad(message)) = self;
        message
    }

    pub(crate) fn exit_code(&self) -> ExitCode {
        ExitCode::from(if matches!(self, Self::Bad(_)) { 1 } else { 2 })
    }
}

impl From<leadsman_clients::Error> for Failure {
    fn from(error: leadsman_clients::Error) -> Self {
        Self::bad(error)
    }
}
