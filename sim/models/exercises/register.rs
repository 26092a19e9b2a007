//! `exercise-register`: the servers must look like one number in one place.

use super::clients::{Clients, Refused, SETTLE, TASK, Unanswered};
use crate::{
    checks::{Linearizable, Specification, Step},
    prelude::*,
    systems::program::{self, Caller, Reply},
};
use serde::{Deserialize, Serialize};
use serde_json::json;
use std::{cell::Cell, fmt, rc::Rc};

#[derive(Clone, Copy, Debug, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
enum Operation {
    Read,
    Write(i64),
    Cas(i64, i64),
}

impl fmt::Display for Operation {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Read => f.write_str("read"),
            Self::Write(value) => write!(f, "write {value}"),
            Self::Cas(from, to) => write!(f, "change {from} to {to}"),
        }
    }
}

/// What the register holds afterwards. A `cas` that finds another value must be refused.
#[derive(Clone, PartialEq)]
struct Holds(Option<i64>);

impl fmt::Display for Holds {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "that it holds {}", self.0.unwrap_or_default())
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Number(i64);

impl Specification for Number {
    type Operation = Operation;
    type Answer = Holds;

    fn apply(&mut self, operation: &Operation) -> Holds {
        match *operation {
            Operation::Read => {}
            Operation::Cas(from, _) if from != self.0 => return Holds(None),
            Operation::Write(value) | Operation::Cas(_, value) => self.0 = value,
        }
        Holds(Some(self.0))
    }

    fn is_read(operation: &Operation) -> bool {
        matches!(operation, Operation::Read)
    }
}

events! {
    const EVENTS;
    /// A client sends an operation, once.
    "op.invoked" routine struct Invoked { operation: Operation, server: NodeId }
        => ("asks {server} to {operation}");
    /// A client hears that its operation is done.
    "op.returned" routine struct Returned { operation: Operation, value: i64 } => (
        "is told that {}",
        match operation {
            Operation::Read => format!("the register holds {value}"),
            Operation::Write(_) => format!("its write of {value} is done"),
            Operation::Cas(from, _) => format!("its change from {from} to {value} is done"),
        }
    );
}

parameters! {
    pub(super) struct Register {
        #[serde(flatten)]
        clients: Clients,
    }
}

impl Model for Register {
    const NAME: &'static str = "exercise-register";

    fn declare(about: &mut About) {
        about
            .summary("An exercise: your program keeps one number, which starts at 0, on several servers.")
            .message("read", "A client asks for the number.")
            .message("read_ok", "The answer, with the `value`.")
            .message("write", "A client sets the number to `value`.")
            .message("write_ok", "It is set.")
            .message("cas", "A client sets it to `to`, if it is `from`. If not, the answer is `error`.")
            .message("cas_ok", "It was `from`, and is set.")
            .events(EVENTS);
        Linearizable::<Number>::declare(about);
        Clients::declare(about);
    }

    fn build(self: Rc<Self>, cluster: &mut Cluster) {
        let (clients, caller) = self.clients.add(cluster);
        program::run(cluster, caller.servers, &[clients], &*self);
        // No value is written twice, so each read says which change it has seen.
        let last = Cell::new(0);
        cluster.run(clients, TASK, async move |node| {
            let fresh = || last.replace(last.get() + 1) + 1;
            let attempt = async |job: &usize, server| {
                let ask = |operation| perform(node, &caller, server, operation);
                match job {
                    0 | 1 => ask(Operation::Read).await.is_some(),
                    2 => ask(Operation::Write(fresh())).await.is_some(),
                    _ => match ask(Operation::Read).await {
                        Some(seen) => {
                            node.sleep(Time::millis(1)).await;
                            ask(Operation::Cas(seen, fresh())).await.is_some()
                        }
                        None => false,
                    },
                }
            };
            self.clients.work(node, &caller, || node.random_below("job", 4), attempt).await;
        });
        cluster.check(Linearizable::new(Number(0), TASK));
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.clients.validate()
    }

    fn duration(&self) -> Time {
        Time::secs(5)
    }

    fn settle(&self) -> Time {
        SETTLE
    }
}

/// What the register holds afterwards, if it is done.
async fn perform(node: Node, caller: &Caller, server: NodeId, operation: Operation) -> Option<i64> {
    #[derive(Deserialize)]
    struct Found {
        value: i64,
    }
    let (kind, fields, written) = match operation {
        Operation::Read => ("read", json!({}), None),
        Operation::Write(value) => ("write", json!({ "value": value }), Some(value)),
        Operation::Cas(from, to) => ("cas", json!({ "from": from, "to": to }), Some(to)),
    };
    node.begin("operation", Bar::Phase, operation);
    node.witness(Step::<Number>::Invoked(operation));
    node.emit(Invoked { operation, server }).await;
    match caller.call(node, server, kind, fields).await {
        Reply::Done(body) => {
            let value = match written {
                Some(value) => value,
                None => body.read::<Found>(node, server).await.value,
            };
            node.end_with("operation", value);
            node.witness(Step::<Number>::Returned(Holds(Some(value))));
            node.emit(Returned { operation, value }).await;
            return Some(value);
        }
        Reply::Error => {
            node.end_with("operation", "error");
            node.witness(Step::<Number>::Refused);
            node.emit(Refused { server }).await;
        }
        Reply::Silence => {
            node.end_with("operation", "?");
            node.emit(Unanswered { server }).await;
        }
    }
    None
}
