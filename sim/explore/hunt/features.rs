//! What a run did, as a set of small numbers, so that two runs can be told alike or different.
//!
//! A feature is one thing that happened, or two in a row. The numbers in an event count only by
//! how they compare with those of the last event of that name: the same index again is news, and
//! a higher one than ever is not.

use crate::{
    kernel::{
        Time,
        lookout::{Sight, Sighting},
        stable_hash,
    },
    model::group_of,
};

pub(super) type Feature = u16;
pub(super) const FEATURES: usize = 1 << Feature::BITS;

/// One node's nth event of a name.
#[derive(Clone, Copy)]
pub(super) struct Moment {
    /// How many sightings came before it.
    pub place: usize,
    pub time: Time,
    pub node: usize,
    pub event: &'static str,
    pub nth: u64,
    /// The event's kind, which is itself a feature.
    pub feature: Feature,
}

#[derive(Default)]
pub(super) struct Features {
    /// Each with the place and the time of its first occurrence.
    pub firsts: Vec<(Feature, usize, Time)>,
    pub moments: Vec<Moment>,
    pub messages: Vec<&'static str>,
}

/// What is known of one name so far.
struct Name {
    text: &'static str,
    hash: u64,
    last: [u64; 3],
    /// For each node.
    counts: Vec<u64>,
}

impl Features {
    pub fn of(seen: &[Sighting], nodes: &[String]) -> Self {
        let groups: Vec<_> = nodes.iter().map(|name| stable_hash(group_of(name))).collect();
        let (mut found, mut is_known) = (Self::default(), vec![0u64; FEATURES / 64]);
        let mut names: Vec<Name> = Vec::new();
        // The last thing that each node did, and the last that was notable on any.
        let (mut own, mut notable) = (vec![0; nodes.len()], (0, 0));
        for (place, &Sighting { time, node, sight, name: text, gist }) in seen.iter().enumerate() {
            let mut note = |hash: u64| {
                let feature = hash as Feature;
                let (word, bit) = (&mut is_known[usize::from(feature / 64)], 1 << (feature % 64));
                found.firsts.extend((*word & bit == 0).then_some((feature, place, time)));
                *word |= bit;
            };
            let known = names.iter().position(|it| it.text == text).unwrap_or_else(|| {
                let (hash, counts) = (stable_hash(text), vec![0; nodes.len()]);
                names.push(Name { text, hash, last: gist.numbers, counts });
                found.messages.extend((sight == Sight::Message).then_some(text));
                names.len() - 1
            });
            let name = &mut names[known];
            if sight == Sight::Message {
                note(stable_hash((groups[node], name.hash)));
                continue;
            }
            let trend =
                (0..3).fold(0, |all, at| all * 3 + gist.numbers[at].cmp(&name.last[at]) as i64);
            let kind = stable_hash((groups[node], name.hash, gist.words, trend));
            name.last = gist.numbers;
            note(kind);
            note(stable_hash((own[node], kind)));
            own[node] = kind;
            if matches!(sight, Sight::Remark | Sight::Event { is_routine: false }) {
                note(stable_hash((notable.0, notable.1 == node, kind)));
                notable = (name.hash, node);
            }
            if let Sight::Event { .. } = sight {
                name.counts[node] += 1;
                let (nth, feature) = (name.counts[node], kind as Feature);
                found.moments.push(Moment { place, time, node, event: text, nth, feature });
            }
        }
        found
    }
}
