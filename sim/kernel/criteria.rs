//! What a model declares that its runs are judged on.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum InvariantKind {
    Safety,
    Liveness,
}

#[derive(Clone, Debug)]
pub(crate) struct Invariant {
    pub name: &'static str,
    pub kind: InvariantKind,
    /// One guarded operation, in the singular: "acquisition".
    pub guards: &'static str,
    /// When it is broken.
    pub doc: &'static str,
    /// Whether it fails a run only where `expect` lists it.
    pub is_optional: bool,
}

/// How a metric's measurements in one run become that run's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Fold {
    /// Their sum; zero if there are none.
    Sum,
    /// Their mean; no value if there are none.
    Mean,
    /// The largest; no value if there are none.
    Max,
    /// The last; no value if there are none.
    Last,
}

/// What a metric's numbers are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Unit {
    /// A count or another plain number.
    Count,
    /// A time in seconds.
    Seconds,
    /// A share, where 1 is all.
    Fraction,
}

#[derive(Clone, Debug)]
pub(crate) struct Metric {
    pub name: &'static str,
    pub fold: Fold,
    pub unit: Unit,
    pub doc: &'static str,
}

/// A name and what it means.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub name: &'static str,
    pub doc: &'static str,
}

/// What a model's runs are judged on.
#[derive(Clone, Debug, Default)]
pub(crate) struct Criteria {
    pub invariants: Vec<Invariant>,
    pub metrics: Vec<Metric>,
    pub labels: Vec<Term>,
}

/// How one invariant fared in one run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Tally {
    /// Guarded operations.
    pub tested: u64,
    pub violations: u64,
    /// Those of them that are put down to an operation which has one already.
    pub repeats: u64,
    /// Whether its checker gave up before it had an answer.
    pub is_inconclusive: bool,
}

impl Tally {
    /// The operations with a violation, each counted once.
    pub fn violating_operations(self) -> u64 {
        (self.violations - self.repeats).min(self.tested.max(1))
    }
}
