//! Brings a network's latencies and losses back to plain values.

use super::{Shrinker, draws::MOST_DRAWS};
use crate::kernel::{
    choices::Site,
    draws::{Answer, DrawId},
    plan::Plan,
};
use std::collections::BTreeMap;

/// A plain network is worth this many exceptions.
const EXCEPTIONS: usize = 12;

impl Shrinker<'_> {
    /// Gives every message the usual latency and no mishap, but for the few that need another.
    pub(super) fn calm_network(&mut self) {
        let (before, mut draws) = (self.best.clone(), self.draws());
        draws.retain(|it| matches!(it.id.site, Site::Link(..)));
        let fixed = self.best.edited(|plan| {
            let rules = plan.links.iter_mut().filter_map(|rule| rule.latency.as_mut());
            rules.chain([&mut plan.network.latency]).for_each(|it| *it = it.median().into());
            plan.draws.extend(draws.iter().map(|it| (it.name.clone(), it.answer)));
        });
        if draws.is_empty() || draws.len() > MOST_DRAWS || !self.attempt(fixed) {
            return;
        }
        self.change_most(&draws, &|plan, draw| match draw.answer {
            Answer::Length(_) => _ = plan.draws.remove(&draw.name),
            Answer::Happens(_) => _ = plan.draws.insert(draw.name.clone(), Answer::Happens(false)),
        });
        self.rule_out("loss", |plan| {
            plan.network.loss = 0.0;
            plan.links.iter_mut().for_each(|rule| rule.loss = None);
        });
        self.rule_out("duplicate", |plan| {
            plan.network.duplicate = 0.0;
            plan.links.iter_mut().for_each(|rule| rule.duplicate = None);
        });
        self.forget_draws();
        if self.best.plan.draws.len() > before.plan.draws.len().max(EXCEPTIONS) {
            self.best = before;
        }
    }

    /// Sets the chance of a mishap to nothing. It is then not drawn, so a link's later draws move up.
    fn rule_out(&mut self, mishap: &str, edit: fn(&mut Plan)) {
        let mut draws = self.draws();
        if draws.iter().all(|it| it.id.purpose != mishap) {
            return;
        }
        draws.retain(|it| matches!(it.id.site, Site::Link(..)));
        let (before, mut counts) = (self.best.clone(), BTreeMap::new());
        self.attempt_edit(|plan| {
            edit(plan);
            plan.draws.retain(|name, _| draws.iter().all(|it| it.name != *name));
            for draw in draws.iter().filter(|it| it.id.purpose != mishap) {
                let index = *counts.entry(draw.id.site).and_modify(|it| *it += 1).or_insert(0);
                let name = DrawId { index, ..draw.id }.name(&before.model.nodes, &before.plan);
                plan.draws.extend(before.plan.draws.get(&draw.name).map(|it| (name, *it)));
            }
        });
    }
}
