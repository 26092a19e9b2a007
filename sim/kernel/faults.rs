//! What faults do while they last, and how overlapping ones compose.

use super::{
    NodeId, Time,
    agenda::Due,
    event::{Cancelled, Crashed, Paused, Restarted, Resumed},
    plan::{Effect, Fault, Settle},
    trace::{Firing, What},
    triggers::Drawn,
    world::World,
};
use std::hash::Hash;

/// Overlapping drifts multiply. This keeps the product a speed that a clock can have.
const RATES: (f64, f64) = (1e-6, 1e6);

struct Active {
    /// Its number among the run's firings.
    firing: usize,
    source: usize,
    fault: Fault,
    record: Option<usize>,
}

/// The faults in force.
#[derive(Default)]
pub(super) struct Faults {
    on_nodes: Vec<Active>,
    on_network: Vec<Active>,
    firings: usize,
}

impl Faults {
    #[inline]
    pub fn on(&self, node: NodeId) -> impl Iterator<Item = &Effect> {
        let faults = self.on_nodes.iter().map(|active| &active.fault);
        faults.filter(move |fault| fault.nodes.covers(node.index())).map(|fault| &fault.effect)
    }

    /// Whether a pause holds back the task of this name.
    #[inline]
    pub fn holds(&self, node: NodeId, name: &str) -> bool {
        self.on(node).any(|effect| {
            matches!(effect, Effect::Pause { task } if task.as_ref().is_none_or(|task| task == name))
        })
    }

    pub fn cuts_power(&self, node: NodeId) -> bool {
        self.on(node).any(|effect| *effect == Effect::PowerLoss)
    }

    #[inline]
    pub fn any_on_network(&self) -> bool {
        !self.on_network.is_empty()
    }

    /// Whether a partition that is `holding`, or one that is not, lies across the link.
    pub fn cuts(&self, from: NodeId, to: NodeId, holding: bool) -> bool {
        self.on_network.iter().any(|Active { fault, .. }| {
            matches!(fault.effect, Effect::Partition { both_ways, hold }
                if hold == holding && (crosses(fault, from, to) || both_ways && crosses(fault, to, from)))
        })
    }

    pub fn delay(&self, from: NodeId, to: NodeId, kind: Option<&str>) -> Time {
        self.on_network.iter().fold(Time::ZERO, |sum, Active { fault, .. }| match &fault.effect {
            Effect::Delay { by, message }
                if crosses(fault, from, to) && is_of_kind(message, kind) =>
            {
                sum + by.longest()
            }
            _ => sum,
        })
    }
}

fn crosses(fault: &Fault, from: NodeId, to: NodeId) -> bool {
    from != to && fault.nodes.covers(from.index()) && fault.peers.covers(to.index())
}

fn is_of_kind(wanted: &Option<String>, kind: Option<&str>) -> bool {
    wanted.is_none() || wanted.as_deref() == kind
}

impl World {
    pub fn begin_fault(&mut self, Drawn { source, fault, cause }: Drawn) {
        let Some(fault) = fault else { return self.repeat(source) };
        let (now, firing) = (self.judge.now, self.faults.firings);
        self.faults.firings += 1;
        self.triggers.fired[source] += 1;
        let record = self.judge.record(None, cause, || What::FaultBegan(firing));
        if let Some(trace) = &mut self.judge.trace {
            let end = fault.effect.is_instant().then_some(now);
            trace.firings.push(Firing { time: now, end, fault: fault.clone() });
        }
        let (nodes, effect) = (self.hit_by(&fault), fault.effect.clone());
        (now, effect.kind(), &nodes).hash(&mut self.digest);

        if effect.is_instant() {
            self.repeat(source);
        } else {
            if let Some(length) = &fault.length {
                let end = now + length.longest();
                self.agenda.add_fault(
                    end,
                    self.triggers.ranks[source],
                    Due::FaultEnd(firing as u32),
                );
                if let Settle::AfterFaults(recovery) = self.plan.settle {
                    self.run_until(end + recovery);
                }
            }
            let list = if effect.is_network() {
                &mut self.faults.on_network
            } else {
                &mut self.faults.on_nodes
            };
            list.push(Active { firing, source, fault, record });
        }
        self.cut_in_flight(&effect);
        nodes.into_iter().for_each(|node| self.strike(node, &effect, record));
    }

    fn hit_by(&self, fault: &Fault) -> Vec<NodeId> {
        (0..self.hosts.len()).filter(|&node| fault.nodes.covers(node)).map(NodeId::at).collect()
    }

