//! Servers whose logic is a program in any language, and the clients' side of them.
//! `book/src/reference/wire.md` is the contract.

mod body;
mod client;
mod server;
mod turns;

pub(crate) use body::Body;
pub(crate) use client::{Caller, Reply};

use crate::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};
use std::rc::Rc;
use turns::Turns;

const TASK: &str = "server";

pub(crate) fn declare(about: &mut About) {
    about.is_programmed = true;
    about
        .leaves_out("The time that the program takes: a turn is over in no simulated time.")
        .node("server-N", "Your program. `--program` names it.")
        .role("leader", "A server whose program shows `role` as `leader`.")
        .task(TASK, "Gives the program its turns, and carries out its actions.")
        .events(server::EVENTS);
}

/// Has the program run `servers`. It may send to them and to the `others`.
pub(crate) fn run(cluster: &mut Cluster, servers: Group, others: &[Group], model: &impl Serialize) {
    let reachable = others.iter().chain([&servers]).flat_map(|group| group.iter()).collect();
    let turns = Rc::new(Turns::new(cluster.wire.clone(), servers, reachable, params(model)));
    cluster.run(servers, TASK, async move |node| server::serve(node, &turns).await);
}

/// The parameters, and each that is a time again in microseconds.
fn params(model: &impl Serialize) -> Value {
    let mut params = json!(model);
    let times = params.as_object().into_iter().flatten().filter_map(|(name, value)| {
        Some((format!("{name}_us"), value.as_str()?.parse::<Time>().ok()?.as_micros()))
    });
    for (name, micros) in Vec::from_iter(times) {
        params[name] = micros.into();
    }
    params
}
