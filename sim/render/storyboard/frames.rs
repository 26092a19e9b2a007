//! The cluster after each beat of an account, and the few of those that a storyboard keeps.

use super::cards::{self, Item, Setting};
use crate::{
    kernel::Time,
    render::{
        account::{Beat, Role},
        instant,
        timeline::Scene,
    },
};

pub(crate) struct Frame {
    pub time: Time,
    /// What has happened since the frame before.
    pub beats: Vec<Beat>,
    /// For each of the scene's lanes.
    pub nodes: Vec<Vec<Item>>,
    pub is_stopped: Vec<bool>,
}

/// One for each beat.
pub(crate) fn every_frame(scene: &Scene) -> Vec<Frame> {
    let (trace, mut count) = (scene.trace(), 0);
    let frame = |(time, beat): (Time, Beat)| {
        let (time, records) = match beat {
            // Where several nodes do the same, the frame waits for them all.
            Beat::Step(step) => {
                let records = &scene.account.steps[step].records;
                let is_echo =
                    |it: &&usize| trace.records[**it].node != trace.records[records[0]].node;
                let last = *records.iter().rfind(is_echo).unwrap_or(&records[0]);
                (trace.records[last].time, instant::settled(trace, last))
            }
            Beat::Violation(_) => {
                (time, count.max(trace.records.partition_point(|it| it.time < time)))
            }
        };
        count = records;
        let time = time.max(trace.records[..count].last().map_or(time, |it| it.time));
        let states: Vec<_> =
            scene.lanes.iter().map(|&it| instant::state(trace, it, count, time)).collect();
        let setting = Setting::new(&states, time);
        let nodes = states.iter().map(|state| cards::items(state, setting)).collect();
        Frame {
            time,
            beats: vec![beat],
            nodes,
            is_stopped: states.iter().map(|it| it.is_stopped).collect(),
        }
    };
    let mut frames: Vec<_> = scene.account.beats(scene.run).into_iter().map(frame).collect();
    // A queue that is always empty says nothing.
    for lane in 0..scene.lanes.len() {
        let used = frames.iter().flat_map(|it| &it.nodes[lane]).filter(|it| !it.is_empty);
        let used: Vec<_> = used.map(|item| item.name.clone()).collect();
        frames.iter_mut().for_each(|it| it.nodes[lane].retain(|item| used.contains(&item.name)));
    }
    frames
}

/// Whether any node shows more than lines of text.
pub(crate) fn has_drawings(frames: &[Frame]) -> bool {
    frames.iter().flat_map(|frame| frame.nodes.iter().flatten()).any(|item| item.is_drawing)
}

/// Joins frames to their next until there are `most`, each time losing as little as it can.
pub(super) fn thinned(scene: &Scene, mut frames: Vec<Frame>, most: usize) -> Vec<Frame> {
    let weight = |beat: &Beat| match beat {
        Beat::Violation(_) => 8.0,
        Beat::Step(step) => match scene.account.steps[*step].role {
            Role::Witness | Role::Remedy => 4.0,
            Role::Counterpart | Role::Cause => 3.0,
            Role::Sequel | Role::Context => 0.0,
        },
    };
    let loss = |frames: &[Frame], at: usize| {
        let (frame, next) = (&frames[at], &frames[at + 1]);
        let unique = frame.nodes.iter().enumerate().flat_map(|(lane, items)| {
            let before = at.checked_sub(1).map_or(&[][..], |before| &frames[before].nodes[lane]);
            items.iter().filter(move |item| {
                !item.ticks && !before.contains(item) && !next.nodes[lane].contains(item)
            })
        });
        let unique: f64 = unique.map(|item| if item.is_drawing { 1.5 } else { 0.4 }).sum();
        let own =
            frame.beats.iter().filter(|_| next.time > frame.time).map(weight).fold(0.0, f64::max);
        let is_soon =
            (next.time - frame.time) * 200 < frames[frames.len() - 1].time - frames[0].time;
        (unique + own) * if is_soon { 0.3 } else { 1.0 }
    };
    while let Some((least, at)) = (0..frames.len().saturating_sub(1))
        .map(|at| (loss(&frames, at), at))
        .min_by(|a, b| a.0.total_cmp(&b.0))
        && (frames.len() > most || least == 0.0)
    {
        let gone = frames.remove(at);
        frames[at].beats.splice(..0, gone.beats);
    }
    frames
}
