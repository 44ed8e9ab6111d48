use std::time::Duration;

use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, TcpSocket, TcpStream},
    time::{sleep, timeout},
};

use super::site::*;

const POST: &str = "POST /orders?a=1 HTTP/1.1\r\nHost: ada.test\r\nContent-Length: 3\r\n\r\ntea";
const MOMENT: Duration = Duration::from_millis(300);

/// A sleeping `web` whose pods will be `pod`, with the waker's port for it.
async fn sleeper(keys: serde_json::Value) -> (Site, TcpListener, u16) {
    let pod = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let mut site = Site::new(keys);
    site.deploy_asleep(WEB, pod.local_addr().unwrap().port());
    site.reconcile_until(|site| site.route("web").is_some()).await;
    let port = site.route("web").unwrap();
    (site, pod, port)
}

async fn send_from(ip: &str, port: u16, bytes: impl AsRef<[u8]>) -> TcpStream {
    let socket = TcpSocket::new_v4().unwrap();
    socket.bind(format!("{ip}:0").parse().unwrap()).unwrap();
    let mut client = socket.connect(([127, 0, 0, 1], port).into()).await.unwrap();
    client.write_all(bytes.as_ref()).await.unwrap();
    client
}

async fn send(port: u16, bytes: impl AsRef<[u8]>) -> TcpStream {
    send_from("127.0.0.9", port, bytes).await
}

async fn read_until(socket: &mut TcpStream, end: &[u8]) -> String {
    let mut read = Vec::new();
    while end.is_empty() || !read.ends_with(end) {
        let more = timeout(Duration::from_secs(60), socket.read_buf(&mut read)).await;
        if more.unwrap().unwrap() == 0 {
            break;
        }
    }
    String::from_utf8_lossy(&read).into_owned()
}

async fn accept(pod: &TcpListener) -> TcpStream {
    timeout(Duration::from_secs(60), pod.accept()).await.unwrap().unwrap().0
}

#[tokio::test]
async fn a_request_is_held_and_forwarded_whole() {
    let (site, pod, port) = sleeper(json!({})).await;
    let mut client = send(port, POST).await;
    site.until(|site| site.size(WEB) == 2).await;
    site.start_pods("web", "127.0.0.1");
    let mut server = accept(&pod).await;
    assert!(read_until(&mut server, b"tea").await.starts_with("POST /orders?a=1 HTTP/1.1\r\n"));
    server.write_all(b"HTTP/1.1 201 Created\r\nContent-Length: 0\r\n\r\n").await.unwrap();
    assert!(read_until(&mut client, b"").await.starts_with("HTTP/1.1 201"));
}

#[tokio::test]
async fn probes_wake_nothing() {
    let (site, _pod, port) = sleeper(json!({})).await;
    drop(send(port, "").await);
    let mut probe = send(port, "GET /healthz HTTP/1.1\r\nHost: a\r\n\r\n").await;
    assert!(read_until(&mut probe, b"").await.starts_with("HTTP/1.1 503"));
    sleep(5 * MOMENT).await;
    assert_eq!(site.size(WEB), 0);
}

#[tokio::test]
async fn any_other_protocol_passes_through_whoever_speaks_first() {
    for first in ["PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", "\x16\x03\x01", "GET key\r\n", ""] {
        let (site, pod, port) = sleeper(json!({})).await;
        let mut client = send(port, first).await;
        site.until(|site| site.size(WEB) == 2).await;
        site.start_pods("web", "127.0.0.1");
        let mut server = accept(&pod).await;
        server.write_all(b"hello").await.unwrap();
        assert_eq!(read_until(&mut client, b"hello").await, "hello");
        client.write_all(b"bye").await.unwrap();
        assert_eq!(read_until(&mut server, b"bye").await, format!("{first}bye"));
    }
}

#[tokio::test]
async fn a_browser_that_connects_in_advance_gets_the_holding_page() {
    let (site, _pod, port) = sleeper(json!({})).await;
    let mut browser = send(port, "").await;
    site.until(|site| site.size(WEB) == 2).await;
    browser.write_all(b"GET / HTTP/1.1\r\nHost: a\r\nAccept: text/html\r\n\r\n").await.unwrap();
    assert!(read_until(&mut browser, b"").await.contains("Starting the application"));
}

#[tokio::test]
async fn the_error_backend_forwards_nothing_and_sends_the_client_back() {
    for (target, location) in [("/orders?a=%26", "/orders?a=%26"), ("//b.test/", "/.//b.test/")] {
        let (site, pod, _) = sleeper(json!({})).await;
        let headers = format!(
            "X-Code: 503\r\nX-Namespace: ada\r\nX-Service-Name: web\r\nX-Original-URI: {target}\r\n"
        );
        let request = POST.replace("Host:", &format!("{headers}Host:"));
        let mut client = send(site.error_backend, request).await;
        site.until(|site| site.size(WEB) == 2).await;
        assert!(timeout(MOMENT, client.peek(&mut [0])).await.is_err(), "it was not held");
        site.start_pods("web", "127.0.0.1");
        let reply = read_until(&mut client, b"").await;
        assert!(reply.starts_with("HTTP/1.1 307"), "{reply}");
        assert!(reply.contains(&format!("location: {location}\r\n")), "{reply}");
        assert!(timeout(MOMENT, pod.accept()).await.is_err(), "it was forwarded");
    }
}

#[tokio::test]
async fn a_visitor_waits_for_the_whole_group_and_a_member_neither_waits_nor_wakes() {
    let (mut site, web, web_port) = sleeper(json!({"groupBy": "namespace"})).await;
    let db = TcpListener::bind("127.0.0.2:0").await.unwrap();
    site.deploy_asleep(DB, db.local_addr().unwrap().port());
    site.reconcile_until(|site| site.route("db").is_some()).await;
    let db_port = site.route("db").unwrap();

    // As while they terminate.
    site.start_pods("db", "127.0.0.2");
    sleep(MOMENT).await;
    let mut last_call = send_from("127.0.0.2", web_port, POST).await;
    assert!(read_until(&mut last_call, b"").await.starts_with("HTTP/1.1 503"));
    assert_eq!(site.size(DB) + site.size(WEB), 0);
    (0..2).for_each(|n| site.server.delete(&format!("/api/v1/namespaces/ada/pods/db-{n}")));
    sleep(MOMENT).await;

    let _visitor = send(db_port, "\0visitor").await;
    site.until(|site| site.size(DB) == 2).await;
    sleep(MOMENT).await;
    assert_eq!(site.size(WEB), 0);
    site.start_pods("db", "127.0.0.2");
    site.until(|site| site.size(WEB) == 2).await;
    let _member = send_from("127.0.0.2", db_port, "\0member").await;
    assert_eq!(read_until(&mut accept(&db).await, b"r").await, "\0member");
    assert!(timeout(MOMENT, db.accept()).await.is_err(), "the visitor did not wait for web");
    site.start_pods("web", "127.0.0.1");
    assert_eq!(read_until(&mut accept(&db).await, b"r").await, "\0visitor");
    drop(web);
}
