use base64::{Engine, prelude::BASE64_STANDARD};
use http::header::AUTHORIZATION;
use tempfile::NamedTempFile;

use super::*;

fn open(text: &str) -> (NamedTempFile, Result<WebConfig, Failure>) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let config = WebConfig::open(file.path());
    (file, config)
}

fn users(password: &str) -> String {
    format!("basic_auth_users:\n  ada: {}\n", bcrypt::hash(password, 4).unwrap())
}

async fn status(config: &WebConfig, login: &str) -> u16 {
    let value = format!("Basic {}", BASE64_STANDARD.encode(login)).parse().unwrap();
    let headers = HeaderMap::from_iter([(AUTHORIZATION, value)]);
    config.settings().refusal(&headers).await.map_or(200, |refusal| refusal.status().as_u16())
}

#[tokio::test]
async fn only_a_known_user_with_their_password_gets_in() {
    let (_file, config) = open(&users("p:ö"));
    let config = config.unwrap();
    for _ in 0..2 {
        assert_eq!(status(&config, "ada:p:ö").await, 200);
        for login in ["ada:p", "ada:", "ada", "bob:p:ö", ":p:ö", ""] {
            assert_eq!(status(&config, login).await, 401, "{login}");
        }
    }
    assert!(config.settings().refusal(&HeaderMap::new()).await.is_some());
}

#[tokio::test]
async fn a_new_password_counts_and_a_broken_or_empty_file_opens_nothing() {
    let (file, config) = open(&users("first"));
    let config = config.unwrap();
    assert_eq!(status(&config, "ada:first").await, 200);
    for text in [&users("second"), "", "basic_auth_users:", "basic_auth_users: ["] {
        std::fs::write(&file, text).unwrap();
        config.latest.lock().unwrap().reread(file.path());
        assert_eq!(status(&config, "ada:first").await, 401, "{text}");
        assert_eq!(status(&config, "ada:second").await, 200, "{text}");
    }
}

#[tokio::test]
async fn requests_past_the_burst_are_turned_away() {
    for (interval, last) in [("1h", 429), ("0", 200), ("0s", 200)] {
        let (_file, config) = open(&format!("rate_limit: {{interval: {interval}, burst: 1}}"));
        let config = config.unwrap();
        assert_eq!([status(&config, "").await, status(&config, "").await], [200, last]);
    }
}

#[test]
fn a_file_that_asks_for_nothing_is_accepted() {
    for text in ["", "# none", "tls_server_config:\n", "tls_server_config: {min_version: TLS13}"] {
        assert!(open(text).1.unwrap().settings().tls.is_none(), "{text}");
    }
}

#[test]
fn mistakes_are_named_and_no_password_is_quoted() {
    let tls = |rest| format!("tls_server_config: {{cert: a, key: hunter2, {rest}}}");
    for (text, words) in [
        ("basic_auth_users: {ada: hunter2}".to_owned(), "must be a bcrypt hash"),
        ("basic_auth_users: ada:hunter2".to_owned(), "basic_auth_users"),
        ("basic_auth_user: {}".to_owned(), "`basic_auth_users`"),
        ("tls_server_config: {cert_file: a}".to_owned(), "key_file"),
        ("http_server_config: {headers: {Server: a}}".to_owned(), "is not one of"),
        (tls("client_ca: a"), "client_auth_type"),
        (tls("client_auth_type: RequireAndVerifyClientCert"), "client_ca_file"),
        (tls("client_allowed_sans: [a]"), "requires a certificate"),
        (tls("max_version: TLS11"), "at least TLS12"),
        (tls("cert_file: absent.crt"), "absent.crt"),
        (tls(""), "holds no PEM certificate"),
    ] {
        let failure = open(&text).1.err().unwrap();
        let message = failure.message();
        assert!(message.contains(words) && !message.contains("hunter2"), "{text}: {message}");
    }
}
