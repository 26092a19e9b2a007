//! Where a service's own front end meets ZAB, on one server.
//!
//! ZooKeeper's clients talk to any server. That server passes their writes to the leader, and
//! says in its answers to pings whose sessions it has heard from.

use crate::prelude::*;
use std::{
    cell::{Cell, RefCell},
    collections::{BTreeMap, VecDeque},
};

pub(crate) struct Port<C> {
    is_serving: Cell<bool>,
    /// How many times the server has stopped serving.
    outages: Cell<u64>,
    commands: RefCell<VecDeque<C>>,
    /// When each session was last heard from, by the monotonic clock.
    touched: RefCell<BTreeMap<u64, Time>>,
    command_added: Signal,
    stopped: Signal,
}

impl<C> Default for Port<C> {
    fn default() -> Self {
        Self {
            is_serving: Cell::new(false),
            outages: Cell::new(0),
            commands: RefCell::default(),
            touched: RefCell::default(),
            command_added: Signal::default(),
            stopped: Signal::default(),
        }
    }
}

impl<C> Port<C> {
    /// Whether this server leads a majority, or is up to date with a leader, as far as it knows.
    pub fn is_serving(&self) -> bool {
        self.is_serving.get()
    }

    /// Waits until the server has stopped serving more often than `known`, and gives that count.
    pub async fn outage(&self, known: u64) -> u64 {
        self.stopped.until(|| Some(self.outages.get()).filter(|&count| count > known)).await
    }

    /// Sends `command` towards the log. If it gets lost, an outage follows.
    pub fn submit(&self, command: C) {
        self.commands.borrow_mut().push_back(command);
        self.command_added.notify();
    }

    pub fn touch(&self, session: u64, now: Time) {
        self.touched.borrow_mut().insert(session, now);
    }

    /// The sessions touched since the last call. On a leader, that includes the followers' ones.
    pub fn take_touched(&self) -> BTreeMap<u64, Time> {
        self.touched.take()
    }

    pub(super) async fn submitted(&self) -> C {
        self.command_added.until(|| self.commands.borrow_mut().pop_front()).await
    }

    pub(super) fn set_serving(&self, is_serving: bool) {
        if self.is_serving.replace(is_serving) && !is_serving {
            self.commands.take();
            self.touched.take();
            self.outages.update(|count| count + 1);
            self.stopped.notify();
        }
    }
}
