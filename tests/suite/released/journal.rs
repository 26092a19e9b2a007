//! A server that keeps a journal on disk, and a client that trusts its acknowledgements.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use splitbrain::prelude::*;
use std::{fmt, process::ExitCode, rc::Rc};

// ANCHOR: words
#[derive(Clone)]
enum Wire {
    Append,
    Stored(usize),
}

impl fmt::Display for Wire {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Append => write!(f, "append"),
            Self::Stored(entry) => write!(f, "stored as entry {entry}"),
        }
    }
}

impl Message for Wire {
    fn kind(&self) -> &'static str {
        if matches!(self, Self::Append) { "append" } else { "stored" }
    }
}

impl Request for Wire {
    type Reply = Self;
}

events! {
    /// The client was told that its entry is stored.
    "entry.acknowledged" struct Acknowledged { entry: usize } => ("hears that entry {entry} is stored");
    /// The server has read its journal.
    "journal.opened" struct Opened { entries: usize } => ("finds {entries} entries on its disk");
}
// ANCHOR_END: words

// ANCHOR: protocol
async fn client(node: Node, server: NodeId) {
    while node.takes_new_work() {
        if let Ok(Wire::Stored(entry)) = node.call(server, Wire::Append, Time::millis(100)).await {
            node.emit(Acknowledged { entry }).await;
        }
        node.sleep(Time::millis(200)).await;
    }
}

async fn server(node: Node, sync_every: usize) {
    let mut entries = node.records::<usize>("journal").len();
    node.emit(Opened { entries }).await;
    loop {
        node.plot("entries", entries as f64);
        let request = node.receive::<Wire>().await;
        entries += 1;
        node.append("journal", entries);
        if entries.is_multiple_of(sync_every) {
            node.sync().await;
        }
        node.send(request.reply_to, Wire::Stored(entries));
    }
}
// ANCHOR_END: protocol

// ANCHOR: checker
/// The last entry that the client was promised.
struct Promised(usize);

impl Checker for Promised {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if let Some(Acknowledged { entry }) = seen.get() {
            self.0 = *entry;
            judge.tested("durable");
            judge.measure("acknowledged", 1.0);
        } else if let Some(Opened { entries }) = seen.get()
            && *entries < self.0
        {
            let why = format_args!("entry {} was acknowledged, and is gone", self.0);
            judge.violated("durable", &[seen.node], why);
            self.0 = *entries;
        }
    }
}
// ANCHOR_END: checker

// ANCHOR: model
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
struct Journal {
    /// The server syncs its disk once in this many entries.
    #[schemars(range(min = 1, max = 1000))]
    sync_every: usize,
}

impl Default for Journal {
    fn default() -> Self {
        Self { sync_every: 4 }
    }
}

impl Model for Journal {
    const NAME: &'static str = "journal";

    fn declare(about: &mut About) {
        about
            .summary("A journal that is synced in batches.")
            .node("client", "Appends an entry five times a second.")
            .node("server", "Keeps the journal.")
            .task("main", "The node's only task.")
            .message("append", "A new entry.")
            .message("stored", "Its acknowledgement.")
            .event::<Acknowledged>()
            .event::<Opened>()
            .safety("durable", "acknowledgement", "A restart loses an acknowledged entry.")
            .metric("acknowledged", Fold::Sum, Unit::Count, "Entries acknowledged.");
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let (front, back) = (cluster.node("client"), cluster.node("server"));
        cluster.run(front, "main", async move |node| client(node, back).await);
        cluster.run(back, "main", async move |node| server(node, self.sync_every).await);
        cluster.check(Promised(0));
    }
}

fn main() -> ExitCode {
    splitbrain::cli::main(splitbrain::models::registry().with::<Journal>().named("journal"))
}
// ANCHOR_END: model

// ANCHOR: test
#[test]
fn only_a_sync_for_each_entry_survives_a_power_loss() {
    let registry = Registry::default().with::<Journal>();
    splitbrain::check_scenario(&registry, include_str!("journal.toml"));
}
// ANCHOR_END: test
