//! Which part of a run is shown, and with what words.

use crate::kernel::{
    Time,
    trace::{Trace, What},
};
use std::fmt;
use wildmatch::WildMatch;

/// What flags and `[figure]` ask for. The default leaves every choice to the renderer.
#[derive(Clone, Debug, Default)]
pub(crate) struct View {
    pub from: Option<Time>,
    pub to: Option<Time>,
    /// Names and globs. None means every node.
    pub nodes: Vec<String>,
    /// The one whose first violation is explained.
    pub invariant: Option<String>,
    pub show: Vec<Selector>,
    pub hide: Vec<Selector>,
    pub notes: Vec<(Selector, String)>,
    /// Nodes and faults, each with what to call it.
    pub names: Vec<(String, String)>,
}

impl View {
    pub fn has_window(&self) -> bool {
        self.from.is_some() || self.to.is_some()
    }

    pub fn has_time(&self, time: Time) -> bool {
        self.from.is_none_or(|from| from <= time) && self.to.is_none_or(|to| time <= to)
    }

    /// For each of `nodes`, whether it was asked for.
    pub fn chosen(&self, nodes: &[String]) -> Vec<bool> {
        let patterns: Vec<_> = self.nodes.iter().map(|it| WildMatch::new(it)).collect();
        let is_chosen =
            |node: &String| patterns.is_empty() || patterns.iter().any(|it| it.matches(node));
        nodes.iter().map(is_chosen).collect()
    }
}

/// Events or messages, written `NODE:NAME#N`. The node and the number are optional.
#[derive(Clone, Debug)]
pub(crate) struct Selector {
    /// Globs.
    pub node: Option<String>,
    pub name: String,
    /// From 1. None is every one.
    pub nth: Option<usize>,
}

impl Selector {
    /// None if its number is not 1 or more.
    pub fn parse(text: &str) -> Option<Self> {
        let (text, nth) = match text.rsplit_once('#') {
            Some((text, nth)) => (text, Some(nth.trim().parse().ok().filter(|&it| it > 0)?)),
            None => (text, None),
        };
        let (node, name) = text.split_once(':').map_or((None, text), |it| (Some(it.0), it.1));
        Some(Self { node: node.map(|it| it.trim().into()), name: name.trim().into(), nth })
    }

    /// The records of its events, and of the sending of its messages. `nodes` are the model's.
    pub fn records(&self, trace: &Trace, nodes: &[String]) -> Vec<usize> {
        let chosen = View { nodes: Vec::from_iter(self.node.clone()), ..View::default() };
        let (chosen, glob) = (chosen.chosen(nodes), WildMatch::new(&self.name));
        let found = trace.records.iter().enumerate().filter_map(|(index, record)| {
            let name = match record.what {
                What::Event { name, .. } => name,
                What::Sent(message) => trace.messages[message].kind,
                _ => return None,
            };
            (chosen[record.node?] && glob.matches(name)).then_some(index)
        });
        match self.nth {
            Some(nth) => found.skip(nth - 1).take(1).collect(),
            None => found.collect(),
        }
    }
}

impl fmt::Display for Selector {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let node = self.node.as_ref().map_or(String::new(), |node| format!("{node}:"));
        let nth = self.nth.map_or(String::new(), |nth| format!("#{nth}"));
        write!(f, "{node}{}{nth}", self.name)
    }
}
