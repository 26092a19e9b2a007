//! Keyed random streams, and the hash behind their keys and the digest.

use rand_chacha::{
    ChaCha8Rng,
    rand_core::{Rng, SeedableRng},
};
use std::hash::{Hash, Hasher};

/// A ChaCha8 stream that depends on the seed and its own name, and on nothing else.
pub(super) struct Stream(ChaCha8Rng);

impl Stream {
    pub fn new(seed: u64, name: impl Hash) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8..16].copy_from_slice(&stable_hash(name).to_le_bytes());
        Self(ChaCha8Rng::from_seed(key))
    }

    #[inline]
    pub fn word(&mut self) -> u64 {
        self.0.next_u64()
    }
}

/// A 64-bit hash that is the same in every process and on every platform. Not cryptographic.
pub fn stable_hash(value: impl Hash) -> u64 {
    let mut hasher = Digest::default();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Stirs one word into a hash.
#[inline]
pub(super) fn fold(state: u64, word: u64) -> u64 {
    let product = u128::from(state ^ word ^ 0x2d35_8dcc_aa6c_78a5) * 0x9e37_79b9_7f4a_7c15;
    (product >> 64) as u64 ^ product as u64
}

/// The running state of [`stable_hash`].
#[derive(Default)]
pub(super) struct Digest(u64);

impl Hasher for Digest {
    /// SplitMix64's finaliser.
    #[inline]
    fn finish(&self) -> u64 {
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (words, rest) = bytes.as_chunks();
        words.iter().for_each(|word| self.write_u64(u64::from_le_bytes(*word)));
        self.write_u64(rest.iter().fold(1, |word, &byte| word << 8 | u64::from(byte)));
    }

    #[inline]
    fn write_u64(&mut self, word: u64) {
        self.0 = fold(self.0, word);
    }

    // The default methods hash native bytes, whose width and order differ between platforms.
    #[inline]
    fn write_u8(&mut self, word: u8) {
        self.write_u64(word.into());
    }

    #[inline]
    fn write_u16(&mut self, word: u16) {
        self.write_u64(word.into());
    }

    #[inline]
    fn write_u32(&mut self, word: u32) {
        self.write_u64(word.into());
    }

    #[inline]
    fn write_u128(&mut self, word: u128) {
        self.write_u64(word as u64);
        self.write_u64((word >> 64) as u64);
    }

    #[inline]
    fn write_usize(&mut self, word: usize) {
        self.write_u64(word as u64);
    }
}
