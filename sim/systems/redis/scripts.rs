//! Scripts, and those that lock clients use. Redis runs nothing else while a script runs, which is
//! all that makes "check, then act" safe.
//!
//! After Redis's `distributed-locks.md`, and Redisson's `RedissonLock`, `RedissonFairLock` and
//! `RedissonFencedLock`.

use super::{
    Command::{self, *},
    Error, Reply,
    keyspace::{Keyspace, Value, Waiter},
};
use crate::prelude::*;
use std::{fmt, rc::Rc};

const NO: Reply = Reply::Integer(0);
const YES: Reply = Reply::Integer(1);

const LOCK: &str = "lock-script";
pub(super) const RENEW: &str = "renew-script";
pub(super) const UNLOCK: &str = "unlock-script";

pub(super) fn declare(about: &mut About) {
    about
        .message(LOCK, "A script that takes a lock.")
        .message(RENEW, "A script that lengthens its caller's lease.")
        .message(UNLOCK, "A script that releases its caller's lock.");
}

type Body = dyn Fn(&mut Keyspace, &Rc<str>) -> Result<Reply, Error>;

/// A Lua script with its arguments, as a Rust closure. Lengths of time are in milliseconds.
#[derive(Clone)]
pub struct Script {
    pub(super) name: &'static str,
    pub(super) kind: &'static str,
    pub(super) key: Rc<str>,
    body: Rc<Body>,
}

impl fmt::Debug for Script {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", self.name, self.key)
    }
}

impl Script {
    /// `body` is given the data and `key`, by which Redis Cluster routes the script. `name` is also
    /// its kind of message, which faults can name once the model [declares](About::message) it.
    pub fn new(
        name: &'static str,
        key: Rc<str>,
        body: impl Fn(&mut Keyspace, &Rc<str>) -> Result<Reply, Error> + 'static,
    ) -> Self {
        Self { name, kind: name, key, body: Rc::new(body) }
    }

    fn of_kind(self, kind: &'static str) -> Self {
        Self { kind, ..self }
    }

    pub(super) fn run(&self, redis: &mut Keyspace) -> Result<Reply, Error> {
        (self.body)(redis, &self.key)
    }

    /// Deletes the key if it has this value. Gives 1 if it did, else 0.
    pub fn compare_delete(key: Rc<str>, value: Rc<str>) -> Self {
        let script = Self::new("compare-delete", key, move |redis, key| {
            if has_value(redis, key, &value)? { redis.call(Del(key.clone())) } else { Ok(NO) }
        });
        script.of_kind(UNLOCK)
    }

    /// Gives the key a new lease if it has this value. Gives 1 if it did, else 0.
    pub fn compare_expire(key: Rc<str>, value: Rc<str>, lease: i64) -> Self {
        let script = Self::new("renew", key, move |redis, key| {
            let is_ours = has_value(redis, key, &value)?;
            if is_ours { redis.call(PExpire(key.clone(), lease)) } else { Ok(NO) }
        });
        script.of_kind(RENEW)
    }

    /// `SET NX PX`, and `INCR` if that succeeds. Gives the token, or nil.
    pub(crate) fn set_with_token(key: Rc<str>, owner: Rc<str>, lease: i64) -> Self {
        let script = Self::new("set-with-token", key, move |redis, key| {
            let set = Set { key: key.clone(), value: owner.clone(), nx: true, px: Some(lease) };
            match redis.call(set)? {
                Reply::Ok => redis.call(Incr(beside(key, "token"))),
                refusal => Ok(refusal),
            }
        });
        script.of_kind(LOCK)
    }

    /// Takes a re-entrant lock: a hash that counts its owner's holds. Gives 1 and the token (0
    /// unless `fenced`), or 0 and how long to wait. With `patience` the lock is fair: the caller
    /// queues, and each waiter has that long to take its turn.
    pub(crate) fn enter(
        key: Rc<str>,
        owner: Rc<str>,
        lease: i64,
        fenced: bool,
        patience: Option<i64>,
    ) -> Self {
        let pair = |numbers: [i64; 2]| Ok(Reply::Array(numbers.map(Reply::Integer).into()));
        let script = Self::new("enter", key, move |redis, key| {
            if !holds(redis, key, &owner)? {
                let is_free = redis.call(Exists(key.clone()))? == NO;
                let wait = match patience {
                    Some(patience) => take_turn(redis, key, &owner, is_free, patience)?,
                    None if is_free => None,
                    None => Some(number(redis, PTtl(key.clone()))?),
                };
                if let Some(wait) = wait {
                    return pair([0, wait]);
                }
            }
            redis.call(HIncrBy { key: key.clone(), field: owner.clone(), by: 1 })?;
            redis.call(PExpire(key.clone(), lease))?;
            pair([1, if fenced { number(redis, Incr(beside(key, "token")))? } else { 0 }])
        });
        script.of_kind(LOCK)
    }

