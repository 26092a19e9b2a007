//! A B+ tree of primary keys, which counts what its insertions cost.

use crate::parameters;

parameters! {
    /// Where a full leaf is cut.
    pub(super) enum Split {
        /// In the middle, as in the textbook.
        Middle,
        /// In the middle, except that the rightmost leaf keeps 90% of its keys, as in PostgreSQL.
        Rightmost,
    }
}

#[derive(Default)]
struct Page {
    keys: Vec<u128>,
    /// Empty in a leaf. Child `i` has the keys from `keys[i - 1]` up to, but without, `keys[i]`.
    children: Vec<usize>,
}

pub(super) struct Tree {
    pages: Vec<Page>,
    root: usize,
    /// The most keys in a page.
    capacity: usize,
    split: Split,
    keys: usize,
    leaves: usize,
}

/// What one insertion did.
pub(super) struct Insertion {
    /// The leaf that the key belonged in.
    pub leaf: usize,
    /// About how far through the order of all keys that leaf ends, from 0 to 1.
    pub place: f64,
    /// If that leaf split: the new one, and how many keys stayed behind.
    pub split: Option<(usize, usize)>,
}

impl Tree {
    pub fn new(capacity: usize, split: Split) -> Self {
        Self { pages: vec![Page::default()], root: 0, capacity, split, keys: 0, leaves: 1 }
    }

    /// The share of the leaves' room that is in use.
    pub fn fill(&self) -> f64 {
        self.keys as f64 / (self.leaves * self.capacity) as f64
    }

    /// Adds a key, unless it is there.
    pub fn insert(&mut self, key: u128) -> Insertion {
        let (mut path, mut leaf, mut is_rightmost) = (Vec::new(), self.root, true);
        let (mut start, mut width) = (0.0, 1.0);
        while !self.pages[leaf].children.is_empty() {
            let Page { keys, children } = &self.pages[leaf];
            let at = keys.partition_point(|&separator| separator <= key);
            is_rightmost &= at == keys.len();
            width /= children.len() as f64;
            start += width * at as f64;
            path.push((leaf, at));
            leaf = children[at];
        }
        let keys = &mut self.pages[leaf].keys;
        if let Err(at) = keys.binary_search(&key) {
            keys.insert(at, key);
            self.keys += 1;
        }
        if keys.len() <= self.capacity {
            return Insertion { leaf, place: start + width, split: None };
        }

        let kept = match self.split {
            Split::Rightmost if is_rightmost => self.capacity * 9 / 10,
            _ => keys.len() / 2,
        };
        let keys = keys.split_off(kept);
        let (separator, sibling) = (keys[0], self.add(Page { keys, children: Vec::new() }));
        self.leaves += 1;
        self.link(path, separator, sibling);
        Insertion { leaf, place: start + width, split: Some((sibling, kept)) }
    }

    fn add(&mut self, page: Page) -> usize {
        self.pages.push(page);
        self.pages.len() - 1
    }

    /// Hangs a new page beside the one that `path` leads to, splitting full parents on the way up.
    fn link(&mut self, mut path: Vec<(usize, usize)>, mut separator: u128, mut sibling: usize) {
        while let Some((parent, at)) = path.pop() {
            let Page { keys, children } = &mut self.pages[parent];
            keys.insert(at, separator);
            children.insert(at + 1, sibling);
            if keys.len() <= self.capacity {
                return;
            }
            let middle = keys.len() / 2;
            let right =
                Page { keys: keys.split_off(middle + 1), children: children.split_off(middle + 1) };
            separator = keys.remove(middle);
            sibling = self.add(right);
        }
        self.root = self.add(Page { keys: vec![separator], children: vec![self.root, sibling] });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;
    use std::collections::BTreeSet;

    /// The keys under `page` in order, and the depth of its leaves.
    fn walk(tree: &Tree, page: usize) -> (Vec<u128>, usize) {
        let Page { keys, children } = &tree.pages[page];
        assert!(!keys.is_empty() && keys.len() <= tree.capacity);
        if children.is_empty() {
            return (keys.clone(), 0);
        }
        let below: Vec<_> = children.iter().map(|&child| walk(tree, child)).collect();
        assert!(below.iter().all(|(_, depth)| *depth == below[0].1));
        assert!(below[1..].iter().map(|(keys, _)| &keys[0]).eq(keys));
        (below.iter().flat_map(|(keys, _)| keys.clone()).collect(), below[0].1 + 1)
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 64,
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_tree_stays_balanced_and_holds_what_a_set_holds(
            keys in prop::collection::vec(0..500u128, 1..400),
            capacity in 4..12usize,
        ) {
            for split in [Split::Middle, Split::Rightmost] {
                let mut tree = Tree::new(capacity, split);
                let splits = keys.iter().filter_map(|&key| tree.insert(key).split).count();
                let set = BTreeSet::from_iter(keys.clone());
                prop_assert_eq!((tree.keys, tree.leaves), (set.len(), splits + 1));
                prop_assert_eq!(walk(&tree, tree.root).0, Vec::from_iter(set));
            }
        }
    }
}
