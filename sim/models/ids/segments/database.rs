//! The row that segments are cut from, on a primary and perhaps a standby.

use crate::prelude::*;
use std::ops::Range;

const FILE: &str = "max-id";
const ROLE: &str = "primary";
const PROMOTED: &str = "promoted";
/// How many heartbeats the primary sends within `failover_after`.
const BEATS: i64 = 4;

events! {
    const EVENTS;
    /// The primary has committed a higher `max_id`.
    "segment.allocated" struct Allocated { first: u64, last: u64, to: NodeId }
        => ("gives ids {first} to {last} to {to}");
    /// The standby has heard nothing from the primary for too long, and takes over.
    "db.promoted" struct Promoted { max_id: u64 } => ("takes over, with max_id {max_id}");
}

parameters! {
    /// How the standby keeps up.
    pub(super) enum Replication {
        /// There is no standby.
        None,
        /// The primary answers at once, and the standby follows `replication_lag` behind.
        Async,
        /// The primary answers only once the standby has the commit on its disk.
        Sync,
    }
}

messages! {
    const MESSAGES;
    // `UPDATE leaf_alloc SET max_id = max_id + step`, and a `SELECT`, in one transaction.
    /// Asks the database for a segment.
    #[derive(Copy)]
    "allocate" pub(super) struct Allocate(step: u64) -> Segment => ("max_id += {step}");
    /// The database's answer.
    "segment" pub(super) struct Segment(unless_standby: Option<Range<u64>>) => {
        let words = |ids: &Range<u64>| format!("ids {} to {}", ids.start, ids.end - 1);
        unless_standby.as_ref().map_or("read-only".into(), words)
    };
}

messages! {
    const REPLICATION;
    /// Carries the primary's `max_id`, or a heartbeat, to the standby.
    #[derive(Copy)]
    "replicate" struct Replicate { max_id: u64, is_heartbeat: bool } -> Replicated
        => { if *is_heartbeat { "heartbeat".into() } else { format!("max_id {max_id}") } }
        routine if *is_heartbeat;
    /// The standby has a commit on its disk.
    "replicated" struct Replicated => ("ack");
}

pub(super) fn declare(about: &mut About) {
    about
        .role(ROLE, "A database that gives out segments, or tries to: a deposed one is not told.")
        .messages(MESSAGES)
        .events(EVENTS);
}

pub(super) fn declare_standby(about: &mut About) {
    about
        .task("heartbeat", "The primary's heartbeats.")
        .task("replicate", "One commit on its way to the standby.")
        .messages(REPLICATION);
}

/// A primary and its standby.
#[derive(Clone, Copy)]
pub(super) struct Pair {
    pub standby: NodeId,
    pub replication: Replication,
    pub lag: Time,
    pub failover_after: Time,
}

/// Runs a primary.
pub(super) async fn lead(node: Node, pair: Option<Pair>) {
    node.set_role(ROLE, true);
    if let Some(pair) = pair {
        node.spawn("heartbeat", beat(node, pair));
    }
    let mut max_id: u64 = node.load(FILE).unwrap_or_default();
    loop {
        let Received { from, body: Allocate(step), reply_to, .. } = node.receive().await;
        let ids = max_id + 1..max_id + 1 + step;
        max_id += step;
        node.save(FILE, max_id);
        node.sync().await;
        node.sketch("max_id", || Sketch::text(max_id).on_disk());
        if let Some(pair) = pair
            && replicate(node, pair, max_id).await.is_err()
        {
            continue;
        }
        node.emit(Allocated { first: ids.start, last: max_id, to: from }).await;
        node.send(reply_to, Segment(Some(ids)));
    }
}

async fn beat(node: Node, pair: Pair) {
    loop {
        node.send(pair.standby, Replicate { max_id: 0, is_heartbeat: true });
        node.sleep(pair.failover_after / BEATS).await;
    }
}

async fn replicate(node: Node, pair: Pair, max_id: u64) -> Result<(), NoReply> {
    let commit = Replicate { max_id, is_heartbeat: false };
    if pair.replication == Replication::Sync {
        return node.call(pair.standby, commit, pair.failover_after).await.map(drop);
    }
    node.spawn("replicate", async move {
        node.begin(max_id, Bar::Phase, format_args!("max_id {max_id} not yet replicated"));
        node.sleep(pair.lag).await;
        node.end(max_id);
        node.send(pair.standby, commit);
    });
    Ok(())
}

/// Runs a standby. Once promoted it acknowledges no commit, which stops a synchronous old primary.
pub(super) async fn stand_by(node: Node, pair: Pair) {
    if node.load(PROMOTED) != Some(true) {
        follow(node, pair).await;
        node.save(PROMOTED, true);
        node.sync().await;
        node.set_role(ROLE, true);
        node.emit(Promoted { max_id: node.load(FILE).unwrap_or_default() }).await;
    }
    node.begin("role", Bar::Phase, "primary");
    lead(node, None).await;
}

/// Applies the primary's commits until it falls silent.
async fn follow(node: Node, pair: Pair) {
    let mut max_id: u64 = node.load(FILE).unwrap_or_default();
    let mut deadline = node.monotonic() + pair.failover_after;
    loop {
        select! {
            Received { body, reply_to, .. } = node.receive::<Replicate>() => {
                deadline = node.monotonic() + pair.failover_after;
                if !body.is_heartbeat {
                    max_id = max_id.max(body.max_id);
                    node.save(FILE, max_id);
                    node.sync().await;
                    node.sketch("max_id", || Sketch::text(max_id).on_disk());
                    if pair.replication == Replication::Sync {
                        node.send(reply_to, Replicated);
                    }
                }
            }
            request = node.receive::<Allocate>() => node.send(request.reply_to, Segment(None)),
            () = node.sleep(deadline - node.monotonic()) => return,
        }
    }
}
