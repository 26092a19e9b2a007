//! Five ways to decide which cache holds a key.

use super::slots::{SLOTS, rebalance, slot};
use crate::prelude::*;

parameters! {
    /// How keys are placed.
    pub(crate) enum Method {
        /// The key's hash modulo the number of caches.
        Modulo,
        /// Consistent hashing: the first of the caches' points at or after the key's hash.
        Ring,
        /// Highest random weight: the cache whose hash with the key is largest.
        Rendezvous,
        /// Jump consistent hash. It numbers the caches, so only the last can leave cheaply.
        Jump,
        /// Redis Cluster's 16,384 slots, and a table of their owners.
        Slots,
    }
}

/// A key's hashes, worked out once.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Hashed {
    /// The first eight bytes of its MD5, big-endian.
    digest: u64,
    slot: usize,
}

impl Hashed {
    pub fn of(key: &str) -> Self {
        Self { digest: digest(key), slot: slot(key) }
    }

    /// Its place on the ring: the first four bytes of its MD5.
    fn point(self) -> u32 {
        (self.digest >> 32) as u32
    }
}

fn digest(text: &str) -> u64 {
    (u128::from_be_bytes(md5::compute(text).0) >> 64) as u64
}

/// A cache, and the name that is hashed for it.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Member {
    pub node: NodeId,
    pub name: String,
}

/// What each method looks keys up in. Owners are places in the list of members.
#[derive(Debug)]
enum Table {
    Modulo,
    /// Points in rising order, each with its owner.
    Ring(Vec<(u32, usize)>),
    /// The hash of each member's name.
    Rendezvous(Vec<u64>),
    Jump,
    /// Each slot's owner.
    Slots(Vec<usize>),
}

/// A rule that gives every key one of a list of caches.
#[derive(Debug)]
pub(crate) struct Placement {
    method: Method,
    points: usize,
    members: Vec<Member>,
    table: Table,
}

impl Placement {
    /// Places keys on `members`, which must not be empty. On a ring each has `points` points.
    pub fn new(method: Method, points: usize, members: Vec<Member>) -> Self {
        let table = match method {
            Method::Modulo => Table::Modulo,
            Method::Ring => Table::Ring(ring(&members, points)),
            Method::Rendezvous => {
                Table::Rendezvous(members.iter().map(|member| digest(&member.name)).collect())
            }
            Method::Jump => Table::Jump,
            Method::Slots => Table::Slots(rebalance(vec![None; SLOTS], members.len())),
        };
        Self { method, points, members, table }
    }

    /// The placement that follows this one when caches join or leave. Only slots have a history.
    pub fn with_members(&self, members: Vec<Member>) -> Self {
        let Table::Slots(owners) = &self.table else {
            return Self::new(self.method, self.points, members);
        };
        let place = |old| members.iter().position(|new| new == old);
        let places: Vec<_> = self.members.iter().map(place).collect();
        let owners = rebalance(owners.iter().map(|&old| places[old]).collect(), members.len());
        Self { members, table: Table::Slots(owners), ..*self }
    }

    pub fn members(&self) -> &[Member] {
        &self.members
    }

    /// The cache that holds `key`.
    pub fn owner(&self, key: Hashed) -> NodeId {
        let count = self.members.len();
        let place = match &self.table {
            Table::Modulo => key.point() as usize % count,
            Table::Ring(points) => {
                points[points.partition_point(|&(point, _)| point < key.point()) % points.len()].1
            }
            Table::Rendezvous(names) => {
                let weight = |&place: &usize| stable_hash((names[place], key.digest));
                (0..count).max_by_key(weight).unwrap_or_default()
            }
            Table::Jump => jump(key.digest, count),
            Table::Slots(owners) => owners[key.slot],
        };
        self.members[place].node
    }

    /// Where `key` lies on a circle of all hashes, or of all slots, as a share of one turn.
    pub fn angle(&self, key: Hashed) -> f64 {
        match self.table {
            Table::Slots(_) => (key.slot as f64 + 0.5) / SLOTS as f64,
            _ => turn(key.point()),
        }
    }

    /// The ends of the stretches of that circle, in order, each with the cache that owns it.
    /// None for a method that scatters neighbouring hashes.
    pub fn stretches(&self) -> Option<Vec<(f64, NodeId)>> {
        let node = |place: usize| self.members[place].node;
        match &self.table {
            Table::Ring(points) => {
                let ends = points.iter().map(|&(point, owner)| (turn(point), node(owner)));
                Some(ends.chain([(1.0, node(points[0].1))]).collect())
            }
            Table::Slots(owners) => {
                let end = |(slot, &owner)| ((slot + 1) as f64 / SLOTS as f64, node(owner));
                Some((0_usize..).zip(owners).map(end).collect())
            }
            Table::Modulo | Table::Rendezvous(_) | Table::Jump => None,
        }
    }
}

fn turn(point: u32) -> f64 {
    f64::from(point) / (f64::from(u32::MAX) + 1.0)
}

/// Each member's points are the hashes of `NAME#0`, `NAME#1` and so on.
fn ring(members: &[Member], points: usize) -> Vec<(u32, usize)> {
    let mut ring = Vec::with_capacity(members.len() * points);
    for (place, Member { name, .. }) in members.iter().enumerate() {
        let point = |number| (digest(&format!("{name}#{number}")) >> 32) as u32;
        ring.extend((0..points).map(|number| (point(number), place)));
    }
    ring.sort_unstable();
    ring
}

/// Lamping and Veach's jump consistent hash. As buckets are added one by one, a key moves to the
/// nth with probability 1/n. This leaps from each such move straight to the next.
fn jump(mut key: u64, buckets: usize) -> usize {
    let mut bucket = 0;
    loop {
        key = key.wrapping_mul(2_862_933_555_777_941_757).wrapping_add(1);
        let leap = (1u64 << 31) as f64 / ((key >> 33) + 1) as f64;
        let next = ((bucket + 1) as f64 * leap) as usize;
        if next >= buckets {
            return bucket;
        }
        bucket = next;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    fn lettered(count: usize) -> Vec<Member> {
        let member =
            |(at, letter): (usize, char)| Member { node: NodeId::at(at), name: letter.into() };
        ('A'..='Z').take(count).enumerate().map(member).collect()
    }

    #[test]
    fn ring_owners_match_the_vector() {
        let ring = Placement::new(Method::Ring, 150, lettered(3));
        let owner =
            |number| ["A", "B", "C"][ring.owner(Hashed::of(&format!("art-{number}"))).index()];
        assert_eq!((1001..=1010).map(owner).collect::<String>(), "CABCCCCABB");
    }

    #[test]
    fn jump_matches_the_vectors() {
        assert_eq!([jump(42, 57), jump(256, 1024)], [43, 520]);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 32,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn keys_move_only_to_a_newcomer_or_from_a_leaver(count in 2..12usize, leaver in 0..11usize) {
            for method in [Method::Ring, Method::Rendezvous, Method::Jump, Method::Slots] {
                let before = Placement::new(method, 20, lettered(count));
                let grown = before.with_members(lettered(count + 1));
                let leaver = if method == Method::Jump { count - 1 } else { leaver % count };
                let mut rest = lettered(count);
                rest.remove(leaver);
                let shrunk = before.with_members(rest);
                for key in (0..200).map(|number| Hashed::of(&format!("art-{number}"))) {
                    let owner = before.owner(key);
                    prop_assert!([owner, NodeId::at(count)].contains(&grown.owner(key)));
                    prop_assert_eq!(shrunk.owner(key) != owner, owner.index() == leaver);
                }
            }
        }
    }
}
