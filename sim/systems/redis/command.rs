//! What a client can say to Redis, and what Redis answers.

use super::Script;
use crate::{model::clause, prelude::*};
use std::{fmt, rc::Rc};

messages! {
    pub(super) const MESSAGES;
    /// A Redis command. Lengths of time are in milliseconds, as in Redis, unless they are a
    /// [`Time`].
    #[derive(Debug)]
    pub enum Command -> Reply {
        /// SET or SETNX.
        "set" Set { key: Rc<str>, value: Rc<str>, nx: bool, px: Option<i64> } => (
            "SET {key} {}{}{}", short(value), if *nx { " NX" } else { "" }, clause(" PX ", *px)
        );
        "set" SetNx(key: Rc<str>, value: Rc<str>) => ("SETNX {key} {}", short(value));
        /// GET, or another command that only reads.
        "get" Get(key: Rc<str>) => ("GET {key}");
        "get" Exists(key: Rc<str>) => ("EXISTS {key}");
        "get" PTtl(key: Rc<str>) => ("PTTL {key}");
        "get" HExists { key: Rc<str>, field: Rc<str> } => ("HEXISTS {key} {}", short(field));
        /// DEL.
        "del" Del(key: Rc<str>) => ("DEL {key}");
        /// PEXPIRE.
        "expire" PExpire(key: Rc<str>, millis: i64) => ("PEXPIRE {key} {millis}");
        /// INCR or HINCRBY.
        "incr" Incr(key: Rc<str>) => ("INCR {key}");
        "incr" HIncrBy { key: Rc<str>, field: Rc<str>, by: i64 }
            => ("HINCRBY {key} {} {by}", short(field));
        /// EVAL.
        { script.kind } Eval(script: Script) => ("EVAL {} {}", script.name, script.key)
            routine if script.kind == super::scripts::RENEW;
        /// WAIT: how many replicas have the writes so far?
        "wait" Wait { replicas: usize, timeout: Time } => ("WAIT {replicas} {}", timeout.as_millis());
        // The `connected_slaves` of its answer.
        "info" CountReplicas => ("INFO replication") routine;
    }

    /// A Redis server's answer to a command.
    #[derive(Debug, PartialEq, Eq)]
    "redis-reply" pub enum Reply {
        Ok => ("OK");
        Nil => ("nil");
        Integer(number: i64) => ("{number}");
        Bulk(text: Rc<str>) => ("\"{}\"", short(text));
        Array(items: Vec<Reply>)
            => ("[{}]", Vec::from_iter(items.iter().map(Reply::to_string)).join(", "));
        Error(error: Error) => ("{error}");
    }
}

/// Why Redis refuses a command. It displays in Redis's words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Error {
    /// The key holds another kind of value.
    WrongType,
    /// INCR has met text that is no number.
    NotAnInteger,
    /// The sum does not fit in 64 bits.
    Overflow,
    /// With the command's name.
    InvalidExpiry(&'static str),
    /// A script has called EVAL.
    NotInScript,
    /// The server is a replica.
    ReadOnly,
    /// `min_replicas_to_write` is not met.
    NoReplicas,
    /// With the key's slot, and the node that has it.
    Moved(u16, NodeId),
    /// The node cannot reach most masters, or some slots have none.
    ClusterDown,
}

impl Command {
    /// `SET key value`.
    pub fn set(key: Rc<str>, value: Rc<str>) -> Self {
        Self::Set { key, value, nx: false, px: None }
    }

    /// `SET key value NX PX lease`.
    pub fn set_nx_px(key: Rc<str>, value: Rc<str>, lease: Time) -> Self {
        Self::Set { key, value, nx: true, px: Some(lease.as_millis()) }
    }

    /// The key by which Redis Cluster routes it.
    pub(super) fn key(&self) -> Option<&str> {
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
            | Self::HExists { key, .. }
            | Self::Eval(Script { key, .. }) => Some(key),
            Self::Wait { .. } | Self::CountReplicas => None,
        }
    }
}

/// An arrow has no room for all sixteen digits of an owner's random number.
fn short(value: &str) -> String {
    let is_random = |tail: &str| tail.len() == 16 && tail.bytes().all(|it| it.is_ascii_hexdigit());
    match value.rsplit_once(':') {
        Some((name, tail)) if is_random(tail) => format!("{name}:{}", &tail[12..]),
        _ => value.into(),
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
            Self::NotInScript => "ERR This Redis command is not allowed from script",
            Self::ReadOnly => "READONLY You can't write against a read only replica.",
            Self::NoReplicas => "NOREPLICAS Not enough good replicas to write.",
            Self::Moved(slot, master) => return write!(f, "MOVED {slot} {master}"),
            Self::ClusterDown => "CLUSTERDOWN The cluster is down",
        })
    }
}
