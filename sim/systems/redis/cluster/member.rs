//! One node's view of a Redis Cluster: who owns the slots, who has failed, and so whether it
//! may serve.

use super::{
    Settings,
    bus::{self, Bus, Gossip, Ownership},
    election::Election,
    locate,
};
use crate::{
    prelude::*,
    systems::redis::{
        Command, Error, Server,
        client::{Master, WhoIsMaster},
    },
};
use std::{
    cell::{Cell, RefCell},
    collections::BTreeMap,
    rc::Rc,
};

const CRON_PERIOD: Time = Time::millis(100);
/// How long a master that has restarted listens for news before it serves.
const WRITABLE_DELAY: Time = Time::secs(2);
const FILE: &str = "nodes.conf";

events! {
    const EVENTS;
    /// A node has learnt that most masters cannot reach another.
    "cluster.failed" struct Failed { node: NodeId } => ("marks {node} as failed");
    /// A node has begun to refuse all commands.
    "cluster.down" routine struct Down {} => ("refuses all commands: the cluster is down");
    /// A node serves again.
    "cluster.up" routine struct Up {} => ("serves again");
}

/// What a node keeps on its disk.
#[derive(Clone)]
pub(super) struct Record {
    pub epoch: u64,
    pub last_vote: u64,
    pub owners: Vec<Ownership>,
}

#[derive(Clone, Default)]
pub(super) struct Peer {
    /// When the oldest ping that it has not answered was sent.
    unanswered_since: Option<Time>,
    next_ping: Time,
    /// When each master last said that it suspects this peer.
    reports: BTreeMap<NodeId, Time>,
    pub failed_at: Option<Time>,
    pub offset: u64,
}

/// The task that owns the view. The server's task only looks at the [`Member`].
pub(super) struct View {
    pub node: Node,
    pub settings: Settings,
    pub record: Record,
    pub election: Election,
    peers: Vec<Peer>,
    serves_from: Time,
    server: Rc<Server>,
    member: Rc<Member>,
}

pub(super) struct Member {
    id: NodeId,
    masters: RefCell<Vec<NodeId>>,
    is_down: Cell<bool>,
}

impl Member {
    pub fn declare(about: &mut About) {
        about
            .task("bus", "Pings the other nodes, agrees on failures, and holds elections.")
            .events(EVENTS);
        bus::declare(about);
        Election::declare(about);
    }

    pub fn start(server: Rc<Server>, settings: Settings) -> Rc<Self> {
        let (node, now) = (server.node, server.node.monotonic());
        let record = node.load(FILE).unwrap_or_else(|| {
            let masters = settings.nodes.iter().take(settings.shards);
            let owners = masters.map(|master| Ownership { master, epoch: 0 }).collect();
            Record { epoch: 0, last_vote: 0, owners }
        });
        // A run begins with the cluster already formed.
        let has_restarted = now > Time::ZERO;
        let member = Rc::new(Self {
            id: node.id(),
            masters: RefCell::new(record.owners.iter().map(|owner| owner.master).collect()),
            is_down: Cell::new(has_restarted),
        });
        let view = View {
            node,
            settings,
            record,
            election: Election::default(),
            peers: vec![Peer::default(); settings.nodes.len()],
            serves_from: if has_restarted { now + WRITABLE_DELAY } else { now },
            server,
            member: member.clone(),
        };
        node.spawn("bus", view.run());
        member
    }

    /// Why this node will not run `command`.
    pub fn refusal(&self, command: &Command) -> Option<Error> {
        let masters = self.masters.borrow();
        let (slot, shard) = locate(command.key()?, masters.len());
        if self.is_down.get() {
            return Some(Error::ClusterDown);
        }
        (masters[shard] != self.id).then_some(Error::Moved(slot as u16, masters[shard]))
    }
}

impl View {
    async fn run(mut self) {
        let node = self.node;
        self.assume_role().await;
        let mut cron = node.sleep(node.draw("phase", &Dist::Uniform(Time::ZERO, CRON_PERIOD)));
        loop {
            select! {
                news = node.receive() => self.hear(news.from, news.body).await,
                who = node.receive::<WhoIsMaster>() => {
                    node.send(who.reply_to, Master(self.record.owners[who.body.shard].master));
                }
                () = &mut cron => {
                    cron = node.sleep(CRON_PERIOD);
                    self.ping();
                    self.agree_on_failures().await;
                    self.stand_for_election().await;
                    self.judge_health().await;
                }
            }
        }
    }

    pub fn others(&self) -> impl Iterator<Item = NodeId> + use<> {
        self.settings.nodes.except(self.node.id())
    }

    pub fn peer(&self, peer: NodeId) -> &Peer {
        &self.peers[self.settings.position(peer)]
    }

    fn peer_mut(&mut self, peer: NodeId) -> &mut Peer {
        &mut self.peers[self.settings.position(peer)]
    }

    /// The owner of the slots that `node` serves or copies.
    pub fn owner_for(&self, node: NodeId) -> Ownership {
        self.record.owners[self.settings.shard_of(node)]
    }

    pub fn is_master(&self, node: NodeId) -> bool {
        self.owner_for(node).master == node
    }

