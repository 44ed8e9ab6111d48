//! Changing a setting so that it can be left as it was found.

use std::collections::BTreeSet;

use crate::{
    list::entries,
    settings::{FROZEN, Layer, Layered},
};

/// A new value for one layer of a setting.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Edit {
    /// Where it is written.
    pub layer: Layer,
    /// `None` unsets it.
    pub value: Option<String>,
}

impl Layered {
    /// Adds to the list in force the names that it lacks.
    pub fn adding(&self, names: &[String]) -> Vec<Edit> {
        let present: BTreeSet<_> = self.names().collect();
        let missing: Vec<_> =
            names.iter().map(String::as_str).filter(|name| !present.contains(name)).collect();
        let list = || self.names().chain(missing.iter().copied()).collect::<Vec<_>>().join(",");
        if missing.is_empty() {
            Vec::new()
        } else {
            vec![Edit { layer: self.top(), value: Some(list()) }]
        }
    }

    /// Takes `names` out of each layer that did not hold them when the setting was `found`. A layer
    /// that nobody else has changed since gets its very text back.
    pub fn removing(&self, names: &[String], found: &Self) -> Vec<Edit> {
        let edit = |layer| {
            let now = self.at(layer)?;
            let before: Vec<_> = entries(found.at(layer).or(found.default.as_deref())).collect();
            let ours: BTreeSet<_> =
                names.iter().map(String::as_str).filter(|name| !before.contains(name)).collect();
            let (removed, kept): (Vec<_>, Vec<_>) =
                entries(Some(now)).partition(|name| ours.contains(name));
            let value = match kept {
                _ if removed.is_empty() => return None,
                kept if kept == before => found.at(layer).map(str::to_owned),
                // An empty transient list still hides the persistent one, as did the list that we
                // added to.
                kept if kept.is_empty()
                    && layer == Layer::Persistent
                    && found.default.is_none() =>
                {
                    None
                }
                kept => Some(kept.join(",")),
            };
            Some(Edit { layer, value })
        };
        [Layer::Transient, Layer::Persistent].into_iter().filter_map(edit).collect()
    }

    /// Turns the setting to `none`, unless someone has changed it since it was `found`.
    pub fn freezing(&self, found: &Self) -> Vec<Edit> {
        let layer = found.top();
        if self.at(layer) == found.at(layer) {
            vec![Edit { layer, value: Some(FROZEN.to_owned()) }]
        } else {
            Vec::new()
        }
    }

    /// Puts back what was `found`, unless someone has changed the setting since it was frozen.
    pub fn thawing(&self, found: &Self) -> Vec<Edit> {
        let layer = found.top();
        if self.at(layer) == Some(FROZEN) {
            vec![Edit { layer, value: found.at(layer).map(str::to_owned) }]
        } else {
            Vec::new()
        }
    }

    /// Makes the edits here, as the cluster would.
    pub fn edit(&mut self, edits: Vec<Edit>) {
        for Edit { layer, value } in edits {
            match layer {
                Layer::Transient => self.transient = value,
                Layer::Persistent => self.persistent = value,
            }
        }
    }

    fn top(&self) -> Layer {
        if self.transient.is_some() { Layer::Transient } else { Layer::Persistent }
    }

    fn at(&self, layer: Layer) -> Option<&str> {
        match layer {
            Layer::Transient => self.transient.as_deref(),
            Layer::Persistent => self.persistent.as_deref(),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn layered([transient, persistent, default]: [Option<&str>; 3]) -> Layered {
        let owned = |value: Option<&str>| value.map(str::to_owned);
        Layered {
            transient: owned(transient),
            persistent: owned(persistent),
            default: owned(default),
        }
    }

    fn ours() -> Vec<String> {
        vec!["a".to_owned(), "b".to_owned()]
    }

    fn excluded(found: &Layered) -> Layered {
        let mut setting = found.clone();
        setting.edit(found.adding(&ours()));
        setting
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: prop::test_runner::RngSeed::Fixed(1),
            ..Default::default()
        })]
        #[test]
        fn an_exclusion_takes_effect_hides_none_and_leaves_the_very_text(
            layers in prop::array::uniform3(prop::option::of("([abxy] ?, ?){0,3}[abxy]?")),
        ) {
            let found = layered([0, 1, 2].map(|at| layers[at].as_deref()));
            let mut setting = excluded(&found);
            for name in found.names().chain(["a", "b"]) {
                prop_assert!(setting.names().any(|entry| entry == name));
            }
            prop_assert_eq!(setting.adding(&ours()), []);
            setting.edit(setting.removing(&ours(), &found));
            prop_assert_eq!(setting, found);
        }
    }

    #[test]
    fn what_others_add_or_remove_meanwhile_stands() {
        let found = layered([None, Some("x"), None]);
        let left = |now| layered([None, Some(now), None]).removing(&ours(), &found);
        assert_eq!(
            left("x,a,b,y"),
            [Edit { layer: Layer::Persistent, value: Some("x,y".to_owned()) }]
        );
        assert_eq!(left("a,b"), [Edit { layer: Layer::Persistent, value: None }]);
        assert_eq!(left("y"), []);
    }

    #[test]
    fn names_added_again_under_a_new_transient_list_leave_both_layers() {
        let found = Layered::default();
        let mut setting =
            excluded(&Layered { transient: Some("y".to_owned()), ..excluded(&found) });
        assert_eq!(setting, layered([Some("y,a,b"), Some("a,b"), None]));
        setting.edit(setting.removing(&ours(), &found));
        assert_eq!(setting, layered([Some("y"), None, None]));
    }

    #[test]
    fn rebalancing_is_frozen_where_it_counts_and_thawed_only_if_still_ours() {
        let found = layered([Some("primaries"), Some("all"), Some("all")]);
        assert_eq!(
            found.freezing(&found),
            [Edit { layer: Layer::Transient, value: Some("none".to_owned()) }]
        );
        let thawing = |now| layered([Some(now), Some("all"), None]).thawing(&found);
        assert_eq!(
            thawing("none"),
            [Edit { layer: Layer::Transient, value: Some("primaries".to_owned()) }]
        );
        assert_eq!(thawing("replicas"), []);
    }
}
