//! Where a slider stops: at round values on either side of the scenario's own, and at that.

use crate::{
    explore::label,
    kernel::{Dist, Time},
};
use serde_json::{Value, json};
use std::ops::RangeInclusive;

/// The round numbers of one decade, in tenths.
const TENTHS: [f64; 10] = [10.0, 12.0, 15.0, 20.0, 25.0, 30.0, 40.0, 50.0, 60.0, 80.0];
/// A slider goes down and up by these factors.
const REACH: [f64; 2] = [30.0, 10.0];
const SHARES: [f64; 15] =
    [0.0, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.5, 0.7, 0.9, 1.0];
const RATES: [f64; 15] =
    [0.5, 0.7, 0.8, 0.9, 0.99, 1.0, 1.001, 1.01, 1.05, 1.1, 1.2, 1.3, 1.5, 2.0, 3.0];

/// The round numbers from `low` to `high`.
fn round(low: f64, high: f64) -> impl Iterator<Item = f64> {
    // Dividing gives the number that is nearest to its decimal form, and multiplying by 0.1 does not.
    let decade =
        |power: i32| TENTHS.map(|it| it * 10f64.powi(power.max(0)) / 10f64.powi(-power.min(0)));
    (-7..15).flat_map(decade).filter(move |it| (low..=high).contains(it))
}

/// Those around `own`, or if that is zero, from it to a long way above `unit`.
fn around(own: f64, unit: f64) -> Vec<f64> {
    match own > 0.0 {
        true => round(own / REACH[0], own * REACH[1]).collect(),
        false => round(unit, unit * 1e4).collect(),
    }
}

fn with(own: impl IntoIterator<Item = f64>, others: impl IntoIterator<Item = f64>) -> Vec<f64> {
    let mut all: Vec<_> = others.into_iter().chain(own).collect();
    all.sort_by(f64::total_cmp);
    all.dedup();
    all
}

fn written(numbers: Vec<f64>) -> Vec<String> {
    numbers.into_iter().map(|it| label(&json!(it))).collect()
}

pub(super) fn shares(own: Option<f64>) -> Vec<String> {
    written(with(own, SHARES))
}

pub(super) fn rates(own: Option<f64>) -> Vec<String> {
    written(with(own, RATES))
}

pub(super) fn numbers(own: f64, least: Option<f64>, most: Option<f64>) -> Vec<String> {
    let allowed = least.unwrap_or(f64::MIN)..=most.unwrap_or(f64::MAX);
    written(with([own], around(own, 0.01).into_iter().filter(|it| allowed.contains(it))))
}

/// Every small number, and round ones above them.
pub(super) fn whole(own: f64, allowed: RangeInclusive<f64>) -> Vec<String> {
    let all = (0..10).map(f64::from).chain(round(10.0, f64::MAX));
    with([own], all.filter(|it| allowed.contains(it))).iter().map(f64::to_string).collect()
}

/// A distribution keeps its shape. None for measured values, or for a word such as "forever".
pub(super) fn times(own: &Value, most: Option<Time>) -> Vec<String> {
    let Ok(dist) = Dist::signed(own.clone()) else { return Vec::new() };
    let (first, chief) = match dist {
        Dist::Fixed(time) | Dist::Exp(time) => (time, time),
        Dist::Uniform(low, high) if low.abs() > high.abs() => (high, low),
        Dist::Uniform(first, second) | Dist::LogNormal(first, second) => (first, second),
        _ => return Vec::new(),
    };
    let size = chief.as_micros().abs() as f64;
    let at = |micros: f64| {
        let chief = Time::micros(micros as i64) * if chief < Time::ZERO { -1 } else { 1 };
        let first = first.scaled(if size > 0.0 { micros / size } else { 0.0 });
        label(&json!(match dist {
            Dist::Exp(_) => Dist::Exp(chief),
            Dist::Uniform(..) => Dist::Uniform(first.min(chief), first.max(chief)),
            Dist::LogNormal(..) => Dist::LogNormal(first, chief),
            _ => Dist::Fixed(chief),
        }))
    };
    let most = most.map_or(f64::MAX, |it| it.as_micros() as f64);
    let others = around(size, 1e3).into_iter().filter(|it| it.fract() == 0.0 && *it <= most);
    with([size], others).into_iter().map(at).collect()
}

/// The place of the stop that is most like `value`.
pub(super) fn nearest(stops: &[String], value: &str) -> usize {
    let time = |text: &str| Some(Dist::signed(json!(text)).ok()?.longest().as_secs());
    let size = |text: &str| text.parse().ok().or_else(|| time(text)).unwrap_or(f64::MAX);
    let distance = |at: &usize| (size(&stops[*at]) - size(value)).abs();
    (0..stops.len()).min_by(|one, other| distance(one).total_cmp(&distance(other))).unwrap_or(0)
}
