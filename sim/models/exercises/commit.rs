//! `exercise-commit`: the program coordinates transfers between accounts that the product keeps.

use super::clients::{Clients, SETTLE, TASK, Unanswered};
use crate::{
    prelude::*,
    systems::program::{self, Body, Caller, Reply},
    workloads::transfer::{self, Account, Begun, Committed, Decision, Txn, changes},
};
use serde::Deserialize;
use serde_json::{Value, json};
use std::{cell::Cell, collections::BTreeMap, rc::Rc};

events! {
    const EVENTS;
    /// A client hears how its transfer has ended.
    "transfer.answered" struct Answered { txn: Txn, is_done: bool }
        => ("is told that transaction {txn} {}", if *is_done { "is done" } else { "has changed nothing" });
}

parameters! {
    pub(super) struct Commit {
        #[serde(flatten)]
        clients: Clients = Clients { servers: 1, clients: 2, ..Clients::default() },
        /// How many accounts each transfer changes, each on a node of its own.
        participants: usize [2..=100, shrinks] = 3,
        /// The probability that an account refuses to prepare.
        vote_no: f64 [0.0..=1.0],
    }
}

impl Model for Commit {
    const NAME: &'static str = "exercise-commit";

    fn declare(about: &mut About) {
        about
            .summary("An exercise: your program has each transfer change every account or none.")
            .task("main", "An account's loop.")
            .message(
                "transfer",
                "A client asks that transaction `txn` commit at all its `participants`.",
            )
            .message("transfer_ok", "It has committed, or surely will.")
            .message("prepare", "A server asks an account to promise that it can commit `txn`.")
            .message("prepare_ok", "It has promised, and waits. A refusal is `error`.")
            .message("commit", "A server has an account commit `txn`, which it must have prepared.")
            .message("commit_ok", "It has committed.")
            .message("abort", "A server has an account give `txn` up.")
            .message("abort_ok", "It has given it up.")
            .events(EVENTS)
            .event::<Begun>();
        transfer::declare_accounts(about);
        Clients::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let (clients, caller) = self.clients.add(cluster);
        let (accounts, vote_no) =
            (transfer::add_accounts(cluster, self.participants), self.vote_no);
        program::run(cluster, caller.servers, &[clients, accounts], &*self);
        cluster
            .run(accounts, "main", async move |node| keep_account(node, accounts, vote_no).await);
        let last = Cell::new(0);
        cluster.run(clients, TASK, async move |node| {
            let next = || last.replace(last.get() + 1) + 1;
            let attempt =
                async |(): &(), server| ask_for(node, &caller, server, next(), accounts).await;
            self.clients.work(node, &caller, || (), attempt).await;
        });
        cluster.check(Promises::default());
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.clients.validate()
    }

    fn duration(&self) -> Time {
        Time::secs(3)
    }

    fn settle(&self) -> Time {
        SETTLE
    }
}

async fn ask_for(node: Node, caller: &Caller, server: NodeId, txn: Txn, accounts: Group) -> bool {
    let fields = json!({ "txn": txn, "participants": Vec::from_iter(accounts) });
    node.emit(Begun { txn }).await;
    let is_done = match caller.call(node, server, "transfer", fields).await {
        Reply::Done(_) => true,
        Reply::Error => false,
        Reply::Silence => {
            node.emit(Unanswered { server }).await;
            return false;
        }
    };
    node.emit(Answered { txn, is_done }).await;
    is_done
}

/// An account answers each request, however often it comes, and never acts on its own.
async fn keep_account(node: Node, accounts: Group, vote_no: f64) {
    #[derive(Deserialize)]
    struct Order {
        txn: Txn,
        #[serde(default)]
        msg_id: Value,
    }
    let change = changes(accounts).find(|it| it.0 == node.id()).map_or(0, |it| it.1);
    let mut account = Account::open(node).await;
    loop {
        let Received { from, body, .. } = node.receive::<Body>().await;
        let Order { txn, msg_id } = body.read(node, from).await;
        let (answer, is_done) = match body.kind {
            "prepare" => ("prepare_ok", account.vote(txn, change, vote_no).await),
            "commit" => ("commit_ok", account.obey(txn, Decision::Commit).await),
            "abort" => ("abort_ok", account.obey(txn, Decision::Abort).await),
            other => {
                let what =
                    format!("sent {} `{other}`, not `prepare`, `commit` or `abort`", node.id());
                node.blame_program(from, what).await
            }
        };
        let fields = json!({ "txn": txn, "in_reply_to": msg_id });
        node.send(from, Body::new(if is_done { answer } else { "error" }, fields));
    }
}

/// The audit sees to it that the accounts agree. This holds them against what clients were told.
#[derive(Default)]
struct Promises {
    told: BTreeMap<Txn, (NodeId, Time, bool)>,
    committers: BTreeMap<Txn, (NodeId, Time)>,
}

impl Checker for Promises {
    fn observe(&mut self, seen: &Seen, _: &mut Judge) {
        if let Some(&Answered { txn, is_done }) = seen.get() {
            self.told.insert(txn, (seen.node, seen.time, is_done));
        } else if let Some(&Committed { txn, .. }) = seen.get() {
            self.committers.entry(txn).or_insert((seen.node, seen.time));
        }
    }

    fn finish(&mut self, judge: &mut Judge) {
        for (&txn, &(client, time, is_done)) in &self.told {
            let committer = self.committers.get(&txn);
            if is_done == committer.is_some() {
                continue;
            }
            judge.about("txn", txn).cite::<Answered>(client, time);
            if let Some(&(account, since)) = committer {
                let summary = format_args!(
                    "{client} is told that transaction {txn} has changed nothing, and {account} commits it"
                );
                judge.cite::<Committed>(account, since);
                judge.violated_since(since.max(time), "atomicity", &[client, account], summary);
            } else {
                let summary = format_args!(
                    "{client} was told that transaction {txn} is done, and no account has committed it"
                );
                judge.violated("atomicity", &[client], summary);
            }
        }
    }
}
