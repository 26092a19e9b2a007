//! Three-phase commit, after Skeen, "Nonblocking Commit Protocols" (1981).
//!
//! Between the votes and the commit, the coordinator tells everyone that all voted yes. So nobody
//! commits while a live participant is unaware of that, and the survivors of a crash can finish by
//! themselves. The argument needs silence to mean death, which a partition makes false.

use super::two_phase::announce;
use crate::{prelude::*, workloads::transfer::*};
use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

messages! {
    const MESSAGES;
    enum Order -> Reply {
        /// The coordinator asks for a vote.
        "prepare" Prepare(txn: Txn, change: i64) => ("prepare T{txn} ({change:+})");
        /// Everyone has voted yes, and a commit will follow.
        "precommit" Precommit(txn: Txn) => ("precommit T{txn}");
        /// A stand-in that means to abort takes back any precommit.
        "retreat" Retreat(txn: Txn) => ("retreat T{txn}");
        /// The decision to commit.
        "commit" Commit(txn: Txn) => ("commit T{txn}");
        /// The decision to abort.
        "abort" Abort(txn: Txn) => ("abort T{txn}");
        /// A participant in doubt asks how a transaction ended.
        "query" Query(txn: Txn) => ("how did T{txn} end?") routine;
    }
    #[derive(Copy)]
    enum Reply {
        /// A participant's yes or no.
        "vote" Vote { txn: Txn, yes: bool } => ("{} to T{txn}", if *yes { "yes" } else { "no" });
        /// A participant has done as it was told.
        "ack" Ack(txn: Txn) => ("ack T{txn}");
        /// The reply to a query.
        "answer" Decided(txn: Txn, decision: Decision) => ("T{txn}: {decision}");
        "answer" InDoubt { txn: Txn, can_lead: bool } => ("T{txn}: in doubt");
    }
}

events! {
    const EVENTS;
    /// One participant's precommit has left.
    "txn.precommit-sent" struct PrecommitSent { txn: Txn, to: NodeId }
        => ("tells {to} that all voted yes to transaction {txn}");
    /// A participant has learnt that everyone voted yes.
    "txn.precommitted" struct Precommitted { txn: Txn } => ("precommits transaction {txn}");
    /// No participant before this one has answered, so it stands in for the coordinator.
    "txn.taken-over" struct TakenOver { txn: Txn, precommitted: bool }
        => ("takes over transaction {txn}, which it has {}precommitted", if *precommitted { "" } else { "not " });
}

parameters! {
    /// Three-phase commit.
    pub(crate) struct ThreePhaseCommit {
        #[serde(flatten)]
        workload: Workload,
    }
}

impl ThreePhaseCommit {
    async fn transact(self: Rc<Self>, node: Node, txn: Txn, participants: Group) {
        node.begin(txn, Bar::Phase, format_args!("T{txn} voting"));
        node.emit(Begun { txn }).await;
        let mut votes = Replies::within(node, self.workload.timeout);
        changes(participants).for_each(|(to, change)| votes.ask(to, Order::Prepare(txn, change)));
        let yes = votes.count_while(|vote| matches!(vote, Reply::Vote { yes: true, .. })).await;
        node.emit(VotesCollected { txn, yes, participants: participants.len() }).await;
        let mut decision = Decision::Abort;
        if yes == participants.len() {
            node.begin(txn, Bar::Phase, format_args!("T{txn} precommitting"));
            decision = self.align(node, txn, Decision::Commit, participants).await;
        }
        node.end(txn);
        self.announce(node, txn, decision, participants).await;
    }

    /// Brings the others to the brink of `intent`, so that whoever takes over next intends the
    /// same. Gives the decision, which is `intent` unless one of them has already decided.
    async fn align(&self, node: Node, txn: Txn, intent: Decision, all: Group) -> Decision {
        let mut replies = Replies::within(node, self.workload.timeout);
        for to in all.except(node.id()) {
            if intent == Decision::Commit {
                replies.ask(to, Order::Precommit(txn));
                node.emit(PrecommitSent { txn, to }).await;
            } else {
                replies.ask(to, Order::Retreat(txn));
            }
        }
        // Whoever is silent is taken for dead.
        decision_in(&replies.gather().await).unwrap_or(intent)
    }

    /// The last phase is that of two-phase commit.
    async fn announce(&self, node: Node, txn: Txn, decision: Decision, all: Group) {
        let order = if decision == Decision::Commit { Order::Commit } else { Order::Abort };
        announce(node, txn, decision, order(txn), all, self.workload.timeout).await;
    }
}

fn decision_in(replies: &[(NodeId, Reply)]) -> Option<Decision> {
    replies.iter().find_map(|(_, reply)| match reply {
        Reply::Decided(_, decision) => Some(*decision),
        _ => None,
    })
}

/// What a prepared participant knows.
#[derive(Clone, Copy, PartialEq)]
enum Doubt {
    Uncertain,
    Precommitted,
    /// It has been down, and the others may have decided without it. It can only ask.
    Restarted,
}

struct Participant {
    node: Node,
    model: Rc<ThreePhaseCommit>,
    participants: Group,
    doubts: RefCell<BTreeMap<Txn, Doubt>>,
    /// What the termination tasks have concluded, for the main loop to carry out.
    conclusions: RefCell<Vec<(Txn, Decision)>>,
    concluded: Signal,
}

impl Participant {
    async fn run(self: Rc<Self>) {
        let mut account = Account::open(self.node).await;
        account.in_doubt().for_each(|txn| self.watch(txn, Doubt::Restarted));
        loop {
            let conclusion = self.concluded.until(|| self.conclusions.borrow_mut().pop());
            select! {
                (txn, decision) = conclusion => self.end(&mut account, txn, decision).await,
                Received { body, reply_to, .. } = self.node.receive() => {
                    if let Some(reply) = self.handle(&mut account, body).await {
                        self.node.send(reply_to, reply);
                    }
                }
            }
        }
    }

