//! The nodes that one firing of a fault hits.

use super::{
    NodeId,
    distribution::below,
    plan::{Effect, Fault, Target},
    random::Stream,
    world::Host,
};

/// Whether `target` names a role that the host's process has.
pub(super) fn has_role(host: &Host, target: &Target) -> bool {
    matches!(target, Target::Roles { roles, .. } if roles.iter().any(|it| host.roles.contains(it)))
}

/// The fault with its nodes listed. None if a side has none, as when nobody leads.
pub(super) fn aim(
    fault: Fault,
    emitter: Option<NodeId>,
    hosts: &[Host],
    stream: &mut Stream,
) -> Option<Fault> {
    let has_sides = matches!(fault.effect, Effect::Partition { both_ways: true, .. });
    let side = |own: &Target, other: &Target| match own {
        Target::All => Target::All,
        Target::Emitter => Target::These(emitter.iter().map(|node| node.index()).collect()),
        Target::These(_) if !matches!(other, Target::Roles { .. }) => own.clone(),
        Target::These(_) | Target::Roles { .. } => {
            // A node on both sides belongs to the side that named its role.
            let belongs = |&node: &usize| {
                let is_claimed = has_sides && has_role(&hosts[node], other);
                has_role(&hosts[node], own) || own.covers(node) && !is_claimed
            };
            Target::These((0..hosts.len()).filter(belongs).collect())
        }
    };
    let nobody = Target::These(Vec::new());
    let nodes = pick(side(&fault.nodes, &fault.peers), fault.pick, &nobody, stream);
    let peers = pick(side(&fault.peers, &fault.nodes), fault.pick, &nodes, stream);
    (nodes != nobody && peers != nobody).then_some(Fault { nodes, peers, pick: None, ..fault })
}

/// Draws `count` of the listed nodes, leaving out those `taken` by the other side.
fn pick(target: Target, count: Option<usize>, taken: &Target, stream: &mut Stream) -> Target {
    match (target, count) {
        (Target::These(mut pool), Some(count)) => {
            pool.retain(|&node| *taken == Target::All || !taken.covers(node));
            let mut picked: Vec<_> = (0..count.min(pool.len()))
                .map(|_| pool.swap_remove(below(stream.word(), pool.len() as u64) as usize))
                .collect();
            picked.sort_unstable();
            Target::These(picked)
        }
        (target, _) => target,
    }
}