    /// Gives a re-entrant lock a new lease if the caller holds it. Gives 1 if it did, else 0.
    pub(crate) fn renew(key: Rc<str>, owner: Rc<str>, lease: i64) -> Self {
        let script = Self::new("renew", key, move |redis, key| {
            let is_ours = holds(redis, key, &owner)?;
            if is_ours { redis.call(PExpire(key.clone(), lease)) } else { Ok(NO) }
        });
        script.of_kind(RENEW)
    }

    /// Counts one hold off. Gives 1 if that frees the lock, 0 if not, and nil to a stranger.
    pub(crate) fn leave(key: Rc<str>, owner: Rc<str>, lease: i64) -> Self {
        let script = Self::new("leave", key, move |redis, key| {
            if !holds(redis, key, &owner)? {
                return Ok(Reply::Nil);
            }
            if number(redis, HIncrBy { key: key.clone(), field: owner.clone(), by: -1 })? > 0 {
                redis.call(PExpire(key.clone(), lease))?;
                return Ok(NO);
            }
            redis.call(Del(key.clone()))?;
            redis.published = waiters(redis, key).first().map(|next| next.client);
            Ok(YES)
        });
        script.of_kind(UNLOCK)
    }
}

/// Another key of a lock. The hash tag puts it in the lock's slot, where a script can reach it.
pub(super) fn beside(lock: &str, purpose: &str) -> Rc<str> {
    format!("{{{lock}}}:{purpose}").into()
}

fn number(redis: &mut Keyspace, command: Command) -> Result<i64, Error> {
    match redis.call(command)? {
        Reply::Integer(number) => Ok(number),
        _ => Err(Error::NotAnInteger),
    }
}

fn has_value(redis: &mut Keyspace, key: &Rc<str>, value: &Rc<str>) -> Result<bool, Error> {
    Ok(matches!(redis.call(Get(key.clone()))?, Reply::Bulk(held) if held == *value))
}

fn holds(redis: &mut Keyspace, lock: &Rc<str>, owner: &Rc<str>) -> Result<bool, Error> {
    Ok(redis.call(HExists { key: lock.clone(), field: owner.clone() })? == YES)
}

/// A fair lock's queue, without those at its head who have let their turn pass.
fn waiters(redis: &mut Keyspace, lock: &str) -> Vec<Waiter> {
    let now = redis.now;
    match redis.find(&beside(lock, "queue")).map(|entry| &entry.value) {
        Some(Value::Queue(queue)) => {
            queue.iter().skip_while(|waiter| waiter.timeout <= now).cloned().collect()
        }
        _ => Vec::new(),
    }
}

/// None if it is the caller's turn. Otherwise it has a place in the queue, and this is how long
/// it can sleep unless it is woken.
fn take_turn(
    redis: &mut Keyspace,
    lock: &Rc<str>,
    owner: &Rc<str>,
    is_free: bool,
    patience: i64,
) -> Result<Option<i64>, Error> {
    let mut queue = waiters(redis, lock);
    let wait = match queue.first() {
        _ if !is_free => Some(number(redis, PTtl(lock.clone()))?),
        Some(first) if first.owner != *owner => Some(first.timeout - redis.now),
        _ => None,
    };
    if let Some(wait) = wait {
        if queue.iter().all(|waiter| waiter.owner != *owner) {
            let timeout = queue.last().map_or(redis.now + wait, |last| last.timeout) + patience;
            queue.push(Waiter { owner: owner.clone(), client: redis.caller, timeout });
        }
    } else {
        queue.retain(|waiter| waiter.owner != *owner);
        queue.iter_mut().for_each(|waiter| waiter.timeout -= patience);
    }
    redis.update(beside(lock, "queue"), Value::Queue(queue));
    Ok(wait)
}
