//! The server behind every test application. Pods pass requests on to it, so it sees exactly what
//! reached them.

use std::collections::{HashMap, HashSet};
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use anyhow::Result;

pub(super) const PORT: u16 = 8000;

/// A request that reached an application.
#[derive(Clone, Debug)]
pub(crate) struct Seen {
    /// The namespace of the pod that got it.
    pub(crate) app: String,
    pub(crate) method: String,
    pub(crate) target: String,
    pub(crate) headers: HashMap<String, String>,
    pub(crate) body: Vec<u8>,
}

#[derive(Clone, Default)]
pub(crate) struct Origin {
    seen: Arc<Mutex<Vec<Seen>>>,
    unready: Arc<Mutex<HashSet<String>>>,
}

impl Origin {
    pub(super) fn start() -> Result<Self> {
        let listener = TcpListener::bind(("0.0.0.0", PORT))?;
        let origin = Self::default();
        let serving = origin.clone();
        thread::spawn(move || {
            for socket in listener.incoming().flatten() {
                let origin = serving.clone();
                thread::spawn(move || origin.answer(socket));
            }
        });
        Ok(origin)
    }

    /// Makes an application's readiness probe pass or fail.
    pub(crate) fn set_ready(&self, app: &str, ready: bool) {
        let mut unready = self.unready.lock().unwrap();
        _ = if ready { unready.remove(app) } else { unready.insert(app.to_owned()) };
    }

    /// The requests whose target starts so.
    pub(crate) fn seen(&self, prefix: &str) -> Vec<Seen> {
        self.seen
            .lock()
            .unwrap()
            .iter()
            .filter(|seen| seen.target.starts_with(prefix))
            .cloned()
            .collect()
    }

    fn answer(&self, mut socket: TcpStream) -> io::Result<()> {
        let mut reader = BufReader::new(socket.try_clone()?);
        let head: Vec<_> = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let [method, target, _] = head.first().map_or(vec![], |line| line.split(' ').collect())[..]
        else {
            return Ok(());
        };
        let fields = head.iter().skip(1).filter_map(|line| line.split_once(": "));
        let headers: HashMap<_, _> =
            fields.map(|(name, value)| (name.to_lowercase(), value.to_owned())).collect();
        let mut body =
            vec![
                0;
                headers.get("content-length").and_then(|length| length.parse().ok()).unwrap_or(0)
            ];
        reader.read_exact(&mut body)?;

        let app = headers.get("x-app").cloned().unwrap_or_default();
        let upgrades = headers.contains_key("upgrade");
        let fails = target.starts_with("/own-503")
            || (target == "/healthz" && self.unready.lock().unwrap().contains(&app));
        let page = format!("<p>{app}</p><script>document.write('at ' + location.href)</script>");
        if target != "/healthz" {
            self.seen.lock().unwrap().push(Seen {
                app,
                method: method.into(),
                target: target.into(),
                headers,
                body,
            });
        }
        if upgrades {
            socket.write_all(
                b"HTTP/1.1 101 Switching Protocols\r\n\
                  Connection: upgrade\r\nUpgrade: websocket\r\n\r\n",
            )?;
            return io::copy(&mut reader, &mut socket).map(drop);
        }
        let status = if fails { "503 Busy" } else { "200 OK" };
        let length = page.len();
        let reply = format!(
            "HTTP/1.1 {status}\r\nContent-Type: text/html\r\nContent-Length: \
             {length}\r\n\r\n{page}"
        );
        socket.write_all(reply.as_bytes())
    }
}
