//! The certificates that clusters really have, each on a real nginx.

use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::harness::{Lab, Run, step};

const P256: &str = "ec -pkeyopt ec_paramgen_curve:P-256";
const NAMES: &str = "subjectAltName=IP:127.0.0.1,DNS:localhost";
const ELSEWHERE: &str = "subjectAltName=DNS:elsewhere.invalid";
const ASKS_CLIENTS: &str = "ssl_verify_client on; ssl_client_certificate ../ca.crt;";

/// A certificate that `ca` or `intermediate` signs: its name, key, issuer, extensions and days.
const SIGNED: &[(&str, &str, &str, &str, i32)] = &[
    ("intermediate", P256, "ca", "basicConstraints=critical,CA:TRUE", 2),
    ("plain", P256, "ca", NAMES, 2),
    ("p521", "ec -pkeyopt ec_paramgen_curve:P-521", "ca", NAMES, 2),
    ("ed25519", "ed25519", "ca", NAMES, 2),
    ("below", "rsa:2048", "intermediate", NAMES, 2),
    ("misnamed", P256, "ca", ELSEWHERE, 2),
    ("expired", P256, "ca", NAMES, -1),
    ("version-1", "rsa:2048", "ca", "", 2),
];

/// What is tried, the server's certificate and further settings, Leadsman's flags and variables,
/// and the words of the error if there must be one.
type Case = (&'static str, &'static str, &'static str, &'static str, Option<&'static str>);

const CASES: &[Case] = &[
    ("a private CA", "plain", "", "--es.ca=ca.crt", None),
    ("a self-signed certificate as the CA", "own", "", "--es.ca=own.crt", None),
    ("the server's own certificate as the CA", "plain", "", "--es.ca=plain.crt", None),
    ("an intermediate as the CA", "below", "", "--es.ca=intermediate.crt", None),
    ("a CA in SSL_CERT_FILE", "plain", "", "SSL_CERT_FILE=ca.crt", None),
    ("a CA in SSL_CERT_DIR", "plain", "", "SSL_CERT_DIR=store", None),
    ("a P-521 key", "p521", "", "--es.ca=ca.crt", None),
    ("a P-521 key on TLS 1.3", "p521", "ssl_protocols TLSv1.3;", "--es.ca=ca.crt", None),
    ("an Ed25519 key", "ed25519", "", "--es.ca=ca.crt", None),
    ("only CBC ciphers", "below", "ssl_ciphers AES128-SHA;", "--es.ca=below.crt", None),
    (
        "a version 1 client certificate",
        "plain",
        ASKS_CLIENTS,
        "--es.ca=ca.crt --es.client-cert=version-1.crt --es.client-private-key=version-1.key",
        None,
    ),
    ("no check", "misnamed", "", "--es.ssl-skip-verify", None),
    ("no CA", "plain", "", "", Some("is not trusted")),
    ("another self-signed certificate", "own", "", "--es.ca=ca.crt", Some("is not trusted")),
    ("a sibling as the CA", "plain", "", "--es.ca=p521.crt", Some("is not trusted")),
    ("a wrong name", "misnamed", "", "--es.ca=ca.crt", Some("not valid for the name")),
    (
        "a wrong name, pinned",
        "misnamed",
        "",
        "--es.ca=misnamed.crt",
        Some("not valid for the name"),
    ),
    ("an expired certificate", "expired", "", "--es.ca=ca.crt", Some("has expired")),
    ("no client certificate", "plain", ASKS_CLIENTS, "--es.ca=ca.crt", Some("status 400")),
    (
        "a redirect to another port",
        "plain",
        "return 302 https://127.0.0.1:9400/;",
        "--es.ca=ca.crt",
        Some("another address"),
    ),
];

pub(super) fn run(lab: &Lab) -> Result<()> {
    make_certificates(lab)?;
    let folder = lab.path("").display().to_string();
    let server = |(port, (_, certificate, settings, ..)): (u16, &Case)| {
        format!(
            "server {{ listen {port} ssl; ssl_certificate ../{certificate}.crt; \
             ssl_certificate_key ../{certificate}.key; {settings} location / {{ \
             default_type application/json; return 200 '{{\"number_of_nodes\": 1}}'; }} }}\n"
        )
    };
    let servers: String = (9400..).zip(CASES).map(server).collect();
    let _nginx = lab.nginx(9400, &servers.replace("../", &format!("{folder}/")))?;

    for (port, (what, _, _, words, refusal)) in (9400..).zip(CASES) {
        for host in ["127.0.0.1", "localhost"] {
            let uri = format!("--es.uri=https://{host}:{port}");
            let mut plan =
                lab.leadsman().command(&["plan", "-o=json", "--es.timeout=60s", &uri])?;
            plan.current_dir(&folder).env_remove("SSL_CERT_FILE").env_remove("SSL_CERT_DIR");
            for word in words.split_whitespace() {
                match word.split_once('=').filter(|_| !word.starts_with("--")) {
                    Some((name, value)) => plan.env(name, value),
                    None => plan.arg(word),
                };
            }
            let plan: Value = serde_json::from_slice(&plan.capture()?.stdout)?;
            let source = &plan["sources"][0];
            let is_as_expected = match refusal {
                Some(words) => source["error"].as_str().is_some_and(|it| it.contains(words)),
                None => source["up"] == true,
            };
            ensure!(is_as_expected, "{what}, at {host}: {source}");
        }
        step(format!("{what}: {}", refusal.unwrap_or("accepted")));
    }
    Ok(())
}

fn make_certificates(lab: &Lab) -> Result<()> {
    let openssl = |line: String| {
        Command::new("openssl").args(line.split_whitespace()).current_dir(lab.path("")).text()
    };
    let new = |name, key| format!("-newkey {key} -nodes -subj /CN={name} -keyout {name}.key");
    openssl(format!("req -x509 {} -out ca.crt", new("ca", P256)))?;
    openssl(format!("req -x509 {} -addext {NAMES} -out own.crt", new("own", "rsa:2048")))?;
    for (name, key, issuer, extensions, days) in SIGNED {
        openssl(format!("req {} -out {name}.csr", new(name, key)))?;
        lab.write("extensions", extensions)?;
        let extensions = if extensions.is_empty() { "" } else { "-extfile extensions" };
        openssl(format!(
            "x509 -req -in {name}.csr -CA {issuer}.crt -CAkey {issuer}.key -days {days} \
             {extensions} -out {name}.crt"
        ))?;
    }
    let described = openssl("x509 -in version-1.crt -noout -text".to_owned())?;
    ensure!(described.contains("Version: 1"), "this openssl makes no version 1 certificate");
    lab.write("store/ca.pem", std::fs::read(lab.path("ca.crt"))?)?;
    openssl("rehash store".to_owned()).map(drop)
}
