//! What becomes of a request that ingress-nginx has sent to its error backend.
//!
//! The ingress raises its 503 before it checks a login, so nothing here is ever forwarded. The
//! client is sent back to the same address, through the ingress and its checks.

use std::{sync::Arc, time::Duration};

use http_body_util::BodyExt;
use hyper::{
    StatusCode, Uri,
    body::Incoming,
    header::{HeaderValue, LOCATION},
    http::request::Parts,
};
use jiff::Timestamp;
use leadsman_control::Period;
use tokio::time::{sleep, timeout};

use super::{
    directory::{Destination, Directory},
    forward::WAKE_HEADER,
    page::Progress,
    readiness::Readiness,
    reply::{self, Answer, Refusal},
    request::{self, header},
    shared::{Shared, lock},
    visits::Waiter,
    wake_task::visit,
};
use crate::{AppId, Kind};

/// The ingress gives up on its error backend after 60 s.
const LONGEST_HOLD: Duration = Duration::from_secs(50);
/// How long an ingress usually takes to use a pod that Kubernetes has listed.
const USUAL_LAG: Duration = Duration::from_secs(2);
/// How long it may take at worst.
const LONGEST_LAG: Period = Period::seconds(20);
const LISTING_POLL: Duration = Duration::from_millis(100);

pub(super) async fn answer(shared: &Arc<Shared>, mut head: Parts, body: Incoming) -> Answer {
    let directory = lock(&shared.directory).clone().ok_or(Refusal::Unavailable)?;
    if head.headers.contains_key(WAKE_HEADER) {
        return wake_for_standby(shared, &head, &directory);
    }
    let service = header(&head, "x-service-name").to_owned();
    let port = header(&head, "x-service-port");
    let to = directory.behind(header(&head, "x-namespace"), &service, port, header(&head, "host"));
    let to = to.ok_or(Refusal::Unknown)?;
    let caught = header(&head, "x-code").parse::<StatusCode>().ok();
    let caught =
        caught.filter(|code| (400..600).contains(&code.as_u16())).ok_or(Refusal::Unknown)?;
    let original = head.headers.get("x-original-uri").map(HeaderValue::as_bytes);
    let original = original.filter(|uri| uri.starts_with(b"/")).ok_or(Refusal::Unknown)?;
    let location = same_origin(original).ok_or(Refusal::Unknown)?;
    head.uri = Uri::try_from(original).map_err(|_| Refusal::Unknown)?;
    if caught != StatusCode::SERVICE_UNAVAILABLE {
        return Err(Refusal::NotReplayed(caught));
    }
    if request::is_noise(&head, &to) {
        return Err(Refusal::Noise);
    }

    // The ingress does not say whether the 503 is its own. If a pod could have sent it, the request
    // may have had its effect, and only a safe one is repeated.
    let is_untouched = to.workloads.iter().all(|id| {
        let pods = shared.cluster.app(id).ok().flatten().map(|(_, pods)| pods);
        pods.is_some_and(|pods| !pods.iter().any(|pod| pod.leaving || pod.has_served()))
    });
    let for_browser = request::is_poll(&head) || request::is_page_load(&head);
    if let Readiness::Ready(pods) = shared.state(&to.app.group).of_destination(&to) {
        let recently = LONGEST_LAG.before(Timestamp::now());
        let is_new = pods.iter().all(|pod| pod.ready_since > Some(recently));
        if for_browser {
            let progress = if is_new { Progress::READY } else { Progress::UNAVAILABLE };
            return request::show(shared, &head, &progress);
        } else if !is_new {
            return Err(Refusal::NotReplayed(caught));
        }
    }
    let waiter = visit(shared, &to.app);
    if for_browser {
        return request::show(
            shared,
            &head,
            &Progress::of(&waiter.state.borrow().for_visitor(&to)),
        );
    } else if !is_untouched && !head.method.is_safe() {
        return Err(Refusal::NotReplayed(caught));
    }
    let patience = LONGEST_HOLD.min(to.app.group.wake_timeout.duration());
    let held = timeout(patience, hold(shared, &to, &service, waiter, body)).await;
    held.map_err(|_| Refusal::Unavailable)??;
    sleep(USUAL_LAG).await;
    let mut reply = reply::own(StatusCode::TEMPORARY_REDIRECT, "text/plain", String::new());
    reply.headers_mut().insert(LOCATION, location);
    Ok((reply::REDIRECTED, reply))
}

/// Until the group is ready, and Kubernetes lists a pod for the Service.
async fn hold(
    shared: &Shared,
    to: &Destination,
    service: &str,
    mut waiter: Waiter,
    mut body: Incoming,
) -> Result<(), Refusal> {
    let _slot = shared.held.slot(&waiter.quota)?;
    // The client sends the body again. Closing with it unread would reset the connection.
    while let Some(frame) = body.frame().await {
        frame.map_err(|_| Refusal::BrokenBody)?;
    }
    loop {
        let readiness = waiter.state.borrow_and_update().for_visitor(to);
        if readiness.is_hopeless() {
            return Err(Refusal::Unavailable);
        } else if !readiness.is_ready() {
            waiter.state.changed().await.map_err(|_| Refusal::Unavailable)?;
        } else if shared.cluster.is_served(&to.app.id.namespace, service) {
            return Ok(());
        } else {
            sleep(LISTING_POLL).await;
        }
    }
}

/// Clients take a `Location` that begins with two slashes for the name of another host.
fn same_origin(target: &[u8]) -> Option<HeaderValue> {
    let prefix: &[u8] = if matches!(target.get(1), Some(b'/' | b'\\')) { b"/." } else { b"" };
    HeaderValue::from_bytes(&[prefix, target].concat()).ok()
}

fn wake_for_standby(shared: &Arc<Shared>, head: &Parts, directory: &Directory) -> Answer {
    let id = match header(head, WAKE_HEADER).split('/').collect::<Vec<_>>()[..] {
        [namespace, "Deployment", name] => AppId::new(namespace, Kind::Deployment, name),
        [namespace, "StatefulSet", name] => AppId::new(namespace, Kind::StatefulSet, name),
        _ => return Err(Refusal::Unknown),
    };
    // An ingress passes a visitor's headers on, and always adds this one.
    let app = directory.app(&id).filter(|_| !head.headers.contains_key("x-forwarded-for"));
    visit(shared, app.ok_or(Refusal::Unknown)?);
    Ok((reply::RELAYED, reply::own(StatusCode::ACCEPTED, "text/plain", String::new())))
}
