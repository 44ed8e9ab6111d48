//! The stored objects, and what each verb does to them.

use std::collections::{BTreeMap, HashMap};

use http::Method;
use leadsman_control::{Labels, Selector};
use serde_json::{Value, json};

type Query = HashMap<String, String>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Address {
    /// Such as `apis/apps/v1/deployments`.
    resource: String,
    namespace: Option<String>,
    name: Option<String>,
}

impl Address {
    /// A subresource has the address of its object.
    pub(crate) fn of(path: &str) -> Self {
        let parts: Vec<&str> = path.trim_matches('/').split('/').collect();
        let (group, rest) = parts.split_at(parts.len().min(if parts[0] == "api" { 2 } else { 3 }));
        let (namespace, rest) = match rest {
            ["namespaces", namespace, rest @ ..] if !rest.is_empty() => (Some(*namespace), rest),
            _ => (None, rest),
        };
        Self {
            resource: format!("{}/{}", group.join("/"), rest.first().unwrap_or(&"")),
            namespace: namespace.map(str::to_owned),
            name: rest.get(1).map(ToString::to_string),
        }
    }

    fn contains(&self, other: &Self) -> bool {
        self.resource == other.resource
            && (self.namespace.is_none() || self.namespace == other.namespace)
    }
}

#[derive(Default)]
pub(crate) struct Objects {
    stored: BTreeMap<Address, Value>,
    /// A change's `resourceVersion` is its place here, from 1.
    changes: Vec<Change>,
}

struct Change {
    address: Address,
    object: Value,
    exists: bool,
}

impl Objects {
    pub(crate) fn get(&self, address: &Address) -> Option<&Value> {
        self.stored.get(address)
    }

    pub(crate) fn store(&mut self, address: &Address, mut object: Value) -> Value {
        let version = self.changes.len() + 1;
        let uid = self.get(address).map(|old| old["metadata"]["uid"].clone());
        let metadata = json!({
            "name": address.name,
            "namespace": address.namespace,
            "resourceVersion": version.to_string(),
            "uid": uid.unwrap_or_else(|| format!("uid-{version}").into()),
        });
        merge(&mut object["metadata"], metadata);
        self.stored.insert(address.clone(), object.clone());
        self.changes.push(Change {
            address: address.clone(),
            object: object.clone(),
            exists: true,
        });
        object
    }

    pub(crate) fn remove(&mut self, address: &Address) {
        let Some(mut object) = self.stored.remove(address) else { return };
        object["metadata"]["resourceVersion"] = (self.changes.len() + 1).to_string().into();
        self.changes.push(Change { address: address.clone(), object, exists: false });
    }

    /// The reply, or the status of the refusal.
    pub(crate) fn handle(
        &mut self,
        method: &Method,
        mut address: Address,
        query: &Query,
        mut body: Value,
    ) -> Result<Value, u16> {
        if address.name.is_none() && method == Method::GET {
            return Ok(self.list(&address, query));
        }
        if address.name.is_none() {
            let generated = || format!("generated-{}", self.changes.len());
            address.name =
                Some(body["metadata"]["name"].as_str().map_or_else(generated, Into::into));
            // The writers take a reply with no kind for a proxy's.
            body["kind"] = body.get("kind").cloned().unwrap_or("Event".into());
            return match self.get(&address) {
                Some(_) => Err(409),
                None => Ok(self.store(&address, body)),
            };
        }
        let mut object = self.get(&address).ok_or(404_u16)?.clone();
        let preconditions =
            [&body["metadata"], &body["preconditions"], &body["deleteOptions"]["preconditions"]];
        for key in ["resourceVersion", "uid"] {
            let fails =
                |given: &&Value| given.get(key).is_some_and(|it| *it != object["metadata"][key]);
            if preconditions.iter().any(fails) {
                return Err(409);
            }
        }
        match *method {
            Method::GET => Ok(object),
            Method::PUT => Ok(self.store(&address, body)),
            Method::PATCH => {
                merge(&mut object, body);
                Ok(self.store(&address, object))
            }
            // The only POST to an object is an eviction.
            _ => {
                self.remove(&address);
                Ok(json!({"kind": "Status", "status": "Success"}))
            }
        }
    }

    fn list(&self, collection: &Address, query: &Query) -> Value {
        let number = |key: &str| query.get(key).and_then(|text| text.parse::<usize>().ok());
        let first = number("continue").unwrap_or(0);
        let mut matching = (self.stored.iter())
            .filter(|(address, object)| collection.contains(address) && selects(query, object))
            .map(|(_, object)| object)
            .skip(first);
        let items: Vec<_> = matching.by_ref().take(number("limit").unwrap_or(usize::MAX)).collect();
        let metadata = json!({
            "resourceVersion": self.changes.len().to_string(),
            "continue": matching.next().map(|_| (first + items.len()).to_string()),
        });
        json!({"kind": "List", "metadata": metadata, "items": items})
    }

    /// The collection's first event after the version `after`, with its own version.
    pub(crate) fn next_event(
        &self,
        collection: &Address,
        query: &Query,
        after: usize,
    ) -> Option<(usize, Value)> {
        let mut later = self.changes.iter().zip(1..).skip(after);
        let (change, version) = later.find(|(change, _)| collection.contains(&change.address))?;
        let is_there = change.exists && selects(query, &change.object);
        let kind = if is_there { "MODIFIED" } else { "DELETED" };
        Some((version, json!({"type": kind, "object": change.object})))
    }
}

fn selects(query: &Query, object: &Value) -> bool {
    let labels: Labels =
        serde_json::from_value(object["metadata"]["labels"].clone()).unwrap_or_default();
    let selector = query.get("labelSelector").filter(|text| !text.is_empty());
    let field = |term: &str| {
        let (path, wanted) = term.split_once('=').expect("a field selector has an operator");
        let pointer = format!("/{}", path.trim_end_matches('!').replace('.', "/"));
        let value = object.pointer(&pointer).and_then(Value::as_str).unwrap_or_default();
        (value == wanted.trim_start_matches('=')) != path.ends_with('!')
    };
    selector.is_none_or(|text| text.parse::<Selector>().expect("a selector").matches(&labels))
        && query.get("fieldSelector").is_none_or(|text| text.split_terminator(',').all(field))
}

/// A JSON merge patch.
fn merge(target: &mut Value, patch: Value) {
    let Value::Object(fields) = patch else { return *target = patch };
    if !target.is_object() {
        *target = json!({});
    }
    for (key, value) in fields {
        match (value, target.as_object_mut()) {
            (Value::Null, Some(object)) => drop(object.remove(&key)),
            (value, _) => merge(&mut target[&key], value),
        }
    }
}
