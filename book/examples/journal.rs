//! A server that keeps a journal on disk, and a client that trusts its acknowledgements.

use splitbrain::prelude::*;

// ANCHOR: words
messages! {
    const MESSAGES;
    /// A new entry.
    "append" struct Append -> Stored;
    /// Its acknowledgement.
    "stored" struct Stored(entry: usize) => ("stored as entry {entry}");
}

events! {
    const EVENTS;
    /// The client was told that its entry is stored.
    "entry.acknowledged" struct Acknowledged { entry: usize } => ("hears that entry {entry} is stored");
    /// The server has read its journal.
    "journal.opened" struct Opened { entries: usize } => ("finds {entries} entries on its disk");
}
// ANCHOR_END: words

// ANCHOR: protocol
async fn client(node: Node, server: NodeId) {
    while node.takes_new_work() {
        if let Ok(Stored(entry)) = node.call(server, Append, Time::millis(100)).await {
            node.emit(Acknowledged { entry }).await;
        }
        node.sleep(Time::millis(200)).await;
    }
}

async fn server(node: Node, sync_every: usize) {
    let entries = node.records::<usize>("journal").len();
    node.emit(Opened { entries }).await;
    for entry in entries + 1.. {
        let request = node.receive::<Append>().await;
        node.append("journal", entry);
        node.sketch("journal", || Sketch::log(entry as u64, 0, |index| (index, 1)).on_disk());
        if entry.is_multiple_of(sync_every) {
            node.sync().await;
        }
        node.send(request.reply_to, Stored(entry));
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
        } else if seen.get().is_some_and(|Opened { entries }| *entries < self.0) {
            let why = format!("entry {} was acknowledged, and is gone", self.0);
            judge.cite_all::<Acknowledged>().cite::<Opened>(seen.node, seen.time);
            judge.violated("durable", &[seen.node], why);
            self.0 = 0;
        }
    }
}
// ANCHOR_END: checker

// ANCHOR: model
parameters! {
    struct Journal {
        /// The server syncs its disk once in this many entries.
        sync_every: usize [1..=1000] = 4,
    }
}

impl Model for Journal {
    const NAME: &'static str = "journal";

    fn declare(about: &mut About) {
        about.summary("A journal that is synced in batches.").messages(MESSAGES).events(EVENTS);
        about.safety("durable", "acknowledgement", "A restart loses an acknowledged entry.");
    }

    fn build(self: std::rc::Rc<Self>, cluster: &mut Cluster) {
        let (front, back) = (cluster.node("client"), cluster.node("server"));
        cluster.run(front, "main", move |node| client(node, back));
        cluster.run(back, "main", move |node| server(node, self.sync_every));
        cluster.check(Promised(0));
    }
}

fn main() -> std::process::ExitCode {
    splitbrain::cli::main(Registry::default().with::<Journal>().named("journal"))
}
// ANCHOR_END: model

// ANCHOR: test
#[test]
fn only_a_sync_for_each_entry_survives_a_power_loss() {
    let registry = Registry::default().with::<Journal>();
    splitbrain::check_scenario(&registry, include_str!("journal.toml"));
}
// ANCHOR_END: test
