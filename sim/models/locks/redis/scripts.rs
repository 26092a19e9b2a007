//! The Lua scripts of lock clients. Redis runs nothing else while a script runs, which is all
//! that makes "check, then act" safe.
//!
//! After Redis's `distributed-locks.md`, and Redisson's `RedissonLock`, `RedissonFairLock` and
//! `RedissonFencedLock`.

use super::{
    Command::{self, *},
    Error, Owner, Reply, Word,
    keyspace::{Keyspace, Value},
};
use crate::models::locks::workload::Key;
use std::fmt;

const NO: Reply = Reply::Integer(0);
const YES: Reply = Reply::Integer(1);

/// A script and its arguments. `lease` and `patience` are in milliseconds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Script {
    /// Deletes the key if it has this value. Gives 1 if it did, else 0.
    CompareDelete { key: Word, value: Word },
    /// Gives the key a new lease if it has this value. Gives 1 if it did, else 0.
    CompareExpire { key: Word, value: Word, lease: i64 },
    /// `SET NX PX`, and `INCR` if that succeeds. Gives the token, or nil.
    SetWithToken { lock: Key, owner: Owner, lease: i64 },
    /// Takes a re-entrant lock: a hash that counts its owner's holds. Gives 1 and the token (0
    /// unless `fenced`), or 0 and how long to wait. With `patience` the lock is fair: the caller
    /// queues, and each waiter has that long to take its turn.
    Enter { lock: Key, owner: Owner, lease: i64, fenced: bool, patience: Option<i64> },
    /// Gives a re-entrant lock a new lease if the caller holds it. Gives 1 if it did, else 0.
    Renew { lock: Key, owner: Owner, lease: i64 },
    /// Counts one hold off. Gives 1 if that frees the lock, 0 if not, and nil to a stranger.
    Leave { lock: Key, owner: Owner, lease: i64 },
}

impl Script {
    /// Its first key. Any others are in the same slot.
    pub(super) fn key(self) -> Word {
        match self {
            Self::CompareDelete { key, .. } | Self::CompareExpire { key, .. } => key,
            Self::SetWithToken { lock, .. }
            | Self::Enter { lock, .. }
            | Self::Renew { lock, .. }
            | Self::Leave { lock, .. } => Word::Lock(lock),
        }
    }

    pub(super) fn run(self, redis: &mut Keyspace) -> Result<Reply, Error> {
        match self {
            Self::CompareDelete { key, value } => {
                let is_ours = redis.call(Get(key))? == Reply::Bulk(value);
                if is_ours { redis.call(Del(key)) } else { Ok(NO) }
            }
            Self::CompareExpire { key, value, lease } => {
                let is_ours = redis.call(Get(key))? == Reply::Bulk(value);
                if is_ours { redis.call(PExpire(key, lease)) } else { Ok(NO) }
            }
            Self::SetWithToken { lock, owner, lease } => {
                let (key, value) = (Word::Lock(lock), Word::Owner(owner));
                match redis.call(Set { key, value, nx: true, px: Some(lease) })? {
                    Reply::Ok => redis.call(Incr(Word::Counter(lock))),
                    refusal => Ok(refusal),
                }
            }
            Self::Enter { lock, owner, lease, fenced, patience } => {
                let key = Word::Lock(lock);
                if !holds(redis, lock, owner)? {
                    let is_free = redis.call(Exists(key))? == NO;
                    let wait = match patience {
                        Some(patience) => take_turn(redis, lock, owner, is_free, patience)?,
                        None if is_free => None,
                        None => Some(number(redis, PTtl(key))?),
                    };
                    if let Some(wait) = wait {
                        return Ok(Reply::Pair(0, wait));
                    }
                }
                redis.call(HIncrBy { key, field: Word::Owner(owner), by: 1 })?;
                redis.call(PExpire(key, lease))?;
                let token = if fenced { number(redis, Incr(Word::Counter(lock)))? } else { 0 };
                Ok(Reply::Pair(1, token))
            }
            Self::Renew { lock, owner, lease } => {
                let is_ours = holds(redis, lock, owner)?;
                if is_ours { redis.call(PExpire(Word::Lock(lock), lease)) } else { Ok(NO) }
            }
            Self::Leave { lock, owner, lease } => {
                let key = Word::Lock(lock);
                if !holds(redis, lock, owner)? {
                    return Ok(Reply::Nil);
                }
                if number(redis, HIncrBy { key, field: Word::Owner(owner), by: -1 })? > 0 {
                    redis.call(PExpire(key, lease))?;
                    return Ok(NO);
                }
                redis.call(Del(key))?;
                redis.published = waiters(redis, lock).first().map(|(next, _)| *next);
                Ok(YES)
            }
        }
    }
}

fn number(redis: &mut Keyspace, command: Command) -> Result<i64, Error> {
    match redis.call(command)? {
        Reply::Integer(number) => Ok(number),
        _ => Err(Error::NotAnInteger),
    }
}

fn holds(redis: &mut Keyspace, lock: Key, owner: Owner) -> Result<bool, Error> {
    Ok(redis.call(HExists { key: Word::Lock(lock), field: Word::Owner(owner) })? == YES)
}

/// A fair lock's queue, without those at its head who have let their turn pass.
fn waiters(redis: &mut Keyspace, lock: Key) -> Vec<(Owner, i64)> {
    let now = redis.now;
    match redis.find(Word::Queue(lock)).map(|entry| &entry.value) {
        Some(Value::Queue(queue)) => {
            queue.iter().copied().skip_while(|&(_, timeout)| timeout <= now).collect()
        }
        _ => Vec::new(),
    }
}

/// None if it is the caller's turn. Otherwise it has a place in the queue, and this is how long
/// it can sleep unless it is woken.
fn take_turn(
    redis: &mut Keyspace,
    lock: Key,
    owner: Owner,
    is_free: bool,
    patience: i64,
) -> Result<Option<i64>, Error> {
    let mut queue = waiters(redis, lock);
    let wait = match queue.first() {
        _ if !is_free => Some(number(redis, PTtl(Word::Lock(lock)))?),
        Some(&(first, timeout)) if first != owner => Some(timeout - redis.now),
        _ => None,
    };
    if let Some(wait) = wait {
        if queue.iter().all(|(waiter, _)| *waiter != owner) {
            let turn = queue.last().map_or(redis.now + wait, |(_, timeout)| *timeout);
            queue.push((owner, turn + patience));
        }
    } else {
        queue.retain(|(waiter, _)| *waiter != owner);
        queue.iter_mut().for_each(|(_, timeout)| *timeout -= patience);
    }
    redis.update(Word::Queue(lock), Value::Queue(queue));
    Ok(wait)
}

impl fmt::Display for Script {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let name = match self {
            Self::CompareDelete { .. } => "compare-delete",
            Self::CompareExpire { .. } | Self::Renew { .. } => "renew",
            Self::SetWithToken { .. } => "set-with-token",
            Self::Enter { .. } => "enter",
            Self::Leave { .. } => "leave",
        };
        write!(f, "{name} {}", self.key())
    }
}
