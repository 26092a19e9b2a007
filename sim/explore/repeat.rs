//! Whether a seed gives the same run each time, as all else relies on.

use crate::{
    kernel::{Observer, Outcome, window::Window},
    model::supplier::Housing,
    scenario::Variant,
};

/// Two runs of one seed that differ. Both have their traces.
pub(crate) struct Divergence {
    pub runs: [Outcome; 2],
    /// Whether the second had a process for each node.
    pub is_apart: bool,
}

/// Runs two seeds twice over, and a program's first once more with a process for each node.
/// A run with no outcome ends the check, and is left for whatever runs next to report.
pub(crate) fn divergence(variant: &Variant, seed: u64) -> Option<Divergence> {
    let run = |seed, housing| {
        let observer = Observer { window: Some(Window::opening()), ..Observer::default() };
        variant.model.run_housed(&variant.plan, seed, observer, housing).ok()
    };
    let seeds = [seed, seed.saturating_add(1)];
    let [first, second] = [run(seeds[0], Housing::Shared)?, run(seeds[1], Housing::Shared)?];
    let apart = variant.model.entry.about.is_programmed.then_some((&first, Housing::Apart));
    for (earlier, housing) in
        [(&first, Housing::Shared), (&second, Housing::Shared)].into_iter().chain(apart)
    {
        let again = run(earlier.seed, housing)?;
        if again.digest != earlier.digest {
            let is_apart = housing == Housing::Apart;
            return Some(Divergence { runs: [earlier.clone(), again], is_apart });
        }
    }
    None
}
