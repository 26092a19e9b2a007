//! The row that segments are cut from, on a primary and perhaps a standby.

use crate::prelude::*;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use std::{fmt, ops::Range};

const FILE: &str = "max-id";
const ROLE: &str = "primary";
const PROMOTED: &str = "promoted";
/// How many heartbeats the primary sends within `failover_after`.
const BEATS: i64 = 4;

events! {
    /// The primary has committed a higher `max_id`.
    "segment.allocated" struct Allocated { first: u64, last: u64, to: NodeId }
        => ("gives ids {first} to {last} to {to}");
    /// The standby has heard nothing from the primary for too long, and takes over.
    "db.promoted" struct Promoted { max_id: u64 } => ("takes over, with max_id {max_id}");
}

/// How the standby keeps up.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Replication {
    /// There is no standby.
    None,
    /// The primary answers at once, and the standby follows `replication_lag` behind.
    Async,
    /// The primary answers only once the standby has the commit on its disk.
    Sync,
}

/// `UPDATE leaf_alloc SET max_id = max_id + step`, and a `SELECT`, in one transaction.
#[derive(Clone, Copy)]
pub(super) struct Allocate(pub u64);

/// New ids, or none from a standby.
#[derive(Clone)]
pub(super) struct Segment(pub Option<Range<u64>>);

/// The primary's `max_id`. It serves as a heartbeat too.
#[derive(Clone, Copy)]
struct Replicate {
    max_id: u64,
    is_heartbeat: bool,
}

#[derive(Clone, Copy)]
struct Replicated;

impl fmt::Display for Allocate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "max_id += {}", self.0)
    }
}

impl Message for Allocate {
    fn kind(&self) -> &'static str {
        "allocate"
    }
}

impl Request for Allocate {
    type Reply = Segment;
}

impl fmt::Display for Segment {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match &self.0 {
            Some(ids) => write!(f, "ids {} to {}", ids.start, ids.end - 1),
            None => f.write_str("read-only"),
        }
    }
}

impl Message for Segment {
    fn kind(&self) -> &'static str {
        "segment"
    }
}

impl fmt::Display for Replicate {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.is_heartbeat {
            f.write_str("heartbeat")
        } else {
            write!(f, "max_id {}", self.max_id)
        }
    }
}

impl Message for Replicate {
    fn kind(&self) -> &'static str {
        "replicate"
    }

    fn is_routine(&self) -> bool {
        self.is_heartbeat
    }
}

impl Request for Replicate {
    type Reply = Replicated;
}

impl fmt::Display for Replicated {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("ack")
    }
}

impl Message for Replicated {
    fn kind(&self) -> &'static str {
        "replicated"
    }
}

pub(super) fn declare(about: &mut About) {
    about
        .role(ROLE, "A database that gives out segments, or tries to: a deposed one is not told.")
        .message("allocate", "Asks the database for a segment.")
        .message("segment", "The database's answer.")
        .event::<Allocated>();
}

pub(super) fn declare_standby(about: &mut About) {
    about
        .task("heartbeat", "The primary's heartbeats.")
        .task("replicate", "One commit on its way to the standby.")
        .message("replicate", "Carries the primary's `max_id`, or a heartbeat, to the standby.")
        .message("replicated", "The standby has a commit on its disk.")
        .event::<Promoted>();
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
        node.show("max_id", max_id);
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
        node.sleep(pair.lag).await;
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
        let next = race(node.receive::<Replicate>(), node.receive::<Allocate>());
        match node.timeout(deadline - node.monotonic(), next).await {
            None => return,
            Some(Either::Second(request)) => node.send(request.reply_to, Segment(None)),
            Some(Either::First(Received { body, reply_to, .. })) => {
                deadline = node.monotonic() + pair.failover_after;
                if !body.is_heartbeat {
                    max_id = max_id.max(body.max_id);
                    node.save(FILE, max_id);
                    node.sync().await;
                    node.show("max_id", max_id);
                    if pair.replication == Replication::Sync {
                        node.send(reply_to, Replicated);
                    }
                }
            }
        }
    }
}
