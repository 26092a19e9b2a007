//! The settings that follow Curator and Redisson, and WAIT on Redis Cluster, under random faults.

use super::random_faults::assert_tolerates;

/// Faults that end, and that leave what was synced on the disk.
const PASSING: &str = "pause crash power-loss slow-disk clock-drift partition delay drop";

#[test]
fn czxid_keeps_the_data_while_the_container_comes_and_goes() {
    let scenario = r#"
        model = "zookeeper-lock"
        duration = "30s"
        [params]
        think = "1s..4s"
        work = "1s"
        session_timeout = "2s"
        tick = "500ms"
        protect = true
        parent = "container"
        container_check = "500ms"
        token = "czxid"
        fencing = "read-write"
    "#;
    let faults = [(PASSING, "*"), ("pause-task clock-step", "*"), ("pause partition", "client-*")];
    assert_tolerates(scenario, &faults, &["no-lost-update", "own-release", "progress"]);
}

#[test]
fn redisson_recovers_and_versions_keep_the_data() {
    let redisson = r#"
        duration = "20s"
        [params]
        ttl = "3s"
        work = "2s"
        fencing = "version"
        reentrant = true
        watchdog = true
        redisson_wait = true
    "#;
    for (model, settings) in [
        ("redis-lock", "replicas = 1\ndown_after = '2s'\nfailover_timeout = '3s'"),
        ("redis-cluster-lock", "node_timeout = '2s'\non_renewal_error = 'stop'"),
    ] {
        let scenario = format!("model = '{model}'\n{redisson}\n{settings}");
        let faults = [(PASSING, "*"), (PASSING, "redis-*")];
        assert_tolerates(&scenario, &faults, &["no-lost-update", "own-release", "progress"]);
    }
}

#[test]
fn a_cluster_that_syncs_and_waits_for_its_only_replica_excludes_through_any_failover() {
    let scenario = r#"
        model = "redis-cluster-lock"
        duration = "20s"
        [params]
        keys = 4
        clients = 4
        work = "4s"
        wait = 1
        persistence = "always"
        replication_lag = "100ms"
        node_timeout = "1s"
    "#;
    let faults = [("pause crash power-loss slow-disk partition", "redis-*")];
    assert_tolerates(scenario, &faults, &["mutual-exclusion", "no-lost-update"]);
}
