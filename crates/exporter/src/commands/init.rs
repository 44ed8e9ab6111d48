//! `leadsman init`

use std::fmt::Write;

use leadsman_clients::{
    kubernetes::Kube,
    search::{Authentication, Connection, SearchClient},
};
use leadsman_control::Period;
use leadsman_es_scaling::{
    ResizeThrough,
    adapter::{FoundDataSet, discover},
};
use leadsman_runtime::{SourceStatus, Sources, cluster_source};
use serde_json::{Value, json};

use super::install::ContextFlag;
use crate::{
    connection_flags::ConnectionFlags,
    failure::{Failure, Outcome},
    output::{self, printable},
};

const CLUSTER: &str = "search";

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Args {
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    context: ContextFlag,
}

pub(crate) async fn run(args: Args) -> Outcome {
    let connection = args.connection.connection(Some("http://localhost:9200"));
    let connection = connection.map_err(Failure::Invalid)?.expect("there is a default address");
    let search = SearchClient::new(connection.clone());
    if let Err(error) = search.get("/_cluster/health", &[]).await {
        let source = SourceStatus::failed(cluster_source(CLUSTER), connection.uri(), error);
        return Err(Failure::bad(source.attention().map(|it| it.explanation).unwrap_or_default()));
    }
    let kube = kubernetes(&args.context.sources(None)).await;
    let found = match discover(CLUSTER, &search, kube.as_ref()).await {
        Err(error) if kube.is_some() => {
            eprintln!("warning: going on without Kubernetes: {error}");
            discover(CLUSTER, &search, None).await?
        }
        found => found?,
    };
    if found.is_empty() {
        return Err(Failure::bad("the cluster has no data node"));
    }
    let mut text = "# Next: leadsman plan --config THIS_FILE. Nothing is changed without --act.\n\
                    clusters:\n"
        .to_owned();
    text += &cluster(&connection);
    text += "dataSets:\n";
    text.extend(found.iter().map(data_set));
    output::print(&text)
}

async fn kubernetes(sources: &Sources) -> Option<Kube> {
    let warn = |error: &_| eprintln!("warning: going on without Kubernetes: {error}");
    sources.kubernetes().await.inspect_err(warn).ok().map(|kubernetes| kubernetes.kube)
}

fn cluster(connection: &Connection) -> String {
    let mut keys = vec![("uri", json!(connection.uri().as_str().trim_end_matches('/')))];
    let mut secret_file = |key, what: &str| {
        let file = format!("{CLUSTER}-{}", what.to_lowercase().replace(' ', "-"));
        eprintln!("warning: the {what} is not printed; save it as the file {file}");
        keys.push((key, json!(file)));
    };
    match &connection.authentication {
        Some(Authentication::Basic(user, _)) => {
            secret_file("passwordFile", "password");
            keys.insert(1, ("username", json!(user)));
        }
        Some(Authentication::ApiKey(_)) => secret_file("apiKeyFile", "API key"),
        Some(Authentication::Aws { region, role_arn }) => {
            keys.push(("aws", json!({"region": region, "roleArn": role_arn})));
        }
        _ => {}
    }
    keys.extend(connection.ca_file.iter().map(|file| ("caFile", json!(file.to_string_lossy()))));
    if let Some((certificate, key)) = &connection.client_certificate {
        keys.push(("clientCertFile", json!(certificate.to_string_lossy())));
        keys.push(("clientKeyFile", json!(key.to_string_lossy())));
    }
    keys.extend(connection.skip_verify.then_some(("insecureSkipVerify", json!(true))));
    if connection.timeout != Connection::new(connection.uri().clone()).timeout {
        keys.push(("timeout", json!(Period::seconds(connection.timeout.as_secs().max(1)))));
    }
    let lines = keys.iter().map(|(key, value)| format!("    {key}: {value}\n"));
    format!("  - name: {CLUSTER}\n{}", lines.collect::<String>())
}

/// Values are written as JSON, which is YAML too, so that no name can break the file.
fn data_set(found: &FoundDataSet) -> String {
    let FoundDataSet { config, nodes, zones, notes, .. } = found;
    let mut text = format!("  - name: {}\n    cluster: {CLUSTER}\n", json!(config.name));
    let mut line = |line: String| _ = writeln!(text, "    {}", printable(&line));
    let zones = if zones.is_empty() { String::new() } else { format!(", in {}", zones.join(", ")) };
    line(format!("# Data nodes now: {nodes}{zones}."));
    notes.iter().for_each(|note| line(format!("# {note}")));
    let keys = json!(config);
    for key in ["statefulSet", "statefulSets", "nodes", "cpuSource"] {
        if !keys[key].is_null() && keys[key] != json!([]) {
            line(format!("{key}: {}", keys[key]));
        }
    }
    if config.resize_through == ResizeThrough::Operator {
        line("resizeThrough: operator".to_owned());
    }
    if config.uses_kubernetes() {
        line("mode: approve  # with --act, each resize waits for `leadsman approve`".to_owned());
    }
    let scaling = &config.scaling;
    line("# nodePricePerHour: 0.40  # shows savings in money".to_owned());
    line("# history: {uri: \"http://prometheus:9090\"}  # the forecast outlasts restarts".into());
    line("scaling:".to_owned());
    line(
        "  policy: forecast  # follows the load at first, and runs ahead of it after a day".into(),
    );
    line(format!("  targetCPU: {}  # percent, on the busiest node", scaling.target_cpu));
    line(format!("  minReplicas: {}  # the fewest data nodes", scaling.min_replicas));
    line(format!("  maxReplicas: {}  # the most", scaling.max_replicas));
    if !scaling.indices.is_empty() {
        line("  indices:  # the most searched; no other index's replicas change".to_owned());
    }
    for entry in keys["scaling"]["indices"].as_array().into_iter().flatten() {
        let pair = |key: &str| entry.get(key).map(|value: &Value| format!("{key}: {value}"));
        let pairs = ["match", "minIndexReplicas", "maxIndexReplicas"].map(pair);
        line(format!("    - {{{}}}", pairs.into_iter().flatten().collect::<Vec<_>>().join(", ")));
    }
    text
}
