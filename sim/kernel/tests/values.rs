//! Durations and distributions.

use super::*;
use crate::kernel::choices::{Choices, Site};
use proptest::{prelude::*, test_runner::RngSeed};

#[test]
fn durations_read_as_people_write_them() {
    for (text, micros) in [
        ("250us", 250),
        ("250µs", 250),
        ("1.5s", 1_500_000),
        ("2 min", 120_000_000),
        ("1m30s", 90_000_000),
        ("-5ms", -5_000),
        (" 0s ", 0),
    ] {
        assert_eq!(text.parse(), Ok(Time::micros(micros)), "{text}");
    }
    for (text, why) in [
        ("30", "no unit"),
        ("5M", "months"),
        ("1ns", "finer"),
        ("11y", "limit"),
        ("NaN", "not a duration"),
        ("", "not a duration"),
    ] {
        assert!(text.parse::<Time>().unwrap_err().contains(why), "{text}");
    }
}

#[test]
fn rounded_durations_keep_three_digits() {
    let rounded = [999, 1_234, 999_600, 34_249_000, 1_234_567_890]
        .map(|micros| format!("{:#}", Time::micros(micros)));
    assert_eq!(rounded, ["999us", "1.23ms", "1s", "34.2s", "1235s"]);
}

#[test]
fn distributions_have_their_closed_form_quantiles() {
    let share_below = |dist: &str, limit: i64| {
        let (dist, mut choices): (Dist, _) = (dist.parse().unwrap(), Choices::new(0, None));
        let mut stream = choices.stream(Site::Node(A), "test");
        (0..100_000).filter(|_| choices.duration(&mut stream, "test", &dist) < ms(limit)).count()
            as f64
            / 1e5
    };
    let cases = [
        ("1s..5s", 2_000, 0.25),
        ("exp(2s)", 2_000, 1.0 - (-1.0f64).exp()),
        ("exp(2s)", 10_000, 1.0 - (-5.0f64).exp()),
        ("lognormal(20ms, 2s)", 20, 0.5),
        ("lognormal(20ms, 2s)", 2_000, 0.99),
    ];
    for (dist, limit, expected) in cases {
        let error = (expected * (1.0 - expected) / 1e5f64).sqrt();
        assert!(
            (share_below(dist, limit) - expected).abs() < 4.0 * error,
            "{dist} below {limit} ms"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 5_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn a_duration_reads_back(micros in -(1i64 << 48)..1 << 48, shift in 0..48) {
        let time = Time::micros(micros >> shift);
        prop_assert_eq!(time.to_string().parse(), Ok(time));
    }

    #[test]
    fn any_text_is_a_distribution_or_a_message(text in r"(exp\(|lognormal\(|-|[0-9]{1,20}|\.\.?|, ?|\)|[mun]?s|y|e|é| ){0,9}", word: u64) {
        match text.parse::<Dist>() {
            Ok(dist) => {
                prop_assert!(dist.sample(word).abs() <= Time::LONGEST);
                prop_assert_eq!(dist.to_string().parse(), Ok(dist));
            }
            Err(message) => prop_assert!(message.contains("; ")),
        }
    }
}
