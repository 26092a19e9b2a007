//! Counters move to a second shard, one by one. When a copy goes unanswered the first shard serves
//! on, and copies again later. The bug is that the second then keeps the first copy.

use super::{Note, Rising, count_up};
use splitbrain::prelude::*;
use std::rc::Rc;

const KEYS: usize = 4;

parameters! {
    /// A move of keys between shards.
    pub struct Migration {
        /// Whether a later copy replaces an earlier one.
        fixed: bool,
    }
}

events! {
    const EVENTS;
    /// The new shard has a key's copy.
    "key.imported" struct Imported { key: u64 } => ("imports key {key}");
    /// The old shard no longer serves a key.
    "key.moved" struct Moved { key: u64 } => ("gives up key {key}");
}

async fn old_shard(node: Node, new: NodeId) {
    let (mut counts, mut moved, mut due) = ([0; KEYS], 0, Time::millis(300));
    loop {
        let Either::First(request) = race(node.receive::<Note>(), node.sleep_until(due)).await
        else {
            let key = moved as u64;
            if node.call(new, Note("copy", key, counts[moved]), Time::millis(50)).await.is_ok() {
                node.emit(Moved { key }).await;
                moved += 1;
            }
            let is_over = moved == KEYS || !node.takes_new_work();
            due = node.monotonic() + if is_over { Time::secs(3_600) } else { Time::millis(300) };
            continue;
        };
        // It passes on what is no longer its own, so the new shard serves nothing too early.
        let answer = match request.body.1 as usize {
            key if key < moved => node.call(new, request.body, Time::millis(50)).await.ok(),
            key => {
                counts[key] += 1;
                Some(Note("is", 0, counts[key]))
            }
        };
        answer.into_iter().for_each(|answer| node.send(request.reply_to, answer));
    }
}

async fn new_shard(node: Node, fixed: bool) {
    let mut counts = [None; KEYS];
    loop {
        let request = node.receive::<Note>().await;
        let Note(kind, key, copied) = request.body;
        let count = &mut counts[key as usize];
        if kind == "next" {
            *count = count.map(|it| it + 1);
        } else if fixed || count.is_none() {
            *count = (*count).max(Some(copied));
            node.emit(Imported { key }).await;
        }
        node.send(request.reply_to, Note("is", 0, count.unwrap_or(0)));
    }
}

impl Model for Migration {
    const NAME: &'static str = "migration";

    fn declare(about: &mut About) {
        super::declare(about.events(EVENTS), &["next", "is", "copy"], "A counter falls back.");
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let (client, old, new) =
            (cluster.node("client"), cluster.group("old", 1), cluster.node("new"));
        cluster.run(client, "main", async move |node| count_up(node, old, KEYS).await);
        cluster.run(old, "main", async move |node| old_shard(node, new).await);
        cluster.run(new, "main", async move |node| new_shard(node, self.fixed).await);
        cluster.check(Rising::default());
    }
}
