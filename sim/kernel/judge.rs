//! What checkers are told, and the judge that takes their findings.

use super::{
    Cancelled, Crashed, Disks, Fold, NodeId, Time,
    backlog::Backlog,
    criteria::{Criteria, Metric, Tally},
    recorder::Recorder,
    trace::{Evidence, Record, Violation, What},
    truth::Truth,
};
use std::{
    any::{Any, TypeId},
    fmt::Display,
    rc::Rc,
    sync::Arc,
};

/// How many violations of each invariant a trace describes.
const VIOLATIONS_KEPT: u64 = 100;

/// Judges a run from outside, by what clients were told and what was really done. It keeps its own
/// books, and must not be given the faults or the remedy in use.
pub trait Checker: 'static {
    /// Sees each event, the kernel's included, and each [witnessed](super::Node::witness) fact, as
    /// it happens.
    fn observe(&mut self, seen: &Seen, judge: &mut Judge);

    /// Reads what the disks hold when the run is over, just before [`Checker::finish`].
    fn inspect(&mut self, _disks: &Disks) {}

    /// Speaks once more when the run is over. Liveness is judged here.
    fn finish(&mut self, _judge: &mut Judge) {}
}

/// One event or fact, as a checker sees it.
pub struct Seen<'a> {
    /// True time.
    pub time: Time,
    /// The node that it happened on.
    pub node: NodeId,
    pub(super) event: &'a dyn Any,
    /// Spares a checker that tries many types a virtual call for each.
    pub(super) kind: TypeId,
}

impl Seen<'_> {
    /// The event, if it is an `E`.
    pub fn get<E: Any>(&self) -> Option<&E> {
        if self.is::<E>() { self.event.downcast_ref() } else { None }
    }

    /// Whether the event is an `E`.
    pub fn is<E: Any>(&self) -> bool {
        self.kind == TypeId::of::<E>()
    }

    /// Whether a fault has just cancelled the node's tasks of this name.
    pub(crate) fn cancels(&self, task: &str) -> bool {
        self.get::<Cancelled>().is_some_and(|cancelled| cancelled.task == task)
    }

    /// Whether those tasks are gone, by a cancellation or with their process.
    pub(crate) fn ends(&self, task: &str) -> bool {
        self.is::<Crashed>() || self.cancels(task)
    }
}

/// Takes the checkers' findings. Every name given to it must be one that the model declares.
pub struct Judge {
    criteria: Arc<Criteria>,
    truth: Rc<Truth>,
    recorder: Recorder,
    pub(super) backlog: Backlog,
    pub(super) tallies: Vec<Tally>,
    measured: Vec<(f64, u64)>,
    pub(super) label: Option<usize>,
    /// For the next violation. None if the run has no trace.
    pub(super) evidence: Option<Evidence>,
}

impl Judge {
    pub(super) fn new(criteria: Arc<Criteria>, truth: Rc<Truth>, recorder: Recorder) -> Self {
        Self {
            truth,
            evidence: recorder.write(|_, _| Evidence::default()),
            recorder,
            backlog: Backlog::default(),
            tallies: vec![Tally::default(); criteria.invariants.len()],
            measured: vec![(0.0, 0); criteria.metrics.len()],
            label: None,
            criteria,
        }
    }

    /// True time.
    pub fn now(&self) -> Time {
        self.truth.now.get()
    }

    /// When new work and new faults stop.
    pub fn duration(&self) -> Time {
        self.truth.duration
    }

    /// The end of a wait that is cut short here: now, or at the finish the end of `settle`. A run
    /// stops early once nothing more can happen in it, which must not make the wait look short.
    pub(crate) fn end_of_wait(&self) -> Time {
        self.truth.planned_end.get().unwrap_or(self.now())
    }

    /// Whether the node's process exists. It may be paused.
    pub fn is_alive(&self, node: NodeId) -> bool {
        self.truth.is_alive(node)
    }

    /// Whether the node's process exists and is not paused.
    pub fn is_running(&self, node: NodeId) -> bool {
        self.truth.is_running(node)
    }

    /// Whether the node's process is running, and no pause holds back its tasks of this name.
    pub fn lets_run(&self, node: NodeId, task: &str) -> bool {
        self.truth.lets_run(node, task)
    }

    /// Counts one piece of work that the system now owes, such as a message to deliver.
    ///
    /// With `settle = "auto"` a run goes on for as long as what is owed keeps getting done.
    pub fn work_owed(&mut self) {
        self.backlog.add(self.now());
    }

