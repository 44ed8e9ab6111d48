//! The listening ports, and the limits on what a connection can hold.

use std::{
    collections::HashMap,
    convert::Infallible,
    io,
    net::{IpAddr, Ipv4Addr, SocketAddr},
    sync::Arc,
    time::{Duration, Instant},
};

use hyper::{
    Method, Request, StatusCode,
    body::Incoming,
    header::{CONNECTION, HeaderValue},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    io::AsyncReadExt,
    net::{TcpListener, TcpSocket, TcpStream},
    runtime::{Builder, Runtime},
    sync::{Semaphore, watch},
};
use tokio_io_timeout::TimeoutWriter;

use super::{
    answer,
    directory::Destination,
    error_backend,
    forward::{Keep, LIFETIME},
    protocol::{self, HEAD_TIMEOUT, MAX_HEAD_BYTES, Protocol},
    reply::{PROBE, Refusal, Reply},
    shared::Shared,
    tunnel::tunnel,
};

/// Connections beyond those of held requests.
const SPARE_CONNECTIONS: usize = 512;
const BACKLOG: u32 = 1024;
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
/// Proxies send traffic to a port for a while after its route is gone. No other Service gets it for
/// twice this long.
const LINGER: Duration = Duration::from_secs(300);

/// The port that a connection came in by.
#[derive(Clone)]
enum Entrance {
    Service(Destination),
    ErrorBackend,
}

pub(super) struct Ports {
    /// Taken only to shut it down.
    runtime: Option<Runtime>,
    address: SocketAddr,
    slots: Arc<Semaphore>,
    slots_a_port: usize,
    open: HashMap<u16, Open>,
    _error_backend: Option<watch::Sender<Entrance>>,
}

struct Open {
    /// Dropping it closes the port.
    entrance: watch::Sender<Entrance>,
    last_wanted: Instant,
}

impl Ports {
    pub(super) fn start(
        address: SocketAddr,
        held_requests: usize,
        shared: &Arc<Shared>,
    ) -> io::Result<Self> {
        let runtime = Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("waker")
            .enable_all()
            .build()?;
        let connections = held_requests + SPARE_CONNECTIONS;
        let mut ports = Self {
            runtime: Some(runtime),
            address,
            slots: Arc::new(Semaphore::new(connections)),
            slots_a_port: connections / 2,
            open: HashMap::new(),
            _error_backend: None,
        };
        // `:port` means every address, also on a machine without IPv6.
        if address.ip().is_unspecified() && TcpSocket::new_v6().is_err() {
            ports.address.set_ip(Ipv4Addr::UNSPECIFIED.into());
        }
        ports._error_backend =
            Some(ports.listen(address.port(), Entrance::ErrorBackend, shared)?);
        Ok(ports)
    }

    pub(super) fn open(
        &mut self,
        port: u16,
        to: Destination,
        shared: &Arc<Shared>,
        now: Instant,
    ) -> io::Result<()> {
        let leads_to = Entrance::Service(to);
        let entrance = match self.open.remove(&port) {
            Some(Open { entrance, .. }) => {
                entrance.send_modify(|entrance| *entrance = leads_to);
                entrance
            }
            None => self.listen(port, leads_to, shared)?,
        };
        self.open.insert(port, Open { entrance, last_wanted: now });
        Ok(())
    }

    pub(super) fn close_unused(&mut self, now: Instant) {
        self.open.retain(|_, open| now.duration_since(open.last_wanted) < LINGER);
    }

    fn listen(
        &self,
        port: u16,
        entrance: Entrance,
        shared: &Arc<Shared>,
    ) -> io::Result<watch::Sender<Entrance>> {
        let _inside = self.runtime.as_ref().map(Runtime::enter);
        let socket =
            if self.address.is_ipv6() { TcpSocket::new_v6() } else { TcpSocket::new_v4() }?;
        socket.set_reuseaddr(true)?;
        socket.bind(SocketAddr::new(self.address.ip(), port))?;
        let listener = socket.listen(BACKLOG)?;
        let sender = watch::Sender::new(entrance);
        let slots = [Arc::new(Semaphore::new(self.slots_a_port)), Arc::clone(&self.slots)];
        let entrance = sender.subscribe();
        let mut lifeline = sender.subscribe();
        let accepting = accept(listener, entrance, slots, Arc::clone(shared));
        tokio::spawn(async move {
            tokio::select! {
                () = accepting => {}
                _ = lifeline.wait_for(|_| false) => {}
            }
        });
        Ok(sender)
    }
}

impl Drop for Ports {
    fn drop(&mut self) {
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// At the limit each port waits its turn with one connection, so a flood at one does not shut out
/// the others.
async fn accept(
    listener: TcpListener,
    entrance: watch::Receiver<Entrance>,
    slots: [Arc<Semaphore>; 2],
    shared: Arc<Shared>,
) {
    let [own, common] = slots;
    while let Ok(own_slot) = Arc::clone(&own).acquire_owned().await {
        let Ok((socket, peer)) = listener.accept().await else {
            // Out of file descriptors, most likely; some will be freed.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let Ok(slot) = Arc::clone(&common).acquire_owned().await else { return };
        let entrance = entrance.borrow().clone();
        let keep = Arc::new(Keep::new([own_slot, slot]));
        let served = serve(socket, peer.ip(), entrance, keep, Arc::clone(&shared));
        tokio::spawn(tokio::time::timeout(LIFETIME, served));
    }
}

async fn serve(
    mut socket: TcpStream,
    peer: IpAddr,
    entrance: Entrance,
    keep: Arc<Keep>,
    shared: Arc<Shared>,
) {
    drop(socket.set_nodelay(true));
    let mut read = Vec::new();
    if let Entrance::Service(to) = &entrance {
        match protocol::detect(&mut socket, &mut read, to.is_http).await {
            Protocol::Http1 => {}
            Protocol::Other => {
                if tunnel(&shared, to, peer, &mut socket, &mut read).await != Protocol::Http1 {
                    return;
                }
            }
            Protocol::Probe => return shared.count(PROBE),
        }
    }
    let (reader, writer) = socket.into_split();
    let mut socket =
        TimeoutWriter::new(tokio::io::join(io::Cursor::new(read).chain(reader), writer));
    socket.set_timeout(Some(WRITE_TIMEOUT));
    let service = service_fn(|request| {
        let shared = Arc::clone(&shared);
        let entrance = entrance.clone();
        let keep = Arc::clone(&keep);
        async move { Ok::<_, Infallible>(reply(&shared, entrance, peer, request, keep).await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    let connection = builder
        .preserve_header_case(true)
        .serve_connection(TokioIo::new(Box::pin(socket)), service);
    drop(connection.with_upgrades().await);
}

async fn reply(
    shared: &Arc<Shared>,
    entrance: Entrance,
    peer: IpAddr,
    request: Request<Incoming>,
    keep: Arc<Keep>,
) -> Reply {
    let (head, body) = request.into_parts();
    let answer = match entrance {
        _ if head.method == Method::CONNECT => Err(Refusal::Unknown),
        Entrance::Service(to) => answer::answer(shared, &to, peer, head, body, keep).await,
        Entrance::ErrorBackend => error_backend::answer(shared, head, body).await,
    };
    let (outcome, mut reply) = answer.unwrap_or_else(|refusal| (refusal.into(), refusal.reply()));
    shared.count(outcome);
    // A client that kept its connection would go on passing through the waker.
    if reply.status() != StatusCode::SWITCHING_PROTOCOLS {
        reply.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
    }
    reply
}
