//! TiKV's `raft` crate, unmodified, as the servers of a replicated register.

use raft::{
    Config, RawNode, StateRole,
    eraftpb::{self, Entry, HardState, MessageType},
    storage::MemStorage,
};
use splitbrain::{prelude::*, workloads::register::*};
use std::{
    collections::BTreeMap,
    panic::{AssertUnwindSafe, catch_unwind},
    rc::Rc,
};

const WAL: &str = "wal";
const ELECTION_TICKS: usize = 10;
const TICK: Dist = Dist::Uniform(Time::millis(15), Time::millis(30));
const CLIENT_TIMEOUT: Time = Time::millis(250);
const RESTART_DELAY: Time = Time::millis(500);

messages! {
    const MESSAGES;
    /// A message of the crate's, as it made it.
    "raft" struct Peer(message: eraftpb::Message) => { words(message) } routine if is_idle(message);
    /// A client's operation. Its retries have the same `serial`.
    "request" struct Ask { client: u64, serial: u64, operation: Operation } -> Answer
        => ("{operation}");
    enum Answer {
        /// The operation is committed and applied.
        "done" Done(contents: Contents) => ("{contents}");
        /// A server that does not lead names the one that it thinks does.
        "redirect" Redirect(leader: Option<NodeId>) routine;
    }
}

events! {
    const EVENTS;
    /// A server has won an election.
    "leader.elected" struct Elected { term: u64, last: u64 }
        => ("leads term {term}, with a log that ends at entry {last}");
    /// A follower tells the leader that it has new entries.
    "entry.acknowledged" struct Acknowledged { leader: NodeId, index: u64 }
        => ("tells {leader} that it has entry {index}");
    /// A server has read its log from the disk.
    "log.recovered" struct Recovered { last: u64 } => ("finds a log that ends at entry {last}");
    /// The crate has panicked, which ends the server's process.
    "server.panicked" struct Panicked { why: String } => ("panics: {why}");
}

fn words(message: &eraftpb::Message) -> String {
    let eraftpb::Message { term, index, reject, .. } = message;
    match (message.get_msg_type(), message.entries.last()) {
        (MessageType::MsgAppend, Some(last)) => format!("append up to {}", last.index),
        (MessageType::MsgAppend, None) => format!("commit {}", message.commit),
        (MessageType::MsgAppendResponse, _) if !reject => format!("have up to {index}"),
        (MessageType::MsgRequestVote, _) => format!("vote for me in term {term}"),
        (MessageType::MsgRequestVoteResponse, _) if !reject => format!("yes, term {term}"),
        _ if *reject => format!("no, term {term}"),
        (other, _) => format!("{other:?}"),
    }
}

fn is_idle(message: &eraftpb::Message) -> bool {
    match message.get_msg_type() {
        MessageType::MsgAppend => message.entries.is_empty(),
        kind => matches!(kind, MessageType::MsgHeartbeat | MessageType::MsgHeartbeatResponse),
    }
}

/// One write to the disk: new entries, which replace any from their index on, and the crate's
/// term, vote and commit index if those have changed.
#[derive(Clone)]
struct Record(Vec<Entry>, Option<HardState>);

impl Record {
    fn add_to(&self, storage: &MemStorage) {
        storage.wl().append(&self.0).expect("memory does not fail");
        if let Some(state) = &self.1 {
            storage.wl().set_hardstate(state.clone());
        }
    }
}

struct Server {
    node: Node,
    servers: Group,
    order: Order,
    raft: RawNode<MemStorage>,
    contents: Contents,
    /// Each client's latest serial, and the answer to it.
    sessions: BTreeMap<u64, (u64, Contents)>,
    /// Where to answer each client and serial that this server has proposed.
    waiting: BTreeMap<(u64, u64), Route>,
}

impl Server {
    // ANCHOR: open
    async fn open(node: Node, servers: Group, order: Order) -> Self {
        // A crash can leave writes that are readable, but not yet durable.
        node.sync().await;
        let voters = 1..=servers.len() as u64;
        let storage = MemStorage::new_with_conf_state((voters, []));
        node.records::<Record>(WAL).iter().for_each(|record| record.add_to(&storage));
        let config = Config {
            id: servers.position(node.id()).expect("it is one of the servers") as u64 + 1,
            heartbeat_tick: 2,
            election_tick: ELECTION_TICKS,
            // The crate draws from `thread_rng` in this range, which holds one number.
            min_election_tick: ELECTION_TICKS,
            max_election_tick: ELECTION_TICKS + 1,
            max_size_per_msg: 1 << 20,
            ..Config::default()
        };
        let logger = slog::Logger::root(slog::Discard, slog::o!());
        let raft = RawNode::new(&config, storage, &logger).expect("the configuration is valid");
        let (contents, sessions, waiting) = Default::default();
        Self { node, servers, order, raft, contents, sessions, waiting }
    }
    // ANCHOR_END: open

