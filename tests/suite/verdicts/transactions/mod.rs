//! The checkers of the `transactions` family.

mod liveness;
mod safety;
mod tolerance;

const COMMIT_MODELS: [&str; 3] = ["two-phase-commit", "three-phase-commit", "replicated-commit"];
