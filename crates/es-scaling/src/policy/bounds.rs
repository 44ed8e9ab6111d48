//! Which indices' replicas may change, and how far.

use leadsman_search::ReplicaRule;
use wildmatch::WildMatch;

use super::{Index, IndexBounds, Policy, Replicas, Scaling, size::MOST_REPLICAS};

/// The entries of `indices`, ready to match.
pub(super) struct Matcher<'a>(Vec<(WildMatch, &'a IndexBounds)>);

impl<'a> Matcher<'a> {
    pub fn of(scaling: &'a Scaling) -> Self {
        Self(scaling.indices.iter().map(|it| (WildMatch::new(&it.pattern), it)).collect())
    }

    /// The first entry that matches.
    pub fn entry(&self, index: &Index) -> Option<&'a IndexBounds> {
        let found = self.0.iter().find(|(pattern, _)| index.names().any(|it| pattern.matches(it)));
        found.map(|(_, entry)| *entry)
    }

    /// The patterns that match none of `indices`, but for system and hidden ones.
    pub fn unmatched(&self, indices: &[Index]) -> Vec<String> {
        let ordinary = indices.iter().filter(|index| !index.is_auxiliary());
        let names = ordinary.flat_map(Index::names);
        let unmatched = self.0.iter().filter(|(it, _)| !names.clone().any(|name| it.matches(name)));
        unmatched.map(|(_, entry)| entry.pattern.clone()).collect()
    }
}

/// The replica counts that one index may be given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Bounds {
    pub least: Replicas,
    pub most: Replicas,
    rule: ReplicaRule,
}

impl Bounds {
    pub fn of(scaling: &Scaling, entry: Option<&IndexBounds>, index: &Index) -> Self {
        let own_least = entry.and_then(|entry| entry.min_index_replicas);
        let own_most = entry.and_then(|entry| entry.max_index_replicas);
        // A default reaches as far as the index's present count, so that it forces nothing.
        let mut least = scaling.min_index_replicas;
        if !scaling.sets_min_index_replicas() {
            least = least.min(index.replicas);
        }
        let mut most = scaling.max_index_replicas;
        if !scaling.sets_max_index_replicas() {
            most = most.max(index.replicas);
        }
        if scaling.policy != Policy::Ladder && scaling.alias().is_none() {
            least = least.max(index.replicas.min(Replicas(1)));
        }
        let least = own_least.unwrap_or(own_most.map_or(least, |most| least.min(most)));
        let most = own_most.unwrap_or(most).min(MOST_REPLICAS).max(least);
        Self { least, most, rule: index.replica_rule }
    }

    /// Those within the bounds that the cluster accepts, in rising order.
    pub fn counts(self) -> impl DoubleEndedIterator<Item = Replicas> + Clone {
        (self.least.0..=self.most.0).filter(move |count| self.rule.allows(*count)).map(Replicas)
    }

    /// The lowest count from `wanted` up, or else the highest.
    pub fn nearest(self, wanted: Replicas) -> Option<Replicas> {
        self.counts().find(|count| *count >= wanted).or_else(|| self.counts().next_back())
    }

    /// The setting of the cluster that forbids every count below `replicas` that the bounds allow.
    pub fn objection_below(self, replicas: Replicas) -> Option<String> {
        let fewer = replicas.0.checked_sub(1).filter(|fewer| *fewer >= self.least.0)?;
        self.rule.objection(fewer).filter(|_| self.counts().all(|count| count >= replicas))
    }

    pub fn contains(self, replicas: Replicas) -> bool {
        (self.least..=self.most).contains(&replicas)
    }
}

impl Scaling {
    pub(crate) fn most_replicas(&self, index: &Index) -> Replicas {
        Bounds::of(self, Matcher::of(self).entry(index), index).most
    }
}