    // ANCHOR: serve
    /// Runs until the crate panics, and gives its words.
    async fn serve(mut self) -> String {
        let node = self.node;
        self.show_log();
        if let last @ 1.. = self.raft.raft.raft_log.last_index() {
            node.emit(Recovered { last }).await;
        }
        let (mut term, mut tick) = (self.raft.raft.term, node.draw("tick", &TICK));
        let mut next_tick = node.monotonic() + tick;
        loop {
            self.handle_ready().await;
            // A new length of tick for each term makes the election timeout random again.
            if term != self.raft.raft.term {
                (term, tick) = (self.raft.raft.term, node.draw("tick", &TICK));
            }
            select! {
                () = node.sleep_until(next_tick) => {
                    self.raft.tick();
                    next_tick = node.monotonic() + tick;
                }
                peer = node.receive::<Peer>() => {
                    // An `Err` from `step` only refuses the message.
                    let step = AssertUnwindSafe(|| self.raft.step(peer.body.0));
                    if let Err(panic) = catch_unwind(step) {
                        return panic.downcast().map_or("a check failed".into(), |why| *why);
                    }
                }
                ask = node.receive::<Ask>() => self.propose(ask),
            }
        }
    }
    // ANCHOR_END: serve

    // ANCHOR: ready
    async fn handle_ready(&mut self) {
        while self.raft.has_ready() {
            let mut ready = self.raft.ready();
            if let Some(state) = ready.ss() {
                self.take_role(state.raft_state).await;
            }
            // A leader's messages promise nothing about its disk, so they may go at once.
            self.send(ready.take_messages()).await;
            if !ready.entries().is_empty() || ready.hs().is_some() {
                self.write(Record(ready.take_entries(), ready.hs().cloned()));
            }
            // Votes and acknowledgements, which promise that the write is durable.
            let mut promises = ready.take_persisted_messages();
            if self.order == Order::SendThenSync {
                self.send(std::mem::take(&mut promises)).await;
            }
            if ready.must_sync() {
                self.node.begin("sync", Bar::Phase, "sync");
                self.node.sync().await;
                self.node.end("sync");
            }
            self.send(promises).await;
            self.apply(ready.take_committed_entries());
            let mut rest = self.raft.advance(ready);
            self.send(rest.take_messages()).await;
            self.apply(rest.take_committed_entries());
            self.raft.advance_apply();
        }
    }
    // ANCHOR_END: ready

    fn address(&self, id: u64) -> Option<NodeId> {
        (id != raft::INVALID_ID).then(|| self.servers.get(id as usize - 1))
    }

    async fn send(&self, messages: Vec<eraftpb::Message>) {
        for message in messages {
            let (to, index) = (self.address(message.to).expect("a server's id"), message.index);
            let is_news = message.get_msg_type() == MessageType::MsgAppendResponse
                && !message.reject
                && index > self.raft.raft.raft_log.persisted;
            self.node.send(to, Peer(message));
            if is_news {
                self.node.emit(Acknowledged { leader: to, index }).await;
            }
        }
    }

    fn write(&self, record: Record) {
        record.add_to(self.raft.store());
        self.node.append(WAL, record);
        self.show_log();
    }

    fn show_log(&self) {
        let (raft, log) = (&self.raft.raft, &self.raft.raft.raft_log);
        let cell = |index| (index, log.term(index).unwrap_or_default());
        self.node.sketch("term", || Sketch::text(raft.term).on_disk());
        self.node.sketch("log", || Sketch::log(log.last_index(), log.committed, cell));
        self.node.sketch("last entry", || Sketch::text(log.last_index()).on_disk());
    }

    async fn take_role(&self, role: StateRole) {
        let (node, raft) = (self.node, &self.raft.raft);
        node.show("role", format_args!("{role:?}"));
        node.set_role("leader", role == StateRole::Leader);
        if role == StateRole::Leader {
            node.begin("leader", Bar::Belief, format_args!("leads term {}", raft.term));
            // The crate has already added the new term's empty entry.
            node.emit(Elected { term: raft.term, last: raft.raft_log.last_index() - 1 }).await;
        } else {
            node.end("leader");
        }
    }

