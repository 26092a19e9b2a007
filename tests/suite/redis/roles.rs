//! `@master` and `@replica` in faults.

use super::Story;

const SENTINEL: &str = r#"
model = "redis-lock"
duration = "70s"
settle = "1s"
params = { replicas = 2, down_after = "2s", failover_timeout = "2s" }
"#;

const CLUSTER: &str = r#"
model = "redis-cluster-lock"
duration = "70s"
settle = "1s"
params = { node_timeout = "2s" }
"#;

/// The numbers of the servers that have `role` at 60 s, after `faults`.
fn holders(deployment: &str, faults: &str, role: &str) -> Vec<u32> {
    let probe = format!("fault.probe = {{ kind = 'pause', node = '@{role}', at = '60s' }}");
    let story = Story::of_text(&format!("{deployment}\n{faults}\n{probe}"), &[]);
    let number = |name: &str| name.strip_prefix("redis-").unwrap().parse().unwrap();
    story.events("node.paused").iter().map(|it| number(it["node"].as_str().unwrap())).collect()
}

#[test]
fn servers_that_stand_alone_are_masters() {
    assert_eq!(holders("model = 'redis-lock'\nduration = '70s'", "", "master"), [1]);
    assert_eq!(holders("model = 'redlock'\nduration = '70s'", "", "master"), [1, 2, 3, 4, 5]);
}

#[test]
fn the_roles_follow_a_failover_and_the_old_masters_return() {
    let crash = "fault.crash = { kind = 'crash', node = 'redis-1', at = '5s', for = '15s' }";
    let cases: [(&str, &str, &[u32], &[u32]); 4] = [
        (SENTINEL, "", &[1], &[2, 3]),
        (SENTINEL, crash, &[3], &[1, 2]),
        (CLUSTER, "", &[1, 2, 3], &[4, 5, 6]),
        (CLUSTER, crash, &[2, 3, 4], &[1, 5, 6]),
    ];
    for (deployment, faults, masters, replicas) in cases {
        assert_eq!(holders(deployment, faults, "master"), masters, "{deployment}{faults}");
        assert_eq!(holders(deployment, faults, "replica"), replicas, "{deployment}{faults}");
    }
}

#[test]
fn a_promoted_master_is_master_again_after_a_restart() {
    let faults = "
        fault.first = { kind = 'crash', node = '@master', at = '5s' }
        fault.second = { kind = 'crash', node = '@master', at = '30s', for = '100ms' }
    ";
    assert_eq!(holders(SENTINEL, faults, "master"), [3]);
}

#[test]
fn a_master_that_is_cut_off_keeps_the_role_beside_its_heir() {
    let cut = "fault.cut = { kind = 'partition', node = '@master', at = '5s' }";
    assert_eq!(holders(SENTINEL, cut, "master"), [1, 3]);
}
