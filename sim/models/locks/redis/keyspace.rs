//! Redis's data and the commands on it, as a function of the time that it is told.
//!
//! After Redis's `src/db.c`, `src/t_string.c`, `src/t_hash.c` and `src/expire.c`.

use super::{Command, Error, Owner, Reply, Word};
use crate::prelude::NodeId;
use std::rc::Rc;

#[derive(Clone, Debug)]
pub(super) enum Value {
    String(Word),
    /// Fields and their counts.
    Hash(Vec<(Word, i64)>),
    /// Waiters in order of arrival, each with the time at which it loses its place.
    Queue(Vec<(Owner, i64)>),
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub value: Value,
    /// A clock reading in milliseconds, not a length: this is why a clock's step moves an expiry.
    pub deadline: Option<i64>,
}

impl Entry {
    /// The client whose name is in the value.
    pub fn holder(&self) -> Option<NodeId> {
        let word = match &self.value {
            Value::String(word) => word,
            Value::Hash(fields) => &fields.first()?.0,
            Value::Queue(_) => return None,
        };
        if let Word::Owner(owner) = word { Some(owner.client) } else { None }
    }
}

/// Keys and what has become of them, to be applied all or none: the unit of the append-only file
/// and of replication.
pub(super) type Batch = Rc<[(Word, Option<Entry>)]>;

/// One write to one key.
pub(super) struct Change {
    pub key: Word,
    pub entry: Option<Entry>,
    pub former_holder: Option<NodeId>,
    pub is_expiry: bool,
}

/// Quicker than comparing words of any shape.
fn is_same_lock(one: Word, other: Word) -> bool {
    matches!((one, other), (Word::Lock(one), Word::Lock(other)) if one == other)
}

#[derive(Default)]
pub(super) struct Keyspace {
    /// A lock server holds few, for which a list is quicker than a tree. They are in falling order,
    /// so that locks, which come and go, lie behind the counters, which stay.
    entries: Vec<(Word, Entry)>,
    /// The clock in milliseconds. It stands still during a command or a script.
    pub now: i64,
    /// What has been written since the server last took these.
    pub changes: Vec<Change>,
    /// The waiter that a script has told of a release.
    pub published: Option<Owner>,
}

impl Keyspace {
    pub fn execute(&mut self, now: i64, command: Command) -> Reply {
        self.now = now;
        let reply = match command {
            Command::Eval(script) => script.run(self),
            command => self.call(command),
        };
        reply.unwrap_or_else(Reply::Error)
    }

    /// What a script knows as `redis.call`.
    pub fn call(&mut self, command: Command) -> Result<Reply, Error> {
        let flag = |is_so: bool| Reply::Integer(is_so.into());
        let now = self.now;
        Ok(match command {
            Command::Set { key, value, nx, px } => {
                if self.set(key, value, nx, px)? {
                    Reply::Ok
                } else {
                    Reply::Nil
                }
            }
            Command::SetNx(key, value) => flag(self.set(key, value, true, None)?),
            Command::Get(key) => self.string(key)?.map_or(Reply::Nil, Reply::Bulk),
            Command::Del(key) => flag(self.find(key).is_some() && self.write(key, None)),
            Command::Exists(key) => flag(self.find(key).is_some()),
            Command::PExpire(key, millis) => {
                let deadline = now.checked_add(millis).ok_or(Error::InvalidExpiry("pexpire"))?;
                let Some(entry) = self.find(key) else { return Ok(flag(false)) };
                let entry = Entry { value: entry.value.clone(), deadline: Some(deadline) };
                flag(self.write(key, (deadline > now).then_some(entry)))
            }
            Command::PTtl(key) => Reply::Integer(self.time_to_live(key)),
            Command::Incr(key) => {
                let Word::Number(old) = self.string(key)?.unwrap_or(Word::Number(0)) else {
                    return Err(Error::NotAnInteger);
                };
                let new = old.checked_add(1).ok_or(Error::Overflow)?;
                self.update(key, Value::String(Word::Number(new)));
                Reply::Integer(new)
            }
            Command::HIncrBy { key, field, by } => {
                let mut fields = self.hash(key)?.to_vec();
                let at = fields.iter().position(|(name, _)| *name == field).unwrap_or_else(|| {
                    fields.push((field, 0));
                    fields.len() - 1
                });
                let new = fields[at].1.checked_add(by).ok_or(Error::Overflow)?;
                fields[at].1 = new;
                self.update(key, Value::Hash(fields));
                Reply::Integer(new)
            }
            Command::HExists { key, field } => {
                flag(self.hash(key)?.iter().any(|(name, _)| *name == field))
            }
            Command::Eval(_) => unreachable!("no script runs a script"),
            // Data alone has no replicas. A server that has some answers this itself.
            Command::Wait { .. } | Command::CountReplicas => Reply::Integer(0),
        })
    }

