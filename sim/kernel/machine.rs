//! One node's machine, and the start and the end of its process.

use super::{
    Connection, Node, NodeId,
    agenda::Lane,
    choices::{Choices, Site, Stream},
    clock::Clocks,
    digest::stable_hash,
    disk::Disk,
    in_force::OnMachine,
    mailbox::Mailboxes,
    tasks::TaskId,
    world::World,
};

pub(super) struct Machine {
    /// The hash of its name, which keys its streams and its links' streams.
    pub key: u64,
    /// That of its timers and syncs.
    pub lane: Lane,
    pub clocks: Clocks,
    pub disk: Disk,
    pub faults: OnMachine,
    /// How often it has made each [`Use`](super::felt::Use).
    pub uses: [u64; 3],
    pub mailboxes: Mailboxes,
    pub connections: Vec<Connection>,
    /// Tasks that woke during a pause.
    pub held: Vec<TaskId>,
    /// The roles that its process has taken.
    pub roles: Vec<&'static str>,
    has_booted: bool,
    streams: Vec<(&'static str, Stream)>,
}

impl Machine {
    pub fn new(seed: u64, node: NodeId, name: &str) -> Self {
        let key = stable_hash(name);
        Self {
            key,
            lane: Lane::new(seed, Site::Node(node), key),
            clocks: Clocks::default(),
            disk: Disk::default(),
            faults: OnMachine::default(),
            uses: [0; 3],
            mailboxes: Mailboxes::default(),
            connections: Vec::new(),
            held: Vec::new(),
            roles: Vec::new(),
            has_booted: false,
            streams: Vec::new(),
        }
    }
}

impl World {
    /// A fault at time zero may have crashed the node, and even restarted it.
    pub fn boot_first(&mut self, node: NodeId) {
        if self.truth.is_alive(node) && !self.machines[node.index()].has_booted {
            self.boot(node, None);
        }
    }

    pub fn boot(&mut self, node: NodeId, cause: Option<usize>) {
        self.machines[node.index()].has_booted = true;
        for program in self.programs.iter().filter(|it| it.nodes.position(node).is_some()) {
            self.tasks.spawn(node, program.task, (program.start)(Node::new(node)), cause);
        }
    }

    /// Ends the node's process. If its machine stays up, its peers hear their connections close.
    pub fn kill(&mut self, node: NodeId, machine_stays_up: bool) {
        self.tasks.of(node).into_iter().for_each(|(task, _)| self.tasks.cancel(task));
        self.recorder.end_intervals(node);
        let machine = &mut self.machines[node.index()];
        machine.mailboxes = Mailboxes::default();
        machine.roles.clear();
        for connection in std::mem::take(&mut machine.connections) {
            self.close(connection, machine_stays_up);
        }
    }

    /// The node's stream for `purpose`, and where its words are drawn. It runs on through a restart.
    pub fn stream(&mut self, node: NodeId, purpose: &'static str) -> (&mut Choices, &mut Stream) {
        let Machine { key, streams, .. } = &mut self.machines[node.index()];
        let index = streams.iter().position(|(known, _)| *known == purpose).unwrap_or_else(|| {
            streams.push((purpose, self.choices.stream(Site::Node(node), ("node", *key, purpose))));
            streams.len() - 1
        });
        (&mut self.choices, &mut streams[index].1)
    }
}
