//! Ordinary async code inside a task.

use super::*;
use futures_util::{StreamExt, future::join_all, stream::FuturesUnordered};
use std::{future::poll_fn, task::Poll, time::Duration};
use tokio::sync::{Mutex, mpsc, oneshot};

fn notes_alone(a: impl AsyncFn(Node) + 'static) -> String {
    notes(&plan([]), a, idle)
}

#[test]
fn a_channel_wakes_its_receiver() {
    let relay = async |node: Node| {
        let (sender, mut receiver) = mpsc::channel(1);
        node.spawn("other", async move {
            for number in 1..=3 {
                node.sleep(ms(10)).await;
                sender.send(number).await.unwrap();
            }
        });
        while let Some(number) = receiver.recv().await {
            note(node, number).await;
        }
        note(node, "closed").await;
    };
    assert_eq!(notes_alone(relay), "1@10 2@20 3@30 closed@30");
}

#[test]
fn a_mutex_passes_to_the_next_task() {
    let share = async |node: Node| {
        let mutex = Rc::new(Mutex::new(()));
        for _ in 0..2 {
            let mutex = mutex.clone();
            node.spawn("other", async move {
                let _guard = mutex.lock().await;
                node.sleep(ms(10)).await;
                note(node, "done").await;
            });
        }
    };
    assert_eq!(notes_alone(share), "done@10 done@20");
}

#[test]
fn combinators_with_wakers_of_their_own_hear_of_timers_and_replies() {
    for count in [3, 30, 31, 500] {
        let join = async move |node: Node| {
            join_all((1..=count).map(|length| node.sleep(ms(length)))).await;
            note(node, "all").await;
        };
        assert_eq!(notes_alone(join), format!("all@{count}"));
    }
    let ask = async |node: Node| {
        let call = async |number| node.call(B, Ping(number), ms(100)).await.map(|it| it.0);
        let mut calls: FuturesUnordered<_> = (1..=2).map(call).collect();
        while let Some(reply) = calls.next().await {
            note(node, format!("{reply:?}")).await;
        }
    };
    let answer_one = async |node: Node| {
        node.send(node.receive::<Ping>().await.reply_to, Ping(7));
    };
    assert_eq!(notes(&plan([]), ask, answer_one), "Ok(7)@20 Err(NoReply)@100");
}

#[test]
fn a_wake_does_not_run_a_paused_task() {
    let wait = async |node: Node| {
        let (sender, receiver) = oneshot::channel();
        node.spawn("other", async move {
            node.sleep(ms(10)).await;
            sender.send(()).unwrap();
        });
        receiver.await.unwrap();
        note(node, "woken").await;
    };
    let pause = fault(Effect::Pause { task: Some("main".into()) }, A, 5, Some(100));
    assert_eq!(notes(&plan([pause]), wait, idle), "woken@105");
}

#[test]
fn a_channel_that_nobody_writes_to_is_only_a_wait() {
    let wait = async |node: Node| {
        let (_sender, receiver) = oneshot::channel::<()>();
        note(node, "waits").await;
        receiver.await.unwrap();
    };
    assert_eq!(notes_alone(wait), "waits@0");
}

fn abort_of(a: impl AsyncFn(Node) + 'static) -> Abort {
    try_pair(&plan([]), 0, a, idle).map(|outcome| outcome.end).unwrap_err()
}

fn waits_outside() -> Abort {
    Abort::WaitsOutside { node: "a".into(), task: "main" }
}

#[test]
fn a_timer_of_tokio_is_an_error_that_names_it() {
    let abort = abort_of(async |_| tokio::time::sleep(Duration::from_millis(10)).await);
    assert!(matches!(&abort, Abort::Panic(text) if text.contains("Tokio")), "{abort:?}");
}

#[cfg(madsim)]
#[test]
fn a_timer_of_madsim_is_an_error_whether_or_not_it_falls_due() {
    for others_run_for in [0, 50] {
        let wait = async move |node: Node| {
            node.spawn("other", node.sleep(ms(others_run_for)));
            madsim::time::sleep(Duration::from_millis(10)).await;
        };
        assert_eq!(abort_of(wait), waits_outside());
    }
}

#[test]
fn a_waker_that_a_timer_thread_keeps_is_an_error() {
    let (to_timer, _timer) = std::sync::mpsc::channel();
    let wait = async move |_| {
        poll_fn(|context| {
            to_timer.send(context.waker().clone()).unwrap();
            Poll::Pending
        })
        .await
    };
    assert_eq!(abort_of(wait), waits_outside());
}
