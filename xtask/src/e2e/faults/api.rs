//! An acting Leadsman and a real API server, with things going wrong between them.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::proxy::{Fault, Proxy};
use super::stale_cache::{CONFIG, StaleCacheProbe, wait_until_down};
use crate::harness::{
    Account, Certificates, Lab, Launch, Leadsman, Process, Rights, Run, holds_for, http, step,
    wait_for, wait_until,
};

/// The API server in plain HTTP, as Leadsman's account.
pub(super) const PLAIN_API: &str = "127.0.0.1:8002";
const READS: &str = "GET ";
/// With only these failing, the server seems well and nothing but the cache is out of date.
const NODE_LISTS: &str = "GET /api/v1/nodes?";
const NODE_WATCHES: &str = "GET /api/v1/nodes?&watch=true";

pub(super) fn replies(lab: &Lab) -> Result<()> {
    let probe = StaleCacheProbe::set_up(lab)?;
    // A server forgets the versions from before its start, so that a watch can be made to expire.
    probe.kube.stop_api().and_then(|()| probe.kube.start_api())?;
    let _plain = plain_api(lab, &probe.account)?;
    let proxy = Proxy::before(PLAIN_API)?;
    let kubeconfig = kubeconfig(lab, &json!({"server": proxy.url}), &json!({}))?;
    let mut leadsman =
        with_movable_clock(lab, acting(lab)?.env("KUBECONFIG", kubeconfig))?.start()?;

    for (fault, requests, cause) in [
        (Fault::TooManyRequests, READS, "status 429: try later"),
        (Fault::TooManyRequests, NODE_LISTS, "cannot watch nodes: refused with status 429"),
        (Fault::LoginPage, READS, "HTML page"),
        (Fault::LoginPage, NODE_LISTS, "cannot watch nodes: unusable reply: it is an HTML page"),
        (Fault::OtherJson, READS, "names no version"),
        (Fault::OtherJson, NODE_LISTS, "cannot watch nodes: unusable reply"),
        (Fault::HalfAReply, READS, "connection failed"),
        (Fault::HalfAReply, NODE_LISTS, "cannot watch nodes: connection failed"),
        (Fault::Slow(15), READS, "no answer within 10s"),
        (Fault::Silent, NODE_LISTS, "cannot watch nodes: no answer within"),
        (Fault::Endless, NODE_LISTS, "larger than the limit"),
    ] {
        step(format!("{fault:?} at {requests}"));
        probe.run_fault(
            &leadsman,
            cause,
            || proxy.set(Some((fault, requests))),
            || proxy.set(None),
        )?;
    }
    let peak = leadsman.peak_memory()? >> 20;
    ensure!(peak < 256, "an endless reply took {peak} MiB");

    for (offset, cause) in [("+1d", "1440 minutes ahead of"), ("-1h", "60 minutes behind")] {
        let move_clock = |offset| lab.write("clock", offset).map(drop);
        probe.run_fault(&leadsman, cause, || move_clock(offset), || move_clock("+0"))?;
    }
    ended_watches(&probe, &leadsman, &proxy)?;

    probe.wait_until_blocked(&leadsman)?;
    proxy.set(Some((Fault::Slow(1), READS)))?;
    probe.select(false)?;
    wait_until("a slow server is still followed", 120, || {
        Ok(leadsman.recommendations()?["rollouts"][0]["nodes"] == json!([]))
    })?;
    probe.select(true)?;

    proxy.set(Some((Fault::HalfAReply, "PATCH ")))?;
    step("from here on the reply to a cordon is lost");
    probe.let_it_act(&leadsman)?;
    ends_cleanly(&probe, &mut leadsman)
}

fn ended_watches(probe: &StaleCacheProbe, leadsman: &Leadsman, proxy: &Proxy) -> Result<()> {
    let lists = || {
        let requests = probe.kube.requests(&probe.account.user)?;
        anyhow::Ok(
            requests
                .iter()
                .filter(|request| request.verb == "list" && request.resource == "nodes")
                .count(),
        )
    };
    probe.wait_until_blocked(leadsman)?;
    let before = lists()?;
    proxy.set(Some((Fault::TooManyOnce, NODE_WATCHES)))?;
    wait_until("a watch is refused", 60, || Ok(!proxy.has_order()))?;
    holds_for("that leads to no new list", 5, || Ok(lists()? == before))?;
    proxy.set(Some((Fault::Expired, NODE_WATCHES)))?;
    wait_until("an expired watch leads to a new list", 120, || Ok(lists()? > before + 1))?;
    probe.select(false)?;
    wait_until("so that changes are seen even while every watch expires", 120, || {
        Ok(leadsman.recommendations()?["rollouts"][0]["nodes"] == json!([]))
    })?;
    proxy.set(None)?;
    probe.select(true)
}

