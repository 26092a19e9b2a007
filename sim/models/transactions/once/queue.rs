//! An at-least-once queue. It stores a message before it confirms it, and delivers it until the
//! consumer acknowledges it. It does not notice that two messages are the same.

use super::{Id, Note};
use crate::{models::transactions::insist, prelude::*};
use std::collections::BTreeSet;

events! {
    /// The queue has a message on its disk.
    "queue.stored" struct Stored { id: Id, offset: usize } => ("stores message #{id} at offset {offset}");
}

/// A fact: the queue takes a message that had to wait for those before it.
pub(super) struct CatchingUp;

pub(super) fn declare(about: &mut About) {
    about
        .leaves_out("The queue's replicas, partitions, ordering and dead letters.")
        .node("queue", "Stores each message, and delivers it at least once.")
        .task("delivery", "The queue's repeats of one message, until it is acknowledged.")
        .message("publish", "Hands a message to the queue.")
        .message("deliver", "Hands a message to the consumer.")
        .event::<Stored>();
}

pub(super) async fn serve(node: Node, consumer: NodeId, timeout: Time) {
    let deliver = |offset: usize, id| {
        node.spawn("delivery", async move {
            node.begin(offset, Bar::Phase, format_args!("#{id} pending"));
            insist(node, consumer, Note { kind: "deliver", id }, timeout).await;
            // Losing this only means delivering again, so it is not synced.
            node.append("acknowledged", offset);
            node.end(offset);
        });
    };
    let stored: Vec<Id> = node.records("messages");
    let acknowledged: BTreeSet<usize> = node.records("acknowledged").into_iter().collect();
    node.sync().await;
    for (offset, &id) in stored.iter().enumerate().filter(|it| !acknowledged.contains(&it.0)) {
        deliver(offset, id);
    }
    for offset in stored.len().. {
        let free_since = node.monotonic();
        let Received { body: Note { id, .. }, reply_to, .. } = node.receive().await;
        if node.monotonic() == free_since {
            node.witness(CatchingUp);
        }
        node.append("messages", id);
        node.sync().await;
        node.emit(Stored { id, offset }).await;
        node.send(reply_to, Note { kind: "ack", id });
        deliver(offset, id);
    }
}
