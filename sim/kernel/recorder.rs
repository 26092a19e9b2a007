//! Writes the trace, if the run has one.

use super::{
    Bar, NodeId, Time,
    showing::Shown,
    trace::{Interval, Record, Trace, What},
    truth::Truth,
    window::Window,
};
use std::{cell::RefCell, fmt::Display, rc::Rc};

/// Without a trace it does nothing, and calls none of the closures that it is given.
#[derive(Clone)]
pub(super) struct Recorder(Option<Rc<Recording>>);

struct Recording {
    truth: Rc<Truth>,
    trace: RefCell<Trace>,
    shown: RefCell<Vec<Shown>>,
}

impl Recorder {
    pub fn new(truth: &Rc<Truth>, nodes: &[String], window: Option<Window>) -> Self {
        Self(window.map(|window| {
            let trace = Trace { nodes: nodes.to_vec(), window, ..Trace::default() };
            let shown = vec![Shown::default(); nodes.len()].into();
            Rc::new(Recording { truth: truth.clone(), trace: trace.into(), shown })
        }))
    }

    /// Whether anything more will be recorded.
    pub fn is_on(&self) -> bool {
        self.write(|trace, _| !trace.window.has_closed()) == Some(true)
    }

    /// Calls `change` with what the node is showing.
    pub fn shown<T>(&self, node: NodeId, change: impl FnOnce(&mut Shown) -> T) -> Option<T> {
        Some(change(&mut self.0.as_deref()?.shown.borrow_mut()[node.index()]))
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
        let Some(Recording { truth, trace, shown }) = self.0.as_deref() else { return };
        let (trace, open) = (&mut *trace.borrow_mut(), &mut shown.borrow_mut()[node.index()].bars);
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
            let (node, result, start, end) = (node.index(), None, now, None);
            trace.intervals.push(Interval { node, bar, key, label, result, start, end });
        }
    }

    pub fn set_result(&self, node: NodeId, key: &dyn Display, result: &dyn Display) {
        let Some(Recording { trace, shown, .. }) = self.0.as_deref() else { return };
        let (key, intervals) = (key.to_string(), &mut trace.borrow_mut().intervals);
        for &open in &shown.borrow()[node.index()].bars {
            if intervals[open].key == key {
                intervals[open].result = Some(result.to_string());
            }
        }
    }

    pub fn end_intervals(&self, node: NodeId) {
        let Some(Recording { truth, trace, shown }) = self.0.as_deref() else { return };
        for index in shown.borrow_mut()[node.index()].bars.drain(..) {
            trace.borrow_mut().intervals[index].end = Some(truth.now.get());
        }
    }

    pub fn end_stretch(&self) {
        let Some(Recording { truth, trace, shown }) = self.0.as_deref() else { return };
        trace.borrow_mut().end_stretch(truth.now.get(), &mut shown.borrow_mut());
    }

    pub fn finish(self) -> Option<Trace> {
        let mut trace = self.0?.trace.take();
        trace.violations.sort_by_key(|violation| violation.time);
        Some(trace)
    }
}
