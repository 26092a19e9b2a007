//! A server's loop: it waits for something to happen, tells the program, and does what that says.

use super::{
    Body,
    body::{brief, kept},
    turns::{Action, Input, Turns},
};
use crate::{model::supplier::NOTE, prelude::*};
use serde_json::Value;
use std::{
    collections::{BTreeMap, VecDeque},
    future::pending,
    pin::Pin,
    rc::Rc,
};

/// Its records are keys, each with its new value as JSON.
const FILE: &str = "disk";
const LONGEST_NOTE: usize = 200;

events! {
    pub(super) const EVENTS;
    /// A server has sent a message. Its next action has yet to come.
    "server.sent" routine pub(super) struct Sent {
        to: NodeId,
        kind: &'static str,
        #[serde(skip)]
        json: Rc<str>,
    } => ("sends {to} {}", Body { kind, json: json.clone() });
    /// A server has written to its disk.
    "server.saved" routine pub(super) struct Saved {
        name: String,
        #[serde(skip)]
        json: Rc<str>,
    } => ("saves {name} = {}", shown(json));
    /// One of a server's syncs is done. Its program has yet to hear of it.
    "server.synced" routine pub(super) struct Synced {} => ("has synced its disk");
    /// A program's note. A fault can also wait for just one, as in `note.stands for election`.
    "server.noted" pub(super) struct Noted { text: String } => ("{text}");
}

fn shown(json: &str) -> String {
    brief(&serde_json::from_str(json).unwrap_or_default())
}

struct Server {
    node: Node,
    disk: BTreeMap<String, Rc<str>>,
    /// Each one's deadline, by the monotonic clock.
    timers: BTreeMap<String, Time>,
    syncs: VecDeque<Pin<Box<dyn Future<Output = ()>>>>,
}

pub(super) async fn serve(node: Node, turns: &Turns) {
    let disk = BTreeMap::from_iter(node.records(FILE));
    let mut input = Input::Start(disk.clone());
    let mut server = Server { node, disk, timers: BTreeMap::new(), syncs: VecDeque::new() };
    loop {
        let done = async {
            for action in turns.take(node, &input)? {
                server.carry_out(action).await?;
            }
            Ok(())
        };
        if let Err(what) = done.await {
            return node.blame_program(node.id(), what).await;
        }
        input = server.next_input().await;
    }
}

/// Waits for `future`, or for ever if there is none.
async fn any(future: Option<impl Future<Output = ()>>) {
    match future {
        Some(future) => future.await,
        None => pending().await,
    }
}

impl Server {
    async fn next_input(&mut self) -> Input {
        let node = self.node;
        let first = self.timers.iter().min_by_key(|(_, deadline)| **deadline);
        let (name, alarm) = first.map(|(name, at)| (name.clone(), node.sleep_until(*at))).unzip();
        select! {
            () = any(self.syncs.front_mut()) => {
                self.syncs.pop_front();
                node.emit(Synced {}).await;
                Input::Synced
            }
            message = node.receive::<Body>() => Input::Message(message.from, message.body),
            () = any(alarm) => {
                let name = name.unwrap_or_default();
                self.timers.remove(&name);
                Input::Timer(name)
            }
        }
    }

    async fn carry_out(&mut self, action: Action) -> Result<(), String> {
        let node = self.node;
        match action {
            Action::Send(to, body) => {
                node.send(to, body.clone());
                node.emit(Sent { to, kind: body.kind, json: body.json }).await;
            }
            Action::Timer(name, Some(after)) => {
                _ = self.timers.insert(name, node.monotonic() + after)
            }
            Action::Timer(name, None) => _ = self.timers.remove(&name),
            Action::Save(name, json) => {
                node.append(FILE, (name.clone(), json.clone()));
                self.disk.insert(name.clone(), json.clone());
                let rows = || self.disk.iter().map(|(name, json)| (name, shown(json)));
                node.sketch("disk", || Sketch::table(rows()).on_disk());
                node.emit(Saved { name, json }).await;
            }
            Action::Sync => self.syncs.push_back(Box::pin(node.sync())),
            Action::Show(name, value) => show(node, kept(&name)?, &value),
            Action::Note(text) => {
                let text = format!("{text:.LONGEST_NOTE$}");
                node.emit_as(&format!("{NOTE}{text}"), Noted { text }).await;
            }
        }
        Ok(())
    }
}

/// A role is also a bar on the server's lane.
fn show(node: Node, name: &'static str, value: &Value) {
    if name == "role" {
        let leads = value == "leader";
        node.set_role("leader", leads);
        node.begin(name, if leads { Bar::Belief } else { Bar::Phase }, brief(value));
    }
    node.sketch(name, || match value {
        Value::Object(rows) => Sketch::table(rows.iter().map(|(key, value)| (key, brief(value)))),
        Value::Array(items) => Sketch::queue(items.iter().map(brief)),
        _ => Sketch::text(brief(value)),
    });
}
