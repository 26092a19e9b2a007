//! One number that can be read from any summary.

use super::axes::Sample;
use crate::{
    explore::{Summary, Verdict},
    kernel::Unit,
};

#[derive(Clone, Copy)]
pub(super) enum Reading<'a> {
    /// The share of seeds that break an invariant.
    Rate(&'a str),
    /// The share of seeds that end with a label.
    Outcome(&'a str),
    Mean(&'a str, Unit),
}

impl<'a> Reading<'a> {
    /// The mean of a metric, in the unit that the summaries give it.
    pub fn mean(name: &'a str, mut summaries: impl Iterator<Item = &'a Summary>) -> Self {
        let metric = summaries.find_map(|summary| summary.metric(name));
        Self::Mean(name, metric.map_or(Unit::Count, |metric| metric.unit))
    }

    /// None where nothing was measured. A search that stopped at its first violation has no rate.
    pub fn sample(&self, summary: &Summary) -> Option<Sample> {
        match *self {
            Self::Mean(name, _) => {
                let metric = summary.metric(name)?;
                let value = metric.mean?;
                Some(Sample { value, interval: metric.interval.unwrap_or([value; 2]) })
            }
            _ if summary.seeds == 0 || summary.stopped => None,
            Self::Rate(name) => {
                let result = summary
                    .invariant(name)
                    .filter(|it| matches!(it.verdict, Verdict::Violated | Verdict::Held))?;
                Some(Sample { value: result.rate, interval: result.interval })
            }
            Self::Outcome(name) => {
                let seeds = summary.outcomes.iter().find(|outcome| outcome.name == name)?.seeds;
                let value = seeds as f64 / summary.seeds as f64;
                Some(Sample { value, interval: summary.interval_of(seeds) })
            }
        }
    }

    pub fn title(&self) -> String {
        match self {
            Self::Rate(name) => format!("{name} violated"),
            Self::Outcome(name) => format!("ends {name}"),
            Self::Mean(name, _) => (*name).into(),
        }
    }

    pub fn axis(&self) -> &'static str {
        if matches!(self, Self::Mean(..)) { "mean over seeds" } else { "share of seeds" }
    }

    pub fn unit(&self) -> Unit {
        if let Self::Mean(_, unit) = self { *unit } else { Unit::Fraction }
    }
}
