//! The agenda against a list that is sorted afresh for every entry taken.

use super::{Agenda, Due, Entry, Lane};
use crate::kernel::Time;
use proptest::{prelude::*, test_runner::RngSeed};

#[derive(Clone, Debug)]
enum Step {
    /// This many microseconds from now, on this lane. Lane 0 is a fault's.
    Add(i64, u64),
    Pop,
    /// Cancels the timers of this lane.
    Cancel(u64),
}

fn step() -> impl Strategy<Value = Step> {
    // Ties, shared ticks, the end of the wheel's reach, and far beyond it.
    let wait = prop_oneof![0..2i64, 0..600i64, 0..12_000i64, 16_000..16_800i64, 0..9_000_000i64];
    prop_oneof![
        20 => (wait, 0..5u64).prop_map(|(wait, lane)| Step::Add(wait, lane)),
        12 => Just(Step::Pop),
        1 => (1..5u64).prop_map(Step::Cancel),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn entries_come_out_by_time_then_order(steps in prop::collection::vec(step(), 0..1_500)) {
        let (mut agenda, mut live, mut now) = (Agenda::default(), Vec::<Entry>::new(), Time::ZERO);
        let to_the_end = vec![Step::Pop; steps.len()];
        for step in steps.into_iter().chain(to_the_end) {
            let is_live = |entry: &Entry| live.iter().any(|other| other.serial == entry.serial);
            match step {
                Step::Add(wait, key) => {
                    agenda.tidy(|entry| !is_live(entry));
                    let due = if key == 0 { Due::FaultStart(0) } else { Due::Timer(0) };
                    let time = now + Time::micros(wait);
                    live.push(Entry { time, key, serial: agenda.add(time, Lane(key), due), due });
                }
                Step::Cancel(key) => live.retain(|entry| entry.key != key),
                Step::Pop => {
                    let taken = std::iter::from_fn(|| agenda.pop()).find(is_live);
                    live.sort_by_key(|entry| (entry.time, entry.order()));
                    let first = (!live.is_empty()).then(|| live.remove(0));
                    prop_assert_eq!(taken.map(|it| it.serial), first.map(|it| it.serial));
                    now = first.map_or(now, |entry| entry.time);
                }
            }
        }
    }
}
