//! A server on loopback that answers each GET with whatever bytes a scenario likes.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use anyhow::{Context, Result};

/// Serves until the process ends, and gives its URL. `answer` turns a path with its query into a
/// whole response.
pub(crate) fn serve(
    answer: impl Fn(&str) -> Result<Vec<u8>> + Send + Sync + 'static,
) -> Result<String> {
    serve_heads(move |head| {
        answer(head.first().and_then(|line| line.split(' ').nth(1)).context("no request line")?)
    })
}

/// The same, with all lines of the request's head.
pub(crate) fn serve_heads(
    answer: impl Fn(&[String]) -> Result<Vec<u8>> + Send + Sync + 'static,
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

fn exchange(stream: TcpStream, answer: &dyn Fn(&[String]) -> Result<Vec<u8>>) -> Result<()> {
    let mut reader = BufReader::new(&stream);
    let lines = reader.by_ref().lines().map_while(Result::ok);
    let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
    // A body that is left unread would reset the connection.
    let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok());
    io::copy(&mut reader.take(length.unwrap_or(0)), &mut io::sink())?;
    Ok((&stream).write_all(&answer(&head)?)?)
}

/// A response of about 1 MiB that inflates to 1 GiB.
pub(crate) fn gzip_bomb() -> Result<Vec<u8>> {
    let member = |text: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::best());
        encoder.write_all(text).and_then(|()| encoder.finish())
    };
    let head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n".to_vec();
    Ok([head, member(b"{")?, member(&vec![b' '; 1 << 20])?.repeat(1024), member(b"}")?].concat())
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
