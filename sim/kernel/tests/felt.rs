//! Faults that nothing meets, and faults that pile up.

use super::*;

fn is_felt(effect: &Effect, program: impl AsyncFn(Node) + 'static) -> bool {
    let plan = plan([fault(effect.clone(), A, 50, None)]);
    try_pair(&plan, 0, program, listen).unwrap().felt[0]
}

/// Uses everything, but only before the fault.
async fn early(node: Node) {
    node.wall();
    node.send(B, Ping(1));
    node.sync().await;
    node.spawn("helper", node.sleep(ms(10)));
    node.sleep(ms(100)).await;
}

async fn late(node: Node) {
    node.spawn("helper", node.sleep(ms(100)));
    node.sleep(ms(100)).await;
    early(node).await;
}

#[test]
fn a_fault_is_felt_only_if_something_meets_it() {
    for effect in [
        Effect::ClockStep { by: ms(5).into() },
        Effect::SlowDisk { sync: ms(5).into() },
        Effect::Pause { task: Some("helper".into()) },
        Effect::Cancel { task: "helper".into() },
        Effect::Delay { by: ms(5).into(), message: Some("odd".into()) },
        Effect::Drop { message: None, count: Some(1) },
        Effect::Partition { both_ways: false, hold: true },
    ] {
        assert!(!is_felt(&effect, early) && is_felt(&effect, late), "{effect:?}");
    }
    assert!(!is_felt(&Effect::Drop { message: Some("even".into()), count: None }, late));
    assert!(is_felt(&Effect::Crash, idle));
    let alarm = async |node: Node| node.sleep_until_wall(node.wall() + ms(100)).await;
    assert!(is_felt(&Effect::ClockStep { by: ms(5).into() }, alarm));
}

#[test]
fn many_overlapping_faults_add_up_and_come_apart() {
    let pile = |effect: Effect| plan((0..200).map(|_| fault(effect.clone(), A, 0, Some(1_000))));
    let sends = async |node: Node| {
        node.send(B, Ping(1));
        node.sleep(ms(2_000)).await;
        node.send(B, Ping(2));
    };
    let delays = pile(Effect::Delay { by: ms(2).into(), message: None });
    assert_eq!(notes(&delays, sends, listen), "1@410 2@2010");
    // 1.001 to the 200th is 1.22128, so the clock gains 221.28 ms in that second.
    assert_eq!(notes(&pile(Effect::ClockDrift { rate: 1.001 }), sends, listen), "1@10 2@1788");
    let cuts = pile(Effect::Partition { both_ways: true, hold: true });
    assert_eq!(notes(&cuts, sends, listen), "1@1000 2@2010");
}