    fn propose(&mut self, ask: Received<Ask>) {
        let Ask { client, serial, operation } = ask.body;
        let command = format!("{client} {serial} {operation}").into_bytes();
        if self.raft.raft.state == StateRole::Leader && self.raft.propose(vec![], command).is_ok() {
            self.waiting.insert((client, serial), ask.reply_to);
        } else {
            self.node.send(ask.reply_to, Answer::Redirect(self.address(self.raft.raft.leader_id)));
        }
    }

    /// A retry can put a request in the log twice. Only its first entry takes effect.
    fn apply(&mut self, entries: Vec<Entry>) {
        for entry in entries.iter().filter(|entry| !entry.data.is_empty()) {
            let command: Vec<_> = str::from_utf8(&entry.data).expect("text").split(' ').collect();
            let number = |place: usize| command[place].parse::<u64>().expect("a number");
            let (client, serial) = (number(0), number(1));
            let (latest, answer) = self.sessions.entry(client).or_default();
            if serial > *latest {
                let Contents { value, version } = self.contents;
                self.contents = match command[2] {
                    "write" => Contents { value: number(3), version: version + 1 },
                    "increment" => Contents { value: value + 1, version: version + 1 },
                    _ => self.contents,
                };
                (*latest, *answer) = (serial, self.contents);
            }
            if let Some(route) = self.waiting.remove(&(client, serial))
                && serial == *latest
            {
                self.node.send(route, Answer::Done(*answer));
            }
        }
    }
}

/// Starts the server again after each panic, as a service manager would.
async fn supervise(node: Node, servers: Group, order: Order) {
    loop {
        node.show("role", "Follower");
        let why = Server::open(node, servers, order).await.serve().await;
        node.set_role("leader", false);
        node.end("leader");
        node.measure("panics", 1.0);
        node.emit(Panicked { why }).await;
        node.sleep(RESTART_DELAY).await;
        // No process was there to receive these.
        while node.try_receive::<Peer>().is_some() || node.try_receive::<Ask>().is_some() {}
    }
}

struct Client {
    node: Node,
    servers: Group,
    server: NodeId,
    id: u64,
    serial: u64,
}

impl Register for Client {
    async fn call(&mut self, operation: Operation) -> Contents {
        self.serial += 1;
        let (node, ask) = (self.node, Ask { client: self.id, serial: self.serial, operation });
        loop {
            self.server = match node.call(self.server, ask.clone(), CLIENT_TIMEOUT).await {
                Ok(Answer::Done(contents)) => return contents,
                Ok(Answer::Redirect(Some(leader))) => leader,
                _ => self.servers.get(node.random_below("server", self.servers.len())),
            };
            node.sleep(Time::millis(20)).await;
        }
    }
}

parameters! {
    struct RaftRs {
        /// How many servers there are.
        nodes: usize [1..=9] = 3,
        /// When a server sends its votes and acknowledgements.
        order: Order = Order::SyncThenSend,
        #[serde(flatten)] workload: Workload,
    }
    enum Order {
        /// Once what they promise is durable, as the crate requires.
        SyncThenSend,
        /// Once it is written, which spares each commit a wait for a follower's disk.
        SendThenSync,
    }
}

impl Model for RaftRs {
    const NAME: &'static str = "raft-rs";

    fn declare(about: &mut About) {
        about.summary("A register on TiKV's raft crate.").messages(MESSAGES).events(EVENTS);
        about.role("leader", "A server that believes that it leads.");
        about.metric("panics", Fold::Sum, Unit::Count, "Times that the crate panicked.");
        Workload::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let (servers, order) = (cluster.group("node", self.nodes), self.order);
        cluster.run(servers, "raft", move |node| supervise(node, servers, order));
        self.workload.run(cluster, CLIENT_TIMEOUT, move |node| Client {
            node,
            servers,
            server: servers.get(0),
            id: node.random("client"),
            serial: 0,
        });
    }

    fn settle(&self) -> Time {
        Time::secs(5)
    }
}

fn registry() -> Registry {
    Registry::default().with::<RaftRs>().named("raft-rs")
}

fn main() -> std::process::ExitCode {
    splitbrain::cli::main(registry())
}

#[test]
fn only_a_server_that_syncs_before_it_sends_is_linearizable() {
    splitbrain::check_scenario(&registry(), include_str!("raft_rs.toml"));
}

#[test]
fn runs_repeat_and_every_name_is_declared() {
    splitbrain::check_model(&registry(), include_str!("raft_rs.toml"));
}
