//! Links: how long a message takes, and whether it gets there.

use super::{
    NodeId, Time,
    agenda::Lane,
    choices::{Choices, Site, Stream},
    machine::Machine,
    plan::{Link, Plan},
};

/// Linux's shortest wait before TCP sends a segment again. It doubles with each loss.
const RETRANSMISSION: Time = Time::millis(200);
/// Linux gives a segment up after this many tries (`tcp_retries2`).
const RETRANSMISSIONS: u32 = 15;
const LONGEST_RETRANSMISSION: Time = Time::secs(120);

pub(super) struct Links {
    nodes: usize,
    /// For each sender and receiver, their link, once it has been used.
    states: Vec<Option<Box<LinkState>>>,
}

pub(super) struct LinkState {
    pub lane: Lane,
    pub messages: u32,
    settings: Link,
    last_arrival: Time,
    stream: Stream,
}

/// What befalls one packet on its way.
#[derive(Default)]
pub(super) struct Fate {
    pub latency: Time,
    pub lost: Option<&'static str>,
    pub resent_after: Time,
    pub is_duplicated: bool,
}

impl Links {
    pub fn new(nodes: usize) -> Self {
        Self { nodes, states: std::iter::repeat_with(|| None).take(nodes * nodes).collect() }
    }

    fn state(&mut self, from: NodeId, to: NodeId) -> &mut Option<Box<LinkState>> {
        &mut self.states[from.index() * self.nodes + to.index()]
    }

    pub fn between(
        &mut self,
        from: NodeId,
        to: NodeId,
        plan: &Plan,
        machines: &[Machine],
        choices: &Choices,
    ) -> &mut LinkState {
        self.state(from, to).get_or_insert_with(|| {
            let rules = plan.links.iter();
            let rules = rules.filter(|it| it.from.covers(from.index()) && it.to.covers(to.index()));
            let name = ("link", machines[from.index()].key, machines[to.index()].key);
            Box::new(LinkState {
                lane: Lane::new(choices.seed, Site::Link(from, to), name),
                messages: 0,
                settings: rules.fold(plan.network.clone(), |link, rule| rule.over(&link)),
                last_arrival: Time::ZERO,
                stream: choices.stream(Site::Link(from, to), name),
            })
        })
    }

    /// The link of a packet that has been sent.
    pub fn used(&mut self, from: NodeId, to: NodeId) -> &LinkState {
        self.state(from, to).as_ref().expect("sending a packet makes its link")
    }

    /// On an ordered link, no packet arrives before one that was sent earlier.
    pub fn keep_order(&mut self, from: NodeId, to: NodeId, arrival: Time) -> Time {
        let Some(link) = self.state(from, to).as_mut().filter(|link| link.is_ordered()) else {
            return arrival;
        };
        link.last_arrival = link.last_arrival.max(arrival);
        link.last_arrival
    }
}

impl LinkState {
    pub fn is_ordered(&self) -> bool {
        self.settings.ordered
    }

    pub fn fate(&mut self, choices: &mut Choices, on_connection: bool, original: bool) -> Fate {
        let Link { ref latency, loss, duplicate, .. } = self.settings;
        let latency = choices.duration(&mut self.stream, "latency", latency);
        let mut fate = Fate { latency, ..Fate::default() };
        let mut happens =
            |what, chance: f64| chance > 0.0 && choices.chance(&mut self.stream, what, chance);
        if on_connection {
            let losses = (0..RETRANSMISSIONS).take_while(|_| happens("loss", loss)).count() as u32;
            for tries in 0..losses {
                fate.resent_after += (RETRANSMISSION * (1 << tries)).min(LONGEST_RETRANSMISSION);
            }
            fate.lost = (losses == RETRANSMISSIONS).then_some("packet loss");
        } else if happens("loss", loss) {
            fate.lost = Some("packet loss");
        } else {
            fate.is_duplicated = original && happens("duplicate", duplicate);
        }
        fate
    }
}
