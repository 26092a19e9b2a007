//! Clocks, timers and the ends of a run.

use super::*;

async fn sleep_a_second(node: Node) {
    node.sleep(ms(1_000)).await;
    note(node, node.monotonic()).await;
}

#[test]
fn a_waiting_timer_follows_each_change_of_rate() {
    // 200 ms at rate 1 and 200 ms at rate 2 leave 400 ms.
    let fast = fault(Effect::ClockDrift { rate: 2.0 }, A, 200, Some(200));
    assert_eq!(notes(&plan([fast]), sleep_a_second, idle), "1s@800");
}

#[test]
fn overlapping_drifts_multiply() {
    let drift = |rate| fault(Effect::ClockDrift { rate }, A, 0, None);
    assert_eq!(notes(&plan([drift(2.0), drift(0.25)]), sleep_a_second, idle), "1s@1999");
}

#[test]
fn a_step_moves_the_wall_clock_and_its_timers_only() {
    let step = fault(Effect::ClockStep { by: ms(-300).into() }, A, 100, None);
    let both = async |node: Node| {
        node.spawn("other", sleep_a_second(node));
        node.sleep_until_wall(Time::WALL_START + ms(1_000)).await;
        note(node, node.wall() - Time::WALL_START).await;
    };
    assert_eq!(notes(&plan([step]), both, idle), "1s@1000 1s@1300");
}

#[test]
fn clocks_run_on_and_can_be_stepped_through_a_crash() {
    let faults = [
        fault(Effect::Crash, A, 100, Some(400)),
        fault(Effect::ClockStep { by: ms(50).into() }, A, 200, None),
    ];
    let read = async |node: Node| note(node, node.wall() - Time::WALL_START).await;
    assert_eq!(notes(&plan(faults), read, idle), "0s@0 550ms@500");
}

#[cfg(madsim)]
#[test]
fn madsims_clock_stays_within_a_microsecond_over_many_turns() {
    let watch = async |node: Node| {
        let (start, mut worst) = (std::time::Instant::now(), 0);
        for _ in 0..2_000 {
            node.sleep(Time::micros(7)).await;
            let lead = start.elapsed().as_nanos() as i64 - 1_000 * node.monotonic().as_micros();
            worst = lead.abs().max(worst);
        }
        note(node, worst <= 1_000).await;
    };
    assert_eq!(notes(&plan([]), watch, watch), "true@14 true@14");
}

#[test]
fn idle_time_takes_no_steps() {
    let steps = |length: Time| {
        let plan = Plan::new(Time::YEAR, Settle::Exactly(Time::ZERO));
        try_pair(&plan, 0, async move |node: Node| node.sleep(length).await, idle).unwrap().steps
    };
    assert_eq!(steps(ms(1)), steps(Time::YEAR));
}

#[test]
fn cancelled_timers_do_not_prolong_a_run() {
    let hurry = async |node: Node| {
        for _ in 0..1_000 {
            node.timeout(ms(9_000), node.sleep(ms(1))).await;
        }
    };
    assert_eq!(try_pair(&plan([]), 0, hurry, idle).unwrap().end, ms(1_000));
}

#[test]
fn the_default_settle_counts_from_the_last_fault() {
    let tick = async |node: Node| loop {
        node.sleep(ms(700)).await;
    };
    let mut plan = plan([fault(Effect::Crash, B, 9_000, Some(5_000))]);
    assert_eq!(try_pair(&plan, 0, tick, idle).unwrap().end, ms(15_000));
    plan.settle = Settle::Exactly(ms(1_000));
    assert_eq!(try_pair(&plan, 0, tick, idle).unwrap().end, ms(11_000));
}

#[test]
fn a_loop_that_makes_no_progress_runs_out_of_steps() {
    let plan = Plan { max_steps: 1_000, ..plan([]) };
    let spin = async |node: Node| while node.wall() < Time::WALL_START + ms(1) {};
    let nap = async |node: Node| loop {
        node.sleep(Time::ZERO).await;
    };
    assert_eq!(try_pair(&plan, 0, spin, idle).unwrap_err(), Abort::OutOfSteps(Time::ZERO));
    assert_eq!(try_pair(&plan, 0, nap, idle).unwrap_err(), Abort::OutOfSteps(Time::ZERO));
}

#[test]
fn a_panic_ends_its_own_run_and_no_other() {
    let broken = async |node: Node| {
        let _timer = node.sleep(ms(5));
        node.sleep(ms(1)).await;
        panic!("no quorum");
    };
    let abort = try_pair(&plan([]), 0, broken, listen).unwrap_err();
    assert!(
        matches!(&abort, Abort::Panic(text) if text.starts_with("no quorum (at sim/")),
        "{abort:?}"
    );
    assert_eq!(notes(&plan([]), sleep_a_second, idle), "1s@1000");
}

#[test]
fn ties_are_fair_and_a_third_task_swaps_none() {
    let first = |seed, bystander: bool| {
        let a = async move |node: Node| {
            if bystander {
                node.spawn("other", node.sleep(ms(5)));
            }
            node.sleep(ms(5)).await;
            note(node, "a").await;
        };
        let b = async |node: Node| {
            node.sleep(ms(5)).await;
            note(node, "b").await;
        };
        notes_of(&try_pair(&plan([]), seed, a, b).unwrap())[0].1 == "a"
    };
    assert!((0..400).all(|seed| first(seed, false) == first(seed, true)));
    assert!((160..240).contains(&(0..400).filter(|&seed| first(seed, false)).count()));
}
