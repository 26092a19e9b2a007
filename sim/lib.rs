//! A deterministic simulator of distributed coordination.
//!
//! Write a protocol against [`kernel::Node`], describe it as a [`model::Model`], add it to a
//! [`model::Registry`] and hand that to [`cli::main`]: it then has every command and picture.

pub mod checks;
pub mod cli;
mod explore;
pub mod kernel;
pub mod model;
pub mod models;
mod render;
mod scenario;
#[cfg(test)]
mod tests;

pub use cli::check_scenario;

/// All that a model needs.
pub mod prelude {
    pub use crate::{events, kernel::*, messages, model::*, parameters, select};
}
