//! The simulated Redis against the real one.

mod live;
mod real;
mod recorded;

use super::{Reply, keyspace::Keyspace};
use serde_json::{Value, json};

/// The wall clock when a test begins, in milliseconds.
const START: i64 = crate::prelude::Time::WALL_START.as_millis();

/// A reply in the form that the recordings use.
fn to_json(reply: Reply) -> Value {
    match reply {
        Reply::Ok => json!({ "status": "OK" }),
        Reply::Nil => json!({ "nil": true }),
        Reply::Integer(number) => json!({ "int": number }),
        Reply::Bulk(word) => json!({ "bulk": word.to_string() }),
        Reply::Pair(first, second) => json!({ "array": [{ "int": first }, { "int": second }] }),
        Reply::Error(error) => json!({ "error": error.to_string() }),
    }
}

#[test]
fn a_key_lives_through_the_millisecond_of_its_deadline() {
    use super::{Command, Word};
    let (mut redis, key, value) = (Keyspace::default(), Word::Name("k"), Word::Name("a"));
    redis.execute(START, Command::Set { key, value, nx: false, px: Some(30) });
    assert_eq!(redis.expire(START + 30), Some(START + 30));
    assert_eq!(redis.execute(START + 30, Command::Get(key)), Reply::Bulk(value));
    assert_eq!(redis.execute(START + 31, Command::Get(key)), Reply::Nil);
}
