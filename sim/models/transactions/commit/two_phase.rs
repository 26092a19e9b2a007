//! Two-phase commit with presumed abort: the coordinator.
//!
//! After Mohan, Lindsay and Obermarck, "Transaction Management in the R* Distributed Database
//! Management System" (1986). The coordinator logs only commits, and forgets each once everyone
//! has acknowledged it. Whatever it does not know of has aborted.

use super::{
    Decision, DecisionLogged, Txn, Workload,
    account::Log,
    audit::Audit,
    participant::{Participant, Termination, TimedOut},
    wire::Wire,
};
use crate::{models::transactions::number_each, prelude::*};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

events! {
    /// The coordinator was asked about a transaction of which it has no record.
    "txn.abort-presumed" struct AbortPresumed { txn: Txn, to: NodeId }
        => ("has no record of transaction {txn}, and tells {to} that it aborted");
    /// The restarted coordinator has found a commit that not everyone has acknowledged.
    "txn.recovered" struct Recovered { txn: Txn } => ("finds commit for transaction {txn} in its log");
}

/// Two-phase commit.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct TwoPhaseCommit {
    #[serde(flatten)]
    workload: Workload,
    /// Whether the coordinator and the participants sync their logs.
    log: Log,
    /// What a prepared participant does after `timeout` with no decision.
    termination: Termination,
}

impl Default for TwoPhaseCommit {
    fn default() -> Self {
        Self { workload: Workload::default(), log: Log::Synced, termination: Termination::Wait }
    }
}

#[derive(Clone, Copy)]
enum Record {
    Commit(Txn),
    /// Everyone has acknowledged. Losing this only means announcing again, so it is never synced.
    End(Txn),
}

#[derive(Clone, Copy)]
enum Phase {
    Voting,
    Committing,
}

struct Coordinator {
    node: Node,
    model: Rc<TwoPhaseCommit>,
    participants: Group,
    open: RefCell<BTreeMap<Txn, Phase>>,
}

impl Coordinator {
    async fn run(self: Rc<Self>) {
        let (node, workload) = (self.node, &self.model.workload);
        self.recover().await;
        node.spawn("answers", self.clone().answer_queries());
        number_each(node, workload.transactions, workload.interval, async |txn| {
            node.spawn("transaction", self.clone().transact(txn));
        })
        .await;
    }

    async fn transact(self: Rc<Self>, txn: Txn) {
        let (node, workload) = (self.node, &self.model.workload);
        self.enter(txn, Phase::Voting);
        let decision = workload.collect_votes(node, txn, self.participants).await;
        if decision == Decision::Abort {
            self.forget(txn);
            return workload.announce(node, txn, decision, self.participants).await;
        }
        // The commit point. Nobody may hear of it before the disk has it.
        node.append("log", Record::Commit(txn));
        self.model.log.force(node).await;
        node.emit(DecisionLogged { txn, decision }).await;
        self.commit(txn).await;
    }

    async fn commit(self: Rc<Self>, txn: Txn) {
        self.enter(txn, Phase::Committing);
        self.model.workload.announce(self.node, txn, Decision::Commit, self.participants).await;
        self.node.append("log", Record::End(txn));
        self.forget(txn);
    }

    async fn recover(self: &Rc<Self>) {
        for record in self.node.records("log") {
            match record {
                Record::Commit(txn) => self.open.borrow_mut().insert(txn, Phase::Committing),
                Record::End(txn) => self.open.borrow_mut().remove(&txn),
            };
        }
        let unfinished: Vec<_> = self.open.borrow().keys().copied().collect();
        if !unfinished.is_empty() {
            // A crash may have come between a write and its sync.
            self.model.log.force(self.node).await;
        }
        for txn in unfinished {
            self.node.emit(Recovered { txn }).await;
            self.node.spawn("transaction", self.clone().commit(txn));
        }
    }

    async fn answer_queries(self: Rc<Self>) {
        loop {
            let Received { from, body, reply_to, .. } = self.node.receive().await;
            let Wire::Query { txn } = body else { continue };
            let phase = self.open.borrow().get(&txn).copied();
            let answer = |decision| self.node.send(reply_to, Wire::Answer { txn, decision });
            match phase {
                Some(Phase::Voting) => {}
                Some(Phase::Committing) => answer(Decision::Commit),
                None => {
                    answer(Decision::Abort);
                    self.node.emit(AbortPresumed { txn, to: from }).await;
                }
            }
        }
    }

    fn enter(&self, txn: Txn, phase: Phase) {
        self.open.borrow_mut().insert(txn, phase);
        match phase {
            Phase::Voting => self.node.begin(txn, Bar::Phase, format_args!("T{txn} voting")),
            Phase::Committing => {
                self.node.begin(txn, Bar::Belief, format_args!("T{txn} committed"))
            }
        }
    }

    fn forget(&self, txn: Txn) {
        self.open.borrow_mut().remove(&txn);
        self.node.end(txn);
    }
}

impl Model for TwoPhaseCommit {
    const NAME: &'static str = "two-phase-commit";

    fn declare(about: &mut About) {
        about
            .summary(
                "A coordinator collects a vote from every account, then tells all the outcome.",
            )
            .follows("Presumed abort, as in R* (Mohan, Lindsay and Obermarck, 1986).")
            .leaves_out("The read-only and one-phase shortcuts, and reports of heuristic damage.")
            .leaves_out("The page cache's own flushes: an unsynced log stays so until some sync.")
            .node("coordinator", "Runs each transaction, and recovers from its log.")
            .task("main", "A participant's loop, or the coordinator's start of transactions.")
            .task("transaction", "The coordinator's two phases of one transaction.")
            .task("answers", "The coordinator's replies to participants in doubt.");
        Workload::declare(about);
        about
            .event::<DecisionLogged>()
            .event::<TimedOut>()
            .event::<Recovered>()
            .event::<AbortPresumed>();
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let coordinator = cluster.node("coordinator");
        let participants = cluster.group("participant", self.workload.participants);
        let model = self.clone();
        cluster.run(coordinator, "main", async move |node| {
            let open = RefCell::default();
            Rc::new(Coordinator { node, model: model.clone(), participants, open }).run().await;
        });
        cluster.run(participants, "main", async move |node| {
            let Self { ref workload, log, termination } = *self;
            let coordinators = coordinator.into();
            Participant { workload, log, termination, coordinators, participants }.run(node).await;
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
        self.workload.settle()
    }
}
