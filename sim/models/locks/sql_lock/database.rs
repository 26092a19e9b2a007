//! The database: a table of lock rows on disk, and queues for row locks in memory.

use crate::{
    models::locks::workload::{Expired, Granted, Key, Removed},
    prelude::*,
};
use std::{cell::RefCell, collections::BTreeMap, fmt, rc::Rc};

events! {
    /// A connection has ended, and its transaction's row lock with it.
    "lock.rolled-back" struct RolledBack { key: Key, holder: NodeId, because: &'static str }
        => ("rolls back {holder}'s transaction, which frees {key}: {because}");
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Verb {
    /// Adds the row unless there is one that has not expired.
    Insert {
        lease: Option<Time>,
    },
    /// Deletes the row if it is this owner's.
    Delete,
    SelectForUpdate,
    Commit,
}

#[derive(Clone, Copy)]
pub(super) struct Statement {
    pub verb: Verb,
    pub key: Key,
    /// Random, and new for each try.
    pub owner: u64,
}

#[derive(Clone, Copy)]
pub(super) enum Outcome {
    /// With the row's auto-increment id, which can serve as a fencing token.
    Inserted {
        id: u64,
    },
    DuplicateKey,
    Locked,
    LockWaitTimeout,
    Done,
}

impl Message for Statement {
    fn kind(&self) -> &'static str {
        match self.verb {
            Verb::Insert { .. } => "insert",
            Verb::Delete => "delete",
            Verb::SelectForUpdate => "select-for-update",
            Verb::Commit => "commit",
        }
    }
}

impl Request for Statement {
    type Reply = Outcome;
}

impl fmt::Display for Statement {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.kind().replace('-', " ").to_uppercase())
    }
}

impl Message for Outcome {
    fn kind(&self) -> &'static str {
        "result"
    }

    fn is_routine(&self) -> bool {
        matches!(self, Self::DuplicateKey)
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Inserted { id } => write!(f, "row {id}"),
            Self::DuplicateKey => f.write_str("duplicate key"),
            Self::Locked => f.write_str("locked"),
            Self::LockWaitTimeout => f.write_str("lock wait timeout"),
            Self::Done => f.write_str("ok"),
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub lock_wait: Time,
    pub idle: Time,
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

pub(super) struct Database {
    node: Node,
    limits: Limits,
    /// For each row lock, the transactions that want it, and their clients. The first holds it.
    queues: RefCell<BTreeMap<Key, Vec<(u64, NodeId)>>>,
    queue_moved: Signal,
}

impl Database {
    pub fn declare(about: &mut About) {
        about
            .node("db", "The database that keeps the lock.")
            .task("server", "Runs statements, one at a time.")
            .task("transaction", "Waits for one row lock, and holds it.")
            .message("insert", "Adds a lock's row.")
            .message("delete", "Deletes a lock's row, if it is the sender's.")
            .message("select-for-update", "Begins a transaction, and waits for a row lock.")
            .message("commit", "Ends that transaction.")
            .message("result", "The database's reply.")
            .event::<Granted>()
            .event::<Expired>()
            .event::<Removed>()
            .event::<RolledBack>();
    }

    pub async fn run(node: Node, limits: Limits) {
        let (queues, queue_moved) = Default::default();
        let database = Rc::new(Self { node, limits, queues, queue_moved });
        let mut table: Table = node.load("table").unwrap_or_default();
        // A crash may have come between a write and its sync.
        node.sync().await;
        table.rows.iter().for_each(|(&key, row)| database.show(key, Some(row)));
        loop {
            let request: Received<Statement> = node.receive().await;
            let (from, Statement { verb, key, owner }) = (request.from, request.body);
            let outcome = match verb {
                Verb::Insert { lease } => {
                    let expires = lease.map(|lease| node.wall() + lease);
                    database.insert(&mut table, key, Row { holder: from, owner, expires }).await
                }
                Verb::Delete => {
                    if let Some(&row) = table.rows.get(&key).filter(|row| row.owner == owner) {
                        table.rows.remove(&key);
                        database.store(&table, key).await;
                        node.emit(Removed { key, holder: row.holder, by: from }).await;
                    }
                    Outcome::Done
                }
                Verb::SelectForUpdate => {
                    database.queues.borrow_mut().entry(key).or_default().push((owner, from));
                    node.spawn("transaction", database.clone().transact(request));
                    continue;
                }
                Verb::Commit => {
                    if database.place(key, owner) == Some(0) {
                        let (_, holder) = database.queues.borrow()[&key][0];
                        node.emit(Removed { key, holder, by: from }).await;
                    }
                    database.leave(key, owner);
                    Outcome::Done
                }
            };
            node.send(request.reply_to, outcome);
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
    async fn transact(self: Rc<Self>, request: Received<Statement>) {
        let (node, holder, Statement { key, owner, .. }) = (self.node, request.from, request.body);
        let Some(connection) = request.reply_to.connection() else { return };
        let reaches = async |place: Option<usize>, limit| {
            let moved = self.queue_moved.until(|| (self.place(key, owner) == place).then_some(()));
            node.timeout(limit, race(moved, node.closed(connection))).await
        };

        match reaches(Some(0), self.limits.lock_wait).await {
            Some(Either::First(())) => {}
            Some(Either::Second(())) => return self.leave(key, owner),
            None => {
                self.leave(key, owner);
                return node.send(request.reply_to, Outcome::LockWaitTimeout);
            }
        }
        node.begin(key, Bar::Grant(holder), format_args!("row lock of {holder}"));
        node.emit(Granted { key, holder }).await;
        node.send(request.reply_to, Outcome::Locked);

        let because = match reaches(None, self.limits.idle).await {
            Some(Either::First(())) => return,
            Some(Either::Second(())) => "the connection has closed",
            None => "the connection has been idle too long",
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
