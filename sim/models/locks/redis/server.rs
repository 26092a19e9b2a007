//! A Redis process: it runs one command at a time, expires keys, and logs and forwards its writes.

use super::{
    Command, Error, ExpiryClock, Owner, Persistence, Reply, Word, command,
    keyspace::{Batch, Change, Entry, Keyspace},
    persistence::AppendOnlyFile,
    replication::{Replicated, Replication},
};
use crate::{
    models::locks::workload::{Expired, Granted, Removed},
    prelude::*,
};
use std::{
    cell::{Cell, RefCell},
    fmt,
    rc::Rc,
};

/// A server's configuration file.
#[derive(Clone, Default)]
pub(crate) struct Config {
    pub persistence: Persistence,
    pub expiry_clock: ExpiryClock,
    /// How long the server refuses connections after a restart.
    pub restart_delay: Time,
    /// None for a server that stands alone.
    pub replicated: Option<Replicated>,
}

/// Tells the first waiter of a fair lock that the lock is free.
#[derive(Clone)]
pub(crate) struct Unlocked(Owner);

pub(crate) struct Server {
    pub(super) node: Node,
    expiry_clock: ExpiryClock,
    pub(super) keyspace: RefCell<Keyspace>,
    pub(super) file: Rc<AppendOnlyFile>,
    pub(super) replication: Option<Replication>,
    /// No key expires before this. The expiry task sleeps until then.
    next_deadline: Cell<Option<i64>>,
    deadline_moved: Signal,
}

impl Server {
    pub fn declare(about: &mut About) {
        about
            .follows("Redis 8.8: a key expires at a deadline on the server's wall clock.")
            .role(
                "master",
                "A Redis server that acts as a master. One that has been replaced still does, \
                 until it is told.",
            )
            .leaves_out("Lua: each script is a typed operation that runs the same commands.")
            .leaves_out("Redis's sampling of expired keys: here each is deleted as it falls due.")
            .leaves_out("Eviction under memory pressure, and the time that a command takes.")
            .task("server", "Runs Redis commands, one at a time.")
            .task("expiry", "Deletes keys as their deadlines pass.")
            .message("publish", "Redis tells a fair lock's first waiter of a release.")
            .event::<Granted>()
            .event::<Expired>()
            .event::<Removed>();
        command::declare(about);
        AppendOnlyFile::declare(about);
    }

    /// The whole life of a process.
    pub async fn run(node: Node, config: Config) {
        Self::start(node, config).await.serve(|_| None).await;
    }

    /// Loads what the disk has kept, and starts the background tasks.
    pub(super) async fn start(node: Node, config: Config) -> Rc<Self> {
        // The monotonic clock is the machine's uptime, so it is zero only at the first start.
        if config.restart_delay > Time::ZERO && node.monotonic() > Time::ZERO {
            node.begin("delay", Bar::Phase, "stays out");
            node.timeout(config.restart_delay, refuse_connections(node)).await;
            node.end("delay");
        }
        let server = Rc::new(Self {
            node,
            expiry_clock: config.expiry_clock,
            keyspace: RefCell::default(),
            file: AppendOnlyFile::open(node, config.persistence),
            replication: config.replicated.map(|settings| Replication::new(node, settings)),
            next_deadline: Cell::new(None),
            deadline_moved: Signal::default(),
        });
        node.set_role("master", server.is_master());
        server.file.load().iter().for_each(|batch| server.apply(batch));
        node.spawn("expiry", server.clone().expire_keys());
        Replication::start(&server);
        server
    }

    /// Runs every command for which `refusal` has no error.
    pub(super) async fn serve(self: Rc<Self>, refusal: impl Fn(Command) -> Option<Error>) {
        let node = self.node;
        loop {
            let Received { from, body, reply_to, .. } = node.receive::<Command>().await;
            let Some(reply) = self.take_on(body, refusal(body), reply_to) else { continue };
            if !self.has_changes() {
                node.send(reply_to, reply);
                continue;
            }
            self.commit(from).await;
            node.send(reply_to, reply);
            if let Some(waiter) = self.keyspace.borrow_mut().published.take() {
                node.send(waiter.client, Unlocked(waiter));
            }
        }
    }

    /// Runs a command, unless it is refused. None if it is a WAIT that will be answered later.
    fn take_on(
        self: &Rc<Self>,
        command: Command,
        refusal: Option<Error>,
        reply_to: Route,
    ) -> Option<Reply> {
        if let Some(error) = refusal.or_else(|| self.replication.as_ref()?.refusal(command)) {
            return Some(Reply::Error(error));
        }
        match (command, &self.replication) {
            (Command::Wait { replicas, timeout }, Some(_)) => {
                Replication::answer_wait(self, replicas, timeout, reply_to);
                None
            }
            (Command::CountReplicas, Some(replication)) => {
                Some(Reply::Integer(replication.connected_replicas() as i64))
            }
            _ => Some(self.keyspace.borrow_mut().execute(self.now(), command)),
        }
    }

