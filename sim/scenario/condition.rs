//! What `--where` asks of a run: a violated invariant, an outcome, or a bound on a metric.

use super::{Bound, Problem, Variant};
use crate::kernel::Outcome;

/// Each has the index of what it names among the model's declarations.
pub(crate) enum Condition {
    Violates(usize),
    EndsAs(usize),
    Measures(usize, Vec<Bound>),
}

impl Condition {
    pub fn parse(text: &str, variant: &Variant) -> Result<Self, Problem> {
        let criteria = &variant.model.criteria;
        let metrics = || criteria.metrics.iter().map(|metric| metric.name);
        let (name, rest) =
            text.split_at(text.find(['<', '>', '=', '≤', '≥']).unwrap_or(text.len()));
        let name = name.trim();
        if let Some(index) = metrics().position(|known| known == name) {
            let relations = match rest.trim_start_matches('=') {
                "" => {
                    let help = format!("give it a bound, as in --where '{name} > 0'");
                    return Err(Problem::new(format!("`{name}` is a metric"), help));
                }
                value if rest.starts_with('=') => {
                    vec![format!(">= {value}"), format!("<= {value}")]
                }
                _ => vec![rest.to_owned()],
            };
            let bound = |relation: &String| {
                Bound::try_from(format!("max {relation}"))?.of(name, criteria.metrics[index].unit)
            };
            return Ok(Self::Measures(
                index,
                relations.iter().map(bound).collect::<Result<_, _>>()?,
            ));
        }
        if !rest.is_empty() {
            return Err(Problem::unknown("metric", name, metrics()));
        }
        let invariants = || criteria.invariants.iter().map(|invariant| invariant.name);
        let outcomes = || criteria.labels.iter().map(|label| label.name);
        let found = invariants().position(|known| known == name).map(Self::Violates);
        let found = found.or_else(|| outcomes().position(|known| known == name).map(Self::EndsAs));
        let known = invariants().chain(outcomes()).chain(metrics());
        found.ok_or_else(|| Problem::unknown("invariant, outcome or metric", name, known))
    }

    pub fn is_met(&self, outcome: &Outcome) -> bool {
        match self {
            Self::Violates(index) => outcome.invariants[*index].violations > 0,
            Self::EndsAs(index) => outcome.label == Some(*index),
            Self::Measures(index, bounds) => outcome.metrics[*index]
                .is_some_and(|value| bounds.iter().all(|it| it.allows(value))),
        }
    }
}
