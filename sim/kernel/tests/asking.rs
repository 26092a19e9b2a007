//! `select!`, and asking several times or several nodes.

use super::*;

/// Sends each number back after that many milliseconds.
async fn echo_late(node: Node) {
    loop {
        let Received { body, reply_to, .. } = node.receive::<Ping>().await;
        node.spawn("other", async move {
            node.sleep(ms(body.0 as i64)).await;
            node.send(reply_to, body);
        });
    }
}

fn replies(node: Node) -> Replies<Ping> {
    let mut replies = Replies::within(node, ms(100));
    [31, 10, 500, 40].into_iter().for_each(|number| replies.ask(B, Ping(number)));
    replies
}

#[test]
fn replies_come_as_they_arrive_until_the_limit() {
    let gather = async |node: Node| {
        let numbers: Vec<_> = replies(node).gather().await.iter().map(|(_, it)| it.0).collect();
        note(node, format!("{numbers:?}")).await;
    };
    assert_eq!(notes(&plan([]), gather, echo_late), "[10, 31, 40]@100");
}

#[test]
fn a_quorum_or_a_refusal_ends_the_wait() {
    let is_even = |reply: &Ping| reply.0.is_multiple_of(2);
    for (quorum, expected) in [(0, "true@0"), (2, "true@60"), (3, "false@100")] {
        let reach = async move |node| note(node, replies(node).reach(quorum, is_even).await).await;
        assert_eq!(notes(&plan([]), reach, echo_late), expected);
    }
    let count = async move |node| note(node, replies(node).count_while(is_even).await).await;
    assert_eq!(notes(&plan([]), count, echo_late), "1@51");
}

#[test]
fn a_request_is_repeated_until_its_server_is_back() {
    let ask = async |node: Node| {
        note(node, node.call_until_answered(B, Ping(0), ms(100)).await).await;
    };
    assert_eq!(notes(&plan([fault(Effect::Crash, B, 0, Some(250))]), ask, echo_late), "0@320");
}

#[test]
fn select_runs_the_arm_of_the_first_to_be_ready() {
    for (lengths, expected) in
        [([3, 2, 1], "third@1"), ([3, 1, 2], "second@1"), ([0; 3], "first@0")]
    {
        let choose = async move |node: Node| {
            let winner = crate::select! {
                () = node.sleep(ms(lengths[0])) => "first",
                () = node.sleep(ms(lengths[1])) => "second",
                () = node.sleep(ms(lengths[2])) => "third",
            };
            note(node, winner).await;
        };
        assert_eq!(notes(&plan([]), choose, idle), expected);
    }
}
