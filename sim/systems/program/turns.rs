//! One run's turns of a program: what it is told, and what it may answer.

use super::Body;
use crate::{kernel::wire::SharedWire, prelude::*};
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json, value::RawValue};
use std::{cell::Cell, collections::BTreeMap, fmt::Write, rc::Rc};

/// The limits on one run.
const MOST_TURNS: usize = 200_000;
const MOST_ACTIONS: usize = 1_000_000;
const MOST_BYTES: usize = 256 << 20;

pub(super) enum Input {
    /// Each value on disk is JSON.
    Start(BTreeMap<String, Rc<str>>),
    Message(NodeId, Body),
    Timer(String),
    Synced,
}

pub(super) enum Action {
    Send(NodeId, Body),
    /// With no time, it is cancelled.
    Timer(String, Option<Time>),
    Save(String, Rc<str>),
    Sync,
    Show(String, Value),
    Note(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Answer<'a> {
    #[serde(borrow)]
    actions: Vec<Written<'a>>,
}

/// An action as it is written. Its first key says which of the others it needs.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Written<'a> {
    send: Option<String>,
    timer: Option<String>,
    save: Option<String>,
    sync: Option<bool>,
    show: Option<String>,
    note: Option<String>,
    #[serde(borrow)]
    body: Option<&'a RawValue>,
    #[serde(default, deserialize_with = "given")]
    after_us: Option<Option<f64>>,
    #[serde(borrow, default, deserialize_with = "given")]
    value: Option<&'a RawValue>,
}

/// Tells `null` from a key that is missing.
fn given<'de, D: Deserializer<'de>, T: Deserialize<'de>>(from: D) -> Result<Option<T>, D::Error> {
    T::deserialize(from).map(Some)
}

pub(super) struct Turns {
    wire: Option<SharedWire>,
    servers: Group,
    reachable: Vec<NodeId>,
    params: Value,
    /// The turns, the actions and the bytes so far.
    spent: Cell<[usize; 3]>,
}

/// Every error reads on from "the program".
impl Turns {
    pub fn new(
        wire: Option<SharedWire>,
        servers: Group,
        reachable: Vec<NodeId>,
        params: Value,
    ) -> Self {
        Self { wire, servers, reachable, params, spent: Cell::default() }
    }

    pub fn take(&self, node: Node, input: &Input) -> Result<Vec<Action>, String> {
        let wire = self.wire.as_ref().ok_or("is not named")?;
        let (line, is_start) = (self.line(node, input), matches!(input, Input::Start(_)));
        let answer = wire.borrow_mut().turn(node.id().index(), is_start, &line);
        let actions = answer.and_then(|answer| self.actions(&answer));
        actions.map_err(|what| {
            wire.borrow_mut().spoil();
            format!("{what}\nIts input was: {:.400}", line.trim_end())
        })
    }

    fn line(&self, node: Node, input: &Input) -> String {
        let (wall, monotonic) = (node.wall().as_micros(), node.monotonic().as_micros());
        let (name, random) = (node.id(), node.random("program") >> 11);
        let mut line = String::with_capacity(256);
        let _ = write!(
            line,
            r#"{{"node":"{name}","wall_us":{wall},"monotonic_us":{monotonic},"random":{random},"event":"#
        );
        let _ = match input {
            Input::Start(disk) => {
                let disk = disk.iter().map(|(key, value)| format!("{}:{value}", json!(key)));
                let (disk, params) = (Vec::from_iter(disk).join(","), &self.params);
                let servers = json!(Vec::from_iter(self.servers));
                write!(line, r#""start","servers":{servers},"disk":{{{disk}}},"params":{params}"#)
            }
            Input::Message(from, body) => {
                write!(line, r#""message","src":"{from}","body":{}"#, body.json)
            }
            Input::Timer(timer) => write!(line, r#""timer","name":{}"#, json!(timer)),
            Input::Synced => write!(line, r#""synced""#),
        };
        line + "}\n"
    }

    fn actions(&self, answer: &str) -> Result<Vec<Action>, String> {
        let Answer { actions } = serde_json::from_str(answer).map_err(|error| {
            format!(
                "wrote a line that is not {{\"actions\": [...]}} ({error}): {:.200}\n\
                 Standard output is the wire; print to standard error.",
                answer.trim_end()
            )
        })?;
        let [turns, done, bytes] = self.spent.get();
        let spent = [turns + 1, done + actions.len(), bytes + answer.len()];
        self.spent.set(spent);
        if spent[0] > MOST_TURNS || spent[1] > MOST_ACTIONS || spent[2] > MOST_BYTES {
            return Err("passed a limit on one run: 200,000 turns, 1,000,000 actions or 256 MiB\n\
                        Look for a timer of no length, or for messages that beget more messages."
                .into());
        }
        actions.into_iter().map(|written| self.action(written)).collect()
    }

    fn action(&self, written: Written) -> Result<Action, String> {
        let Written { send, timer, save, sync, show, note, body, after_us, value } = written;
        Ok(match (send, timer, save, sync, show, note, (body, after_us, value)) {
            (Some(to), None, None, None, None, None, (Some(body), None, None)) => {
                Action::Send(self.node(&to)?, Body::parse(body.get())?)
            }
            (None, Some(name), None, None, None, None, (None, Some(micros), None)) => {
                let time =
                    |micros: f64| Time::micros(micros as i64).clamp(Time::ZERO, Time::LONGEST);
                Action::Timer(name, micros.map(time))
            }
            (None, None, Some(key), None, None, None, (None, None, Some(value))) => {
                Action::Save(key, value.get().into())
            }
            (None, None, None, Some(true), None, None, (None, None, None)) => Action::Sync,
            (None, None, None, None, Some(name), None, (None, None, Some(value))) => {
                Action::Show(name, serde_json::from_str(value.get()).unwrap_or_default())
            }
            (None, None, None, None, None, Some(text), (None, None, None)) => Action::Note(text),
            _ => {
                return Err("wrote an action that is none of: `send` with `body`, `timer` with \
                            `after_us`, `save` or `show` with `value`, `sync` as true, and `note`"
                    .into());
            }
        })
    }

    fn node(&self, name: &str) -> Result<NodeId, String> {
        self.reachable.iter().copied().find(|node| node.is_named(name)).ok_or_else(|| {
            let known = Vec::from_iter(self.reachable.iter().take(12).map(NodeId::to_string));
            format!("sent to `{name:.100}`, which is none of {}", known.join(", "))
        })
    }
}
