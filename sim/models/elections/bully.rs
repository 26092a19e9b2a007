//! The Bully algorithm (Garcia-Molina, "Elections in a Distributed Computing System", 1982), in
//! its textbook form of three messages.
//!
//! The highest live node leads. Silence is taken for death, and no majority is asked.

use crate::{
    checks::vacancy::{Pace, Vacancy},
    model::validation::require_timeouts,
    prelude::*,
};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt,
    rc::Rc,
};

events! {
    const EVENTS;
    /// A node asks all higher nodes whether they are alive.
    "election.started" struct Started {} => ("calls an election");
    /// A node has had no answer from a higher one, and leads.
    "leader.elected" struct Elected {} => ("has no answer from above, and declares itself leader");
    /// A leader has heard from a higher one.
    "leader.stepped-down" struct SteppedDown { leader: NodeId } => ("yields to {leader}");
}

/// A fact: a node has had word from `leader`, and follows it. A leader hears its own heartbeats.
struct Heard {
    leader: NodeId,
}

messages! {
    const MESSAGES;
    #[derive(Copy, PartialEq)]
    enum Packet {
        /// A node asks a higher one whether it is alive.
        "election" Election;
        /// The higher node is alive, and takes the election over.
        "answer" Answer;
        /// The winner announces itself to the lower nodes.
        "coordinator" Coordinator;
        /// The leader is still there.
        "heartbeat" Heartbeat routine;
    }
}

parameters! {
    /// The Bully algorithm.
    pub(super) struct Bully {
        /// How many nodes there are. The last has the highest id.
        nodes: usize [1..=100, shrinks] = 5,
        /// The time between a leader's heartbeats.
        heartbeat: Time = Time::millis(100),
        /// How long a node hears nothing from its leader before it calls an election.
        failure_timeout: Time = Time::millis(300),
        /// How long it waits for an answer from a higher node. This should cover a round trip.
        answer_timeout: Time = Time::millis(50),
        /// How long it then waits for the winner's announcement before it starts again.
        coordinator_timeout: Time = Time::millis(200),
    }
}

impl Bully {
    fn pace(&self) -> Pace {
        Pace { heartbeat: self.heartbeat, election: self.failure_timeout + self.answer_timeout }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// It has just started, and listens for a leader.
    Starting,
    Follower(NodeId),
    AwaitingAnswer,
    AwaitingCoordinator,
    Leader,
}

struct Member<'a> {
    node: Node,
    nodes: Group,
    settings: &'a Bully,
    role: Role,
    deadline: Time,
}

impl Member<'_> {
    async fn run(mut self) {
        let node = self.node;
        node.witness(self.settings.pace());
        self.take_role(Role::Starting, self.settings.failure_timeout);
        if self.higher().next().is_none() {
            self.lead().await;
        }
        loop {
            select! {
                Received { from, body, .. } = node.receive() => self.receive(from, body).await,
                () = node.sleep_until(self.deadline) => match self.role {
                    Role::Leader => self.announce(Packet::Heartbeat),
                    // This is the flaw: the higher nodes may be slow or cut off, not dead.
                    Role::AwaitingAnswer => self.lead().await,
                    _ => self.call_election().await,
                },
            }
        }
    }

    async fn receive(&mut self, from: NodeId, packet: Packet) {
        let is_electing = matches!(self.role, Role::AwaitingAnswer | Role::AwaitingCoordinator);
        match packet {
            Packet::Election => {
                self.send(from, Packet::Answer);
                if self.role == Role::Leader {
                    self.send(from, Packet::Coordinator);
                } else if !is_electing {
                    self.call_election().await;
                }
            }
            Packet::Answer if self.role == Role::AwaitingAnswer => {
                self.take_role(Role::AwaitingCoordinator, self.settings.coordinator_timeout);
            }
            Packet::Answer => {}
            Packet::Coordinator | Packet::Heartbeat => match self.role {
                Role::Starting if from < self.node.id() => self.call_election().await,
                Role::Follower(leader) if from < leader && packet == Packet::Heartbeat => {}
                _ if from > self.node.id() => self.follow(from).await,
                _ => {}
            },
        }
    }

    async fn call_election(&mut self) {
        self.take_role(Role::AwaitingAnswer, self.settings.answer_timeout);
        self.node.emit(Started {}).await;
        self.higher().for_each(|node| self.send(node, Packet::Election));
    }

    async fn lead(&mut self) {
        self.take_role(Role::Leader, self.settings.heartbeat);
        self.node.emit(Elected {}).await;
        self.announce(Packet::Coordinator);
    }

    async fn follow(&mut self, leader: NodeId) {
        if self.role == Role::Leader {
            self.node.set_role("leader", false);
            self.node.emit(SteppedDown { leader }).await;
        }
        self.node.witness(Heard { leader });
        self.take_role(Role::Follower(leader), self.settings.failure_timeout);
    }

    /// Heartbeats go up as well as down, so that a higher node that restarts can take over.
    fn announce(&mut self, packet: Packet) {
        let own = self.node.id();
        self.node.witness(Heard { leader: own });
        let hears = |&node: &NodeId| node < own || (node > own && packet == Packet::Heartbeat);
        self.nodes.iter().filter(hears).for_each(|node| self.send(node, packet));
        self.deadline = self.node.monotonic() + self.settings.heartbeat;
    }

    fn higher(&self) -> impl Iterator<Item = NodeId> {
        self.nodes.iter().filter(|&node| node > self.node.id())
    }

    fn send(&self, to: NodeId, packet: Packet) {
        if packet != Packet::Heartbeat {
            self.node.measure("election_messages", 1.0);
        }
        self.node.send(to, packet);
    }

    fn take_role(&mut self, role: Role, timeout: Time) {
        if role != self.role {
            self.node.set_role("leader", role == Role::Leader);
            self.node.set_role("follower", matches!(role, Role::Follower(_)));
        }
        (self.role, self.deadline) = (role, self.node.monotonic() + timeout);
        let label = fmt::from_fn(|f| match role {
            Role::Starting => f.write_str("listens"),
            Role::Follower(leader) => write!(f, "follows {leader}"),
            Role::AwaitingAnswer => f.write_str("asks higher nodes"),
            Role::AwaitingCoordinator => f.write_str("awaits the winner"),
            Role::Leader => f.write_str("leader"),
        });
        self.node.show("role", &label);
        self.node.begin("role", if role == Role::Leader { Bar::Belief } else { Bar::Phase }, label);
    }
}

