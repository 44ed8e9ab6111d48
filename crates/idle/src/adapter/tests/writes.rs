use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use leadsman_runtime::{Entry, Reconciler as _};
use serde_json::json;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpListener,
};

use super::site::*;
use crate::{Config, adapter::Reconciler};

#[tokio::test]
async fn without_a_permit_it_advises_and_writes_nothing() {
    let mut site = Site::new(json!({}));
    site.deploy(WEB, 8080);
    site.context.permit = None;
    site.context.told_to_act = false;
    assert_eq!(site.reconcile().await.apps[0].recommendation, "sleep");
    assert_eq!(site.server.writes(), [""; 0]);
}

#[tokio::test]
async fn a_sleep_names_its_install_and_leaves_the_size_unmanaged_and_a_deploy_ends_it() {
    let mut site = Site::new(json!({}));
    site.deploy(WEB, 8080);
    site.reconcile_until(|site| site.size(WEB) == 0).await;
    assert!(site.route("web").is_some());
    assert_eq!(site.server.get(WEB).unwrap()["metadata"]["labels"]["leadsman/install"], "blue");

    let entry = |manager, fields| json!({"manager": manager, "fieldsV1": fields});
    let size = json!({"f:metadata": {}, "f:spec": {"f:replicas": {}}});
    site.edit(WEB, |web| {
        web["metadata"]["managedFields"] = json!([entry("helm", &size), entry("leadsman", &size)]);
    });
    let expected = json!([entry("helm", &size), entry("leadsman", &json!({"f:metadata": {}}))]);
    let managers = |site: &Site| site.server.get(WEB).unwrap()["metadata"]["managedFields"].take();
    site.reconcile_until(|site| managers(site) == expected).await;
    assert_eq!(site.size(WEB), 0);

    site.edit(WEB, |web| web["spec"]["template"]["spec"]["containers"] = json!([{"name": "new"}]));
    site.reconcile_until(|site| site.size(WEB) == 2).await;
}

#[tokio::test]
async fn a_request_that_only_the_last_reading_shows_calls_the_sleep_off() {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let scrape = json!({"scrape": {"port": listener.local_addr().unwrap().port()}});
    let quiet = Arc::new(AtomicU32::new(900));
    let served = Arc::clone(&quiet);
    tokio::spawn(async move {
        while let Ok((mut socket, _)) = listener.accept().await {
            drop(socket.read(&mut [0; 1024]).await);
            let seconds = served.load(Ordering::Relaxed);
            let reply = format!("HTTP/1.0 200 OK\r\n\r\nleadsman_seconds_since_last_hit {seconds}");
            drop(socket.write_all(reply.as_bytes()).await);
        }
    });
    let mut site = Site::new(json!({"sleepDuring": [], "idleAfter": "1m", "activity": scrape}));
    site.context.interval = leadsman_control::Period::minutes(60);
    site.deploy(WEB, 8080);
    site.start_pods("web", "127.0.0.1");
    site.reconcile_until(|site| site.route("web").is_some()).await;
    quiet.store(0, Ordering::Relaxed);
    site.reconcile_until(|site| site.route("web").is_none() || site.size(WEB) == 0).await;
    assert_eq!(site.size(WEB), 2);
}

#[tokio::test]
async fn release_undoes_only_its_own_installs_sleepers() {
    let mut site = Site::new(json!({"workloadSelector": "!elsewhere"}));
    site.deploy_asleep(WEB, 8080);
    site.deploy_asleep(DB, 5432);
    site.edit(DB, |db| db["metadata"]["labels"]["elsewhere"] = "yes".into());
    let labels = |site: &Site| site.server.get(WEB).unwrap()["metadata"]["labels"].take();
    site.reconcile_until(|site| labels(site)["leadsman/install"] == "blue").await;
    let release = async |config: &Config, install| {
        let context = context(&site.server, install);
        let entries = Reconciler::release(&[config.clone().into()], &context).await;
        entries.iter().map(Entry::code).collect::<Vec<_>>()
    };

    let left = Reconciler::release(&[], &context(&site.server, "green")).await;
    assert!(left[0].explanation.contains("--state-namespace blue"), "{left:?}");
    assert_eq!(release(&site.config, "green").await, ["no-rule", "no-rule"]);
    assert_eq!(release(&Config::default(), "blue").await, ["wake", "unroute", "no-rule"]);
    assert_eq!((site.size(WEB), site.size(DB), labels(&site)), (2, 0, json!({})));

    site.config.rules[0].workload_selector = Default::default();
    let entries = Reconciler::release(&[site.config.clone().into()], &site.context).await;
    assert_eq!((entries.len(), site.size(DB)), (1, 2));
}

#[tokio::test]
async fn waking_one_with_no_rules_tells_of_its_sleeping_neighbours() {
    let site = Site::new(json!({}));
    site.deploy_asleep(WEB, 8080);
    site.deploy_asleep(DB, 5432);
    let kube = leadsman_clients::kubernetes::Kube::from_client(site.server.client());
    let actor = crate::adapter::Actor::new(&kube, site.context.permit.clone().unwrap());
    let undone = actor.wake(Some(("ada", "web")), site.context.now).await.unwrap().unwrap();
    assert_eq!((site.size(WEB), site.size(DB)), (2, 0));
    assert!(undone.last().unwrap().what.starts_with("Other sleepers in this namespace: 1."));
}

#[tokio::test]
async fn a_misplaced_annotation_is_a_warning_on_a_namespace_and_on_a_cron_job() {
    let mut site = Site::new(json!({"groupBy": "Namespace"}));
    site.context.permit = None;
    site.deploy(WEB, 8080);
    site.edit("/api/v1/namespaces/ada", |namespace| {
        namespace["metadata"]["annotations"] = json!({"leadsman/keep-awake": "true"});
    });
    let job = json!({
        "metadata": {"annotations": {"leadsman/keep-awak": "true"}},
        "spec": {"schedule": "@daily", "jobTemplate": {}},
    });
    site.server.put("/apis/batch/v1/namespaces/ada/cronjobs/report", job);
    let status = site.reconcile().await;
    let warnings = status.apps.iter().flat_map(|app| &app.warnings);
    let text: String = warnings.map(|warning| warning.explanation.as_str()).collect();
    assert!(text.contains("keep-awak is unknown") && text.contains("namespace ada"), "{text}");
}
