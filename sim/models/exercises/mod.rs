//! Exercises: the product's clients and checkers, around servers that a program supplies.
//! No checker reads anything that a server says of itself.

mod clients;
mod commit;
mod ids;
mod lock;
mod register;

use crate::model::Registry;

pub(super) fn register(registry: Registry) -> Registry {
    registry
        .with::<ids::Ids>()
        .with::<register::Register>()
        .with::<lock::LockService>()
        .with::<commit::Commit>()
}