    async fn handle(self: &Rc<Self>, account: &mut Account, order: Order) -> Option<Reply> {
        let (txn, in_doubt) = match order {
            Order::Prepare(txn, change) => {
                let yes = account.vote(txn, change, self.model.workload.vote_no).await;
                if account.is_in_doubt(txn) && self.doubt(txn).is_none() {
                    self.watch(txn, Doubt::Uncertain);
                }
                return Some(Reply::Vote { txn, yes });
            }
            Order::Commit(txn) => {
                self.end(account, txn, Decision::Commit).await;
                return Some(Reply::Ack(txn));
            }
            Order::Abort(txn) => {
                self.end(account, txn, Decision::Abort).await;
                return None;
            }
            Order::Precommit(txn) => {
                if self.shift(txn, Doubt::Uncertain, Doubt::Precommitted) {
                    self.node.begin(txn, Bar::Belief, format_args!("T{txn} precommitted"));
                    self.node.emit(Precommitted { txn }).await;
                }
                (txn, Reply::Ack(txn))
            }
            Order::Retreat(txn) => {
                if self.shift(txn, Doubt::Precommitted, Doubt::Uncertain) {
                    self.node.begin(txn, Bar::Phase, format_args!("T{txn} prepared, in doubt"));
                }
                (txn, Reply::Ack(txn))
            }
            Order::Query(txn) => {
                (txn, Reply::InDoubt { txn, can_lead: self.doubt(txn) != Some(Doubt::Restarted) })
            }
        };
        Some(account.outcome(txn).await.map_or(in_doubt, |decision| Reply::Decided(txn, decision)))
    }

    /// The termination protocol. The first live participant finishes as its own state suggests.
    async fn terminate(self: Rc<Self>, txn: Txn) {
        let (node, model) = (self.node, &self.model);
        loop {
            // A live coordinator may itself wait one timeout for votes, and one for precommits.
            node.sleep(model.workload.timeout * 3).await;
            if self.doubt(txn).is_none() {
                return;
            }
            node.emit(TimedOut { txn }).await;
            let peers = self.participants.except(node.id());
            let replies =
                node.ask_all(peers, Order::Query(txn), model.workload.timeout).gather().await;
            if let Some(decision) = decision_in(&replies) {
                return self.conclude(txn, decision);
            }
            let leads_instead = |&(peer, reply): &(NodeId, Reply)| {
                peer < node.id() && matches!(reply, Reply::InDoubt { can_lead: true, .. })
            };
            let intent = match self.doubt(txn) {
                _ if replies.iter().any(leads_instead) => continue,
                Some(Doubt::Precommitted) => Decision::Commit,
                Some(Doubt::Uncertain) => Decision::Abort,
                Some(Doubt::Restarted) | None => continue,
            };
            node.emit(TakenOver { txn, precommitted: intent == Decision::Commit }).await;
            let decision = model.align(node, txn, intent, self.participants).await;
            if self.doubt(txn).is_some() {
                self.conclude(txn, decision);
                model.announce(node, txn, decision, self.participants).await;
            }
            return;
        }
    }

    fn watch(self: &Rc<Self>, txn: Txn, doubt: Doubt) {
        self.doubts.borrow_mut().insert(txn, doubt);
        self.node.spawn("termination", self.clone().terminate(txn));
    }

    fn doubt(&self, txn: Txn) -> Option<Doubt> {
        self.doubts.borrow().get(&txn).copied()
    }

    fn shift(&self, txn: Txn, from: Doubt, to: Doubt) -> bool {
        self.doubt(txn) == Some(from) && self.doubts.borrow_mut().insert(txn, to).is_some()
    }

    fn conclude(&self, txn: Txn, decision: Decision) {
        self.conclusions.borrow_mut().push((txn, decision));
        self.concluded.notify();
    }

    async fn end(&self, account: &mut Account, txn: Txn, decision: Decision) {
        self.doubts.borrow_mut().remove(&txn);
        account.end(txn, decision).await;
    }
}

impl Model for ThreePhaseCommit {
    const NAME: &'static str = "three-phase-commit";

    fn declare(about: &mut About) {
        about
            .summary(
                "Two-phase commit with a round in between, so that survivors can finish alone.",
            )
            .follows("Skeen's protocol of 1981, which takes silence for death and has no quorum.")
            .leaves_out("Recovery from total failure: if all restart in doubt, they stay blocked.")
            .leaves_out("The quorum variants, which block a minority and so survive partitions.")
            .node("coordinator", "Runs each transaction. A restart leaves those to the survivors.")
            .task("main", "A participant's loop, or the coordinator's start of transactions.")
            .task("transaction", "The coordinator's three phases of one transaction.")
            .task("termination", "A participant's takeover, after three timeouts in doubt.");
        Workload::declare(about);
        about.messages(MESSAGES).events(EVENTS);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let coordinator = cluster.node("coordinator");
        let participants = self.workload.add_participants(cluster);
        let model = self.clone();
        cluster.run(coordinator, "main", async move |node| {
            let start = |txn| {
                _ = node.spawn("transaction", model.clone().transact(node, txn, participants))
            };
            model.workload.start_each(node, start).await;
        });
        cluster.run(participants, "main", async move |node| {
            let (model, (doubts, conclusions, concluded)) = (self.clone(), Default::default());
            Rc::new(Participant { node, model, participants, doubts, conclusions, concluded })
                .run()
                .await;
        });
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.workload.validate()
    }

    fn duration(&self) -> Time {
        self.workload.duration()
    }

    fn settle(&self) -> Time {
        self.workload.settle() * 2
    }
}
