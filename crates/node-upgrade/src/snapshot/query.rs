use std::collections::HashMap;

use leadsman_control::Labels;

use super::{Node, Profile};

/// A selector as objects carry it: requirements that must all hold. For a node, the key
/// `metadata.name` is its name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Query(Vec<(String, Operator, Vec<String>)>);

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
        Self(labels.into_iter().map(|(key, value)| (key, Operator::In, vec![value])).collect())
    }

    /// Adds a requirement.
    #[must_use]
    pub fn and(mut self, key: impl Into<String>, operator: Operator, values: Vec<String>) -> Self {
        self.0.push((key.into(), operator, values));
        self
    }

    fn holds<'a>(&self, label: impl Fn(&str) -> Option<&'a String>) -> bool {
        let number = |text: Option<&String>| text?.parse::<i64>().ok();
        self.0.iter().all(|(key, operator, values)| {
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
    pub(crate) fn anchors(&self) -> impl Iterator<Item = (&str, &[String])> {
        let listing = self.0.iter().filter(|(_, operator, _)| *operator == Operator::In);
        listing.map(|(key, _, values)| (key.as_str(), values.as_slice()))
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

    pub(crate) fn matches(&self, pod: &Profile) -> bool {
        (self.namespaces.is_empty() || self.namespaces.contains(&pod.namespace))
            && self.labels.holds(|key| pod.labels.get(key))
    }
}

/// A namespace and a label. `None` stands for any.
type Shelf<'a> = (Option<&'a str>, Option<(&'a str, &'a str)>);

/// Many pod selectors, arranged so that a pod is compared with few of them.
pub(crate) struct PodQueries<'a> {
    queries: Vec<&'a PodQuery>,
    shelves: HashMap<Shelf<'a>, Vec<usize>>,
}

impl<'a> PodQueries<'a> {
    pub(crate) fn new(queries: Vec<&'a PodQuery>) -> Self {
        let mut shelves: HashMap<Shelf, Vec<usize>> = HashMap::new();
        for (position, query) in queries.iter().enumerate() {
            let labels = match query.labels.anchors().last() {
                Some((key, values)) => {
                    values.iter().map(|value| Some((key, value.as_str()))).collect()
                }
                None => vec![None],
            };
            let namespaces = query.namespaces.iter().map(|namespace| Some(namespace.as_str()));
            for namespace in namespaces.chain(query.namespaces.is_empty().then_some(None)) {
                labels.iter().for_each(|label| {
                    shelves.entry((namespace, *label)).or_default().push(position)
                });
            }
        }
        Self { queries, shelves }
    }

    /// The positions of the selectors that match.
    pub(crate) fn matching(&self, pod: &'a Profile) -> Vec<usize> {
        let labels = pod
            .labels
            .iter()
            .map(|(key, value)| Some((key.as_str(), value.as_str())))
            .chain([None]);
        let shelves =
            labels.flat_map(|label| [(Some(pod.namespace.as_str()), label), (None, label)]);
        let likely = shelves.filter_map(|shelf| self.shelves.get(&shelf)).flatten().copied();
        let mut found: Vec<_> =
            likely.filter(|position| self.queries[*position].matches(pod)).collect();
        found.sort_unstable();
        found.dedup();
        found
    }
}
