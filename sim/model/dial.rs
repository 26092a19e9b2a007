//! The picture of a circle that nodes share.

use crate::kernel::{Node, NodeId, trace::Trace};

/// How a circle, such as a hash space, is shared out among nodes. Places on it are shares of one
/// turn, clockwise from the top. Start from `Dial::default()`, and set its fields.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Dial {
    /// What the picture shows.
    pub title: String,
    /// Drawn side by side.
    pub faces: Vec<Face>,
}

/// One state of a [`Dial`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Face {
    /// Which state it is.
    pub title: String,
    /// Arcs that follow one another from 0 to 1: where each ends, and its owner.
    pub arcs: Vec<(f64, NodeId)>,
    /// The arcs come from a sample of places, so their lengths are not the owners' true shares.
    pub is_sampled: bool,
    /// Points to mark inside the circle, each in the colour of a node.
    pub marks: Vec<(f64, NodeId)>,
    /// What the marks are.
    pub caption: String,
}

impl Node {
    /// Sets the run's picture of a circle that nodes share. Only a replay calls `dial`.
    pub fn dial(self, dial: impl FnOnce() -> Dial) {
        self.attach(dial);
    }
}

impl Dial {
    /// The last that a node reported.
    pub(crate) fn of(trace: &Trace) -> Option<&Self> {
        trace.attachments.iter().find_map(|attachment| attachment.downcast_ref())
    }
}
