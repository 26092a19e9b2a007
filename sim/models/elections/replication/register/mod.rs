//! The simplest replicated service, one number, and clients that read and change it.
//!
//! The checkers see only what clients ask and what values they are told. The events `op.invoked`
//! and `op.returned` give the same history to tools outside.

mod progress;
mod staleness;

use super::{Caller, Client, Context, Handling, StateMachine};
use crate::{
    checks::{Linearizable, Specification, Step},
    model::validation::require_timeouts,
    prelude::*,
};
use progress::{Applied, Progress};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use staleness::Staleness;
use std::fmt;

const CLIENT: &str = "client";

events! {
    /// A client sends an operation, and will retry until it is answered.
    "op.invoked" routine struct Invoked { operation: Operation } => ("asks to {operation}");
    /// A client has its answer: the register's value, and how many changes it has had.
    "op.returned" routine struct Returned { value: u64, version: u64 }
        => ("is told that the register holds {value}");
}

/// What a client asks of the register.
#[derive(Clone, Copy, Debug, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Operation {
    Read,
    Write(u64),
    /// Unlike a write, this shows if it is applied twice.
    Increment,
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Write(value) => write!(f, "write {value}"),
            _ => f.write_str(self.kind()),
        }
    }
}

impl Message for Operation {
    fn kind(&self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write(_) => "write",
            Self::Increment => "increment",
        }
    }
}

/// What the servers must look like from outside: one number in one place.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Number(u64);

impl Specification for Number {
    type Operation = Operation;
    type Answer = u64;

    fn apply(&mut self, operation: &Operation) -> u64 {
        match *operation {
            Operation::Read => {}
            Operation::Write(value) => self.0 = value,
            Operation::Increment => self.0 += 1,
        }
        self.0
    }

    fn is_read(operation: &Operation) -> bool {
        matches!(operation, Operation::Read)
    }
}

/// The register after an operation.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Contents {
    value: u64,
    version: u64,
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "holds {}", self.value)
    }
}

impl Message for Contents {
    fn kind(&self) -> &'static str {
        "value"
    }
}

/// How reads are answered.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Reads {
    /// Through the log, like writes.
    Log,
    /// From the memory of a server that believes that it leads.
    Leader,
    /// From the memory of any server.
    Local,
}

/// The state machine.
pub(crate) struct Register {
    reads: Reads,
    contents: Contents,
}

impl StateMachine for Register {
    type Command = Operation;
    type Reply = Contents;

    async fn apply(&mut self, context: &mut Context<Self>, operation: &Operation) -> Contents {
        context.node.witness(Applied);
        let value = match *operation {
            Operation::Read => return self.contents,
            Operation::Write(value) => value,
            Operation::Increment => self.contents.value + 1,
        };
        context.node.show("register", value);
        self.contents = Contents { value, version: self.contents.version + 1 };
        self.contents
    }

    async fn intercept(
        &mut self,
        context: &mut Context<Self>,
        caller: Caller,
        operation: &Operation,
    ) -> Handling {
        let is_trusted = match self.reads {
            Reads::Log => false,
            Reads::Leader => context.is_leading,
            Reads::Local => true,
        };
        if is_trusted && matches!(operation, Operation::Read) {
            caller.reply(context, self.contents);
            return Handling::Done;
        }
        Handling::Replicate
    }
}

/// What the register's clients do.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct Workload {
    /// How many clients use the replicated register.
    #[schemars(range(min = 0, max = 100), extend("x-shrink" = true))]
    pub clients: usize,
    /// A client's wait before each operation.
    think: Dist,
    /// The share of operations that are reads. The rest are writes and increments.
    #[schemars(range(min = 0.0, max = 1.0))]
    read_share: f64,
    /// How reads are answered.
    reads: Reads,
    /// How long a client waits for one server before it tries the next.
    request_timeout: Time,
}

impl Default for Workload {
    fn default() -> Self {
        Self {
            clients: 2,
            think: Dist::Uniform(Time::millis(50), Time::millis(250)),
            read_share: 0.5,
            reads: Reads::Log,
            request_timeout: Time::millis(200),
        }
    }
}

impl Workload {
    /// Declares the clients, their messages and their checkers.
    pub fn declare(about: &mut About) {
        about
            .node("client-N", "Reads, writes and increments one replicated register.")
            .task(CLIENT, "Sends one operation at a time, until it is answered.")
            .message("read", "A client asks for the register's value.")
            .message("write", "A client sets the register.")
            .message("increment", "A client adds one to the register.")
            .message("value", "The answer to an operation.")
            .event::<Invoked>()
            .event::<Returned>()
            .safety(
                "no-stale-answer",
                "operation",
                "an answer misses a change that a client had seen before the operation began",
            )
            .liveness("progress", "operation", "a running client still waits for an answer")
            .metric("operations", Fold::Sum, Unit::Count, "Operations that were answered.")
            .metric(
                "latency",
                Fold::Mean,
                Unit::Seconds,
                "The time that a client waits for an operation, answered or not.",
            );
        Linearizable::<Number>::declare(about);
        about.optional("linearizable");
    }

    pub fn validate(&self) -> Result<(), Invalid> {
        require_timeouts(&[("request_timeout", self.request_timeout)])
    }

    /// Time for a client to try each of `servers` in turn, once there is a leader.
    pub fn settle(&self, servers: usize) -> Time {
        self.request_timeout * (servers as i64 + 1)
    }

    /// An empty register, for a server that starts.
    pub fn machine(&self) -> Register {
        Register { reads: self.reads, contents: Contents::default() }
    }

    /// Adds the nodes `client-N`, their program and their checkers.
    pub fn add_clients(&self, cluster: &mut Cluster, servers: Group) {
        let (clients, workload) = (cluster.group("client", self.clients), self.clone());
        cluster.run(clients, CLIENT, async move |node| workload.work(node, servers).await);
        cluster.check(Staleness::default());
        cluster.check(Progress::new(self.request_timeout));
        cluster.check(Linearizable::new(Number(0), CLIENT));
    }

    async fn work(&self, node: Node, servers: Group) {
        let mut client = Client::<Register>::new(node, servers, self.request_timeout);
        loop {
            node.sleep(node.draw("think", &self.think)).await;
            if !node.takes_new_work() {
                return;
            }
            let operation = if node.chance("read", self.read_share) {
                Operation::Read
            } else if node.chance("increment", 0.5) {
                Operation::Increment
            } else {
                Operation::Write(node.random_below("value", 1000) as u64 * 10)
            };
            node.begin("operation", Bar::Phase, operation);
            node.witness(Step::<Number>::Invoked(operation));
            node.emit(Invoked { operation }).await;
            let Contents { value, version } = client.call(operation).await;
            node.end("operation");
            node.witness(Step::<Number>::Returned(value));
            node.emit(Returned { value, version }).await;
        }
    }
}
