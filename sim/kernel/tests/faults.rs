//! Faults on nodes, and their triggers.

use super::*;

const PAUSE: Effect = Effect::Pause { task: None };

async fn two_sends(node: Node) {
    node.send(B, Ping(1));
    node.emit(Mark {}).await;
    node.send(B, Ping(2));
}

#[test]
fn a_triggered_fault_lands_between_two_sends() {
    let with = |effect, length| {
        notes(&plan([on_mark(fault(effect, A, 0, length), Some(1))]), two_sends, listen)
    };
    assert_eq!(with(Effect::Crash, None), "1@10");
    assert_eq!(with(Effect::Crash, Some(100)), "1@10 1@110 2@110");
    assert_eq!(with(PAUSE, Some(100)), "1@10 2@110");
    assert_eq!(with(Effect::Cancel { task: "main".into() }, None), "1@10");
    assert_eq!(with(Effect::Drop { message: None, count: None }, None), "1@10");
}

#[test]
fn a_triggered_pause_lands_before_a_clock_reading_and_holds_both_sides_of_a_race() {
    let program = async |node: Node| {
        let marked = async {
            node.emit(Mark {}).await;
            note(node, node.monotonic()).await;
        };
        race(marked, note(node, "ran during the pause")).await;
    };
    assert_eq!(
        notes(&plan([on_mark(fault(PAUSE, A, 0, Some(100)), Some(1))]), program, idle),
        "100ms@100"
    );
}

async fn two_tasks(node: Node) {
    let helper = node.spawn("helper", async move {
        node.sleep(ms(100)).await;
        note(node, "helper").await;
    });
    node.sleep(ms(200)).await;
    note(node, "main").await;
    note(node, helper.join().await.is_some()).await;
}

#[test]
fn one_task_can_be_paused_or_cancelled() {
    let with = |effect, length| notes(&plan([fault(effect, A, 50, length)]), two_tasks, idle);
    assert_eq!(
        with(Effect::Pause { task: Some("helper".into()) }, Some(300)),
        "main@200 helper@350 true@350"
    );
    assert_eq!(with(Effect::Cancel { task: "helper".into() }, None), "main@200 false@200");
}

#[test]
fn a_node_resumes_when_its_last_pause_ends() {
    let pauses = [fault(PAUSE, A, 50, Some(400)), fault(PAUSE, A, 60, Some(100))];
    assert_eq!(notes(&plan(pauses), two_tasks, idle), "helper@450 main@450 true@450");
}

/// Says what is on its disk; then writes 1, starts a sync of 1 ms, and writes 2.
async fn writer(node: Node) {
    note(node, format!("{:?}", node.records::<u8>("log"))).await;
    node.append("log", 1u8);
    let sync = node.sync();
    node.append("log", 2u8);
    sync.await;
}

#[test]
fn a_sync_makes_durable_what_was_written_before_it() {
    let with = |effect| notes(&plan([fault(effect, A, 5, Some(5))]), writer, idle);
    assert_eq!(with(Effect::Crash), "[]@0 [1, 2]@10");
    assert_eq!(with(Effect::PowerLoss), "[]@0 [1]@10");
    assert_eq!(with(Effect::DiskLoss), "[]@0 []@10");
}

#[test]
fn a_sync_cut_short_saves_nothing_of_this_life_or_the_next() {
    let slow = fault(Effect::SlowDisk { sync: ms(100).into() }, A, 0, None);
    let outages = [5, 105].map(|at| fault(Effect::PowerLoss, A, at, Some(5)));
    assert_eq!(notes(&plan(outages.into_iter().chain([slow])), writer, idle), "[]@0 []@10 []@110");
}

#[test]
fn power_lost_during_a_crash_still_loses_what_is_unsynced() {
    let faults = [fault(Effect::Crash, A, 5, Some(20)), fault(Effect::PowerLoss, A, 10, Some(5))];
    assert_eq!(notes(&plan(faults), writer, idle), "[]@0 [1]@25");
}

fn firings(plan: &Plan, seed: u64, name: &str) -> Vec<(Time, Fault)> {
    let marks = async |node: Node| {
        while node.monotonic() < ms(10_500) {
            node.sleep(ms(100)).await;
            node.emit(Mark {}).await;
        }
    };
    let trace = try_pair(plan, seed, marks, idle).unwrap().trace.unwrap();
    trace
        .firings
        .into_iter()
        .filter(|firing| firing.fault.name == name)
        .map(|firing| (firing.time, firing.fault))
        .collect()
}

#[test]
fn every_counts_from_the_end_of_the_last_and_stops_at_the_duration() {
    let every = Fault {
        trigger: Trigger::Every { gap: ms(2_000).into(), first: None },
        ..fault(PAUSE, B, 0, Some(1_000))
    };
    let times: Vec<_> =
        firings(&plan([every]), 0, "pause").iter().map(|(time, _)| time.as_millis()).collect();
    assert_eq!(times, [2_000, 5_000, 8_000]);
}

#[test]
fn chance_thins_a_trigger_and_pick_draws_evenly() {
    let step = on_mark(fault(Effect::ClockStep { by: ms(1).into() }, A, 0, None), None);
    let plan =
        plan([Fault { chance: 0.3, nodes: Target::These(vec![0, 1]), pick: Some(1), ..step }]);
    let fired: Vec<_> = (0..40).flat_map(|seed| firings(&plan, seed, "clock-step")).collect();
    // 4,000 marks fall within the duration: 1,200 ± 29 fire, and 600 ± 23 hit each node.
    assert!((1_085..1_315).contains(&fired.len()), "{}", fired.len());
    assert!((510..690).contains(
        &fired.iter().filter(|(_, fault)| fault.nodes == Target::These(vec![1])).count()
    ));
}

#[test]
fn removing_one_fault_leaves_anothers_draws_alone() {
    let random = |effect| Fault {
        trigger: Trigger::Every { gap: Dist::Exp(ms(500)), first: None },
        length: Some(Dist::Uniform(ms(1), ms(300))),
        ..fault(effect, A, 0, None)
    };
    let alone = firings(&plan([random(PAUSE)]), 3, "pause");
    assert!(alone.len() > 5);
    assert_eq!(firings(&plan([random(Effect::Crash), random(PAUSE)]), 3, "pause"), alone);
}
