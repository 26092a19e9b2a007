//! Links and connections.

use super::*;
use crate::kernel::plan::LinkRule;

/// Sends 0 at 0 ms, 1 at 100 ms and so on, to 4.
async fn count_to(node: Node, to: Route) {
    for number in 0..5 {
        node.send(to, Ping(number));
        node.sleep(ms(100)).await;
    }
}

async fn count(node: Node) {
    count_to(node, B.into()).await;
}

fn cut(at: i64, length: i64, hold: bool) -> Fault {
    fault(Effect::Partition { both_ways: true, hold }, B, at, Some(length))
}

#[test]
fn a_partition_loses_what_is_in_flight_or_sent_meanwhile() {
    assert_eq!(notes(&plan([cut(105, 1, false)]), count, listen), "0@10 2@210 3@310 4@410");
    assert_eq!(notes(&plan([cut(150, 155, false)]), count, listen), "0@10 1@110 4@410");
}

#[test]
fn a_holding_partition_delivers_in_order_once_the_last_one_heals() {
    let cuts = [cut(105, 100, true), cut(150, 200, true)];
    assert_eq!(notes(&plan(cuts), count, listen), "0@10 1@350 2@350 3@350 4@410");
}

#[test]
fn a_one_way_partition_leaves_the_other_way() {
    let from = |node| fault(Effect::Partition { both_ways: false, hold: false }, node, 50, None);
    assert_eq!(notes(&plan([from(A)]), count, listen), "0@10");
    assert_eq!(notes(&plan([from(B)]), count, listen), "0@10 1@110 2@210 3@310 4@410");
}

#[test]
fn drop_and_delay_match_a_kind_of_message() {
    let drop = fault(Effect::Drop { message: Some("even".into()), count: Some(2) }, A, 0, None);
    assert_eq!(notes(&plan([drop]), count, listen), "1@110 3@310 4@410");

    let mut plan = plan([fault(
        Effect::Delay { by: ms(150).into(), message: Some("odd".into()) },
        A,
        0,
        Some(200),
    )]);
    assert_eq!(notes(&plan, count, listen), "0@10 1@260 2@260 3@310 4@410");
    plan.network.ordered = false;
    assert_eq!(notes(&plan, count, listen), "0@10 2@210 1@260 3@310 4@410");
}

#[test]
fn a_message_waits_for_a_paused_node_and_is_lost_on_a_crashed_one() {
    let paused = fault(Effect::Pause { task: None }, B, 50, Some(200));
    assert_eq!(notes(&plan([paused]), count, listen), "0@10 1@250 2@250 3@310 4@410");
    assert_eq!(
        notes(&plan([fault(Effect::Crash, B, 50, Some(200))]), count, listen),
        "0@10 3@310 4@410"
    );
    assert_eq!(notes(&plan([fault(Effect::Crash, A, 105, None)]), count, listen), "0@10 1@110");
}

#[test]
fn link_rules_compose() {
    let (from, to) = (Target::These(vec![0]), Target::All);
    let slow = LinkRule {
        name: "slow".into(),
        from,
        to,
        latency: Some(ms(30).into()),
        loss: None,
        duplicate: None,
        ordered: None,
    };
    let twice = LinkRule { latency: None, duplicate: Some(1.0), ..slow.clone() };
    let plan = Plan { links: vec![slow, twice], ..plan([]) };
    assert_eq!(notes(&plan, async |node: Node| node.send(B, Ping(7)), listen), "7@30 7@30");
}

/// What arrives of 2,000 numbers sent at once over a bad link.
fn flood(ordered: bool, connected: bool) -> Vec<u64> {
    let mut plan = Plan::new(Time::secs(1_000), Settle::Exactly(Time::ZERO));
    (plan.network.loss, plan.network.duplicate, plan.network.ordered) = (0.2, 0.1, ordered);
    let send = async move |node: Node| {
        let to: Route = if connected { node.connect(B).into() } else { B.into() };
        (0..2_000).for_each(|number| node.send(to, Ping(number)));
    };
    notes_of(&try_pair(&plan, 1, send, listen).unwrap())
        .iter()
        .map(|(_, text)| text.parse().unwrap())
        .collect()
}

#[test]
fn links_lose_and_duplicate_at_their_rates_and_keep_order_unless_told() {
    let mut arrived = flood(true, false);
    assert!(arrived.is_sorted());
    let copies = arrived.len();
    arrived.dedup();
    // 1,600 ± 18 get through, and 128 ± 11 of them twice.
    assert!((1_530..1_670).contains(&arrived.len()), "{}", arrived.len());
    assert!((85..175).contains(&(copies - arrived.len())));
    assert!(!flood(false, false).is_sorted());
}

#[test]
fn a_connection_has_no_gap_duplicate_or_reordering() {
    assert_eq!(flood(false, true), (0..2_000).collect::<Vec<_>>());
}

async fn count_until_closed(node: Node) {
    let connection = node.connect(B);
    node.spawn("count", count_to(node, connection.into()));
    node.closed(connection).await;
    note(node, "closed").await;
}

