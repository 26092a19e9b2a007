//! An at-least-once queue. It stores a message before it confirms it, and delivers it until the
//! consumer acknowledges it. It does not notice that two messages are the same.

use crate::prelude::*;
use std::{collections::BTreeSet, rc::Rc};

/// What the queue carries.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Letter {
    /// The producer's number for it, by which a consumer can recognise a repeat.
    pub id: u32,
    /// What it says.
    pub text: Rc<str>,
}

impl Letter {
    /// A letter with this number and text.
    pub fn new(id: u32, text: &str) -> Self {
        Self { id, text: text.into() }
    }
}

messages! {
    const MESSAGES;
    /// Hands a message to the queue.
    "publish" pub struct Publish(letter: Letter) -> Ack => ("publish #{}", letter.id);
    /// Hands a message to the consumer.
    "deliver" pub struct Deliver(letter: Letter) -> Ack => ("deliver #{}", letter.id);
}

messages! {
    pub(crate) const ACKS;
    /// The receiver has stored what it was sent.
    "ack" pub struct Ack(id: u32) => ("ack #{id}");
}

events! {
    const EVENTS;
    /// The queue has a message on its disk.
    "queue.stored" struct Stored { id: u32, offset: usize }
        => ("stores message #{id} at offset {offset}");
}

/// A fact: the queue takes a message that had to wait for those before it.
pub(crate) struct CatchingUp;

/// Declares the node `queue`, and all that it uses but for the task that runs [`serve`].
pub fn declare(about: &mut About) {
    about
        .leaves_out("The queue's replicas, partitions, ordering and dead letters.")
        .node("queue", "Stores each message, and delivers it at least once.")
        .task("delivery", "The queue's repeats of one message, until it is acknowledged.")
        .messages(MESSAGES)
        .messages(ACKS)
        .events(EVENTS);
}

/// Runs the queue. It delivers each letter to `consumer` again after each `timeout`, until an
/// [`Ack`] comes.
pub async fn serve(node: Node, consumer: NodeId, timeout: Time) {
    let deliver = |offset: usize, letter: Letter| {
        node.spawn("delivery", async move {
            node.begin(offset, Bar::Phase, format_args!("#{} pending", letter.id));
            node.call_until_answered(consumer, Deliver(letter), timeout).await;
            // Losing this only means delivering again, so it is not synced.
            node.append("acknowledged", offset);
            node.end(offset);
        });
    };
    let stored: Vec<Letter> = node.records("messages");
    let acknowledged: BTreeSet<usize> = node.records("acknowledged").into_iter().collect();
    node.sync().await;
    for (offset, letter) in stored.iter().enumerate().filter(|it| !acknowledged.contains(&it.0)) {
        deliver(offset, letter.clone());
    }
    for offset in stored.len().. {
        let free_since = node.monotonic();
        let Received { body: Publish(letter), reply_to, .. } = node.receive().await;
        if node.monotonic() == free_since {
            node.witness(CatchingUp);
        }
        node.append("messages", letter.clone());
        node.sync().await;
        node.emit(Stored { id: letter.id, offset }).await;
        node.send(reply_to, Ack(letter.id));
        deliver(offset, letter);
    }
}
