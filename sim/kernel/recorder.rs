//! Writes the trace, if the run has one.

use super::{
    Bar, NodeId, Time,
    trace::{Interval, Record, Trace, What},
    truth::Truth,
    window::Window,
};
use std::{cell::RefCell, rc::Rc};

/// Without a trace it does nothing, and calls none of the closures that it is given.
#[derive(Clone)]
pub(super) struct Recorder(Option<Rc<Recording>>);

struct Recording {
    truth: Rc<Truth>,
    trace: RefCell<Trace>,
    /// For each node, its open intervals.
    open: RefCell<Vec<Vec<usize>>>,
}

impl Recorder {
    pub fn new(truth: &Rc<Truth>, nodes: &[String], window: Option<Window>) -> Self {
        Self(window.map(|window| {
            let trace = Trace { nodes: nodes.to_vec(), window, ..Trace::default() };
            let open = vec![Vec::new(); nodes.len()];
            Rc::new(Recording { truth: truth.clone(), trace: trace.into(), open: open.into() })
        }))
    }

    /// Calls `write` with the trace and true time.
    pub fn write<T>(&self, write: impl FnOnce(&mut Trace, Time) -> T) -> Option<T> {
        let Recording { truth, trace, .. } = self.0.as_deref()?;
        Some(write(&mut trace.borrow_mut(), truth.now.get()))
    }

    /// Appends a record, and gives its index.
    pub fn record(
        &self,
        node: Option<NodeId>,
        cause: Option<usize>,
        what: impl FnOnce() -> What,
    ) -> Option<usize> {
        let node = node.map(NodeId::index);
        self.write(|trace, time| trace.add(|| Record { time, node, cause, what: what() }))?
    }

    /// Ends the node's interval with this key, and starts the next unless that says the same.
    pub fn set_interval(
        &self,
        node: NodeId,
        describe: impl FnOnce() -> (String, Option<(Bar, String)>),
    ) {
        let Some(Recording { truth, trace, open }) = self.0.as_deref() else { return };
        let (trace, open) = (&mut *trace.borrow_mut(), &mut open.borrow_mut()[node.index()]);
        let (now, (key, next)) = (truth.now.get(), describe());
        if let Some(at) = open.iter().position(|&index| trace.intervals[index].key == key) {
            let last = &mut trace.intervals[open[at]];
            if next.as_ref().is_some_and(|(bar, label)| (bar, label) == (&last.bar, &last.label)) {
                return;
            }
            last.end = Some(now);
            open.remove(at);
        }
        if let Some((bar, label)) = next.filter(|_| !trace.window.has_closed()) {
            open.push(trace.intervals.len());
            let node = node.index();
            trace.intervals.push(Interval { node, bar, key, label, start: now, end: None });
        }
    }

    pub fn end_intervals(&self, node: NodeId) {
        let Some(Recording { truth, trace, open }) = self.0.as_deref() else { return };
        for index in open.borrow_mut()[node.index()].drain(..) {
            trace.borrow_mut().intervals[index].end = Some(truth.now.get());
        }
    }

    pub fn end_stretch(&self) {
        let Some(Recording { truth, trace, open }) = self.0.as_deref() else { return };
        trace.borrow_mut().end_stretch(truth.now.get(), &mut open.borrow_mut());
    }

    pub fn finish(self) -> Option<Trace> {
        let mut trace = self.0?.trace.take();
        trace.violations.sort_by_key(|violation| violation.time);
        Some(trace)
    }
}
