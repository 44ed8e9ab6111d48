//! The listening ports, and the limits on what a connection can hold.

use std::{
    collections::HashMap,
    convert::Infallible,
    io,
    net::{Ipv4Addr, SocketAddr},
    sync::Arc,
    time::{Duration, Instant},
};

use hyper::{server::conn::http1, service::service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::{
    net::{TcpListener, TcpSocket, TcpStream},
    runtime::{Builder, Runtime},
    sync::{Semaphore, watch},
};
use tokio_io_timeout::TimeoutWriter;

use super::{
    Shared,
    answer::{self, Entrance},
    directory::{Destination, Resident},
    forward::Keep,
};
use crate::Door;

/// Connections beyond those of held requests.
const SPARE_CONNECTIONS: usize = 512;
const BACKLOG: u32 = 1024;
const MAX_HEAD_BYTES: usize = 32 << 10;
const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
const WRITE_TIMEOUT: Duration = Duration::from_secs(60);
pub(super) const LIFETIME: Duration = Duration::from_secs(12 * 3600);
/// Proxies send traffic to a door for a while after its route is gone. No other gets its port for
/// twice this long.
const LINGER: Duration = Duration::from_secs(300);

pub(super) struct Doors {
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

impl Doors {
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
        let mut doors = Self {
            runtime: Some(runtime),
            address,
            slots: Arc::new(Semaphore::new(connections)),
            slots_a_port: connections / 2,
            open: HashMap::new(),
            _error_backend: None,
        };
        // `:port` means every address, also on a machine without IPv6.
        if address.ip().is_unspecified() && TcpSocket::new_v6().is_err() {
            doors.address.set_ip(Ipv4Addr::UNSPECIFIED.into());
        }
        doors._error_backend =
            Some(doors.listen(address.port(), Entrance::ErrorBackend, shared)?);
        Ok(doors)
    }

    pub(super) fn open(
        &mut self,
        door: &Door<'_>,
        resident: &Arc<Resident>,
        shared: &Arc<Shared>,
        now: Instant,
    ) -> io::Result<()> {
        let leads_to = Entrance::Door(Destination {
            resident: Arc::clone(resident),
            target: door.target.clone(),
        });
        let entrance = match self.open.remove(&door.port) {
            Some(Open { entrance, .. }) => {
                entrance.send_modify(|entrance| *entrance = leads_to);
                entrance
            }
            None => self.listen(door.port, leads_to, shared)?,
        };
        self.open.insert(door.port, Open { entrance, last_wanted: now });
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

impl Drop for Doors {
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
        let Ok((socket, _)) = listener.accept().await else {
            // Out of file descriptors, most likely; some will be freed.
            tokio::time::sleep(Duration::from_millis(100)).await;
            continue;
        };
        let Ok(slot) = Arc::clone(&common).acquire_owned().await else { return };
        let entrance = entrance.borrow().clone();
        tokio::spawn(converse(
            socket,
            entrance,
            Arc::new(Keep::new([own_slot, slot])),
            Arc::clone(&shared),
        ));
    }
}

async fn converse(socket: TcpStream, entrance: Entrance, keep: Arc<Keep>, shared: Arc<Shared>) {
    drop(socket.set_nodelay(true));
    let mut socket = TimeoutWriter::new(socket);
    socket.set_timeout(Some(WRITE_TIMEOUT));
    let service = service_fn(|request| {
        let shared = Arc::clone(&shared);
        let entrance = entrance.clone();
        let keep = Arc::clone(&keep);
        async move { Ok::<_, Infallible>(answer::answer(&shared, entrance, request, keep).await) }
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    let connection = builder
        .preserve_header_case(true)
        .serve_connection(TokioIo::new(Box::pin(socket)), service);
    drop(tokio::time::timeout(LIFETIME, connection.with_upgrades()).await);
}
