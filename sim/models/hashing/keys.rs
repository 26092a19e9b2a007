//! The keys that `cache-ring` stores, and their values.

use crate::systems::cache::placement::Hashed;
use std::{cell::RefCell, fmt};

thread_local! {
    /// The hashes of `art-0` onwards. Every seed has the same keys, and MD5 would be most of its cost.
    static HASHES: RefCell<Vec<Hashed>> = const { RefCell::new(Vec::new()) };
}

/// `art-7`, or a copy of it under a suffix, such as `art-7#2`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Key {
    pub item: usize,
    /// Zero for the key itself.
    pub copy: usize,
}

impl Key {
    pub fn of(item: usize) -> Self {
        Self { item, copy: 0 }
    }

    pub fn hashed(self) -> Hashed {
        if self.copy > 0 {
            return Hashed::of(&self.to_string());
        }
        HASHES.with_borrow_mut(|hashes| {
            while hashes.len() <= self.item {
                hashes.push(Hashed::of(&Self::of(hashes.len()).to_string()));
            }
            hashes[self.item]
        })
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self.copy {
            0 => write!(f, "art-{}", self.item),
            copy => write!(f, "art-{}#{copy}", self.item),
        }
    }
}

/// How many times the database thinks that an item has been written.
pub(super) type Version = u64;

/// What a write stores. No two writes store the same, and every item starts with 0.
pub(super) type Content = u64;

/// What the database and the caches hold for an item. They compare values by version first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Value {
    pub version: Version,
    pub content: Content,
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.version.fmt(f)
    }
}