    fn is_silent(&self, peer: NodeId) -> bool {
        let silence = self.peer(peer).unanswered_since.map(|since| self.node.monotonic() - since);
        silence.is_some_and(|silence| silence > self.settings.node_timeout)
    }

    fn suspects(&self, peer: NodeId) -> bool {
        self.peer(peer).failed_at.is_some() || self.is_silent(peer)
    }

    pub fn gossip(&self) -> Gossip {
        Gossip {
            epoch: self.record.epoch,
            owners: self.record.owners.clone(),
            suspects: self.others().filter(|&peer| self.suspects(peer)).collect(),
            offset: self.offset(),
        }
    }

    pub fn offset(&self) -> u64 {
        self.server.replication.as_ref().map_or(0, |replication| replication.offset())
    }

    pub fn broadcast(&self, message: &Bus) {
        self.others().for_each(|peer| self.node.send(peer, message.clone()));
    }

    pub async fn save(&self) {
        self.node.save(FILE, self.record.clone());
        self.node.sync().await;
    }

    /// Makes the server what the record says that it is.
    pub async fn assume_role(&self) {
        let me = self.node.id();
        self.member.masters.replace(self.record.owners.iter().map(|it| it.master).collect());
        if let Some(replication) = &self.server.replication {
            let master = Some(self.owner_for(me).master).filter(|&master| master != me);
            replication.set_master(&self.server, master).await;
        }
    }

    fn ping(&mut self) {
        let (now, period) = (self.node.monotonic(), self.settings.node_timeout / 2);
        for other in self.others() {
            let peer = self.peer_mut(other);
            if now >= peer.next_ping {
                peer.next_ping = now + period;
                peer.unanswered_since.get_or_insert(now);
                self.node.send(other, Bus::Ping(self.gossip()));
            }
        }
    }

    async fn hear(&mut self, from: NodeId, message: Bus) {
        let now = self.node.monotonic();
        match message {
            Bus::Ping(gossip) => {
                self.learn(from, gossip).await;
                self.node.send(from, Bus::Pong(self.gossip()));
            }
            Bus::Pong(gossip) => {
                self.learn(from, gossip).await;
                // A master stays failed for a while, so that a failover under way can finish.
                let grace =
                    if self.is_master(from) { self.settings.node_timeout * 2 } else { Time::ZERO };
                let peer = self.peer_mut(from);
                peer.unanswered_since = None;
                peer.failed_at.take_if(|failed_at| now - *failed_at >= grace);
            }
            Bus::Fail(node) if node == self.node.id() => {}
            Bus::Fail(node) => drop(self.peer_mut(node).failed_at.get_or_insert(now)),
            Bus::VoteRequest { epoch, replaces } => self.consider(from, epoch, replaces).await,
            Bus::Vote { epoch } => self.count_vote(from, epoch).await,
        }
    }

    async fn learn(&mut self, from: NodeId, gossip: Gossip) {
        self.record.epoch = self.record.epoch.max(gossip.epoch);
        self.peer_mut(from).offset = gossip.offset;
        let mut has_changed = false;
        for (known, heard) in self.record.owners.iter_mut().zip(gossip.owners) {
            if heard.epoch > known.epoch {
                (*known, has_changed) = (heard, true);
            }
        }
        if has_changed {
            self.assume_role().await;
            self.save().await;
        }
        let (now, counts) = (self.node.monotonic(), self.is_master(from));
        for other in self.others() {
            let reports = &mut self.peer_mut(other).reports;
            match counts && gossip.suspects.contains(&other) {
                true => reports.insert(from, now),
                false => reports.remove(&from),
            };
        }
    }

    /// One node's suspicion becomes a failure once most masters share it.
    async fn agree_on_failures(&mut self) {
        let now = self.node.monotonic();
        for node in self.others() {
            let peer = self.peer(node);
            if peer.failed_at.is_some() || !self.is_silent(node) {
                continue;
            }
            let is_fresh = |reported: &&Time| now - **reported <= self.settings.node_timeout * 2;
            let own_voice = usize::from(self.is_master(self.node.id()));
            if peer.reports.values().filter(is_fresh).count() + own_voice
                >= self.settings.majority()
            {
                self.peer_mut(node).failed_at = Some(now);
                self.node.emit(Failed { node }).await;
                self.broadcast(&Bus::Fail(node));
            }
        }
    }

    async fn judge_health(&mut self) {
        let (settings, now) = (self.settings, self.node.monotonic());
        let masters = self.record.owners.iter().map(|owner| owner.master);
        let has_gap = masters.clone().any(|master| self.peer(master).failed_at.is_some());
        let is_cut_off = masters.filter(|&it| !self.suspects(it)).count() < settings.majority();
        if is_cut_off {
            // Once it is back it may have been replaced, and needs time to hear so.
            self.serves_from = now + settings.node_timeout.clamp(Time::millis(500), Time::secs(5));
        }
        let is_down = now < self.serves_from || (has_gap && settings.require_full_coverage);
        if self.member.is_down.replace(is_down) == is_down {
            return;
        }
        if is_down {
            self.node.begin("down", Bar::Phase, "CLUSTERDOWN");
            self.node.emit(Down {}).await;
        } else {
            self.node.end("down");
            self.node.emit(Up {}).await;
        }
    }
}
