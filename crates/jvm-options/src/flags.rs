//! The values that the JVM's flags end up with.

use std::collections::BTreeMap;
use std::fmt;

use crate::argument::{Argument, Word};
use crate::size::{KIB, jvm_integer};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Value {
    Switch(bool),
    Integer(i128),
    Text(String),
}

impl Value {
    /// So that `1g` equals `1024m`, and `50.0` equals `50`.
    fn read(text: &str, java: u32) -> Self {
        let whole = text
            .split_once('.')
            .filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
        jvm_integer(whole.map_or(text, |(whole, _)| whole), java)
            .map_or_else(|| Self::Text(text.into()), Self::Integer)
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Switch(on) => f.write_str(if *on { "on" } else { "off" }),
            Self::Integer(number) => number.fmt(f),
            Self::Text(text) => text.fmt(f),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub(crate) enum Collector {
    Serial,
    Parallel,
    #[strum(to_string = "CMS")]
    Cms,
    G1,
    #[strum(to_string = "ZGC")]
    Z,
    Shenandoah,
    Epsilon,
}

/// The switches that select a collector, and the first and last Java in which each does.
pub(crate) const COLLECTOR_SWITCHES: [(&str, Collector, u32, u32); 9] = [
    ("UseSerialGC", Collector::Serial, 0, u32::MAX),
    ("UseParallelGC", Collector::Parallel, 0, u32::MAX),
    ("UseParallelOldGC", Collector::Parallel, 0, 14),
    ("UseConcMarkSweepGC", Collector::Cms, 0, 13),
    ("UseParNewGC", Collector::Cms, 0, 9),
    ("UseG1GC", Collector::G1, 0, u32::MAX),
    ("UseZGC", Collector::Z, 11, u32::MAX),
    ("UseShenandoahGC", Collector::Shenandoah, 12, u32::MAX),
    ("UseEpsilonGC", Collector::Epsilon, 11, u32::MAX),
];

/// Each flag that the options set, with its last value and the option that gave it.
#[derive(Clone, Debug)]
pub(crate) struct Flags {
    pub(crate) java: u32,
    values: BTreeMap<String, (Value, usize)>,
}

impl Flags {
    pub(crate) fn read(words: &[Word], java: u32) -> Self {
        let mut values = BTreeMap::new();
        for word in words {
            let mut set = |name: &str, value| values.insert(name.to_owned(), (value, word.at));
            match Argument::parse(&word.text) {
                Argument::Flag { name, sign: Some(on), value: None } => {
                    set(name, Value::Switch(on))
                }
                Argument::Flag { name, sign: None, value: Some(text) } => {
                    set(name, Value::read(text, java))
                }
                Argument::Size { flag, value, .. } => {
                    let value = match jvm_integer(value, java) {
                        // The flag counts KiB, its short form bytes.
                        Some(bytes) if flag == "ThreadStackSize" => {
                            Value::Integer((bytes + 1023) / i128::from(KIB))
                        }
                        Some(bytes) => Value::Integer(bytes),
                        None => Value::Text(value.into()),
                    };
                    if flag == "InitialHeapSize" {
                        set("MinHeapSize", value.clone());
                    }
                    set(flag, value)
                }
                _ => None,
            };
        }
        Self { java, values }
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &Value)> {
        self.values.iter().map(|(name, (value, _))| (name.as_str(), value))
    }

    pub(crate) fn value(&self, name: &str) -> Option<&Value> {
        self.values.get(name).map(|(value, _)| value)
    }

    /// The place of the option that set `name` last.
    pub(crate) fn set_at(&self, name: &str) -> Option<usize> {
        self.values.get(name).map(|(_, at)| *at)
    }

    pub(crate) fn switch(&self, name: &str) -> Option<bool> {
        if let Value::Switch(on) = self.value(name)? { Some(*on) } else { None }
    }

    pub(crate) fn number(&self, name: &str) -> Option<u64> {
        if let Value::Integer(number) = self.value(name)? {
            (*number).try_into().ok()
        } else {
            None
        }
    }

    pub(crate) fn percentage(&self, name: &str) -> Option<f64> {
        self.value(name)?.to_string().parse().ok().filter(|percent| (0.0..=100.0).contains(percent))
    }

    /// The collector switches that are on, in the order of their options.
    pub(crate) fn chosen_collectors(&self) -> Vec<(&'static str, Collector)> {
        let known = COLLECTOR_SWITCHES
            .into_iter()
            .filter(|(.., first, last)| (*first..=*last).contains(&self.java));
        let mut on: Vec<_> = known
            .map(|(name, collector, ..)| (name, collector))
            .filter(|(name, _)| self.switch(name) == Some(true))
            .collect();
        on.sort_by_key(|(name, _)| self.set_at(name));
        on
    }

    pub(crate) fn collector(&self) -> Collector {
        let default = if self.java <= 8 { Collector::Parallel } else { Collector::G1 };
        self.chosen_collectors().last().map_or(default, |(_, collector)| *collector)
    }
}
