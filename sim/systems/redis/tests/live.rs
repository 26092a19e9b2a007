//! The commands beside a running `redis-server`. Run these with `cargo test -- --ignored live_`.

use super::{START, empty, execute, real::RealRedis, to_json};
use crate::{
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
