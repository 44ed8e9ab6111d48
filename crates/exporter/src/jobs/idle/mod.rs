//! The idle job's simulated world and its report for people.

mod demo;
pub(crate) mod view;

pub(crate) use self::demo::Demo;
