//! Redis's data and the commands on it, as a function of the time that it is told.
//!
//! After Redis's `src/db.c`, `src/t_string.c`, `src/t_hash.c` and `src/expire.c`.

use super::{Command, Error, Reply};
use crate::{checks::exclusion::Key, prelude::NodeId};
use std::{cmp::Reverse, collections::BTreeMap, rc::Rc};

#[derive(Clone, Debug)]
pub(super) enum Value {
    String(Rc<str>),
    /// Fields and their counts.
    Hash(Vec<(Rc<str>, i64)>),
    /// A fair lock's waiters, in order of arrival.
    Queue(Vec<Waiter>),
}

#[derive(Clone, Debug)]
pub(super) struct Waiter {
    pub owner: Rc<str>,
    pub client: NodeId,
    /// When it loses its place.
    pub timeout: i64,
}

#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub value: Value,
    /// A clock reading in milliseconds, not a length: this is why a clock's step moves an expiry.
    pub deadline: Option<i64>,
    /// Who created or last SET it. Redis does not know: this is for checkers and pictures.
    pub holder: NodeId,
}

impl Entry {
    /// A lock's holder, which says more than its random value, or else the value.
    pub(super) fn shown(&self, key: &str) -> String {
        match &self.value {
            Value::String(text) if Key::named(key).is_none() => text.to_string(),
            Value::Queue(waiters) => format!("{} waiting", waiters.len()),
            _ => self.holder.to_string(),
        }
    }
}

/// Keys and what has become of them, to be applied all or none: the unit of the append-only file
/// and of replication.
pub(super) type Batch = Rc<[(Rc<str>, Option<Entry>)]>;

/// One write to one key.
pub(super) struct Change {
    pub key: Rc<str>,
    pub entry: Option<Entry>,
    pub former_holder: Option<NodeId>,
    pub is_expiry: bool,
}

/// One server's data, as a [`Script`](super::Script) sees it.
pub struct Keyspace {
    entries: BTreeMap<Rc<str>, Entry>,
    /// The clock in milliseconds. It stands still during a command or a script.
    pub(super) now: i64,
    /// Whose command is running.
    pub(super) caller: NodeId,
    /// What has been written since the server last took these.
    pub(super) changes: Vec<Change>,
    /// The waiter that a script has told of a release.
    pub(super) published: Option<NodeId>,
    /// For pictures: the last lock that the command has found taken, and whose it is.
    pub(super) met: Option<(Key, NodeId)>,
}

impl Keyspace {
    pub(super) fn new(server: NodeId) -> Self {
        Self {
            entries: BTreeMap::new(),
            now: 0,
            caller: server,
            changes: Vec::new(),
            published: None,
            met: None,
        }
    }

    pub(super) fn execute(&mut self, now: i64, caller: NodeId, command: Command) -> Reply {
        (self.now, self.caller, self.met) = (now, caller, None);
        let reply = match command {
            Command::Eval(script) => script.run(self),
            command => self.call(command),
        };
        reply.unwrap_or_else(Reply::Error)
    }

    /// What Lua knows as `redis.call`.
    pub fn call(&mut self, command: Command) -> Result<Reply, Error> {
        let flag = |is_so: bool| Reply::Integer(is_so.into());
        let now = self.now;
        Ok(match command {
            Command::Set { key, value, nx, px } => match self.set(key, value, nx, px)? {
                true => Reply::Ok,
                false => Reply::Nil,
            },
            Command::SetNx(key, value) => flag(self.set(key, value, true, None)?),
            Command::Get(key) => self.string(&key)?.map_or(Reply::Nil, Reply::Bulk),
            Command::Del(key) => flag(self.find(&key).is_some() && self.write(key, None)),
            Command::Exists(key) => flag(self.find(&key).is_some()),
            Command::PExpire(key, millis) => {
                let deadline = now.checked_add(millis).ok_or(Error::InvalidExpiry("pexpire"))?;
                let Some(entry) = self.find(&key) else { return Ok(flag(false)) };
                let entry = Entry { deadline: Some(deadline), ..entry.clone() };
                flag(self.write(key, (deadline > now).then_some(entry)))
            }
            Command::PTtl(key) => Reply::Integer(match self.find(&key) {
                Some(entry) => entry.deadline.map_or(-1, |deadline| deadline - now),
                None => -2,
            }),
            Command::Incr(key) => {
                let text = self.string(&key)?.unwrap_or_else(|| "0".into());
                // Redis takes neither "+1" nor "01" for a number.
                let old = text.parse().ok().filter(|number: &i64| number.to_string() == *text);
                let new = old.ok_or(Error::NotAnInteger)?.checked_add(1).ok_or(Error::Overflow)?;
                self.update(key, Value::String(new.to_string().into()));
                Reply::Integer(new)
            }
            Command::HIncrBy { key, field, by } => {
                let mut fields = self.hash(&key)?.to_vec();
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
                flag(self.hash(&key)?.iter().any(|(name, _)| *name == field))
            }
            Command::Eval(_) => return Err(Error::NotInScript),
            // Data alone has no replicas. A server that has some answers this itself.
            Command::Wait { .. } | Command::CountReplicas => Reply::Integer(0),
        })
    }

