//! The models beside a running `redis-server`. Run these with `cargo test -- --ignored live_`.

use super::{
    START, empty, execute,
    real::{RealRedis, eventually},
    to_json,
};
use crate::{
    check_scenario,
    models::registry,
    prelude::stable_hash,
    systems::redis::{Command, Script, scripts::beside},
};
use serde_json::{Value, json};
use std::{rc::Rc, thread, time::Duration};

/// A lease that no test outlasts, and one that is waited out at once, in milliseconds.
const LONG: i64 = 1_000_000;
const SHORT: i64 = 2;

/// A stream of choices.
struct Dice(u64);

impl Dice {
    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        self.0 = stable_hash((self.0, "next"));
        choices[(self.0 >> 32) as usize % choices.len()]
    }

    /// A command, the same as a real client sends it, and whether it may have set a short lease.
    fn command(&mut self) -> (Command, Vec<String>, bool) {
        let lock = self.pick(&["lock", "städte:1"]);
        let key: Rc<str> =
            if self.pick(&[true, true, false]) { lock.into() } else { beside(lock, "token") };
        let value: Rc<str> =
            self.pick(&["me", "you", "me", "you", "7", "07", "+7", "-0", "-3"]).into();
        let lease = self.pick(&[LONG, 2 * LONG, 3 * LONG, LONG, 2 * LONG, SHORT, 0, -1]);
        let [flag, has_lease] = [(); 2].map(|()| self.pick(&[true, false]));
        let by = self.pick(&[1, -1]);

        let plain = |command: Command| {
            let words = command.to_string().split(' ').map(String::from).collect();
            (command, words)
        };
        let scripted = |script, body: &str| {
            let lua =
                format!("local call, key, me, ms = redis.call, KEYS[1], ARGV[1], ARGV[2]\n{body}");
            let arguments = format!("2 {key} {} {value} {lease} {flag}", beside(&key, "token"));
            let words = ["EVAL", &lua].into_iter().chain(arguments.split(' ')).map(String::from);
            (Command::Eval(script), words.collect())
        };
        let (key, value) = (key.clone(), value.clone());
        let (command, words) = match self.pick(&Vec::from_iter(0..18)) {
            0 => plain(Command::Set { key, value, nx: flag, px: has_lease.then_some(lease) }),
            1 => plain(Command::SetNx(key, value)),
            2 => plain(Command::Get(key)),
            3 | 4 => plain(Command::Del(key)),
            5 => plain(Command::Exists(key)),
            6 => plain(Command::PExpire(key, lease)),
            7 => plain(Command::PTtl(key)),
            8 => plain(Command::Incr(key)),
            9 => plain(Command::HIncrBy { key, field: value, by }),
            10 => plain(Command::HExists { key, field: value }),
            11 => scripted(
                Script::compare_delete(key, value),
                "return call('get', key) == me and call('del', key) or 0",
            ),
            12 => scripted(
                Script::compare_expire(key, value, lease),
                "return call('get', key) == me and call('pexpire', key, ms) or 0",
            ),
            13 => scripted(
                Script::set_with_token(key, value, lease),
                "return call('set', key, me, 'nx', 'px', ms) and call('incr', KEYS[2])",
            ),
            14 => scripted(
                Script::renew(key, value, lease),
                "return call('hexists', key, me) == 1 and call('pexpire', key, ms) or 0",
            ),
            15 => scripted(
                Script::leave(key, value, lease),
                "if call('hexists', key, me) == 0 then return nil end
                 if call('hincrby', key, me, -1) > 0 then call('pexpire', key, ms) return 0 end
                 return call('del', key)",
            ),
            _ => scripted(
                Script::enter(key, value, lease, flag, None),
                "if call('hexists', key, me) == 0 and call('exists', key) == 1 then
                     return {0, call('pttl', key)}
                 end
                 call('hincrby', key, me, 1)
                 call('pexpire', key, ms)
                 return {1, ARGV[3] == 'true' and call('incr', KEYS[2]) or 0}",
            ),
        };
        (command, words, lease == SHORT)
    }
}

