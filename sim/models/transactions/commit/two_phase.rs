//! Two-phase commit with presumed abort.
//!
//! After Mohan, Lindsay and Obermarck, "Transaction Management in the R* Distributed Database
//! Management System" (1986). The coordinator logs only commits, and forgets each once everyone
//! has acknowledged it. Whatever it does not know of has aborted.

use crate::{prelude::*, workloads::transfer::*};
use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    rc::Rc,
};

messages! {
    pub(super) const MESSAGES;
    pub(super) enum Packet -> Reply {
        /// The coordinator asks for a vote.
        "prepare" Prepare(txn: Txn, change: i64) => ("prepare T{txn} ({change:+})");
        /// The decision to commit.
        "commit" Commit(txn: Txn) => ("commit T{txn}");
        /// The decision to abort.
        "abort" Abort(txn: Txn) => ("abort T{txn}");
        /// A participant in doubt asks how a transaction ended.
        "query" Query(txn: Txn) => ("how did T{txn} end?") routine;
        /// The reply to a query.
        "answer" Answer(txn: Txn, decision: Decision) => ("T{txn}: {decision}");
    }
    pub(super) enum Reply {
        /// A participant's yes or no.
        "vote" Vote { txn: Txn, yes: bool } => ("{} to T{txn}", if *yes { "yes" } else { "no" });
        /// A participant has done as it was told.
        "ack" Ack(txn: Txn) => ("ack T{txn}");
    }
}

events! {
    const EVENTS;
    /// The coordinator's log holds the decision. A lone coordinator logs only commits.
    "txn.decision-logged" pub(super) struct DecisionLogged { txn: Txn, decision: Decision }
        => ("logs {decision} for transaction {txn}");
    /// The coordinator was asked about a transaction of which it has no record.
    "txn.abort-presumed" struct AbortPresumed { txn: Txn, to: NodeId }
        => ("has no record of transaction {txn}, and tells {to} that it aborted");
    /// The restarted coordinator has found a commit that not everyone has acknowledged.
    "txn.recovered" struct Recovered { txn: Txn } => ("finds commit for transaction {txn} in its log");
}

parameters! {
    /// Two-phase commit.
    pub(crate) struct TwoPhaseCommit {
        #[serde(flatten)]
        workload: Workload,
        /// Whether the coordinator and the participants sync their logs.
        log: Log = Log::Synced,
        /// What a prepared participant does after `timeout` with no decision.
        termination: Termination = Termination::Wait,
    }

    /// What a prepared participant does when no decision comes.
    enum Termination {
        /// It asks the coordinator, again and again.
        Wait,
        /// It asks the other participants too.
        Cooperative,
        /// It guesses, and aborts.
        HeuristicAbort,
    }
}

/// Phase one: only a yes from everyone, in time, allows a commit.
pub(super) async fn collect_votes(
    node: Node,
    txn: Txn,
    participants: Group,
    timeout: Time,
) -> Decision {
    node.emit(Begun { txn }).await;
    let mut votes = Replies::within(node, timeout);
    changes(participants).for_each(|(to, change)| votes.ask(to, Packet::Prepare(txn, change)));
    let yes = votes.count_while(|vote| matches!(vote, Reply::Vote { yes: true, .. })).await;
    node.emit(VotesCollected { txn, yes, participants: participants.len() }).await;
    if yes == participants.len() { Decision::Commit } else { Decision::Abort }
}

