//! A cluster behind nginx with TLS from a private CA, and a real Prometheus in front.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use super::wait_for_series;
use crate::harness::{Certificates, Lab, Leadsman, Process, Run, http, step, wait_for, wait_until};

const PASSWORD: &str = "p@ss: wörd/1";
const NEXT_PASSWORD: &str = "second-secret";
const API_KEY: &str = "aWQ6c2VjcmV0LWtleQ==";
const UP: &[(&str, Option<f64>)] =
    &[("cluster_health_up", Some(1.0)), ("cluster_health_number_of_nodes", Some(1.0))];
const DOWN: &[(&str, Option<f64>)] = &[("cluster_health_up", Some(0.0))];

pub(super) fn run(lab: &Lab) -> Result<()> {
    let search = lab.search(3, 1)?;
    search.put("/products/_doc/1?refresh=true", &json!({"title": "a thing"}))?;
    let Certificates { ca, cert, key } = lab.certificates("held")?;
    let nginx = guard(lab, "held", PASSWORD)?;

    let password_file = lab.write("password", format!("{PASSWORD}\n"))?;
    let key_file = lab.write("api-key", format!("{API_KEY}\r\n"))?;
    let cluster = |name: &str, uri: &str, mut rest: serde_json::Value| {
        (rest["name"], rest["uri"], rest["timeout"]) = (name.into(), uri.into(), "30s".into());
        rest["collect"] = json!({"indices": true});
        rest
    };
    let basic = json!({"caFile": ca, "username": "ada", "passwordFile": password_file});
    let clusters = [
        cluster("password", "https://127.0.0.1:9443/search", basic),
        cluster("key", "https://127.0.0.1:9444", json!({"caFile": ca, "apiKeyFile": key_file})),
        cluster(
            "mutual",
            "https://127.0.0.1:9445",
            json!({"caFile": ca, "clientCertFile": cert, "clientKeyFile": key}),
        ),
        cluster("untrusted", "https://127.0.0.1:9444", json!({"apiKeyFile": key_file})),
        cluster("anonymous", "https://127.0.0.1:9445", json!({"caFile": ca})),
    ];
    let by_file = lab
        .leadsman()
        .config(&json!({"interval": "2s", "clusters": clusters}).to_string())?
        .start()?;
    for (cluster, state) in
        [("password", UP), ("key", UP), ("mutual", UP), ("untrusted", DOWN), ("anonymous", DOWN)]
    {
        wait_for_series(
            &by_file,
            &format!("{cluster}: up is {:?}", state[0].1.unwrap_or_default()),
            cluster,
            state,
        )?;
    }

    let uri = format!("--es.uri=https://ada:{}@127.0.0.1:9443/search/", http::encode(PASSWORD));
    let by_flags = lab.leadsman().args(&[
        &uri,
        &format!("--es.ca={}", ca.display()),
        "--es.indices",
        "--es.timeout=30s",
    ]);
    // A proxy is for other machines, and nothing listens here.
    let by_flags = by_flags
        .args(&["--interval=2s"])
        .env("HTTPS_PROXY", "http://127.0.0.1:9")
        .env("NO_PROXY", "")
        .start()?;
    wait_for_series(&by_flags, "flags and a password in the URI", "lab", UP)?;
    let by_variable = lab.leadsman().args(&[
        "--es.uri=https://127.0.0.1:9444",
        "--es.ssl-skip-verify",
        "--interval=2s",
    ]);
    wait_for_series(
        &by_variable.env("ES_API_KEY", API_KEY).start()?,
        "ES_API_KEY, and no check",
        "lab",
        UP,
    )?;

    scraped(lab, &by_file, &by_flags)?;

    drop(nginx);
    lab.certificates("next")?;
    let _nginx = guard(lab, "next", NEXT_PASSWORD)?;
    wait_for_series(&by_file, "new certificates at the server lock it out", "mutual", DOWN)?;
    for end in ["ca.crt", "crt", "key"] {
        lab.write(&format!("held.{end}"), fs::read(lab.path(&format!("next.{end}")))?)?;
    }
    wait_for_series(&by_file, "replaced certificate files let it in again", "mutual", UP)?;
    wait_until("the old password is refused", 60, || {
        Ok(by_file.recommendations()?.to_string().contains("status 401"))
    })?;
    lab.write("password", NEXT_PASSWORD)?;
    wait_for_series(&by_file, "a replaced password file lets it in again", "password", UP)?;

    [by_file, by_flags].iter().try_for_each(tells_no_secret)?;
    step("no log, metric or page holds a secret");
    Ok(())
}

/// nginx in front of the cluster: a password and a path prefix on 9443, an API key on 9444, a
/// certificate on 9445.
fn guard(lab: &Lab, certificates: &str, password: &str) -> Result<Process> {
    let hash = Command::new("openssl").args(["passwd", "-apr1", password]).text()?;
    let users = lab.write("users", format!("ada:{hash}"))?.display().to_string();
    let files = lab.path(certificates).display().to_string();
    let pass = "proxy_pass http://127.0.1.1:9200/;";
    let servers = format!(
        "ssl_certificate {files}.crt; ssl_certificate_key {files}.key;
         server {{ listen 9443 ssl; auth_basic search; auth_basic_user_file {users}; location \
         /search/ {{ {pass} }} }}
         server {{ listen 9444 ssl; if ($http_authorization != 'ApiKey {API_KEY}') {{ return 403; \
         }} location / {{ {pass} }} }}
         server {{ listen 9445 ssl; ssl_client_certificate {files}.ca.crt; ssl_verify_client on; \
         location / {{ {pass} }} }}"
    );
    lab.nginx(9445, &servers)
}

fn scraped(lab: &Lab, by_file: &Leadsman, by_flags: &Leadsman) -> Result<()> {
    let prometheus = lab.prometheus(&[&by_file.url, &by_flags.url])?;
    wait_for("Prometheus has the documents of all four clusters that answer", 120, || {
        let docs =
            prometheus.query(r#"elasticsearch_indices_docs_primary{index="products"} == 1"#)?;
        ensure!(docs.len() == 4 && prometheus.query("up == 1")?.len() == 2, "{docs:?}");
        Ok(())
    })?;
    // promtool refuses a family that comes in two parts. Its status 3 is only about the style of
    // inherited names.
    let checked = Command::new("promtool")
        .args(["check", "metrics"])
        .input(by_file.get("/metrics")?.body)?
        .capture()?;
    ensure!(
        matches!(checked.status.code(), Some(0 | 3)),
        "{}",
        String::from_utf8_lossy(&checked.stderr)
    );
    Ok(())
}

fn tells_no_secret(leadsman: &Leadsman) -> Result<()> {
    let mut told = leadsman.log()?;
    for route in ["/metrics", "/", "/api/v1/recommendations", "/api/v1/history"] {
        told += &leadsman.get(route)?.text();
    }
    for secret in [PASSWORD, "w%C3%B6rd", NEXT_PASSWORD, API_KEY] {
        ensure!(!told.contains(secret), "{secret} is told");
    }
    Ok(())
}
