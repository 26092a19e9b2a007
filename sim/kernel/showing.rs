//! What a node reports for results and pictures. None of it changes the run or its digest.

use super::{
    Bar, Event, Node, NodeId, Sketch, Time,
    audience::AnyEvent,
    current::with_world,
    sketch::{Form, Readings},
    trace::{STATE_LOST, What},
    world::World,
};
use std::{any::Any, fmt::Display, sync::Arc};

/// Text is displayed, and closures are called, only in a replay, so `format_args!` costs a search
/// nothing.
impl Node {
    /// Adds one measurement to a metric that the model declares.
    pub fn measure(self, metric: &str, value: f64) {
        with_world(|world| world.audience.judge.measure(metric, value));
    }

    /// Sets one named part of this node's state to a value in memory.
    pub fn show(self, name: &'static str, value: impl Display) {
        self.show_text(name, &value);
    }

    fn show_text(self, name: &'static str, value: &dyn Display) {
        with_world(|world| {
            world.sight_state(self.id(), name, value);
            world.show(self.id(), name, &|| Sketch::text(value));
        });
    }

    /// Sets one named part of this node's state to a log, a table or another [`Sketch`].
    /// The closure must not use the node.
    pub fn sketch(self, name: &'static str, sketch: impl Fn() -> Sketch) {
        self.set_state(name, &sketch);
    }

    fn set_state(self, name: &'static str, sketch: &dyn Fn() -> Sketch) {
        with_world(|world| world.show(self.id(), name, sketch));
    }

    /// Tells stories and pictures of something that no checker needs, such as a refusal. Unlike an
    /// [emitted](Self::emit) event it is outside the digest, and sets off no fault.
    pub fn remark(self, event: impl Event) {
        self.add_remark(&event);
    }

    fn add_remark(self, event: &dyn AnyEvent) {
        with_world(|world| {
            world.sight_event(self.id(), event, true);
            world.recorder.record(Some(self.id()), world.running.cause, || event.describe(true));
        });
    }

    /// Has these words follow, in brackets, those of the next event that this node emits.
    pub fn detail(self, words: impl Display) {
        self.set_detail(&words);
    }

    fn set_detail(self, words: &dyn Display) {
        with_world(|world| world.recorder.shown(self.id(), |it| it.detail = words.to_string()));
    }

    /// Adds a point to this node's curve of `name` over time.
    pub fn plot(self, name: &'static str, value: f64) {
        with_world(|world| {
            let point = || What::Value { name, value };
            world.recorder.record(Some(self.id()), world.running.cause, point);
        });
    }

    /// Gives the trace a value for some picture, in place of any earlier one of its type.
    pub(crate) fn attach<T: Any + Send + Sync>(self, value: impl FnOnce() -> T) {
        with_world(|world| {
            world.recorder.write(|trace, _| {
                trace.attachments.retain(|earlier| !earlier.is::<T>());
                trace.attachments.push(Arc::new(value()));
            })
        });
    }

    /// Starts a bar on this node's lane, in place of any open bar with the same `key`.
    /// If that one says the same, it just goes on.
    pub fn begin(self, key: impl Display, bar: Bar, label: impl Display) {
        self.set_bar(&key, Some((bar, &label)));
    }

    /// Ends the bar with this `key`, if one is open.
    pub fn end(self, key: impl Display) {
        self.set_bar(&key, None);
    }

    /// Ends the bar with this `key`, and gives it the `result` of what it stood for.
    pub fn end_with(self, key: impl Display, result: impl Display) {
        with_world(|world| world.recorder.set_result(self.id(), &key, &result));
        self.end(key);
    }

    fn set_bar(self, key: &dyn Display, next: Option<(Bar, &dyn Display)>) {
        let describe = || (key.to_string(), next.map(|(bar, label)| (bar, label.to_string())));
        with_world(|world| world.recorder.set_interval(self.id(), describe));
    }
}

