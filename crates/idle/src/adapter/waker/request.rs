//! What a request's head says of who sent it.

use hyper::{
    Method,
    header::{ACCEPT, AsHeaderName, HOST, USER_AGENT},
    http::request::Parts,
};

use super::{
    directory::Destination,
    page::Progress,
    reply::{self, Answer},
    shared::{Shared, lock},
};
use crate::adapter::activity;

/// The holding page asks how far the start has come with an `OPTIONS` request that has this header.
const POLL_HEADER: &str = "leadsman-poll";

pub(super) fn header(head: &Parts, name: impl AsHeaderName) -> &str {
    head.headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

pub(super) fn is_noise(head: &Parts, to: &Destination) -> bool {
    let agent = header(head, USER_AGENT);
    agent == activity::USER_AGENT || to.app.noise.covers(head.uri.path(), Some(agent))
}

pub(super) fn is_poll(head: &Parts) -> bool {
    head.method == Method::OPTIONS && head.headers.contains_key(POLL_HEADER)
}

/// Browsers send `Sec-Fetch-Mode` only over HTTPS. A form's `POST` is held, since a reload could
/// not repeat it.
pub(super) fn is_page_load(head: &Parts) -> bool {
    head.method == Method::GET
        && match header(head, "sec-fetch-mode") {
            "" => header(head, ACCEPT).starts_with("text/html"),
            mode => mode == "navigate",
        }
}

/// The holding page, or the answer to its poll.
pub(super) fn show(shared: &Shared, head: &Parts, progress: &Progress) -> Answer {
    let page = lock(&shared.page).clone();
    let reply =
        if is_poll(head) { progress.as_json() } else { page.reply(progress, header(head, HOST)) };
    Ok((reply::PAGE, reply))
}
