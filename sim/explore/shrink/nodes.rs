//! Lowers the counts that the model says may shrink, such as its clients.

use super::{Shrinker, values::round_numbers_below};
use crate::{
    kernel::plan::{Target, Trigger},
    model::{Configured, group_of},
    scenario::Variant,
};

/// A fault whose node is gone is tried on this many others of its group.
const STAND_INS: usize = 3;

impl Shrinker<'_> {
    pub(super) fn lower_counts(&mut self) {
        let entry = self.best.model.entry.clone();
        for parameter in entry.parameters.iter().filter(|parameter| parameter.shrinks) {
            let value = self.best.model.params.get(&parameter.name);
            let Some(count) = value.and_then(|value| value.as_u64()) else { continue };
            let rungs = round_numbers_below(parameter.minimum.unwrap_or(0.0) as u64, count);
            self.descend(&rungs, |shrinker, count| {
                let mut params = shrinker.best.model.params.clone();
                params.insert(parameter.name.clone(), count.into());
                let samples = shrinker.best.model.samples.clone();
                let Ok(model) = entry.configure(&params, samples) else { return false };
                let stand_ins = (0..STAND_INS).map(Some).chain([None]);
                let mut all: Vec<_> =
                    stand_ins.map(|it| moved(&shrinker.best, &model, it)).collect();
                all.dedup_by(|one, other| one.plan == other.plan);
                all.into_iter().any(|candidate| shrinker.attempt(candidate))
            });
        }
    }
}

/// The variant on a model with fewer nodes. What named a node that is gone names that group's
/// `stand_in` instead, or goes too.
fn moved(variant: &Variant, model: &Configured, stand_in: Option<usize>) -> Variant {
    let renumber = |target: &mut Target, stand_in: Option<usize>| {
        let Target::These(nodes) = target else { return true };
        let find = |node: &usize| {
            let name = &variant.model.nodes[*node];
            let mut fellows =
                (0..model.nodes.len()).filter(|&it| group_of(&model.nodes[it]) == group_of(name));
            model.nodes.iter().position(|other| other == name).or_else(|| fellows.nth(stand_in?))
        };
        *nodes = nodes.iter().filter_map(find).collect();
        nodes.sort_unstable();
        nodes.dedup();
        !nodes.is_empty()
    };
    let mut moved = variant.edited(|plan| {
        plan.links
            .retain_mut(|link| renumber(&mut link.from, None) && renumber(&mut link.to, None));
        plan.faults.retain_mut(|fault| {
            let is_triggered = match &mut fault.trigger {
                Trigger::On { nodes, .. } => renumber(nodes, stand_in),
                Trigger::At(_) | Trigger::Every { .. } => true,
            };
            is_triggered
                && renumber(&mut fault.nodes, stand_in)
                && renumber(&mut fault.peers, stand_in)
        });
    });
    moved.model = model.clone();
    moved
}
