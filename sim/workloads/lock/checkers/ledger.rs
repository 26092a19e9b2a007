//! `no-lost-update`, `no-oversell` and `runs-once`, from a ledger of the writes that the store has
//! answered for. The ledger compares values and counts sales. It outlives the store's disk, and
//! never looks at the store's versions or tokens.

use crate::{
    checks::exclusion::Key,
    prelude::*,
    workloads::lock::{
        events::{Applied, Read, at},
        store::{self, Durable, Write},
    },
};
use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Arguments,
};

#[derive(Clone, Copy)]
struct Entry {
    key: Key,
    writer: NodeId,
    write: Write,
    time: Time,
}

/// All that has been written to one key.
#[derive(Default)]
struct Account {
    last: Option<Entry>,
    /// A write is one sale, whatever count it leaves behind and however often it is sent.
    write_ids: BTreeSet<u64>,
    /// The write that first did each job.
    jobs: BTreeMap<u64, Entry>,
}

pub(super) struct Ledger {
    store: NodeId,
    stock: Option<u64>,
    accounts: BTreeMap<Key, Account>,
    /// The write that the next `store.applied` tells of.
    arriving: Option<Write>,
    /// A write that is applied and not yet synced. Nobody has heard of it, so it may still vanish.
    unsynced: Option<Entry>,
    /// What the store's disk holds at the end.
    on_disk: BTreeMap<Key, u64>,
    last_write: Time,
    longest_gap: Time,
}

impl Ledger {
    pub fn new(store: NodeId, stock: Option<u64>) -> Self {
        Self {
            store,
            stock,
            accounts: BTreeMap::new(),
            arriving: None,
            unsynced: None,
            on_disk: BTreeMap::new(),
            last_write: Time::ZERO,
            longest_gap: Time::ZERO,
        }
    }

    fn judge_write(&mut self, entry: Entry, judge: &mut Judge) {
        let Entry { key, writer, write: Write { id, value, read, once }, time } = entry;
        let (account, place, nodes) =
            (self.accounts.entry(key).or_default(), at(key), [writer, self.store]);
        // A store that has lost its disk takes a retry for a new write. The writer meant one.
        self.unsynced = (!account.write_ids.contains(&id)).then_some(entry);
        if self.unsynced.is_none() {
            return;
        }

        let store = self.store;
        let violated =
            |judge: &mut Judge, invariant, earlier: Option<Entry>, summary: Arguments| {
                judge.about("key", key).cite::<Read>(writer, time).cite::<Applied>(store, time);
                earlier.iter().for_each(|earlier| _ = judge.cite::<Applied>(store, earlier.time));
                judge.violated(invariant, &nodes, summary);
            };
        judge.tested("no-lost-update");
        if let Some(last) = account.last.filter(|last| last.write.value != read.value) {
            let summary = format_args!(
                "{writer} writes {value}{place} over {}'s {}, which it never read",
                last.writer, last.write.value
            );
            violated(judge, "no-lost-update", Some(last), summary);
        }
        if let Some(stock) = self.stock {
            judge.tested("no-oversell");
            let sale = account.write_ids.len() as u64 + 1;
            if sale > stock {
                let summary =
                    format_args!("{writer} makes sale {sale}{place} from a stock of {stock}");
                violated(judge, "no-oversell", account.last, summary);
            }
        }
        if once {
            judge.tested("runs-once");
            if let Some(&first) = account.jobs.get(&value) {
                let summary =
                    format_args!("{writer} does job {value}{place}, as {} has", first.writer);
                violated(judge, "runs-once", Some(first), summary);
            }
        }
    }

    fn book(&mut self, entry: Entry, judge: &mut Judge) {
        let account = self.accounts.entry(entry.key).or_default();
        account.last = Some(entry);
        account.write_ids.insert(entry.write.id);
        if entry.write.once {
            account.jobs.entry(entry.write.value).or_insert(entry);
        }
        judge.measure("writes", 1.0);
        self.end_gap(entry.time.min(judge.duration()));
    }

    fn end_gap(&mut self, time: Time) {
        self.longest_gap = self.longest_gap.max(time - self.last_write);
        self.last_write = time;
    }

    /// A write can be lost with no later one to show it.
    fn judge_disk(&self, judge: &mut Judge) {
        for Entry { key, writer, write, time } in self.accounts.values().filter_map(|it| it.last) {
            let found = self.on_disk.get(&key).copied().unwrap_or_default();
            let is_newer = self.unsynced.is_some_and(|it| (it.key, it.write.value) == (key, found));
            if found != write.value && !is_newer {
                let (value, place) = (write.value, at(key));
                let summary =
                    format_args!("the store has lost {writer}'s {value}{place}, and holds {found}");
                judge.about("key", key).cite::<Applied>(self.store, time);
                judge.violated("no-lost-update", &[self.store, writer], summary);
            }
        }
    }
}

impl Checker for Ledger {
    fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
        if seen.node != self.store {
            return;
        }
        if let Some(&write) = seen.get() {
            self.arriving = Some(write);
        } else if let Some(&Applied { key, writer, .. }) = seen.get()
            && let Some(write) = self.arriving.take()
        {
            self.judge_write(Entry { key, writer, write, time: seen.time }, judge);
        } else if let Some(&Durable(key, id)) = seen.get()
            && let Some(entry) = self.unsynced.take_if(|it| (it.key, it.write.id) == (key, id))
        {
            self.book(entry, judge);
        }
    }

    fn inspect(&mut self, disks: &Disks) {
        self.on_disk = store::values_on_disk(disks, self.store);
    }

    fn finish(&mut self, judge: &mut Judge) {
        self.judge_disk(judge);
        self.end_gap(judge.duration());
        judge.measure("longest_gap", self.longest_gap.as_secs());
    }
}
