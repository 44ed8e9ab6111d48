//! Connections to one server, through the proxy that the environment names for it.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Duration;
use std::{io, iter};

use bytes::Bytes;
use futures::future::BoxFuture;
use http::header::PROXY_AUTHORIZATION;
use http::{HeaderValue, Request, Response, Uri};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::proxy::Tunnel;
use hyper_util::client::legacy::connect::{Connected, Connection, HttpConnector};
use hyper_util::client::proxy::matcher::{Intercept, Matcher};
use hyper_util::rt::{TokioExecutor, TokioIo, TokioTimer};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tower_service::Service;
use url::{Host, Url};

use super::tls::{self, Tls, TlsSettings};
use crate::{Error, error::root_cause, is_this_machine};

/// Each holds a file descriptor, and a process may watch hundreds of servers.
const MAX_IDLE_CONNECTIONS: usize = 3;
const MAX_BUFFER_BYTES: usize = 64 << 10;
const KEEPALIVE: Duration = Duration::from_secs(15);

pub(super) struct Pool {
    client: Client<Route, Full<Bytes>>,
    /// For a proxy that sees each request, which one that tunnels TLS does not.
    proxy_login: Option<HeaderValue>,
}

impl Pool {
    pub(super) fn new(server: &Url, settings: &TlsSettings) -> Result<Self, Error> {
        let is_https = server.scheme() == "https";
        // Files that are named are checked even where they are not needed.
        let tls = (is_https || *settings != TlsSettings::default()).then(|| Tls::new(settings));
        let tls = tls.transpose()?.filter(|_| is_https);
        let proxy =
            proxy_for(server).map(|intercept| Proxy::new(intercept, settings)).transpose()?;
        let forwarding = proxy.as_ref().filter(|_| !is_https);
        let proxy_login = forwarding.and_then(|proxy| proxy.intercept.basic_auth().cloned());
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_max_idle_per_host(MAX_IDLE_CONNECTIONS)
            .http1_max_buf_size(MAX_BUFFER_BYTES)
            .build(Route { tls, proxy });
        Ok(Self { client, proxy_login })
    }

    pub(super) async fn send(&self, request: Request<Bytes>) -> Result<Response<Incoming>, Error> {
        let mut request = request.map(Full::new);
        if let Some(login) = &self.proxy_login {
            request.headers_mut().insert(PROXY_AUTHORIZATION, login.clone());
        }
        self.client.request(request).await.map_err(|error| own_error(&error))
    }
}

/// The error of ours that hyper has wrapped, or else the innermost cause.
fn own_error(error: &(dyn std::error::Error + 'static)) -> Error {
    let mut causes = iter::successors(Some(error), |error| error.source());
    let own = causes.find_map(|cause| cause.downcast_ref::<Error>()).cloned();
    own.unwrap_or_else(|| {
        Error::Unreachable(tls::explain(error).unwrap_or_else(|| root_cause(error)))
    })
}

fn proxy_for(server: &Url) -> Option<Intercept> {
    // AWS serves credentials on link-local addresses, which no proxy can reach for us.
    let is_link_local = matches!(server.host()?, Host::Ipv4(address) if address.is_link_local());
    let is_local = is_link_local || is_this_machine(server);
    let origin = server.origin().ascii_serialization().parse().ok().filter(|_| !is_local)?;
    Matcher::from_env().intercept(&origin)
}

#[derive(Clone)]
struct Proxy {
    intercept: Intercept,
    route: Box<Route>,
}

impl Proxy {
    fn new(intercept: Intercept, settings: &TlsSettings) -> Result<Self, Error> {
        let tls = match intercept.uri().scheme_str() {
            Some("http") => None,
            Some("https") => Some(Tls::new(&TlsSettings { identity: None, ..settings.clone() })?),
            _ => return Err(Error::Setup("a proxy must be http:// or https://".to_owned())),
        };
        Ok(Self { intercept, route: Box::new(Route { tls, proxy: None }) })
    }

    async fn connect(mut self) -> Result<Stream, Error> {
        let stream = self.route.call(self.intercept.uri().clone()).await;
        Ok(Stream { is_to_proxy: true, ..stream.map_err(at_proxy)?.into_inner() })
    }

    async fn tunnel(self, server: Uri) -> Result<Stream, Error> {
        let mut tunnel = Tunnel::new(self.intercept.uri().clone(), *self.route);
        if let Some(login) = self.intercept.basic_auth() {
            tunnel = tunnel.with_auth(login.clone());
        }
        let stream = tunnel.call(server).await.map_err(|error| at_proxy(own_error(&error)))?;
        Ok(stream.into_inner())
    }
}

fn at_proxy(error: Error) -> Error {
    match error {
        Error::Unreachable(cause) => Error::Unreachable(format!("at the proxy: {cause}")),
        other => other,
    }
}

/// How a connection is made.
#[derive(Clone)]
struct Route {
    tls: Option<Tls>,
    proxy: Option<Proxy>,
}

impl Route {
    async fn connect(self, server: Uri) -> Result<TokioIo<Stream>, Error> {
        let stream = match self.proxy {
            Some(proxy) if self.tls.is_some() => proxy.tunnel(server.clone()).await?,
            Some(proxy) => proxy.connect().await?,
            None => {
                let mut tcp = HttpConnector::new();
                tcp.enforce_http(false);
                tcp.set_nodelay(true);
                tcp.set_keepalive(Some(KEEPALIVE));
                let socket = tcp.call(server.clone()).await.map_err(|error| own_error(&error))?;
                Stream::new(socket.into_inner())
            }
        };
        Ok(TokioIo::new(match self.tls {
            Some(tls) => Stream::new(tls.connect(server.host().unwrap_or_default(), stream).await?),
            None => stream,
        }))
    }
}

impl Service<Uri> for Route {
    type Response = TokioIo<Stream>;
    type Error = Error;
    type Future = BoxFuture<'static, Result<Self::Response, Error>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, server: Uri) -> Self::Future {
        Box::pin(self.clone().connect(server))
    }
}

trait Io: AsyncRead + AsyncWrite + Send {}

impl<T: AsyncRead + AsyncWrite + Send> Io for T {}

/// A connection with any layers of TLS.
struct Stream {
    io: Pin<Box<dyn Io>>,
    /// A proxy that forwards needs the whole URL in each request.
    is_to_proxy: bool,
}

impl Stream {
    fn new(io: impl Io + 'static) -> Self {
        Self { io: Box::pin(io), is_to_proxy: false }
    }
}

impl Connection for Stream {
    fn connected(&self) -> Connected {
        Connected::new().proxy(self.is_to_proxy)
    }
}

impl AsyncRead for Stream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        self.io.as_mut().poll_read(context, buffer)
    }
}

impl AsyncWrite for Stream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.io.as_mut().poll_write(context, bytes)
    }

    fn poll_flush(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.io.as_mut().poll_flush(context)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<io::Result<()>> {
        self.io.as_mut().poll_shutdown(context)
    }
}
