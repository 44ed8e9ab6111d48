//! Requests that the waker sends: to a pod, once, and to the leader.

use std::{
    error::Error,
    net::SocketAddr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use http_body_util::{Either, Empty, Full};
use hyper::{
    HeaderMap, Request, StatusCode, Version,
    body::Bytes,
    client::conn::http1,
    header::{
        CONNECTION, CONTENT_LENGTH, EXPECT, HOST, HeaderValue, TE, TRANSFER_ENCODING, UPGRADE,
    },
    http::request::Parts,
    upgrade::OnUpgrade,
};
use hyper_util::rt::TokioIo;
use tokio::{net::TcpStream, sync::OwnedSemaphorePermit, time::timeout};

use super::{reply::Reply, visits::Waiter};
use crate::AppId;

/// The longest that any connection stays open.
pub(super) const LIFETIME: Duration = Duration::from_secs(12 * 3600);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
/// A standby's request to the leader names the application in this header, as
/// `namespace/kind/name`.
pub(super) const WAKE_HEADER: &str = "leadsman-wake";

/// What a connection holds until it ends, also after an upgrade.
pub(super) struct Keep {
    _slots: [OwnedSemaphorePermit; 2],
    pub(super) waiter: OnceLock<Waiter>,
}

impl Keep {
    pub(super) fn new(slots: [OwnedSemaphorePermit; 2]) -> Self {
        Self { _slots: slots, waiter: OnceLock::new() }
    }
}

/// A connection to any of `pods`. Nothing has been sent yet, so a failure may be tried again.
pub(super) async fn connect(mut pods: Vec<SocketAddr>) -> Option<TcpStream> {
    fastrand::shuffle(&mut pods);
    for pod in pods {
        if let Ok(Ok(socket)) = timeout(CONNECT_TIMEOUT, TcpStream::connect(pod)).await {
            drop(socket.set_nodelay(true));
            return Some(socket);
        }
    }
    None
}

/// Sends a request and streams its reply. After an error the pod may have acted on it, so it is
/// never sent again.
pub(super) async fn send(
    socket: TcpStream,
    mut head: Parts,
    body: Bytes,
    keep: Arc<Keep>,
) -> Result<Reply, Box<dyn Error + Send + Sync>> {
    let client = head.extensions.remove::<OnUpgrade>();
    // An offer of HTTP/2 may be declined, and taking it would keep all the client's requests
    // passing through here.
    let protocol = head
        .headers
        .get(UPGRADE)
        .filter(|protocol| client.is_some() && *protocol != "h2c")
        .cloned();
    if head.headers.contains_key(TRANSFER_ENCODING) {
        head.headers.insert(CONTENT_LENGTH, body.len().into());
    }
    remove_hop_by_hop(&mut head.headers);
    head.headers.remove(EXPECT);
    head.headers.insert(
        CONNECTION,
        HeaderValue::from_static(if protocol.is_some() { "upgrade" } else { "close" }),
    );
    head.headers.extend(protocol.map(|protocol| (UPGRADE, protocol)));
    if !head.headers.contains_key(HOST) {
        head.headers.insert(HOST, socket.peer_addr()?.to_string().try_into()?);
    }
    // A target that names a host of its own goes to this pod all the same.
    head.uri = head.uri.path_and_query().map_or("/", |target| target.as_str()).parse()?;
    head.version = Version::HTTP_11;

    let (mut sender, connection) =
        http1::Builder::new().preserve_header_case(true).handshake(TokioIo::new(socket)).await?;
    tokio::spawn(connection.with_upgrades());
    let mut reply = sender.send_request(Request::from_parts(head, Full::new(body))).await?;
    *reply.version_mut() = Version::HTTP_11;
    match client.filter(|_| reply.status() == StatusCode::SWITCHING_PROTOCOLS) {
        Some(client) => drop(tokio::spawn(timeout(
            LIFETIME,
            tunnel(client, hyper::upgrade::on(&mut reply), keep),
        ))),
        None => remove_hop_by_hop(reply.headers_mut()),
    }
    Ok(reply.map(Either::Right))
}

async fn tunnel(client: OnUpgrade, pod: OnUpgrade, _keep: Arc<Keep>) {
    if let Ok((client, pod)) = tokio::try_join!(client, pod) {
        drop(
            tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(pod)).await,
        );
    }
}

fn remove_hop_by_hop(headers: &mut HeaderMap) {
    let listed = headers
        .get_all(CONNECTION)
        .iter()
        .flat_map(|value| value.to_str().unwrap_or_default().split(','));
    for name in listed.map(|name| name.trim().to_owned()).collect::<Vec<_>>() {
        headers.remove(name);
    }
    for name in [
        CONNECTION.as_str(),
        "keep-alive",
        "proxy-connection",
        TE.as_str(),
        TRANSFER_ENCODING.as_str(),
        UPGRADE.as_str(),
    ] {
        headers.remove(name);
    }
}

pub(super) async fn ask_to_wake(
    leader: SocketAddr,
    app: &AppId,
) -> Result<(), Box<dyn Error + Send + Sync>> {
    let request = Request::post("/")
        .header(HOST, leader.to_string())
        .header(WAKE_HEADER, format!("{}/{}/{}", app.namespace, app.kind, app.name))
        .body(Empty::<Bytes>::new())?;
    let exchange = async {
        let (mut sender, connection) =
            http1::handshake(TokioIo::new(TcpStream::connect(leader).await?)).await?;
        let status = async move { sender.send_request(request).await.map(|reply| reply.status()) };
        match tokio::join!(status, connection).0? {
            StatusCode::ACCEPTED => Ok(()),
            other => Err(format!("status {other}").into()),
        }
    };
    timeout(CONNECT_TIMEOUT, exchange).await?
}
