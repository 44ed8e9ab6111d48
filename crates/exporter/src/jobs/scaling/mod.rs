//! What the binary adds to the scaling job: its route, its text and its demo.

pub(super) mod demo;
pub(super) mod route;
pub(crate) mod view;
