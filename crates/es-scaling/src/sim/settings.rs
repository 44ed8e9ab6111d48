//! Cluster settings under the writes that the planner asks for. The real writer's edits are tested
//! on their own; these say only what each action means.

use crate::snapshot::Layered;

pub(super) fn in_force(setting: &Layered) -> &str {
    let layers = [&setting.transient, &setting.persistent, &setting.default];
    layers.into_iter().flatten().next().map_or("", String::as_str)
}

pub(super) fn list(text: &str) -> Vec<&str> {
    text.split(',').map(str::trim).filter(|name| !name.is_empty()).collect()
}

/// The layer of `setting` in which a write takes effect, if it is like `like`.
fn top<'a>(setting: &'a mut Layered, like: &Layered) -> &'a mut Option<String> {
    if like.transient.is_some() { &mut setting.transient } else { &mut setting.persistent }
}

pub(super) fn exclude(setting: &mut Layered, nodes: &[String]) {
    let before = setting.clone();
    let mut names = list(in_force(&before));
    let new: Vec<_> = nodes.iter().map(String::as_str).filter(|it| !names.contains(it)).collect();
    if !new.is_empty() {
        names.extend(new);
        *top(setting, &before) = Some(names.join(","));
    }
}

pub(super) fn remove_exclusion(setting: &mut Layered, nodes: &[String], found: &Layered) {
    let layers =
        [(&mut setting.transient, &found.transient), (&mut setting.persistent, &found.persistent)];
    for (layer, found) in layers {
        let theirs = list(found.as_deref().unwrap_or_default());
        let now = list(layer.as_deref().unwrap_or_default());
        let is_ours = |name: &str| nodes.iter().any(|it| it == name) && !theirs.contains(&name);
        let kept: Vec<_> = now.iter().copied().filter(|name| !is_ours(name)).collect();
        if kept != now {
            *layer = if kept == theirs { found.clone() } else { Some(kept.join(",")) };
        }
    }
}

pub(super) fn freeze(setting: &mut Layered, found: &Layered) {
    let expected = top(&mut found.clone(), found).take();
    let layer = top(setting, found);
    if *layer == expected {
        *layer = Some("none".to_owned());
    }
}

pub(super) fn thaw(setting: &mut Layered, found: &Layered) {
    let layer = top(setting, found);
    if layer.as_deref() == Some("none") {
        *layer = top(&mut found.clone(), found).take();
    }
}
