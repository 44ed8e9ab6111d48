use leadsman_control::Labels;
use rustc_hash::FxHashMap;

use super::node::Node;

/// A selector as objects carry it: requirements that must all hold. For a node, the key
/// `metadata.name` is its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Query(Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Requirement {
    key: String,
    operator: Operator,
    values: Vec<String>,
}

/// How a requirement compares a label with its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::EnumString)]
#[non_exhaustive]
pub enum Operator {
    /// It is one of them.
    In,
    /// It is absent, or none of them.
    NotIn,
    /// It is there.
    Exists,
    /// It is absent.
    DoesNotExist,
    /// It is a greater number.
    Gt,
    /// It is a lesser number.
    Lt,
}

impl Query {
    pub(crate) const NODE_NAME: &str = "metadata.name";

    /// Asks for each of these labels.
    pub fn labels(labels: Labels) -> Self {
        let require = |query: Self, (key, value)| query.and(key, Operator::In, vec![value]);
        labels.into_iter().fold(Self::default(), require)
    }

    /// Adds a requirement.
    #[must_use]
    pub fn and(mut self, key: impl Into<String>, operator: Operator, values: Vec<String>) -> Self {
        self.0.push(Requirement { key: key.into(), operator, values });
        self
    }

    fn holds<'a>(&self, label: impl Fn(&str) -> Option<&'a String>) -> bool {
        let number = |text: Option<&String>| text?.parse::<i64>().ok();
        self.0.iter().all(|Requirement { key, operator, values }| {
            let found = label(key);
            let order = || Some(number(found)?.cmp(&number(values.first())?));
            match operator {
                Operator::In => found.is_some_and(|found| values.contains(found)),
                Operator::NotIn => found.is_none_or(|found| !values.contains(found)),
                Operator::Exists => found.is_some(),
                Operator::DoesNotExist => found.is_none(),
                Operator::Gt => order().is_some_and(|order| order.is_gt()),
                Operator::Lt => order().is_some_and(|order| order.is_lt()),
            }
        })
    }

    pub(crate) fn any_admits(queries: &[Self], node: &Node) -> bool {
        let label = |key: &str| {
            if key == Self::NODE_NAME { Some(&node.name) } else { node.labels.get(key) }
        };
        queries.is_empty() || queries.iter().any(|query| query.holds(label))
    }

    /// The requirements that list their values, by which matches can be looked up instead of
    /// searched for.
    pub(crate) fn listed_values(&self) -> impl Iterator<Item = (&str, &[String])> {
        let listing = self.0.iter().filter(|requirement| requirement.operator == Operator::In);
        listing.map(|requirement| (requirement.key.as_str(), requirement.values.as_slice()))
    }
}

/// A selector of pods.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PodQuery {
    /// Their namespaces. Any if empty.
    pub namespaces: Vec<String>,
    /// Their labels.
    pub labels: Query,
}

impl PodQuery {
    /// The pods of one namespace that match `labels`.
    pub fn new(namespace: impl Into<String>, labels: Query) -> Self {
        Self { namespaces: vec![namespace.into()], labels }
    }

    pub(crate) fn matches(&self, namespace: &str, labels: &Labels) -> bool {
        (self.namespaces.is_empty() || self.namespaces.iter().any(|own| own == namespace))
            && self.labels.holds(|key| labels.get(key))
    }
}

/// Many pod selectors, indexed so that a pod is compared with few of them.
pub(crate) struct PodQueries<'a> {
    queries: Vec<&'a PodQuery>,
    /// By namespace. The empty name stands for any.
    index: FxHashMap<&'a str, NamespaceIndex<'a>>,
    spans_namespaces: bool,
}

#[derive(Default)]
struct NamespaceIndex<'a> {
    /// The selectors that ask for a label with this value.
    by_value: FxHashMap<&'a str, Vec<usize>>,
    others: Vec<usize>,
}

impl<'a> PodQueries<'a> {
    pub(crate) fn new(queries: Vec<&'a PodQuery>) -> Self {
        let mut index: FxHashMap<&str, NamespaceIndex> = FxHashMap::default();
        for (position, query) in queries.iter().enumerate() {
            let named = query.namespaces.iter().map(String::as_str);
            for namespace in named.chain(query.namespaces.is_empty().then_some("")) {
                let entry = index.entry(namespace).or_default();
                let Some((_, values)) = query.labels.listed_values().last() else {
                    entry.others.push(position);
                    continue;
                };
                for value in values {
                    entry.by_value.entry(value).or_default().push(position);
                }
            }
        }
        Self { queries, spans_namespaces: index.contains_key(""), index }
    }

    /// The positions of the selectors that match a pod.
    pub(crate) fn matching(&self, namespace: &str, labels: &Labels) -> Vec<usize> {
        let mut found = Vec::new();
        let mut look_in = |key: &str| {
            let Some(entry) = self.index.get(key) else { return };
            found.extend_from_slice(&entry.others);
            for value in labels.values() {
                if let Some(positions) = entry.by_value.get(value.as_str()) {
                    found.extend_from_slice(positions);
                }
            }
        };
        look_in(namespace);
        if self.spans_namespaces {
            look_in("");
        }
        if found.len() > 1 {
            found.sort_unstable();
            found.dedup();
        }
        found.retain(|position| self.queries[*position].matches(namespace, labels));
        found
    }
}
