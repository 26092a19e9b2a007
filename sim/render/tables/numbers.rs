//! Numbers for people to read.

use crate::kernel::{Time, Unit};

/// "12,345"
pub(crate) fn grouped(count: u64) -> String {
    match count {
        0..1_000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1_000), count % 1_000),
    }
}

/// "1 seed", "1,000 seeds"
pub(crate) fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// The decimal places that show this many significant digits.
fn places(value: f64, digits: i32) -> usize {
    match value.is_normal() {
        true => (digits - 1 - value.abs().log10().floor() as i32).clamp(0, 12) as usize,
        false => 0,
    }
}

fn trimmed(value: f64, places: usize) -> String {
    let text = format!("{value:.places$}");
    if places == 0 { text } else { text.trim_end_matches('0').trim_end_matches('.').into() }
}

/// Three significant digits, or all those before the point.
pub(super) fn rounded(value: f64) -> String {
    match value >= 1_000.0 {
        true => grouped(value.round() as u64),
        false => trimmed(value, places(value, 3)),
    }
}

pub(crate) fn percent(share: f64) -> String {
    // Nearly all must not read as all.
    let places = places(100.0 * share, 3).max(places(100.0 * (1.0 - share), 1));
    format!("{}%", trimmed(100.0 * share, places))
}

pub(crate) fn quantity(value: f64, unit: Unit) -> String {
    match unit {
        Unit::Count => rounded(value),
        Unit::Seconds => format!("{:#}", Time::secs(1).scaled(value)),
        Unit::Fraction => format!("{}%", rounded(100.0 * value)),
    }
}

/// An upper bound on a rate. It is rounded up, so that it stays true.
pub(crate) fn bound(share: f64, digits: i32) -> String {
    let places = places(100.0 * share, digits);
    let scale = 10f64.powi(places as i32);
    format!("{}%", trimmed((100.0 * share * scale).ceil() / scale, places))
}

/// "60.3% (57–63)", with as many places as it takes to tell the ends from each other, from
/// nothing and from all.
pub(crate) fn rate(share: f64, interval: [f64; 2]) -> String {
    let [share, low, high] = [share, interval[0], interval[1]].map(|value| 100.0 * value);
    let gaps = [(high - low) / 2.0, low, 100.0 - high];
    let places = gaps.into_iter().map(|gap| places(gap, 1)).max().unwrap_or(0);
    let end = |value: f64| if value == 100.0 { "100".into() } else { format!("{value:.places$}") };
    let share = if share == 100.0 { "100".into() } else { format!("{share:.0$}", places.max(1)) };
    format!("{share}% ({}–{})", end(low), end(high))
}
