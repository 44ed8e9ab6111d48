//! The chart's objects on a real API server, with no node to run them.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::helm::{self, NAME, USER, helm};
use crate::generate::alerts;
use crate::harness::{Kube, Lab, Run, step, wait_for};

// A right is "NAMESPACE RESOURCE[/NAME] VERB". Leadsman is in `leadsman` and its data set in
// `default`. `*` is any.
const LEASE: &[&str] = &["leadsman leases create", "leadsman leases/leadsman update"];
const STATE: &[&str] =
    &["leadsman configmaps create", "leadsman configmaps update", "leadsman configmaps delete"];
const SCALING: &[&str] = &["default statefulsets/search-data patch", "default events create"];
const UPGRADE: &[&str] = &[
    "* nodes patch",
    "* pods/eviction create",
    "* events create",
    "leadsman jobs create",
    "leadsman pods/log get",
];
const IDLE: &[&str] = &[
    "* deployments patch",
    "* statefulsets patch",
    "* cronjobs patch",
    "* endpointslices create",
    "* endpointslices patch",
    "* endpointslices delete",
    "* events create",
];

pub(super) fn run(lab: &Lab) -> Result<()> {
    wrong_values_are_refused()?;
    let kube = lab.kube_without_nodes()?;
    helm::make_namespace(&kube)?;
    each_job_adds_its_own_rights(&kube)?;
    an_operators_resource_is_granted_only_where_it_is_needed(&kube)?;
    every_option_is_accepted(lab, &kube)?;
    helm::uninstall()?;
    let kinds =
        "clusterroles,clusterrolebindings,roles,rolebindings,services,deployments,configmaps";
    let left =
        kube.kubectl(&format!("get {kinds} -A -l app.kubernetes.io/name=leadsman -o name"))?;
    ensure!(left.is_empty(), "left after uninstalling: {left}");
    Ok(())
}

fn wrong_values_are_refused() -> Result<()> {
    helm(&["lint", "--strict"], &json!({}))?;
    for (values, cause) in [
        (json!({"act": ["scaling"]}), "es-scaling"),
        (json!({"replicas": 2}), "replicas"),
        (json!({"extraArgs": ["--act=idle"]}), "extraArgs"),
        (
            json!({"act": ["es-scaling"], "config": {"dataSets": [{"statefulSet": "data"}]}}),
            "NAMESPACE/NAME",
        ),
        (
            json!({"prometheusRule": {"enabled": true, "disabled": ["Red"]}}),
            "no alert is named Red",
        ),
        (json!({"serviceAccount": {"create": false}}), "serviceAccount.name"),
    ] {
        let refusal =
            helm(&["template"], &values).err().with_context(|| format!("{values} is accepted"))?;
        ensure!(refusal.to_string().contains(cause), "{values}: {refusal}");
    }
    step("wrong values are refused with their cause");
    Ok(())
}

fn each_job_adds_its_own_rights(kube: &Kube) -> Result<()> {
    let config =
        json!({"dataSets": [{"statefulSet": "default/search-data"}, {"nodes": "elsewhere-*"}]});
    for (act, also, expected) in [
        (vec![], vec![], vec![]),
        (vec!["es-scaling"], vec![], [LEASE, STATE, SCALING].concat()),
        (vec!["node-upgrade"], vec![], [LEASE, STATE, UPGRADE].concat()),
        (vec!["idle"], vec![], [LEASE, IDLE].concat()),
        (vec![], vec!["idle"], IDLE.to_vec()),
    ] {
        helm::install(&json!({"act": act, "rbac": {"alsoGrant": also}, "config": config}))?;
        let expected: BTreeSet<_> = expected.into_iter().map(str::to_owned).collect();
        wait_for(
            &format!("with act {act:?} and alsoGrant {also:?}, {} more rights", expected.len()),
            60,
            || {
                let mut granted = rights(kube)?;
                for read in ["* pods watch", "leadsman leases/leadsman get"] {
                    ensure!(granted.contains(read), "it lacks {read}: {granted:?}");
                }
                ensure!(
                    !granted.iter().any(|right| right.contains(" secrets")),
                    "it can reach Secrets: {granted:?}"
                );
                let only_reads = |right: &str| {
                    [" get", " list", " watch"].iter().any(|verb| right.ends_with(verb))
                };
                granted.retain(|right| !only_reads(right) || right.contains("pods/log"));
                ensure!(granted == expected, "{granted:?}");
                Ok(())
            },
        )?;
    }
    Ok(())
}

fn an_operators_resource_is_granted_only_where_it_is_needed(kube: &Kube) -> Result<()> {
    let operated = json!({"statefulSets": ["default/shop-es-a"], "resizeThrough": "operator"});
    let plain = json!({"statefulSets": ["default/data-a", "default/data-b"]});
    let reads = [
        "elasticsearches/shop get",
        "elasticsearchautoscalers list",
        "opensearchclusters/shop get",
        "opensearchclusters/shop-es get",
        "elasticsearchdatasets/shop-es-a get",
    ]
    .map(|right| format!("default {right}"));
    let writes = reads.iter().filter_map(|it| Some(format!("{} patch", it.strip_suffix(" get")?)));
    let resizes = ["a", "b"].map(|zone| format!("default statefulsets/data-{zone} patch"));
    for (act, data_set, expected) in [
        (vec!["es-scaling"], &plain, BTreeSet::from(resizes)),
        (vec![], &operated, BTreeSet::from(reads.clone())),
        (vec!["es-scaling"], &operated, reads.iter().cloned().chain(writes).collect()),
    ] {
        helm::install(&json!({"act": act, "config": {"dataSets": [data_set]}}))?;
        wait_for(&format!("with act {act:?}, {data_set} has its rights"), 60, || {
            let mut granted = rights(kube)?;
            granted.retain(|right| right.contains("search") || right.contains("statefulsets/"));
            ensure!(granted == expected, "{granted:?}");
            Ok(())
        })?;
    }
    Ok(())
}