    /// False if the key exists and `nx` keeps it.
    fn set(
        &mut self,
        key: Rc<str>,
        value: Rc<str>,
        nx: bool,
        px: Option<i64>,
    ) -> Result<bool, Error> {
        let deadline = |px: i64| self.now.checked_add(px).filter(|_| px > 0);
        let deadline = px.map(|px| deadline(px).ok_or(Error::InvalidExpiry("set"))).transpose()?;
        let is_refused = self.find(&key).is_some() && nx;
        if !is_refused {
            let (value, holder) = (Value::String(value), self.caller);
            self.write(key, Some(Entry { value, deadline, holder }));
        }
        Ok(!is_refused)
    }

    /// Looks a key up, and deletes it if its deadline has passed.
    pub(super) fn find(&mut self, key: &str) -> Option<&Entry> {
        if self.entries.get(key)?.deadline.is_some_and(|deadline| deadline < self.now) {
            let (key, Entry { holder, .. }) = self.entries.remove_entry(key)?;
            let former_holder = Some(holder);
            self.changes.push(Change { key, entry: None, former_holder, is_expiry: true });
        }
        let entry = self.entries.get(key)?;
        self.met = Key::named(key).map(|lock| (lock, entry.holder)).or(self.met);
        Some(entry)
    }

    /// The first few keys in words, unless there are none.
    pub(super) fn summary(&self) -> Option<String> {
        let keys = self.shown().take(3).map(|(key, value)| format!("{key} = {value}"));
        (!self.entries.is_empty()).then(|| Vec::from_iter(keys).join(", "))
    }

    /// For pictures: each key, and what [`Entry::shown`] says of it.
    pub(super) fn shown(&self) -> impl Iterator<Item = (&str, String)> {
        self.entries.iter().map(|(key, entry)| (&**key, entry.shown(key)))
    }

    fn string(&mut self, key: &str) -> Result<Option<Rc<str>>, Error> {
        match self.find(key).map(|entry| &entry.value) {
            None => Ok(None),
            Some(Value::String(text)) => Ok(Some(text.clone())),
            Some(_) => Err(Error::WrongType),
        }
    }

    fn hash(&mut self, key: &str) -> Result<&[(Rc<str>, i64)], Error> {
        match self.find(key).map(|entry| &entry.value) {
            None => Ok(&[]),
            Some(Value::Hash(fields)) => Ok(fields),
            Some(_) => Err(Error::WrongType),
        }
    }

    /// Changes a value, and keeps its deadline.
    pub(super) fn update(&mut self, key: Rc<str>, value: Value) {
        let old = self.entries.get(&key);
        let (deadline, holder) = old.map_or((None, self.caller), |it| (it.deadline, it.holder));
        self.write(key, Some(Entry { value, deadline, holder }));
    }

    /// Sets or deletes a key. True if it was there.
    fn write(&mut self, key: Rc<str>, entry: Option<Entry>) -> bool {
        let former_holder = self.apply(&key, entry.clone()).map(|former| former.holder);
        self.changes.push(Change { key, entry, former_holder, is_expiry: false });
        former_holder.is_some()
    }

    /// Repeats a write that was made elsewhere or earlier, and gives what the key held.
    pub(super) fn apply(&mut self, key: &Rc<str>, entry: Option<Entry>) -> Option<Entry> {
        match entry {
            Some(entry) => self.entries.insert(key.clone(), entry),
            None => self.entries.remove(key),
        }
    }

    /// Deletes the keys whose deadline has passed, and gives the earliest deadline that is left.
    pub(super) fn expire(&mut self, now: i64) -> Option<i64> {
        self.now = now;
        self.snapshot().iter().filter_map(|(key, _)| self.find(key)?.deadline).min()
    }

    /// Redis promises no order. Digests depend on this one: `lock:10`, `lock:9`, `lock`.
    pub(super) fn snapshot(&self) -> Batch {
        let mut all = Vec::from_iter(self.entries.clone());
        all.sort_by_key(|(key, _)| Reverse((key.len(), key.clone())));
        all.into_iter().map(|(key, entry)| (key, Some(entry))).collect()
    }
}