/// Leaves out what must differ: the moments that a long lease has aged, and a script's name.
fn comparable(mut reply: Value) -> Value {
    if let Some(left) = reply["int"].as_i64().filter(|&left| left > LONG / 2) {
        reply["int"] = json!((left + LONG / 2) / LONG * LONG);
    }
    if let Some((error, _)) = reply["error"].as_str().and_then(|it| it.split_once(" script: ")) {
        reply["error"] = json!(error);
    }
    if let Some(items) = reply["array"].as_array() {
        reply["array"] = items.iter().cloned().map(comparable).collect();
    }
    reply
}

#[test]
#[ignore = "needs redis-server"]
fn live_random_commands_get_the_same_replies() {
    let mut real = RealRedis::start();
    for seed in 0..100 {
        real.say("FLUSHALL");
        let (mut simulated, mut now, mut dice) = (empty(), START, Dice(seed));
        for step in 0..60 {
            let (command, words, is_short) = dice.command();
            assert_eq!(
                comparable(to_json(execute(&mut simulated, now, command))),
                comparable(real.call(&words)),
                "seed {seed}, step {step}: {words:?}"
            );
            if is_short {
                thread::sleep(Duration::from_millis(3 * SHORT as u64));
                now += 3 * SHORT;
            }
        }
    }
}

/// Runs `redis-lock` with `settings`, and demands the verdicts that the real servers gave.
fn assert_model_agrees(settings: &str, two_holders: bool, lost_update: bool) {
    let [lock, data] = [two_holders, lost_update].map(|it| if it { "violated" } else { "held" });
    let head = format!(
        "model = 'redis-lock'
         seeds = 5
         expect = {{ mutual-exclusion = '{lock}', no-lost-update = '{data}' }}
         params.rounds = 1
         params.stagger = '1s'"
    );
    check_scenario(&registry(), &format!("{head}\n{settings}"));
}

/// The first client reads the store, the second has its turn if it gets the lock, and the first
/// writes. Gives whether both held the lock, and whether an increment was lost.
fn second_client_comes(redis: &mut RealRedis) -> (bool, bool) {
    let mut store = RealRedis::start();
    let read = |store: &mut RealRedis| store.say("INCRBY value 0")["int"].as_i64().unwrap();
    let seen_by_first = read(&mut store);
    let two_holders = redis.say("SET lock second NX PX 60000")["status"] == "OK";
    if two_holders {
        let seen_by_second = read(&mut store);
        store.say(&format!("SET value {}", seen_by_second + 1));
    }
    store.say(&format!("SET value {}", seen_by_first + 1));
    (two_holders, read(&mut store) < 1 + i64::from(two_holders))
}

#[test]
#[ignore = "needs redis-server"]
fn live_a_paused_holder_ends_as_in_the_model() {
    let mut outcomes = Vec::new();
    for ttl in [100, 60_000] {
        let mut redis = RealRedis::start();
        assert_eq!(redis.say(&format!("SET lock first NX PX {ttl}"))["status"], "OK");
        thread::sleep(Duration::from_millis(300));
        let (two_holders, lost_update) = second_client_comes(&mut redis);
        let settings = format!(
            "duration = '5s'
             params.ttl = '{ttl}ms'
             params.work = '10ms'
             fault.gc = {{ kind = 'pause', on = 'store.read', for = '3s' }}"
        );
        assert_model_agrees(&settings, two_holders, lost_update);
        outcomes.push(two_holders);
    }
    assert_eq!(outcomes, [true, false]);
}

fn master_and_replica() -> (RealRedis, RealRedis) {
    let (mut master, mut replica) = (RealRedis::start(), RealRedis::start());
    replica.say(&format!("REPLICAOF 127.0.0.1 {}", master.port));
    master.say("SET warm up");
    eventually("the replica", || (master.say("WAIT 1 100")["int"] == 1).then_some(()));
    (master, replica)
}