pub(super) fn outages(lab: &Lab) -> Result<()> {
    let probe = StaleCacheProbe::set_up(lab)?;
    let kube = &probe.kube;
    let mut leadsman = acting(lab)?.account(&probe.account).start()?;

    let delete_account = || kube.kubectl("delete serviceaccount leadsman").map(drop);
    probe.run_fault(&leadsman, "status 401", delete_account, || {
        kube.account("leadsman", Rights::Acting).map(drop)
    })?;

    type Order<'a> = &'a dyn Fn() -> Result<()>;
    let outages: [(&str, Order, Order); 2] = [
        ("no answer within 10s", &|| kube.signal_api("STOP"), &|| kube.signal_api("CONT")),
        ("connection failed", &|| kube.stop_api(), &|| kube.start_api()),
    ];
    for (cause, begin, end) in outages {
        probe.wait_until_blocked(&leadsman)?;
        begin()?;
        wait_until_down(&leadsman, cause)?;
        wait_until("it gives up the lead", 60, || {
            Ok(leadsman.metrics()?.value("leadsman_leader", &[])? == 0.0)
        })?;
        // The world can change only once the server is back, and Leadsman is not to see that
        // happen.
        leadsman.signal("STOP")?;
        end()?;
        probe.make_cache_stale()?;
        leadsman.signal("CONT")?;
        probe.recover(&leadsman)?;
    }
    probe.wait_until_blocked(&leadsman)?;
    ends_cleanly(&probe, &mut leadsman)?;
    replaced_certificates(lab, &probe)
}

/// nginx stands for the API server's TLS, whose own authority the rest of the lab depends on.
fn replaced_certificates(lab: &Lab, probe: &StaleCacheProbe) -> Result<()> {
    let _plain = plain_api(lab, &probe.account)?;
    let guard = |name| {
        let files = lab.path(name).display().to_string();
        let server = format!(
            "server {{ listen 9443 ssl;
               ssl_certificate {files}.crt; ssl_certificate_key {files}.key;
               ssl_client_certificate {files}.ca.crt; ssl_verify_client on;
               location / {{ proxy_pass http://{PLAIN_API};
                 proxy_http_version 1.1; proxy_buffering off; }} }}"
        );
        lab.nginx(9443, &server)
    };
    let Certificates { ca, cert, key } = lab.certificates("held")?;
    lab.certificates("next")?;
    let mut nginx = guard("held")?;
    let cluster = json!({"server": "https://127.0.0.1:9443", "certificate-authority": ca});
    let kubeconfig =
        kubeconfig(lab, &cluster, &json!({"client-certificate": cert, "client-key": key}))?;
    let leadsman = acting(lab)?.env("KUBECONFIG", kubeconfig).start()?;

    let at_the_server = || nginx.kill().and_then(|()| guard("next")).map(|next| nginx = next);
    let in_the_files = || {
        let read = |name: &str| fs::read(lab.path(name));
        // As in a rotation, the bundle has both authorities. With the new one alone, it could be
        // another cluster.
        lab.write("held.ca.crt", [read("held.ca.crt")?, read("next.ca.crt")?].concat())?;
        lab.write("held.crt", read("next.crt")?)?;
        lab.write("held.key", read("next.key")?).map(drop)
    };
    probe.run_fault(&leadsman, "certificate", at_the_server, in_the_files)?;
    probe.let_it_act(&leadsman)
}

fn ends_cleanly(probe: &StaleCacheProbe, leadsman: &mut Leadsman) -> Result<()> {
    ensure!(
        leadsman.terminate()?.success() && !leadsman.log()?.contains("panicked"),
        "it did not end cleanly"
    );
    let lease =
        probe.kube.get("/apis/coordination.k8s.io/v1/namespaces/default/leases/leadsman")?;
    ensure!(lease["spec"]["holderIdentity"].is_null(), "{lease}");
    step("on SIGTERM it frees the Lease and exits 0");
    Ok(())
}

fn acting(lab: &Lab) -> Result<Launch> {
    Ok(lab.leadsman().config(CONFIG)?.args(&["--act=node-upgrade"]))
}

/// Its wall clock follows the offset in the scratch file `clock`.
fn with_movable_clock(lab: &Lab, launch: Launch) -> Result<Launch> {
    let library =
        Command::new("faketime").args(["-m", "-f", "+0", "printenv", "LD_PRELOAD"]).text()?;
    let launch = launch
        .env("LD_PRELOAD", library.trim())
        .env("FAKETIME_TIMESTAMP_FILE", lab.write("clock", "+0")?);
    Ok(launch.env("FAKETIME_CACHE_DURATION", "1").env("FAKETIME_DONT_FAKE_MONOTONIC", "1"))
}

pub(super) fn plain_api(lab: &Lab, account: &Account) -> Result<Process> {
    let mut kubectl = Command::new("kubectl");
    let process = lab.spawn(
        "plain-api",
        kubectl.args(["proxy", "--port=8002", "--kubeconfig"]).arg(&account.kubeconfig),
    )?;
    wait_for("the API answers in plain HTTP", 120, || {
        http::get(&format!("http://{PLAIN_API}/version"))?.ok()
    })?;
    Ok(process)
}

fn kubeconfig(lab: &Lab, cluster: &Value, user: &Value) -> Result<PathBuf> {
    let config = json!({
        "apiVersion": "v1", "kind": "Config", "current-context": "lab",
        "clusters": [{"name": "lab", "cluster": cluster}], "users": [{"name": "lab", "user": user}],
        "contexts": [
            {"name": "lab", "context": {"cluster": "lab", "user": "lab", "namespace": "default"}},
        ],
    });
    lab.write("indirect.kubeconfig", config.to_string())
}
