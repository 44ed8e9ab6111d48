//! What becomes of one request.

use std::{sync::Arc, time::Duration};

use hyper::{
    HeaderMap, Method, Request, StatusCode, Uri,
    body::Incoming,
    header::{ACCEPT, AsHeaderName, CONNECTION, HOST, HeaderValue, USER_AGENT},
    http::request::Parts,
};
use jiff::Timestamp;
use leadsman_control::Period;

use super::{
    Shared,
    attendant::Ticket,
    directory::{Destination, Directory},
    forward::{self, Keep, WAKE_HEADER},
    lock,
    page::Progress,
    reply::{self, Refusal, Reply},
    standing::Standing,
};
use crate::{AppId, Kind};

/// The holding page asks how things stand with an `OPTIONS` request that has this header.
const POLL_HEADER: &str = "leadsman-poll";
const INGRESS_HEADERS: [&str; 7] = [
    "x-code",
    "x-format",
    "x-original-uri",
    "x-namespace",
    "x-ingress-name",
    "x-service-name",
    "x-service-port",
];
/// How long an ingress may take to hear of a pod that has become ready.
const INGRESS_LAG: Period = Period::seconds(20);
const RECONNECT: Duration = Duration::from_millis(250);

/// The port that a connection came in by.
#[derive(Clone)]
pub(super) enum Entrance {
    Door(Destination),
    ErrorBackend,
}

