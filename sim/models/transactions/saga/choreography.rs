//! A saga with nobody in charge. Each service passes it on: forwards after a success, backwards
//! after a refusal or a compensation.
//!
//! A service's committed requests are its outbox. Each stands for one message, which is sent until
//! it is answered, so no step is ever in doubt and none times out.

use super::{
    Began, Direction, Ended, Name, Saga, Settings, Terms, call_with_retries,
    participant::{Participant, Row, Service},
    wire::{Answer, Outcome},
};
use crate::prelude::*;
use std::collections::BTreeSet;

/// The places in the outbox whose messages have been answered. Losing one costs only a repeat.
const SENT: &str = "sent";
const BEGUN: &str = "begun";

messages! {
    const MESSAGES;
    /// In a choreography, tells the origin how a saga has ended.
    #[derive(Copy)]
    "finished" struct Finished(name: Name, outcome: Outcome) -> Noted
        => ("#{} {outcome}", name.number);
    /// The origin's answer.
    #[derive(Copy)]
    "noted" struct Noted;
}

pub(crate) fn declare(about: &mut About) {
    about
        .task("relay", "In a choreography, passes one saga on.")
        .task("listen", "In a choreography, waits to hear how sagas have ended.")
        .messages(MESSAGES);
}

/// Numbers the messages of an outbox, and sends those that no earlier process saw answered.
struct Outbox {
    node: Node,
    sent: BTreeSet<usize>,
    length: usize,
}

impl Outbox {
    fn new(node: Node) -> Self {
        Self { node, sent: node.records(SENT).into_iter().collect(), length: 0 }
    }

    fn push(&mut self, send: impl Future<Output = ()> + 'static) {
        let (node, place) = (self.node, self.length);
        self.length += 1;
        if !self.sent.contains(&place) {
            node.spawn("relay", async move {
                send.await;
                node.append(SENT, place);
            });
        }
    }
}

/// The node that begins sagas, and tells customers how they end.
pub(crate) struct Origin {
    outbox: Outbox,
    timeout: Time,
}

impl Origin {
    pub async fn start<T: Terms>(node: Node, timeout: Time) -> Self {
        let mut origin = Self { outbox: Outbox::new(node), timeout };
        node.sync().await;
        node.records::<Saga<T>>(BEGUN).into_iter().for_each(|saga| origin.send(saga));
        node.spawn("listen", async move {
            loop {
                let Received { body: Finished(saga, outcome), reply_to, .. } = node.receive().await;
                node.end(saga);
                node.emit(Ended { saga, outcome }).await;
                node.send(reply_to, Noted);
            }
        });
        origin
    }

    pub async fn begin<T: Terms>(&mut self, saga: Saga<T>) {
        let node = self.outbox.node;
        node.append(BEGUN, saga);
        node.sync().await;
        node.begin(saga.name, Bar::Phase, saga.name);
        node.emit(Began { saga: saga.name }).await;
        self.send(saga);
    }

    fn send<T: Terms>(&mut self, saga: Saga<T>) {
        let (node, timeout, order) = (self.outbox.node, self.timeout, saga.order(0));
        self.outbox.push(async move {
            node.call_until_answered(order.service(), order, timeout).await;
        });
    }
}

/// Runs a service that passes sagas on.
pub(in crate::models::transactions) async fn serve<T: Terms, S: Service<T>>(
    mut participant: Participant<T, S>,
    origin: NodeId,
    settings: Settings,
) {
    let node = participant.node;
    let mut outbox = Outbox::new(node);
    participant.history().for_each(|row| outbox.push(pass_on(node, row, origin, settings)));
    loop {
        let request = node.receive().await;
        if let Some(row) = participant.handle(request).await.and_then(|commit| commit.row) {
            outbox.push(pass_on(node, row, origin, settings));
        }
    }
}

async fn pass_on<T: Terms>(
    node: Node,
    Row { order, answer }: Row<T>,
    origin: NodeId,
    settings: Settings,
) {
    let (saga, timeout) = (order.saga, settings.timeout);
    let outcome = if (order.direction, answer) != (Direction::Do, Answer::Done) {
        match saga.undoings(order.step).next_back() {
            None => Outcome::Cancelled,
            Some(undo) if call_with_retries(node, undo, &settings).await.is_err() => {
                Outcome::Manual
            }
            Some(_) => return,
        }
    } else if order.step + 1 < T::DECISIVE {
        let next = saga.order(order.step + 1);
        node.call_until_answered(next.service(), next, timeout).await;
        return;
    } else {
        Outcome::Confirmed
    };
    node.call_until_answered(origin, Finished(saga.name, outcome), timeout).await;
}
