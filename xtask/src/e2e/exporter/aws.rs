//! Signed requests, against stand-ins for STS and for a domain. The harness switches the instance
//! metadata service off.

use std::process::Command;
use std::sync::{Arc, Mutex};

use anyhow::{Context, Result, ensure};

use super::stand_in::{response, serve_heads};
use super::wait_for_series;
use crate::harness::{Lab, Run, step, wait_until};

const ROLE: &str = "--aws.role-arn=arn:aws:iam::123456789012:role/monitor";
const ASSUMED: &str = "<AssumeRoleResponse><AssumeRoleResult><Credentials>\
    <AccessKeyId>ROLEKEY</AccessKeyId><SecretAccessKey>role-secret</SecretAccessKey>\
    <SessionToken>role-session-token</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>\
    </Credentials></AssumeRoleResult></AssumeRoleResponse>";

/// Works out a request's signature from AWS's description, with nothing of the product's.
const SIGN: &str = r#"
import hashlib, hmac, sys
from urllib.parse import parse_qsl, quote
first, *lines = sys.stdin.read().splitlines()
method, target, _ = first.split()
headers = {name.lower(): value for name, value in (line.split(": ", 1) for line in lines)}
fields = dict(part.strip(",").split("=") for part in headers["authorization"].split()[1:])
path, _, query = target.partition("?")
pairs = sorted((quote(k, safe=""), quote(v, safe="")) for k, v in parse_qsl(query, True))
signed = "".join(f"{name}:{headers[name]}\n" for name in fields["SignedHeaders"].split(";"))
digest = lambda text: hashlib.sha256(text.encode()).hexdigest()
query = "&".join(map("=".join, pairs))
request = [method, quote(path), query, signed, fields["SignedHeaders"], digest("")]
scope = fields["Credential"].split("/")[1:]
text = ["AWS4-HMAC-SHA256", headers["x-amz-date"], "/".join(scope), digest("\n".join(request))]
key = b"AWS4" + sys.argv[1].encode()
for part in scope + ["\n".join(text)]:
    key = hmac.digest(key, part.encode(), "sha256")
print(key.hex() == fields["Signature"], end="")
"#;

type Heads = Arc<Mutex<Vec<String>>>;

/// A server that keeps the head of each request.
fn recording(reply: Vec<u8>) -> Result<(String, Heads)> {
    let heads = Heads::default();
    let kept = Arc::clone(&heads);
    let url = serve_heads(move |head| {
        kept.lock().expect("no holder panics").push(head.join("\n"));
        Ok(reply.clone())
    })?;
    Ok((url, heads))
}

fn taken(heads: &Heads) -> Vec<String> {
    heads.lock().expect("no holder panics").clone()
}

fn is_signed_with(secret: &str, head: &str) -> Result<bool> {
    Ok(Command::new("python3").args(["-c", SIGN, secret]).input(head)?.text()?.trim() == "True")
}

pub(super) fn run(lab: &Lab) -> Result<()> {
    let (sts, assumptions) = recording(response(200, "text/xml", ASSUMED.as_bytes()))?;
    let launch = |domain: &str| {
        lab.leadsman()
            .args(&[&format!("--es.uri={domain}"), "--aws.region=eu-west-1", "--es.timeout=60s"])
            .args(&["--es.indices", "--es.index-patterns=logs-*,-ş+x", "--interval=1s"])
            .env("AWS_ACCESS_KEY_ID", "OWNKEY")
            .env("AWS_SECRET_ACCESS_KEY", "own-secret")
            .env("AWS_SESSION_TOKEN", "")
            .env("AWS_CONFIG_FILE", "/dev/null")
            .env("AWS_SHARED_CREDENTIALS_FILE", "/dev/null")
            .env("AWS_ENDPOINT_URL", &sts)
    };
    let health = br#"{"cluster_name": "domain", "number_of_nodes": 1}"#;
    for (flags, key, secret) in
        [(&[][..], "OWNKEY", "own-secret"), (&[ROLE], "ROLEKEY", "role-secret")]
    {
        let (domain, heads) = recording(response(200, "application/json", health))?;
        let leadsman = launch(&domain).args(flags).start()?;
        wait_for_series(&leadsman, "it is up", "domain", &[("cluster_health_up", Some(1.0))])?;
        wait_until("it polls again", 60, || Ok(taken(&heads).len() > 8))?;
        let heads = taken(&heads);
        for head in &heads[..8] {
            ensure!(head.contains(&format!("Credential={key}/")), "{head}");
            ensure!(head.contains("/eu-west-1/es/aws4_request"), "{head}");
            ensure!(head.contains("role-session-token") == (key == "ROLEKEY"), "{head}");
            ensure!(is_signed_with(secret, head)?, "{head}");
        }
        ensure!(!is_signed_with("another", &heads[0])?, "the check accepts any secret");
        step(format!("requests are signed with {key}"));
    }
    let assumptions = taken(&assumptions);
    let first = assumptions.first().context("no role was assumed")?;
    ensure!(assumptions.len() == 1 && first.contains("Credential=OWNKEY/"), "{assumptions:?}");
    step("the role is assumed once");

    let refusal = br#"{"message": "The signature does not match. token:role-session-token"}"#;
    let (domain, _) = recording(response(403, "application/json", refusal))?;
    let leadsman = launch(&domain).args(&[ROLE]).start()?;
    wait_until("AWS's reason is logged without the token", 60, || {
        Ok(leadsman.log()?.contains("The signature does not match. token:***"))
    })
}
