//! The search gate: what each search cluster can spare.

use std::{
    collections::{HashMap, HashSet},
    rc::Rc,
};

use leadsman_search::Outage;

use super::fleet::Fleet;
use crate::{
    Progress, Reason,
    progress::SearchPod,
    snapshot::{Pod, PodState, SearchCluster, SearchView, Shard},
};

pub(super) struct SearchGate<'f, 'a> {
    fleet: &'f Fleet<'a>,
    clusters: Vec<Cluster<'a>>,
}

#[derive(Clone)]
struct Cluster<'a> {
    source: &'a SearchCluster,
    /// Each pod by name, with its position among the members if it has joined.
    pods: Rc<HashMap<&'a str, (&'a Pod, Option<usize>)>>,
    outage: Outage,
    relocating: Rc<[&'a Shard]>,
    /// Master-eligible nodes that the rollout took, and that the cluster no longer lists.
    absent_masters: usize,
    /// Pods that are missing from the cluster for no reason of this rollout's.
    missing: Vec<&'a Pod>,
}

/// The members that one node takes with it, each as a cluster and a position.
pub(super) type Taken = Vec<(usize, usize)>;

impl<'f, 'a> SearchGate<'f, 'a> {
    /// The clusters as they are.
    pub fn new(fleet: &'f Fleet<'a>) -> Self {
        let clusters = fleet.snapshot.search.iter().zip(&fleet.search_pods);
        Self {
            fleet,
            clusters: clusters.map(|(source, pods)| Cluster::new(source, pods)).collect(),
        }
    }

    /// The clusters without the pods of the nodes that `progress` names, whether they have left yet
    /// or not.
    pub fn without(&self, progress: &Progress) -> Self {
        let mut clusters = self.clusters.clone();
        for cluster in &mut clusters {
            let mut expected = HashSet::new();
            for (node, work) in &progress.nodes {
                for record in
                    work.search.iter().filter(|record| record.cluster == cluster.source.name)
                {
                    expected.insert(record.pod.as_str());
                    cluster.count_as_gone(node, record);
                }
            }
            cluster.missing.retain(|pod| !expected.contains(pod.name.as_str()));
        }
        Self { fleet: self.fleet, clusters }
    }

    /// The search pods that a drain of the node would evict, each with its cluster.
    pub fn pods_on(&self, node: usize) -> impl Iterator<Item = (usize, &'a Pod)> + use<'f, 'a> {
        let fleet = self.fleet;
        let leaving = fleet.evictable(node).filter(|it| it.is_search);
        leaving.filter_map(|it| Some((fleet.group(it).search_cluster?, it.pod)))
    }

    pub fn records(&self, node: usize) -> Vec<SearchPod> {
        let record = |(cluster, pod): (usize, &Pod)| {
            let cluster = &self.clusters[cluster];
            let master = cluster.member(&pod.name).is_some_and(|member| cluster.is_master(member));
            SearchPod {
                cluster: cluster.source.name.clone(),
                pod: pod.name.clone(),
                master,
                pods: Some(cluster.source.pods_key()),
            }
        };
        self.pods_on(node).map(record).collect()
    }

    /// Who else is taking capacity from one of the node's clusters.
    pub fn lock_held(&self, node: usize) -> Option<Reason> {
        self.pods_on(node).find_map(|(cluster, _)| {
            let SearchCluster { name, budget_holder, .. } = self.clusters[cluster].source;
            let holder =
                budget_holder.clone().filter(|holder| *holder != self.fleet.rollout.claimant())?;
            Some(Reason::BudgetHeld { cluster: name.clone(), holder })
        })
    }

    /// Why one of the node's clusters is in no state to lose anything.
    pub fn unfit(&self, node: usize) -> Option<Reason> {
        let unwell = |cluster: &Cluster| {
            let away = |pod: &&Pod| Reason::SearchPodAway {
                cluster: cluster.source.name.clone(),
                pod: pod.to_string(),
            };
            cluster.not_green().or_else(|| cluster.missing.first().map(away))
        };
        self.lock_held(node)
            .or_else(|| self.pods_on(node).find_map(|(cluster, _)| unwell(&self.clusters[cluster])))
    }

    /// Counts the node's members as gone, unless a cluster cannot do without them.
    pub fn take(&mut self, node: usize) -> Result<Taken, Reason> {
        let members = self.pods_on(node).filter_map(|(cluster, pod)| {
            Some((cluster, self.clusters[cluster].member(&pod.name)?))
        });
        let mut taken: Taken = members.collect();
        taken.retain(|(cluster, member)| self.clusters[*cluster].outage.take_down(*member));
        match self.harm(node) {
            None => Ok(taken),
            Some(reason) => {
                self.put_back(taken);
                Err(reason)
            }
        }
    }

    pub fn put_back(&mut self, taken: Taken) {
        taken
            .into_iter()
            .for_each(|(cluster, member)| self.clusters[cluster].outage.bring_back(member));
    }

    /// What a cluster would lose with the node's members, which are already counted as gone.
    pub fn harm(&self, node: usize) -> Option<Reason> {
        self.loss(node).or_else(|| {
            self.pods_on(node).find_map(|(cluster, _)| self.clusters[cluster].unsafe_relocation())
        })
    }

