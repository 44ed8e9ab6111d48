//! Real OpenSearch goes up and down through the resource of each operator in turn.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::fixture::{self, ACT, HIGH, LOW, RECOVERIES, SearchFixture, is_scaling, shows};
use super::stand_in::{self, Operator, STATEFUL_SET};
use crate::harness::{
    DataNodes, Lab, Leadsman, Rights, Traffic, holds_for, step, wait_for, wait_until,
};

const SCALING: &str = "mainIndexAlias: products, minIndexReplicas: 0, maxIndexReplicas: 1";

struct Trial<'a> {
    fixture: &'a SearchFixture,
    leadsman: &'a Leadsman,
    operator: Operator,
}

pub(super) fn run(lab: &Lab) -> Result<()> {
    let group = DataNodes { name: STATEFUL_SET, zone: Some("a"), replicas: 1 };
    let fixture = SearchFixture::with_groups(lab, &[group])?;
    fixture.create_with(
        "products-1",
        json!({"number_of_shards": 1, "number_of_replicas": 0}),
        json!({"products": {}}),
    )?;
    stand_in::install_schemas(&fixture.kube)?;
    let plain =
        fixture::config(&fixture.search.url, "30m", SCALING).replace("search-data", STATEFUL_SET);
    let account = fixture.kube.account("leadsman", Rights::Acting)?;
    let launch = lab.leadsman().account(&account).config(&plain)?.args(ACT);
    let leadsman = launch.start()?;
    let customers = fixture.customers();
    let pipeline = fixture.pipeline();

    for operator in [Operator::Zalando, Operator::OpenSearch, Operator::Eck] {
        step(format!("under the stand-in for {operator:?}"));
        let trial = Trial { fixture: &fixture, leadsman: &leadsman, operator };
        let stand_in = operator.take_over(&fixture)?;
        if operator == Operator::Zalando {
            fixture.cpu.set(HIGH);
            trial.waits("owned-elsewhere", "set `resizeThrough: operator`")?;
            launch
                .clone()
                .config(&plain.replace("    warmUp", "    resizeThrough: operator\n    warmUp"))?;
        }
        trial.up_and_down()?;
        stand_in.stop().all_succeeded()?;
    }

    let writes = fixture.kube.writes(&account.user)?;
    ensure!(writes.iter().all(|write| write.resource != "statefulsets"), "{writes:?}");
    ensure!(!leadsman.json("/api/v1/history")?.to_string().contains("\"exclude\""));
    step(format!("none of {} searches failed", customers.stop().all_succeeded()?));
    fixture.has_lost_nothing(pipeline)
}

