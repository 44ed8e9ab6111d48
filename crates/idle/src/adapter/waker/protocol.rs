//! Tells HTTP/1 from every other protocol, and from a probe, by a connection's first bytes.

use std::time::Duration;

use tokio::{io::AsyncReadExt, net::TcpStream, time::timeout};

pub(super) const MAX_HEAD_BYTES: usize = 32 << 10;
pub(super) const HEAD_TIMEOUT: Duration = Duration::from_secs(10);
/// A client that is silent for this long waits for the server to speak, as with MySQL or SSH.
const SILENCE: Duration = Duration::from_secs(1);
const LONGEST_METHOD: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Protocol {
    Http1,
    Other,
    /// It closed without a byte, as a load balancer's health check does.
    Probe,
}

/// Reads as many bytes into `read` as it takes to tell. On a port that is declared as HTTP, silence
/// is a proxy's spare connection.
pub(super) async fn detect(socket: &mut TcpStream, read: &mut Vec<u8>, is_http: bool) -> Protocol {
    let reading = async {
        loop {
            let is_begun = read.windows(2).take(LONGEST_METHOD + 1).any(|pair| pair == b" /");
            let patience = if is_http || is_begun { HEAD_TIMEOUT } else { SILENCE };
            read.reserve(1024);
            match timeout(patience, socket.read_buf(read)).await {
                Ok(Ok(1..)) => {}
                Ok(_) if read.is_empty() || is_begun => return Protocol::Probe,
                _ => return Protocol::Other,
            }
            if let Some(protocol) = classify(read) {
                return protocol;
            }
        }
    };
    timeout(HEAD_TIMEOUT - SILENCE, reading).await.unwrap_or(Protocol::Probe)
}

/// `None` while the bytes could still become a request line. Redis's `GET key` and the preface of
/// HTTP/2 begin as one does.
fn classify(bytes: &[u8]) -> Option<Protocol> {
    let bytes = bytes.trim_ascii_start();
    let method =
        bytes.iter().take_while(|byte| byte.is_ascii_uppercase() || **byte == b'-').count();
    match bytes.get(method) {
        _ if method > LONGEST_METHOD => return Some(Protocol::Other),
        None if method == 0 => return Some(Protocol::Other),
        None => return None,
        Some(b' ') => {}
        Some(_) => return Some(Protocol::Other),
    }
    let Some(end) = memchr::memchr(b'\n', bytes) else {
        return (bytes.len() >= MAX_HEAD_BYTES).then_some(Protocol::Http1);
    };
    let line = bytes[..end].trim_ascii_end();
    let is_http = line.ends_with(b" HTTP/1.1") || line.ends_with(b" HTTP/1.0");
    Some(if is_http { Protocol::Http1 } else { Protocol::Other })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_request_line_is_http() {
        let cases: [(&[u8], _); 8] = [
            (b"GET /a?b HTTP/1.1\r\nHost", Some(Protocol::Http1)),
            (b"\r\nM-SEARCH * HTTP/1.0\n", Some(Protocol::Http1)),
            (b"POST /lo", None),
            (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", Some(Protocol::Other)),
            (b"GET key\r\n", Some(Protocol::Other)),
            (b"SSH-2.0-OpenSSH_9.2\r\n", Some(Protocol::Other)),
            (b"\x16\x03\x01\x02\x00\x01", Some(Protocol::Other)),
            (b"\0\0\0\x08\x04\xd2\x16\x2f", Some(Protocol::Other)),
        ];
        for (bytes, expected) in cases {
            assert_eq!(classify(bytes), expected, "{}", bytes.escape_ascii());
        }
    }
}
