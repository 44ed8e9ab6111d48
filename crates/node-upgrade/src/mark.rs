//! The annotation that says who holds a node and what to undo. It is written in the same request as
//! the cordon.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{NodeEdit, Rollout, snapshot::Node};

pub(crate) const KEY: &str = "leadsman/rollout";
const REVISION_PREFIX: &str = "revision.leadsman/";
const FORMAT: u32 = 1;
/// Set to `true`, these keep cluster-autoscaler and Karpenter from removing a node.
const GUARDS: [&str; 2] =
    ["cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"];

pub(crate) fn revision_key(rollout: &str) -> String {
    format!("{REVISION_PREFIX}{rollout}")
}

#[cfg(feature = "adapter")]
pub(crate) fn is_relevant(annotation: &str) -> bool {
    annotation == KEY || annotation.starts_with(REVISION_PREFIX) || GUARDS.contains(&annotation)
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mark {
    format: u32,
    pub rollout: String,
    pub cordon: Cordon,
    /// The annotations that were changed, with their earlier values.
    found: BTreeMap<String, Option<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Cordon {
    Ours,
    /// It was there before, and stays afterwards.
    Theirs,
    /// It was taken off a standby node, and must be put back.
    Lifted,
}

impl Mark {
    pub(crate) fn of(node: &Node) -> Result<Option<Self>, String> {
        let Some(text) = node.annotations.get(KEY) else { return Ok(None) };
        let mark: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if mark.format != FORMAT {
            return Err(format!(
                "it has format {}, and this version reads format {FORMAT}",
                mark.format
            ));
        }
        Ok(Some(mark))
    }

    /// Takes a node out of service. What an earlier mark had to undo is inherited.
    pub(crate) fn cordon(
        node: &Node,
        earlier: Option<&Self>,
        rollout: &str,
        for_good: bool,
    ) -> NodeEdit {
        let ours = !node.unschedulable || earlier.is_some_and(|mark| mark.cordon == Cordon::Ours);
        Self::put(
            node,
            earlier,
            rollout,
            if ours && !for_good { Cordon::Ours } else { Cordon::Theirs },
        )
    }

    pub(crate) fn lend(node: &Node, rollout: &str) -> NodeEdit {
        Self::put(node, None, rollout, Cordon::Lifted)
    }

    fn put(node: &Node, earlier: Option<&Self>, rollout: &str, cordon: Cordon) -> NodeEdit {
        let mut edit = NodeEdit::of(node, cordon != Cordon::Lifted);
        let mut found = earlier.map(|mark| mark.found.clone()).unwrap_or_default();
        for guard in GUARDS.into_iter().filter(|guard| !is_set(node, guard)) {
            found.insert(guard.to_owned(), node.annotations.get(guard).cloned());
            edit.annotations.insert(guard.to_owned(), Some("true".into()));
        }
        let mark = Self { format: FORMAT, rollout: rollout.to_owned(), cordon, found };
        edit.annotations.insert(KEY.to_owned(), Some(serde_json::json!(mark).to_string()));
        edit
    }

    /// Leaves the node as it was found.
    pub(crate) fn undo(&self, node: &Node) -> NodeEdit {
        let unschedulable = match self.cordon {
            Cordon::Ours => false,
            Cordon::Theirs => node.unschedulable,
            Cordon::Lifted => true,
        };
        let mut edit = NodeEdit::of(node, unschedulable);
        let restored = self
            .found
            .iter()
            .filter(|(key, _)| GUARDS.contains(&key.as_str()) && is_set(node, key));
        edit.annotations.extend(restored.map(|(key, earlier)| (key.clone(), earlier.clone())));
        edit.annotations.insert(KEY.to_owned(), None);
        edit
    }

    /// As [`undo`](Self::undo), leaving the proof of success that a revision needs.
    pub(crate) fn finish(&self, node: &Node, rollout: &Rollout) -> NodeEdit {
        let mut edit = self.undo(node);
        if let Some(revision) = rollout.target.revision_to_note() {
            edit.annotations.insert(revision_key(&rollout.name), Some(revision.to_owned()));
        }
        edit
    }
}

fn is_set(node: &Node, guard: &str) -> bool {
    node.annotations.get(guard).is_some_and(|value| value == "true")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(text: &str) -> Node {
        Node { annotations: [(KEY.to_owned(), text.to_owned())].into(), ..Node::default() }
    }

    #[test]
    fn format_1_stays_readable() {
        let sample = r#"{"format":1,"rollout":"os","cordon":"ours","found":{"karpenter.sh/do-not-disrupt":null}}"#;
        let mark = Mark::of(&marked(sample)).unwrap().unwrap();
        assert_eq!(serde_json::to_string(&mark).unwrap(), sample);
        assert!(Mark::of(&marked(&sample.replace(":1", ":2"))).unwrap_err().contains("format 2"));
        assert!(Mark::of(&marked("yes")).is_err());
    }

    #[test]
    fn a_node_ends_as_it_was_found_even_after_a_second_rollout_took_it_over() {
        for unschedulable in [false, true] {
            let annotations =
                [(GUARDS[0].into(), "true".into()), (GUARDS[1].into(), "false".into())].into();
            let found = Node { unschedulable, annotations, ..Node::default() };
            let mut node = found.clone();
            for rollout in ["first", "second"] {
                Mark::cordon(&node, Mark::of(&node).unwrap().as_ref(), rollout, false)
                    .apply_to(&mut node);
                assert!(node.unschedulable && GUARDS.iter().all(|guard| is_set(&node, guard)));
            }
            Mark::of(&node).unwrap().unwrap().undo(&node).apply_to(&mut node);
            assert_eq!(node, found);
        }
    }
}
