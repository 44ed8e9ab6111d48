//! One cluster that goes from four nodes to six, four and two, with something going wrong in every
//! step.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::copying;
use super::shop::{
    self, EXCLUSION, HIGH, LOW, NORMAL, REBALANCE, Shop, fill, is_scaling, leads, shows,
};
use crate::harness::{Account, Lab, Launch, Leadsman, Rights, Run, holds_for, step, wait_until};

const ONE_SHARD_A_NODE: &str = "mainIndexAlias: products, minIndexReplicas: 1, maxIndexReplicas: 2";
const LADDER: &str = "minIndexReplicas: 1, maxIndexReplicas: 1, maxShardsPerNode: 2";
/// At 0 no shard can be copied, which keeps a drain open for as long as a check needs.
const RECOVERIES: &str = "cluster.routing.allocation.node_concurrent_recoveries";
const ACT: &[&str] = &["--act", "es-scaling"];

/// One of two replicas of Leadsman, each with its own name in the audit log.
struct Replica {
    account: Account,
    launch: Launch,
}

impl Replica {
    fn new(lab: &Lab, shop: &Shop, name: &str, scaling: &str) -> Result<Self> {
        let account = shop.kube.account(name, Rights::Acting)?;
        let launch = lab.leadsman().account(&account).config(&shop::config(
            &shop.search.url,
            "20m",
            scaling,
        ))?;
        Ok(Self { account, launch })
    }

    fn act(&self) -> Result<Leadsman> {
        self.launch.clone().args(ACT).start()
    }

    fn say(&self, command: &str) -> Result<()> {
        self.launch.command(&[command, "products"])?.text().map(drop)
    }
}

pub(super) fn run(lab: &Lab) -> Result<()> {
    let shop = Shop::open(lab, 4)?;
    let solo = Replica::new(lab, &shop, "solo", ONE_SHARD_A_NODE)?;
    let leadsman = an_alias_switch_is_followed(&shop, &solo)?;

    let customers = shop.customers();
    let pipeline = shop.pipeline();
    let mut leadsman = a_scale_up_survives_a_kill(&shop, &solo, leadsman)?;
    solo.say("pause")?;
    copying::compare(&shop, &solo.launch, &leadsman)?;
    leadsman.terminate()?;

    shop.set(RECOVERIES, 0)?;
    let [first, second] = ["first", "second"].map(|name| Replica::new(lab, &shop, name, LADDER));
    let first = first?;
    let second = second?;
    release_undoes_an_abandoned_drain(&shop, &first)?;
    let (leader, standby) = a_drain_survives_a_kill_and_yields_to_load(&shop, &first, &second)?;
    step(format!("none of {} searches failed", customers.stop().all_succeeded()?));
    let leadsman =
        a_drain_outlasts_a_freeze_a_kill_and_a_death(&shop, (&second, leader), (&first, standby))?;
    shop.has_lost_nothing(pipeline)?;
    pods_without_a_machine_time_out(&shop, &first, &leadsman)
}

fn an_alias_switch_is_followed(shop: &Shop, replica: &Replica) -> Result<Leadsman> {
    shop.create("products-1", 1, json!({"products": {}}))?;
    shop.create("products-2", 0, json!({}))?;
    fill(&shop.search, "products-2", 2000)?;
    let leadsman = replica.act()?;
    let row = shows(&leadsman, "/reason", "steady")?;
    ensure!(row["indexReplicas"]["products-2"] == 0, "the twin is not ignored: {row}");
    let actions = json!([
        {"remove": {"index": "products-1", "alias": "products"}},
        {"add": {"index": "products-2", "alias": "products"}},
    ]);
    shop.search.post("/_aliases", &json!({"actions": actions}))?;
    shop.settles_at(&leadsman, 4, 1)?;
    shop.search.request("DELETE", "/products-1").send()?.ok()?;
    shop.search.wait_for_green()?;
    Ok(leadsman)
}

fn a_scale_up_survives_a_kill(
    shop: &Shop,
    replica: &Replica,
    mut leadsman: Leadsman,
) -> Result<Leadsman> {
    shop.cpu.set(HIGH);
    wait_until("the StatefulSet is raised", 120, || Ok(shop.nodes()? == 6))?;
    leadsman.kill()?;
    let replicas = shop.index_settings()?["index.number_of_replicas"].take();
    ensure!(shop.setting(REBALANCE)? == "none" && replicas == "1", "the kill missed the step");
    let leadsman = replica.act()?;
    ensure!(is_scaling(&leadsman)?, "the status does not show the step");
    shop.settles_at(&leadsman, 6, 2)?;
    copying::one_full_set_is_leaving(shop)?;
    Ok(leadsman)
}

fn drain_begins(shop: &Shop, leadsman: &Leadsman) -> Result<()> {
    shop.cpu.set(LOW);
    shows(leadsman, "/waiting/reason", "draining")?;
    let excluded = shop.setting(EXCLUSION)?;
    ensure!(
        excluded == "retired-1,retired-2,search-data-2,search-data-3",
        "the exclusions are {excluded}"
    );
    Ok(())
}

