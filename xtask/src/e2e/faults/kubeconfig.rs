//! Reaching Kubernetes through kubeconfigs as people have them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::api::{PLAIN_API, plain_api};
use super::proxy::{Fault, Proxy};
use super::stale_cache::{CONFIG, wait_until_down};
use crate::harness::{Account, Kube, Lab, Launch, Rights, Run, holds_for, step, wait_until};

pub(super) fn run(lab: &Lab) -> Result<()> {
    let kube = lab.kube_without_nodes()?;
    let staging = kube.account("staging", Rights::Acting)?;
    let _plain = plain_api(lab, &staging)?;
    stays_with_its_cluster(lab, &kube)?;
    takes_compressed_replies(lab, &staging)?;
    logs_in_as_kubectl_does(lab, &staging)
}

/// The audit log tells the two contexts apart by their accounts.
fn stays_with_its_cluster(lab: &Lab, kube: &Kube) -> Result<()> {
    let prod = kube.account("prod", Rights::Acting)?;
    let proxy = Proxy::before(PLAIN_API)?;
    let use_context = |name: &str| {
        let mut config = read(&prod)?;
        let cluster = json!({"name": "staging", "cluster": {"server": proxy.url}});
        let context = |name: &str, cluster: &str, user: &str| {
            json!({
                "name": name, "context": {"cluster": cluster, "user": user},
            })
        };
        config["clusters"] = json!([config["clusters"][0], cluster]);
        config["users"] = json!([config["users"][0], {"name": "nobody", "user": {}}]);
        config["contexts"] =
            json!([context("staging", "staging", "nobody"), context("prod", "lab", "prod")]);
        config["current-context"] = name.into();
        lab.write("two-contexts.kubeconfig", config.to_string())
    };
    let launch = lab.leadsman().config(CONFIG)?.env("KUBECONFIG", use_context("staging")?);
    let mut leadsman = launch.clone().args(&["--act=node-upgrade"]).start()?;
    let log = leadsman.log()?;
    ensure!(log.contains(&proxy.url) && log.contains("staging"), "it names no cluster: {log}");

    use_context("prod")?;
    proxy.set(Some((Fault::HalfAReply, "GET ")))?;
    wait_until_down(&leadsman, "connection failed")?;
    holds_for("it does not move to prod", 10, || Ok(kube.requests(&prod.user)?.is_empty()))?;
    proxy.set(None)?;
    wait_until("it finds staging again", 120, || {
        Ok(leadsman.recommendations()?["sources"][0]["up"] == true)
    })?;
    leadsman.terminate()?;

    launch.command(&["plan", "--context=staging"])?.text()?;
    ensure!(kube.requests(&prod.user)?.is_empty(), "it used prod");
    launch.command(&["plan"])?.text()?;
    ensure!(!kube.requests(&prod.user)?.is_empty(), "a new process did not use prod");
    says(launch.command(&["plan", "--context=stageing"])?, "it has: staging, prod")
}

fn takes_compressed_replies(lab: &Lab, account: &Account) -> Result<()> {
    let log = lab.path("encodings.log");
    let server = format!(
        "log_format encoding '$uri $sent_http_content_encoding';
         server {{ listen 8003; access_log {} encoding;
           gzip on; gzip_types application/json; gzip_min_length 1;
           location / {{ proxy_pass http://{PLAIN_API}; proxy_http_version 1.1; }} }}",
        log.display()
    );
    let _nginx = lab.nginx(8003, &server)?;
    let mut config = read(account)?;
    config["clusters"][0]["cluster"] = json!({"server": "http://127.0.0.1:8003"});
    with_kubeconfig(lab, &config)?.command(&["plan"])?.text()?;
    wait_until("the list of nodes came with gzip", 10, || {
        Ok(fs::read_to_string(&log)?.contains("/api/v1/nodes gzip"))
    })
}

fn logs_in_as_kubectl_does(lab: &Lab, account: &Account) -> Result<()> {
    let plan_as = |user: Value| {
        let mut config = read(account)?;
        config["users"][0]["user"] = user;
        with_kubeconfig(lab, &config)?.command(&["plan"])
    };
    // A service account's token is a JWT, so it can stand for an ID token that has not expired.
    let token = fs::read_to_string(&account.token_file)?;
    plan_as(json!({"auth-provider": {"name": "oidc", "config": {"id-token": token}}}))?.text()?;
    step("an OIDC token is sent");

    let version = "client.authentication.k8s.io/v1";
    let plugin = |command: &str, args: &[&str]| {
        json!({"exec": {
            "apiVersion": version, "interactiveMode": "Never", "command": command, "args": args,
        }})
    };
    let reply =
        json!({"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}});
    plan_as(plugin("echo", &[&reply.to_string()]))?.text()?;
    says(plan_as(plugin("no-such-login", &[]))?, "exec plugin `no-such-login` cannot be started")?;

    let [certificate, key] = version_1_certificate(lab)?;
    let user = json!({"client-certificate": certificate, "client-key": key});
    says(plan_as(user)?, "X.509 version 1")
}

fn version_1_certificate(lab: &Lab) -> Result<[PathBuf; 2]> {
    let script =
        "openssl req -new -newkey rsa:2048 -nodes -subj /CN=old -keyout old.key >old.csr &&
        openssl x509 -req -in old.csr -signkey old.key -out old.crt &&
        openssl x509 -in old.crt -text";
    let text = Command::new("sh").args(["-c", script]).current_dir(lab.path("")).text()?;
    ensure!(text.contains("Version: 1"), "this openssl makes no version 1 certificate");
    Ok([lab.path("old.crt"), lab.path("old.key")])
}

fn read(account: &Account) -> Result<Value> {
    Ok(serde_json::from_slice(&fs::read(&account.kubeconfig)?)?)
}

fn with_kubeconfig(lab: &Lab, config: &Value) -> Result<Launch> {
    let kubeconfig = lab.write("edited.kubeconfig", config.to_string())?;
    Ok(lab.leadsman().config(CONFIG)?.env("KUBECONFIG", kubeconfig))
}

fn says(mut command: Command, cause: &str) -> Result<()> {
    let output = command.capture()?;
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    ensure!(!output.status.success() && text.contains(cause), "no {cause:?} in: {text}");
    step(format!("it fails with \"{cause}\""));
    Ok(())
}