    /// Counts one piece of the [owed](Self::work_owed) work as done.
    pub fn work_done(&mut self) {
        self.backlog.remove(self.now());
    }

    /// Says that owed work has come a step nearer to being done.
    pub(crate) fn work_advanced(&mut self) {
        self.backlog.advance(self.now());
    }

    fn tally(&mut self, invariant: &str) -> &mut Tally {
        let found = self.criteria.invariants.iter().position(|known| known.name == invariant);
        &mut self.tallies[found.unwrap_or_else(|| undeclared("invariant", invariant))]
    }

    /// Counts one operation that `invariant` guards. With none in any seed it is `untested`.
    pub fn tested(&mut self, invariant: &str) {
        self.tested_times(invariant, 1);
    }

    /// Counts several such operations.
    pub(crate) fn tested_times(&mut self, invariant: &str, operations: usize) {
        self.tally(invariant).tested += operations as u64;
    }

    /// Says that the violation of `invariant` just reported is owed to the same operation as an
    /// earlier one, so that rates per operation count it once.
    pub(crate) fn same_operation(&mut self, invariant: &str) {
        self.tally(invariant).repeats += 1;
    }

    /// Says that the checker of `invariant` reached the bound on its work with no answer.
    pub fn inconclusive(&mut self, invariant: &str) {
        self.tally(invariant).is_inconclusive = true;
    }

    /// Reports that `nodes` broke `invariant` just now. `summary` says how, in one sentence, and
    /// is only displayed in a replay: pass `format_args!`.
    pub fn violated(&mut self, invariant: &'static str, nodes: &[NodeId], summary: impl Display) {
        self.violated_since(self.now(), invariant, nodes, summary);
    }

    /// Reports a violation that has lasted from `since` until now.
    pub fn violated_since(
        &mut self,
        since: Time,
        invariant: &'static str,
        nodes: &[NodeId],
        summary: impl Display,
    ) {
        let evidence = self.evidence.as_mut().map(std::mem::take).unwrap_or_default();
        let tally = self.tally(invariant);
        tally.violations += 1;
        if tally.violations > VIOLATIONS_KEPT {
            return;
        }
        self.recorder.write(|trace, until| {
            let past =
                &trace.records[..trace.records.partition_point(|record| record.time <= since)];
            let by_culprit = |record: &Record| {
                matches!(record.what, What::Event { is_remark: false, .. })
                    && nodes.iter().any(|node| Some(node.index()) == record.node)
            };
            trace.violations.push(Violation {
                invariant,
                time: since,
                until,
                nodes: nodes.iter().map(|node| node.index()).collect(),
                summary: summary.to_string(),
                record: past.iter().rposition(by_culprit).or(past.len().checked_sub(1)),
                evidence,
            });
        });
    }

    /// Adds one measurement to `metric`.
    pub fn measure(&mut self, metric: &str, value: f64) {
        let found = self.criteria.metrics.iter().position(|known| known.name == metric);
        let index = found.unwrap_or_else(|| undeclared("metric", metric));
        assert!(value.is_finite(), "the metric `{metric}` was given {value}");
        let (so_far, count) = &mut self.measured[index];
        *so_far = match self.criteria.metrics[index].fold {
            Fold::Sum | Fold::Mean => *so_far + value,
            Fold::Max if *count > 0 => so_far.max(value),
            Fold::Max | Fold::Last => value,
        };
        *count += 1;
    }

    /// Names how the run ended, such as `blocked`. The last label stands.
    pub fn label(&mut self, outcome: &str) {
        let found = self.criteria.labels.iter().position(|known| known.name == outcome);
        self.label = Some(found.unwrap_or_else(|| undeclared("outcome", outcome)));
    }

    /// Adds a point to a curve over time that belongs to no one node.
    pub fn plot(&mut self, name: &'static str, value: f64) {
        self.recorder.record(None, None, || What::Value { name, value });
    }

    pub(super) fn metrics(&self) -> Vec<Option<f64>> {
        let value = |(metric, &(so_far, count)): (&Metric, &(f64, u64))| match metric.fold {
            Fold::Sum => Some(so_far),
            _ if count == 0 => None,
            Fold::Mean => Some(so_far / count as f64),
            Fold::Max | Fold::Last => Some(so_far),
        };
        self.criteria.metrics.iter().zip(&self.measured).map(value).collect()
    }
}

fn undeclared(what: &str, name: &str) -> ! {
    panic!("the model does not declare the {what} `{name}`")
}
