//! When faults fire, and what each firing draws.

use super::{
    Dist, NodeId, Time,
    agenda::Due,
    distribution::{below, fraction},
    plan::{Effect, Fault, Plan, Target, Trigger},
    random::Stream,
    world::World,
};
use slab::Slab;
use std::collections::BTreeMap;

/// A firing whose values are drawn.
pub(super) struct Drawn {
    /// The plan's fault that it came from.
    pub source: usize,
    /// None if `chance` thinned it out.
    pub fault: Option<Fault>,
    /// The record of the event that set it off.
    pub cause: Option<usize>,
}

/// The faults that wait for one event.
struct Watch {
    event: String,
    /// Each fault, by rank, with the number of occurrences that it has seen.
    faults: Vec<(usize, u64)>,
    /// How often each node has emitted the event.
    emitted: BTreeMap<NodeId, u64>,
}

pub(super) struct Triggers {
    /// For each fault, its name's place among all names.
    pub ranks: Vec<usize>,
    /// For each fault, how many firings it has drawn and how many have happened.
    drawn: Vec<u64>,
    pub fired: Vec<u64>,
    watches: Vec<Watch>,
    pending: Slab<Drawn>,
}

impl Triggers {
    pub fn new(plan: &Plan) -> Self {
        let faults = &plan.faults;
        let mut order: Vec<_> = (0..faults.len()).collect();
        order.sort_by_key(|&index| &faults[index].name);
        let rank = |fault: &Fault| order.partition_point(|&index| faults[index].name < fault.name);
        let mut watches: Vec<Watch> = Vec::new();
        for &index in &order {
            if let Trigger::On { event, .. } = &faults[index].trigger {
                match watches.iter_mut().find(|watch| watch.event == *event) {
                    Some(watch) => watch.faults.push((index, 0)),
                    None => watches.push(Watch {
                        event: event.clone(),
                        faults: vec![(index, 0)],
                        emitted: BTreeMap::new(),
                    }),
                }
            }
        }
        Self {
            ranks: faults.iter().map(rank).collect(),
            drawn: vec![0; faults.len()],
            fired: vec![0; faults.len()],
            watches,
            pending: Slab::new(),
        }
    }
}

impl World {
    pub fn schedule_timed_faults(&mut self) {
        for source in 0..self.plan.faults.len() {
            if !matches!(self.plan.faults[source].trigger, Trigger::On { .. }) {
                self.draw_firing(source, None);
            }
        }
    }

    /// Draws the next firing of a fault that repeats, now that the last is over.
    pub fn repeat(&mut self, source: usize) {
        if matches!(self.plan.faults[source].trigger, Trigger::Every(_)) {
            self.draw_firing(source, None);
        }
    }

    /// Sets off the faults that wait for this event.
    #[inline(always)]
    pub fn trigger(&mut self, node: NodeId, event: &str) {
        if let Some(watch) = self.triggers.watches.iter().position(|watch| watch.event == event) {
            self.set_off(watch, node);
        }
    }

    #[inline(never)]
    fn set_off(&mut self, watch: usize, node: NodeId) {
        let watch = &mut self.triggers.watches[watch];
        let emitted = watch.emitted.entry(node).or_default();
        *emitted += 1;
        let anchor = (node, *emitted);
        let mut due = Vec::new();
        for (source, seen) in &mut watch.faults {
            if let Trigger::On { nodes, nth, .. } = &self.plan.faults[*source].trigger
                && nodes.covers(node.index())
            {
                *seen += 1;
                due.extend(nth.is_none_or(|nth| nth == *seen).then_some(*source));
            }
        }
        due.into_iter().for_each(|source| self.draw_firing(source, Some(anchor)));
    }

    /// Each firing has a stream of its own, read in a fixed order, so that the nth firing draws
    /// the same whatever else differs between two variants.
    fn draw_firing(&mut self, source: usize, anchor: Option<(NodeId, u64)>) {
        let plan = self.plan.clone();
        let fault = &plan.faults[source];
        self.triggers.drawn[source] += 1;
        let mut stream =
            Stream::new(self.seed, ("fault", &fault.name, self.triggers.drawn[source]));
        let [wait, chance, length, amount] = [(); 4].map(|()| stream.word());

        let (Trigger::At(gap) | Trigger::Every(gap) | Trigger::On { after: gap, .. }) =
            &fault.trigger;
        // A counted `drop` ends in the middle of a microsecond, and a reproduction could not
        // place the next firing there.
        let least = Time::micros(matches!(fault.trigger, Trigger::Every(_)).into());
        let wait = gap.sample(wait).max(least);
        let time = self.judge.now + wait;
        if time > plan.duration {
            return;
        }
        let trigger = match (&fault.trigger, anchor) {
            (Trigger::On { event, .. }, Some((node, nth))) => Trigger::On {
                nodes: Target::These(vec![node.index()]),
                event: event.clone(),
                nth: Some(nth),
                after: wait.into(),
            },
            _ => Trigger::At(time.into()),
        };
        let mut effect = fault.effect.clone();
        if let Effect::SlowDisk { sync: value }
        | Effect::ClockStep { by: value }
        | Effect::Delay { by: value, .. } = &mut effect
        {
            *value = Dist::Fixed(value.sample(amount));
        }
        let emitter = anchor.map(|(node, _)| node.index());
        let nodes =
            choose(&fault.nodes, emitter, fault.pick, &Target::These(Vec::new()), &mut stream);
        let peers = choose(&fault.peers, emitter, fault.pick, &nodes, &mut stream);
        let length = fault.length.as_ref().map(|dist| dist.sample(length).into());
        let explicit = Fault {
            name: fault.name.clone(),
            trigger,
            chance: 1.0,
            nodes,
            peers,
            pick: None,
            length,
            effect,
        };

        let fault = (fraction(chance) < fault.chance).then_some(explicit);
        let drawn = Drawn { source, fault, cause: anchor.and(self.cause) };
        if anchor.is_some() && wait == Time::ZERO {
            self.interrupted |= drawn.fault.is_some();
            self.begin_fault(drawn);
        } else {
            let slot = self.triggers.pending.insert(drawn);
            self.agenda.add_fault(time, self.triggers.ranks[source], Due::FaultStart(slot as u32));
        }
    }

    pub fn begin_pending_fault(&mut self, slot: usize) {
        let drawn = self.triggers.pending.remove(slot);
        self.begin_fault(drawn);
    }

    /// Whether the pending firing was thinned out, so that nothing happens at its time.
    pub fn is_thinned(&self, slot: usize) -> bool {
        self.triggers.pending[slot].fault.is_none()
    }
}

/// The nodes that one firing hits. A pick leaves out the nodes `taken` by the other side.
fn choose(
    target: &Target,
    emitter: Option<usize>,
    pick: Option<usize>,
    taken: &Target,
    stream: &mut Stream,
) -> Target {
    match (target, pick) {
        (Target::Emitter, _) => Target::These(emitter.into_iter().collect()),
        (Target::These(nodes), Some(count)) => {
            let is_free = |node: &usize| *taken == Target::All || !taken.covers(*node);
            let mut pool: Vec<_> = nodes.iter().copied().filter(is_free).collect();
            let mut picked: Vec<_> = (0..count.min(pool.len()))
                .map(|_| pool.swap_remove(below(stream.word(), pool.len() as u64) as usize))
                .collect();
            picked.sort_unstable();
            Target::These(picked)
        }
        _ => target.clone(),
    }
}
