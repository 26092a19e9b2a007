//! A saga log on a server of its own, and the lease that says which orchestrator is in charge.
//!
//! Fencing the log is enough. A step is logged before it is sent, so a successor knows of every
//! step that a deposed orchestrator can still send, and its compensation bars that step.

use super::{
    Orchestrator, Settings, Terms,
    log::{Deposed, Entry, FILE, Index, Log},
};
use crate::prelude::*;
use std::marker::PhantomData;

const LEASE_FILE: &str = "lease";

events! {
    const EVENTS;
    /// An orchestrator has been granted the lease.
    "lease.won" struct Won { epoch: u64 } => ("takes charge, in epoch {epoch}");
    /// An orchestrator hears that another has the lease, and starts no more sagas.
    "lease.lost" struct Lost {} => ("learns that it is no longer in charge");
    /// The log has refused an entry from an earlier epoch.
    "log.fenced" struct Fenced { writer: NodeId, epoch: u64, current: u64 }
        => ("refuses {writer}'s entry: epoch {epoch} is older than {current}");
}

pub(crate) fn declare(about: &mut About) {
    about
        .node("saga-log", "With several orchestrators, holds their log and their lease.")
        .task("lead", "The starting of new sagas, by the orchestrator in charge.")
        .messages(MESSAGES)
        .events(EVENTS);
}

messages! {
    const MESSAGES;
    /// Asks for the lease, or renews it.
    #[derive(Copy)]
    "lease" struct Lease<T: Terms> {
        /// Tells a process from the one that ran on its node before.
        session: u64,
        terms: PhantomData<T>,
    } -> LeaseReply<T> => ("lease?") routine;
    /// The lease with the unfinished sagas, or a refusal.
    "lease-reply" enum LeaseReply<T: Terms> {
        Granted { epoch: u64, unfinished: Vec<Entry<T>>, last_number: u32 }
            => ("epoch {epoch}") routine;
        Taken => ("taken") routine;
    }
    /// Adds an entry to the shared log.
    #[derive(Copy)]
    "log" struct Append<T: Terms> { epoch: u64, entry: Entry<T> } -> Accepted => ("log {entry}");
    /// Whether the entry was accepted.
    #[derive(Copy)]
    "log-reply" struct Accepted(is_logged: bool) => ("{}", if *is_logged { "logged" } else { "fenced" });
}

pub(super) async fn append<T: Terms>(
    node: Node,
    server: NodeId,
    epoch: u64,
    entry: Entry<T>,
    timeout: Time,
) -> Result<(), Deposed> {
    let Accepted(accepted) =
        node.call_until_answered(server, Append { epoch, entry }, timeout).await;
    if accepted { Ok(()) } else { Err(Deposed) }
}

/// Competes for the lease for ever. Each time that it is won, `lead` gets an orchestrator and the
/// number of the last saga in the log, and runs until the lease is known to be lost.
pub(in crate::models::transactions) async fn compete<T: Terms, F: Future<Output = ()> + 'static>(
    node: Node,
    server: NodeId,
    lease: Time,
    settings: Settings,
    lead: impl Fn(Orchestrator, u32) -> F,
) {
    let request = Lease::<T> { session: node.random("session"), terms: PhantomData };
    let mut reign: Option<(u64, Task)> = None;
    loop {
        let next = node.sleep(lease / 3);
        if let Ok(reply) = node.call(server, request, lease / 3).await {
            let granted =
                |held| matches!(reply, LeaseReply::Granted { epoch, .. } if epoch == held);
            if let Some((_, task)) = reign.take_if(|(epoch, _)| !granted(*epoch)) {
                task.cancel();
                node.end("lease");
                node.set_role("leader", false);
                node.emit(Lost {}).await;
            }
            if let (None, LeaseReply::Granted { epoch, unfinished, last_number }) = (&reign, reply)
            {
                node.begin("lease", Bar::Belief, "in charge");
                node.set_role("leader", true);
                node.emit(Won { epoch }).await;
                let log = Log::Shared { server, epoch };
                let orchestrator = Orchestrator::take_over(node, settings, log, unfinished);
                reign = Some((epoch, node.spawn("lead", lead(orchestrator, last_number))));
            }
        }
        next.await;
    }
}

/// Runs the log's server. With `fencing` it takes entries only from the latest epoch.
pub(crate) async fn serve<T: Terms>(node: Node, lease: Time, fencing: bool) {
    let mut index = Index::<T>::read(node).await;
    let (mut holder, mut epoch): (Option<u64>, u64) = node.load(LEASE_FILE).unwrap_or_default();
    if holder.is_some() {
        node.sync().await;
    }
    // It cannot know how much of the lease was left when it went down.
    let mut expiry = node.monotonic() + lease;
    loop {
        select! {
            Received { from, body: Lease::<T> { session, .. }, reply_to, .. } = node.receive() => {
                if holder != Some(session) {
                    if holder.is_some() && node.monotonic() < expiry {
                        node.send(reply_to, LeaseReply::<T>::Taken);
                        continue;
                    }
                    (holder, epoch) = (Some(session), epoch + 1);
                    node.save(LEASE_FILE, (holder, epoch));
                    node.sync().await;
                }
                expiry = node.monotonic() + lease;
                node.begin("lease", Bar::Grant(from), format_args!("epoch {epoch}"));
                let (unfinished, last_number) = (index.unfinished(), index.last_number());
                node.send(reply_to, LeaseReply::Granted { epoch, unfinished, last_number });
            }
            Received { from, body, reply_to, .. } = node.receive::<Append<T>>() => {
                let accepted = !fencing || body.epoch == epoch;
                if accepted {
                    node.append(FILE, body.entry);
                    node.sync().await;
                    index.add(body.entry);
                } else {
                    node.emit(Fenced { writer: from, epoch: body.epoch, current: epoch }).await;
                }
                node.send(reply_to, Accepted(accepted));
            }
        }
    }
}
