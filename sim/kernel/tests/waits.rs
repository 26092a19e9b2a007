//! What a race leaves behind.

use super::*;

#[test]
fn the_first_side_wins_a_tie() {
    let program = async |node: Node| {
        note(node, format!("{:?}", race(async { 1 }, async { 2 }).await)).await;
    };
    assert_eq!(notes(&plan([]), program, idle), "First(1)@0");
}

#[test]
fn the_loser_is_dropped_before_the_winner_is_handled() {
    let program = async |node: Node| {
        let shared = Rc::new(());
        let held = shared.clone();
        let slow = async move {
            node.sleep(ms(200)).await;
            drop(held);
        };
        match race(slow, node.sleep(ms(100))).await {
            Either::First(()) => note(node, "slow").await,
            Either::Second(()) => note(node, Rc::strong_count(&shared)).await,
        }
    };
    assert_eq!(notes(&plan([]), program, idle), "1@100");
}
