//! The nodes of a run, the program that each boots, and the checkers that watch them.

use super::{Checker, Judge, Node, Seen, wire::SharedWire};
use serde::{Serialize, Serializer};
use std::{cell::RefCell, fmt, iter::Map, ops::Range, pin::Pin, rc::Rc};

thread_local! {
    /// The current run's node names, so that a [`NodeId`] can be displayed anywhere.
    pub(super) static NAMES: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// A node's address. It displays as the node's name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct NodeId(pub(super) u32);

impl NodeId {
    /// Its place among all nodes, from 0, in the order in which the model added them.
    pub fn index(self) -> usize {
        self.0 as usize
    }

    pub(crate) fn is_named(self, name: &str) -> bool {
        NAMES.with_borrow(|names| names.get(self.index()).is_some_and(|own| own == name))
    }

    /// The node at that place.
    pub(crate) fn at(index: usize) -> Self {
        Self(index as u32)
    }
}

impl fmt::Display for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        NAMES.with_borrow(|names| match names.get(self.index()) {
            Some(name) => f.pad(name),
            None => write!(f, "#{}", self.0),
        })
    }
}

impl fmt::Debug for NodeId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Serialize for NodeId {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

/// The nodes `NAME-1` to `NAME-N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Group {
    first: u32,
    len: u32,
}

impl Group {
    /// How many there are.
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there are none.
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The smallest number that is more than half of them.
    pub fn majority(self) -> usize {
        self.len() / 2 + 1
    }

    /// The member at `position`, from 0. Panics if there is none.
    pub fn get(self, position: usize) -> NodeId {
        assert!(position < self.len(), "a group of {} has no position {position}", self.len);
        NodeId(self.first + position as u32)
    }

    /// Where `node` stands among the members, from 0.
    pub fn position(self, node: NodeId) -> Option<usize> {
        node.0.checked_sub(self.first).filter(|&at| at < self.len).map(|at| at as usize)
    }

    /// The members, in order.
    pub fn iter(self) -> impl DoubleEndedIterator<Item = NodeId> + ExactSizeIterator + Clone {
        (self.first..self.first + self.len).map(NodeId)
    }

    /// The members other than `node`, in order.
    pub fn except(self, node: NodeId) -> impl Iterator<Item = NodeId> + Clone {
        self.iter().filter(move |&member| member != node)
    }

    /// The first `count` members, and the rest.
    pub fn split_at(self, count: usize) -> (Self, Self) {
        let len = count.min(self.len()) as u32;
        (Self { len, ..self }, Self { first: self.first + len, len: self.len - len })
    }
}

impl IntoIterator for Group {
    type Item = NodeId;
    type IntoIter = Map<Range<u32>, fn(u32) -> NodeId>;

    fn into_iter(self) -> Self::IntoIter {
        (self.first..self.first + self.len).map(NodeId)
    }
}

impl From<NodeId> for Group {
    fn from(node: NodeId) -> Self {
        Self { first: node.0, len: 1 }
    }
}

pub(super) type TaskFuture = Pin<Box<dyn Future<Output = ()>>>;

/// A task that some nodes start whenever they boot.
pub(super) struct Program {
    pub nodes: Group,
    pub task: &'static str,
    pub start: Box<dyn Fn(Node) -> TaskFuture>,
}

/// What a model builds for each run.
#[derive(Default)]
pub struct Cluster {
    pub(super) names: Vec<String>,
    pub(super) programs: Vec<Program>,
    pub(super) checkers: Vec<Box<dyn Checker>>,
    pub(crate) wire: Option<SharedWire>,
}

impl Cluster {
    /// Adds one node. Timelines show nodes in the order in which they were added.
    pub fn node(&mut self, name: impl Into<String>) -> NodeId {
        self.names.push(name.into());
        NodeId::at(self.names.len() - 1)
    }

    /// Adds the nodes `name-1` to `name-count`.
    pub fn group(&mut self, name: &str, count: usize) -> Group {
        let first = self.names.len() as u32;
        self.names.extend((1..=count).map(|number| [name, &number.to_string()].join("-")));
        Group { first, len: count as u32 }
    }

    /// Has each of `nodes` run `program` as the task named `task`, at the start and after every
    /// restart. A node may have several. A crash must lose memory, so `program` should capture
    /// only settings and addresses.
    pub fn run(
        &mut self,
        nodes: impl Into<Group>,
        task: &'static str,
        program: impl AsyncFn(Node) + 'static,
    ) {
        let program = Rc::new(program);
        let boot = move |node: Node| -> TaskFuture {
            let program = program.clone();
            Box::pin(async move { program(node).await })
        };
        self.programs.push(Program { nodes: nodes.into(), task, start: Box::new(boot) });
    }

    /// Adds a checker, which sees every event of the run.
    pub fn check(&mut self, checker: impl Checker) {
        self.checkers.push(Box::new(checker));
    }

    /// Adds a checker that is only [`Checker::observe`].
    pub fn watch(&mut self, observe: impl FnMut(&Seen, &mut Judge) + 'static) {
        struct Watcher<F>(F);
        impl<F: FnMut(&Seen, &mut Judge) + 'static> Checker for Watcher<F> {
            fn observe(&mut self, seen: &Seen, judge: &mut Judge) {
                self.0(seen, judge);
            }
        }
        self.check(Watcher(observe));
    }

    pub(crate) fn tasks(&self) -> impl Iterator<Item = &'static str> {
        self.programs.iter().map(|program| program.task)
    }

    pub(crate) fn into_names(self) -> Vec<String> {
        self.names
    }
}
