//! The checkers of the `locks` family.

mod liveness;
mod safety;
mod tolerance;

/// A lock model, with settings that keep its runs short.
#[derive(Clone, Copy)]
struct Lock {
    model: &'static str,
    params: &'static str,
    /// A glob of the nodes that keep the lock.
    servers: &'static str,
}

const REDIS: Lock = Lock { model: "redis-lock", params: "", servers: "redis-*" };
const CLUSTER: Lock =
    Lock { model: "redis-cluster-lock", params: "params.node_timeout = '2s'", servers: "redis-*" };
const REDLOCK: Lock = Lock { model: "redlock", params: "", servers: "redis-*" };
const SQL: Lock =
    Lock { model: "sql-lock", params: "params.style = 'row-with-expiry'", servers: "db" };
const ETCD: Lock = Lock {
    model: "etcd-lock",
    params: "params.recheck = true\nparams.pre_vote = true\nparams.heartbeat = '250ms'",
    servers: "etcd-*",
};
const CHUBBY: Lock = Lock { model: "chubby-lock", params: "", servers: "chubby-*" };
const ZOOKEEPER: Lock =
    Lock { model: "zookeeper-lock", params: "params.protect = true", servers: "zk-*" };
/// Correct for as long as there is one process.
const LOCAL: Lock = Lock { model: "local-lock", params: "params.clients = 1", servers: "" };

const ON_CONSENSUS: [Lock; 3] = [ETCD, CHUBBY, ZOOKEEPER];
const ON_SERVERS: [Lock; 7] = [REDIS, CLUSTER, REDLOCK, SQL, ETCD, CHUBBY, ZOOKEEPER];
const ALL: [Lock; 8] = [REDIS, CLUSTER, REDLOCK, SQL, ETCD, CHUBBY, ZOOKEEPER, LOCAL];

impl Lock {
    /// A scenario of 20 s with these further lines, in which `SERVERS` stands for the servers.
    fn with(self, lines: &str) -> String {
        let Self { model, params, servers } = self;
        let lines = lines.replace("SERVERS", servers);
        format!("model = '{model}'\nduration = '20s'\n{params}\n{lines}")
    }
}
