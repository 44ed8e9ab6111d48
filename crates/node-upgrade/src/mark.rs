//! The annotations that say who changed a node or a Deployment, and what to undo. Each is written
//! in the same request as the change.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{
    action::{NodeEdit, Resize},
    names::label_safe,
    objects::{node::Node, workload::Workload},
};

pub(crate) const KEY: &str = "leadsman/rollout";
#[cfg(feature = "adapter")]
pub(crate) const SURGE_KEY: &str = "leadsman/surge";
const REVISION_PREFIX: &str = "revision.leadsman/";
/// Format 1 does not name its install.
const FORMAT: u32 = 2;
const SURGE_FORMAT: u32 = 1;
/// Set to `true`, these keep cluster-autoscaler and Karpenter from removing a node.
const GUARDS: [&str; 2] =
    ["cluster-autoscaler.kubernetes.io/scale-down-disabled", "karpenter.sh/do-not-disrupt"];

pub(crate) fn revision_key(rollout: &str) -> String {
    format!("{REVISION_PREFIX}{}", label_safe(rollout))
}

#[cfg(feature = "adapter")]
pub(crate) fn is_relevant(annotation: &str) -> bool {
    annotation == KEY || annotation.starts_with(REVISION_PREFIX) || GUARDS.contains(&annotation)
}

fn newer_format(found: u32, known: u32) -> String {
    format!("it has format {found}, and this release reads up to format {known}")
}

/// The install and the rollout that write a mark.
#[derive(Clone, Copy)]
pub(crate) struct Author<'a> {
    pub install: &'a str,
    pub rollout: &'a str,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Mark {
    format: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub install: Option<String>,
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
        if mark.format > FORMAT {
            return Err(newer_format(mark.format, FORMAT));
        }
        Ok(Some(mark))
    }

    /// Whether `install` wrote it. One that names no install belongs to the one that `claims_node`.
    pub(crate) fn belongs_to(&self, install: &str, claims_node: impl FnOnce() -> bool) -> bool {
        self.install.as_ref().map_or_else(claims_node, |named| named == install)
    }

    /// Whose cordon the node has once a rollout has taken it.
    pub(crate) fn cordon_owner(node: &Node, earlier: Option<&Self>) -> Cordon {
        let ours = !node.unschedulable || earlier.is_some_and(|mark| mark.cordon == Cordon::Ours);
        if ours { Cordon::Ours } else { Cordon::Theirs }
    }

    /// Marks a node, and cordons or uncordons it. What an earlier mark had to undo is inherited.
    pub(crate) fn put(
        node: &Node,
        earlier: Option<&Self>,
        author: Author,
        cordon: Cordon,
    ) -> NodeEdit {
        let mut edit = NodeEdit::of(node, cordon != Cordon::Lifted);
        let mut found = earlier.map(|mark| mark.found.clone()).unwrap_or_default();
        for guard in GUARDS.into_iter().filter(|guard| !is_set(node, guard)) {
            found.insert(guard.to_owned(), node.annotations.get(guard).cloned());
            edit.annotations.insert(guard.to_owned(), Some("true".into()));
        }
        let install = Some(author.install.to_owned()).filter(|install| !install.is_empty());
        let format = if install.is_some() { FORMAT } else { 1 };
        let mark = Self { format, install, rollout: author.rollout.to_owned(), cordon, found };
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

    /// Removes the annotations from a node that may be broken, and leaves its cordon as it is.
    pub(crate) fn abandon(&self, node: &Node) -> NodeEdit {
        NodeEdit { unschedulable: node.unschedulable, ..self.undo(node) }
    }
}

/// The mark on a Deployment of one replica that has been given a second.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct SurgeMark {
    format: u32,
    pub install: String,
    pub rollout: String,
    pub node: String,
}

impl SurgeMark {
    pub(crate) fn of(workload: &Workload) -> Result<Option<Self>, String> {
        let Some(text) = &workload.surge_mark else { return Ok(None) };
        let mark: Self = serde_json::from_str(text).map_err(|error| error.to_string())?;
        if mark.format > SURGE_FORMAT {
            return Err(newer_format(mark.format, SURGE_FORMAT));
        }
        Ok(Some(mark))
    }

    pub(crate) fn put(workload: &Workload, author: Author, node: &str) -> Resize {
        let mark = Self {
            format: SURGE_FORMAT,
            install: author.install.to_owned(),
            rollout: author.rollout.to_owned(),
            node: node.to_owned(),
        };
        let text = serde_json::json!(mark).to_string();
        Resize { replicas: 2, mark: Some(text), ..mark.undo(workload) }
    }

    /// A size that someone else has set meanwhile stays.
    pub(crate) fn undo(&self, workload: &Workload) -> Resize {
        Resize {
            node: self.node.clone(),
            workload: workload.id.clone(),
            resource_version: workload.resource_version.clone(),
            replicas: if workload.replicas == 2 { 1 } else { workload.replicas },
            mark: None,
        }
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
        let sample = concat!(
            r#"{"format":1,"rollout":"os","cordon":"ours","#,
            r#""found":{"karpenter.sh/do-not-disrupt":null}}"#
        );
        let mark = Mark::of(&marked(sample)).unwrap().unwrap();
        assert_eq!(serde_json::to_string(&mark).unwrap(), sample);
        assert!(mark.belongs_to("ops", || true) && !mark.belongs_to("ops", || false));
        assert!(Mark::of(&marked(&sample.replace(":1", ":3"))).unwrap_err().contains("format 3"));
        assert!(Mark::of(&marked("yes")).is_err());
    }

    #[test]
    fn format_2_belongs_to_the_install_that_it_names() {
        let sample = r#"{"format":2,"install":"ops","rollout":"os","cordon":"ours","found":{}}"#;
        let mark = Mark::of(&marked(sample)).unwrap().unwrap();
        assert_eq!(serde_json::to_string(&mark).unwrap(), sample);
        assert!(mark.belongs_to("ops", || false) && !mark.belongs_to("dev", || true));
    }

    #[test]
    fn a_surge_is_undone_unless_someone_has_set_another_size() {
        let sample = r#"{"format":1,"install":"ops","rollout":"os","node":"a"}"#;
        for (size, afterwards) in [(2, 1), (5, 5), (0, 0)] {
            let workload =
                Workload { replicas: size, surge_mark: Some(sample.into()), ..Workload::default() };
            let resize = SurgeMark::of(&workload).unwrap().unwrap().undo(&workload);
            assert_eq!((resize.replicas, resize.mark), (afterwards, None));
        }
    }

    #[test]
    fn a_node_ends_as_it_was_found_even_after_a_second_rollout_took_it_over() {
        for unschedulable in [false, true] {
            let annotations =
                [(GUARDS[0].into(), "true".into()), (GUARDS[1].into(), "false".into())].into();
            let found = Node { unschedulable, annotations, ..Node::default() };
            let mut node = found.clone();
            for rollout in ["first", "second"] {
                let earlier = Mark::of(&node).unwrap();
                let cordon = Mark::cordon_owner(&node, earlier.as_ref());
                let author = Author { install: "ops", rollout };
                Mark::put(&node, earlier.as_ref(), author, cordon).apply_to(&mut node);
                assert!(node.unschedulable && GUARDS.iter().all(|guard| is_set(&node, guard)));
            }
            Mark::of(&node).unwrap().unwrap().undo(&node).apply_to(&mut node);
            assert_eq!(node, found);
        }
    }
}