/// What one node is showing.
#[derive(Clone, Default)]
pub(super) struct Shown {
    /// Its open intervals.
    pub bars: Vec<usize>,
    /// The words for its next event, if any.
    pub detail: String,
    /// Each part of its state, with the versions that a power loss could bring back, oldest first.
    /// Each version has the number of writes that had been made before it.
    states: Vec<(&'static str, Vec<(u64, Sketch)>)>,
}

impl Shown {
    /// False if that is what it shows already.
    fn set(&mut self, name: &'static str, sketch: &Sketch, writes: u64, durable: u64) -> bool {
        let at = self.states.iter().position(|(known, _)| *known == name).unwrap_or_else(|| {
            self.states.push((name, vec![Default::default()]));
            self.states.len() - 1
        });
        let versions = &mut self.states[at].1;
        if versions.last().is_some_and(|(_, last)| last == sketch) {
            return false;
        }
        versions.push((if sketch.is_on_disk { writes } else { 0 }, sketch.clone()));
        let safe = versions.iter().rposition(|(writes, _)| *writes <= durable);
        versions.drain(..safe.unwrap_or(0));
        true
    }

    /// Gives each part that a crash changes, as it was and as it is left. The disk keeps its first
    /// `kept` writes, or else nothing.
    fn crash(&mut self, kept: Option<u64>) -> Vec<(&'static str, Sketch, Sketch)> {
        self.detail.clear();
        let mut changes = Vec::new();
        for (name, versions) in &mut self.states {
            let before = versions.last().cloned().unwrap_or_default().1;
            versions.retain(|(writes, sketch)| sketch.is_on_disk && Some(*writes) <= kept);
            let after = versions.last().cloned().unwrap_or_default().1;
            changes.extend((before != after).then_some((*name, before, after)));
        }
        changes
    }
}

impl World {
    fn readings(&self, node: NodeId) -> Readings {
        let clocks = &self.machines[node.index()].clocks;
        let (wall, monotonic) = (clocks.wall(self.now()), clocks.monotonic(self.now()));
        Readings { wall: wall - Time::WALL_START, monotonic }
    }

    fn show(&self, node: NodeId, name: &'static str, sketch: &dyn Fn() -> Sketch) {
        if self.recorder.is_on() && self.truth.is_alive(node) {
            self.set_state(node, name, sketch());
        }
    }

    fn set_state(&self, node: NodeId, name: &'static str, sketch: Sketch) {
        let disk = &self.machines[node.index()].disk;
        let set = |shown: &mut Shown| shown.set(name, &sketch, disk.writes, disk.durable_writes());
        if self.recorder.shown(node, set) == Some(true) {
            self.record_state(node, name, sketch, self.running.cause);
        }
    }

    fn record_state(&self, node: NodeId, name: &'static str, sketch: Sketch, cause: Option<usize>) {
        let value = sketch.words(self.readings(node));
        self.recorder.record(Some(node), cause, || What::State {
            name,
            value,
            sketch: sketch.into(),
        });
    }

    /// Records what a crash has taken, of which the disk keeps its first `kept` writes or nothing.
    pub(super) fn show_losses(&self, node: NodeId, kept: Option<u64>, cause: Option<usize>) {
        let Some(changes) = self.recorder.shown(node, |shown| shown.crash(kept)) else { return };
        let (clocks, mut lost) = (self.readings(node), Vec::new());
        let unsynced = if kept.is_some() { "unsynced " } else { "" };
        for (name, before, after) in changes {
            let words = before.words(clocks);
            if before.is_on_disk {
                let is_told = !matches!(before.form, Form::Deadline { .. });
                let gone = before.less(&after).words(clocks);
                if is_told && words != after.words(clocks) && gone != "none" {
                    lost.push(format!("{unsynced}{name} ({gone})"));
                }
                self.record_state(node, name, after.on_disk(), cause);
            } else if before.has_contents() {
                lost.push(format!("{name} ({words})"));
            }
        }
        if !lost.is_empty() {
            self.recorder.record(Some(node), cause, || What::Event {
                name: STATE_LOST,
                text: format!("loses its {}", lost.join(" and its ")),
                fields: serde_json::json!({}),
                routine: false,
                is_remark: true,
            });
        }
    }
}
