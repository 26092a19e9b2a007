//! One run in words.

mod divergence;
pub(super) mod faults;
mod sentences;
mod text;

pub(crate) use divergence::divergence;
pub(crate) use sentences::is_notable;
pub(super) use sentences::{folded_sentence, needs_sentence, sentence, whole_sentence};
pub(crate) use text::{Detail, tell};

use crate::kernel::trace::Trace;

/// "a", "a and b", "a, b and c", "a, b, c and 4 more"
pub(super) fn joined(names: &[impl AsRef<str>]) -> String {
    let names: Vec<_> = names.iter().map(AsRef::as_ref).collect();
    match names.as_slice() {
        [] => "no node".into(),
        [only] => (*only).into(),
        [most @ .., last] if most.len() < 4 => format!("{} and {last}", most.join(", ")),
        _ => format!("{} and {} more", names[..3].join(", "), names.len() - 3),
    }
}

/// The same, of nodes.
pub(super) fn listed(trace: &Trace, nodes: &[usize]) -> String {
    joined(&Vec::from_iter(nodes.iter().map(|&node| &trace.nodes[node])))
}
