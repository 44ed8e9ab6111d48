use std::time::Duration;

use leadsman_control::Revoked;

/// Why a request failed, in one plain line that holds no secret.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Credentials, certificates or the kubeconfig cannot be used.
    #[error("{0}")]
    Setup(String),
    /// No connection, or one that broke. A write may or may not have happened.
    #[error("connection failed: {0}")]
    Unreachable(String),
    /// No whole answer in time. A write may or may not have happened.
    #[error("no answer within {0:?}")]
    Timeout(Duration),
    /// The server, or a proxy before it, said no.
    #[error("refused with status {status}: {message}")]
    Refused {
        /// The HTTP status.
        status: u16,
        /// The server's reason, shortened.
        message: String,
    },
    /// The answer is not what was asked for.
    #[error("unusable reply: {0}")]
    BadReply(String),
    /// A watch cache is not known to be current.
    #[error("{0}")]
    Stale(String),
    /// Stored state that is corrupt or from a newer release. It is left as it is.
    #[error("{0}")]
    UnusableState(String),
    /// The permit ended before the write was sent.
    #[error(transparent)]
    Revoked(#[from] Revoked),
}

impl Error {
    /// The HTTP status of a refusal.
    pub fn status(&self) -> Option<u16> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether the object does not exist.
    pub fn is_not_found(&self) -> bool {
        self.status() == Some(404)
    }

    /// Whether a precondition failed, or the object exists already.
    pub fn is_conflict(&self) -> bool {
        self.status() == Some(409)
    }

    /// A refusal. A proxy's page is never quoted, since it may echo the request's credentials.
    pub(crate) fn refused(status: u16, reason: Option<&str>) -> Self {
        let standard =
            || http::StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
        let reason = reason.or_else(standard).unwrap_or("no reason given");
        Self::Refused { status, message: one_line(reason) }
    }

    /// The innermost cause says most, and unlike the outer ones it does not repeat the URL.
    pub(crate) fn unreachable(error: &(dyn std::error::Error + 'static)) -> Self {
        Self::Unreachable(root_cause(error))
    }

    pub(crate) fn bad_reply(cause: impl ToString) -> Self {
        Self::BadReply(one_line(&cause.to_string()))
    }

    pub(crate) fn html_page() -> Self {
        Self::bad_reply("it is an HTML page, not JSON; is a proxy in the way?")
    }

    pub(crate) fn too_large(limit: usize) -> Self {
        Self::BadReply(format!("it is larger than the limit of {} MiB", limit >> 20))
    }
}

pub(crate) fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let innermost =
        std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error);
    one_line(&innermost.to_string())
}

pub(crate) fn one_line(text: &str) -> String {
    text.chars().take(400).map(|c| if c.is_control() { ' ' } else { c }).collect()
}
