//! The answers about many seeds. Each does a little work, so that a page can show what there is so
//! far, and can give the rest up.

use super::{Refusal, session::Session};
use crate::{
    explore::{InvariantResult, Runner, Summary, Verdict},
    render::{failure::Failure, player::violated, tables},
};
use serde_json::{Value, json};

/// The work of one answer, in kernel steps. A message takes about four.
const STEPS: u64 = 200_000;
const MESSAGES: u64 = STEPS / 4;
/// Setting up a run costs about as much as this many messages.
const START: u64 = 100;
/// The limit on the seeds of a rate, and on those of a search.
const MOST_SEEDS: u64 = 10_000;

impl Session {
    /// `so_far` is what the last answer for this state gave back, and at first empty.
    pub fn rates(&self, runner: &Runner, so_far: &str) -> Result<Value, Refusal> {
        let so_far = serde_json::from_str::<Summary>(so_far).ok();
        let seeds = &self.scenario.seeds;
        let wanted = (seeds.end - seeds.start).min(MOST_SEEDS);
        let (done, messages) =
            so_far.as_ref().map_or((0, 0), |it| (it.seeds.min(wanted), it.messages));
        let batch = messages.checked_div(done).map_or(1, |each| MESSAGES / (START + each)).max(1);
        let next = seeds.start + done..seeds.start + wanted.min(done + batch);
        let mut summary = runner.summarise(&self.variant, next).map_err(|it| self.stopped(it))?;
        so_far.iter().for_each(|earlier| summary.merge(earlier));

        let row = |(result, doc): (&InvariantResult, &str)| {
            let verdict = tables::verdict(&summary, &result.name);
            json!({
                "name": result.name,
                "doc": doc,
                "verdict": verdict.text,
                "tone": verdict.tone(),
                "rate": result.rate,
                "interval": result.interval,
                "seed": result.first_seed.map(|seed| seed.to_string()),
            })
        };
        let docs = self.variant.model.criteria.invariants.iter().map(|it| it.doc);
        let rows = summary.invariants.iter().zip(docs);
        let rows = rows.filter(|(it, _)| it.verdict != Verdict::Untested || it.expected.is_some());
        let metrics = summary.metrics.iter().zip(&self.variant.model.criteria.metrics);
        let means = metrics.filter(|(result, _)| result.seeds > 0).map(|(_, metric)| {
            json!([metric.name, tables::mean(&summary, metric.name).text, metric.doc])
        });
        Ok(json!({
            "means": Value::from_iter(means),
            "rows": Value::from_iter(rows.map(row)),
            "seeds": summary.seeds,
            "wanted": wanted,
            "so_far": json!(summary).to_string(),
        }))
    }

    pub fn find(&self, mut tried: u64) -> Result<Value, Failure> {
        let mut steps = 0;
        while steps < STEPS && tried < MOST_SEEDS {
            tried += 1;
            let seed = self.seed.wrapping_add(tried) % u64::MAX;
            let outcome = self.run(seed, false)?;
            if !violated(&self.variant, &outcome).is_empty() {
                return Ok(json!({ "seed": seed.to_string(), "tried": tried, "is_over": true }));
            }
            steps += outcome.steps + 4 * START;
        }
        Ok(json!({ "seed": null, "tried": tried, "is_over": tried >= MOST_SEEDS }))
    }
}
