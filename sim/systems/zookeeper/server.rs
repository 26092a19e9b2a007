//! A server's front end: its clients' connections, their reads and their watches. None of this
//! is replicated.

use super::{
    Change, Folder, Znode,
    messages::{Ask, Reply, Transaction},
    tree::Tree,
};
use crate::{prelude::*, systems::zab::Port};
use std::{
    cell::RefCell,
    collections::{BTreeMap, VecDeque},
    rc::Rc,
};

events! {
    pub(super) const REMARKS;
    /// A node's deletion has fired the watches of some of this server's clients.
    "watch.fired" struct Notified { watchers: usize }
        => ("notifies {watchers} {} of the deletion", if *watchers == 1 { "watcher" } else { "watchers" });
}

#[derive(Clone, Copy, PartialEq)]
enum Watch {
    Children(Folder),
    Node(Znode),
}

struct Client {
    /// The connection's name in the log.
    link: u64,
    session: Option<u64>,
    /// The writes that are on their way through the log, which keeps them in order.
    unanswered: VecDeque<Route>,
    watches: Vec<Watch>,
}

pub(super) struct Server {
    pub node: Node,
    pub port: Port<Transaction>,
    pub tree: RefCell<Tree>,
    clients: RefCell<BTreeMap<Connection, Client>>,
}

impl Server {
    pub fn start(node: Node) -> Rc<Self> {
        let (tree, clients) = Default::default();
        let server = Rc::new(Self { node, port: Port::default(), tree, clients });
        node.spawn("front-end", server.clone().listen());
        server
    }

    async fn listen(self: Rc<Self>) {
        let mut outages = 0;
        loop {
            select! {
                // Without a leader the tree may be any age, and no write can finish.
                count = self.port.outage(outages) => {
                    outages = count;
                    self.hang_up(|_| true);
                }
                Received { body, reply_to, .. } = self.node.receive() => self.handle(body, reply_to),
            }
        }
    }

    fn handle(&self, ask: Ask, reply_to: Route) {
        let node = self.node;
        let Some(connection) = reply_to.connection().filter(|&end| node.is_open(end)) else {
            return;
        };
        if !self.port.is_serving() {
            return node.close(connection);
        }
        let mut clients = self.clients.borrow_mut();
        if !clients.contains_key(&connection) {
            // A closed connection takes its watches with it, but not its session.
            clients.retain(|&known, _| node.is_open(known));
        }
        let client = clients.entry(connection).or_insert_with(|| Client {
            link: node.random("link"),
            session: None,
            unanswered: VecDeque::new(),
            watches: Vec::new(),
        });
        if let Some(session) = client.session {
            self.port.touch(session, node.monotonic());
        }

        let tree = self.tree.borrow();
        let (reply, watch) = match ask {
            Ask::Write(write) => {
                client.unanswered.push_back(reply_to);
                return self.port.submit(Transaction::Write { link: client.link, write });
            }
            Ask::Children { folder, watch } => {
                let children = tree.children(folder).to_vec();
                (Reply::Children(children), watch.then_some(Watch::Children(folder)))
            }
            Ask::Watch(znode) => {
                let exists = tree.children(znode.folder).contains(&znode);
                (Reply::Exists(exists), exists.then_some(Watch::Node(znode)))
            }
            Ask::Data(folder) => (Reply::Data(tree.data(folder)), None),
            Ask::Ping => (Reply::Pong, None),
        };
        let new_watch = watch.filter(|watch| !client.watches.contains(watch));
        client.watches.extend(new_watch);
        node.send(reply_to, reply);
    }

    /// Answers the oldest write from `link`, if that is a connection to this server.
    pub fn answer(&self, link: u64, reply: Reply) {
        let mut clients = self.clients.borrow_mut();
        let Some(client) = clients.values_mut().find(|client| client.link == link) else { return };
        if let Reply::Connected { session } = reply {
            client.session = Some(session);
        }
        if let Some(reply_to) = client.unanswered.pop_front() {
            self.node.send(reply_to, reply);
        }
    }

    /// Closes the connections whose names in the log are `unwanted`.
    pub fn hang_up(&self, unwanted: impl Fn(u64) -> bool) {
        let mut clients = self.clients.borrow_mut();
        let closing = clients.extract_if(.., |_, client| unwanted(client.link));
        closing.for_each(|(connection, _)| self.node.close(connection));
    }

    /// Fires, and so uses up, the watches that a change to `znode` concerns.
    pub fn notify(&self, change: Change, znode: Znode) {
        let metric =
            if change == Change::Created { "creation_notifications" } else { "notifications" };
        let fired = [Watch::Children(znode.folder), Watch::Node(znode)];
        let mut watchers = 0;
        for (&connection, client) in self.clients.borrow_mut().iter_mut() {
            let before = client.watches.len();
            client.watches.retain(|watch| !fired.contains(watch));
            if client.watches.len() < before && self.node.is_open(connection) {
                self.node.measure(metric, 1.0);
                self.node.send(connection, Reply::Notification);
                watchers += 1;
            }
        }
        if watchers > 0 && change != Change::Created {
            self.node.remark(Notified { watchers });
        }
    }
}
