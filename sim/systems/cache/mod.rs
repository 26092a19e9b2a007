//! A cache server, for any model that needs one. It keeps everything in memory.

pub(crate) mod capacity;
pub(crate) mod placement;
pub(crate) mod slots;

use crate::prelude::*;
use capacity::Capacity;
use std::{collections::BTreeMap, fmt::Display};

/// What a cache can use as a key or hold as a value. A newer value must compare as greater.
pub(crate) trait Item: Clone + Display + Ord + 'static {}

impl<T: Clone + Display + Ord + 'static> Item for T {}

messages! {
    const MESSAGES;
    /// A request to a cache.
    #[derive(Debug)]
    pub(crate) enum Command<K: Item, V: Item> -> Answer<V> {
        /// Asks a cache for a key.
        "cache-get" Get(key: K) => ("get {key}") routine;
        /// Stores values in a cache.
        "cache-set" Set(key: K, value: V) => ("set {key} {value}") routine;
        /// Stores many values at once, to warm the cache.
        "cache-set" Load(entries: Vec<(K, V)>) => ("load {} keys", entries.len()) routine;
        /// Asks whether a cache is alive.
        "cache-ping" Ping => ("ping") routine;
    }
    /// A cache's answer.
    #[derive(Debug, PartialEq)]
    "cache-reply" pub(crate) enum Answer<V: Item> {
        Hit(value: V) => ("hit {value}") routine;
        Miss => ("miss") routine;
        Done => ("ok") routine;
        /// Its queue is full.
        Busy => ("busy") routine;
    }
}

/// Declares a cache's messages.
pub(crate) fn declare(about: &mut About) {
    about.messages(MESSAGES);
}

/// Runs a cache. With no `capacity` it answers everything at once.
pub(crate) async fn serve<K: Item, V: Item>(node: Node, mut capacity: Option<Capacity<K>>) {
    let mut entries = BTreeMap::<K, V>::new();
    loop {
        let Received { body, reply_to, .. } = node.receive::<Command<K, V>>().await;
        let wait = match (&body, &mut capacity) {
            (Command::Get(key) | Command::Set(key, _), Some(capacity)) => {
                capacity.admit(node, key.clone()).await
            }
            _ => Some(Time::ZERO),
        };
        let Some(wait) = wait else {
            node.send(reply_to, Answer::<V>::Busy);
            continue;
        };
        // A slow reader who fills the cache must not undo a write.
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
        capacity::answer_after(node, wait, reply_to, answer);
    }
}
