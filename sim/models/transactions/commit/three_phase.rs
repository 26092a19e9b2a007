//! Three-phase commit, after Skeen, "Nonblocking Commit Protocols" (1981).
//!
//! Between the votes and the commit, the coordinator tells everyone that all voted yes. So nobody
//! commits while a live participant is unaware of that, and the survivors of a crash can finish by
//! themselves. The argument needs silence to mean death, which a partition makes false.

use super::{
    Decision, Txn, Workload,
    account::{Account, Log},
    audit::Audit,
    participant::TimedOut,
    wire::Wire,
};
use crate::{models::transactions::number_each, prelude::*};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

events! {
    /// One participant's precommit has left.
    "txn.precommit-sent" struct PrecommitSent { txn: Txn, to: NodeId }
        => ("tells {to} that all voted yes to transaction {txn}");
    /// A participant has learnt that everyone voted yes.
    "txn.precommitted" struct Precommitted { txn: Txn } => ("precommits transaction {txn}");
    /// No participant before this one has answered, so it stands in for the coordinator.
    "txn.taken-over" struct TakenOver { txn: Txn, precommitted: bool }
        => ("takes over transaction {txn}, which it has {}precommitted", if *precommitted { "" } else { "not " });
}

/// Three-phase commit.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct ThreePhaseCommit {
    #[serde(flatten)]
    workload: Workload,
}

impl ThreePhaseCommit {
    async fn transact(self: Rc<Self>, node: Node, txn: Txn, participants: Group) {
        node.begin(txn, Bar::Phase, format_args!("T{txn} voting"));
        let mut decision = self.workload.collect_votes(node, txn, participants).await;
        if decision == Decision::Commit {
            node.begin(txn, Bar::Phase, format_args!("T{txn} precommitting"));
            decision = self.align(node, txn, decision, participants).await;
        }
        node.end(txn);
        self.workload.announce(node, txn, decision, participants).await;
    }

    /// Brings the others to the brink of `intent`, so that whoever takes over next intends the
    /// same. Gives the decision, which is `intent` unless one of them has already decided.
    async fn align(&self, node: Node, txn: Txn, intent: Decision, all: Group) -> Decision {
        let mut calls = Vec::new();
        for to in all.iter().filter(|&to| to != node.id()) {
            if intent == Decision::Commit {
                calls.push((to, node.request(to, Wire::Precommit { txn })));
                node.emit(PrecommitSent { txn, to }).await;
            } else {
                calls.push((to, node.request(to, Wire::Retreat { txn })));
            }
        }
        decision_in(&self.gather(node, calls).await).unwrap_or(intent)
    }

    /// The replies that come in time. Whoever is silent is taken for dead.
    async fn gather(
        &self,
        node: Node,
        mut calls: Vec<(NodeId, Call<Wire>)>,
    ) -> Vec<(NodeId, Wire)> {
        let mut replies = Vec::new();
        node.timeout(self.workload.timeout, async {
            while let Some((from, Ok(reply))) = next_of(&mut calls).await {
                replies.push((from, reply));
            }
        })
        .await;
        replies
    }
}

fn decision_in(replies: &[(NodeId, Wire)]) -> Option<Decision> {
    replies.iter().find_map(|(_, reply)| match reply {
        Wire::Answer { decision, .. } => Some(*decision),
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
        let mut account = Account::open(self.node, Log::Synced).await;
        account.in_doubt().for_each(|txn| self.watch(txn, Doubt::Restarted));
        loop {
            let conclusion = self.concluded.until(|| self.conclusions.borrow_mut().pop());
            match race(conclusion, self.node.receive()).await {
                Either::First((txn, decision)) => self.end(&mut account, txn, decision).await,
                Either::Second(Received { body, reply_to, .. }) => {
                    if let Some(reply) = self.handle(&mut account, body).await {
                        self.node.send(reply_to, reply);
                    }
                }
            }
        }
    }

    async fn handle(self: &Rc<Self>, account: &mut Account, message: Wire) -> Option<Wire> {
        let (txn, in_doubt) = match message {
            Wire::Prepare { txn, change } => {
                let yes = account.vote(txn, change, self.model.workload.vote_no).await;
                if account.is_in_doubt(txn) && self.doubt(txn).is_none() {
                    self.watch(txn, Doubt::Uncertain);
                }
                return Some(Wire::Vote { txn, yes });
            }
            Wire::Decide { txn, decision } => {
                self.end(account, txn, decision).await;
                return (decision == Decision::Commit).then_some(Wire::Ack { txn });
            }
            Wire::Precommit { txn } => {
                if self.shift(txn, Doubt::Uncertain, Doubt::Precommitted) {
                    self.node.begin(txn, Bar::Belief, format_args!("T{txn} precommitted"));
                    self.node.emit(Precommitted { txn }).await;
                }
                (txn, Wire::Ack { txn })
            }
            Wire::Retreat { txn } => {
                if self.shift(txn, Doubt::Precommitted, Doubt::Uncertain) {
                    self.node.begin(txn, Bar::Phase, format_args!("T{txn} prepared, in doubt"));
                }
                (txn, Wire::Ack { txn })
            }
            Wire::Query { txn } => {
                (txn, Wire::InDoubt { txn, can_lead: self.doubt(txn) != Some(Doubt::Restarted) })
            }
            _ => return None,
        };
        Some(account.outcome(txn).await.map_or(in_doubt, |decision| Wire::Answer { txn, decision }))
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
            let peers = self.participants.iter().filter(|&peer| peer != node.id());
            let queries = peers.map(|peer| (peer, node.request(peer, Wire::Query { txn })));
            let replies = model.gather(node, queries.collect()).await;
            if let Some(decision) = decision_in(&replies) {
                return self.conclude(txn, decision);
            }
            let leads_instead = |&(peer, reply): &(NodeId, Wire)| {
                peer < node.id() && matches!(reply, Wire::InDoubt { can_lead: true, .. })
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
                model.workload.announce(node, txn, decision, self.participants).await;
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
        about
            .message("precommit", "Everyone has voted yes, and a commit will follow.")
            .message("retreat", "A stand-in that means to abort takes back any precommit.")
            .event::<PrecommitSent>()
            .event::<Precommitted>()
            .event::<TimedOut>()
            .event::<TakenOver>();
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let coordinator = cluster.node("coordinator");
        let participants = cluster.group("participant", self.workload.participants);
        let model = self.clone();
        cluster.run(coordinator, "main", async move |node| {
            let Workload { transactions, interval, .. } = model.workload;
            number_each(node, transactions, interval, async |txn| {
                node.spawn("transaction", model.clone().transact(node, txn, participants));
            })
            .await;
        });
        cluster.run(participants, "main", async move |node| {
            let (model, (doubts, conclusions, concluded)) = (self.clone(), Default::default());
            Rc::new(Participant { node, model, participants, doubts, conclusions, concluded })
                .run()
                .await;
        });
        cluster.check(Audit::new(participants));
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
