use crate::{index::Index, settings::Settings};

/// The replica counts that the cluster accepts for an index. The default accepts any.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReplicaRule {
    /// `index.write.wait_for_active_shards`: each shard needs at least this many copies.
    pub write_quorum: Option<u32>,
    /// Under OpenSearch's `awareness.balance`, the copies must be a multiple of this many zones.
    pub zones: Option<u32>,
}

impl ReplicaRule {
    /// Whether the cluster would accept this count.
    pub fn allows(self, replicas: u32) -> bool {
        self.objection(replicas).is_none()
    }

    /// The setting that forbids this count, as a clause.
    pub fn objection(self, replicas: u32) -> Option<String> {
        let copies = replicas.saturating_add(1);
        if let Some(quorum) = self.write_quorum.filter(|quorum| copies < *quorum) {
            return Some(format!("index.write.wait_for_active_shards is {quorum}"));
        }
        let zones = self.zones.filter(|zones| !copies.is_multiple_of(*zones))?;
        Some(format!(
            "cluster.routing.allocation.awareness.balance needs a multiple of {zones} copies"
        ))
    }
}

impl Settings {
    /// The replica counts that the cluster accepts for `index`.
    pub fn replica_rule(&self, index: &Index) -> ReplicaRule {
        let zones = self.awareness.values().map(Vec::len).max().unwrap_or(0);
        let zones = u32::try_from(zones).ok().filter(|zones| self.awareness_balance && *zones > 1);
        ReplicaRule { write_quorum: index.write_quorum, zones }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_write_quorum_and_balanced_zones_each_forbid_counts() {
        let allowed = |settings: &Settings, write_quorum| {
            let rule = settings.replica_rule(&Index { write_quorum, ..Index::default() });
            (0..6).filter(|replicas| rule.allows(*replicas)).collect::<Vec<_>>()
        };
        let mut settings = Settings::default();
        settings.awareness.insert("zone".into(), vec!["a".into(), "b".into()]);
        assert_eq!(allowed(&settings, Some(3)), [2, 3, 4, 5]);
        settings.awareness_balance = true;
        assert_eq!(allowed(&settings, None), [1, 3, 5]);
        assert_eq!(allowed(&settings, Some(3)), [3, 5]);
    }
}
