//! A hunt that is short enough for a page to wait for.

use super::{Refusal, session::Session};
use crate::{
    explore::{self, Allowed, Catch, Chase, Runner},
    render::tables,
};
use serde_json::{Value, json};

/// The most runs, and the most kernel steps in all.
const BUDGET: [u64; 2] = [5_000, 20_000_000];

impl Session {
    pub fn hunt(&self, runner: &Runner, kinds: &[String]) -> Result<Value, Refusal> {
        let variant = self.variant.edited(|plan| plan.faults.clear());
        let chase = Chase {
            allowed: Allowed::new(&variant, kinds, &[])?,
            invariants: variant.quarry(None)?,
            budget: BUDGET,
            seed: self.seed,
            shard: None,
            placing: None,
        };
        let hunted = explore::hunt(runner, &variant, &chase);
        let text = match &hunted.catch {
            Some(Catch { broken: Err(abort), seed, .. }) => {
                return Err(self.aborted(abort.clone(), *seed).into());
            }
            Some(catch) => {
                let shrunk = catch.shrunk(runner).map_err(|stop| self.stopped(stop))?;
                Some(shrunk.after.reproduction(&self.scenario.hunted(), &shrunk.outcome)?)
            }
            None => None,
        };
        Ok(json!({ "text": text, "verdict": tables::hunt_verdict(&hunted) }))
    }
}
