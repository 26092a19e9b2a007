//! A SQL database that keeps locks: a table of lock rows on disk, and queues for row locks in memory.

use crate::{
    checks::exclusion::{self, Expired, Granted, Key, Removed},
    prelude::*,
};
use std::{cell::RefCell, collections::BTreeMap, rc::Rc};

events! {
    const EVENTS;
    /// A connection has ended, and its transaction's row lock with it.
    "lock.rolled-back" struct RolledBack { key: Key, holder: NodeId, because: &'static str }
        => ("rolls back {holder}'s transaction, which frees {key}: {because}");
}

messages! {
    const MESSAGES;
    /// What a client sends, over a connection. `owner` should be random, and new for each try.
    #[derive(Copy, Debug)]
    pub enum Statement -> Outcome {
        /// Adds a lock's row.
        "insert" Insert {
            key: Key,
            owner: u64,
            /// After this, by the database's wall clock, another insert may replace the row.
            lease: Option<Time>,
        } => ("INSERT");
        /// Deletes a lock's row, if it is the sender's.
        "delete" Delete { key: Key, owner: u64 } => ("DELETE");
        /// Begins a transaction, and waits for a row lock.
        "select-for-update" SelectForUpdate { key: Key, owner: u64 } => ("SELECT FOR UPDATE");
        /// Ends that transaction.
        "commit" Commit { key: Key, owner: u64 } => ("COMMIT");
    }
    /// The database's reply.
    #[derive(Copy, Debug, PartialEq)]
    "result" pub enum Outcome {
        /// With the row's auto-increment id, which can serve as a fencing token.
        Inserted { id: u64 } => ("row {id}");
        DuplicateKey => ("duplicate key") routine;
        Locked => ("locked");
        LockWaitTimeout => ("lock wait timeout");
        Done => ("ok");
    }
}

parameters! {
    /// The server's settings. The defaults are MySQL's.
    #[derive(Copy)]
    #[non_exhaustive]
    pub struct Database {
        /// How long FOR UPDATE waits for a row lock: MySQL's `innodb_lock_wait_timeout`.
        pub lock_wait_timeout: Time = Time::secs(50),
        /// How long a silent connection keeps its row lock: MySQL's `wait_timeout`.
        pub idle_timeout: Time = Time::secs(8 * 3600),
    }
}

#[derive(Clone, Copy)]
struct Row {
    holder: NodeId,
    owner: u64,
    /// By the database's wall clock.
    expires: Option<Time>,
}

/// The table, which one record on disk holds whole.
#[derive(Clone, Default)]
struct Table {
    rows: BTreeMap<Key, Row>,
    last_id: u64,
}

struct Server {
    node: Node,
    limits: Database,
    /// For each row lock, the transactions that want it, and their clients. The first holds it.
    queues: RefCell<BTreeMap<Key, Vec<(u64, NodeId)>>>,
    queue_moved: Signal,
}

impl Database {
    /// Declares all that the servers and their clients use.
    pub fn declare(about: &mut About) {
        about
            .node("db", "The database that keeps the lock.")
            .task("server", "Runs statements, one at a time.")
            .task("transaction", "Waits for one row lock, and holds it.")
            .messages(MESSAGES)
            .events(exclusion::SERVER_EVENTS)
            .events(EVENTS);
    }

    /// Adds the node `db`, with its program.
    pub fn add(&self, cluster: &mut Cluster) -> NodeId {
        let settings = *self;
        let server = cluster.node("db");
        cluster.run(server, "server", move |node| Server::run(node, settings));
        server
    }
}

impl Server {
    async fn run(node: Node, limits: Database) {
        let (queues, queue_moved) = Default::default();
        let database = Rc::new(Self { node, limits, queues, queue_moved });
        let mut table: Table = node.load("table").unwrap_or_default();
        // A crash may have come between a write and its sync.
        node.sync().await;
        table.rows.iter().for_each(|(&key, row)| database.show(key, Some(row)));
        loop {
            let Received { from, body, reply_to, .. } = node.receive().await;
            let outcome = match body {
                Statement::Insert { key, owner, lease } => {
                    let expires = lease.map(|lease| node.wall() + lease);
                    database.insert(&mut table, key, Row { holder: from, owner, expires }).await
                }
                Statement::Delete { key, owner } => {
                    if let Some(&row) = table.rows.get(&key).filter(|row| row.owner == owner) {
                        table.rows.remove(&key);
                        database.store(&table, key).await;
                        node.emit(Removed { key, holder: row.holder, by: from }).await;
                    }
                    Outcome::Done
                }
                Statement::SelectForUpdate { key, owner } => {
                    database.queues.borrow_mut().entry(key).or_default().push((owner, from));
                    node.spawn("transaction", database.clone().transact(reply_to, key, owner));
                    continue;
                }
                Statement::Commit { key, owner } => {
                    if database.place(key, owner) == Some(0) {
                        let (_, holder) = database.queues.borrow()[&key][0];
                        node.emit(Removed { key, holder, by: from }).await;
                    }
                    database.leave(key, owner);
                    Outcome::Done
                }
            };
            node.send(reply_to, outcome);
        }
    }

    async fn insert(&self, table: &mut Table, key: Key, row: Row) -> Outcome {
        match table.rows.get(&key) {
            Some(old) if old.expires.is_some_and(|time| time <= self.node.wall()) => {
                self.node.emit(Expired { key, holder: old.holder }).await;
            }
            Some(_) => return Outcome::DuplicateKey,
            None => {}
        }
        table.last_id += 1;
        table.rows.insert(key, row);
        self.store(table, key).await;
        self.node.emit(Granted { key, holder: row.holder }).await;
        Outcome::Inserted { id: table.last_id }
    }

    async fn store(&self, table: &Table, changed: Key) {
        self.node.save("table", table.clone());
        self.node.sync().await;
        self.show(changed, table.rows.get(&changed));
    }

    fn show(&self, key: Key, row: Option<&Row>) {
        match row {
            Some(&Row { holder, .. }) => {
                self.node.begin(key, Bar::Grant(holder), format_args!("row of {holder}"));
            }
            None => self.node.end(key),
        }
    }

    /// One FOR UPDATE, from its place in the queue to its commit or rollback.
    async fn transact(self: Rc<Self>, reply_to: Route, key: Key, owner: u64) {
        let (node, holder) = (self.node, reply_to.node());
        let Some(connection) = reply_to.connection() else { return };
        let reaches = |place| {
            let server = &*self;
            server.queue_moved.until(move || (server.place(key, owner) == place).then_some(()))
        };

        select! {
            () = reaches(Some(0)) => {}
            () = node.closed(connection) => return self.leave(key, owner),
            () = node.sleep(self.limits.lock_wait_timeout) => {
                self.leave(key, owner);
                return node.send(reply_to, Outcome::LockWaitTimeout);
            }
        }
        node.begin(key, Bar::Grant(holder), format_args!("row lock of {holder}"));
        node.emit(Granted { key, holder }).await;
        node.send(reply_to, Outcome::Locked);

        let because = select! {
            () = reaches(None) => return,
            () = node.closed(connection) => "the connection has closed",
            () = node.sleep(self.limits.idle_timeout) => "the connection has been idle too long",
        };
        node.close(connection);
        node.emit(RolledBack { key, holder, because }).await;
        self.leave(key, owner);
    }

    fn place(&self, key: Key, owner: u64) -> Option<usize> {
        self.queues.borrow().get(&key)?.iter().position(|&(queued, _)| queued == owner)
    }

    fn leave(&self, key: Key, owner: u64) {
        if self.place(key, owner) == Some(0) {
            self.node.end(key);
        }
        self.queues.borrow_mut().entry(key).or_default().retain(|&(queued, _)| queued != owner);
        self.queue_moved.notify();
    }
}
