//! A lock in a SQL database: a row under a unique key, such a row with an expiry, or the row lock
//! that `SELECT … FOR UPDATE` takes. The defaults are MySQL's.

use crate::{
    model::validation::require_timeouts,
    prelude::*,
    systems::sql::{Database, Outcome, Statement},
    workloads::lock::{Claim, Grant, Key, Lock, Offers, Workload},
};
use std::rc::Rc;

parameters! {
    enum Style {
        /// INSERT a row under a unique key, and DELETE it. Nothing else ever removes it.
        UniqueRow,
        /// The same, but a row that is older than `ttl` by the database's clock may be replaced.
        RowWithExpiry,
        /// SELECT … FOR UPDATE, and COMMIT. The lock lasts as long as the connection does.
        ForUpdate,
    }

    /// A lock in a SQL database.
    pub(super) struct SqlLock {
        #[serde(flatten)]
        workload: Workload,
        /// Which statements make up the lock.
        style: Style = Style::UniqueRow,
        /// How long a client waits for a reply, beyond any wait for a row lock, before it
        /// reconnects.
        statement_timeout: Time = Time::secs(3),
        #[serde(flatten)]
        database: Database,
    }
}

struct Client {
    model: Rc<SqlLock>,
    database: NodeId,
    /// The connections that hold no row lock.
    pool: Vec<Connection>,
}

impl Client {
    fn connection(&mut self, node: Node) -> Connection {
        self.pool.retain(|&connection| node.is_open(connection));
        self.pool.pop().unwrap_or_else(|| node.connect(self.database))
    }

    /// A statement that gets no answer may have run. Its connection is closed.
    async fn execute(&self, node: Node, on: Connection, statement: Statement) -> Option<Outcome> {
        let may_wait = matches!(statement, Statement::SelectForUpdate { .. });
        let wait = if may_wait { self.model.database.lock_wait_timeout } else { Time::ZERO };
        let outcome = node.call(on, statement, wait + self.model.statement_timeout).await.ok();
        if outcome.is_none() {
            node.close(on);
        }
        outcome
    }

    /// A row outlives its connection, so the client must keep at it until it is surely gone.
    async fn delete(&mut self, node: Node, key: Key, owner: u64) {
        loop {
            let (connection, pause) =
                (self.connection(node), node.sleep(self.model.statement_timeout));
            if self.execute(node, connection, Statement::Delete { key, owner }).await.is_some() {
                return self.pool.push(connection);
            }
            pause.await;
        }
    }
}

impl Lock for Client {
    /// The owner's number, and the connection whose transaction holds it.
    type Handle = (u64, Option<Connection>);

    async fn acquire(&mut self, node: Node, claim: Claim) -> Option<Grant<Self::Handle>> {
        let (key, owner, ttl) = (claim.key, node.random("owner"), self.model.workload.ttl);
        let statement = match self.model.style {
            Style::UniqueRow => Statement::Insert { key, owner, lease: None },
            Style::RowWithExpiry => Statement::Insert { key, owner, lease: Some(ttl) },
            Style::ForUpdate => Statement::SelectForUpdate { key, owner },
        };

        let connection = self.connection(node);
        match self.execute(node, connection, statement).await {
            Some(Outcome::Locked) => {
                return Some(Grant { token: None, handle: (owner, Some(connection)) });
            }
            Some(Outcome::Inserted { id }) => {
                self.pool.push(connection);
                let token = self.model.workload.needs_tokens().then_some(id);
                return Some(Grant { token, handle: (owner, None) });
            }
            Some(_) => self.pool.push(connection),
            None if self.model.style == Style::ForUpdate => {}
            None => self.delete(node, key, owner).await,
        }
        None
    }

    async fn release(
        &mut self,
        node: Node,
        Claim { key, .. }: Claim,
        (owner, transaction): Self::Handle,
    ) {
        let Some(connection) = transaction else { return self.delete(node, key, owner).await };
        self.execute(node, connection, Statement::Commit { key, owner }).await;
        self.pool.push(connection);
    }
}

impl Model for SqlLock {
    const NAME: &'static str = "sql-lock";

    fn declare(about: &mut About) {
        about
            .summary("The lock is a row, or a row lock, in one SQL database.")
            .follows("MySQL 9.6 with InnoDB, and its default timeouts.")
            .leaves_out("Replicas, TCP keep-alive, and SQL itself: statements are typed messages.")
            .leaves_out(
                "Data in the lock's own transaction, and deadlock detection: the store is another \
                 system, and each row lock has a connection of its own.",
            );
        Workload::declare(about);
        Database::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let (clients, database) = (self.workload.add_clients(cluster), self.database.add(cluster));
        let model = self.clone();
        self.workload.run(cluster, clients, move |_| Client {
            model: model.clone(),
            database,
            pool: Vec::new(),
        });
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.workload.validate(Offers { tokens: self.style != Style::ForUpdate, shared: false })?;
        require_timeouts(&[("statement_timeout", self.statement_timeout)])
    }

    fn settle(&self) -> Time {
        let queued = if self.style == Style::ForUpdate {
            self.database.lock_wait_timeout
        } else {
            Time::ZERO
        };
        self.workload.settle() + self.statement_timeout * 3 + queued
    }
}