fn release_undoes_an_abandoned_drain(shop: &Shop, replica: &Replica) -> Result<()> {
    let mut leadsman = replica.act()?;
    drain_begins(shop, &leadsman)?;
    leadsman.terminate()?;
    let adviser = replica.launch.start()?;
    wait_until("without --act the step is an orphan", 60, || {
        Ok(adviser.metrics()?.value("leadsman_orphans", &[("controller", "es-scaling")])? == 1.0)
    })?;
    step(replica.launch.command(&["release"])?.text()?.trim_end());
    shop.settles_at(&adviser, 4, 1)
}

/// Gives the leader, which is `second`, and the standby.
fn a_drain_survives_a_kill_and_yields_to_load(
    shop: &Shop,
    first: &Replica,
    second: &Replica,
) -> Result<(Leadsman, Leadsman)> {
    let mut killed = first.act()?;
    first.say("resume")?;
    drain_begins(shop, &killed)?;
    let heir = second.act()?;
    ensure!(is_scaling(&heir)? && !leads(&heir)?, "the standby does not show the step");
    killed.kill()?;
    wait_until("the standby leads", 120, || leads(&heir))?;
    shop.cpu.set(HIGH);
    shop.settles_at(&heir, 4, 1)?;
    ensure!(
        heir.json("/api/v1/history")?.to_string().contains("The leaving nodes are needed again")
    );
    Ok((heir, first.act()?))
}

fn a_drain_outlasts_a_freeze_a_kill_and_a_death(
    shop: &Shop,
    (late, mut frozen): (&Replica, Leadsman),
    (other, mut heir): (&Replica, Leadsman),
) -> Result<Leadsman> {
    late.say("resume")?;
    drain_begins(shop, &frozen)?;
    frozen.signal("STOP")?;
    wait_until("the standby leads", 120, || leads(&heir))?;
    let writes_before = shop.kube.writes(&late.account.user)?.len();
    heir.kill()?;
    let heir = other.act()?;
    wait_until("killed in the drain and started again, it leads", 120, || leads(&heir))?;
    a_dead_node_is_not_removed(shop, &heir)?;

    let customers = shop.customers();
    frozen.signal("CONT")?;
    wait_until("the thawed process knows that it no longer leads", 60, || Ok(!leads(&frozen)?))?;
    shop.kube.kubectl("uncordon worker-1")?;
    shop.settles_at(&heir, 2, 1)?;
    let late_writes = shop.kube.writes(&late.account.user)?.split_off(writes_before);
    ensure!(
        late_writes.iter().all(|write| write.status == 409),
        "the thawed process wrote {late_writes:?}"
    );
    step(format!("the thawed process tried {} writes, and none succeeded", late_writes.len()));
    step(format!("none of {} searches failed", customers.stop().all_succeeded()?));
    Ok(heir)
}

/// Leaves the machine cordoned.
fn a_dead_node_is_not_removed(shop: &Shop, leadsman: &Leadsman) -> Result<()> {
    shop.kube.kubectl("cordon worker-1")?;
    shop.kube.kubectl("delete pod search-data-3 --grace-period 1")?;
    shop.search.wait_for_nodes(4)?;
    shop.set(RECOVERIES, Value::Null)?;
    wait_until("all copies are on the staying nodes", 300, || {
        let stays = |copy: &Value| {
            copy["state"] == "STARTED" && copy["node"].as_str() < Some("search-data-2")
        };
        Ok(shop.copies()?.iter().all(stays))
    })?;
    shows(leadsman, "/waiting/reason", "leaving-node-missing")?;
    holds_for("the dead node is not removed, though it holds nothing", 8, || Ok(shop.nodes()? == 4))
}

fn pods_without_a_machine_time_out(
    shop: &Shop,
    replica: &Replica,
    leadsman: &Leadsman,
) -> Result<()> {
    shop.kube.kubectl("cordon worker-1")?;
    let scaling =
        "minIndexReplicas: 1, maxIndexReplicas: 2, minShardsPerNode: 2, maxShardsPerNode: 2";
    replica.launch.clone().config(&shop::config(&shop.search.url, "15s", scaling))?;
    shop.cpu.set(NORMAL);
    shows(leadsman, "/reason", "steady")?;
    shop.cpu.set(HIGH);
    wait_until("rebalancing is frozen", 120, || Ok(shop.setting(REBALANCE)? == "none"))?;
    shop.settles_at(leadsman, 3, 1)?;
    let cause = "It did not finish within stepTimeout. Waiting for new nodes to join (1 to go, 1 \
                 without a machine).";
    shows(leadsman, "/stuck", json!({"reason": "timed-out", "explanation": cause}))?;
    ensure!(
        leadsman.metrics()?.value("leadsman_scaling_stuck", &[("data_set", "products")])? == 1.0
    );
    shop.cpu.set(LOW);
    shop.settles_at(leadsman, 2, 1)?;
    shows(leadsman, "/stuck", Value::Null).map(drop)
}
