use leadsman_clients::{Error, search::SearchClient};

use crate::{NodesInfo, NodesStats, RunningCluster};

/// Asks a cluster for its nodes' JVMs. The `monitor` privilege is enough.
pub async fn observe(client: &SearchClient) -> Result<RunningCluster, Error> {
    // Statistics come second, so that they cover a node that has just joined.
    let info: NodesInfo =
        client.get_json(NodesInfo::PATH, &[("filter_path", NodesInfo::FILTER_PATH)]).await?;
    let stats: NodesStats =
        client.get_json(NodesStats::PATH, &[("filter_path", NodesStats::FILTER_PATH)]).await?;
    Ok(RunningCluster::new(&info, &stats))
}
