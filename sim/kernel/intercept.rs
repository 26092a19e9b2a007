//! The fault that acts on messages which are already on their way.

use super::{NodeId, Time, agenda::Due, plan::Fault, world::World};
use std::collections::BTreeMap;

impl World {
    /// Loses the messages in flight on the fault's links, or with `by`, holds them up. With
    /// `number` it takes only the one that was the nth on its link. False if there was none.
    pub fn intercept(&mut self, fault: &Fault, number: Option<u64>, by: Option<Time>) -> bool {
        let is_crossing = |from: NodeId, to: NodeId| {
            fault.nodes.covers(from.index()) && fault.peers.covers(to.index())
        };
        // What must keep its order waits behind the latest arrival so far.
        let mut latest = BTreeMap::new();
        let mut has_met = false;
        for (mut arrival, slot) in self.recall(is_crossing) {
            let packet = &self.network.under_way[slot];
            let (from, to, end) = (packet.from, packet.route.to, packet.route.end);
            let is_hit = packet.message().is_some()
                && number.is_none_or(|it| it == u64::from(packet.number));
            has_met |= is_hit;
            let link = self.network.links.used(from, to);
            let (lane, is_ordered) = (link.lane, link.is_ordered());
            match by {
                _ if !is_hit => {}
                Some(by) => arrival += by,
                None => {
                    let packet = self.network.under_way.remove(slot);
                    self.lose(&packet, "dropped");
                    continue;
                }
            }
            if is_ordered || end.is_some() {
                let queue = (from, to, end.filter(|_| !is_ordered));
                let behind = latest.entry(queue).or_insert(arrival);
                arrival = arrival.max(*behind);
                *behind = arrival;
            }
            if is_hit {
                self.network.links.keep_order(from, to, arrival);
                end.into_iter().for_each(|end| self.connections.postpone(end, arrival));
            }
            self.schedule(arrival, lane, Due::Arrival(slot as u32));
        }
        has_met
    }

    /// Takes the packets on some links off the agenda, and from behind partitions. Gives the time
    /// and the slot of each, in order of arrival.
    fn recall(&mut self, is_wanted: impl Fn(NodeId, NodeId) -> bool) -> Vec<(Time, usize)> {
        let (now, network) = (self.now(), &mut self.network);
        let is_wanted = |slot: usize| {
            let packet = &network.under_way[slot];
            is_wanted(packet.from, packet.route.to)
        };
        let held = network.held.extract_if(.., |slot| is_wanted(*slot)).map(|slot| (now, slot));
        let due = self.agenda.take(|due| match due {
            Due::Arrival(slot) => Some(slot as usize).filter(|slot| is_wanted(*slot)),
            _ => None,
        });
        held.chain(due).collect()
    }
}