impl Trial<'_> {
    fn up_and_down(&self) -> Result<()> {
        let Self { fixture, leadsman, operator } = *self;
        if operator == Operator::Eck {
            self.eck_refuses_what_it_cannot_size()?;
            self.concurrent_edits_are_not_lost()?;
        }
        let before = self.spec()?;
        fixture.cpu.set(HIGH);
        fixture.settles_at(leadsman, 2, 1)?;
        match operator {
            Operator::Eck => self.load_that_returns_raises_the_count_again()?,
            Operator::OpenSearch => {
                self.edit(json!({"confMgmt": {"smartScaler": false}}))?;
                fixture.cpu.set(LOW);
                self.waits("operator-would-not-drain", "smartScaler")?;
                self.edit(json!({"confMgmt": {"smartScaler": true}}))?;
            }
            Operator::Zalando => {
                self.edit(json!({"scaling": {"enabled": true}}))?;
                fixture.cpu.set(LOW);
                self.waits("owned-elsewhere", "The autoscaling of ElasticsearchDataSet")?;
                self.edit(json!({"scaling": null}))?;
            }
        }
        fixture.cpu.set(LOW);
        fixture.settles_at(leadsman, 1, 0)?;
        let [mut before, mut after] = [before, self.spec()?];
        for spec in [&mut before, &mut after] {
            operator.count(spec).context("no count")?.take();
        }
        ensure!(before == after, "more than the count was changed: {before} became {after}");
        Ok(())
    }

    fn spec(&self) -> Result<Value> {
        Ok(self.fixture.kube.get(self.operator.path())?["spec"].take())
    }

    fn count(&self) -> Result<Value> {
        Ok(self.operator.count(&mut self.spec()?).context("no count")?.take())
    }

    fn edit(&self, spec: Value) -> Result<()> {
        self.fixture.kube.patch(self.operator.path(), &json!({"spec": spec})).map(drop)
    }

    /// A resize is due, and waits for this reason with no write.
    fn waits(&self, reason: &str, words: &str) -> Result<()> {
        let spec = self.spec()?;
        let wait = wait_for(&format!("it waits: {reason}"), 300, || {
            let row = fixture::row(self.leadsman)?;
            let wait = &row["waiting"];
            ensure!(wait["reason"] == reason && wait.to_string().contains(words), "{row}");
            Ok(wait["explanation"].clone())
        })?;
        step(wait);
        holds_for("nothing is written", 3, || {
            Ok(self.spec()? == spec && !is_scaling(self.leadsman)?)
        })
    }

    /// It leaves growth due, and held back by an autoscaler.
    fn eck_refuses_what_it_cannot_size(&self) -> Result<()> {
        let node_sets = self.spec()?["nodeSets"].take();
        self.edit(json!({"nodeSets": [node_sets[0]]}))?;
        self.fixture.cpu.set(HIGH);
        self.waits("operator-unusable", "has no entry for search-es-data")?;
        let autoscaler = json!({
            "apiVersion": "autoscaling.k8s.elastic.co/v1alpha1", "kind": "ElasticsearchAutoscaler",
            "metadata": {"name": "auto"}, "spec": {"elasticsearchRef": {"name": "search"}},
        });
        self.fixture.kube.apply(&autoscaler.to_string())?;
        self.edit(json!({"nodeSets": node_sets}))?;
        self.waits("owned-elsewhere", "ElasticsearchAutoscaler auto")
    }

    /// Someone keeps swapping the node sets, and numbers each edit, until a write of Leadsman's has
    /// been refused for it.
    fn concurrent_edits_are_not_lost(&self) -> Result<()> {
        let kube = self.fixture.kube.clone();
        let path = self.operator.path();
        let editor = Traffic::start(Duration::from_millis(20), move |number| {
            let patch = json!([
                {"op": "move", "from": "/spec/nodeSets/0", "path": "/spec/nodeSets/-"},
                {"op": "add", "path": "/spec/image", "value": format!("edit-{number}")},
            ]);
            let request = kube.request("PATCH", path);
            let request = request.header("content-type", "application/json-patch+json");
            request.body(patch.to_string()).send()?.ok().map(drop)
        });
        self.fixture.kube.kubectl("delete elasticsearchautoscaler auto")?;
        wait_until("a write meets a concurrent edit", 120, || {
            Ok(self.leadsman.log()?.contains("someone else has changed it"))
        })?;
        let edits = editor.stop().all_succeeded()?;
        wait_until("the count is raised", 120, || Ok(self.count()? == 2))?;
        let spec = self.spec()?;
        let masters = &spec["nodeSets"][edits as usize % 2];
        ensure!(*masters == json!({"name": "masters", "count": 3}), "{edits} edits gave {spec}");
        step(format!("all {edits} concurrent edits stand, the last as {}", spec["image"]));
        Ok(())
    }

    fn load_that_returns_raises_the_count_again(&self) -> Result<()> {
        let Self { fixture, leadsman, .. } = *self;
        let settings = json!({"number_of_shards": 4, "number_of_replicas": 0});
        fixture.search.put("/orders", &json!({"settings": settings}))?;
        fixture.search.wait_for_green()?;
        fixture.set(RECOVERIES, 0)?;
        fixture.cpu.set(LOW);
        step(&shows(leadsman, "/waiting/reason", "operator-draining")?["waiting"]["explanation"]);
        ensure!(self.count()? == 1 && is_scaling(leadsman)? && fixture.is_locked()?);
        fixture.cpu.set(HIGH);
        wait_until("the count is raised again", 120, || Ok(self.count()? == 2))?;
        fixture.set(RECOVERIES, Value::Null)?;
        fixture.settles_at(leadsman, 2, 1)
    }
}
