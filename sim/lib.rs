//! A deterministic simulator of distributed coordination.
//!
//! Write a protocol against [`kernel::Node`], describe it as a [`model::Model`], add it to a
//! [`model::Registry`] and hand that to [`cli::main`]: it then has every command and picture.

#[cfg(not(madsim))]
compile_error!(
    "splitbrain must be built with `--cfg madsim`. Run the same command with the flag set, as in: RUSTFLAGS=\"--cfg madsim\" cargo install --locked --git URL"
);

#[cfg(madsim)]
pub mod checks;
#[cfg(madsim)]
pub mod cli;
#[cfg(madsim)]
mod explore;
#[cfg(madsim)]
pub mod kernel;
#[cfg(madsim)]
pub mod model;
#[cfg(madsim)]
pub mod models;
#[cfg(madsim)]
mod render;
#[cfg(madsim)]
mod scenario;
#[cfg(all(madsim, test))]
mod tests;

#[cfg(madsim)]
pub use cli::check_scenario;

/// All that a model needs.
#[cfg(madsim)]
pub mod prelude {
    pub use crate::{events, kernel::*, model::*};
}
