//! What a protocol must say of itself to get every command and picture.

mod about;
mod parameters;
mod registry;

pub use about::About;
pub use parameters::{Invalid, OrNone};
pub(crate) use parameters::{Parameter, ValueKind, closest};
pub use registry::Registry;
pub(crate) use registry::{Configured, Entry, MAX_NODES};

use crate::kernel::{Cluster, Time};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use std::rc::Rc;

/// A protocol, as the struct of its parameters.
///
/// Mark the struct `#[serde(default)]`. Its fields' doc comments and defaults feed `describe` and
/// the JSON Schema. `#[schemars(range(min = 1, max = 100))]` bounds a number, and
/// `#[schemars(extend("x-shrink" = true))]` lets `shrink` lower a count to its minimum.
/// Shared parameters can be `#[serde(flatten)]`ed in.
pub trait Model:
    Clone + Default + Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static
{
    /// What a scenario writes after `model =`.
    const NAME: &'static str;

    /// Declares the model's nodes, tasks, messages, events, invariants, metrics and outcomes.
    fn declare(about: &mut About);

    /// Adds the nodes, their programs and the checkers of one run.
    fn build(self: Rc<Self>, cluster: &mut Cluster);

    /// Refuses parameters that do not fit together.
    fn validate(&self) -> Result<(), Invalid> {
        Ok(())
    }

    /// The default `duration`.
    fn duration(&self) -> Time {
        Time::secs(60)
    }

    /// How long the protocol needs, given its leases and timeouts, to finish what it has begun
    /// once faults and new work have stopped.
    fn settle(&self) -> Time {
        Time::secs(10)
    }
}
