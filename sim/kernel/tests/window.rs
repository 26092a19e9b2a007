//! The trace of part of a long run.

use super::*;
use crate::kernel::window::Window;

fn traced(window: Window) -> Outcome {
    let build = |cluster: &mut Cluster| {
        let nodes = [cluster.node("a"), cluster.node("b")];
        cluster.run(nodes[1], "main", listen);
        cluster.run(nodes[0], "main", async |node| {
            node.show("born", "yes");
            node.begin("life", Bar::Phase, "lives");
            for count in 0..200_000 {
                node.begin("count", Bar::Phase, count);
                node.send(B, Ping(count));
                node.sleep(Time::micros(40)).await;
            }
        });
    };
    let slow = |length| fault(Effect::SlowDisk { sync: ms(5).into() }, A, 1, length);
    let observer = Observer { window: Some(window), ..Observer::default() };
    run(build, &Arc::default(), &Arc::new(plan([slow(Some(1)), slow(None)])), 0, observer).unwrap()
}

#[test]
fn an_excerpt_has_all_of_its_own_time_and_what_is_still_so_from_before() {
    let opening = traced(Window::opening());
    let window = &opening.trace.as_ref().unwrap().window;
    assert!(window.moved_to(ms(1), true).is_none());
    let moved = traced(window.moved_to(ms(6_000), true).unwrap());
    assert_eq!(moved.digest, opening.digest);

    let trace = moved.trace.as_ref().unwrap();
    let (from, to) = trace.window.excerpt(moved.end).unwrap();
    assert!(ms(3_000) < from && from < ms(6_000) && ms(6_000) < to && to < ms(8_000));
    let counts: Vec<i64> = notes_of(&moved).iter().map(|it| it.1.parse().unwrap()).collect();
    assert!(counts.windows(2).all(|pair| pair[0] + 1 == pair[1]));
    assert!((counts.len() as i64 - (to - from).as_micros() / 40).abs() <= 2);

    let before: Vec<_> =
        trace.records.iter().filter(|it| it.time < from).map(|it| &it.what).collect();
    assert!(matches!(before[..], [What::State { name: "born", .. }, What::FaultBegan(1)]));
    assert_eq!((trace.intervals[0].label.as_str(), trace.firings.len()), ("lives", 2));
    assert!(trace.intervals.len() <= counts.len() + 4);
    for (index, message) in trace.messages.iter().enumerate() {
        assert!(matches!(trace.records[message.record].what, What::Sent(sent) if sent == index));
    }
}
