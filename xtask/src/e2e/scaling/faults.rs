//! One cluster that goes from four nodes to six, four and two, with something going wrong in every
//! step.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::copying;
use super::fixture::{
    self, ACT, EXCLUSION, HIGH, LOW, NORMAL, REBALANCE, RECOVERIES, SearchFixture, fill,
    is_scaling, leads, shows,
};
use crate::harness::{Account, Lab, Launch, Leadsman, Rights, Run, holds_for, step, wait_until};

const ONE_SHARD_A_NODE: &str =
    "mainIndexAlias: products, minIndexReplicas: 1, maxIndexReplicas: 2, targetDiskPercent: 0";
const LADDER: &str = "minIndexReplicas: 1, maxIndexReplicas: 1, maxShardsPerNode: 2";

/// One of two replicas of Leadsman, each with its own name in the audit log.
struct Replica {
    account: Account,
    launch: Launch,
}

impl Replica {
    fn new(lab: &Lab, fixture: &SearchFixture, name: &str, scaling: &str) -> Result<Self> {
        let account = fixture.kube.account(name, Rights::Acting)?;
        let launch = lab.leadsman().account(&account).config(&fixture::config(
            &fixture.search.url,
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
    let fixture = SearchFixture::empty(lab, 4)?;
    let solo = Replica::new(lab, &fixture, "solo", ONE_SHARD_A_NODE)?;
    let leadsman = an_alias_switch_is_followed(&fixture, &solo)?;

    let customers = fixture.customers();
    let pipeline = fixture.pipeline();
    let mut leadsman = a_scale_up_survives_a_kill(&fixture, &solo, leadsman)?;
    solo.say("pause")?;
    copying::compare(&fixture, &solo.launch, &leadsman)?;
    leadsman.terminate()?;

    fixture.set(RECOVERIES, 0)?;
    let [first, second] = ["first", "second"].map(|name| Replica::new(lab, &fixture, name, LADDER));
    let first = first?;
    let second = second?;
    release_undoes_an_abandoned_drain(&fixture, &first)?;
    let (leader, standby) = a_drain_survives_a_kill_and_yields_to_load(&fixture, &first, &second)?;
    step(format!("none of {} searches failed", customers.stop().all_succeeded()?));
    let leadsman = a_drain_outlasts_a_freeze_a_kill_and_a_death(
        &fixture,
        (&second, leader),
        (&first, standby),
    )?;
    fixture.has_lost_nothing(pipeline)?;
    pods_without_a_machine_time_out(&fixture, &first, &leadsman)
}

fn an_alias_switch_is_followed(fixture: &SearchFixture, replica: &Replica) -> Result<Leadsman> {
    fixture.create("products-1", 1, json!({"products": {}}))?;
    fixture.create("products-2", 0, json!({}))?;
    fill(&fixture.search, "products-2", 2000)?;
    let leadsman = replica.act()?;
    let row = shows(&leadsman, "/reason", "steady")?;
    ensure!(row["indexReplicas"]["products-2"] == 0, "the twin is not ignored: {row}");
    let actions = json!([
        {"remove": {"index": "products-1", "alias": "products"}},
        {"add": {"index": "products-2", "alias": "products"}},
    ]);
    fixture.search.post("/_aliases", &json!({"actions": actions}))?;
    fixture.settles_at(&leadsman, 4, 1)?;
    fixture.search.request("DELETE", "/products-1").send()?.ok()?;
    fixture.search.wait_for_green()?;
    Ok(leadsman)
}

fn a_scale_up_survives_a_kill(
    fixture: &SearchFixture,
    replica: &Replica,
    mut leadsman: Leadsman,
) -> Result<Leadsman> {
    fixture.cpu.set(HIGH);
    wait_until("the StatefulSet is raised", 120, || Ok(fixture.nodes()? == 6))?;
    leadsman.kill()?;
    let replicas = fixture.index_settings()?["index.number_of_replicas"].take();
    ensure!(fixture.setting(REBALANCE)? == "none" && replicas == "1", "the kill missed the step");
    let leadsman = replica.act()?;
    ensure!(is_scaling(&leadsman)?, "the status does not show the step");
    fixture.settles_at(&leadsman, 6, 2)?;
    copying::one_full_set_is_leaving(fixture)?;
    Ok(leadsman)
}

fn drain_begins(fixture: &SearchFixture, leadsman: &Leadsman) -> Result<()> {
    fixture.cpu.set(LOW);
    shows(leadsman, "/waiting/reason", "drain-stalled")?;
    let excluded = fixture.setting(EXCLUSION)?;
    ensure!(
        excluded == "retired-1,retired-2,search-data-2,search-data-3",
        "the exclusions are {excluded}"
    );
    Ok(())
}

fn release_undoes_an_abandoned_drain(fixture: &SearchFixture, replica: &Replica) -> Result<()> {
    let mut leadsman = replica.act()?;
    drain_begins(fixture, &leadsman)?;
    leadsman.terminate()?;
    let adviser = replica.launch.start()?;
    wait_until("without --act the step is an orphan", 60, || {
        Ok(adviser.metrics()?.value("leadsman_orphans", &[("controller", "es-scaling")])? == 1.0)
    })?;
    step(replica.launch.command(&["release"])?.text()?.trim_end());
    fixture.settles_at(&adviser, 4, 1)
}

/// Gives the leader, which is `second`, and the standby.
fn a_drain_survives_a_kill_and_yields_to_load(
    fixture: &SearchFixture,
    first: &Replica,
    second: &Replica,
) -> Result<(Leadsman, Leadsman)> {
    let mut killed = first.act()?;
    first.say("resume")?;
    drain_begins(fixture, &killed)?;
    let heir = second.act()?;
    ensure!(is_scaling(&heir)? && !leads(&heir)?, "the standby does not show the step");
    killed.kill()?;
    wait_until("the standby leads", 120, || leads(&heir))?;
    fixture.cpu.set(HIGH);
    fixture.settles_at(&heir, 4, 1)?;
    ensure!(
        heir.json("/api/v1/history")?.to_string().contains("The leaving nodes are needed again")
    );
    Ok((heir, first.act()?))
}

fn a_drain_outlasts_a_freeze_a_kill_and_a_death(
    fixture: &SearchFixture,
    (late, mut frozen): (&Replica, Leadsman),
    (other, mut heir): (&Replica, Leadsman),
) -> Result<Leadsman> {
    late.say("resume")?;
    drain_begins(fixture, &frozen)?;
    frozen.signal("STOP")?;
    wait_until("the standby leads", 120, || leads(&heir))?;
    let writes_before = fixture.kube.writes(&late.account.user)?.len();
    heir.kill()?;
    let heir = other.act()?;
    wait_until("killed in the drain and started again, it leads", 120, || leads(&heir))?;
    a_dead_node_is_not_removed(fixture, &heir)?;

    let customers = fixture.customers();
    frozen.signal("CONT")?;
    wait_until("the thawed process knows that it no longer leads", 60, || Ok(!leads(&frozen)?))?;
    fixture.kube.kubectl("uncordon worker-1")?;
    fixture.settles_at(&heir, 2, 1)?;
    let late_writes = fixture.kube.writes(&late.account.user)?.split_off(writes_before);
    ensure!(
        late_writes.iter().all(|write| write.status == 409),
        "the thawed process wrote {late_writes:?}"
    );
    step(format!("the thawed process tried {} writes, and none succeeded", late_writes.len()));
    step(format!("none of {} searches failed", customers.stop().all_succeeded()?));
    Ok(heir)
}

/// Leaves the machine cordoned.
fn a_dead_node_is_not_removed(fixture: &SearchFixture, leadsman: &Leadsman) -> Result<()> {
    fixture.kube.kubectl("cordon worker-1")?;
    fixture.kube.kubectl("delete pod search-data-3 --grace-period 1")?;
    fixture.search.wait_for_nodes(4)?;
    fixture.set(RECOVERIES, Value::Null)?;
    wait_until("all copies are on the staying nodes", 300, || {
        let stays = |copy: &Value| {
            copy["state"] == "STARTED" && copy["node"].as_str() < Some("search-data-2")
        };
        Ok(fixture.copies()?.iter().all(stays))
    })?;
    shows(leadsman, "/waiting/reason", "leaving-node-missing")?;
    holds_for("the dead node is not removed, though it holds nothing", 8, || {
        Ok(fixture.nodes()? == 4)
    })
}

fn pods_without_a_machine_time_out(
    fixture: &SearchFixture,
    replica: &Replica,
    leadsman: &Leadsman,
) -> Result<()> {
    fixture.kube.kubectl("cordon worker-1")?;
    let scaling = "minIndexReplicas: 1, maxIndexReplicas: 2, minShardsPerNode: 2, \
                   maxShardsPerNode: 2, targetDiskPercent: 0";
    replica.launch.clone().config(&fixture::config(&fixture.search.url, "15s", scaling))?;
    fixture.cpu.set(NORMAL);
    shows(leadsman, "/reason", "steady")?;
    fixture.cpu.set(HIGH);
    wait_until("rebalancing is frozen", 120, || Ok(fixture.setting(REBALANCE)? == "none"))?;
    fixture.settles_at(leadsman, 3, 1)?;
    let cause = "It did not finish within stepTimeout. Waiting for new nodes to join (1 to go, 1 \
                 without a machine).";
    shows(leadsman, "/stuck", json!({"reason": "timed-out", "explanation": cause}))?;
    ensure!(
        leadsman.metrics()?.value("leadsman_scaling_stuck", &[("data_set", "products")])? == 1.0
    );
    fixture.cpu.set(LOW);
    fixture.settles_at(leadsman, 2, 1)?;
    shows(leadsman, "/stuck", Value::Null).map(drop)
}
