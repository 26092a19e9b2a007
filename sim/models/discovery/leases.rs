//! What the registries that work by heartbeats share: their messages and their clients.

use super::{
    periodically,
    workload::{Cache, Directory, Nodes, Workload},
};
use crate::{models::serving::Serving, prelude::*};
use std::{cell::Cell, fmt};

#[derive(Clone)]
pub(super) enum Ask {
    Register(NodeId),
    Heartbeat(NodeId),
    /// A caller that will `subscribe` is also sent each later change, if the registry pushes.
    LookUp {
        subscribe: bool,
    },
}

#[derive(Clone)]
pub(super) enum Reply {
    Done,
    /// The heartbeat's sender is not registered.
    Unknown,
    Instances(Vec<NodeId>),
}

/// A new list, which nobody asked for.
#[derive(Clone)]
pub(super) struct Push(pub Vec<NodeId>);

impl Message for Ask {
    fn kind(&self) -> &'static str {
        match self {
            Self::Register(_) => "register",
            Self::Heartbeat(_) => "heartbeat",
            Self::LookUp { .. } => "look-up",
        }
    }

    fn is_routine(&self) -> bool {
        !matches!(self, Self::Register(_))
    }
}

impl Request for Ask {
    type Reply = Reply;
}

impl fmt::Display for Ask {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.kind())
    }
}

impl Message for Reply {
    fn kind(&self) -> &'static str {
        "registry-reply"
    }

    fn is_routine(&self) -> bool {
        !matches!(self, Self::Unknown)
    }
}

impl fmt::Display for Reply {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Done => f.write_str("ok"),
            Self::Unknown => f.write_str("not registered"),
            Self::Instances(instances) => write!(f, "{} instances", instances.len()),
        }
    }
}

impl Message for Push {
    fn kind(&self) -> &'static str {
        "push"
    }
}

impl fmt::Display for Push {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "push {} instances", self.0.len())
    }
}

pub(super) fn declare(about: &mut About) {
    Workload::declare(about);
    about
        .task("heartbeat", "Registers an instance, and renews its lease.")
        .task("registry", "Answers instances and callers.")
        .task("sweep", "Looks for leases that have run out.")
        .message("register", "Adds an instance.")
        .message("heartbeat", "Renews an instance's lease.")
        .message("look-up", "Asks for the list of instances.")
        .message("registry-reply", "The registry's answer to any of those.");
    Serving::declare(about);
}

/// Starts the instances, which renew every `heartbeat`, and the callers, whose caches ask every
/// `refresh`.
pub(super) fn run_clients(
    cluster: &mut Cluster,
    workload: &Workload,
    nodes: Nodes,
    heartbeat: Time,
    refresh: Time,
) {
    let timeout = workload.timeout;
    let open = move |node: Node| Client {
        node,
        servers: nodes.registries,
        preferred: Cell::new(nodes.nearest_server(node.id())),
        timeout,
        refresh,
    };
    cluster.run(nodes.instances, "heartbeat", async move |node| {
        open(node).stay_registered(heartbeat).await;
    });
    workload.run(cluster, nodes, open);
}

struct Client {
    node: Node,
    servers: Group,
    /// The position of the server that answered last.
    preferred: Cell<usize>,
    timeout: Time,
    refresh: Time,
}

impl Client {
    /// Tries each server once, until one answers.
    async fn ask(&self, ask: Ask) -> Option<Reply> {
        let (first, count) = (self.preferred.get(), self.servers.len());
        for position in (first..count).chain(0..first) {
            let server = self.servers.get(position);
            if let Ok(reply) = self.node.call(server, ask.clone(), self.timeout).await {
                self.preferred.set(position);
                return Some(reply);
            }
        }
        None
    }

    async fn stay_registered(&self, heartbeat: Time) {
        let me = self.node.id();
        self.ask(Ask::Register(me)).await;
        periodically(self.node, "heartbeat", heartbeat, async || {
            if let Some(Reply::Unknown) = self.ask(Ask::Heartbeat(me)).await {
                self.ask(Ask::Register(me)).await;
            }
        })
        .await;
    }
}

impl Directory for Client {
    async fn look_up(&self, subscribe: bool) -> Option<Vec<NodeId>> {
        match self.ask(Ask::LookUp { subscribe }).await? {
            Reply::Instances(instances) => Some(instances),
            Reply::Done | Reply::Unknown => None,
        }
    }

    async fn follow(&self, cache: &Cache) {
        let poll = periodically(self.node, "refresh", self.refresh, async || {
            if let Some(instances) = self.look_up(true).await {
                cache.store(instances).await;
            }
        });
        let listen = async {
            loop {
                cache.store(self.node.receive::<Push>().await.body.0).await;
            }
        };
        race(poll, listen).await;
    }
}
