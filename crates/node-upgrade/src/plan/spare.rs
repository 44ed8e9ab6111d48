//! The search gate: what each search cluster can spare.

use std::collections::{HashMap, HashSet};

use super::fleet::Fleet;
use crate::{
    Progress, Reason,
    progress::SearchPod,
    snapshot::{Pod, PodState, SearchCluster, SearchView},
};

pub(super) struct Spare<'f, 'a> {
    fleet: &'f Fleet<'a>,
    clusters: Vec<Cluster<'a>>,
}

struct Cluster<'a> {
    source: &'a SearchCluster,
    /// Each pod by name, with its position among the members if it has joined.
    pods: HashMap<&'a str, (&'a Pod, Option<usize>)>,
    shards_of: Vec<Vec<usize>>,
    /// For each shard, its copies on members that are not counted as gone.
    copies_left: Vec<usize>,
    gone: Vec<bool>,
    masters: usize,
    masters_gone: usize,
    /// Pods that are missing from the cluster for no reason of this rollout's.
    strays: Vec<&'a Pod>,
}

/// The members that one node takes with it, each as a cluster and a position.
pub(super) type Taken = Vec<(usize, usize)>;

impl<'f, 'a> Spare<'f, 'a> {
    /// The clusters without the pods of the nodes that `progress` names, whether they have left yet
    /// or not.
    pub fn new(fleet: &'f Fleet<'a>, progress: &Progress) -> Self {
        let clusters = fleet.snapshot.search.iter().zip(&fleet.search_pods);
        let mut clusters: Vec<_> =
            clusters.map(|(source, pods)| Cluster::new(source, pods)).collect();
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
            cluster.strays.retain(|pod| !expected.contains(pod.name.as_str()));
        }
        Self { fleet, clusters }
    }

    /// The search pods that a drain of the node would evict, each with its cluster.
    pub fn pods_on(&self, node: usize) -> impl Iterator<Item = (usize, &'a Pod)> + use<'f, 'a> {
        let fleet = self.fleet;
        let leaving = fleet.residents[node].iter().filter(|resident| resident.awaits_eviction());
        leaving.filter_map(|resident| {
            Some((fleet.workloads[resident.workload].search_cluster?, resident.pod))
        })
    }

    pub fn records(&self, node: usize) -> Vec<SearchPod> {
        let record = |(cluster, pod): (usize, &Pod)| {
            let cluster = &self.clusters[cluster];
            let master = cluster.member(&pod.name).is_some_and(|member| cluster.is_master(member));
            SearchPod { cluster: cluster.source.name.clone(), pod: pod.name.clone(), master }
        };
        self.pods_on(node).map(record).collect()
    }

    /// Who else is taking capacity from one of the node's clusters.
    pub fn budget_held(&self, node: usize) -> Option<Reason> {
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
            cluster.not_green().or_else(|| cluster.strays.first().map(away))
        };
        self.budget_held(node)
            .or_else(|| self.pods_on(node).find_map(|(cluster, _)| unwell(&self.clusters[cluster])))
    }

    /// Counts the node's members as gone, unless a cluster cannot do without them.
    pub fn take(&mut self, node: usize) -> Result<Taken, Reason> {
        let members = self.pods_on(node).filter_map(|(cluster, pod)| {
            Some((cluster, self.clusters[cluster].member(&pod.name)?))
        });
        let mut taken: Taken = members.collect();
        taken.retain(|(cluster, member)| self.clusters[*cluster].remove(*member));
        match self.harm(node) {
            None => Ok(taken),
            Some(reason) => {
                self.put_back(taken);
                Err(reason)
            }
        }
    }

    pub fn put_back(&mut self, taken: Taken) {
        taken.into_iter().for_each(|(cluster, member)| self.clusters[cluster].restore(member));
    }

    /// What a cluster would lose with the node's members, which are already counted as gone.
    pub fn harm(&self, node: usize) -> Option<Reason> {
        let name = || self.fleet.node(node).name.clone();
        self.pods_on(node).find_map(|(cluster, pod)| {
            let cluster = &self.clusters[cluster];
            let view = match cluster.view() {
                Ok(view) => view,
                Err(unknown) => return Some(unknown),
            };
            let member = cluster.member(&pod.name)?;
            if let Some(shard) =
                cluster.shards_of[member].iter().find(|shard| cluster.copies_left[**shard] == 0)
            {
                let shard = view.shards[*shard].name.clone();
                return Some(Reason::LastShardCopy {
                    node: name(),
                    cluster: cluster.source.name.clone(),
                    shard,
                });
            }
            // A pod that has not joined does not tell its roles, so it may be a master.
            let unknown =
                cluster.strays.iter().filter(|pod| cluster.member(&pod.name).is_none()).count();
            let out = cluster.masters_gone + unknown;
            let masters = cluster.masters + unknown;
            (cluster.is_master(member) && 2 * out >= masters).then(|| Reason::MasterQuorum {
                node: name(),
                cluster: cluster.source.name.clone(),
                out,
                masters,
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
        let mut shards_of = vec![Vec::new(); members.len()];
        let mut copies_left = vec![0; shards.len()];
        for (position, shard) in shards.iter().enumerate() {
            for member in shard.copies.iter().filter(|member| **member < members.len()) {
                shards_of[*member].push(position);
                copies_left[position] += 1;
            }
        }
        let mut cluster = Self {
            source,
            pods: pods.iter().map(|pod| (pod.name.as_str(), (*pod, member_of(pod)))).collect(),
            shards_of,
            copies_left,
            gone: vec![false; members.len()],
            masters: members.iter().filter(|member| member.master_eligible).count(),
            masters_gone: 0,
            strays: pods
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
            cluster.remove(member);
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
                    self.remove(member);
                }
            }
            None => {
                self.masters += usize::from(record.master);
                self.masters_gone += usize::from(record.master);
            }
        }
    }

    /// Counts a member as gone, and says whether that is news.
    fn remove(&mut self, member: usize) -> bool {
        if std::mem::replace(&mut self.gone[member], true) {
            return false;
        }
        self.shards_of[member].iter().for_each(|shard| self.copies_left[*shard] -= 1);
        self.masters_gone += usize::from(self.is_master(member));
        true
    }

    fn restore(&mut self, member: usize) {
        self.gone[member] = false;
        self.shards_of[member].iter().for_each(|shard| self.copies_left[*shard] += 1);
        self.masters_gone -= usize::from(self.is_master(member));
    }
}
