//! When faults fire, and what each firing draws.

use super::{
    Dist, NodeId, Time,
    agenda::Due,
    choices::{Site, Stream},
    plan::{Fault, Plan, Target, Trigger},
    targets::{aim, has_role},
    world::World,
};
use slab::Slab;
use std::collections::BTreeMap;

/// A firing whose values are drawn. Its nodes are chosen when it fires, as roles may change.
struct Drawn {
    /// The plan's fault that it came from.
    source: usize,
    /// None if `chance` thinned it out.
    fault: Option<Fault>,
    /// The node and the record of the event that set it off.
    emitter: Option<NodeId>,
    cause: Option<usize>,
    stream: Stream,
}

/// The faults that wait for one event.
#[derive(Default)]
struct Watch {
    event: String,
    /// Those that wait for one node's nth. A reproduction may have thousands.
    exact: BTreeMap<(usize, u64), Vec<usize>>,
    /// Each of the others, with the number of occurrences that it has seen.
    counting: Vec<(usize, u64)>,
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
        for (index, fault) in faults.iter().enumerate() {
            let Trigger::On { event, nodes, nth, .. } = &fault.trigger else { continue };
            let watch = watches.iter().position(|it| it.event == *event).unwrap_or_else(|| {
                watches.push(Watch { event: event.clone(), ..Watch::default() });
                watches.len() - 1
            });
            match (nodes, nth) {
                (Target::These(nodes), Some(nth)) if nodes.len() == 1 => {
                    watches[watch].exact.entry((nodes[0], *nth)).or_default().push(index);
                }
                _ => watches[watch].counting.push((index, 0)),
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
        if matches!(self.plan.faults[source].trigger, Trigger::Every { .. }) {
            self.draw_firing(source, None);
        }
    }

    /// Sets off the faults that wait for this event.
    pub fn trigger(&mut self, node: NodeId, event: &str) {
        if let Some(watch) = self.triggers.watches.iter().position(|watch| watch.event == event) {
            self.set_off(watch, node);
        }
    }

    fn set_off(&mut self, watch: usize, node: NodeId) {
        let watch = &mut self.triggers.watches[watch];
        let emitted = watch.emitted.entry(node).or_default();
        *emitted += 1;
        let anchor = (node, *emitted);
        let mut due = watch.exact.remove(&(node.index(), *emitted)).unwrap_or_default();
        for (source, seen) in &mut watch.counting {
            if let Trigger::On { nodes, nth, .. } = &self.plan.faults[*source].trigger
                && (nodes.covers(node.index()) || has_role(&self.machines[node.index()], nodes))
            {
                *seen += 1;
                due.extend(nth.is_none_or(|nth| nth == *seen).then_some(*source));
            }
        }
        due.sort_unstable_by_key(|&source| (self.triggers.ranks[source], source));
        due.into_iter().for_each(|source| self.draw_firing(source, Some(anchor)));
    }

    /// Each firing has a stream of its own, read in a fixed order, so that the nth firing draws
    /// the same whatever else differs between two variants.
    fn draw_firing(&mut self, source: usize, anchor: Option<(NodeId, u64)>) {
        let plan = self.plan.clone();
        let fault = &plan.faults[source];
        self.triggers.drawn[source] += 1;
        let (firing, now) = (self.triggers.drawn[source], self.now());
        let site = Site::Fault { source: source as u32, firing: firing as u32 };
        let choices = &mut self.choices;
        let mut stream = choices.stream(site, ("fault", &fault.name, firing));

        let gap = match &fault.trigger {
            Trigger::Every { first: Some(first), .. } if firing == 1 => first,
            Trigger::At(gap) | Trigger::Every { gap, .. } | Trigger::On { after: gap, .. } => gap,
        };
        // A counted `drop` ends in the middle of a microsecond, and a reproduction could not
        // place the next firing there.
        let least = Time::micros(matches!(fault.trigger, Trigger::Every { .. }).into());
        let wait = choices.duration(&mut stream, "wait", gap).max(least);
        let time = now + wait;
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
        let happens = choices.chance(&mut stream, "chance", fault.chance);
        let (mut length, mut effect) = (fault.length.clone(), fault.effect.clone());
        for (purpose, dist) in [("length", length.as_mut()), ("amount", effect.amount())] {
            match dist {
                Some(dist) => *dist = Dist::Fixed(choices.duration(&mut stream, purpose, dist)),
                None => stream.skip(),
            }
        }
        let explicit = Fault { trigger, chance: 1.0, length, effect, ..fault.clone() };
        let fault = happens.then_some(explicit);
        let (emitter, cause) = (anchor.map(|(node, _)| node), anchor.and(self.running.cause));
        let drawn = Drawn { source, fault, emitter, cause, stream };
        if anchor.is_some() && wait == Time::ZERO {
            self.running.is_interrupted |= self.fire(drawn);
        } else {
            let slot = self.triggers.pending.insert(drawn);
            self.agenda.add(time, self.triggers.ranks[source] as u32, Due::FaultStart(slot as u32));
        }
    }

    /// False if the firing was thinned out or found no node, so that nothing happened.
    pub fn fire_pending(&mut self, slot: usize) -> bool {
        let drawn = self.triggers.pending.remove(slot);
        self.fire(drawn)
    }

    fn fire(&mut self, Drawn { source, fault, emitter, cause, mut stream }: Drawn) -> bool {
        let fault = fault.and_then(|fault| {
            aim(fault, emitter, &self.machines, (&mut self.choices, &mut stream))
        });
        let happens = fault.is_some();
        match fault {
            Some(fault) => self.begin_fault(source, fault, cause),
            None => self.repeat(source),
        }
        happens
    }
}