type Answer = Result<(&'static str, Reply), Refusal>;

pub(super) async fn answer(
    shared: &Arc<Shared>,
    entrance: Entrance,
    request: Request<Incoming>,
    keep: Arc<Keep>,
) -> Reply {
    let (head, body) = request.into_parts();
    let exchange = Exchange { shared, head, body, keep };
    let answer = match entrance {
        _ if exchange.head.method == Method::CONNECT => Err(Refusal::Unknown),
        Entrance::Door(destination) => exchange.at_door(destination).await,
        Entrance::ErrorBackend => exchange.at_error_backend().await,
    };
    let (outcome, mut reply) = answer.unwrap_or_else(|refusal| (refusal.into(), refusal.reply()));
    *lock(&shared.answered).entry(outcome).or_default() += 1;
    // A client that kept its connection would go on passing through the waker.
    if reply.status() != StatusCode::SWITCHING_PROTOCOLS {
        reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    reply
}

struct Exchange<'a> {
    shared: &'a Arc<Shared>,
    head: Parts,
    body: Incoming,
    keep: Arc<Keep>,
}

impl Exchange<'_> {
    async fn at_door(self, to: Destination) -> Answer {
        if self.is_noise(&to) {
            let pods = self.shared.standing(&to.resident).addresses(&to.target);
            let socket = forward::connect(pods).await.ok_or(Refusal::Noise)?;
            let share = self.shared.room.share();
            let patience = to.resident.wake_timeout.duration();
            let held =
                tokio::time::timeout(patience, self.shared.room.admit(&share, self.body)).await;
            let held = held.map_err(|_| Refusal::BrokenBody)??;
            return forwarded(forward::send(socket, self.head, held.body.clone(), self.keep).await);
        }
        let ticket = self.shared.visit(&to.resident);
        let standing = ticket.standing.borrow().clone();
        let is_ready = matches!(standing, Standing::Ready(_));
        if self.is_poll() || (self.is_page_load() && !is_ready) {
            return self.show(Progress::of(&standing));
        }
        self.hold_and_forward(&to, ticket).await
    }

    async fn at_error_backend(mut self) -> Answer {
        let directory = lock(&self.shared.directory).clone().ok_or(Refusal::Unavailable)?;
        if self.head.headers.contains_key(WAKE_HEADER) {
            return self.wake_for_standby(&directory);
        }
        let header = |name: &str| text(&self.head.headers, name);
        let found = directory.behind(
            header("x-namespace"),
            header("x-service-name"),
            header("x-service-port"),
            header("host"),
        );
        let (to, rewrites) = found.ok_or(Refusal::Unknown)?;
        let caught = header("x-code")
            .parse()
            .ok()
            .filter(|code: &StatusCode| (400..600).contains(&code.as_u16()));
        let caught = caught.ok_or(Refusal::Unknown)?;
        let original = self
            .head
            .headers
            .get("x-original-uri")
            .map(HeaderValue::as_bytes)
            .filter(|uri| uri.starts_with(b"/"));
        self.head.uri = original.and_then(|uri| Uri::try_from(uri).ok()).ok_or(Refusal::Unknown)?;
        for name in INGRESS_HEADERS {
            self.head.headers.remove(name);
        }
        if caught != StatusCode::SERVICE_UNAVAILABLE {
            return Err(Refusal::NotReplayed(caught));
        }
        if self.is_noise(&to) {
            return Err(Refusal::Noise);
        }

        // An ingress does not say whether the 503 is its own. If any pod could have sent it,
        // nothing is replayed.
        let pods = self.shared.cluster.app(&to.resident.app).ok().flatten().map(|(_, pods)| pods);
        let untouched =
            pods.is_some_and(|pods| !pods.iter().any(|pod| pod.leaving || pod.has_served()));
        let for_browser = self.is_poll() || self.is_page_load();
        if let Standing::Ready(pods) = self.shared.standing(&to.resident) {
            let is_new =
                pods.iter().all(|pod| pod.ready_since > Some(INGRESS_LAG.before(Timestamp::now())));
            return match for_browser {
                true => self.show(if is_new { Progress::READY } else { Progress::UNAVAILABLE }),
                false => Err(Refusal::NotReplayed(caught)),
            };
        }
        let ticket = self.shared.visit(&to.resident);
        if for_browser {
            let progress = Progress::of(&ticket.standing.borrow());
            self.show(progress)
        } else if untouched && !rewrites {
            self.hold_and_forward(&to, ticket).await
        } else {
            Err(Refusal::NotReplayed(caught))
        }
    }

    fn wake_for_standby(&self, directory: &Directory) -> Answer {
        let app = match text(&self.head.headers, WAKE_HEADER).split('/').collect::<Vec<_>>()[..] {
            [namespace, "Deployment", name] => AppId::new(namespace, Kind::Deployment, name),
            [namespace, "StatefulSet", name] => AppId::new(namespace, Kind::StatefulSet, name),
            _ => return Err(Refusal::Unknown),
        };
        // An ingress passes a visitor's headers on, and always adds this one.
        let resident =
            directory.resident(&app).filter(|_| !self.head.headers.contains_key("x-forwarded-for"));
        self.shared.visit(resident.ok_or(Refusal::Unknown)?);
        Ok((reply::RELAYED, reply::own(StatusCode::ACCEPTED, "text/plain", String::new())))
    }

    async fn hold_and_forward(self, to: &Destination, mut ticket: Ticket) -> Answer {
        let Self { shared, head, body, keep } = self;
        let waiting = async {
            let held = shared.room.admit(&ticket.seats, body).await?;
            loop {
                let standing = ticket.standing.borrow_and_update().clone();
                if standing.is_hopeless() {
                    return Err(Refusal::Unavailable);
                }
                if !matches!(standing, Standing::Ready(_)) {
                    ticket.standing.changed().await.map_err(|_| Refusal::Unavailable)?;
                } else if let Some(socket) = forward::connect(standing.addresses(&to.target)).await
                {
                    return Ok((socket, held));
                } else {
                    tokio::time::sleep(RECONNECT).await;
                }
            }
        };
        let waited = tokio::time::timeout(to.resident.wake_timeout.duration(), waiting).await;
        let (socket, held) = waited.map_err(|_| Refusal::Unavailable)??;
        keep.ticket.get_or_init(|| ticket);
        forwarded(forward::send(socket, head, held.body.clone(), keep).await)
    }

    fn show(&self, progress: Progress) -> Answer {
        let page = Arc::clone(&lock(&self.shared.page));
        let reply = if self.is_poll() {
            progress.as_json()
        } else {
            page.reply(&progress, text(&self.head.headers, HOST))
        };
        Ok((reply::PAGE, reply))
    }

    fn is_noise(&self, to: &Destination) -> bool {
        to.resident.noise.covers(self.head.uri.path(), Some(text(&self.head.headers, USER_AGENT)))
    }

    fn is_poll(&self) -> bool {
        self.head.method == Method::OPTIONS && self.head.headers.contains_key(POLL_HEADER)
    }

    /// Browsers send `Sec-Fetch-Mode` only over HTTPS. A form's `POST` is held, since a reload
    /// could not repeat it.
    fn is_page_load(&self) -> bool {
        self.head.method == Method::GET
            && match text(&self.head.headers, "sec-fetch-mode") {
                "" => text(&self.head.headers, ACCEPT).starts_with("text/html"),
                mode => mode == "navigate",
            }
    }
}

fn forwarded<E>(reply: Result<Reply, E>) -> Answer {
    reply.map(|reply| (reply::FORWARDED, reply)).map_err(|_| Refusal::BadGateway)
}

fn text(headers: &HeaderMap, name: impl AsHeaderName) -> &str {
    headers.get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}