    fn is_master(&self) -> bool {
        self.replication.as_ref().is_none_or(|replication| replication.master().is_none())
    }

    /// The clock by which keys expire, in milliseconds.
    fn now(&self) -> i64 {
        match self.expiry_clock {
            ExpiryClock::Wall => self.node.wall().as_millis(),
            ExpiryClock::Monotonic => self.node.monotonic().as_millis(),
        }
    }

    fn has_changes(&self) -> bool {
        !self.keyspace.borrow().changes.is_empty()
    }

    /// Logs, forwards and reports what a command from `sender` has just written.
    async fn commit(&self, sender: NodeId) {
        let node = self.node;
        let mut changes = std::mem::take(&mut self.keyspace.borrow_mut().changes);
        if self.file.is_on() || self.replication.is_some() {
            let batch: Batch = changes.iter().map(|it| (it.key, it.entry.clone())).collect();
            self.file.append(&batch);
            self.replication.iter().for_each(|replication| replication.forward(&batch));
        }
        for &Change { key, ref entry, former_holder, is_expiry } in &changes {
            self.notice(key, entry.as_ref());
            let Word::Lock(key) = key else { continue };
            match (former_holder, entry.as_ref().and_then(Entry::holder)) {
                (None, Some(holder)) => node.emit(Granted { key, holder }).await,
                (Some(holder), None) if is_expiry => node.emit(Expired { key, holder }).await,
                (Some(holder), None) => node.emit(Removed { key, holder, by: sender }).await,
                _ => {}
            }
        }
        // Handing the buffer back saves an allocation for each command.
        changes.clear();
        self.keyspace.borrow_mut().changes = changes;
        self.file.settle().await;
    }

    /// Repeats writes from the disk or from the master.
    pub(super) fn apply(&self, batch: &Batch) {
        for (key, entry) in batch.iter() {
            self.keyspace.borrow_mut().apply(*key, entry.clone());
            self.notice(*key, entry.as_ref());
        }
    }

    /// Keeps the expiry task and the pictures up with a key's new value.
    pub(super) fn notice(&self, key: Word, entry: Option<&Entry>) {
        if let Some(deadline) = entry.and_then(|entry| entry.deadline)
            && self.next_deadline.get().is_none_or(|next| deadline < next)
        {
            self.next_deadline.set(Some(deadline));
            self.deadline_moved.notify();
        }
        match (key, entry.and_then(Entry::holder)) {
            (Word::Lock(lock), Some(holder)) => {
                self.node.begin(lock, Bar::Grant(holder), format_args!("{key} = {holder}"));
            }
            (Word::Lock(lock), None) => self.node.end(lock),
            _ => {}
        }
    }

    /// Has the expiry task look at every key again.
    pub(super) fn review_deadlines(&self) {
        self.next_deadline.set(Some(self.now() - 1));
        self.deadline_moved.notify();
    }

    async fn expire_keys(self: Rc<Self>) {
        loop {
            let deadline = self.deadline_moved.until(|| self.next_deadline.get()).await;
            // A key still lives in the millisecond of its deadline.
            let due = Time::millis(deadline + 1);
            let alarm = match self.expiry_clock {
                ExpiryClock::Wall => self.node.sleep_until_wall(due),
                ExpiryClock::Monotonic => self.node.sleep_until(due),
            };
            let has_moved = || (self.next_deadline.get() != Some(deadline)).then_some(());
            if race(alarm, self.deadline_moved.until(has_moved)).await == Either::Second(()) {
                continue;
            }
            // A replica deletes nothing until its master says so.
            if !self.is_master() {
                self.next_deadline.set(None);
                continue;
            }
            self.next_deadline.set(self.keyspace.borrow_mut().expire(self.now()));
            if self.has_changes() {
                self.commit(self.node.id()).await;
            }
        }
    }
}

async fn refuse_connections(node: Node) {
    loop {
        let attempt = node.receive::<Command>().await;
        attempt.reply_to.connection().into_iter().for_each(|connection| node.close(connection));
    }
}

impl Message for Unlocked {
    fn kind(&self) -> &'static str {
        "publish"
    }
}

impl fmt::Display for Unlocked {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "your turn, {}", self.0.client)
    }
}
