//! A server on loopback that answers each GET with whatever bytes a scenario likes.

use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};

/// Serves until the process ends, and gives its URL. `answer` turns a path with its query into a
/// whole response.
pub(crate) fn serve(
    answer: impl Fn(&str) -> Result<Vec<u8>> + Send + Sync + 'static,
) -> Result<String> {
    let listener = TcpListener::bind("127.0.0.1:0")?;
    let url = format!("http://{}", listener.local_addr()?);
    let answer = Arc::new(answer);
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let answer = Arc::clone(&answer);
            // A failure closes the connection, which is what the client is to see of it.
            thread::spawn(move || exchange(stream, &*answer));
        }
    });
    Ok(url)
}

fn exchange(mut stream: TcpStream, answer: &dyn Fn(&str) -> Result<Vec<u8>>) -> Result<()> {
    let head: Vec<_> = BufReader::new(&stream)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let target = head.first().and_then(|line| line.split(' ').nth(1)).context("no request line")?;
    Ok(stream.write_all(&answer(target)?)?)
}

/// A response with a head that announces all of `body`.
pub(crate) fn response(status: u16, media_type: &str, body: &[u8]) -> Vec<u8> {
    let length = body.len();
    let head = format!(
        "HTTP/1.1 {status} -\r\nContent-Type: {media_type}\r\nContent-Length: \
         {length}\r\nConnection: close\r\n\r\n"
    );
    [head.as_bytes(), body].concat()
}