    fn loss(&self, node: usize) -> Option<Reason> {
        let name = || self.fleet.node(node).name.clone();
        self.pods_on(node).find_map(|(cluster, pod)| {
            let cluster = &self.clusters[cluster];
            let view = match cluster.view() {
                Ok(view) => view,
                Err(unknown) => return Some(unknown),
            };
            let member = cluster.member(&pod.name)?;
            if let Some(shard) = cluster.outage.lost_shard(member) {
                let shard = view.shards[shard].name.clone();
                return Some(Reason::LastShardCopy {
                    node: name(),
                    cluster: cluster.source.name.clone(),
                    shard,
                });
            }
            // A pod that has not joined does not tell its roles, so it may be a master.
            let unknown =
                cluster.missing.iter().filter(|pod| cluster.member(&pod.name).is_none()).count();
            let quorum = cluster.outage.quorum().with_absent(cluster.absent_masters + unknown);
            (cluster.is_master(member) && !quorum.holds()).then(|| Reason::MasterQuorum {
                node: name(),
                cluster: cluster.source.name.clone(),
                out: quorum.down,
                masters: quorum.masters,
            })
        })
    }

    /// The first of these pods that has not rejoined its cluster.
    pub fn away(&self, records: &[SearchPod]) -> Option<Reason> {
        records.iter().find_map(|record| {
            let (pod, member) = self.named(&record.cluster)?.pods.get(record.pod.as_str())?;
            let back = pod.state == PodState::Ready && member.is_some();
            (!back).then(|| Reason::SearchPodAway {
                cluster: record.cluster.clone(),
                pod: pod.to_string(),
            })
        })
    }

    pub fn unrecovered(&self, records: &[SearchPod]) -> Option<Reason> {
        records
            .iter()
            .find_map(|record| self.named(&record.cluster)?.not_green())
            .or_else(|| self.away(records))
    }

    fn named(&self, name: &str) -> Option<&Cluster<'a>> {
        self.clusters.iter().find(|cluster| cluster.source.name == name)
    }
}

impl<'a> Cluster<'a> {
    fn new(source: &'a SearchCluster, pods: &[&'a Pod]) -> Self {
        let (members, shards) =
            source.view.as_ref().map_or((&[][..], &[][..]), |view| (&view.members, &view.shards));
        let by_name: HashMap<_, _> =
            members.iter().zip(0..).map(|(member, at)| (member.name.as_str(), at)).collect();
        let by_address: HashMap<_, _> = members
            .iter()
            .zip(0..)
            .filter_map(|(member, at)| Some((member.address?, at)))
            .collect();
        let member_of = |pod: &Pod| {
            by_name.get(pod.name.as_str()).or_else(|| by_address.get(&pod.address?)).copied()
        };
        let by_pod = pods.iter().map(|pod| (pod.name.as_str(), (*pod, member_of(pod))));
        let mut cluster = Self {
            source,
            pods: Rc::new(by_pod.collect()),
            outage: Outage::new(
                members.iter().map(|member| member.master_eligible),
                shards.iter().map(|shard| shard.copies.iter().copied()),
            ),
            relocating: shards.iter().filter(|shard| !shard.relocating_to.is_empty()).collect(),
            absent_masters: 0,
            missing: pods
                .iter()
                .copied()
                .filter(|pod| pod.state != PodState::Ready || member_of(pod).is_none())
                .collect(),
        };
        // A pod that is being deleted is still a member for a while.
        for member in pods
            .iter()
            .filter(|pod| pod.state == PodState::Terminating)
            .filter_map(|pod| member_of(pod))
        {
            cluster.outage.take_down(member);
        }
        cluster
    }

    fn view(&self) -> Result<&'a SearchView, Reason> {
        let unknown = |cause: &String| Reason::SearchUnknown {
            cluster: self.source.name.clone(),
            cause: cause.clone(),
        };
        self.source.view.as_ref().map_err(unknown)
    }

    fn not_green(&self) -> Option<Reason> {
        match self.view() {
            Ok(view) => {
                (!view.green).then(|| Reason::SearchNotGreen { cluster: self.source.name.clone() })
            }
            Err(unknown) => Some(unknown),
        }
    }

    /// A copy may arrive on a member just before that stops. One member never holds two copies of
    /// a shard, but several can, and a rebalance starts its next move as soon as one ends.
    fn unsafe_relocation(&self) -> Option<Reason> {
        let members = &self.source.view.as_ref().ok()?.members;
        let is_down = |member: &usize| self.outage.is_down(*member);
        self.relocating.iter().find_map(|shard| {
            let target = shard.relocating_to.iter().copied().find(is_down)?;
            let several_are_down = (0..members.len()).filter(is_down).count() > 1;
            (several_are_down || shard.copies.len() == 1).then(|| Reason::ShardRelocating {
                cluster: self.source.name.clone(),
                shard: shard.name.clone(),
                to: members[target].name.clone(),
            })
        })
    }

    fn member(&self, pod: &str) -> Option<usize> {
        self.pods.get(pod)?.1
    }

    fn is_master(&self, member: usize) -> bool {
        self.source.view.as_ref().is_ok_and(|view| view.members[member].master_eligible)
    }

    fn count_as_gone(&mut self, node: &str, record: &SearchPod) {
        let pod = self.pods.get(record.pod.as_str()).copied();
        let listed = || {
            self.source
                .view
                .as_ref()
                .ok()?
                .members
                .iter()
                .position(|member| member.name == record.pod)
        };
        match pod.map_or_else(listed, |(_, member)| member) {
            Some(member) => {
                let moved = pod.is_some_and(|(pod, _)| {
                    pod.state == PodState::Ready && pod.node.as_deref() != Some(node)
                });
                if !moved {
                    self.outage.take_down(member);
                }
            }
            None => self.absent_masters += usize::from(record.master),
        }
    }
}
