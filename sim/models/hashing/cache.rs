//! A cache server, for any model that needs one. It keeps everything in memory.

use super::capacity::Capacity;
use crate::prelude::*;
use std::{
    collections::BTreeMap,
    fmt::{self, Display},
};

/// What a cache can use as a key or hold as a value. A newer value must compare as greater.
pub(crate) trait Item: Clone + Display + Ord + 'static {}

impl<T: Clone + Display + Ord + 'static> Item for T {}

/// A request to a cache.
#[derive(Clone, Debug)]
pub(crate) enum Command<K, V> {
    Get(K),
    /// Stores the value unless a newer one is there, so that a slow reader who fills the cache
    /// cannot undo a write.
    Set(K, V),
    /// Stores many values at once, to warm the cache.
    Load(Vec<(K, V)>),
    /// A health check, which is answered however busy the cache is.
    Ping,
}

/// A cache's answer.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Answer<V> {
    Hit(V),
    Miss,
    Done,
    /// Its queue is full.
    Busy,
}

impl<K: Item, V: Item> Display for Command<K, V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Get(key) => write!(f, "get {key}"),
            Self::Set(key, value) => write!(f, "set {key} {value}"),
            Self::Load(entries) => write!(f, "load {} keys", entries.len()),
            Self::Ping => f.write_str("ping"),
        }
    }
}

impl<K: Item, V: Item> Message for Command<K, V> {
    fn kind(&self) -> &'static str {
        match self {
            Self::Get(_) => "cache-get",
            Self::Set(..) | Self::Load(_) => "cache-set",
            Self::Ping => "cache-ping",
        }
    }

    fn is_routine(&self) -> bool {
        true
    }
}

impl<K: Item, V: Item> Request for Command<K, V> {
    type Reply = Answer<V>;
}

impl<V: Item> Display for Answer<V> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Hit(value) => write!(f, "hit {value}"),
            Self::Miss => f.write_str("miss"),
            Self::Done => f.write_str("ok"),
            Self::Busy => f.write_str("busy"),
        }
    }
}

impl<V: Item> Message for Answer<V> {
    fn kind(&self) -> &'static str {
        "cache-reply"
    }

    fn is_routine(&self) -> bool {
        true
    }
}

/// Declares a cache's messages.
pub(crate) fn declare(about: &mut About) {
    about
        .message("cache-get", "Asks a cache for a key.")
        .message("cache-set", "Stores values in a cache.")
        .message("cache-ping", "Asks whether a cache is alive.")
        .message("cache-reply", "A cache's answer.");
}

/// Runs a cache. With no `capacity` it answers everything at once.
pub(crate) async fn serve<K: Item, V: Item>(node: Node, mut capacity: Option<Capacity>) {
    let mut entries = BTreeMap::<K, V>::new();
    loop {
        let Received { body, reply_to, .. } = node.receive::<Command<K, V>>().await;
        let wait = match (&body, &mut capacity) {
            (Command::Get(_) | Command::Set(..), Some(capacity)) => capacity.admit(node).await,
            _ => Some(Time::ZERO),
        };
        let Some(wait) = wait else {
            node.send(reply_to, Answer::<V>::Busy);
            continue;
        };
        let mut store = |(key, value): (K, V)| {
            if entries.get(&key).is_none_or(|held| *held < value) {
                entries.insert(key, value);
            }
        };
        let answer = match body {
            Command::Get(key) => entries.get(&key).cloned().map_or(Answer::Miss, Answer::Hit),
            Command::Set(key, value) => {
                store((key, value));
                Answer::Done
            }
            Command::Load(batch) => {
                batch.into_iter().for_each(store);
                Answer::Done
            }
            Command::Ping => Answer::Done,
        };
        node.show("keys", entries.len());
        Capacity::answer_after(node, wait, reply_to, answer);
    }
}
