//! The waker's own replies.

use http_body_util::{Either, Full};
use hyper::{
    Response, StatusCode,
    body::{Bytes, Incoming},
    header::{CACHE_CONTROL, CONTENT_TYPE, HeaderValue, RETRY_AFTER, X_CONTENT_TYPE_OPTIONS},
};

pub(super) type Reply = Response<Either<Full<Bytes>, Incoming>>;
/// A reply with its outcome, or a refusal.
pub(super) type Answer = Result<(&'static str, Reply), Refusal>;

/// Marks the waker's own replies, so that the holding page can tell them from the application's.
const OWN_HEADER: &str = "leadsman-waker";
pub(super) const RETRY_SECONDS: u16 = 3;

pub(super) const FORWARDED: &str = "forwarded";
pub(super) const PAGE: &str = "page";
pub(super) const RELAYED: &str = "relayed";
pub(super) const REDIRECTED: &str = "redirected";
pub(super) const TUNNELLED: &str = "tunnelled";
pub(super) const PROBE: &str = "probe";

pub(super) fn outcomes() -> impl Iterator<Item = &'static str> {
    [FORWARDED, PAGE, RELAYED, REDIRECTED, TUNNELLED, PROBE]
        .into_iter()
        .chain(<Refusal as strum::VariantNames>::VARIANTS.iter().copied())
}

/// Why a request does not reach the application.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr, strum::VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub(super) enum Refusal {
    Unknown,
    Noise,
    Full,
    BrokenBody,
    Unavailable,
    /// The application may have had it already. With the status that the ingress caught.
    NotReplayed(StatusCode),
    BadGateway,
}

impl Refusal {
    pub(super) fn reply(self) -> Reply {
        let busy = StatusCode::SERVICE_UNAVAILABLE;
        let (status, text) = match self {
            Self::Unknown => (StatusCode::NOT_FOUND, "Not found."),
            Self::Noise => (busy, "This application is asleep, and health checks do not wake it."),
            Self::Full => (
                busy,
                "This application is starting, and there is no room for this request to wait.",
            ),
            Self::BrokenBody => {
                (StatusCode::REQUEST_TIMEOUT, "The body of the request did not arrive.")
            }
            Self::Unavailable => (busy, "This application is not available."),
            Self::NotReplayed(status) => (status, status.canonical_reason().unwrap_or_default()),
            Self::BadGateway => (StatusCode::BAD_GATEWAY, "The application did not answer."),
        };
        own(status, "text/plain; charset=utf-8", format!("{text}\n"))
    }
}

pub(super) fn own(status: StatusCode, media_type: &'static str, body: String) -> Reply {
    let mut reply = Response::new(Either::Left(Full::from(body)));
    *reply.status_mut() = status;
    let headers = reply.headers_mut();
    headers.insert(CONTENT_TYPE, HeaderValue::from_static(media_type));
    headers.insert(CACHE_CONTROL, HeaderValue::from_static("no-store"));
    headers.insert(X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.insert(OWN_HEADER, HeaderValue::from_static("1"));
    if status == StatusCode::SERVICE_UNAVAILABLE {
        headers.insert(RETRY_AFTER, RETRY_SECONDS.into());
    }
    reply
}