/// What the API server says that the chart's account may do, beyond what every account may.
fn rights(kube: &Kube) -> Result<BTreeSet<String>> {
    let common = rights_in(kube, "system:serviceaccount:default:default", "kube-node-lease")?;
    let everywhere = rights_in(kube, USER, "kube-node-lease")?;
    let mut rights: BTreeSet<_> =
        everywhere.difference(&common).map(|right| format!("* {right}")).collect();
    for namespace in [NAME, "default"] {
        let here = rights_in(kube, USER, namespace)?;
        rights.extend(here.difference(&everywhere).map(|right| format!("{namespace} {right}")));
    }
    Ok(rights)
}

fn rights_in(kube: &Kube, user: &str, namespace: &str) -> Result<BTreeSet<String>> {
    let request = kube.request("POST", "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews");
    let review =
        request.header("impersonate-user", user).json(&json!({"spec": {"namespace": namespace}}));
    let mut rights = BTreeSet::new();
    for rule in
        review.send()?.ok()?.json()?["status"]["resourceRules"].as_array().context("no rules")?
    {
        let list = |key: &str| {
            serde_json::from_value::<Vec<String>>(rule[key].clone()).unwrap_or_default()
        };
        let names = match rule.get("resourceNames") {
            Some(_) => list("resourceNames").iter().map(|name| format!("/{name}")).collect(),
            None => vec![String::new()],
        };
        for resource in list("resources") {
            for name in &names {
                rights.extend(list("verbs").iter().map(|verb| format!("{resource}{name} {verb}")));
            }
        }
    }
    Ok(rights)
}

fn every_option_is_accepted(lab: &Lab, kube: &Kube) -> Result<()> {
    // Stand-ins, which take any fields: the Prometheus Operator does not run here.
    for kind in ["ServiceMonitor", "PrometheusRule"] {
        let plural = format!("{}s", kind.to_lowercase());
        let schema = json!({
            "openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true},
        });
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
            "metadata": {"name": format!("{plural}.monitoring.coreos.com")},
            "spec": {
                "group": "monitoring.coreos.com", "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
            },
        });
        kube.apply(&definition.to_string())?;
    }
    kube.kubectl(
        "wait --for condition=Established customresourcedefinitions --all --timeout 120s",
    )?;
    let peers = json!([{"namespaceSelector": {"matchLabels": {"team": "platform"}}}]);
    helm::install(&json!({
        "act": ["es-scaling", "node-upgrade", "idle"], "replicaCount": 2, "secrets": ["login"],
        "config": {"idle": {"waker": {"listenAddress": "[::]:9200", "ports": "30000-30100"}}},
        "extraArgs": ["--log.level=debug"], "extraEnv": [{"name": "TZ", "value": "UTC"}],
        "podLabels": {"team": "platform"}, "tolerations": [{"operator": "Exists"}],
        "nodeSelector": {"pool": "tools"}, "networkPolicy": {"enabled": true, "webFrom": peers},
        "serviceMonitor": {"enabled": true, "labels": {"release": "prometheus"}},
        "prometheusRule": {"enabled": true, "disabled": ["LeadsmanAbsent"]},
        "dashboard": {"enabled": true},
    }))?;
    let get =
        |group: &str, object: &str| kube.get(&format!("/{group}/v1/namespaces/{NAME}/{object}"));

    let monitor = &get("apis/monitoring.coreos.com", "servicemonitors/leadsman")?["spec"];
    let service = get("api", "services/leadsman")?;
    let wanted = monitor["selector"]["matchLabels"].as_object().context("no selector")?;
    ensure!(
        wanted.iter().all(|(key, value)| service["metadata"]["labels"][key] == *value),
        "{monitor}"
    );
    ensure!(monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"], "{monitor}");

    let rules = &get("apis/monitoring.coreos.com", "prometheusrules/leadsman")?["spec"];
    let file = lab.write("rules.json", rules.to_string())?;
    let verdict = Command::new("promtool").args(["check", "rules"]).arg(file).text()?;
    ensure!(verdict.contains(&format!(" {} rules found", alerts::all()?.len() - 1)), "{verdict}");

    let dashboard = &get("api", "configmaps/leadsman-dashboard")?["data"]["leadsman.json"];
    ensure!(
        serde_json::from_str::<Value>(dashboard.as_str().context("no dashboard")?)?["uid"]
            == "leadsman"
    );

    let policy = &get("apis/networking.k8s.io", "networkpolicies/leadsman")?["spec"]["ingress"];
    ensure!(policy[0]["from"] == peers && policy[1]["ports"][1]["endPort"] == 30100, "{policy}");
    ensure!(get("api", "services/leadsman-waker")?["spec"]["ports"][0]["port"] == 9200);

    wait_for("every option is accepted, and the pods pass the restricted standard", 120, || {
        let pods =
            kube.list(&format!("/api/v1/namespaces/{NAME}/pods?labelSelector=team=platform"))?;
        ensure!(!pods.is_empty());
        Ok(())
    })
}
