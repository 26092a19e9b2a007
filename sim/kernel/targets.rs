//! The nodes that one firing of a fault hits.

use super::{
    NodeId,
    choices::{Choices, Stream},
    machine::Machine,
    plan::{Effect, Fault, Target},
};

/// Whether `target` names a role that the machine's process has.
pub(super) fn has_role(machine: &Machine, target: &Target) -> bool {
    matches!(target, Target::Roles { roles, .. } if roles.iter().any(|it| machine.roles.contains(it)))
}

/// The fault with its nodes listed. None if a side has none, as when nobody leads.
pub(super) fn aim(
    fault: Fault,
    emitter: Option<NodeId>,
    machines: &[Machine],
    (choices, stream): (&mut Choices, &mut Stream),
) -> Option<Fault> {
    let mut below = |bound| choices.below(stream, "target", bound);
    let has_sides = matches!(fault.effect, Effect::Partition { both_ways: true, .. });
    let side = |own: &Target, other: &Target| match own {
        Target::All => Target::All,
        Target::Emitter => Target::These(emitter.iter().map(|node| node.index()).collect()),
        Target::These(_) if !matches!(other, Target::Roles { .. }) => own.clone(),
        Target::These(_) | Target::Roles { .. } => {
            // A node on both sides belongs to the side that named its role.
            let belongs = |&node: &usize| {
                let is_claimed = has_sides && has_role(&machines[node], other);
                has_role(&machines[node], own) || own.covers(node) && !is_claimed
            };
            Target::These((0..machines.len()).filter(belongs).collect())
        }
    };
    let nobody = Target::These(Vec::new());
    let nodes = pick(side(&fault.nodes, &fault.peers), fault.pick, &nobody, &mut below);
    let peers = pick(side(&fault.peers, &fault.nodes), fault.pick, &nodes, &mut below);
    (nodes != nobody && peers != nobody).then_some(Fault { nodes, peers, pick: None, ..fault })
}

/// Draws `count` of the listed nodes, leaving out those `taken` by the other side.
fn pick(
    target: Target,
    count: Option<usize>,
    taken: &Target,
    mut below: impl FnMut(usize) -> usize,
) -> Target {
    match (target, count) {
        (Target::These(mut pool), Some(count)) => {
            pool.retain(|&node| *taken == Target::All || !taken.covers(node));
            let mut picked: Vec<_> =
                (0..count.min(pool.len())).map(|_| pool.swap_remove(below(pool.len()))).collect();
            picked.sort_unstable();
            Target::These(picked)
        }
        (target, _) => target,
    }
}
