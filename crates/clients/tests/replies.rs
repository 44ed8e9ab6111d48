//! The search and Prometheus clients against a server that gives scripted replies.

use std::{io::Write, time::Duration};

use leadsman_clients::{
    Error,
    prometheus::PrometheusClient,
    search::{Authentication, Connection, SearchClient, Secret},
};
use leadsman_control::Period;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
    sync::mpsc,
};
use url::Url;

/// Answers every request with `reply`, then with `filler` for as long as the client reads, and
/// hands over the requests.
async fn server(reply: String, filler: &'static [u8]) -> (Url, mpsc::UnboundedReceiver<String>) {
    scripted(move |_| reply.clone().into_bytes(), filler).await
}

async fn scripted(
    answer: impl Fn(&str) -> Vec<u8> + Send + 'static,
    filler: &'static [u8],
) -> (Url, mpsc::UnboundedReceiver<String>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/prefix", listener.local_addr().unwrap()).parse().unwrap();
    let (seen, requests) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            let mut request = vec![0; 8192];
            let length = socket.read(&mut request).await.unwrap();
            let request = String::from_utf8_lossy(&request[..length]).into_owned();
            let reply = answer(&request);
            drop(seen.send(request));
            socket.write_all(&reply).await.unwrap();
            while !filler.is_empty() && socket.write_all(filler).await.is_ok() {}
        }
    });
    (url, requests)
}