impl Model for Bully {
    const NAME: &'static str = "bully";

    fn declare(about: &mut About) {
        about
            .summary("The highest node that answers in time is the leader.")
            .follows("Garcia-Molina's algorithm of 1982, in its textbook form of three messages.")
            .leaves_out(
                "The 1982 paper's first phase, in which the winner halts the lower nodes. Without \
                 it, a higher node that restarts leads beside the old leader for one message delay.",
            )
            .leaves_out("Any work for the leader to do.")
            .node("node-N", "Has the id N.")
            .role("leader", "A node that has declared itself leader, until it yields or crashes.")
            .role("follower", "A node that takes a higher one for its leader.")
            .task("main", "A node's loop.").messages(MESSAGES)
            .events(EVENTS)
            .safety("single-leader", "election", "two live nodes lead at once, paused or not")
            .metric("election_messages", Fold::Sum, Unit::Count, "All messages but heartbeats.");
        Vacancy::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let nodes = cluster.group("node", self.nodes);
        cluster.run(nodes, "main", async move |node| {
            let (role, deadline) = (Role::Starting, Time::ZERO);
            Member { node, nodes, settings: &self, role, deadline }.run().await;
        });
        cluster.check(Leaders::new(nodes));
    }

    fn validate(&self) -> Result<(), Invalid> {
        require_timeouts(&[
            ("heartbeat", self.heartbeat),
            ("failure_timeout", self.failure_timeout),
            ("answer_timeout", self.answer_timeout),
            ("coordinator_timeout", self.coordinator_timeout),
        ])
    }

    fn duration(&self) -> Time {
        Time::secs(3)
    }

    fn settle(&self) -> Time {
        (self.failure_timeout + self.answer_timeout + self.coordinator_timeout) * 2
    }
}

/// Checks `single-leader` and `leader-eventually`.
struct Leaders {
    nodes: Group,
    /// The nodes whose loop is gone until they restart.
    cancelled: BTreeSet<NodeId>,
    /// Who believes that it leads, and since when.
    acting: BTreeMap<NodeId, Time>,
    vacancy: Vacancy,
}

impl Leaders {
    fn new(nodes: Group) -> Self {
        let (cancelled, acting, vacancy) = Default::default();
        Self { nodes, cancelled, acting, vacancy }
    }

    /// Bully asks no majority: one follower is enough, and the last node that runs needs none.
    fn quorum(&self, judge: &Judge) -> usize {
        let runs = |node: &NodeId| judge.lets_run(*node, "main") && !self.cancelled.contains(node);
        self.nodes.iter().filter(runs).take(2).count()
    }

    /// An overlap is reported as it ends, when its length is known.
    fn retire(&mut self, node: NodeId, judge: &mut Judge) {
        let Some(start) = self.acting.remove(&node) else { return };
        for (&rival, &rival_start) in &self.acting {
            let since = start.max(rival_start);
            let length = judge.now() - since;
            let summary = format_args!("{node} and {rival} both lead, for {length:#}");
            judge.cite::<Elected>(node, start).cite::<Elected>(rival, rival_start);
            judge.violated_since(since, "single-leader", &[node, rival], summary);
        }
    }
}

impl Checker for Leaders {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        self.vacancy.observe(seen, judge);
        if let Some(&Heard { leader }) = seen.get() {
            // A heartbeat can arrive after its sender has stopped.
            if self.acting.contains_key(&leader) && judge.lets_run(leader, "main") {
                self.vacancy.reach(leader, seen.node, self.quorum(judge), judge);
            }
        } else if seen.is::<Elected>() {
            judge.tested("single-leader");
            judge.measure("elections", 1.0);
            self.acting.insert(seen.node, seen.time);
            self.vacancy.begin_reign(seen.node, judge);
        } else if seen.is::<SteppedDown>() {
            self.retire(seen.node, judge);
            self.vacancy.end_reign(seen.node, judge);
        } else if seen.is::<Crashed>() {
            self.retire(seen.node, judge);
            self.cancelled.remove(&seen.node);
        } else if seen.is::<Cancelled>() {
            self.retire(seen.node, judge);
            self.cancelled.insert(seen.node);
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        while let Some(&node) = self.acting.keys().next() {
            self.retire(node, judge);
        }
        self.vacancy.finish(judge);
    }
}
