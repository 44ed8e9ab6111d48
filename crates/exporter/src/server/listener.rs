//! Sockets, with limits on what a client can hold.

use std::{
    collections::VecDeque,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
    sync::Arc,
    time::Duration,
};

use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::TcpListener,
    task::JoinHandle,
    time::timeout,
};

use super::web_config::WebConfig;
use crate::failure::Failure;

const MAX_CONNECTIONS: usize = 512;
const MAX_HEAD_BYTES: usize = 64 << 10;
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// Frees the slot of a client that has stopped reading.
const CONNECTION_LIFETIME: Duration = Duration::from_secs(120);
const LAST_REPLY_GRACE: Duration = Duration::from_secs(60);

/// Listens on `host:port`, or on every address for `:port`.
pub(crate) async fn bind(address: &str) -> Result<TcpListener, Failure> {
    let bound = match address.strip_prefix(':').and_then(|port| port.parse::<u16>().ok()) {
        Some(port) => {
            let everywhere = [
                SocketAddr::from((Ipv6Addr::UNSPECIFIED, port)),
                (Ipv4Addr::UNSPECIFIED, port).into(),
            ];
            TcpListener::bind(&everywhere[..]).await
        }
        None => TcpListener::bind(address).await,
    };
    bound.map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidInput => {
            Failure::invalid(format!("`{address}` is not an address such as :9114"))
        }
        _ => Failure::bad(format!("cannot listen on {address}: {error}")),
    })
}

/// Answers requests for ever.
pub(crate) async fn serve(listener: TcpListener, routes: axum::Router) {
    serve_secured(listener, routes, None).await;
}

/// The same, with TLS if `config` asks for it.
pub(super) async fn serve_secured(
    listener: TcpListener,
    routes: axum::Router,
    config: Option<Arc<WebConfig>>,
) {
    let mut open = VecDeque::<JoinHandle<()>>::new();
    loop {
        let Ok((socket, client)) = listener.accept().await else {
            // Out of file descriptors, most likely; some will be freed.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        open.retain(|connection| !connection.is_finished());
        // The oldest makes room, so that clients who only hold connections cannot lock out scrapes
        // and probes.
        if open.len() >= MAX_CONNECTIONS
            && let Some(oldest) = open.pop_front()
        {
            oldest.abort();
            drop(oldest.await);
        }
        drop(socket.set_nodelay(true));
        let routes = routes.clone();
        let settings = config.as_ref().map(|config| config.settings());
        open.push_back(tokio::spawn(async move {
            let Some(tls) = settings.as_ref().and_then(|settings| settings.tls.as_ref()) else {
                return answer(socket, routes).await;
            };
            match timeout(HEAD_TIMEOUT, tls.accept(socket)).await {
                Ok(Ok(stream)) => answer(stream, routes).await,
                Ok(Err(error)) => tracing::debug!(%client, error, "TLS handshake failed"),
                Err(_) => tracing::debug!(%client, "TLS handshake timed out"),
            }
        }));
    }
}

async fn answer(stream: impl AsyncRead + AsyncWrite + Unpin, routes: axum::Router) {
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    let service = TowerToHyperService::new(routes);
    let mut connection = std::pin::pin!(builder.serve_connection(TokioIo::new(stream), service));
    if timeout(CONNECTION_LIFETIME, connection.as_mut()).await.is_err() {
        connection.as_mut().graceful_shutdown();
        drop(timeout(LAST_REPLY_GRACE, connection).await);
    }
}
