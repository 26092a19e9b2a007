//! Rates against the formulas of `book/src/design/validation.md`. Times are in seconds.

use super::run;
use crate::support::{assert_rate, rate, splitbrain};
use std::collections::BTreeMap;

const SEEDS: u64 = 2000;
/// The mean of the default latency, 1ms..10ms.
const LATENCY: f64 = 0.0055;
/// How much longer a hold is than its pause and work, less how much later than the expiry a
/// waiter that has just asked hears of its grant.
const MARGIN: f64 = 4.0 * LATENCY + 0.0005;

/// A waiter whose requests are `overhead` plus 0.5 to 1.5 s apart.
struct Poller {
    overhead: f64,
}

impl Poller {
    /// The mean time from a given moment to its next request.
    fn mean_delay(&self) -> f64 {
        let period = 1.0 + self.overhead;
        (period * period + 1.0 / 12.0) / (2.0 * period)
    }

    /// The probability that its next request comes within `window` of a given moment.
    fn asks_within(&self, window: f64) -> f64 {
        let shortest = 0.5 + self.overhead;
        let ramp = (window - shortest).clamp(0.0, 1.0);
        (window.clamp(0.0, shortest) + ramp - ramp * ramp / 2.0) / (1.0 + self.overhead)
    }
}

const ON_ONE_SERVER: Poller = Poller { overhead: 2.0 * LATENCY };
/// It waits twice for the slowest of five round trips, which takes 15.3 ms on average.
const ON_FIVE_SERVERS: Poller = Poller { overhead: 0.0306 };

#[test]
fn gc_pause_breaks_the_lock_as_often_as_the_pause_outlasts_the_lease() {
    let expected = (40.0 + 2.0 + MARGIN - 30.0 - ON_ONE_SERVER.mean_delay()) / 20.0;
    let results = run("gc-pause", "lease-only", SEEDS, &[]);
    assert_rate(rate(&results, "mutual-exclusion"), expected, SEEDS);
}

#[test]
fn the_gc_pause_sweep_lies_on_its_curve() {
    let args =
        ["sweep", "gc-pause", "--variant", "lease-only", "--seeds", "300", "--format", "csv"];
    let table = splitbrain(&args).ok();
    let points: Vec<BTreeMap<String, String>> =
        csv::Reader::from_reader(table.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(points.len(), 21);
    for point in points {
        let number = |column: &str| point[column].parse::<f64>().unwrap();
        let expected =
            ON_ONE_SERVER.asks_within(number("fault.gc.for.seconds") + 2.0 + MARGIN - 30.0);
        assert_rate(number("mutual-exclusion.rate"), expected.min(1.0), 300);
    }
}

#[test]
fn a_failover_loses_the_lock_if_the_crash_comes_within_the_lag() {
    for (lag, expected) in [("100ms", 0.5), ("30ms", 0.15)] {
        let settings = [&format!("params.replication_lag={lag}"), "settle=8s"];
        let results = run("redis-failover", "async-replica", SEEDS / 2, &settings);
        assert_rate(rate(&results, "mutual-exclusion"), expected, SEEDS / 2);
    }
}

#[test]
fn fast_clocks_break_redlock_as_often_as_the_work_outlasts_their_lease() {
    let expected = (9.8 + MARGIN - 10.0 / 1.5 - ON_FIVE_SERVERS.mean_delay()) / 5.8;
    let results = run("redlock-clock-drift", "fast-majority", SEEDS, &[]);
    assert_rate(rate(&results, "mutual-exclusion"), expected, SEEDS);
}

#[test]
fn a_power_loss_takes_the_key_if_it_comes_before_the_next_sync() {
    // The loss comes about 10 ms and up to 2 s after the write, the sync up to 1 s after it.
    let results = run("redlock-restart", "everysec-power-loss", SEEDS / 2, &[]);
    assert_rate(rate(&results, "mutual-exclusion"), 0.99 * 0.99 / 4.0, SEEDS / 2);
}

#[test]
fn a_crash_strands_the_key_if_it_comes_before_the_reply_to_setnx() {
    let results = run("setnx-crash", "setnx-expire", SEEDS, &[]);
    assert_rate(rate(&results, "progress"), LATENCY / 0.020, SEEDS);
}
