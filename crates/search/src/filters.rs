use std::collections::BTreeMap;

use wildmatch::WildMatch;

use crate::{list::entries, node::Node};

/// Allocation filters: for each attribute, comma-separated values in which `*` matches anything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct NodeFilters {
    /// A node must match every one.
    pub require: BTreeMap<String, String>,
    /// A node must match one, if there are any.
    pub include: BTreeMap<String, String>,
    /// A node must match none.
    pub exclude: BTreeMap<String, String>,
    /// `_tier_preference`: data tiers, best first.
    pub tiers: Vec<String>,
}

/// The values that one attribute is compared with.
struct Condition<'a> {
    attribute: &'a str,
    values: Vec<WildMatch>,
}

impl NodeFilters {
    /// A test of whether `require`, `include` and `exclude` allow a node. It ignores `tiers`.
    pub fn matcher(&self) -> impl Fn(&Node) -> bool {
        let require = conditions(&self.require);
        let include = conditions(&self.include);
        let exclude = conditions(&self.exclude);
        move |node| {
            let matches = |condition: &Condition| condition.matches(node);
            require.iter().all(matches)
                && (include.is_empty() || include.iter().any(matches))
                && !exclude.iter().any(matches)
        }
    }
}

fn conditions(filter: &BTreeMap<String, String>) -> Vec<Condition<'_>> {
    let all = filter.iter().map(|(attribute, list)| Condition {
        attribute,
        values: entries(Some(list)).map(WildMatch::new).collect(),
    });
    all.filter(|condition| !condition.values.is_empty()).collect()
}

impl Condition<'_> {
    fn matches(&self, node: &Node) -> bool {
        let is_listed = |text: &str| self.values.iter().any(|value| value.matches(text));
        if self.attribute == "_tier" {
            node.roles.iter().any(|role| is_listed(role))
        } else {
            node.attribute(self.attribute).is_some_and(is_listed)
        }
    }
}