fn reply(status: u16, body: &str) -> String {
    format!(
        "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

async fn failure(reply: String, filler: &'static [u8]) -> String {
    let mut connection = Connection::new(server(reply, filler).await.0);
    connection.timeout = Duration::from_secs(60);
    SearchClient::new(connection).get("/", &[]).await.unwrap_err().to_string()
}

#[tokio::test]
async fn a_refusal_gives_the_clusters_reason_and_never_a_proxys_page() {
    let reason = r#"{"error": {"reason": "no\npermission"}}"#;
    assert_eq!(failure(reply(403, reason), b"").await, "refused with status 403: no permission");
    assert_eq!(
        failure(reply(502, "<html>Basic c2VjcmV0"), b"").await,
        "refused with status 502: Bad Gateway"
    );
    assert!(failure(reply(200, "<html>Sign in"), b"").await.contains("an HTML page"));
}

#[tokio::test]
async fn half_a_reply_is_a_failure() {
    let half = "HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\n{\"status\":";
    assert!(failure(half.into(), b"").await.starts_with("connection failed"));
}

#[tokio::test]
async fn a_huge_or_endless_reply_is_refused() {
    let huge = "HTTP/1.1 200 OK\r\ncontent-length: 999999999\r\n\r\n";
    assert!(failure(huge.into(), b"").await.contains("limit of 96 MiB"));
    assert!(
        failure("HTTP/1.1 200 OK\r\n\r\n[".into(), &[b' '; 65536])
            .await
            .contains("limit of 96 MiB")
    );
}

/// A reply that is `[`, so many MiB of blanks, and `]`, in gzip.
fn gzip_reply(mebibytes: usize) -> Vec<u8> {
    let member = |text: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(text).unwrap();
        encoder.finish().unwrap()
    };
    let head = b"HTTP/1.1 200 OK\r\ncontent-encoding: gzip\r\n\r\n".to_vec();
    [head, member(b"["), member(&vec![b' '; 1 << 20]).repeat(mebibytes), member(b"]")].concat()
}

async fn patient_client(reply: Vec<u8>) -> SearchClient {
    let mut connection = Connection::new(scripted(move |_| reply.clone(), b"").await.0);
    connection.timeout = Duration::from_secs(300);
    SearchClient::new(connection)
}

#[tokio::test]
async fn large_gzip_replies_are_each_bounded_by_their_own_bytes() {
    let client = patient_client(gzip_reply(41)).await;
    for reply in futures::future::join_all([(); 3].map(|()| client.get("/", &[]))).await {
        assert_eq!(reply.unwrap().len(), (41 << 20) + 2);
    }
}

#[tokio::test]
async fn a_gzip_bomb_or_half_a_gzip_is_refused_before_any_of_it_is_handed_on() {
    let refusal = patient_client(gzip_reply(200)).await.get_stream("/", &[]).await.unwrap_err();
    assert!(refusal.to_string().contains("limit of 96 MiB"), "{refusal}");
    let half = gzip_reply(1)[..200].to_vec();
    let refusal = patient_client(half).await.get_stream("/", &[]).await.unwrap_err();
    assert!(refusal.to_string().contains("gzip is damaged"), "{refusal}");
}

fn redirect(to: &str) -> String {
    format!("HTTP/1.1 302 X\r\nconnection: close\r\nlocation: {to}\r\n\r\n")
}

#[tokio::test]
async fn a_redirect_is_followed_only_within_the_origin() {
    let (elsewhere, mut strays) = server(reply(200, "{}"), b"").await;
    let (url, _) = server(redirect(&format!("{elsewhere}?ticket=hunter2")), b"").await;
    for refusal in [
        SearchClient::new(Connection::new(url.clone())).get("/", &[]).await.unwrap_err(),
        PrometheusClient::new(url).unwrap().instant("up").await.unwrap_err(),
    ] {
        let refusal = refusal.to_string();
        assert!(refusal.contains(&elsewhere.origin().ascii_serialization()), "{refusal}");
        assert!(!refusal.contains("hunter2"), "{refusal}");
    }
    assert!(strays.try_recv().is_err());

    let moved = |request: &str| match request.starts_with("GET /moved ") {
        true => reply(200, "[1]").into_bytes(),
        false => redirect("/moved").into_bytes(),
    };
    let client = SearchClient::new(Connection::new(scripted(moved, b"").await.0));
    assert_eq!(client.get("/", &[]).await.unwrap(), "[1]");
    assert!(failure(redirect("/again"), b"").await.contains("more than 10 times"));
}

#[tokio::test]
async fn credentials_that_a_reply_quotes_reach_no_error() {
    for (status, template) in [
        (401, r#"{"error": "bad ECHO"}"#),
        (403, r#"{"error": {"reason": "bad ECHO"}}"#),
        (200, r#"{"data": "bad ECHO"}"#),
        (200, r#"{"data": {"resultType": "vector", "result": []}, "warnings": ["bad ECHO"]}"#),
    ] {
        let echo = move |request: &str| {
            let header = request.lines().find(|line| line.starts_with("authorization")).unwrap();
            reply(status, &template.replace("ECHO", &format!("{header} (hunter2)"))).into_bytes()
        };
        let (mut url, _) = scripted(echo, b"").await;
        url.set_username("ada").unwrap();
        url.set_password(Some("hunter2")).unwrap();
        let search = SearchClient::new(Connection::new(url.clone()));
        let numbers = search.get_json::<std::collections::HashMap<String, u8>>("/", &[]).await;
        let series = PrometheusClient::new(url).unwrap().instant("up").await;
        let errors = format!("{} {}", numbers.unwrap_err(), series.unwrap_err());
        assert!(errors.contains("bad authorization: Basic *** (***)"), "{errors}");
        assert!(!errors.contains("hunter2") && !errors.contains("YWRh"), "{errors}");
    }
}

#[tokio::test]
async fn a_path_stays_under_the_configured_address() {
    let (url, mut requests) = server(reply(200, "{}"), b"").await;
    let client = SearchClient::new(Connection::new(url));
    client
        .get(&format!("/{}/_stats", leadsman_clients::path_segment("a:b/?#")), &[("level", "a&b")])
        .await
        .unwrap();
    assert!(
        requests
            .recv()
            .await
            .unwrap()
            .starts_with("GET /prefix/a%3Ab%2F%3F%23/_stats?level=a%26b ")
    );
}

#[tokio::test]
async fn a_replaced_key_file_counts_from_the_next_request() {
    let (url, mut requests) = server(reply(200, "{}"), b"").await;
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut connection = Connection::new(url);
    connection.authentication = Some(Authentication::ApiKey(Secret::File(file.path().into())));
    let client = SearchClient::new(connection);
    for key in ["first", "second"] {
        std::fs::write(&file, format!("{key}\r\n")).unwrap();
        client.get("/", &[]).await.unwrap();
        assert!(
            requests.recv().await.unwrap().contains(&format!("authorization: ApiKey {key}\r\n"))
        );
    }
    std::fs::write(&file, "two\nlines").unwrap();
    assert!(matches!(client.get("/", &[]).await, Err(Error::Setup(_))));
}

#[tokio::test]
async fn a_password_in_the_address_is_sent_and_never_shown() {
    let (mut url, mut requests) = server(reply(200, "{}"), b"").await;
    url.set_username("u").unwrap();
    url.set_password(Some("p@ss")).unwrap();
    let client = SearchClient::new(Connection::new(url));
    client.get("/", &[]).await.unwrap();
    assert!(requests.recv().await.unwrap().contains("authorization: Basic dTpwQHNz\r\n"));
    let shown = format!("{client:?}");
    assert!(!shown.contains("p@ss") && !shown.contains("p%40ss"), "{shown}");
}

#[cfg(feature = "act")]
#[tokio::test]
async fn a_writer_whose_permit_has_ended_sends_nothing() {
    use leadsman_clients::search::SearchWriter;
    use leadsman_control::{Permit, Revoked};

    let (url, mut requests) = server(reply(200, "{}"), b"").await;
    let permit = Permit::to_change_live_systems().only_while(|| false);
    let writer = SearchWriter::new(&SearchClient::new(Connection::new(url)), permit);
    assert_eq!(
        writer.put("/_cluster/settings", &[], &serde_json::json!({})).await,
        Err(Error::Revoked(Revoked))
    );
    assert!(requests.try_recv().is_err());
}

#[tokio::test]
async fn a_long_range_is_asked_for_in_pages_that_do_not_overlap() {
    let matrix = r#"{"data": {"resultType": "matrix",
        "result": [{"metric": {"a": "b"}, "values": [[60, "1.5"]]}]}}"#;
    let (url, mut requests) = server(reply(200, matrix), b"").await;
    let start = jiff::Timestamp::UNIX_EPOCH;
    let client = PrometheusClient::new(url).unwrap();
    let series = client
        .range("up", start, Period::seconds(15_000).after(start), Period::seconds(1))
        .await
        .unwrap();
    assert_eq!((series.len(), series[0].points.len(), series[0].points[0].1), (1, 2, 1.5));
    assert!(requests.recv().await.unwrap().contains("end=1970-01-01T02%3A46%3A40Z"));
    assert!(requests.recv().await.unwrap().contains("start=1970-01-01T02%3A46%3A41Z"));
}

#[tokio::test]
async fn prometheus_is_asked_for_whole_answers_and_a_series_must_have_a_number() {
    let vector = r#"{"data": {"resultType": "vector",
        "result": [{"metric": {}, "histogram": [60, {"count": "1"}]}]}}"#;
    let (url, mut requests) = server(reply(200, vector), b"").await;
    let refusal = PrometheusClient::new(url).unwrap().instant("latency").await.unwrap_err();
    assert!(refusal.to_string().contains("no number"), "{refusal}");
    assert!(requests.recv().await.unwrap().contains("partial_response=false"));
}

#[tokio::test]
async fn a_warning_from_a_store_makes_a_result_unusable_and_one_about_the_query_does_not() {
    for (warning, is_usable) in
        [("remote_read: connection refused", false), ("PromQL warning: no le label", true)]
    {
        let body = format!(
            r#"{{"data": {{"resultType": "vector", "result": []}}, "warnings": ["{warning}"]}}"#
        );
        let (url, _requests) = server(reply(200, &body), b"").await;
        assert_eq!(
            PrometheusClient::new(url).unwrap().instant("up").await.is_ok(),
            is_usable,
            "{warning}"
        );
    }
}
