//! Replies recorded from Redis 8.8.0.

use super::{START, empty, execute, to_json};
use crate::{
    prelude::Time,
    systems::redis::{Command, Script},
};
use serde_json::Value;

const RECORDINGS: &str =
    include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/redis-replies.jsonl"));
const COMPARE_DELETE: &str =
    "if redis.call('get',KEYS[1])==ARGV[1] then return redis.call('del',KEYS[1]) end return 0";

/// The recordings that use a command or an option which no model sends, or which test syntax that
/// a typed command cannot get wrong.
const UNSUPPORTED: [&str; 18] = [
    "nx_ex",
    "xx_missing",
    "xx_clears_ttl",
    "xx_px_steals",
    "keepttl",
    "keepttl_missing",
    "keepttl_expired",
    "keepttl_px",
    "px_float",
    "nx_xx",
    "ex_px",
    "pxat_past",
    "nx_get",
    "getset_clears_ttl",
    "pexpire_flags",
    "persist",
    "hdel_last",
    "ifeq_delex",
];

fn parse(words: &[&str]) -> Option<Command> {
    let number = |text: &str| text.parse::<i64>().ok();
    Some(match *words {
        ["SET", key, value, ref options @ ..] => {
            let nx = options.first() == Some(&"NX");
            let px = match options[usize::from(nx)..] {
                [] => None,
                ["PX", millis] => Some(number(millis)?),
                ["EX", seconds] => Some(number(seconds)? * 1000),
                _ => return None,
            };
            Command::Set { key: key.into(), value: value.into(), nx, px }
        }
        ["SETNX", key, value] => Command::SetNx(key.into(), value.into()),
        ["GET", key] => Command::Get(key.into()),
        ["DEL", key] => Command::Del(key.into()),
        ["EXISTS", key] => Command::Exists(key.into()),
        ["PEXPIRE", key, millis] => Command::PExpire(key.into(), number(millis)?),
        ["EXPIRE", key, seconds] => Command::PExpire(key.into(), number(seconds)? * 1000),
        ["PTTL", key] => Command::PTtl(key.into()),
        ["INCR", key] => Command::Incr(key.into()),
        ["HINCRBY", key, field, by] => {
            Command::HIncrBy { key: key.into(), field: field.into(), by: number(by)? }
        }
        ["HEXISTS", key, field] => Command::HExists { key: key.into(), field: field.into() },
        ["EVAL", COMPARE_DELETE, "1", key, value] => {
            Command::Eval(Script::compare_delete(key.into(), value.into()))
        }
        ["WAIT", replicas, millis] => Command::Wait {
            replicas: replicas.parse().ok()?,
            timeout: Time::millis(number(millis)?),
        },
        _ => return None,
    })
}

/// Plays a recording up to its first unsupported command. None if it met one.
fn play(recording: &Value) -> Option<()> {
    let (mut redis, mut now) = (empty(), START);
    for step in recording["steps"].as_array().unwrap() {
        if let Some(millis) = step["sleep_ms"].as_i64() {
            now += millis;
            continue;
        }
        let words: Vec<_> =
            step["cmd"].as_array().unwrap().iter().flat_map(Value::as_str).collect();
        let reply = to_json(execute(&mut redis, now, parse(&words)?));
        if step["time_dependent"] == true {
            // The real server's clock moved a little between commands.
            let lead = reply["int"].as_i64().unwrap() - step["reply"]["int"].as_i64().unwrap();
            assert!((0..=2).contains(&lead), "{}: {step} gave {reply}", recording["name"]);
        } else {
            assert_eq!(reply, step["reply"], "{}: {words:?}", recording["name"]);
        }
    }
    Some(())
}

#[test]
fn every_supported_command_gives_the_recorded_reply() {
    let recordings: Vec<Value> =
        RECORDINGS.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let unfinished = recordings.iter().filter(|recording| play(recording).is_none());
    let names: Vec<_> = unfinished.flat_map(|recording| recording["name"].as_str()).collect();
    assert_eq!(names, UNSUPPORTED);
    assert_eq!(recordings.len(), 49);
}
