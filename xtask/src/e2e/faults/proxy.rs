//! A proxy before the API server that misbehaves on demand. It spares the Lease, so that Leadsman
//! stays free to write.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread::{self, sleep};
use std::time::Duration;

use anyhow::{Context, Result};
use regex::Regex;

use crate::e2e::exporter::stand_in::response;

const JSON: &str = "application/json";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Fault {
    TooManyRequests,
    /// The same for one request, after which the order is over.
    TooManyOnce,
    LoginPage,
    OtherJson,
    /// The server has done as it was asked, and the connection breaks in the middle of the body.
    HalfAReply,
    /// Answers, after this many seconds.
    Slow(u64),
    Endless,
    /// Accepts the request, and passes nothing on.
    Silent,
    /// Resumes from a version that the server has long forgotten.
    Expired,
}

/// A fault, and what the request lines that it strikes contain.
type Order = Option<(Fault, &'static str)>;

pub(super) struct Proxy {
    pub(super) url: String,
    order: Arc<Mutex<Order>>,
}

impl Proxy {
    /// Serves until the process ends. `upstream` is a host and port that speak plain HTTP.
    pub(super) fn before(upstream: &'static str) -> Result<Self> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        let proxy =
            Self { url: format!("http://{}", listener.local_addr()?), order: Arc::default() };
        let order = Arc::clone(&proxy.order);
        thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let order = Arc::clone(&order);
                thread::spawn(move || exchange(client, upstream, &order));
            }
        });
        Ok(proxy)
    }

    /// Watches that are open, and that the order strikes, break off or fall silent.
    pub(super) fn set(&self, order: Order) -> Result<()> {
        *self.order.lock().expect("no panic under the lock") = order;
        Ok(())
    }

    pub(super) fn has_order(&self) -> bool {
        self.order.lock().expect("no panic under the lock").is_some()
    }
}

fn exchange(mut client: TcpStream, upstream: &str, order: &Mutex<Order>) -> Result<()> {
    let (mut line, rest) = read_request(&client)?;
    let asked = line.clone();
    let fault = || {
        let order = *order.lock().expect("no panic under the lock");
        order
            .filter(|(_, struck)| asked.contains(struck) && !asked.contains("/leases"))
            .map(|(fault, _)| fault)
    };
    let at_first = fault();
    match at_first {
        Some(fault @ (Fault::TooManyRequests | Fault::TooManyOnce)) => {
            order.lock().expect("no panic under the lock").take_if(|_| fault == Fault::TooManyOnce);
            let status = br#"{"kind": "Status", "code": 429,
                "reason": "TooManyRequests", "message": "try later"}"#;
            return Ok(client.write_all(&response(429, JSON, status))?);
        }
        Some(Fault::LoginPage) => {
            return Ok(client.write_all(&response(200, "text/html", b"<html>Sign in</html>"))?);
        }
        Some(Fault::OtherJson) => {
            return Ok(client.write_all(&response(200, JSON, br#"{"message": "sign in"}"#))?);
        }
        Some(Fault::Endless) => {
            io::copy(&mut b"HTTP/1.1 200 OK\r\n\r\n{".chain(io::repeat(b' ')), &mut client)?;
        }
        Some(Fault::Slow(seconds)) => sleep(Duration::from_secs(seconds)),
        Some(Fault::Expired) => {
            line = Regex::new(r"resourceVersion=\d+")?.replace(&line, "resourceVersion=1").into()
        }
        _ => {}
    }

    let mut server = TcpStream::connect(upstream)?;
    server.write_all(&[line.as_bytes(), b"\r\n", &rest].concat())?;
    if at_first == Some(Fault::HalfAReply) {
        let mut whole = Vec::new();
        server
            .take(if line.contains("watch=true") { 0 } else { u64::MAX })
            .read_to_end(&mut whole)?;
        let head = whole.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap_or(0);
        return Ok(client.write_all(&whole[..head.midpoint(whole.len())])?);
    }
    server.set_read_timeout(Some(Duration::from_millis(200)))?;
    let mut buffer = vec![0; 1 << 16];
    loop {
        let read = server.read(&mut buffer);
        match (fault(), read) {
            // Until the client gives up.
            (Some(Fault::Silent), _) => {
                return Ok(io::copy(&mut client, &mut io::sink()).map(drop)?);
            }
            (Some(fault), _)
                if !matches!(fault, Fault::Expired | Fault::TooManyOnce)
                    && Some(fault) != at_first =>
            {
                return Ok(());
            }
            (_, Ok(0)) => return Ok(()),
            (_, Ok(length)) => client.write_all(&buffer[..length])?,
            (_, Err(error)) if error.kind() == ErrorKind::WouldBlock => {}
            (_, Err(error)) => return Err(error.into()),
        }
    }
}

/// The request line, and the rest with a header that makes it the connection's only request.
fn read_request(client: &TcpStream) -> Result<(String, Vec<u8>)> {
    let mut reader = BufReader::new(client);
    let head: Vec<_> =
        reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let (line, headers) = head.split_first().context("no request line")?;
    let length =
        headers.iter().find_map(|header| header.strip_prefix("content-length: ")?.parse().ok());
    let mut rest = format!("{}\r\nconnection: close\r\n\r\n", headers.join("\r\n")).into_bytes();
    reader.take(length.unwrap_or(0)).read_to_end(&mut rest)?;
    Ok((line.clone(), rest))
}