/// Phase two. A commit is repeated until everyone has acknowledged it. An abort is sent once, as
/// whoever misses it will ask.
pub(super) async fn announce(
    node: Node,
    txn: Txn,
    decision: Decision,
    message: impl Request,
    participants: Group,
    timeout: Time,
) {
    let (mut waiting, mut is_repeat) = (Vec::from_iter(participants.except(node.id())), false);
    while !waiting.is_empty() {
        let mut acks = Replies::within(node, timeout);
        for &to in &waiting {
            acks.ask(to, message.clone());
            match is_repeat {
                true => node.emit(DecisionRepeated { txn, to }).await,
                false => node.emit(DecisionSent { txn, decision, to }).await,
            }
        }
        if decision == Decision::Abort {
            return;
        }
        while let Some((from, _)) = acks.next().await {
            waiting.retain(|&participant| participant != from);
        }
        is_repeat = true;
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
        self.recover().await;
        self.node.spawn("answers", self.clone().answer_queries());
        let start = |txn| _ = self.node.spawn("transaction", self.clone().transact(txn));
        self.model.workload.start_each(self.node, start).await;
    }

    async fn transact(self: Rc<Self>, txn: Txn) {
        let (node, all, timeout) = (self.node, self.participants, self.model.workload.timeout);
        self.enter(txn, Phase::Voting);
        let decision = collect_votes(node, txn, all, timeout).await;
        if decision == Decision::Abort {
            self.forget(txn);
            return announce(node, txn, decision, Packet::Abort(txn), all, timeout).await;
        }
        // The commit point. Nobody may hear of it before the disk has it.
        node.append("log", Record::Commit(txn));
        node.sketch("decision", || Sketch::text(format_args!("commit T{txn}")).on_disk());
        self.model.log.force(node).await;
        node.emit(DecisionLogged { txn, decision }).await;
        self.commit(txn).await;
    }

    async fn commit(self: Rc<Self>, txn: Txn) {
        self.enter(txn, Phase::Committing);
        let (all, timeout) = (self.participants, self.model.workload.timeout);
        announce(self.node, txn, Decision::Commit, Packet::Commit(txn), all, timeout).await;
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
            let Packet::Query(txn) = body else { continue };
            let phase = self.open.borrow().get(&txn).copied();
            let answer = |decision| self.node.send(reply_to, Packet::Answer(txn, decision));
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

impl TwoPhaseCommit {
    pub(super) fn new(workload: Workload) -> Self {
        Self { workload, ..Self::default() }
    }

    /// A participant. Once it has voted yes, the decision is no longer its own.
    pub(super) async fn participate(&self, node: Node, coordinators: Group, participants: Group) {
        let mut account = Account::open_with(node, self.log).await;
        let alarm = |txn| (node.monotonic() + self.workload.timeout, txn);
        let mut alarms: VecDeque<_> = account.in_doubt().map(alarm).collect();
        loop {
            while alarms.pop_front_if(|(_, txn)| !account.is_in_doubt(*txn)).is_some() {}
            let Received { body, reply_to, .. } = match alarms.front() {
                None => node.receive().await,
                Some(&(due, txn)) => select! {
                    message = node.receive() => message,
                    () = node.sleep_until(due) => {
                        self.time_out(node, &mut account, txn, coordinators, participants).await;
                        alarms.pop_front();
                        alarms.push_back(alarm(txn));
                        continue;
                    }
                },
            };
            match body {
                Packet::Prepare(txn, change) => {
                    let was_in_doubt = account.is_in_doubt(txn);
                    let yes = account.vote(txn, change, self.workload.vote_no).await;
                    node.send(reply_to, Reply::Vote { txn, yes });
                    alarms.extend((account.is_in_doubt(txn) && !was_in_doubt).then(|| alarm(txn)));
                }
                Packet::Commit(txn) => {
                    account.end(txn, Decision::Commit).await;
                    node.send(reply_to, Reply::Ack(txn));
                }
                Packet::Abort(txn) => account.end(txn, Decision::Abort).await,
                Packet::Answer(txn, decision) => account.end(txn, decision).await,
                Packet::Query(txn) => {
                    if let Some(decision) = account.outcome(txn).await {
                        node.send(reply_to, Packet::Answer(txn, decision));
                    }
                }
            }
        }
    }

    async fn time_out(
        &self,
        node: Node,
        account: &mut Account,
        txn: Txn,
        coordinators: Group,
        participants: Group,
    ) {
        node.emit(TimedOut { txn }).await;
        let ask = |other| node.send(other, Packet::Query(txn));
        match self.termination {
            Termination::Wait => coordinators.iter().for_each(ask),
            Termination::Cooperative => {
                coordinators.iter().chain(participants.except(node.id())).for_each(ask)
            }
            Termination::HeuristicAbort => {
                node.detail("it tires of waiting, and decides alone");
                account.end(txn, Decision::Abort).await;
            }
        }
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
        about.messages(MESSAGES).events(EVENTS);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let coordinator = cluster.node("coordinator");
        let participants = self.workload.add_participants(cluster);
        let model = self.clone();
        cluster.run(coordinator, "main", async move |node| {
            let open = RefCell::default();
            Rc::new(Coordinator { node, model: model.clone(), participants, open }).run().await;
        });
        cluster.run(participants, "main", async move |node| {
            self.participate(node, coordinator.into(), participants).await;
        });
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
