//! What a protocol must say of itself to get every command and picture.

mod about;
mod clause;
mod dial;
mod parameters;
mod parameters_macro;
mod registry;
pub(crate) mod supplier;
pub(crate) mod validation;

pub use about::About;
pub(crate) use about::Handover;
pub(crate) use clause::clause;
pub use dial::{Dial, Face};
pub use parameters::{Invalid, OrNone};
pub(crate) use parameters::{Parameter, ValueKind, closest};
pub use registry::Registry;
pub(crate) use registry::{Configured, Entry, MAX_NODES, group_of};

use crate::kernel::{Cluster, Time};
use schemars::JsonSchema;
use serde::{Serialize, de::DeserializeOwned};
use std::rc::Rc;

/// A protocol, as the struct of its parameters.
///
/// Declare the struct with [`parameters!`](crate::parameters). By hand, mark it `#[serde(default)]`,
/// bound a number with `#[schemars(range(min = 1, max = 100))]`, and let `shrink` lower a count
/// with `#[schemars(extend("x-shrink" = true))]`.
pub trait Model:
    Clone + Default + Serialize + DeserializeOwned + JsonSchema + Send + Sync + 'static
{
    /// What a scenario writes after `model =`.
    const NAME: &'static str;

    /// Declares the model's nodes, tasks, messages, events, invariants, metrics and outcomes.
    /// If it declares no node or no task, it has those that its default parameters build.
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
