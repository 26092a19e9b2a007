//! Ids from blocks that are reserved on disk. The next block is reserved early, and the bug is to
//! assume that its sync is done by the time that it is needed.

use super::{Note, Rising, count_up};
use splitbrain::prelude::*;
use std::rc::Rc;

const BLOCK: u64 = 20;

parameters! {
    /// Ids in blocks.
    pub struct Blocks {
        /// Whether it waits for the sync.
        fixed: bool,
    }
}

events! {
    const EVENTS;
    /// The next block's end is written, and not yet synced.
    "block.reserved" struct Reserved { end: u64 } => ("reserves up to {end}");
    /// The server moves on to the next block.
    "block.opened" struct Opened { end: u64 } => ("opens the block up to {end}");
}

async fn serve(node: Node, fixed: bool) {
    let mut last = node.load("end").unwrap_or(0u64);
    let mut end = last + BLOCK;
    node.save("end", end);
    node.sync().await;
    let mut syncing = None;
    loop {
        let request = node.receive::<Note>().await;
        if last + BLOCK / 4 == end {
            node.save("end", end + BLOCK);
            syncing = Some(node.sync());
            node.emit(Reserved { end: end + BLOCK }).await;
        }
        if last == end {
            if let Some(sync) = syncing.take().filter(|_| fixed) {
                sync.await;
            }
            end += BLOCK;
            node.emit(Opened { end }).await;
        }
        last += 1;
        node.send(request.reply_to, Note("is", 0, last));
    }
}

impl Model for Blocks {
    const NAME: &'static str = "blocks";

    fn declare(about: &mut About) {
        super::declare(about.events(EVENTS), &["next", "is"], "An id is given out again.");
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let (client, servers) = (cluster.node("client"), cluster.group("server", 1));
        cluster.run(client, "main", async move |node| count_up(node, servers, 1).await);
        cluster.run(servers, "main", async move |node| serve(node, self.fixed).await);
        cluster.check(Rising::default());
    }
}
