//! The player's pictures of one run, at three levels of detail, and the accounts that go with them.

use crate::{
    kernel::{
        Time,
        trace::{Record, Trace, What},
    },
    render::{
        account::{Account, first_violations},
        replayed::Replayed,
        story::{faults, is_notable, needs_sentence, whole_sentence},
        style::{Style, Theme},
        timeline::{Page, page},
    },
    scenario::View,
};
use serde::Serialize;
use std::ops::Range;

/// How many events have room on a page, and how many events and messages.
const EVENTS: usize = 14;
const EVERYTHING: usize = 26;
/// A page leaves room beside it for the cluster.
const STYLE: Style = Style { theme: Theme::Light, width: 900, height: None };

/// Which pages of the events and messages to draw.
#[derive(Clone, Copy)]
pub(crate) enum Drawn {
    /// At most this many of each level.
    Few(usize),
    /// None: whoever shows one asks for its [`stretch`].
    OnDemand,
}

#[derive(Serialize)]
pub(super) struct Pictures {
    /// The accounts; the events; and every event and message, of the part around the focus.
    pub levels: [Vec<Sheet>; 3],
    /// For each invariant that is violated, why it first was.
    pub reasons: Vec<Reason>,
}

#[derive(Serialize)]
pub(super) struct Sheet {
    #[serde(flatten)]
    pub page: Option<Page>,
    /// The records that it stands for, or for an account, those of its steps.
    pub records: Vec<usize>,
    violations: Vec<&'static str>,
}

#[derive(Serialize)]
pub(super) struct Reason {
    invariant: &'static str,
    /// Each step's record, time and sentence.
    pub steps: Vec<(usize, i64, String)>,
    needs: Option<String>,
}

/// The first record of each page, if a page has `each` of those that `count`.
fn starts(
    trace: &Trace,
    held: &Range<usize>,
    each: usize,
    most: usize,
    counts: impl Fn(&Record) -> bool,
) -> Vec<usize> {
    let counted: Vec<_> = held.clone().filter(|&index| counts(&trace.records[index])).collect();
    let each = each.max(counted.len().div_ceil(most));
    let mut starts: Vec<_> = counted.into_iter().step_by(each).skip(1).collect();
    starts.insert(0, held.start);
    starts
}

/// The page for some records. `is_full` adds routine events and messages.
pub(crate) fn stretch(run: Replayed, records: Range<usize>, is_full: bool) -> Page {
    let (whole, most) = (View::default(), if is_full { EVERYTHING } else { EVENTS });
    page(run, &Account::of_stretch(run, &whole, records, most, is_full), &whole, &STYLE, false)
}

impl Pictures {
    /// `held` are the records that the player has.
    pub fn new(
        run: Replayed,
        chapters: &[Account],
        view: &View,
        held: Range<usize>,
        focus: Time,
        drawn: Drawn,
    ) -> Self {
        let trace = run.trace;
        let accounts = chapters.iter().map(|account| Sheet {
            page: Some(page(run, account, view, &STYLE, true)),
            records: account.steps.iter().map(|step| step.records[0]).collect(),
            violations: Vec::from_iter(
                account.violations.iter().map(|&it| trace.violations[it].invariant),
            ),
        });
        let (most, is_drawn) = match drawn {
            Drawn::Few(most) => (most, true),
            Drawn::OnDemand => (held.len().max(1), false),
        };
        let stretches = |starts: &[usize], pages: Range<usize>, is_full: bool| {
            let sheet = |number: usize| {
                let records = starts[number]..starts.get(number + 1).copied().unwrap_or(held.end);
                Sheet {
                    records: vec![records.start, records.end.saturating_sub(1)],
                    page: is_drawn.then(|| stretch(run, records, is_full)),
                    violations: Vec::new(),
                }
            };
            pages.map(sheet).collect()
        };
        let events = starts(trace, &held, EVENTS, most, |record| is_notable(trace, record));
        let all = starts(trace, &held, EVERYTHING, usize::MAX, |record| match record.what {
            What::Event { name, .. } => !faults::is_echo(name),
            What::Sent(_) | What::FaultBegan(_) => true,
            _ => false,
        });
        let at_focus =
            all.partition_point(|&it| trace.records.get(it).is_none_or(|it| it.time <= focus));
        let first =
            at_focus.saturating_sub((most * 3).div_ceil(4)).min(all.len().saturating_sub(most));

        let reasons = first_violations(trace, &View::default()).into_iter().map(|index| {
            let steps = Account::of_violation(run, index).steps.into_iter().map(|it| it.records);
            let step = |it: Vec<usize>| {
                (it[0], trace.records[it[0]].time.as_micros(), whole_sentence(trace, &it))
            };
            Reason {
                invariant: trace.violations[index].invariant,
                steps: steps.map(step).collect(),
                needs: needs_sentence(&run.needs[index]),
            }
        });
        let levels = [
            accounts.collect(),
            stretches(&events, 0..events.len(), false),
            stretches(&all, first..all.len().min(first + most), true),
        ];
        Self { levels, reasons: reasons.collect() }
    }
}