    fn strike(&mut self, node: NodeId, effect: &Effect, cause: Option<usize>) {
        match effect {
            Effect::Pause { task: None } => {
                self.judge.pauses[node.index()] += 1;
                if self.judge.pauses[node.index()] == 1 && self.judge.is_alive(node) {
                    self.announce(node, cause, &Paused {});
                }
            }
            Effect::Pause { task: Some(task) } => {
                *self.judge.task_pauses[node.index()].entry(task.clone()).or_default() += 1;
            }
            Effect::Cancel { task: wanted } => {
                if let Some(&(id, task)) =
                    self.tasks.of(node).iter().find(|(_, name)| name == wanted)
                {
                    self.cancel(id);
                    self.announce(node, cause, &Cancelled { task });
                }
            }
            Effect::Crash | Effect::PowerLoss | Effect::DiskLoss => {
                self.judge.downs[node.index()] += 1;
                if self.judge.downs[node.index()] == 1 {
                    self.kill(node, *effect != Effect::PowerLoss);
                    self.announce(node, cause, &Crashed {});
                }
                let disk = &mut self.hosts[node.index()].disk;
                match effect {
                    Effect::PowerLoss => disk.lose_unsynced(),
                    Effect::DiskLoss => disk.lose_all(),
                    _ => {}
                }
            }
            Effect::ClockStep { by } => self.adjust_clocks(node, by.longest(), None, cause),
            Effect::ClockDrift { .. } => self.apply_drift(node, cause),
            // The rest act when a task, a sync or a message meets them.
            _ => {}
        }
    }

    fn apply_drift(&mut self, node: NodeId, cause: Option<usize>) {
        let rate = self.faults.on(node).fold(1.0, |product, effect| match effect {
            Effect::ClockDrift { rate } => product * rate,
            _ => product,
        });
        self.adjust_clocks(node, Time::ZERO, Some(rate.clamp(RATES.0, RATES.1)), cause);
    }

    pub fn end_fault(&mut self, firing: usize) {
        let Faults { on_nodes, on_network, .. } = &mut self.faults;
        let found = [on_nodes, on_network].into_iter().find_map(|list| {
            let index = list.iter().position(|active| active.firing == firing)?;
            Some(list.remove(index))
        });
        // A `drop` that has used up its count has ended already.
        let Some(Active { source, fault, record, .. }) = found else { return };
        let cause = self.judge.record(None, record, || What::FaultEnded(firing));
        if let Some(trace) = &mut self.judge.trace {
            trace.firings[firing].end = Some(self.judge.now);
        }
        if matches!(fault.effect, Effect::Partition { hold: true, .. }) {
            self.release_held_packets();
        }
        self.hit_by(&fault).into_iter().for_each(|node| self.recover(node, &fault.effect, cause));
        self.repeat(source);
    }

    fn recover(&mut self, node: NodeId, effect: &Effect, cause: Option<usize>) {
        match effect {
            Effect::Pause { task } => {
                if let Some(task) = task {
                    self.judge.task_pauses[node.index()].retain(|name, pauses| {
                        *pauses -= u32::from(name == task);
                        *pauses > 0
                    });
                } else {
                    self.judge.pauses[node.index()] -= 1;
                    if self.judge.is_running(node) {
                        self.announce(node, cause, &Resumed {});
                    }
                }
                self.release_held(node);
            }
            Effect::Crash | Effect::PowerLoss | Effect::DiskLoss => {
                self.judge.downs[node.index()] -= 1;
                if self.judge.is_alive(node) {
                    let cause = self.announce(node, cause, &Restarted {});
                    self.boot(node, cause);
                }
            }
            Effect::ClockDrift { .. } => self.apply_drift(node, cause),
            _ => {}
        }
    }

    /// Whether a `drop` fault takes this message.
    pub fn drops(&mut self, from: NodeId, to: NodeId, kind: Option<&str>) -> bool {
        for Active { fault, firing, .. } in &mut self.faults.on_network {
            if crosses(fault, from, to)
                && let Effect::Drop { message, count } = &mut fault.effect
                && is_of_kind(message, kind)
            {
                match count {
                    // A count is of the model's messages, not of the news that a connection closed.
                    Some(_) if kind.is_none() => continue,
                    Some(0 | 1) => {
                        let firing = *firing;
                        self.end_fault(firing);
                    }
                    Some(left) => *left -= 1,
                    None => {}
                }
                return true;
            }
        }
        false
    }
}
