use k8s_openapi::{api::core::v1 as core, apimachinery::pkg::apis::meta::v1::LabelSelector};

use crate::snapshot::{Operator, Query};

pub(super) fn node_queries(selector: core::NodeSelector, base: &Query) -> Vec<Query> {
    let query = |term: core::NodeSelectorTerm| {
        let rules: Vec<_> =
            term.match_expressions.into_iter().chain(term.match_fields).flatten().collect();
        if rules.is_empty() {
            return nothing();
        }
        rules
            .into_iter()
            .fold(base.clone(), |query, rule| require(query, rule.key, &rule.operator, rule.values))
    };
    selector.node_selector_terms.into_iter().map(query).collect()
}

pub(super) fn label_query(selector: LabelSelector) -> Query {
    let query = Query::labels(selector.match_labels.unwrap_or_default());
    let rules = selector.match_expressions.into_iter().flatten();
    rules.fold(query, |query, rule| require(query, rule.key, &rule.operator, rule.values))
}

fn require(query: Query, key: String, operator: &str, values: Option<Vec<String>>) -> Query {
    operator
        .parse()
        .map_or_else(|_| nothing(), |operator| query.and(key, operator, values.unwrap_or_default()))
}

pub(super) fn nothing() -> Query {
    Query::default().and(Query::NODE_NAME, Operator::In, Vec::new())
}
