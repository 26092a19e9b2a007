//! What a client can say to Redis, and what Redis answers.

use super::Script;
use crate::{
    models::locks::workload::{Claim, Key, clause},
    prelude::*,
};
use std::fmt;

/// A key, a field or a value. Redis has only strings; these are the shapes that ours take, kept
/// apart so that a run never has to format one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Word {
    Name(&'static str),
    Number(i64),
    /// The key of a lock.
    Lock(Key),
    /// The key of the counter from which a lock's fencing tokens come.
    Counter(Key),
    /// The key of a fair lock's waiters.
    Queue(Key),
    Owner(Owner),
}

/// The unique value by which a client knows its own lock.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Owner {
    pub client: NodeId,
    pub thread: u64,
}

impl Owner {
    pub fn new(node: Node, claim: Claim) -> Self {
        Self { client: node.id(), thread: claim.thread }
    }
}

/// A Redis command. Lengths of time are in milliseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Command {
    Set {
        key: Word,
        value: Word,
        nx: bool,
        px: Option<i64>,
    },
    SetNx(Word, Word),
    Get(Word),
    Del(Word),
    Exists(Word),
    PExpire(Word, i64),
    PTtl(Word),
    Incr(Word),
    HIncrBy {
        key: Word,
        field: Word,
        by: i64,
    },
    HExists {
        key: Word,
        field: Word,
    },
    Eval(Script),
    Wait {
        replicas: usize,
        timeout: Time,
    },
    /// Asks for the `connected_slaves` of `INFO replication`.
    CountReplicas,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reply {
    Ok,
    Nil,
    Integer(i64),
    Bulk(Word),
    /// An array of two integers.
    Pair(i64, i64),
    Error(Error),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Error {
    WrongType,
    NotAnInteger,
    Overflow,
    /// With the command's name.
    InvalidExpiry(&'static str),
    ReadOnly,
    NoReplicas,
    /// With the key's slot, and the node that has it.
    Moved(u16, NodeId),
    ClusterDown,
}

impl Command {
    /// The key by which Redis Cluster routes it.
    pub(super) fn key(self) -> Option<Word> {
        match self {
            Self::Set { key, .. }
            | Self::SetNx(key, _)
            | Self::Get(key)
            | Self::Del(key)
            | Self::Exists(key)
            | Self::PExpire(key, _)
            | Self::PTtl(key)
            | Self::Incr(key)
            | Self::HIncrBy { key, .. }
            | Self::HExists { key, .. } => Some(key),
            Self::Eval(script) => Some(script.key()),
            Self::Wait { .. } | Self::CountReplicas => None,
        }
    }
}

pub(super) fn declare(about: &mut About) {
    about
        .message("set", "SET or SETNX.")
        .message("get", "GET, or another command that only reads.")
        .message("del", "DEL.")
        .message("expire", "PEXPIRE.")
        .message("incr", "INCR or HINCRBY.")
        .message("lock-script", "A script that takes a lock.")
        .message("renew-script", "A script that lengthens its caller's lease.")
        .message("unlock-script", "A script that releases its caller's lock.")
        .message("wait", "WAIT: how many replicas have the writes so far?")
        .message("redis-reply", "A Redis server's answer to a command.");
}

impl Message for Command {
    fn kind(&self) -> &'static str {
        match self {
            Self::Set { .. } | Self::SetNx(..) => "set",
            Self::Get(_) | Self::Exists(_) | Self::PTtl(_) | Self::HExists { .. } => "get",
            Self::Del(_) => "del",
            Self::PExpire(..) => "expire",
            Self::Incr(_) | Self::HIncrBy { .. } => "incr",
            Self::Eval(Script::SetWithToken { .. } | Script::Enter { .. }) => "lock-script",
            Self::Eval(Script::CompareExpire { .. } | Script::Renew { .. }) => "renew-script",
            Self::Eval(Script::CompareDelete { .. } | Script::Leave { .. }) => "unlock-script",
            Self::Wait { .. } => "wait",
            Self::CountReplicas => "info",
        }
    }

    fn is_routine(&self) -> bool {
        matches!(self.kind(), "renew-script" | "info")
    }
}

impl Request for Command {
    type Reply = Reply;
}

impl Message for Reply {
    fn kind(&self) -> &'static str {
        "redis-reply"
    }
}

impl fmt::Display for Word {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let lock = |key: &Key| clause(":", (key.0 > 0).then_some(key.0));
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Number(number) => write!(f, "{number}"),
            Self::Lock(key) => write!(f, "lock{}", lock(key)),
            // The hash tag puts these in their lock's slot, where a script can reach them.
            Self::Counter(key) => write!(f, "{{lock{}}}:token", lock(key)),
            Self::Queue(key) => write!(f, "{{lock{}}}:queue", lock(key)),
            Self::Owner(owner) => write!(f, "{}:{:04x}", owner.client, owner.thread as u16),
        }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match *self {
            Self::Set { key, value, nx, px } => {
                write!(f, "SET {key} {value}{}{}", if nx { " NX" } else { "" }, clause(" PX ", px))
            }
            Self::SetNx(key, value) => write!(f, "SETNX {key} {value}"),
            Self::Get(key) => write!(f, "GET {key}"),
            Self::Del(key) => write!(f, "DEL {key}"),
            Self::Exists(key) => write!(f, "EXISTS {key}"),
            Self::PExpire(key, millis) => write!(f, "PEXPIRE {key} {millis}"),
            Self::PTtl(key) => write!(f, "PTTL {key}"),
            Self::Incr(key) => write!(f, "INCR {key}"),
            Self::HIncrBy { key, field, by } => write!(f, "HINCRBY {key} {field} {by}"),
            Self::HExists { key, field } => write!(f, "HEXISTS {key} {field}"),
            Self::Eval(script) => write!(f, "EVAL {script}"),
            Self::Wait { replicas, timeout } => {
                write!(f, "WAIT {replicas} {}", timeout.as_millis())
            }
            Self::CountReplicas => f.write_str("INFO replication"),
        }
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ok => f.write_str("OK"),
            Self::Nil => f.write_str("nil"),
            Self::Integer(number) => write!(f, "{number}"),
            Self::Bulk(word) => write!(f, "\"{word}\""),
            Self::Pair(first, second) => write!(f, "[{first}, {second}]"),
            Self::Error(error) => write!(f, "{error}"),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::WrongType => "WRONGTYPE Operation against a key holding the wrong kind of value",
            Self::NotAnInteger => "ERR value is not an integer or out of range",
            Self::Overflow => "ERR increment or decrement would overflow",
            Self::InvalidExpiry(name) => {
                return write!(f, "ERR invalid expire time in '{name}' command");
            }
            Self::ReadOnly => "READONLY You can't write against a read only replica.",
            Self::NoReplicas => "NOREPLICAS Not enough good replicas to write.",
            Self::Moved(slot, master) => return write!(f, "MOVED {slot} {master}"),
            Self::ClusterDown => "CLUSTERDOWN The cluster is down",
        })
    }
}
