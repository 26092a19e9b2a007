//! Faults that name a role.

use super::*;

fn leader() -> Target {
    Target::Roles { listed: Vec::new(), roles: vec!["leader"] }
}

/// Leads from `from` to `to`, and emits a mark every 100 ms.
fn leads(from: i64, to: i64) -> impl AsyncFn(Node) {
    async move |node| {
        while node.takes_new_work() {
            node.set_role("leader", (ms(from)..ms(to)).contains(&node.monotonic()));
            node.emit(Mark {}).await;
            node.sleep(ms(100)).await;
        }
    }
}

/// Each firing's time and sides. A leads in the first second and B in the third.
fn firings(faults: impl IntoIterator<Item = Fault>) -> Vec<(i64, Target, Target)> {
    let run = |plan: &Plan| try_pair(plan, 0, leads(0, 1_000), leads(2_000, 3_000)).unwrap();
    let outcome = run(&plan(faults));
    let firings = outcome.trace.unwrap().firings;
    assert_eq!(run(&plan(firings.iter().map(|it| it.fault.clone()))).digest, outcome.digest);
    firings.into_iter().map(|it| (it.time.as_millis(), it.fault.nodes, it.fault.peers)).collect()
}

fn only(node: NodeId) -> Target {
    Target::These(vec![node.index()])
}

#[test]
fn a_role_names_whoever_has_it_when_the_fault_fires() {
    let step = fault(Effect::ClockStep { by: ms(1).into() }, A, 0, None);
    let repeated = Fault {
        trigger: Trigger::Every { gap: ms(750).into(), first: None },
        nodes: leader(),
        ..step
    };
    // At 1,500 nobody leads, and at 3,000 B has yet to give up.
    let hits = [(750, only(A)), (2_250, only(B)), (3_000, only(B))];
    assert_eq!(firings([repeated.clone()]), hits.map(|(time, node)| (time, node, Target::All)));

    let after = ms(2_500).into();
    let trigger = Trigger::On { nodes: only(A), event: "mark".into(), nth: Some(1), after };
    assert_eq!(firings([Fault { trigger, ..repeated }]), [(2_500, only(B), Target::All)]);
}

#[test]
fn a_crash_gives_up_the_role() {
    let crash = |at| Fault { nodes: leader(), ..fault(Effect::Crash, A, at, None) };
    assert_eq!(firings([crash(200), crash(300)]), [(200, only(A), Target::All)]);
}

#[test]
fn a_node_on_both_sides_belongs_to_the_one_that_named_its_role() {
    let cut = fault(Effect::Partition { both_ways: true, hold: false }, A, 2_500, None);
    let both = Target::These(vec![0, 1]);
    let first = Fault { nodes: leader(), peers: both.clone(), ..cut.clone() };
    assert_eq!(firings([first]), [(2_500, only(B), only(A))]);
    assert_eq!(
        firings([Fault { nodes: both, peers: leader(), ..cut }]),
        [(2_500, only(A), only(B))]
    );
}

#[test]
fn a_trigger_counts_only_the_events_of_those_with_the_role() {
    let after = Time::ZERO.into();
    let trigger = Trigger::On { nodes: leader(), event: "mark".into(), nth: Some(12), after };
    let crash = Fault { trigger, nodes: Target::Emitter, ..fault(Effect::Crash, A, 0, None) };
    assert_eq!(firings([crash]), [(2_100, only(B), Target::All)]);
}
