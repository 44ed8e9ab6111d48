//! `--web.config.file`, with a real Prometheus and curl as the clients.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;

use super::stand_in::{response, serve};
use crate::harness::{Lab, Run, step, wait_for, wait_until};

const PASSWORD: &str = "p@ss:wörd";

pub(super) fn run(lab: &Lab) -> Result<()> {
    let own = lab.certificates("own")?;
    lab.certificates("other")?;
    // The system's bcrypt, in the form that htpasswd writes.
    let script = r#"print crypt($ARGV[0], q($2y$05$abcdefghijklmnopqrstuu))"#;
    let hash = Command::new("perl").args(["-e", script, PASSWORD]).text()?;
    let configure = |tls: &str| {
        let text = format!(
            "tls_server_config:\n  cert_file: own.crt\n  key_file: own.key\n  {tls}\n\
             http_server_config:\n  headers:\n    X-Frame-Options: deny\n\
             basic_auth_users:\n  prometheus: {hash}\n"
        );
        lab.write("web.yaml", text)
    };
    let health = br#"{"cluster_name": "c", "number_of_nodes": 7}"#;
    let cluster = serve(|_| Ok(response(200, "application/json", health)))?;
    let flag = format!("--web.config.file={}", configure("")?.display());
    let leadsman = lab.leadsman().args(&[&flag, &format!("--es.uri={cluster}")]).spawn()?;
    let address = leadsman.url.trim_start_matches("http://");

    // The head of the reply, which is empty if TLS fails.
    let curl = |path: &str, words: &str| {
        let mut curl = Command::new("curl");
        curl.args(["--silent", "--dump-header", "-", "--output", "/dev/null"]);
        curl.args(["--cacert", "own.ca.crt"]).args(words.split_whitespace());
        let output = curl.arg(format!("https://{address}{path}")).current_dir(lab.path(""));
        anyhow::Ok(String::from_utf8(output.capture()?.stdout)?)
    };
    let login = format!("--user prometheus:{PASSWORD}");
    let admits = |words: &str| {
        anyhow::Ok(curl("/metrics", &format!("{login} {words}"))?.starts_with("HTTP/1.1 200"))
    };
    wait_until("a probe needs no password", 60, || Ok(curl("/readyz", "")?.contains(" 200 ")))?;
    for path in ["/metrics", "/", "/api/v1/recommendations", "/api/v1/history", "/scaling/status"] {
        for words in ["", "--user prometheus:wrong"] {
            ensure!(curl(path, words)?.starts_with("HTTP/1.1 401"), "{path} is open");
        }
    }
    ensure!(admits("")? && curl("/", &login)?.contains("x-frame-options: deny"));
    ensure!(leadsman.get("/metrics").is_err(), "it speaks plain HTTP");
    step("every other route needs TLS and the password");

    let job = |name: &str, password: &str, tls| {
        json!({
            "job_name": name, "scheme": "https", "tls_config": tls,
            "basic_auth": {"username": "prometheus", "password": password},
            "static_configs": [{"targets": [address]}],
        })
    };
    let mutual = json!({"ca_file": own.ca, "cert_file": own.cert, "key_file": own.key});
    let jobs = [job("right", PASSWORD, mutual.clone()), job("wrong", "guess", mutual)];
    let prometheus = lab.prometheus_with("1s", &jobs)?;
    wait_for("Prometheus scrapes it with TLS and a password", 120, || {
        let nodes = prometheus.query("elasticsearch_cluster_health_number_of_nodes == 7")?;
        ensure!(nodes.len() == 1 && nodes[0].labels["job"] == "right", "{nodes:?}");
        ensure!(prometheus.query(r#"up{job="wrong"} == 0"#)?.len() == 1);
        Ok(())
    })?;

    let verify = "client_auth_type: RequireAndVerifyClientCert\n  client_ca_file: own.ca.crt";
    let named = |name| format!("{verify}\n  client_allowed_sans: [{name}]");
    let known = "--cert own.crt --key own.key";
    let stranger = "--cert other.crt --key other.key";
    let if_given = "client_auth_type: VerifyClientCertIfGiven\n  client_ca_file: own.ca.crt";
    let aes = "cipher_suites: [TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384]\n  max_version: TLS12";
    for (tls, admitted, refused) in [
        ("min_version: TLS13", &["--tlsv1.3"][..], &["--tls-max 1.2"][..]),
        (aes, &[""], &["--tlsv1.3", "--ciphers ECDHE-ECDSA-AES128-GCM-SHA256"]),
        ("curve_preferences: [CurveP384]", &[""], &["--curves X25519:P-256"]),
        ("client_auth_type: RequireAnyClientCert", &[stranger], &[""]),
        (if_given, &["", known], &[stranger]),
        (&named("elsewhere"), &[], &[known]),
        (&named("127.0.0.1"), &[known], &["", stranger]),
        (verify, &[known], &["", stranger]),
    ] {
        configure(tls)?;
        wait_for(&format!("it follows {}", tls.replace("\n ", ",")), 60, || {
            for words in admitted.iter().chain(refused) {
                ensure!(admits(words)? == admitted.contains(words), "curl {words}");
            }
            Ok(())
        })?;
    }
    let scrapes = || {
        let count = prometheus.query(r#"sum_over_time(up{job="right"}[1h])"#)?;
        anyhow::Ok(count.first().map_or(0.0, |sample| sample.value))
    };
    let before = scrapes()?;
    wait_until("Prometheus still scrapes it", 60, || Ok(scrapes()? > before + 1.0))?;

    for end in ["crt", "key", "ca.crt"] {
        fs::copy(lab.path(&format!("other.{end}")), lab.path(&format!("own.{end}")))?;
    }
    wait_until("replaced certificates count without a restart", 60, || admits(stranger))?;
    ensure!(!leadsman.log()?.contains(PASSWORD) && !leadsman.log()?.contains(hash.trim()));
    Ok(())
}
