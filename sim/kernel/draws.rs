//! Draws whose answers a scenario gives outright, under `[draw]`.

use super::{
    Time,
    choices::{Choice, Guide, Site},
    plan::Plan,
};
use serde::Serialize;
use std::sync::Arc;

/// What the name of a fault's draw starts with.
pub(crate) const OF_A_FAULT: &str = "fault:";

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub(crate) enum Answer {
    Length(Time),
    /// Whether something that has a probability happens.
    Happens(bool),
}

impl Answer {
    /// The word that gives this answer to a chance.
    pub fn word(happens: bool) -> u64 {
        if happens { 0 } else { u64::MAX }
    }
}

/// Names one choice within a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DrawId {
    pub site: Site,
    pub purpose: &'static str,
    /// Its place in its stream.
    pub index: u64,
}

impl DrawId {
    pub fn of(Choice { site, purpose, index, .. }: Choice) -> Self {
        Self { site, purpose, index }
    }

    /// `client-1:work:3`, `client-1/redis-1:latency:7` or `fault:gc:length:2`. Numbers count from
    /// 1: the draws of a node for that purpose, all draws of a link, or the firings of a fault.
    pub fn name(self, nodes: &[String], plan: &Plan) -> String {
        let (purpose, number) = (self.purpose, self.index + 1);
        match self.site {
            Site::Node(node) => format!("{}:{purpose}:{number}", nodes[node.index()]),
            Site::Link(from, to) => {
                format!("{}/{}:{purpose}:{number}", nodes[from.index()], nodes[to.index()])
            }
            Site::Fault { source, firing } => {
                format!("{OF_A_FAULT}{}:{purpose}:{firing}", plan.faults[source as usize].name)
            }
        }
    }
}

impl Plan {
    /// Gives the plan's answers.
    pub fn guide(self: &Arc<Self>, nodes: &[String]) -> Box<dyn Guide> {
        Box::new(Given { plan: self.clone(), nodes: nodes.into() })
    }
}

struct Given {
    plan: Arc<Plan>,
    nodes: Vec<String>,
}

impl Given {
    fn look_up(&self, choice: Choice) -> Option<Answer> {
        self.plan.draws.get(&DrawId::of(choice).name(&self.nodes, &self.plan)).copied()
    }
}

impl Guide for Given {
    fn answer(&mut self, choice: Choice, drawn: u64) -> u64 {
        match choice.law.is_chance().then(|| self.look_up(choice)) {
            Some(Some(Answer::Happens(happens))) => Answer::word(happens),
            _ => drawn,
        }
    }

    fn length(&mut self, choice: Choice, drawn: Time) -> Time {
        match self.look_up(choice) {
            // Only a clock's step can be negative.
            Some(Answer::Length(length)) if choice.law.allows_negative() => length,
            Some(Answer::Length(length)) => length.max(Time::ZERO),
            _ => drawn,
        }
    }
}
