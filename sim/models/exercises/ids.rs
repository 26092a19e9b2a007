//! `exercise-ids`: no id may be given out twice.

use super::clients::{Clients, Refused, SETTLE, TASK, Unanswered};
use crate::{
    prelude::*,
    systems::program::{self, Caller, Reply},
};
use serde::Deserialize;
use serde_json::{json, value::RawValue};
use std::collections::BTreeMap;

events! {
    const EVENTS;
    /// A client has an id.
    "id.received" routine struct Got { id: String, server: NodeId } => ("gets id {id:.60} from {server}");
}

parameters! {
    pub(super) struct Ids {
        #[serde(flatten)]
        clients: Clients,
    }
}

#[derive(Deserialize)]
struct Generated<'a> {
    #[serde(borrow)]
    id: &'a RawValue,
}

impl Model for Ids {
    const NAME: &'static str = "exercise-ids";

    fn declare(about: &mut About) {
        about
            .summary("An exercise: your program gives out ids, and never the same one twice.")
            .message("generate", "A client asks for an id.")
            .message("generate_ok", "The answer, with an `id`: any JSON value.")
            .events(EVENTS)
            .safety("unique-ids", "id", "a client gets an id that some client has had before");
        Clients::declare(about);
    }

    fn build(self: std::rc::Rc<Self>, cluster: &mut Cluster) {
        let (clients, caller) = self.clients.add(cluster);
        program::run(cluster, caller.servers, &[clients], &*self);
        cluster.run(clients, TASK, async move |node| {
            let attempt = async |(): &(), server| generate(node, &caller, server).await;
            self.clients.work(node, &caller, || (), attempt).await;
        });
        let mut firsts = BTreeMap::new();
        cluster.watch(move |seen, judge| {
            let (Some(Got { id, server }), client) = (seen.get(), seen.node) else { return };
            judge.tested("unique-ids");
            if let Some((other, giver, time)) =
                firsts.insert(id.clone(), (client, *server, seen.time))
            {
                judge.about("id", id).cite::<Got>(other, time).cite::<Got>(client, seen.time);
                let summary = format_args!(
                    "{server} gives {client} id {id:.60}, which {giver} gave {other} at {time:#}"
                );
                judge.violated("unique-ids", &[client, *server], summary);
            }
        });
    }

    fn validate(&self) -> Result<(), Invalid> {
        self.clients.validate()
    }

    fn duration(&self) -> Time {
        Time::secs(3)
    }

    fn settle(&self) -> Time {
        SETTLE
    }
}

async fn generate(node: Node, caller: &Caller, server: NodeId) -> bool {
    match caller.call(node, server, "generate", json!({})).await {
        Reply::Done(body) => {
            let Generated { id } = body.read(node, server).await;
            node.emit(Got { id: id.get().into(), server }).await;
            return true;
        }
        Reply::Error => node.emit(Refused { server }).await,
        Reply::Silence => node.emit(Unanswered { server }).await,
    }
    false
}
