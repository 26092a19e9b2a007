//! The kernel's promises, each shown on a toy protocol.

mod asking;
mod checkers;
mod choices;
mod clocks;
mod faults;
mod felt;
mod network;
mod reproduction;
mod roles;
mod showing;
mod values;
mod waits;
mod wakers;
mod window;

use super::{
    criteria::Criteria,
    plan::{Effect, Fault, Plan, Settle, Target, Trigger},
    trace::What,
    *,
};
use std::{rc::Rc, sync::Arc};

crate::events! {
    /// Whatever a test wants to see.
    "note" struct Note { text: String } => ("{text}");
    /// What faults are triggered by.
    "mark" struct Mark {} => ("mark");
}

#[derive(Clone)]
struct Ping(u64);

impl std::fmt::Display for Ping {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}", self.0)
    }
}

impl Message for Ping {
    fn kind(&self) -> &'static str {
        if self.0.is_multiple_of(2) { "even" } else { "odd" }
    }
}

impl Request for Ping {
    type Reply = Ping;
}

const A: NodeId = NodeId(0);
const B: NodeId = NodeId(1);

fn ms(count: i64) -> Time {
    Time::millis(count)
}

async fn note(node: Node, text: impl ToString) {
    node.emit(Note { text: text.to_string() }).await;
}

/// Notes each message that arrives.
async fn listen(node: Node) {
    loop {
        note(node, node.receive::<Ping>().await.body).await;
    }
}

/// Ten seconds, with a latency of exactly 10 ms.
fn plan(faults: impl IntoIterator<Item = Fault>) -> Plan {
    let mut plan = Plan::new(ms(10_000), Settle::AfterFaults(ms(1_000)));
    plan.network.latency = ms(10).into();
    plan.faults.extend(faults);
    plan
}

fn fault(effect: Effect, node: NodeId, at: i64, length: Option<i64>) -> Fault {
    Fault {
        name: effect.kind().into(),
        trigger: Trigger::At(ms(at).into()),
        chance: 1.0,
        nodes: Target::These(vec![node.index()]),
        peers: Target::All,
        pick: None,
        length: length.map(|length| ms(length).into()),
        effect,
    }
}

fn on_mark(fault: Fault, nth: Option<u64>) -> Fault {
    let trigger =
        Trigger::On { nodes: Target::All, event: "mark".into(), nth, after: Time::ZERO.into() };
    Fault { trigger, nodes: Target::Emitter, ..fault }
}

/// Runs with a trace. A run without one must give the same digest.
fn try_pair(
    plan: &Plan,
    seed: u64,
    a: impl AsyncFn(Node) + 'static,
    b: impl AsyncFn(Node) + 'static,
) -> Result<Outcome, Abort> {
    let (a, b) = (Rc::new(a), Rc::new(b));
    let [untraced, traced] = [false, true].map(|traced| {
        let (a, b) = (a.clone(), b.clone());
        let build = |cluster: &mut Cluster| {
            let nodes = [cluster.node("a"), cluster.node("b")];
            cluster.run(nodes[0], "main", async move |node| a(node).await);
            cluster.run(nodes[1], "main", async move |node| b(node).await);
        };
        run(
            build,
            &Arc::new(Criteria::default()),
            &Arc::new(plan.clone()),
            seed,
            Observer::tracing(traced),
        )
    });
    assert_eq!(untraced.map(|it| it.digest), traced.clone().map(|it| it.digest));
    traced
}

/// The notes of a run, with their true times in milliseconds.
fn notes_of(outcome: &Outcome) -> Vec<(i64, String)> {
    let records = outcome.trace.iter().flat_map(|trace| &trace.records);
    records
        .filter_map(|record| match &record.what {
            What::Event { name: "note", text, .. } => Some((record.time.as_millis(), text.clone())),
            _ => None,
        })
        .collect()
}

/// The notes of a run of two nodes, as `text@ms text@ms`.
fn notes(plan: &Plan, a: impl AsyncFn(Node) + 'static, b: impl AsyncFn(Node) + 'static) -> String {
    let notes = notes_of(&try_pair(plan, 0, a, b).unwrap());
    notes.iter().map(|(time, text)| format!("{text}@{time}")).collect::<Vec<_>>().join(" ")
}

async fn idle(_: Node) {}