    /// False if the key exists and `nx` keeps it.
    fn set(&mut self, key: Word, value: Word, nx: bool, px: Option<i64>) -> Result<bool, Error> {
        let deadline = |px: i64| self.now.checked_add(px).filter(|_| px > 0);
        let deadline = px.map(|px| deadline(px).ok_or(Error::InvalidExpiry("set"))).transpose()?;
        let is_refused = self.find(key).is_some() && nx;
        if !is_refused {
            self.write(key, Some(Entry { value: Value::String(value), deadline }));
        }
        Ok(!is_refused)
    }

    /// Where the key is, or else where it belongs.
    fn place(&self, key: Word) -> Result<usize, usize> {
        match &self.entries[..] {
            [] => Err(0),
            [others @ .., (last, _)] if is_same_lock(*last, key) => Ok(others.len()),
            entries => entries.binary_search_by(|(other, _)| key.cmp(other)),
        }
    }

    /// Looks a key up, and deletes it if its deadline has passed.
    pub fn find(&mut self, key: Word) -> Option<&Entry> {
        let place = self.place(key).ok()?;
        if self.entries[place].1.deadline.is_some_and(|deadline| deadline < self.now) {
            self.expire_at(place);
            return None;
        }
        Some(&self.entries[place].1)
    }

    #[cold]
    fn expire_at(&mut self, place: usize) {
        let (key, entry) = self.entries.remove(place);
        let former_holder = entry.holder();
        self.changes.push(Change { key, entry: None, former_holder, is_expiry: true });
    }

    /// Milliseconds left: −1 if the key never expires, and −2 if there is no such key.
    fn time_to_live(&mut self, key: Word) -> i64 {
        let now = self.now;
        self.find(key).map_or(-2, |entry| entry.deadline.map_or(-1, |deadline| deadline - now))
    }

    fn string(&mut self, key: Word) -> Result<Option<Word>, Error> {
        match self.find(key).map(|entry| &entry.value) {
            None => Ok(None),
            Some(Value::String(word)) => Ok(Some(*word)),
            Some(_) => Err(Error::WrongType),
        }
    }

    fn hash(&mut self, key: Word) -> Result<&[(Word, i64)], Error> {
        match self.find(key).map(|entry| &entry.value) {
            None => Ok(&[]),
            Some(Value::Hash(fields)) => Ok(fields),
            Some(_) => Err(Error::WrongType),
        }
    }

    /// Changes a value, and keeps its deadline.
    pub fn update(&mut self, key: Word, value: Value) {
        let deadline = self.place(key).ok().and_then(|place| self.entries[place].1.deadline);
        self.write(key, Some(Entry { value, deadline }));
    }

    /// Sets or deletes a key. True if it was there.
    fn write(&mut self, key: Word, entry: Option<Entry>) -> bool {
        let former = self.apply(key, entry.clone());
        let former_holder = former.as_ref().and_then(Entry::holder);
        self.changes.push(Change { key, entry, former_holder, is_expiry: false });
        former.is_some()
    }

    /// Repeats a write that was made elsewhere or earlier, and gives what the key held.
    pub fn apply(&mut self, key: Word, entry: Option<Entry>) -> Option<Entry> {
        match (self.place(key), entry) {
            (Ok(place), Some(entry)) => Some(std::mem::replace(&mut self.entries[place].1, entry)),
            (Ok(place), None) if place + 1 == self.entries.len() => Some(self.entries.pop()?.1),
            (Ok(place), None) => Some(self.entries.remove(place).1),
            (Err(place), entry) => {
                entry.into_iter().for_each(|entry| self.entries.insert(place, (key, entry)));
                None
            }
        }
    }

    /// Deletes the keys whose deadline has passed, and gives the earliest deadline that is left.
    pub fn expire(&mut self, now: i64) -> Option<i64> {
        self.now = now;
        let keys: Vec<_> = self.entries.iter().map(|(key, _)| *key).collect();
        keys.into_iter().filter_map(|key| self.find(key)?.deadline).min()
    }

    pub fn snapshot(&self) -> Batch {
        self.entries.iter().map(|(key, entry)| (*key, Some(entry.clone()))).collect()
    }
}