#[test]
#[ignore = "needs redis-server"]
fn live_a_failover_ends_as_in_the_model() {
    for is_cut in [true, false] {
        let (mut master, mut replica) = master_and_replica();
        if is_cut {
            master.say("ACL SETUSER default -psync -sync");
            master.say("CLIENT KILL TYPE replica");
        }
        assert_eq!(master.say("SET lock first NX PX 60000")["status"], "OK");
        let first_token = master.say("INCR token");
        assert_eq!(master.say("WAIT 1 2000")["int"], i64::from(!is_cut));
        drop(master);
        replica.say("REPLICAOF NO ONE");
        let (two_holders, lost_update) = second_client_comes(&mut replica);
        assert_eq!((two_holders, replica.say("INCR token") == first_token), (is_cut, is_cut));

        let settings = format!(
            "duration = '5s'
             params.replicas = 1
             params.down_after = '3s'
             params.work = '10s'
             fault.kill = {{ kind = 'crash', on = 'redis-1:lock.granted', after = '1s' }}
             [fault.cut]
             enabled = {is_cut}
             kind = 'partition'
             between = ['redis-1', 'redis-2']
             at = '500ms'"
        );
        assert_model_agrees(&settings, two_holders, lost_update);
    }
}

fn connected_replicas(master: &mut RealRedis) -> usize {
    let info = master.say("INFO replication");
    let mut lines = info["bulk"].as_str().unwrap().lines();
    lines.find_map(|line| line.strip_prefix("connected_slaves:")).unwrap().parse().unwrap()
}

/// Whether a client that follows Redisson's rule comes to rely on the lock.
fn acquires_as_redisson(master: &mut RealRedis, owner: &str) -> bool {
    let reported = connected_replicas(master);
    master.say(&format!("SET lock {owner} NX PX 60000"))["status"] == "OK"
        && (reported == 0 || master.say(&format!("WAIT {reported} 1000"))["int"] != 0)
}

#[test]
#[ignore = "needs redis-server"]
fn live_redissons_wait_ends_as_in_the_model() {
    for has_timed_out in [false, true] {
        let (mut master, mut replica) = master_and_replica();
        replica.signal("STOP");
        if has_timed_out {
            master.say("CONFIG SET repl-timeout 2");
            eventually("the timeout", || (connected_replicas(&mut master) == 0).then_some(()));
        }
        let first_holds = acquires_as_redisson(&mut master, "first");
        drop(master);
        replica.signal("CONT");
        replica.say("REPLICAOF NO ONE");
        let two_holders = first_holds && acquires_as_redisson(&mut replica, "second");
        assert_eq!([first_holds, two_holders], [has_timed_out; 2]);

        let settings = format!(
            "duration = '80s'
             params.replicas = 1
             params.redisson_wait = true
             params.down_after = '3s'
             params.failover_timeout = '2s'
             params.think = '{asks}s'
             params.work = '20s'
             fault.cut = {{ kind = 'partition', between = ['redis-1', 'redis-2'], at = '500ms' }}
             fault.kill = {{ kind = 'crash', on = 'redis-1:lock.granted', after = '2s' }}",
            asks = if has_timed_out { 65 } else { 1 }
        );
        assert_model_agrees(&settings, two_holders, two_holders);
    }
}

#[test]
#[ignore = "needs redis-server"]
fn live_a_master_misses_a_killed_replica_at_once() {
    let (mut master, replica) = master_and_replica();
    assert_eq!(connected_replicas(&mut master), 1);
    drop(replica);
    // This gives up after half of `repl-timeout`.
    eventually("the closed link", || (connected_replicas(&mut master) == 0).then_some(()));
    assert!(acquires_as_redisson(&mut master, "first"));
}
