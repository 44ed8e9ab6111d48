//! Everything in Kubernetes that a data set's plan depends on.

use futures::future::{join_all, try_join_all};
use leadsman_clients::{Error, kubernetes::Kube};

use super::{StatefulSetWatch, operator::Resources};
use crate::{DataSet, ResizeThrough, Snapshot, snapshot::Owner};

/// The watches on each StatefulSet of a data set.
#[derive(Debug)]
pub(super) struct Watches {
    kube: Kube,
    sets: Vec<StatefulSetWatch>,
}

impl Watches {
    pub fn start(kube: &Kube, config: &DataSet) -> Self {
        let names = config.stateful_set_names().into_iter();
        Self {
            kube: kube.clone(),
            sets: names.map(|it| StatefulSetWatch::start(kube, it)).collect(),
        }
    }

    /// Puts the StatefulSets that exist into `snapshot`, with no CPU figures yet.
    pub async fn read(&self, config: &DataSet, snapshot: &mut Snapshot) -> Result<(), Error> {
        let found = try_join_all(self.sets.iter().map(StatefulSetWatch::read_with_owner)).await?;
        let mut resources = Resources::new(&self.kube);
        for (watch, found) in self.sets.iter().zip(found) {
            let Some((mut set, owner)) = found else { continue };
            if let Some(owner) = owner.filter(|_| config.resize_through == ResizeThrough::Operator)
            {
                set.owner = match watch.autoscaler().await {
                    Owner::Nobody => {
                        resources.count_of(&set.name, watch.namespace(), &owner).await?
                    }
                    other => other,
                };
            }
            snapshot.stateful_sets.push(set);
        }
        Ok(())
    }

    /// Asks the metrics API about each StatefulSet, and keeps the figures that it does get.
    pub async fn add_cpu(&self, snapshot: &mut Snapshot) -> Result<(), Error> {
        let requests = snapshot.stateful_sets.iter_mut().filter_map(|set| {
            Some(self.sets.iter().find(|watch| watch.name() == set.name)?.add_cpu(set))
        });
        join_all(requests).await.into_iter().collect()
    }
}