#[test]
fn only_a_crash_closes_a_connection_at_once() {
    let with = |fault| notes(&plan([fault]), count_until_closed, listen);
    assert_eq!(with(fault(Effect::Crash, B, 150, None)), "0@10 1@110 closed@160");
    assert_eq!(with(fault(Effect::Pause { task: None }, B, 150, None)), "0@10 1@110");
    assert_eq!(with(fault(Effect::PowerLoss, B, 150, None)), "0@10 1@110");
    assert_eq!(with(cut(150, 5_000, false)), "0@10 1@110");
    // The first message to get through afterwards is refused.
    assert_eq!(with(fault(Effect::PowerLoss, B, 150, Some(100))), "0@10 1@110 closed@320");
    assert_eq!(with(cut(150, 100, false)), "0@10 1@110 closed@320");
}

#[test]
fn a_late_answer_is_not_taken_for_the_next_calls() {
    let ask = async |node: Node| {
        for number in [1, 2] {
            let answer = node.call(B, Ping(number), ms(50)).await;
            note(node, format!("{:?}", answer.map(|ping| ping.0))).await;
        }
    };
    let echo = async |node: Node| loop {
        let asked = node.receive::<Ping>().await;
        node.send(asked.reply_to, asked.body);
    };
    let slow = fault(Effect::Pause { task: None }, B, 5, Some(50));
    assert_eq!(notes(&plan([slow]), ask, echo), "Err(NoReply)@50 Ok(2)@70");
    // An answer that came during the caller's own pause still counts.
    let frozen = fault(Effect::Pause { task: None }, A, 5, Some(100));
    assert_eq!(notes(&plan([frozen]), ask, echo), "Ok(1)@105 Ok(2)@125");
}

#[test]
fn all_of_ends_with_the_last_answer_or_failure() {
    let ask = async |node: Node| {
        let connection = node.connect(B);
        let calls = [30, 10, 20].map(|wait| node.request(connection, Ping(wait)));
        node.timeout(ms(500), all_of(&calls)).await;
        note(node, format!("{:?}", calls.map(|call| call.answer().map(|ping| ping.0)))).await;
    };
    let answer_late = async |node: Node| {
        loop {
            let asked = node.receive::<Ping>().await;
            node.sleep(ms(asked.body.0 as i64)).await;
            node.send(asked.reply_to, asked.body);
        }
    };
    let with = |effect, at| notes(&plan([fault(effect, B, at, None)]), ask, answer_late);
    assert_eq!(with(Effect::Crash, 900), "[Some(30), Some(10), Some(20)]@80");
    assert_eq!(with(Effect::Crash, 45), "[Some(30), None, None]@55");
    assert_eq!(with(Effect::PowerLoss, 55), "[Some(30), Some(10), None]@500");
}

#[test]
fn an_answer_of_the_wrong_type_is_reported() {
    crate::messages! {
        "pong" struct Pong;
    }

    let ask = async |node: Node| _ = node.request(B, Ping(0)).await;
    let answer = async |node: Node| node.send(node.receive::<Ping>().await.reply_to, Pong);
    let Err(Abort::Panic(message)) = try_pair(&plan([]), 0, ask, answer) else { panic!("it ran") };
    assert!(message.starts_with("b answered a call with something other than"), "{message}");
}

/// With a latency of 250 ms, messages 0, 1 and 2 are in flight at 210 ms.
fn intercepting(number: Option<u64>, by: Option<i64>) -> Plan {
    let effect = Effect::Intercept { number, by: by.map(|by| ms(by).into()) };
    let mut plan = plan([fault(effect, A, 210, None)]);
    plan.network.latency = ms(250).into();
    plan
}

#[test]
fn an_intercept_takes_only_what_is_in_flight() {
    let heard = |number, by| notes(&intercepting(number, by), count, listen);
    assert_eq!(heard(Some(2), None), "0@250 2@450 3@550 4@650");
    assert_eq!(heard(None, None), "3@550 4@650");
    assert_eq!(heard(Some(4), None), "0@250 1@350 2@450 3@550 4@650");
    let felt = |number| try_pair(&intercepting(number, None), 0, count, listen).unwrap().felt;
    assert_eq!([felt(Some(2)), felt(Some(4))], [[true], [false]]);
}

#[test]
fn what_keeps_its_order_waits_behind_a_message_that_is_held_up() {
    let mut plan = intercepting(Some(2), Some(220));
    assert_eq!(notes(&plan, count, listen), "0@250 1@570 2@570 3@570 4@650");
    plan.network.ordered = false;
    assert_eq!(notes(&plan, count, listen), "0@250 2@450 3@550 1@570 4@650");
    let on_a_connection = async |node: Node| count_to(node, node.connect(B).into()).await;
    assert_eq!(notes(&plan, on_a_connection, listen), "0@250 1@570 2@570 3@570 4@650");
}

#[test]
fn an_intercept_reaches_what_a_partition_holds() {
    let drop = fault(Effect::Intercept { number: Some(2), by: None }, A, 250, None);
    assert_eq!(notes(&plan([cut(105, 200, true), drop]), count, listen), "0@10 2@305 3@310 4@410");
}
